"""Scores a model without a target, beside PCA: what its map keeps of unseen rows."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from symbed.assessment import baselines
from symbed.assessment.clusters import base_rate_loss, cluster_losses, layout_losses
from symbed.assessment.problem import Outcome, Problem
from symbed.assessment.scoring import by_size, features_of
from symbed.assessment.splits import Split
from symbed.estimators.scales import FormulaScales
from symbed.formula.magnitudes import unit_of
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.maps.decoding import DecoderFitter
from symbed.model.model import Fitted, Model
from symbed.outcomes.measures import (
    LABEL,
    LABEL_R2,
    LARGEST_ERROR,
    NEIGHBOURS,
    OURS,
    VARIANCE,
    Loss,
    is_amount,
)
from symbed.tables.training import ranges_of

_NEIGHBOURS = 10


def score_map(
    problem: Problem, fitted: Fitted, split: Split, inputs: list[Floats], tables: list[Table]
) -> Outcome:
    features = [features_of(fitted, fitted.model, table) for table in tables]
    decoders = DecoderFitter(inputs[0], dims := features[0].shape[1])
    standard = [decoders.standard, decoders.standardise(inputs[1])]
    rivals = baselines.maps(
        min(dims, *standard[0].shape), isinstance(problem.estimator, FormulaScales)
    )
    maps = {
        name: [*map(rival.fit(standard[0]).transform, standard)] for name, rival in rivals.items()
    }
    count = max(1, min(_NEIGHBOURS, len(split.train) // 4))

    def nearest(train: Floats, test: Floats) -> Any:
        unit = unit_of(train)
        finder = NearestNeighbors(n_neighbors=count).fit(train / unit)
        return finder.kneighbors(
            np.clip(test / unit, -LARGEST_ERROR, LARGEST_ERROR), return_distance=False
        )

    def errors_of(decoder: Any, points: Floats) -> Floats:
        decoded = np.clip(decoder.decode(points), *ranges_of(fitted.columns))
        return (decoders.standardise(decoded) - standard[1]) ** 2

    def losses_of(model: Model) -> dict[str, Loss]:
        errors = errors_of(model.decoder, features_of(fitted, model, tables[1]))
        return {VARIANCE: (errors.sum(axis=1), total)}

    true, ones, by_input = nearest(*standard), np.ones(len(split.test)), None
    total = (standard[1] ** 2).sum(axis=1)
    losses: dict[tuple[str, str], Loss] = {}
    for name, (train, test) in {OURS: features, **maps}.items():
        errors = errors_of(decoders.fit(train)[0], test)
        losses[name, VARIANCE] = errors.sum(axis=1), total
        near = nearest(train, test)
        losses[name, NEIGHBOURS] = (
            1 - (near[:, :, None] == true[:, None]).any(axis=2).mean(axis=1),
            ones,
        )
        if problem.label is not None:
            measure, loss, against = _by_label(problem.label, split, near)
            losses[name, measure] = loss, against
        if name == OURS:
            sums = {"error": errors.sum(axis=0), "total": (standard[1] ** 2).sum(axis=0)}
            owners = [c.name for c in fitted.columns for _ in range(c.n_inputs)]
            by_input = pd.DataFrame(sums, index=owners)
    if (OURS, LABEL) in losses:
        losses[baselines.GUESS, LABEL] = base_rate_loss(problem.label, split)
    with baselines.one_thread():
        if problem.has_clusters:
            losses |= cluster_losses(problem, fitted, split, standard, tables)
        if problem.given.layout is not None:
            losses |= layout_losses(problem.given.layout, split, standard, features[1])
    smaller, n_clusters = by_size(problem.sizes, fitted, losses_of), len(fitted.model.profiles)
    return Outcome(split.test, losses, smaller, by_input=by_input, n_clusters=n_clusters)


def _by_label(label: Any, split: Split, near: Any) -> tuple[str, Floats, Floats]:
    """Predicts the label from the neighbours'. Rows without one count for nothing."""
    is_known = label.notna().to_numpy()[split.test]
    if is_amount(label):
        values = label.fillna(label.iloc[split.train].mean()).to_numpy(float)
        values = values / unit_of(values)
        guess, truth = values[split.train][near].mean(axis=1), values[split.test]
        return LABEL_R2, is_known * (guess - truth) ** 2, is_known * (truth - values.mean()) ** 2
    codes = pd.factorize(label)[0]
    votes = codes[split.train][near]
    # Of labels with equal votes, the nearest neighbour's wins.
    counts = (votes[:, :, None] == votes[:, None]).sum(axis=2) * (votes >= 0)
    guess = np.take_along_axis(votes, counts.argmax(axis=1)[:, None], axis=1)[:, 0]
    return LABEL, 1.0 * is_known * (guess != codes[split.test]), 1.0 * is_known
