"""An `.h5ad` file: a matrix `X` of cells by genes, and what is known of each cell."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from symbed.errors import SymbedError
from symbed.files.layout import require_width, unused_name
from symbed.files.parquet import rows_per_piece

HDF5 = b"\x89HDF\r\n\x1a\n"
# This many stored cells are read at a time, so that the whole matrix is never in memory.
_BLOCK = 2_000_000
# An array in `obsm` is a map if it is no wider than this. Principal components usually number 50.
_MOST_AXES = 100
# Columns of `var`, as CELLxGENE, Cell Ranger and scanpy call them.
_SYMBOLS = ("feature_name", "gene_symbols", "gene_symbol", "gene_name", "symbol")
_IDENTIFIERS = ("gene_ids", "gene_id", "feature_id", "ensembl_id")


class Annotated:
    """`names` are `row_names`, the `genes`, and then the columns of `obs` and `obsm`.

    `aliases` gives the gene for each of its other names. The `unmatched` share their only name.
    """

    def __init__(self, opener: Callable[[], IO[bytes]]) -> None:
        try:
            import anndata
        except ImportError:
            raise SymbedError(
                "an .h5ad file needs the extra h5ad. "
                'In symbed\'s folder, run: pip install ".[h5ad]"'
            ) from None
        import h5py

        self._open, self._whole = opener, None
        with self._file() as file:
            if not {"obs", "var"} <= set(file):
                raise SymbedError("it is an HDF5 file, but not AnnData: it has no obs and var.")
            if "X" not in file or not getattr(file["X"], "shape", True):
                raise SymbedError(_no_matrix_message(file))
            if isinstance(file["obs"], h5py.Dataset):
                # Only a whole file of anndata before 0.7 can be read.
                with opener() as stream:
                    self._whole = whole = anndata.read_h5ad(stream)
                obs, var = whole.obs, whole.var
            else:
                obs, var = (anndata.io.read_elem(file[key]) for key in ("obs", "var"))
            self.n_rows, shape = len(obs), self._matrix_in(file).shape
            if shape != (len(obs), len(var)):
                raise ValueError(f"X has the shape {shape}, and obs and var do not match it.")
            axes = {
                f"{key}{axis + 1}": (key, axis)
                for key, array in self._maps_in(file).items()
                if _is_map(array)
                for axis in range(array.shape[1])
            }
        require_width(len(var))
        self.genes, self.aliases, self.unmatched = _gene_names(var)
        self._places = {name: place for place, name in enumerate(self.genes)}
        taken = set(self.genes)
        self._obs = {unused_name(name, taken, "obs."): cells for name, cells in obs.items()}
        self._axes = {unused_name(name, taken, "obsm."): axis for name, axis in axes.items()}
        self.row_names = unused_name("obs_id", taken, "_")
        self._obs[self.row_names] = obs.index.astype(str)
        self.names: list[str | None] = [
            *dict.fromkeys([self.row_names, *self.genes, *self._obs, *self._axes])
        ]

    @contextmanager
    def _file(self) -> Iterator[Any]:
        """Opens the file for one use, as a handle must not cross a fork."""
        import h5py

        try:
            with self._open() as stream, h5py.File(stream) as file, warnings.catch_warnings():
                # These are about older formats and repeated names, and are for Python's users.
                warnings.simplefilter("ignore")
                yield file
        except (SymbedError, MemoryError):
            raise
        except Exception as error:
            # h5py and anndata have no class of error of their own.
            raise SymbedError(f"it may be damaged: {error}") from None

    def _matrix_in(self, file: Any) -> Any:
        from anndata.io import sparse_dataset

        if self._whole is not None:
            return self._whole.X
        return file["X"] if hasattr(file["X"], "shape") else sparse_dataset(file["X"])

    def _maps_in(self, file: Any) -> Any:
        return file.get("obsm", {}) if self._whole is None else self._whole.obsm

    def _blocks(self, file: Any) -> Iterator[tuple[int, int, Any]]:
        """The blocks of `X` as it is stored, each with the numbers of its first row and column."""
        from scipy.sparse import csr_array

        matrix = self._matrix_in(file)
        if matrix.dtype.kind not in "fiub":
            raise SymbedError(f"its X holds {matrix.dtype}, not numbers.")
        # SciPy has no half precision, and a boolean would be a category.
        dtype = np.promote_types(matrix.dtype, np.float32 if matrix.dtype.kind == "f" else np.uint8)
        is_by_columns = getattr(matrix, "format", "") == "csc"
        length = matrix.shape[is_by_columns]
        stored = len(file["X/data"]) if "X/data" in file else matrix.shape[0] * matrix.shape[1]
        size = max(1, _BLOCK * length // max(1, stored))
        for start in range(0, max(1, length), size):
            span = slice(start, min(length, start + size))
            block = csr_array((matrix[:, span] if is_by_columns else matrix[span]).astype(dtype))
            block.check_format()
            yield (0, start, block) if is_by_columns else (start, 0, block)

    def count_nonzero(self) -> int:
        with self._file() as file:
            return sum(int(np.count_nonzero(block.data)) for *_, block in self._blocks(file))

    def matrix(self, rows: Any, genes: Sequence[str]) -> Any:
        """These genes as a sparse matrix, stored by columns. `rows` are sorted positions."""
        from scipy import sparse

        places = np.array([self._places[name] for name in genes])
        columns, parts, is_by_columns = np.sort(places), [], False
        with self._file() as file:
            for top, left, block in self._blocks(file):
                down = rows[(rows >= top) & (rows < top + block.shape[0])] - top
                across = columns[(columns >= left) & (columns < left + block.shape[1])] - left
                parts.append(block[down][:, across])
                is_by_columns = left > 0
        matrix = (sparse.hstack if is_by_columns else sparse.vstack)(parts).tocsc()
        matrix.sum_duplicates()
        return matrix if (places == columns).all() else matrix[:, np.searchsorted(columns, places)]

    def table(self, rows: Any, names: Sequence[str]) -> Any:
        return next(self._tables(rows, names, max(1, len(rows))))

    def tables(self, places: list[int]) -> Iterator[Any]:
        names = [str(self.names[place]) for place in places]
        return self._tables(np.arange(self.n_rows), names, rows_per_piece(len(names)))

    def _tables(self, rows: Any, names: Sequence[str], size: int) -> Iterator[Any]:
        genes = [name for name in names if name in self._places]
        matrix = self.matrix(rows, genes).tocsr() if genes else None
        others = {name: self._annotation(name).take(rows) for name in set(names) - set(genes)}
        for start in range(0, max(1, len(rows)), size):
            columns = {name: cells.slice(start, size) for name, cells in others.items()}
            if matrix is not None:
                columns |= zip(genes, matrix[start : start + size].toarray("F").T, strict=True)
            yield pa.table({name: columns[name] for name in names})

    def _annotation(self, name: str) -> Any:
        if name in self._obs:
            return pa.array(self._obs[name], from_pandas=True)
        key, axis = self._axes[name]
        with self._file() as file:
            return pa.array(self._maps_in(file)[key][:, axis])


def _gene_names(var: Any) -> tuple[list[str], dict[str, str], list[str]]:
    """A gene goes by its symbol and, if another has the same, by its identifier too."""
    from anndata.utils import make_index_unique

    def texts(cells: Any) -> Any:
        return pd.Index(cells.astype("string").fillna("").astype(str)).str.strip()

    index = texts(var.index)
    index = index.where(index != "", [f"column {place + 1}" for place in range(len(var))])
    numbered = make_index_unique(index)
    columns = {str(name).lower(): texts(cells) for name, cells in var.items()}
    symbols = next((columns[name] for name in _SYMBOLS if name in columns), index)
    symbols = symbols.where(symbols != "", index)
    candidates = [*(columns[name] for name in _IDENTIFIERS if name in columns), index]
    identifiers = next((c for c in candidates if c.is_unique and not c.equals(symbols)), None)
    is_repeated = symbols.duplicated(keep=False)
    if identifiers is None:
        names = make_index_unique(symbols)
        return names.tolist(), dict(zip(numbered, names, strict=True)), names[is_repeated].tolist()
    in_full = symbols + " (" + identifiers + ")"
    names = symbols.where(~is_repeated, in_full)
    aliases = {
        alias: name
        for others in (numbered, identifiers, in_full)
        for alias, name in zip(others, names, strict=True)
    }
    return names.tolist(), aliases, []


def _is_map(array: Any) -> bool:
    is_numeric = (
        hasattr(array, "__array__") and getattr(array, "dtype", np.dtype("O")).kind in "fiu"
    )
    return is_numeric and array.ndim == 2 and array.shape[1] <= _MOST_AXES


def _no_matrix_message(file: Any) -> str:
    others = [f"layers[{name!r}]" for name in file.get("layers", ())]
    if "raw/X" in file:
        others.append("raw.X")
    advice = f" Set X to {' or '.join(others[:5])}, and save it again." if others else ""
    return f"it has no matrix X.{advice}"
