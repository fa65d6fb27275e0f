"""The map: the clusters are cut into parts, whose formulas are fitted to a layout and written."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from symbed.constraints.floors import floors_of
from symbed.formula.algebra import Summand, total_of
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.digits import shortest_rounding, to_digits
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree, Variable, columns_of
from symbed.maps.decoding import DecoderFitter
from symbed.maps.tsne import affinities_of
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.layout import extend_layout, line_up, parts_of, tsne_layout
from symbed.methods.clusters.placing import Part, Size, fit_parts
from symbed.methods.clusters.sums import LOGIT_SLACK, sum_tree
from symbed.model.model import Model
from symbed.tables.training import Training

# The layout compares every pair of its rows, so any more are placed among these.
_LAYOUT_ROWS = 1000
# On few rows, the parts would pick lucky columns. Crosses of neighbours make the rows this many
# times as many, but no more than a layout can have.
_AUGMENTATION = 4
# A map has this many parts, or one for each so many rows if that is more. But a part needs the
# third number of rows to pick markers on.
_PARTS, _ROWS_PER_PART, _FEWEST_ROWS_PER_PART = 20, 60, 8
# The most columns in a direction, which only has to spread the rows inside one part.
_DIRECTION_COLUMNS = 6
# The steps of tuning for the largest map, and for the smaller ones, which have less to tune.
_STEPS, _FEWER_STEPS = 40, 15
_DEFINED_NAME = re.compile(r"(?:score|rule|part|share|place[123])(_+)[0-9_]+")


def map_sizes(n_clusters: int, n_rows: int, max_parts: int | None, max_markers: int) -> list[Size]:
    """Three sizes, from one part for each cluster to the most that the rows support."""
    wanted = max_parts or max(_PARTS, n_rows // _ROWS_PER_PART)
    most = max(n_clusters, min(wanted, n_rows // _FEWEST_ROWS_PER_PART))
    return [
        Size(n_clusters, 0, 1, _FEWER_STEPS),
        Size((n_clusters + most) // 2, max_markers // 3, _DIRECTION_COLUMNS // 3, _FEWER_STEPS),
        Size(most, max_markers, _DIRECTION_COLUMNS, _STEPS),
    ]


def separator_for(columns: Iterable[str]) -> str:
    """The underscore in a name such as `score_0`, repeated if a column has such a name."""
    taken = [len(match[1]) for name in columns if (match := _DEFINED_NAME.fullmatch(name))]
    return "_" * (1 + max(taken, default=0))


class Mapper:
    """Adds a map to the `classifier`. Without a user's `layout`, `components` give one."""

    def __init__(
        self,
        training: Training,
        candidates: Candidates,
        components: Floats,
        clusters: Ints,
        classifier: Model,
        n_axes: int,
        layout: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        self._training, self._clusters, self._classifier = training, clusters, classifier
        self._decoders = DecoderFitter(
            training.distance_values, n_axes if layout is None else len(layout)
        )
        self._is_line = layout is None and n_axes == 1
        # The map is fitted to crosses of two parents. A real row is both of its own.
        self._parents = np.tile(np.arange(len(clusters)), (2, 1))
        if layout is None:
            affinities = affinities_of(components[:_LAYOUT_ROWS])
            layout = tsne_layout(components[:_LAYOUT_ROWS], affinities, max(2, n_axes))
            layout = extend_layout(layout, components, clusters)
            # On a line, the place half way between two neighbours may be anywhere.
            if len(clusters) < _LAYOUT_ROWS and not self._is_line:
                self._parents = np.hstack([self._parents, _draw_neighbours(affinities, rng)])
                training = _cross(training, self._parents, rng)
                candidates = Candidates(training, candidates.depth)
        self._layout, self._candidates = layout, candidates
        assert classifier.choice
        self._score_variables = classifier.choice.trees
        self._scores = training.values_of(self._score_variables, classifier).T

    def model(self, size: Size) -> Model:
        labels = parts_of(self._layout, self._clusters, size.parts)
        memberships = np.eye(labels.max() + 1)[:, labels]
        part_clusters = self._clusters[memberships.argmax(axis=1)]
        points = line_up(self._layout, labels) if self._is_line else self._layout
        first, second = self._parents
        memberships = (memberships[:, first] + memberships[:, second]) / 2
        points = (points[:, first] + points[:, second]) / 2
        parts = fit_parts(self._candidates, self._scores, part_clusters, memberships, points, size)
        spread = float((points - points.mean(axis=1, keepdims=True)).std())
        definitions, axes = self._write(parts, spread)
        classifier = self._classifier
        model = Model.of(
            axes,
            kind="clusters",
            named=(*classifier.named, *definitions),
            extras=classifier.extras,
            profiles=classifier.profiles,
        )
        decoder, score = self._decoders.fit(self._training.values_of(model.features, model))
        floors = floors_of(model.formulas, self._candidates.lows)
        return replace(model, decoder=decoder, score=score, floors=floors)

    def _write(self, parts: Sequence[Part], spread: float) -> tuple[list[Definition], list[Tree]]:
        """The parts' scores, shares and places, and the axes. `spread` is that of the layout."""
        separator = separator_for(self._training.names)
        logits, shares = list[Value](), list[str]()
        places: list[list[Value]] = [[] for _ in parts[0].centres]
        for index, part in enumerate(parts):
            number = sum(other.cluster == part.cluster for other in parts[:index])
            suffix, scores = f"{separator}{part.cluster}_{number}", self._scores[part.cluster]
            weight = to_digits(part.score_weight, 2) if np.ptp(scores) else 0.0
            inherited = Summand(weight, (self._score_variables[part.cluster],))
            intercept = float(part.mean_logit - (weight * scores + part.markers.values).mean())
            tree = sum_tree(
                [inherited, *part.markers.summands], shortest_rounding(intercept, LOGIT_SLACK, 0)
            )
            logits.append(Value(f"part{suffix}", tree))
            shares.append(f"share{suffix}")
            # The places are named one by one, as a spreadsheet limits the length of a formula.
            for axis, direction in enumerate(part.directions):
                intercept = float(part.centres[axis] - direction.values @ part.row_weights)
                tree = sum_tree(direction.summands, shortest_rounding(intercept, 0.005 * spread, 0))
                places[axis].append(Value(f"place{axis + 1}{suffix}", tree))
        axes = [
            total_of(
                Summand(1.0, ((Variable(share),), (Variable(place.name),)))
                for share, place in zip(shares, axis_places, strict=True)
            )
            for axis_places in places
        ]
        softmax = Softmax(tuple(shares), tuple(logit.name for logit in logits))
        return [*logits, softmax, *chain.from_iterable(places)], axes


def _draw_neighbours(affinities: Floats, rng: np.random.Generator) -> Ints:
    """The two parents of each new row: the rows in turn, and a neighbour drawn by its affinity."""
    n_rows = len(affinities)
    rows = np.arange(min(_AUGMENTATION * n_rows, _LAYOUT_ROWS) - n_rows) % n_rows
    cumulative = affinities[rows].cumsum(axis=1)
    neighbours = (cumulative >= cumulative[:, -1:] * rng.random((len(rows), 1))).argmax(axis=1)
    return np.array([rows, neighbours])


def _cross(training: Training, parents: Ints, rng: np.random.Generator) -> Training:
    """Uniform crossover: each cell of a row is one parent's or the other's."""
    input_columns = [columns_of((leaf,))[0] for leaf in training.leaves]
    names, codes = np.unique(input_columns, return_inverse=True)
    donors = np.where(rng.random((len(names), parents.shape[1])) < 0.5, *parents)
    values = np.take_along_axis(training.values.T, donors[codes], axis=1).T
    gaps = {name: rows[donors[names.searchsorted(name)]] for name, rows in training.gaps.items()}
    return replace(training, values=values, gaps=gaps)
