"""Scores clusters beside k-means, and what the user gave beside models that learn it directly.

Each search numbers its clusters in its own way, so no loss depends on the numbers.
"""

from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment import baselines
from symbed.assessment.problem import Problem
from symbed.assessment.splits import Split
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.model.results import scores_of
from symbed.outcomes.measures import (
    CLUSTER_LABEL,
    CLUSTER_LABEL_R2,
    CLUSTER_VARIANCE,
    GIVEN_CLUSTER,
    GIVEN_PLACE,
    LARGEST_ERROR,
    OURS,
    Loss,
    is_amount,
)

Losses = dict[tuple[str, str], Loss]


def cluster_losses(
    problem: Problem, fitted: Fitted, split: Split, standard: list[Floats], tables: list[Table]
) -> Losses:
    """`standard` and `tables` hold the training rows, and then the held-out ones."""
    assert fitted.model.choice
    labels, given = fitted.model.choice.labels, problem.given.clusters
    ours = [scores_of(fitted, table).argmax(axis=1) for table in tables]
    if given is not None:
        # A search is given the clusters' codes as their labels, and may lack a rare one.
        known, actual = given[split.train], given[split.test]
        rival = baselines.cluster_classifier(len(labels)).fit(standard[0], known)
        guesses = {OURS: np.array(labels)[ours[1]], baselines.LOGISTIC: rival.predict(standard[1])}
        return {
            (name, GIVEN_CLUSTER): (1.0 * (guess != actual), np.ones(len(actual)))
            for name, guess in guesses.items()
        }
    k_means = baselines.k_means(len(labels)).fit(standard[0])
    theirs = [k_means.labels_, k_means.predict(standard[1])]
    losses: Losses = {}
    for name, clusters in {OURS: ours, baselines.K_MEANS: theirs}.items():
        means = _means(standard[0], *clusters)
        losses[name, CLUSTER_VARIANCE] = _squares(standard[1] - means), _squares(standard[1])
        if problem.label is not None:
            measure, loss = _by_label(problem.label, split, *clusters)
            losses[name, measure] = loss
    return losses


def base_rate_loss(label: Any, split: Split) -> Loss:
    """Of always guessing the commonest label, which is what one cluster of all the rows does."""
    return _by_label(label, split, *(np.zeros(len(rows), int) for rows in split))[1]


def layout_losses(layout: Floats, split: Split, standard: list[Floats], places: Floats) -> Losses:
    """`places` are where the formulas put the held-out rows."""
    unit = unit_of(layout)
    known, actual = layout[split.train] / unit, layout[split.test] / unit
    guesses = {OURS: places / unit} | {
        name: rival.fit(standard[0], known).predict(standard[1]).reshape(actual.shape)
        for name, rival in baselines.placers(len(known)).items()
    }
    total = _squares(actual - known.mean(axis=0))
    return {
        (name, GIVEN_PLACE): (_squares(guess - actual), total) for name, guess in guesses.items()
    }


def _squares(errors: Floats) -> Floats:
    return (np.minimum(np.abs(errors), LARGEST_ERROR) ** 2).sum(axis=1)


def _means(values: Floats, seen: Ints, unseen: Ints) -> Floats:
    """For each unseen row, its cluster's mean in training, or else the mean of all."""
    frame = pd.DataFrame(values)
    return frame.groupby(seen).mean().reindex(unseen).fillna(frame.mean()).fillna(0).to_numpy()


def _by_label(label: Any, split: Split, seen: Ints, unseen: Ints) -> tuple[str, Loss]:
    """Guesses the label from the cluster's training rows. Rows without one count for nothing."""
    is_known = label.notna().to_numpy()[split.test]
    if is_amount(label):
        values = label.to_numpy(float, na_value=np.nan)[:, None]
        values = values / unit_of(np.nan_to_num(values))
        guess, truth = _means(values[split.train], seen, unseen), np.nan_to_num(values[split.test])
        errors, total = _squares(guess - truth), _squares(truth - np.nanmean(values))
        return CLUSTER_LABEL_R2, (is_known * errors, is_known * total)
    codes = pd.factorize(label)[0]
    known = codes[split.train]
    votes = np.zeros((max(seen.max(), unseen.max()) + 1, max(1, codes.max() + 1)))
    np.add.at(votes, (seen[known >= 0], known[known >= 0]), 1)
    is_wrong = votes.argmax(axis=1)[unseen] != codes[split.test]
    return CLUSTER_LABEL, (1.0 * is_known * is_wrong, 1.0 * is_known)
