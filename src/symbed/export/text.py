"""The model in symbed's own language, as `parsing` reads it."""

from symbed.model.model import Fitted
from symbed.model.text import model_text


def export(fitted: Fitted, chances: bool = False) -> str:
    used = set(fitted.model.columns)
    return model_text(fitted.model, [c for c in fitted.columns if c.name in used], chances)
