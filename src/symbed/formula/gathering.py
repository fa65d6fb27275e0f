"""The evaluator's fast path for an array that is stored row after row.

A few rows at a time are turned into columns, so memory is read once. Means of standardised columns,
such as `mean([(a - 3)/2, -b/5])`, are computed there and then, with all their members as one matrix
in the processor's cache. Each step rounds as the member's own tree does, to the last bit.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats, Operator
from symbed.formula.tree import Column, Constant, Leaf, Statistic, Tree, columns_of

# The rows that are read and the members made from them fit in the second-level cache together.
_BLOCK_CELLS = 128_000
# NumPy would add the members of a single row in another order, and few rows gain nothing.
FEWEST_ROWS = 64


class _Member(NamedTuple):
    """`(column - shift)/divisor`."""

    column: str
    shift: float
    divisor: float


def _member(tree: Tree) -> _Member | None:
    """A column that is perhaps shifted, then perhaps negated, then perhaps divided."""
    column, *rest = tree
    shift, divisor = 0.0, 1.0
    match rest:
        case [Constant(value), Operator(name="add" | "sub" as name), *rest]:
            shift = value if name == "sub" else -value
    match rest:
        case [Operator(name="neg"), *rest]:
            divisor = -1.0
    match rest:
        case [Constant(value), Operator(name="quotient"), *rest]:
            divisor *= value
    return _Member(column.name, shift, divisor) if isinstance(column, Column) and not rest else None


class Gatherer:
    """Reads `leaves` from an array whose columns are `names`."""

    def __init__(
        self,
        leaves: Iterable[Column | Statistic],
        names: Sequence[str],
        fills: Mapping[str, float],
        floors: Mapping[str, float],
    ) -> None:
        self._means: list[Statistic] = []
        members: list[_Member] = []
        others: list[Leaf] = []
        for leaf in leaves:
            if isinstance(leaf, Statistic) and leaf.name == "mean" and not leaf.inner:
                own = [m for m in map(_member, leaf.parts) if m and m.column not in floors]
                if len(own) == len(leaf.members):
                    self._means.append(leaf)
                    members += own
                    continue
            others.append(leaf)
        # The columns that something besides those means needs.
        self.columns = columns_of(tuple(others))
        places = {name: place for place, name in enumerate(names)}
        wanted = [*(member.column for member in members), *self.columns]
        self._places = np.array([places[name] for name in wanted])
        self._fills = np.array([[fills.get(member.column, np.nan)] for member in members])
        self._shifts = np.array([[member.shift] for member in members])
        self._divisors = np.array([[member.divisor] for member in members])
        counts = [len(mean.members) for mean in self._means]
        self._counts = np.array(counts, np.float64)[:, None]
        self._spans = [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
        # A cell is read with the seven others of its cache line.
        cells = len(wanted) + min(len(names), 8 * len(wanted))
        self._size = max(FEWEST_ROWS, _BLOCK_CELLS // cells)

    def read(self, array: Floats) -> tuple[dict[str, Floats], dict[Leaf, Floats]] | None:
        """The `columns` as they are, and the means.

        None leaves the rows to the ordinary path: they are few, or a filled mean is not finite.
        """
        if len(array) < FEWEST_ROWS:
            return None
        n_rows, n_members = len(array), len(self._shifts)
        columns = np.empty((len(self.columns), n_rows))
        totals = np.empty((len(self._means), n_rows))
        n_blocks, has_gaps = max(1, round(n_rows / self._size)), False
        with np.errstate(all="ignore"):
            # NumPy joins rows that are shorter than its buffer by copying them, which is slower.
            np.setbufsize(min(n_rows // n_blocks, 8192) // 16 * 16)
            for start, stop in pairwise(n_rows * k // n_blocks for k in range(n_blocks + 1)):
                block, own = array[start:stop].T, totals[:, start:stop]
                cells = np.ascontiguousarray(block[self._places])
                columns[:, start:stop] = cells[n_members:]
                if not n_members:
                    continue
                # A gap or an infinity shows in its total, so clean rows need no pass to check them.
                if not has_gaps and not self._add_up(cells[:n_members], own):
                    cells[:], has_gaps = block[self._places], True
                if has_gaps:
                    members = cells[:n_members]
                    np.copyto(members, self._fills, where=np.isnan(members))
                    if not self._add_up(members, own):
                        return None
            totals /= self._counts
        means: dict[Leaf, Floats] = dict(zip(self._means, totals, strict=True))
        return dict(zip(self.columns, columns, strict=True)), means

    def _add_up(self, members: Floats, totals: Floats) -> bool:
        """Standardise `members` in place, set `totals`, and say whether all of those are finite."""
        members -= self._shifts
        members /= self._divisors
        for total, span in zip(totals, self._spans, strict=True):
            np.add.reduce(members[span], out=total, initial=None)
        return bool(np.isfinite(totals).all())
