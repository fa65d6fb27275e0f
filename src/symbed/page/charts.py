"""Small plots that need no script, and print as they are. `chart.html` draws them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from symbed.assessment.palette import COLOURS
from symbed.formula.number_words import amount_text, digits_for
from symbed.formula.operators import Floats

GREY = "#88929c"
# The plot's frame, in the units of its SVG.
_LEFT, _RIGHT, _TOP = 62, 390, 10


class Series(NamedTuple):
    x: Any
    y: Any
    colour: str = COLOURS[0]
    # "line", "dashes", "dots", or "band" for an outline that is filled.
    style: str = "line"
    name: str = ""


def percent(share: float, _: int) -> str:
    return f"{100 * share:.3g}%"


def chart(
    titles: tuple[str, str],
    series: Sequence[Series],
    texts: tuple[Callable[[float, int], str], ...] = (amount_text, amount_text),
    height: int = 190,
    y_range: Sequence[float] = (),
    named_ticks: Sequence[tuple[float, str]] = (),
) -> dict[str, Any]:
    """`titles` and `texts` are for the x and y axes. The y axis takes in `y_range` too."""
    arrays = [np.array([each.x, each.y], float) for each in series]
    arrays = [points[:, np.isfinite(points).all(axis=0)] for points in arrays]
    xs, ys = np.hstack(arrays)
    across, x_ticks = _scale(xs, _LEFT, _RIGHT, texts[0])
    if named_ticks:
        x_ticks = [(round(float(across(np.array(x))), 1), text) for x, text in named_ticks]
    up, y_ticks = _scale(np.append(ys, y_range), _TOP + height, _TOP, texts[1])
    drawn = []
    for each, (x, y) in zip(series, arrays, strict=True):
        places = [f"{a:.1f} {b:.1f}" for a, b in zip(across(x), up(y), strict=True)]
        # A dot is a line of no length, with round ends.
        path = "h0M".join(places) + "h0" if each.style == "dots" else "L".join(places)
        style = each.style + " few" * (len(places) < 100)
        drawn += [(f"M{path}", each.colour, style)] * bool(places)
    return {
        "titles": titles,
        "bottom": _TOP + height,
        "x_ticks": x_ticks,
        "y_ticks": y_ticks,
        "paths": drawn,
        "keys": [(each.name, each.colour) for each in series if each.name],
    }


def _scale(
    values: Floats, start: float, end: float, text: Callable[[float, int], str]
) -> tuple[Callable[[Floats], Floats], list[tuple[float, str]]]:
    """From values to places, and round ticks."""
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    span = (high - low) or abs(high) or 1.0
    power = 10 ** np.floor(np.log10(span / 4))
    step = power * next(n for n in (1, 2, 2.5, 5, 10) if n * power >= span / 4.5)
    ticks = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step + 0.0

    def place(numbers: Floats) -> Floats:
        return np.asarray(start + (end - start) * (0.02 + 0.96 * ((numbers - low) / span)))

    digits = digits_for(np.array([low, low + span]))
    return place, [
        (round(at, 1), text(n, digits)) for at, n in zip(place(ticks), ticks, strict=True)
    ]


def calibration_chart(table: Any) -> dict[str, Any] | None:
    if table.empty:
        return None
    ends = [0, table[["chance", "observed"]].to_numpy().max()]
    series = [Series(table["chance"], table["observed"], style=style) for style in ("line", "dots")]
    titles = "Predicted probability", "Observed share"
    return chart(titles, [Series(ends, ends, GREY, "dashes"), *series], (percent, percent))
