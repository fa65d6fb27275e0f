"""Small plots that need no script, and print as they are. `chart.html` draws them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from symbed.formula.number_words import amount_text, digits_for
from symbed.formula.operators import Floats
from symbed.page.palette import COLOURS, GREY

Chart = dict[str, Any]
# From a tick's value and its number of digits to its text.
TickText = Callable[[float, int], str]
# The plot's frame, in the units of its SVG, as `chart.html` has it.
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
    texts: tuple[TickText, TickText] = (amount_text, amount_text),
    height: int = 190,
    y_range: Sequence[float] = (),
    named_ticks: Sequence[tuple[float, str]] = (),
) -> Chart:
    """`titles` and `texts` are for the x and y axes. The y axis takes in `y_range` too."""
    arrays = [np.array([line.x, line.y], float) for line in series]
    arrays = [points[:, np.isfinite(points).all(axis=0)] for points in arrays]
    all_x, all_y = np.hstack(arrays)
    x_scale, x_ticks = _scale(all_x, _LEFT, _RIGHT, texts[0])
    y_scale, y_ticks = _scale(np.append(all_y, y_range), _TOP + height, _TOP, texts[1])
    if named_ticks:
        x_ticks = [(round(float(x_scale(x)), 1), text) for x, text in named_ticks]
    paths = []
    for line, (x, y) in zip(series, arrays, strict=True):
        points = [f"{a:.1f} {b:.1f}" for a, b in zip(x_scale(x), y_scale(y), strict=True)]
        if points:
            # A dot is a line of no length, with round ends. A few dots are drawn larger.
            path = "h0M".join(points) + "h0" if line.style == "dots" else "L".join(points)
            style = f"{line.style} few" if len(points) < 100 else line.style
            paths.append((f"M{path}", line.colour, style))
    return {
        "titles": titles,
        "bottom": _TOP + height,
        "x_ticks": x_ticks,
        "y_ticks": y_ticks,
        "paths": paths,
        "legend": [(line.name, line.colour) for line in series if line.name],
    }


def _scale(
    values: Floats, start: float, end: float, text: TickText
) -> tuple[Callable[[Any], Floats], list[tuple[float, str]]]:
    """A function from values to coordinates, and about four ticks at round values."""
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    span = (high - low) or abs(high) or 1.0
    power = 10 ** np.floor(np.log10(span / 4))
    step = power * next(n for n in (1, 2, 2.5, 5, 10) if n * power >= span / 4.5)
    ticks = np.arange(np.ceil(low / step - 1e-9), np.floor(high / step + 1e-9) + 1) * step + 0.0

    def scale(numbers: Any) -> Floats:
        return np.asarray(start + (end - start) * (0.02 + 0.96 * ((numbers - low) / span)))

    digits = digits_for(np.array([low, low + span]))
    labels = [text(tick, digits) for tick in ticks]
    return scale, list(zip(scale(ticks).round(1), labels, strict=True))


def calibration_chart(table: pd.DataFrame) -> Chart | None:
    """A reliability diagram."""
    if table.empty:
        return None
    ends = [0, table[["chance", "observed"]].to_numpy().max()]
    series = [Series(table["chance"], table["observed"], style=style) for style in ("line", "dots")]
    titles = "Predicted probability", "Observed share"
    return chart(titles, [Series(ends, ends, GREY, "dashes"), *series], (percent, percent))
