"""The model in symbed's own language, as `parse_model` reads it."""

from symbed.model.model import Fitted
from symbed.model.text import model_lines


def export(fitted: Fitted) -> str:
    return "\n".join(model_lines(fitted.model, fitted.fills)) + "\n"
