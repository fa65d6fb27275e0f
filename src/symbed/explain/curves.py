"""A fitted curve's name and constants, as a data frame and as text."""

import textwrap
from collections.abc import Iterator
from dataclasses import astuple, fields
from itertools import accumulate

import pandas as pd

from symbed.errors import count_text
from symbed.formula.printer import number_text
from symbed.model.curve import Curve, Estimate

# These keep the table within one screen.
_MOST_LEVELS, _MOST_ROWS, _WIDTH = 24, 12, 100
_UNDETERMINED = "?"


def constants_frame(curve: Curve | None) -> pd.DataFrame:
    names = [field.name for field in fields(Estimate)]
    frame = pd.DataFrame(map(astuple, curve.constants if curve else ()), columns=names)
    return frame.astype({"standard_error": float})


def curve_title(curve: Curve) -> str:
    return f"{curve.name[0].upper()}{curve.name[1:]}, along {curve.column}"


def _value_and_error(constant: Estimate) -> tuple[str, str]:
    error = "" if constant.standard_error is None else number_text(constant.standard_error)
    return number_text(constant.value) + ("" if constant.is_determined else _UNDETERMINED), error


def constant_rows(curve: Curve) -> list[list[str]]:
    """A header, and a row for each constant. If no constant is shared, a row for each level."""
    if any(constant.level is None for constant in curve.constants):
        rows = [[curve_title(curve), "Value", "Standard error"]]
        for constant in curve.constants:
            level = "" if constant.level is None else f", {constant.level}"
            rows.append([constant.name + level, *_value_and_error(constant)])
        return rows
    levels: dict[str | None, list[str]] = {}
    for constant in curve.constants:
        value, error = _value_and_error(constant)
        has_error = error and constant.is_determined
        levels.setdefault(constant.level, []).append(f"{value} ± {error}" if has_error else value)
    names = dict.fromkeys(constant.name for constant in curve.constants)
    return [
        [curve_title(curve), *names],
        *([str(level), *cells] for level, cells in levels.items()),
    ]


def curve_remarks(curve: Curve) -> str:
    """What is marked in the table, what was left out, and which other curves fit."""
    remarks = []
    if all(constant.level is not None for constant in curve.constants):
        remarks.append("± is one standard error.")
    if not all(constant.is_determined for constant in curve.constants):
        remarks.append(
            f"The data do not determine a constant that is marked {_UNDETERMINED}: it lies beyond "
            f"the values of {curve.column}, or its standard error is too large."
        )
    if rows := curve.bad_rows:
        more = f" and {len(rows) - _MOST_ROWS:,} more" if len(rows) > _MOST_ROWS else ""
        numbers = ", ".join(map(str, rows[:_MOST_ROWS]))
        remarks.append(
            f"Left out as far from the curve: row{'s' if rows[1:] else ''} {numbers}{more}."
        )
    if curve.rivals:
        remarks.append(f"These fit about as well: {'; '.join(curve.rivals)}.")
    return " ".join(remarks)


def curve_table(curve: Curve | None) -> str:
    if not curve:
        return ""
    header, *rows = constant_rows(curve)
    shown = [header, *([f"  {first}", *rest] for first, *rest in rows[:_MOST_LEVELS])]
    lines = []
    if len(header) > 3:
        lines, shown[0] = [header[0]], [f"  {curve.category}", *header[1:]]
    lines += _align_columns(shown)
    if n_more := len(rows[_MOST_LEVELS:]):
        lines.append(f"  … and {count_text(n_more, 'more row')}, which are in constants.csv.")
    return "\n".join([*lines, *textwrap.wrap(curve_remarks(curve), _WIDTH)])


def _align_columns(rows: list[list[str]]) -> Iterator[str]:
    """The lines of a table. Columns that do not fit beside the others go in a further block."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    count = max(2, sum(end <= _WIDTH + 2 for end in accumulate(width + 2 for width in widths)))
    for first, *rest in rows:
        yield "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:count])])
    if widths[count:]:
        yield from _align_columns([[row[0], *row[count:]] for row in rows])
