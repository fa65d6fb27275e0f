"""Spreadsheet formulas that read one cell by the schema: a number, a date or a level."""

import math
from collections.abc import Mapping, Sequence
from itertools import groupby

from symbed.errors import SymbedError
from symbed.export.cells import (
    BELOW,
    DIGIT_STARTS,
    ISO_STARTS,
    MONTH_NAMES,
    SEPARATORS,
    WORD_WIDTH,
    date_fields,
    has_amounts,
    largest_bare_share,
    missing_texts,
    replacements,
)
from symbed.formula.date_spellings import SECONDS
from symbed.formula.printer import number_text
from symbed.formula.table import TRUTHS
from symbed.model.columns import CellFormat, TrainingColumn
from symbed.model.outputs import Label

# A spreadsheet's number for 1 January 1970.
EPOCH_SERIAL = 25_569
# Excel's limit on the characters of a text inside a formula.
_MAX_TEXT = 255
_PARTS = {
    "year": "YEAR({0})",
    "month": "MONTH({0})",
    "weekday": "WEEKDAY({0},2)",
    "hour": "HOUR({0})",
    "yearday": "(INT({0})-DATE(YEAR({0}),1,0))",
    "days": "(INT({0})-DATE({1}))",
    "day": "DAY({0})",
    "days_left": "(DATE(YEAR({0}),MONTH({0})+1,0)-INT({0}))",
}


def date_part(cell: str, part: str, origin: str) -> str:
    return _PARTS[part].format(cell, ",".join(field.lstrip("0") for field in origin.split("-")))


def filled_value(cell: str, column: TrainingColumn, fill: float) -> str:
    """A cell's number, or its fill if it is missing. Other text gives an error, as in symbed."""
    form = column.format
    if column.kind == "date":
        value, fill = _date(cell, form), fill + EPOCH_SERIAL
    elif form.is_duration:
        value = f"{_seconds(cell)}/{SECONDS[form.unit]}"
    else:
        value = _amount(cell, column) if has_amounts(form) else f"{cell}+0"
    fill_text = "NA()" if math.isnan(fill) else number(fill)
    return f"IF({is_missing(cell, column)},{fill_text},{value})"


def is_missing(cell: str, column: TrainingColumn) -> str:
    """A test for a missing cell. An error such as #N/A is found by ISERROR, not as text."""
    spellings = ["", *column.format.missing] if column.levels else missing_texts(column.format)
    listed = literal(f"|{'|'.join(text for text in spellings if text[:1] != '#')}|")
    return f'IF(ISERROR({cell}),TRUE,ISNUMBER(FIND("|"&LOWER(TRIM({cell}))&"|",{listed})))'


def _replace_all(text: str, pairs: Sequence[tuple[str, str]]) -> str:
    for old, new in pairs:
        text = f"SUBSTITUTE({text},{literal(old)},{literal(new)})"
    return text


def _contains(text: str, part: str) -> str:
    return f"ISNUMBER(SEARCH({literal(part)},{text}))"


def _amount(cell: str, column: TrainingColumn) -> str:
    form = column.format
    marks = [(",", "")] if form.decimal == "." else [(".", ""), (",", ".")]
    value = f"VALUE({_replace_all(cell, [*marks, *replacements(form)])})"
    if form.has_limits:
        value += f"/IF(OR({','.join(_contains(cell, sign) for sign in BELOW)}),2,1)"
    bare = cell
    if form.unit == "%":
        bare = f"IF(ABS({cell})>{number(largest_bare_share(column))},NA(),{cell})"
    return f"IF(ISNUMBER({cell}),{bare},{value})"


def _word(text: str, separators: Sequence[str], place: int) -> str:
    spaced = _replace_all(text, [(mark, " ") for mark in separators if mark.strip()])
    padded = f'SUBSTITUTE(TRIM({spaced})," ",REPT(" ",{WORD_WIDTH}))'
    return f"TRIM(MID({padded},{place * WORD_WIDTH + 1},{WORD_WIDTH}))"


def _hours(word: str, cell: str) -> str:
    """The hour from 0 to 23, also where the cell has am or pm."""
    hours = f'VALUE("0"&{word})'
    is_half = f"OR({_contains(cell, 'am')},{_contains(cell, 'pm')})"
    return f"(MOD({hours},IF({is_half},12,1E9))+IF({_contains(cell, 'pm')},12,0))"


def _date(cell: str, form: CellFormat) -> str:
    """A cell as a spreadsheet's date. Text is read to the hour, and a number is a date already."""

    def at_positions(year: int, month: int, day: int, hour: int) -> str:
        date = f"DATE(MID({cell},{year},4),MID({cell},{month},2),MID({cell},{day},2))"
        return f"""{date}+{_hours(f'SUBSTITUTE(MID({cell},{hour},2),":","")', cell)}/24"""

    other, is_date = "NA()", f"ISNUMBER({cell})"
    if form.date_fields.endswith("digits"):
        other, is_date = at_positions(**DIGIT_STARTS), f"IF({is_date},{cell}<1E7)"
    elif fields := date_fields(form):
        year, month, day, hour = (
            "1" if place is None else _word(cell, ("-", *SEPARATORS), place) for place in fields[:4]
        )
        if fields.has_month_name:
            month = f'(SEARCH(LEFT({month},3),"{MONTH_NAMES}")+2)/3'
        first = form.first_year
        year = f"IF(LEN({year})>2,{year},{first}+MOD({year}-{first},100))"
        # DATE would take month 13 for January.
        date = f"DATE({year},IF({month}-12>0,NA(),{month}),{day})"
        other = f"{date}+{_hours(hour, cell)}/24"
    is_iso = f'AND(MID({cell},5,1)="-",MID({cell},8,1)="-",LEN({cell})>9)'
    return f"IF({is_date},{cell},IF({is_iso},{at_positions(**ISO_STARTS)},{other}))"


def _seconds(cell: str) -> str:
    """A duration in seconds, from text or from a spreadsheet's own number of days."""
    has_days, end = _contains(cell, "day"), f'SEARCH("day",{cell})'
    days = f"IF({has_days},86400*LEFT({cell},{end}-1),0)"
    time = f"LOWER(IF({has_days},MID({cell},{end}+3,99),{cell}))"
    marks = (":", ",", "s", "+", "-", "am", "pm")
    hours, minutes, seconds = (_word(time, marks, place) for place in range(3))
    total = f'3600*{_hours(hours, cell)}+60*("0"&{minutes})+("0"&{seconds})'
    sign = f"IF({_contains(time, '-')},-1,1)"
    return f"IF(ISNUMBER({cell}),ROUND(86400*{cell},4),{days}+{sign}*({total}))"


def truth(cell: str, level: str) -> str:
    """1 or 0, for the level "true" or "false"."""
    tests = ",".join(f"EXACT(LOWER(TRIM({cell})),{literal(text)})" for text in TRUTHS[level])
    return f"IFERROR(IF(IF(ISLOGICAL({cell}),{cell}={level.upper()},OR({tests})),1,0),0)"


def among(text: str, levels: str, weights: str) -> str:
    """The weight of the level that `text` equals, or 0. Both come as arrays or ranges."""
    return f"IFERROR(SUMPRODUCT(EXACT({text},{levels})*{weights}),0)"


def among_listed(text: str, table: Mapping[str, float]) -> str:
    levels, weights = ",".join(map(literal, table)), ",".join(map(number, table.values()))
    return among(text, f"{{{levels}}}", f"{{{weights}}}")


def number(value: float) -> str:
    return number_text(value).upper()


def literal(value: Label) -> str:
    if not isinstance(value, str):
        return str(value).upper()
    require(len(value), _MAX_TEXT, "characters of text in a formula")
    # A tab or a line break would end the pasted cell.
    parts = []
    for is_control, run in groupby(value, lambda character: character < " "):
        if is_control:
            parts += [f"CHAR({ord(character)})" for character in run]
        else:
            parts.append('"' + "".join(run).replace('"', '""') + '"')
    return "&".join(parts) or '""'


def require(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise SymbedError(
            f"This model needs {count:,} {what}, and Excel's limit is {limit:,}. "
            "Choose a smaller model or another format."
        )
