"""Numbers, counts, amounts with zeros, proportions, and several numbers at once."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment import baselines
from symbed.assessment.baselines import GUESS, fitted_with
from symbed.assessment.given import frame_of
from symbed.assessment.rubrics.base import Labels, Rubric
from symbed.assessment.splits import Rows, Split
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.glm import tweedie
from symbed.glm.poisson import deviances
from symbed.model.head import Head
from symbed.model.heads import Several
from symbed.model.model import Fitted
from symbed.outcomes.measures import (
    CLEAR,
    DEVIANCE,
    LARGEST_ERROR,
    MEAN_R2,
    OURS,
    R2,
    RMSE,
    TWEEDIE_D2,
    Loss,
    of_target,
    texts_of,
)
from symbed.tables.outcomes import columns_for


class Numbers(Rubric):
    null_text = "the mean"

    @cached_property
    def _values(self) -> Floats:
        return Table(self.target.to_frame(self.name)).numbers(self.name)

    @cached_property
    def unit(self) -> float:
        return float(unit_of(self._values))

    def actual(self, rows: Rows, classes: Labels) -> Floats:
        return self._values[rows] / self.unit

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        return baselines.regressors(n_rows, n_columns)

    def guesses(self, head: Head, features: Floats) -> Floats:
        return head.predict(features) / self.unit

    def losses(self, guesses: Floats, rows: Rows, classes: Labels) -> dict[str, Loss]:
        actual = self.actual(rows, classes)
        errors = np.minimum(np.abs(guesses - actual), LARGEST_ERROR) ** 2
        null = (actual - np.average(self._values / self.unit, weights=self.scored_weights)) ** 2
        return {R2: (errors, null), RMSE: (errors, np.ones(len(rows)))}

    def predictions(self, guesses: Floats, classes: Labels) -> tuple[Floats, None]:
        return guesses * self.unit, None

    def errors(self, predictions: pd.DataFrame) -> Floats:
        return predictions["predicted"].to_numpy(float) - self._values

    def leading_measure(self, measures: set[str]) -> str:
        return RMSE

    def claim(self, table: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        return "predict", f"unseen rows with an RMSE of {ours} (R² {texts_of(table, R2, OURS)[0]})"

    def is_guess(
        self, table: pd.DataFrame, measure: str, predictions: pd.DataFrame, n_draws: int
    ) -> bool:
        if not table.lead[measure, GUESS] < CLEAR:
            return False
        # A few huge targets make even a large lead in squared errors uncertain, but not the order.
        is_ranked = predictions.corr("spearman").iloc[0, 1] * (n_draws - 1) ** 0.5 > CLEAR + 1
        return bool(not is_ranked or table.score[R2, OURS] <= CLEAR * table.error[R2, OURS])


class Counts(Numbers):
    null_text = "the mean rate"

    @property
    def pinned(self) -> dict[str, Any]:
        return {"family": "poisson"}

    @cached_property
    def _exposures(self) -> Floats:
        name = self.model.exposure
        return Table(self._frame).numbers(name) if name else np.ones(len(self._frame))

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        """Without an exposure, the counts are also numbers like any others."""
        usual = {} if self.model.exposure else baselines.regressors(n_rows, n_columns)
        special = self._baselines_of_rates(n_rows, n_columns)
        return {name: each for name, each in usual.items() if name not in special} | special

    def _baselines_of_rates(self, n_rows: int, n_columns: int) -> dict[str, Any]:
        return baselines.of_counts(n_rows, n_columns)

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: Split, classes: Labels
    ) -> Floats:
        seen, unseen = (self._exposures[rows] for rows in split)
        rates, weights = self.actual(split.train, classes) / seen, self.weights[split.train] * seen
        mean = np.average(rates, weights=weights)
        has_weights = self.is_weighted or self.model.exposure
        fitted_with(
            baseline, inputs[0], rates / mean, weights / weights.mean() if has_weights else None
        )
        # Least squares may predict a rate of 0, whose deviance is infinite.
        return np.asarray(baseline.predict(inputs[1]).clip(0.01, 1e100) * mean * unseen)

    def losses(self, guesses: Floats, rows: Rows, classes: Labels) -> dict[str, Loss]:
        errors = deviances(self._values[rows], guesses * self.unit)
        return {DEVIANCE: (errors, np.ones(len(rows))), **super().losses(guesses, rows, classes)}

    def leading_measure(self, measures: set[str]) -> str:
        return DEVIANCE

    def claim(self, table: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        return (
            "predict",
            f"unseen counts with a deviance of {ours}, where the mean rate has {guess}",
        )

    is_guess = Rubric.is_guess


class Amounts(Counts):
    """Amounts that are often 0."""

    null_text = "the mean"

    @property
    def pinned(self) -> dict[str, Any]:
        return {"family": "tweedie"}

    def _baselines_of_rates(self, n_rows: int, n_columns: int) -> dict[str, Any]:
        return baselines.of_amounts(n_rows, n_columns, tweedie.POWER)

    def losses(self, guesses: Floats, rows: Rows, classes: Labels) -> dict[str, Loss]:
        amounts, exposures = self._values / self.unit, self._exposures
        errors = tweedie.deviances(amounts[rows], guesses, exposures[rows])
        null = tweedie.null_deviances(amounts, exposures, self.scored_weights)[rows]
        return {TWEEDIE_D2: (errors, null), **Numbers.losses(self, guesses, rows, classes)}

    def leading_measure(self, measures: set[str]) -> str:
        return TWEEDIE_D2

    def claim(self, table: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        return "predict", f"unseen amounts with a Tweedie D² of {ours}"


class Proportions(Numbers):
    @property
    def pinned(self) -> dict[str, Any]:
        return {"family": "binomial"}

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: Split, classes: Labels
    ) -> Floats:
        """Anyone who used a baseline would hold it within 0 and 1."""
        return super().baseline_guesses(baseline, inputs, split, classes).clip(0, 1 / self.unit)


class SeveralNumbers(Rubric):
    null_text = "the means"

    @staticmethod
    def read(y: Any, fitted: Fitted, n_rows: int) -> Any:
        assert isinstance(fitted.model.head, Several)
        table = Table(frame_of(columns_for(fitted.model.head.targets, y), n_rows))
        return pd.DataFrame({name: table.numbers(name) for name in table.names})

    @property
    def name(self) -> str:
        names = list(self.target)
        return (
            ", ".join(names[:-1]) + f" and {names[-1]}"
            if len(names) < 5
            else f"{len(names)} targets"
        )

    @cached_property
    def _units(self) -> Floats:
        return np.asarray(unit_of(np.nan_to_num(self.target.to_numpy()), 0))

    def actual(self, rows: Rows | slice, classes: Labels) -> Floats:
        return np.asarray(self.target.to_numpy()[rows] / self._units)

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        """Each target gets a model of its own, and trees would take too long."""
        usual = baselines.regressors(n_rows, n_columns)
        return {name: usual[name] for name in ("PLS", "Ridge", GUESS)}

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: Split, classes: Labels
    ) -> Floats:
        guesses = []
        for values in self.actual(split.train, classes).T:
            has = ~np.isnan(values)
            weights = self.weights[split.train][has] if self.is_weighted else None
            guesses.append(
                fitted_with(baseline, inputs[0][has], values[has], weights).predict(inputs[1])
            )
        return np.column_stack(guesses)

    def guesses(self, head: Head, features: Floats) -> Floats:
        return head.predict(features) / self._units

    def losses(self, guesses: Floats, rows: Rows, classes: Labels) -> dict[str, Loss]:
        every = np.ma.masked_invalid(self.actual(slice(None), classes))
        nulls: Any = (every - np.ma.average(every, 0, self.scored_weights)) ** 2
        sizes = np.ma.average(nulls, 0, self.scored_weights) + 1e-300
        sizes = sizes * (self.scored_weights @ ~np.ma.getmaskarray(every))
        errors = np.minimum(np.abs(guesses - every[rows]), LARGEST_ERROR) ** 2
        with np.errstate(over="ignore"):
            errors, nulls = (
                np.minimum((part / sizes).filled(0), 1e200) for part in (errors, nulls[rows])
            )
        each = zip(self.target, errors.T, nulls.T, strict=True)
        mean = {MEAN_R2: (errors.sum(axis=1), nulls.sum(axis=1))}
        return mean | {of_target(R2, name): (error, null) for name, error, null in each}

    def predictions(self, guesses: Floats, classes: Labels) -> tuple[Floats, None]:
        return guesses * self._units, None

    def beside(self, rows: Rows, predicted: Any) -> pd.DataFrame:
        actual = self.target.iloc[rows]
        guessed = pd.DataFrame(predicted, actual.index, actual.columns)
        return pd.concat({"actual": actual, "predicted": guessed}, axis=1)

    def leading_measure(self, measures: set[str]) -> str:
        return MEAN_R2

    def claim(self, table: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        return "predict", f"{self.target.shape[1]} targets in unseen rows with a mean R² of {ours}"

    def remarks(self, table: pd.DataFrame, measure: str) -> str:
        worst = min(self.target, key=lambda name: table.score[of_target(R2, name), OURS])
        return f" The lowest is {texts_of(table, of_target(R2, worst), OURS)[0]}, for {worst}."
