"""Converts between SciPy's sparse matrices and pandas' frames of sparse columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

# A matrix may store this share of zeros by accident. With more, it stores them on purpose.
_STRAY_ZEROS = 0.01


def matrix_of(frame: pd.DataFrame) -> Any:
    """The frame as a CSC matrix. None, unless every column is numeric and leaves out its zeros."""
    if not frame.shape[1] or not all(
        isinstance(dtype, pd.SparseDtype) and dtype.kind in "fiu" for dtype in frame.dtypes
    ):
        return None
    fills = np.array([dtype.fill_value for dtype in frame.dtypes], float)
    if np.nan_to_num(fills).any():
        return None
    from scipy.sparse import csc_array

    # `frame.sparse.to_coo` would take several times the memory.
    columns = [column.array for _, column in frame.items()]
    cells = np.concatenate([column.sp_values for column in columns])
    # pandas 3.0 fills a matrix's zeros with NaN. A frame whose NaN are real stores its zeros.
    if np.isnan(fills).any() and np.count_nonzero(cells == 0) > _STRAY_ZEROS * len(cells):
        return None
    rows = np.concatenate([column.sp_index.to_int_index().indices for column in columns])
    starts = np.cumsum([0, *(column.npoints for column in columns)])
    starts = starts.astype(np.int32) if len(cells) < 2**31 else starts
    return csc_array((cells, rows, starts), frame.shape)


def frame_of(matrix: Any, names: Sequence[str], index: Any = None) -> pd.DataFrame:
    frame = pd.DataFrame.sparse.from_spmatrix(matrix, index, names)
    if frame.dtypes.iloc[0].fill_value == 0:
        return frame
    # pandas 3.0 takes the cells that a matrix of floats leaves out for NaN.
    columns = {
        name: pd.arrays.SparseArray(cells.array.sp_values, cells.array.sp_index, fill_value=0)
        for name, cells in frame.items()
    }
    return pd.DataFrame(columns, frame.index, copy=False)
