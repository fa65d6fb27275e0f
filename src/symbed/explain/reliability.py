"""The reliability of a model's scales: Cronbach's α, item-rest correlations and stability."""

from collections.abc import Mapping

import pandas as pd

from symbed.errors import listing
from symbed.formula.tree import columns_of
from symbed.model.model import Fitted, Model

# By convention, a scale under this α is unreliable, and an item under this correlation is weak.
LOW_ALPHA, LOW_REST = 0.7, 0.3
# An item that stays in its scale in fewer of the resamples could as well belong elsewhere.
LOW_STABILITY = 0.8


def _names(model: Model) -> pd.Index:
    return pd.Index(model.feature_names[: len(model.scales)], name="scale")


def scales_of(model: Model) -> pd.DataFrame:
    rows = [(len(scale.members), scale.alpha) for scale in model.scales]
    frame = pd.DataFrame(rows, _names(model), ["n_items", "alpha"])
    return frame.astype({"n_items": int, "alpha": float})


def correlations_of(model: Model) -> pd.DataFrame:
    names = _names(model)
    return pd.DataFrame([scale.correlations for scale in model.scales], names, names, float)


def items_of(model: Model) -> pd.DataFrame:
    rows = [
        (column, name, *figures)
        for name, tree, scale in zip(_names(model), model.features, model.scales, strict=False)
        for column, figures in zip(columns_of(tree), scale.members, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["column", "scale", "sign", "item_rest", "stays"])
    return frame.astype({"sign": int, "item_rest": float, "stays": float}).set_index("column")


def left_out_of(fitted: Fitted) -> list[str]:
    """The usable columns that are in no scale."""
    used = set(fitted.model.columns)
    return [c.name for c in fitted.columns if c.is_usable and c.name not in used]


def strongest_items(items: pd.DataFrame, most: int) -> pd.DataFrame:
    """Of too many items to show, those that agree most with their scale."""
    return items if len(items) <= most else items.nlargest(most, "item_rest")


def reliability_warnings(model: Model, names: Mapping[str, str] | None = None) -> list[str]:
    """What a reader should check, in sentences."""
    # Rounded as they are shown, so that no sentence contradicts a table.
    scales, items = scales_of(model).round(2).rename(names or {}), items_of(model).round(2)
    flags = {
        f"Unreliable, with α under {LOW_ALPHA}": scales["alpha"] < LOW_ALPHA,
        f"Correlated under {LOW_REST} with the rest of their scale": items["item_rest"] < LOW_REST,
        f"With a stability under {LOW_STABILITY:.0%}": items["stays"] < LOW_STABILITY,
    }
    return [f"{what}: {listing(low.index[low])}." for what, low in flags.items() if low.any()]
