"""A model's scores on its training rows, which `validate` falls back on."""

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.magnitudes import euclidean_norm
from symbed.formula.operators import Floats
from symbed.glm import tweedie
from symbed.glm.poisson import deviances
from symbed.glm.survival import concordance
from symbed.model.glm import GLM
from symbed.model.trust import RecordedScore
from symbed.outcomes import measures
from symbed.tables.target import Target


def promises_of(glm: GLM, features: Floats, target: Target) -> tuple[RecordedScore, ...]:
    outputs, values = glm.scores(features), target.values
    shares, scores = target.weights / target.weights.sum(), dict[str, float]()
    if target.events is not None:
        events, risks = target.events, outputs[:, 0]
        scores[measures.CONCORDANCE] = concordance(values, events, risks, shares, target.entries)
    elif glm.classes:
        scores[measures.ACCURACY] = (outputs.argmax(axis=1) == values) @ shares
        probabilities = glm.probabilities(features)[np.arange(len(values)), values.astype(int)]
        scores[measures.LOG_LOSS] = -np.log(probabilities + 1e-300) @ shares
        if len(glm.classes) == 2:
            # The AUC is the concordance if one class fails at time 0, and the other lasts to 1.
            log_odds = outputs[:, 1] - outputs[:, 0]
            scores[measures.AUC] = concordance(1 - values, values == 1, log_odds, shares)
    elif target.table is not None:
        for name, actual, predicted in zip(target.names, target.table.T, outputs.T, strict=True):
            r2, _ = _r2_and_rmse(actual, predicted, shares)
            scores[measures.of_target(measures.R2, name)] = r2
        scores[measures.MEAN_R2] = float(np.mean(list(scores.values())))
    else:
        scores[measures.R2], scores[measures.RMSE] = _r2_and_rmse(values, outputs[:, 0], shares)
        if glm.family == "poisson":
            scores[measures.DEVIANCE] = deviances(values, outputs[:, 0]) @ shares
        elif glm.family == "tweedie":
            exposures = np.ones(len(values)) if target.exposures is None else target.exposures
            null_deviance = tweedie.null_deviances(values, exposures, shares) @ shares
            deviance = tweedie.deviances(values, outputs[:, 0], exposures) @ shares
            scores[measures.TWEEDIE_D2] = 1 - deviance / null_deviance
    return tuple(
        RecordedScore(name, to_digits(score, 6))
        for name, score in scores.items()
        if np.isfinite(score)
    )


def _r2_and_rmse(actual: Floats, predicted: Floats, shares: Floats) -> tuple[float, float]:
    """Both are of the rows that have the target."""
    is_known = ~np.isnan(actual)
    actual, predicted = actual[is_known], predicted[is_known]
    shares = shares[is_known] / shares[is_known].sum()
    rmse = euclidean_norm((actual - predicted) * np.sqrt(shares))
    deviation = euclidean_norm((actual - actual @ shares) * np.sqrt(shares))
    return float(1 - (rmse / deviation) ** 2) if deviation else np.nan, float(rmse)
