"""Held-out scores for the smaller models of the front."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from symbed.assessment.problem import Outcome
from symbed.assessment.scores import score_of
from symbed.model.model import Fitted
from symbed.outcomes.measures import MEASURES, OURS, side_by_side

# Sizes often score nearly alike, and more digits would only show noise.
_EXTRA_DIGITS = 1
_UNCHECKED = "was not checked on unseen rows"


def sizes_of(fitted: Fitted, outcomes: Sequence[Outcome], measure: str) -> pd.DataFrame:
    """Each fold gives its best model that is no larger, and for the chosen size its own choice.

    The folds search within the chosen model's limits, so they cannot speak for a larger one.
    """
    if not (outcomes and fitted.front):
        return pd.DataFrame(columns=["score", "text"])
    scores, chosen = dict[int, float](), fitted.model
    unit = outcomes[0].unit if MEASURES[measure].form == "amount" else 1.0
    for model in fitted.staircase:
        if model is chosen:
            losses = [outcome.losses[OURS, measure] for outcome in outcomes]
        elif model.size < chosen.size:
            losses = [outcome.by_size[model.size][measure] for outcome in outcomes]
        else:
            scores.setdefault(model.n_nodes, np.nan)
            continue
        scores[model.n_nodes] = unit * score_of(measure, *np.hstack(losses))
    known = {size: score for size, score in scores.items() if not np.isnan(score)}
    numbers = side_by_side(
        measure, list(known.values()), list(known).index(chosen.n_nodes), _EXTRA_DIGITS
    )
    phrases = dict(zip(known, map(MEASURES[measure].phrase.format, numbers), strict=True))
    texts = [phrases.get(size, _UNCHECKED) for size in scores]
    return pd.DataFrame(
        {"score": list(scores.values()), "text": texts}, pd.Index(list(scores), name="n_nodes")
    )
