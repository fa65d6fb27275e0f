"""Scores clusters beside k-means, and what the user gave beside models that learn it directly.

Each search numbers its clusters in its own way, so no loss depends on the numbers. A list of two
arrays or tables holds the training rows, and then the test rows.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsRegressor

from symbed.assessment.problem import Losses, Problem
from symbed.assessment.splits import Split
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.model.results import scores_of
from symbed.outcomes.baselines import LOGISTIC, logistic, ridge
from symbed.outcomes.measures import (
    CLUSTER_LABEL,
    CLUSTER_LABEL_R2,
    CLUSTER_VARIANCE,
    GIVEN_CLUSTER,
    GIVEN_PLACE,
    OURS,
    Loss,
    is_amount,
    squares_of,
)


def cluster_losses(
    problem: Problem, fitted: Fitted, split: Split, standard: list[Floats], tables: list[Table]
) -> Losses:
    assert fitted.model.choice
    labels, given = fitted.model.choice.labels, problem.given.clusters
    ours = [scores_of(fitted, table).argmax(axis=1) for table in tables]
    if given is not None:
        # A search is given the clusters' codes as their labels, and may lack a rare one.
        baseline = logistic() if len(labels) > 1 else DummyClassifier()
        baseline.fit(standard[0], given[split.train])
        predictions = {OURS: np.array(labels)[ours[1]], LOGISTIC: baseline.predict(standard[1])}
        ones = np.ones(len(split.test))
        return {
            (method, GIVEN_CLUSTER): (ones * (predicted != given[split.test]), ones)
            for method, predicted in predictions.items()
        }
    k_means = KMeans(len(labels), n_init=10, random_state=0).fit(standard[0])
    theirs = [k_means.labels_, k_means.predict(standard[1])]
    losses: Losses = {}
    for method, clusters in {OURS: ours, "k-means": theirs}.items():
        residuals = standard[1] - _cluster_means(standard[0], clusters)
        losses[method, CLUSTER_VARIANCE] = _row_squares(residuals), _row_squares(standard[1])
        if problem.label is not None:
            measure, loss = _label_loss(problem.label, split, clusters)
            losses[method, measure] = loss
    return losses


def base_rate_loss(label: Any, split: Split) -> Loss:
    """The loss of always guessing the commonest label, as one cluster of all the rows does."""
    return _label_loss(label, split, [np.zeros(len(rows), int) for rows in split])[1]


def layout_losses(layout: Floats, split: Split, standard: list[Floats], ours: Floats) -> Losses:
    """`ours` is where the formulas put the test rows on the user's map."""
    unit = unit_of(layout)
    train, test = layout[split.train] / unit, layout[split.test] / unit
    neighbours = KNeighborsRegressor(min(5, len(train)), weights="distance")
    predictions = {OURS: ours / unit}
    for method, baseline in {"Ridge": ridge(), "Nearest neighbours": neighbours}.items():
        baseline.fit(standard[0], train)
        predictions[method] = baseline.predict(standard[1]).reshape(test.shape)
    totals = _row_squares(test - train.mean(axis=0))
    return {
        (method, GIVEN_PLACE): (_row_squares(predicted - test), totals)
        for method, predicted in predictions.items()
    }


def _row_squares(errors: Floats) -> Floats:
    return squares_of(errors).sum(axis=1)


def _cluster_means(values: Floats, clusters: list[Ints]) -> Floats:
    """For each test row, the mean of the training `values` in its cluster, or else in all."""
    frame = pd.DataFrame(values)
    means = frame.groupby(clusters[0]).mean().reindex(clusters[1])
    return means.fillna(frame.mean()).fillna(0).to_numpy()


def _label_loss(label: Any, split: Split, clusters: list[Ints]) -> tuple[str, Loss]:
    """Predicts the label from the cluster's training rows. Rows without one count for nothing."""
    weights = label.notna().to_numpy(float)[split.test]
    if is_amount(label):
        values = label.to_numpy(float, na_value=np.nan)[:, None]
        values = values / unit_of(np.nan_to_num(values))
        actual = np.nan_to_num(values[split.test])
        errors = _row_squares(_cluster_means(values[split.train], clusters) - actual)
        deviations = _row_squares(actual - np.nanmean(values))
        return CLUSTER_LABEL_R2, (weights * errors, weights * deviations)
    codes, (train, test) = pd.factorize(label)[0], clusters
    has_label = codes[split.train] >= 0
    votes = np.zeros((max(train.max(), test.max()) + 1, max(1, codes.max() + 1)))
    np.add.at(votes, (train[has_label], codes[split.train][has_label]), 1)
    is_wrong = votes.argmax(axis=1)[test] != codes[split.test]
    return CLUSTER_LABEL, (weights * is_wrong, weights)
