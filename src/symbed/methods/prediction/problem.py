"""The rows that a search sees, and any term's values and penalty on them."""

import math
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from symbed.constraints.floors import floors_of, raised_floors
from symbed.constraints.monotone import sign_needed
from symbed.constraints.request import Request
from symbed.formula.directions import monotonicity_of
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Floats
from symbed.formula.tree import Column, DatePart, Tree, columns_of
from symbed.glm.families import FAMILIES
from symbed.glm.likelihood import standardise
from symbed.methods.prediction.confounders import find_confounders
from symbed.methods.prediction.groups import Groups
from symbed.methods.prediction.penalty import COEFFICIENT, Description, Penalty
from symbed.methods.prediction.survey import COPY, SAMPLE_ROWS, Survey
from symbed.methods.prediction.term import Limits, Term
from symbed.model.model import History
from symbed.runtime.run import Run
from symbed.tables.copies import independent_share
from symbed.tables.sampling import evenly_spaced
from symbed.tables.target import Target
from symbed.tables.training import Training

# A search that is stopped still makes this many fits, which is enough for a rough model.
_FEWEST_MOVES = 12
# The most cells of terms' values that are remembered, which is 160 MB.
_CACHED_CELLS = 20_000_000
# The effect that each part of a date stands for. A table by month is a season.
_DATE_SUBJECTS = {"weekday": "weekday", "hour": "hour", "month": "yearday", "yearday": "yearday"}


class Progress:
    """Counts the fits that were tried, which is the effort that `max_iter` limits."""

    def __init__(self, run: Run, most_moves: float) -> None:
        self.run, self.n_moves, self._most = run, 0, most_moves
        self.history: History = []
        self.begin_again()

    def begin_again(self) -> None:
        """A search that starts from nothing gets a few moves, even after a stop."""
        self._fewest = self.n_moves + _FEWEST_MOVES

    @property
    def is_over(self) -> bool:
        return self.n_moves >= self._most or (self.run.stopped and self.n_moves >= self._fewest)

    def report(self, loss: float, done: float, status: str) -> None:
        self.history.append({"step": self.n_moves, "loss": loss})
        self.run.show(round(100 * done), 100, status)


class Problem:
    """The rows' `weights` add up to Kish's effective sample size, less any repeated rows."""

    def __init__(
        self, training: Training, target: Target, request: Request, survey: Survey
    ) -> None:
        self.training, self.target, self.request, self.survey = training, target, request, survey
        self.n_rows, self.family = len(target.values), FAMILIES[target.family]
        self.limits = Limits(request.max_features, request.max_nodes)
        # Whether these are the survey's rows.
        self.is_sample = self.n_rows == len(survey.sample)
        self.rows, self.read = np.arange(self.n_rows), training.reader()
        self.unit = float(unit_of(np.nan_to_num(target.amounts))) if len(target.amounts) else 1.0
        first, weights = self.rows[:2000], target.weights
        share = independent_share(training.cells(first), target.values[first])
        self.weights = weights * (weights.sum() / (weights @ weights) * share)
        self.likelihood = self.family.of(target, self.rows, self.weights)
        # The columns that were screened out count among the multiple comparisons too.
        n_others = len(training.codes) + len(training.dates) + training.n_screened
        n_informative = 0.0 if request.is_free else self.likelihood.n_informative
        self.penalty = Penalty(max(1, survey.n_independent + n_others), n_informative)
        self.groups = None if target.groups is None else Groups(target.groups)
        self.standard = lru_cache(max(16, _CACHED_CELLS // self.n_rows))(self._standard)
        self.sign_needed, self.directions = cache(self._sign_needed), cache(self._directions)

    def term(
        self,
        tree: Tree,
        description: Description = Description(),  # noqa: B008
        subject: Hashable = None,
        ridge: float = 0.0,
        needs_stability: bool = False,
    ) -> Term:
        ridge += self.survey.noise.ridge(tree)
        return Term(tree, subject or tree, description, ridge, needs_stability)

    def subject_of(self, column: Tree) -> Hashable:
        """A column has one main effect, unless classes or targets may each need another."""
        return None if self.family.has_many_scores else self._calendar_columns.get(column, column)

    @cached_property
    def _calendar_columns(self) -> dict[Tree, Tree]:
        """Columns that repeat a part of a date, with its subject. Two seasons would cancel."""
        training, sample = self.training, evenly_spaced(self.n_rows, SAMPLE_ROWS)
        if not training.dates:
            return {}
        columns = {name: codes[sample] for name, codes in training.codes.items()}
        columns |= {name: self.read((Column(name),))[sample] for name in self.survey.names}
        subjects: dict[Tree, Tree] = {}
        for date, (part, subject) in product(training.dates, _DATE_SUBJECTS.items()):
            values = self.read((DatePart(date, part),))[sample]
            for name, other in columns.items():
                # A day of the year may differ from ours by how it counts leap days.
                is_copy = name not in training.codes and abs(_correlation(values, other)) > COPY
                if is_copy or _are_one_to_one(values, other):
                    subjects[(Column(name),)] = (DatePart(date, subject),)
        return subjects

    def values(self, trees: Sequence[Tree]) -> Floats:
        """Trees by rows."""
        return np.reshape(list(map(self.read, trees)), (len(trees), self.n_rows))

    def _standard(self, term: Term) -> Floats:
        return np.asarray(standardise(self.read(term.tree)[None], self.weights)[0][0])

    def mean_and_error(self, values: Floats) -> tuple[float, float]:
        """The weighted mean over the rows, and its standard error."""
        mean = float(np.average(values, weights=self.weights))
        return mean, float(np.sqrt((values - mean) ** 2 @ self.weights) / self.weights.sum())

    @cached_property
    def memberships(self) -> Floats:
        """Classes by rows: each row's weight in its class, and 0 in the others."""
        return self.target.matrix(self.rows) * self.weights

    def penalties(self, description: Description, n_nodes: Any, columns: Iterable[str] = ()) -> Any:
        """The penalties on terms of these columns. A confounder's main effect is nearly free."""
        if self.confounders and len(names := set(columns)) == 1 and names <= self.confounders:
            return 0.1 + self.penalty.of(description)
        is_halved = self.request.is_free and not self.family.fits_variance
        return self.penalty.of_term(description, n_nodes) / (2 if is_halved else 1)

    def term_penalty(self, term: Term) -> float:
        """Its penalty if all rows were independent. No search had to find the user's terms."""
        if term.is_given:
            return 0.0 if term.is_required else COEFFICIENT / 2
        return float(self.penalties(term.description, term.n_nodes, term.columns))

    def design_effect(self, values: Any) -> float:
        return self.groups.design_effect(values) if self.groups else 1.0

    def _directions(self, tree: Tree) -> dict[str, float]:
        """Whether it rises or falls with each column, within the training ranges."""
        return monotonicity_of(tree, self.survey.spans.__getitem__).directions

    def floors(self, trees: Sequence[Tree]) -> dict[str, float]:
        lows = self.survey.lows
        return raised_floors(trees, floors_of(trees, lows, self.request.monotone), lows)

    def _sign_needed(self, tree: Tree) -> float:
        """The sign that `monotone` asks of its coefficient: 0 for either, and NaN for neither."""
        monotone = self.request.monotone
        if not monotone or monotone.keys().isdisjoint(columns_of(tree)):
            return 0.0
        return sign_needed(tree, monotone, self.floors([tree]))

    def allows(self, tree: Tree) -> bool:
        has_sign = not (self.request.monotone and math.isnan(self.sign_needed(tree)))
        return has_sign and self.request.allows(tree)

    @cached_property
    def required(self) -> list[Term]:
        """The levels of a required category have one subject."""
        terms = []
        for tree in self.request.require:
            subject = (Column(columns_of(tree)[0]),) if tree in self.request.levels else tree
            terms.append(Term(tree, subject, is_given=True, is_required=True))
        return terms

    @cached_property
    def confounders(self) -> frozenset[str]:
        if not self.required:
            return frozenset()
        terms = list(map(self.standard, self.required))
        taken = {name for term in self.required for name in columns_of(term.tree)}
        most, per_column = self.limits.n_features, self.penalty.per_column
        return find_confounders(terms, self.training, self.weights, taken, per_column, most)


def _are_one_to_one(first: Any, second: Any) -> bool:
    """Whether two columns say the same in any coding. That takes values that recur."""
    count = len(pd.unique(first))
    if not 1 < count <= len(first) / 2 or len(pd.unique(second)) != count:
        return False
    return len(set(zip(first.tolist(), second.tolist(), strict=True))) == count


def _correlation(first: Any, second: Any) -> float:
    """It is 0 if either is constant."""
    standard = standardise(np.array([first, second]), np.ones(len(first)))[0]
    return float(standard[0] @ standard[1] / len(first))
