"""A sparse table that is too wide to be made dense is checked on its most promising columns.

Without a target, they are chosen once, and the repeated searches see no others. With one, that
would give the held-out rows away, so each search sees them all, and screens for its own baselines.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from symbed.assessment.splits import Rows
from symbed.errors import mute_notes
from symbed.estimators.inputs import named_columns
from symbed.formula.table import Table
from symbed.model.groups import member_of
from symbed.model.model import Fitted
from symbed.tables import sparse

# So many columns and rows are checked, which as doubles take 32 MB in each worker.
WIDTH, MOST_ROWS = 1000, 4000


def is_too_wide(model: Any, table: Table, n_rows: int) -> bool:
    is_sparse = model._takes_sparse and table.sparse is not None
    return is_sparse and n_rows * len(table.names) > sparse.MOST_CELLS


def most_jobs(has_target: bool) -> int:
    """A search of all the columns takes most of a gigabyte, and one of some a third of that."""
    return 1 if has_target else 2


def promising_columns(model: Any, table: Table, y: Any) -> set[str]:
    """The columns that the fitted `model` or its parameters name, and the best by screening."""
    fitted: Fitted = model._fitted
    with mute_notes():
        target = None if y is None else clone(model)._read_target(table, y, None)
    positions = sparse.best_columns(table, table.by_columns, fitted.columns, target, WIDTH)
    return {
        *(table.names[position] for position in positions),
        *(name for option in (fitted.model, *fitted.front) for name in option.columns),
        *named_columns(table.names, model.get_params(), None),
    }


def dense_frame(table: Table, wanted: Collection[str], index: Rows | pd.Index) -> pd.DataFrame:
    positions = [position for position, name in enumerate(table.names) if name in wanted]
    cells = table.by_columns[:, positions].astype(np.float64).toarray()
    return pd.DataFrame(cells, index, [table.names[position] for position in positions], copy=False)


def narrow_to_frame(fitted: Fitted, frame: pd.DataFrame) -> Fitted:
    """The model, describing only the columns of `frame`. Its decoders still give them all."""
    return replace(fitted, columns=tuple(c for c in fitted.columns if c.name in frame.columns))


def with_named_groups(model: Any, names: list[str]) -> Any:
    """A clone whose groups name their members, as positions differ in a narrower table."""
    if not isinstance(groups := model.get_params().get("groups"), Mapping):
        return clone(model)
    known = set(names)

    def name_of(member: Any) -> str:
        name, sign = member_of(member, names, known)
        return f"-{name}" if sign < 0 else name

    return clone(model).set_params(
        groups={title: list(map(name_of, members)) for title, members in groups.items()}
    )


def narrowing_in_words(n_kept: int, n_columns: int, has_target: bool) -> str:
    if has_target:
        return (
            f"Of the {n_columns:,} columns, each search saw all. The baselines saw its formulas' "
            f"columns, and the {WIDTH:,} most tied to the target in its training rows."
        )
    return (
        f"The scores are for {n_kept:,} of the {n_columns:,} columns: the formulas' own, and those "
        "most tied to the leading components of all the rows checked. The repeated searches and "
        "the baselines saw no others."
    )
