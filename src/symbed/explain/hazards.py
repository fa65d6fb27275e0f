"""What is said when hazards are not proportional."""

from symbed.explain.labels import label_of
from symbed.explain.summary import aliases_of
from symbed.model.glm import ProportionalHazards
from symbed.model.model import Fitted


def non_proportional_in_words(fitted: Fitted) -> str:
    """Names the terms whose hazards are clearly not proportional. It is empty if none are."""
    model = fitted.model
    if not (isinstance(model.glm, ProportionalHazards) and model.glm.baseline.unsteady):
        return ""
    aliases = aliases_of(fitted)
    terms = [label_of(model.features[n - 1], aliases) for n in model.glm.baseline.unsteady]
    return (
        f"Hazards are clearly not proportional for: {'; '.join(terms)}. Such an effect changes "
        "with time, and its hazard ratio is an average over the follow-up."
    )
