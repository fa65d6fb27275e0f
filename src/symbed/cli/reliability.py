"""How the figures of scales are shown in the terminal."""

import textwrap

import pandas as pd

from symbed.cli.screen import WIDTH
from symbed.errors import listing
from symbed.explain import reliability
from symbed.model.model import Fitted

# More items than this would fill the screen, so each scale then shows only a few.
_MOST_ITEMS, _FEW = 60, 5
# The correlations of more scales than this would not fit side by side.
_MOST_CORRELATED = 12


def reliability_tables(fitted: Fitted) -> str:
    model, sentences = fitted.model, reliability.reliability_warnings(fitted.model)
    if left_out := reliability.left_out_of(fitted):
        sentences.append(f"In no scale: {listing(left_out, 30)}.")
    tables = [_scale_table(fitted), _item_table(fitted)] if model.scales else []
    notes = "\n".join(textwrap.fill(text, WIDTH, subsequent_indent="  ") for text in sentences)
    return "\n\n".join(filter(None, [*tables, notes]))


def _scale_table(fitted: Fitted) -> str:
    table = reliability.scales_of(fitted.model).set_axis(["Items", "Cronbach's α"], axis=1)
    if 1 < len(table) <= _MOST_CORRELATED:
        table = table.join(reliability.correlations_of(fitted.model).add_prefix("r "))
    return _table_text(table)


def _item_table(fitted: Fitted) -> str:
    items = reliability.items_of(fitted.model)
    most = _MOST_ITEMS if len(items) <= _MOST_ITEMS else _FEW
    shown = pd.concat(
        reliability.strongest_items(scale, most) for _, scale in items.groupby("scale", sort=False)
    )
    # A name from a file must not steer the terminal.
    names = [name if name.isprintable() else repr(name) for name in shown.index]
    table = pd.DataFrame(
        {
            "Scale": shown["scale"],
            "Sign": shown["sign"].map({1: "+", -1: "-"}),
            "r with the rest": shown["item_rest"],
            "Stability": shown["stays"].map("{:.0%}".format, na_action="ignore"),
        }
    )
    rest = f"\nThese are the strongest of {len(items):,} items." if len(shown) < len(items) else ""
    meaning = "Stability is how often half of the rows give an item the same scale and sign."
    return f"{_table_text(table.set_axis(names))}{rest}\n{meaning}"


def _table_text(table: pd.DataFrame) -> str:
    return table.rename_axis(index=None, columns=None).to_string(
        float_format="{:.2f}".format, na_rep=""
    )
