"""Random samples of a file's rows, in bounded memory, that keep some rows of every class."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from symbed.files.piece import Piece

# A sample has this many rows of each class, enough for one in each of ten folds. A column of more
# values than a target may have is not taken for classes.
ROWS_OF_A_CLASS, MOST_CLASSES = 10, 100
# The reservoir may grow by this factor before it is cut back, so that it is seldom copied.
_SLACK = 1.2


class FirstRowsOfClasses:
    """Collects the first few `rows` of each value of a column, unless it has too many values."""

    def __init__(self) -> None:
        self.rows: list[int] = []
        self._counts = Counter[Any]()

    def add(self, cells: Any, rows: Any) -> None:
        if len(self._counts) > MOST_CLASSES:
            return
        codes, values = pd.factorize(cells.to_pandas())
        for code, value in enumerate(values[: MOST_CLASSES + 1]):
            new = rows[codes == code][: ROWS_OF_A_CLASS - self._counts[value]]
            self._counts[value] += len(new)
            self.rows += new.tolist()
        if len(self._counts) > MOST_CLASSES:
            self.rows = []


def reservoir_sample(
    pieces: Iterable[Piece], size: int, seed: int, classes: str | None
) -> tuple[Piece, int]:
    """Reservoir sampling: each row gets a random key, and those of the `size` smallest keys stay.

    So do the first rows of each value of the column `classes`. It also counts all the rows.
    """
    rng, threshold, n_rows = np.random.default_rng(seed), 1.0, 0
    reservoir: list[tuple[Piece, Any]] = []
    first_rows = FirstRowsOfClasses()

    def select(piece: Piece, keys: Any) -> tuple[Piece, Any]:
        is_kept = (keys < threshold) | np.isin(piece.rows, first_rows.rows)
        return piece.where(is_kept), keys[is_kept]

    def cut_back() -> None:
        nonlocal threshold
        all_keys = np.concatenate([keys for _, keys in reservoir])
        if len(all_keys) > size:
            threshold = float(np.partition(all_keys, size)[size])
        reservoir[:] = [select(piece, keys) for piece, keys in reservoir]

    for piece in pieces:
        n_rows += len(piece.rows)
        if classes:
            first_rows.add(piece.cells[classes], piece.rows)
        reservoir.append(select(piece, rng.random(len(piece.rows))))
        if sum(len(keys) for _, keys in reservoir) > _SLACK * size:
            cut_back()
    cut_back()
    cells = pa.concat_tables([piece.cells for piece, _ in reservoir])
    rows = np.concatenate([piece.rows for piece, _ in reservoir])
    return Piece(cells, rows, reservoir[0][0].style), n_rows
