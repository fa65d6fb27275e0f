"""Clusters from the neighbour graph, their markers or rules, and their map, step by step."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from symbed.errors import SymbedError, counted
from symbed.formula.definitions import Value
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree, Variable
from symbed.methods.clusters import settings
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.continuum import gradients_of
from symbed.methods.clusters.mapping import Mapper
from symbed.methods.clusters.partition import Partitioner, stability
from symbed.methods.clusters.placing import Size
from symbed.methods.clusters.profiles import marked_profiles, ruled_profile
from symbed.methods.clusters.rules import Rule, RuleSearch, formula_of
from symbed.methods.clusters.sample import Sample
from symbed.methods.clusters.scoring import scores_of
from symbed.methods.clusters.space import Space, space_of
from symbed.methods.clusters.writing import Names, score_trees
from symbed.model.clusters import Profile
from symbed.model.model import Model
from symbed.model.outputs import CLUSTER, Choice, Label
from symbed.runtime.run import Run


class Wish(NamedTuple):
    # None is for as many as stand apart, and for as many parts as the rows earn.
    n_clusters: int | None
    n_axes: int
    max_markers: int
    max_parts: int | None
    has_rules: bool
    # The user's clusters, as each row's place in `labels`; and the user's map, as axes by rows.
    clusters: Ints | None = None
    labels: tuple[Label, ...] = ()
    layout: Floats | None = None


class _Described(NamedTuple):
    """Each cluster's formula and profile; each row's cluster; and how a resample is divided."""

    trees: list[Tree]
    profiles: list[Profile]
    clusters: Ints
    divide: Callable[[Ints], Ints]


def fit(sample: Sample, wish: Wish, seed: int, run: Run, is_draft: bool) -> list[Model]:
    """Models with ever more parts. A draft has only the last, and knows of no resamples."""
    # 1. Place the rows in the space of the main components.
    run.show(0, 100, "Finding clusters")
    rng, training = np.random.default_rng(seed), sample.training
    inputs = Candidates(training, sample.depth, has_windows=False)
    space = space_of(inputs, sample.counts, sample.weights)
    partitioner = Partitioner(space, rng)

    # 2. Find the clusters. A given number of rules is fitted to the rows themselves.
    count = len(wish.labels) or wish.n_clusters
    if wish.clusters is not None:
        clusters = wish.clusters
    else:
        _require_distinct(training.values, count or 1)
        clusters = partitioner.consensus(1 if wish.has_rules and count else count)

    # 3. Describe each by markers or by a rule, on some of the rows.
    run.show(30, 100, "Describing the clusters")
    rows = _stratified(clusters)[: settings.MAP_ROWS]
    seen = training.subset(rows)
    candidates = Candidates(seen, sample.depth)
    if wish.has_rules:
        described = _by_rules(inputs, space, clusters, wish, partitioner)
    else:
        scores = scores_of(
            candidates, clusters[rows], np.bincount(clusters), wish.max_markers, bool(wish.labels)
        )
        profiles = marked_profiles(candidates, scores)
        described = _Described(
            score_trees(scores), profiles, clusters, lambda part: partitioner.clusters(part, count)
        )
    trees, profiles, clusters, divide = described

    # 4. Say how well they come back and, if there is only one, what changes along it.
    run.show(50, 100, "Resampling")
    names = Names.beside(training.names)
    if not is_draft:
        # What the formulas miss of a cluster counts against it too.
        winners = training.values_of(trees, Model.of([])).argmax(axis=1)
        returns = stability(clusters if wish.labels else winners, len(trees), divide, rng, run)
        profiles = [replace(p, returns=float(r)) for p, r in zip(profiles, returns, strict=True)]
        if len(profiles) == 1 and not count:
            gradients = gradients_of(partitioner.graph, space.scores, inputs)
            profiles = [replace(profiles[0], gradients=gradients)]

    # 5. Fit the map, at each size.
    run.show(70, 100, "Fitting the map")
    bare = _bare_model(trees, profiles, wish, names)
    given = None if wish.layout is None else wish.layout[:, rows]
    mapper = Mapper(
        seen, candidates, space.scores[rows], clusters[rows], bare, wish.n_axes, given, rng
    )
    largest, *smaller = _sizes(wish, len(trees), len(rows))
    best = mapper.model(largest)
    others = [mapper.model(size) for size in smaller[::-1] if not (is_draft or run.stopped)]
    run.show(100, 100, "Done")
    return [*(model for model in others if model.n_nodes < best.n_nodes), best]


def _by_rules(
    inputs: Candidates, space: Space, clusters: Ints, wish: Wish, partitioner: Partitioner
) -> _Described:
    """Rules imitate clusters that were found or given. Told a number, they minimise as k-means."""
    is_imitating = bool(wish.labels or not wish.n_clusters)
    count = int(clusters.max()) + 1 if is_imitating else wish.n_clusters or 1
    targets = np.eye(count)[clusters] if is_imitating else space.scores
    search = RuleSearch(inputs, targets, 0 if is_imitating else settings.SMALLEST_SEGMENT / count)

    def rules_of(rows: Ints) -> list[Rule]:
        step = -(-len(rows) // settings.RULE_ROWS)
        return search.rules(rows[::step], count)

    rules = rules_of(np.arange(len(clusters)))
    if len(rules) < count and (wish.labels or wish.n_clusters):
        raise SymbedError(f"The columns allow {counted(len(rules), 'rule')}, not {count}.")
    members = search.members(rules)
    if wish.labels:
        order = linear_sum_assignment(pd.crosstab(clusters, members), maximize=True)[1]
    else:
        order = np.argsort(-np.bincount(members), kind="stable")
    rules = [rules[index] for index in order]

    def divide(rows: Ints) -> Ints:
        if is_imitating:
            return partitioner.clusters(rows, len(wish.labels) or None)
        return search.members(rules_of(rows))[rows]

    members = clusters if wish.labels else search.members(rules)
    return _Described(
        list(map(formula_of, rules)), list(map(ruled_profile, rules)), members, divide
    )


def _bare_model(trees: list[Tree], profiles: list[Profile], wish: Wish, names: Names) -> Model:
    stem = "rule" if wish.has_rules else "score"
    named = tuple(Value(names.of(stem, index), tree) for index, tree in enumerate(trees))
    scores = tuple((Variable(value.name),) for value in named)
    choice = Choice(CLUSTER, wish.labels or tuple(range(len(trees))), scores)
    return Model.of([], named=named, extras=(choice,), profiles=tuple(profiles))


def _stratified(clusters: Ints) -> Ints:
    """All the rows, shuffled so that any first part of them has enough of each rare cluster."""
    order = np.random.default_rng(0).permutation(len(clusters))
    ranks = pd.Series(order).groupby(clusters[order]).cumcount().to_numpy()
    sizes = np.maximum(np.bincount(clusters), settings.LEAST_SHARE * len(clusters))
    return order[np.argsort(ranks / sizes[clusters[order]], kind="stable")]


def _sizes(wish: Wish, n_clusters: int, n_rows: int) -> list[Size]:
    """The largest first."""
    earned = max(settings.PARTS, n_rows // settings.ROWS_FOR_A_PART)
    most = max(n_clusters, min(wish.max_parts or earned, n_rows // settings.PART_ROWS))
    return [
        Size(most, wish.max_markers, settings.DIRECTION_COLUMNS, settings.TUNING_STEPS),
        Size((n_clusters + most) // 2, wish.max_markers // 3, 2, settings.FEWER_STEPS),
        Size(n_clusters, 0, 1, settings.FEWER_STEPS),
    ]


def _require_distinct(rows: Floats, count: int) -> None:
    if count > 1 and (distinct := len(pd.DataFrame(rows).drop_duplicates())) < count:
        rows_text = counted(distinct, "distinct row")
        raise SymbedError(f"{count} clusters were asked for, but there are only {rows_text}.")
