"""The figures of a model's scales, for `scales.html`."""

from typing import Any

from symbed.errors import listing
from symbed.explain import reliability
from symbed.explain.summary import aliases_of
from symbed.formula.tree import Statistic
from symbed.model.model import Fitted
from symbed.page.values import short

_MOST_ITEMS, _MOST_CORRELATED, _MOST_LEFT_OUT = 25, 12, 100


def scales_view(fitted: Fitted) -> dict[str, Any]:
    """It is empty unless the model has scales."""
    model = fitted.model
    if not model.scales:
        return {}
    aliases = aliases_of(fitted)
    names = {
        name: f"{short(aliases[node.parts], 24)} ({name})"
        for name, tree in zip(model.feature_names, model.features, strict=True)
        for node in tree
        if isinstance(node, Statistic) and node.parts in aliases
    }
    by_scale = reliability.items_of(model).replace({"scale": names}).groupby("scale", sort=False)
    correlations = reliability.correlations_of(model).rename(index=names, columns=names)
    return {
        "summary": reliability.scales_of(model).rename(names),
        "items_by_scale": {
            name: reliability.strongest_items(items, _MOST_ITEMS) for name, items in by_scale
        },
        "correlations": correlations.iloc[:_MOST_CORRELATED, :_MOST_CORRELATED],
        "cautions": reliability.reliability_warnings(model, names),
        "left_out": listing(reliability.left_out_of(fitted), _MOST_LEFT_OUT),
        "low_alpha": reliability.LOW_ALPHA,
        "low_rest": reliability.LOW_REST,
        "low_stays": reliability.LOW_STABILITY,
    }
