"""The model in symbed's own language, as `parsing` reads it."""

from symbed.model.model import Fitted
from symbed.model.text import model_text


def export(fitted: Fitted, chances: bool = False) -> str:
    return model_text(fitted.model, fitted.used_columns, chances)
