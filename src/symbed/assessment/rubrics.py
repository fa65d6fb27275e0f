"""The names by which `trials` knows the outcomes."""

from symbed.model.model import Model
from symbed.outcomes.prediction import Labels, Prediction

__all__ = ["Labels", "Rubric", "classes_of"]
Rubric = Prediction


def classes_of(model: Model) -> Labels:
    return model.head.classes if model.head else ()
