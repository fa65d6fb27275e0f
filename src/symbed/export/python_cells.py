"""The part of the Python export that reads dates, durations and amounts by the schema."""

from collections.abc import Iterator

from symbed.export.cells import (
    BELOW,
    MONTH_NAMES,
    date_fields,
    has_amounts,
    largest_bare_share,
    missing_texts,
    replacements,
)
from symbed.formula.calendar import date_text
from symbed.formula.date_spellings import SECONDS
from symbed.model.columns import TrainingColumn

# The source of each helper, by the text that calls it.
HELPERS = {
    "part(": """def part(dates, name, origin="1970-01-01"):
    days, months, years = (dates.astype(f"M8[{unit}]") for unit in "DMY")
    since = lambda start: (days - np.asarray(start, "M8[D]")).astype(float)
    return {
        "year": lambda: years.astype(float) + 1970,
        "month": lambda: months.astype(float) % 12 + 1,
        "weekday": lambda: (since("1970-01-01") + 3) % 7 + 1,
        "hour": lambda: (dates - days).astype(float),
        "yearday": lambda: since(years) + 1,
        "days": lambda: since(origin),
        "day": lambda: since(months) + 1,
        "days_left": lambda: -since(months + 1) - 1,
    }[name]()""",
    "dates(": f'''def dates(cells, fill, places=None, first_year=0):
    # To the hour, by the clock as it is written. `places` are those of the year, month, day, hour.
    def read(text):
        text = re.sub(r"^(\\d{{4}})(\\d\\d)(\\d\\d)(\\.0$)?", r"\\1-\\2-\\3", text.lower())
        is_iso = re.match(r"\\d{{4}}-\\d\\d-\\d\\d", text)
        if not (is_iso or places):
            raise ValueError(f"{{text!r}} is not a date such as 2021-01-31.")
        words = re.findall(r"\\d+|[a-z]{{2,}}", text) + ["0"]
        year, month, day, hour = (
            "1" if k is None else words[k] for k in ((0, 1, 2, 3) if is_iso else places)
        )
        year = int(year) if len(year) > 2 else first_year + (int(year) - first_year) % 100
        month = int(month) if month.isdecimal() else "{MONTH_NAMES}".index(month[:3]) // 3 + 1
        return np.datetime64(f"{{year}}-{{month:02}}-{{int(day):02}}T{{clock(int(hour), text):02}}")

    cells = texts(cells)
    known = {{text: read(text or fill) for text in set(cells)}}
    return np.array([known[text] for text in cells], "M8[h]")''',
    "durations(": """def durations(cells, size):
    # In units of `size` seconds.
    if np.asarray(cells).dtype.kind == "m":
        return np.asarray(cells) / np.timedelta64(size, "s")

    def read(text):
        pattern = r"(?:(-?\\d+) days?,? ?)?(?:([-+])?(\\d+):(\\d\\d)(?::([\\d.]+))? ?(?:[ap]m)?)?"
        if not text or not (found := re.fullmatch(pattern, text.lower())):
            return float(text or "nan")
        days, sign, hours, minutes, seconds = found.groups("0")
        seconds = 3600 * clock(int(hours), text.lower()) + 60 * int(minutes) + float(seconds)
        return (86400 * int(days) + (-seconds if sign == "-" else seconds)) / size

    return np.array([read(text) for text in texts(cells)])""",
    "clock(": """def clock(hour, text):
    return hour % 12 + 12 * ("pm" in text) if re.search("[ap]m", text) else hour""",
    "amounts(": f"""def amounts(cells, unit, decimal, replacements, largest_bare=np.inf):
    def read(cell):
        text = cell.replace(",", "")
        if decimal == "," and ("," in cell or (unit and unit in cell)):
            text = cell.replace(".", "").replace(",", ".")
        for old, new in replacements:
            text = text.replace(old, new)
        number = float(text or "nan")
        if abs(number) > largest_bare and unit not in cell:
            raise ValueError(f"{{cell!r}} may have lost its {{unit}}.")
        return number / 2 if cell.startswith({BELOW!r}) else number

    return np.array([read(cell) for cell in texts(cells)])""",
    "blanked(": """def blanked(cells, spellings, numbers=()):
    # With None for each missing cell.
    if np.asarray(cells).dtype.kind in "fiu":
        return np.where(np.isin(cells, numbers), np.nan, cells)
    if np.asarray(cells).dtype.kind in "mM":
        return cells
    return [None if text.lower() in spellings else text for text in texts(cells)]""",
}


def reading_lines(column: TrainingColumn) -> Iterator[str]:
    """Lines that put a column's numbers or levels back in `table`, or its dates in `d`."""
    form, key = column.format, repr(column.name)
    cells = f"table[{key}]"
    if form.missing or form.unit or form.has_limits or column.kind == "date":
        spellings = list(form.missing) if column.levels else missing_texts(form)
        yield f"    {cells} = blanked({cells}, {spellings!r}, {form.missing_numbers!r})"
    if column.kind == "date":
        fields = date_fields(form)
        layout = f", {fields[:4]!r}, {form.first_year}" if fields else ""
        yield f"    d[{key}] = dates({cells}, {date_text(column.fill)!r}{layout})"
    elif form.is_duration:
        yield f"    {cells} = durations({cells}, {SECONDS[form.unit]})"
    elif has_amounts(form):
        limit = f", {largest_bare_share(column)!r}" if form.unit == "%" else ""
        recipe = f"{form.unit!r}, {form.decimal!r}, {replacements(form)!r}{limit}"
        yield f"    {cells} = amounts({cells}, {recipe})"
        if form.missing_numbers:
            yield f"    {cells} = blanked({cells}, [], {form.missing_numbers!r})"
