"""Scores a model without a target, beside PCA: what its map keeps of unseen rows.

A list of two matrices or tables holds the training rows, and then the test rows.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA, FactorAnalysis
from sklearn.neighbors import NearestNeighbors

from symbed.assessment.clusters import base_rate_loss, cluster_losses, layout_losses
from symbed.assessment.problem import FoldResult, Losses, Problem
from symbed.assessment.scoring import features_of, losses_by_size
from symbed.assessment.splits import Split
from symbed.estimators.scales import FormulaScales
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.maps.decoding import DecoderFitter
from symbed.model.model import Fitted, Model
from symbed.outcomes.measures import (
    GUESS,
    LABEL,
    LABEL_R2,
    LARGEST_ERROR,
    NEIGHBOURS,
    OURS,
    VARIANCE,
    Loss,
    is_amount,
)
from symbed.runtime.blas import one_openmp_thread
from symbed.tables.inputs import ranges_of

FACTORS = "Factor analysis"
# The usual size of a neighbourhood for judging a map. The measures' meanings name it.
_NEIGHBOURS = 10


def score_map(
    problem: Problem, fitted: Fitted, split: Split, inputs: list[Floats], tables: list[Table]
) -> FoldResult:
    """By reconstruction error, by nearest neighbours kept, and by their vote on any label."""
    features = [features_of(fitted, fitted.model, table) for table in tables]
    decoders = DecoderFitter(inputs[0], features[0].shape[1])
    standard = [decoders.standard, decoders.standardise(inputs[1])]
    totals, true_neighbours = (standard[1] ** 2).sum(axis=1), _neighbours(*standard)

    def squared_errors(decoder: Any, points: Floats) -> Floats:
        decoded = np.clip(decoder.decode(points), *ranges_of(fitted.columns))
        return (decoders.standardise(decoded) - standard[1]) ** 2

    def losses_of(model: Model) -> dict[str, Loss]:
        errors = squared_errors(model.decoder, features_of(fitted, model, tables[1]))
        return {VARIANCE: (errors.sum(axis=1), totals)}

    losses: Losses = {}
    maps = {OURS: features} | _linear_maps(problem, standard, features[0].shape[1])
    for method, (train, test) in maps.items():
        errors = squared_errors(decoders.fit(train)[0], test)
        losses[method, VARIANCE] = errors.sum(axis=1), totals
        neighbours = _neighbours(train, test)
        is_kept = (neighbours[:, :, None] == true_neighbours[:, None]).any(axis=2)
        losses[method, NEIGHBOURS] = 1 - is_kept.mean(axis=1), np.ones(len(test))
        if problem.label is not None:
            measure, loss = _label_loss(problem.label, split, neighbours)
            losses[method, measure] = loss
        if method == OURS:
            sums = {"error": errors.sum(axis=0), "total": (standard[1] ** 2).sum(axis=0)}
            names = [column.name for column in fitted.columns for _ in range(column.n_inputs)]
            by_input = pd.DataFrame(sums, names)
    if (OURS, LABEL) in losses:
        losses[GUESS, LABEL] = base_rate_loss(problem.label, split)
    with one_openmp_thread():
        if problem.has_clusters:
            losses |= cluster_losses(problem, fitted, split, standard, tables)
        if problem.given.layout is not None:
            losses |= layout_losses(problem.given.layout, split, standard, features[1])
    smaller, n_clusters = (
        losses_by_size(problem.sizes, fitted, losses_of),
        len(fitted.model.profiles),
    )
    return FoldResult(split.test, losses, smaller, by_input=by_input, n_clusters=n_clusters)


def _linear_maps(problem: Problem, standard: list[Floats], n_axes: int) -> dict[str, list[Floats]]:
    """Where the baselines put the rows. Scales are compared with factor analysis too."""
    n_axes = min(n_axes, *standard[0].shape)
    baselines = {"PCA": PCA(n_axes, random_state=0)}
    if isinstance(problem.estimator, FormulaScales):
        baselines[FACTORS] = FactorAnalysis(n_axes, rotation="varimax", max_iter=50, random_state=0)
    return {
        name: list(map(baseline.fit(standard[0]).transform, standard))
        for name, baseline in baselines.items()
    }


def _neighbours(train: Floats, test: Floats) -> Ints:
    """For each test row, its nearest training rows in order."""
    count, unit = max(1, min(_NEIGHBOURS, len(train) // 4)), unit_of(train)
    finder = NearestNeighbors(n_neighbors=count).fit(train / unit)
    points = np.clip(test / unit, -LARGEST_ERROR, LARGEST_ERROR)
    return finder.kneighbors(points, return_distance=False)


def _label_loss(label: Any, split: Split, neighbours: Ints) -> tuple[str, Loss]:
    """Predicts the label by k nearest neighbours. Rows without a label count for nothing."""
    weights = label.notna().to_numpy(float)[split.test]
    if is_amount(label):
        values = label.fillna(label.iloc[split.train].mean()).to_numpy(float)
        values = values / unit_of(values)
        predicted, actual = values[split.train][neighbours].mean(axis=1), values[split.test]
        errors, deviations = (predicted - actual) ** 2, (actual - values.mean()) ** 2
        return LABEL_R2, (weights * errors, weights * deviations)
    codes = pd.factorize(label)[0]
    votes = codes[split.train][neighbours]
    # Of labels with equal votes, the nearest neighbour's wins.
    counts = (votes[:, :, None] == votes[:, None]).sum(axis=2) * (votes >= 0)
    predicted = votes[np.arange(len(votes)), counts.argmax(axis=1)]
    return LABEL, (weights * (predicted != codes[split.test]), weights)
