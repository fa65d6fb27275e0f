"""The steps of finding clusters, describing them by markers or rules, and fitting their map."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from symbed.errors import SymbedError, count_text
from symbed.formula.definitions import Value
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree, Variable
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.continuum import gradients_of
from symbed.methods.clusters.mapping import Mapper, map_sizes, separator_for
from symbed.methods.clusters.partition import Partitioner, stability
from symbed.methods.clusters.profiles import marker_profiles, rule_profile
from symbed.methods.clusters.rules import RuleSearch, formula_of
from symbed.methods.clusters.sample import ENOUGH_ROWS, Sample, stratified_order
from symbed.methods.clusters.scoring import scores_of
from symbed.methods.clusters.space import space_of
from symbed.model.clusters import Profile
from symbed.model.model import Model
from symbed.model.outputs import CLUSTER, Choice, Label
from symbed.runtime.run import Run

# A segment has at least this share of an equal part of the rows, so that none is a few outliers.
_SMALLEST_SEGMENT = 0.1


class ClusterRequest(NamedTuple):
    """What the user asks for."""

    # None is for as many clusters as stand apart, and for as many parts as the rows support.
    n_clusters: int | None
    n_axes: int
    max_markers: int
    max_parts: int | None
    has_rules: bool
    # The user's clusters, as each row's index in `labels`; and the user's map, as axes by rows.
    clusters: Ints | None = None
    labels: tuple[Label, ...] = ()
    layout: Floats | None = None


# Divides the rows of a resample into clusters.
_Divider = Callable[[Ints], Ints]


def fit(
    sample: Sample, request: ClusterRequest, seed: int, run: Run, is_draft: bool
) -> list[Model]:
    """Models whose maps have ever more parts. A draft has only the last, and no stability."""
    # 1. Place the rows in the space of the principal components.
    run.show(0, 100, "Finding clusters")
    rng, training = np.random.default_rng(seed), sample.training
    inputs = Candidates(training, sample.depth, has_windows=False)
    space = space_of(inputs, sample.counts, sample.weights)
    partitioner = Partitioner(space, rng)

    # 2. Find the clusters. A given number of rules needs none, as it is fitted to the rows.
    count, clusters = len(request.labels) or request.n_clusters, request.clusters
    if clusters is None:
        _require_distinct_rows(training.values, count or 1)
        clusters = partitioner.consensus(1 if request.has_rules and count else count)

    # 3. Describe each by a rule, or by markers that are picked on some of the rows.
    run.show(30, 100, "Describing the clusters")
    rows = stratified_order(clusters)[:ENOUGH_ROWS]
    subsample = training.subset(rows)
    candidates = Candidates(subsample, sample.depth)
    divide: _Divider = partial(partitioner.clusters, count=count)
    if not request.has_rules:
        sizes = np.bincount(clusters)
        scores = scores_of(
            candidates, clusters[rows], sizes, request.max_markers, bool(request.labels)
        )
        trees, profiles = scores.trees, marker_profiles(candidates, scores.markers)
    else:
        if request.n_clusters and not request.labels:
            # The rules minimise what k-means does, and so divide a resample themselves.
            n_rules = request.n_clusters
            search = RuleSearch(inputs, space.scores, n_rules, _SMALLEST_SEGMENT / n_rules)
            divide = search.divide
        else:
            n_rules = int(clusters.max()) + 1
            search = RuleSearch(inputs, np.eye(n_rules)[clusters], n_rules, least_share=0)
        trees, profiles, clusters = _describe_by_rules(search, clusters, request)

    # 4. Measure their stability and, if there is only one, what changes along it.
    run.show(50, 100, "Resampling")
    if not is_draft:
        # The rows that the formulas put in the wrong cluster count against it too.
        predicted = training.values_of(trees, Model.of([])).argmax(axis=1)
        jaccards = stability(
            clusters if request.labels else predicted, len(trees), divide, rng, run
        )
        profiles = [replace(p, returns=float(j)) for p, j in zip(profiles, jaccards, strict=True)]
        if len(profiles) == 1 and not count:
            gradients = gradients_of(partitioner.graph, space.scores, inputs)
            profiles = [replace(profiles[0], gradients=gradients)]

    # 5. Fit the map, at each size.
    run.show(70, 100, "Fitting the map")
    classifier = _classifier(trees, profiles, request, separator_for(training.names))
    layout = None if request.layout is None else request.layout[:, rows]
    mapper = Mapper(
        subsample,
        candidates,
        space.scores[rows],
        clusters[rows],
        classifier,
        request.n_axes,
        layout,
        rng,
    )
    *smaller, largest = map_sizes(len(trees), len(rows), request.max_parts, request.max_markers)
    best = mapper.model(largest)
    others = [mapper.model(size) for size in smaller if not (is_draft or run.stopped)]
    run.show(100, 100, "Done")
    return [*(model for model in others if model.n_nodes < best.n_nodes), best]


def _describe_by_rules(
    search: RuleSearch, clusters: Ints, request: ClusterRequest
) -> tuple[list[Tree], list[Profile], Ints]:
    """The rules' formulas and profiles, and the rows' clusters: the user's, or else the rules'."""
    rules = search.rules(np.arange(len(clusters)))
    if len(rules) < search.count and (request.labels or request.n_clusters):
        raise SymbedError(
            f"The columns allow {count_text(len(rules), 'rule')}, not {search.count}."
        )
    leaves = search.leaves(rules)
    if request.labels:
        order = linear_sum_assignment(pd.crosstab(clusters, leaves), maximize=True)[1]
    else:
        order = np.argsort(-np.bincount(leaves), kind="stable")
        clusters = np.argsort(order)[leaves]
    rules = [rules[index] for index in order]
    return list(map(formula_of, rules)), list(map(rule_profile, rules)), clusters


def _classifier(
    trees: list[Tree], profiles: list[Profile], request: ClusterRequest, separator: str
) -> Model:
    """The model without its map: a row is in the cluster whose formula is highest."""
    stem = "rule" if request.has_rules else "score"
    named = tuple(Value(f"{stem}{separator}{index}", tree) for index, tree in enumerate(trees))
    scores = tuple((Variable(value.name),) for value in named)
    choice = Choice(CLUSTER, request.labels or tuple(range(len(trees))), scores)
    return Model.of([], named=named, extras=(choice,), profiles=tuple(profiles))


def _require_distinct_rows(rows: Floats, count: int) -> None:
    if count > 1 and (n_distinct := len(pd.DataFrame(rows).drop_duplicates())) < count:
        distinct = count_text(n_distinct, "distinct row")
        raise SymbedError(f"{count} clusters were asked for, but there are only {distinct}.")
