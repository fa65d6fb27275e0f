"""Late entry, or left truncation: the time from which a row of a survival table is at risk."""

from collections.abc import Collection

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.tables.outcomes import refuse_rows
from symbed.tables.target import amounts_of

# If chance would put a column above the time in this many rows, it is no accident that none is.
_EXPECTED_ABOVE = 10


def entries_of(table: Table, name: str, times: Floats, rows: Ints) -> Floats:
    """The entry times of these `rows`. A row is at risk after its entry, and up to its time."""
    try:
        entries = amounts_of(table, name)[rows]
    except SymbedError as error:
        raise SymbedError(f"The entry must be a number, in the time's unit. {error}") from None
    is_valid = (entries >= 0) & (entries <= times)
    refuse_rows(table, rows[~is_valid], f"The entry {name!r} must be from 0 to the row's time")
    # A row that enters at 0 is at risk at 0, and every row is at risk at its time.
    return np.where(entries > 0, np.minimum(entries, np.nextafter(times, -1)), -1.0)


def likely_entries(table: Table, times: Floats, rows: Ints, named: Collection[str]) -> list[str]:
    """The columns, other than the `named`, that stay below the time as only an entry would."""
    if table.sparse is not None:
        return []
    ordered, candidates = np.sort(times), []
    for name in table.names:
        if name in named or table.values(name).dtype.kind not in "fiu":
            continue
        values = table.numbers(name)[rows]
        if ((values >= 0) & (values <= times)).all() and (values < times).mean() > 0.5:
            expected_above = np.searchsorted(ordered, values).mean()
            if expected_above >= _EXPECTED_ABOVE:
                candidates.append(name)
    return candidates
