"""The columns of a Parquet file, or of a folder of them."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet

from symbed.errors import SymbedError
from symbed.files.layout import column_names

# A piece has about this many cells, or 4 MB of floats, so that memory stays small.
_CELLS = 500_000


def rows_per_piece(n_columns: int) -> int:
    return max(1000, _CELLS // max(n_columns, 8))


class Parquet:
    """`opaque` are the columns whose cells are neither numbers nor text, such as lists."""

    def __init__(self, where: Path | Callable[[], IO[bytes]]) -> None:
        """`where` is a folder of files with the same columns, or opens one file."""
        self._where = where
        if isinstance(where, Path):
            dataset = _dataset(where)
            self._schema, self.n_rows = dataset.schema, dataset.count_rows()
        else:
            with where() as stream:
                file = pyarrow.parquet.ParquetFile(stream)
                self._schema, self.n_rows = file.schema_arrow, file.metadata.num_rows
        with closing(self._batches(self._schema.names[:1], 50)) as batches:
            first_batch = next(batches, None)
        stored = self._schema.names
        first = [str(cell) for cell in first_batch.column(0).to_pylist()] if first_batch else []
        # Only the first column could count the rows. The others need only look filled.
        columns = [first, *[["0"]] * (len(stored) - 1)]
        self.names = column_names([name.strip() for name in stored], columns)
        for place, name in enumerate(stored):
            if name.startswith(("__index_level", "__null_dask_index")):
                self.names[place] = None
        kinds = zip(self.names, self._schema.types, strict=True)
        self.opaque = [name for name, kind in kinds if name and _is_opaque(kind)]

    def places_with_index_first(self) -> list[int]:
        """The columns' places, with pandas' index moved from the end to the front."""
        stored, types = self._schema.names, self._schema.types
        index_names = (self._schema.pandas_metadata or {}).get("index_columns", [])
        index = [stored.index(name) for name in index_names if name in stored]
        rest = [place for place in range(len(stored)) if place not in index]

        def only_counts_rows(place: int) -> bool:
            is_unnamed_integer = self.names[place] is None and pa.types.is_integer(types[place])
            return is_unnamed_integer and "string" in str(types[0])

        return [place for place in index if not only_counts_rows(place)] + rest

    def tables(self, places: list[int]) -> Iterator[Any]:
        fields = [self._schema.field(place) for place in places]
        # Few of Arrow's functions take views.
        schema = pa.schema(
            field.with_type(pa.string()) if field.type == pa.string_view() else field
            for field in fields
        )
        if not self.n_rows:
            yield schema.empty_table()
        for batch in self._batches(schema.names, rows_per_piece(len(places))):
            table = pa.Table.from_batches([batch]).select(schema.names)
            yield table if table.schema == schema else table.cast(schema)

    def _batches(self, names: list[str], size: int) -> Generator[Any, None, None]:
        if isinstance(self._where, Path):
            options = {"batch_size": size, "use_threads": False, "fragment_readahead": 1}
            yield from filter(len, _dataset(self._where).to_batches(columns=names, **options))
            return
        with self._where() as stream:
            file = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 16, pre_buffer=False)
            yield from file.iter_batches(size, columns=names, use_threads=False)


def _dataset(folder: Path) -> Any:
    """A subfolder such as `year=2021` gives a column. `part.10` comes after `part.9`."""
    from pyarrow import dataset

    def natural_order(path: str) -> list[Any]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path)]

    if not (files := dataset.dataset(folder, format="parquet", exclude_invalid_files=True).files):
        raise SymbedError("it is a folder with no Parquet file in it.")
    options = {"format": "parquet", "partitioning": "hive", "partition_base_dir": str(folder)}
    inferred = dataset.dataset(files := sorted(files, key=natural_order), **options)
    # One file may hold whole numbers, or only empty cells, where another has decimals.
    schemas = [inferred.schema, *(part.physical_schema for part in inferred.get_fragments())]
    return dataset.dataset(
        files, pa.unify_schemas(schemas, promote_options="permissive"), **options
    )


def _is_opaque(kind: Any) -> bool:
    if pa.types.is_dictionary(kind):
        return _is_opaque(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return not pa.types.is_string(kind.storage_type)
    return bool(pa.types.is_nested(kind)) or "binary" in str(kind)
