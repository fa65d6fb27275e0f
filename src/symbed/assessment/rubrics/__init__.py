"""How each family of outcome is judged: its measures, baselines, strata and words.

A `table` holds the pooled scores, by measure and method. `classes` are those that a model has
seen, which may be fewer than the target's.
"""

from typing import Any

import pandas as pd

from symbed.assessment.rubrics.base import Labels, Rubric, classes_of
from symbed.assessment.rubrics.classes import Classes, OrderedClasses
from symbed.assessment.rubrics.numbers import Amounts, Counts, Numbers, Proportions, SeveralNumbers
from symbed.assessment.rubrics.survival import Survival
from symbed.formula.operators import Floats
from symbed.model.head import Family
from symbed.model.model import Model

__all__ = ["RUBRICS", "Labels", "Rubric", "classes_of", "rubric_for", "rubric_of"]
RUBRICS: dict[Family, type[Rubric]] = {
    "gaussian": Numbers,
    "binomial": Classes,
    "multinomial": Classes,
    "poisson": Counts,
    "tweedie": Amounts,
    "proportion": Proportions,
    "ordinal": OrderedClasses,
    "cox": Survival,
    "several": SeveralNumbers,
}


def rubric_for(model: Model) -> type[Rubric]:
    """Features without a head, as ZSet's are, are judged by least squares."""
    return RUBRICS[model.head.family if model.head else "gaussian"]


def rubric_of(
    model: Model, target: Any, frame: pd.DataFrame, weights: Floats | None = None
) -> Rubric:
    return rubric_for(model)(target, model, frame, weights)
