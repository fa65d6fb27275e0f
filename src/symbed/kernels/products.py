"""Small float32 matrix products, from tiles that stay in vector registers.

A decoder's matrices are thin, so BLAS spends most of a call repacking them, and cannot fold the
ReLU into the product. Matrices are passed by address. Those with a row for each unit have a
`stride` of bytes between rows, and a width that is a multiple of `LANES`.
"""

from collections.abc import Callable, Iterator
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from symbed.kernels.jit import helper, intrinsic

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
LINEAR, RELU, GATED = 0, 1, 2

_FLOAT, _INDEX, _LANE = ir.FloatType(), ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_ZEROS = ir.Constant(_VECTOR, None)
_BYTES = 4 * LANES
# Rows of a tile. AVX-512 has registers for 24 sums, and taller tiles load less for each product.
_HEIGHTS = (8, 4, 2, 1) if LANES == 16 else (4, 2, 1)
_BAND = 40


class _Tile:
    """Writes the LLVM code for a grid of running sums."""

    def __init__(self, builder: Any, rows: int, columns: int) -> None:
        self.builder = builder
        self.sums = {
            (i, j): cgutils.alloca_once_value(builder, _ZEROS)
            for i in range(rows)
            for j in range(columns)
        }

    def pointer(self, kind: Any, address: Any, offset: Any) -> Any:
        return self.builder.inttoptr(self.builder.add(address, offset), kind.as_pointer())

    def load(self, address: Any, offset: Any) -> Any:
        return self.builder.load(self.pointer(_VECTOR, address, offset), align=4)

    def broadcast(self, address: Any, offset: Any) -> Any:
        value = self.builder.load(self.pointer(_FLOAT, address, offset))
        first = self.builder.insert_element(_ZEROS, value, _LANE(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_LANE, LANES)(None))

    def accumulate(self, left: list[Any], right: list[Any]) -> None:
        for (i, j), total in self.sums.items():
            product = self.builder.fmul(left[i], right[j], flags=("contract",))
            added = self.builder.fadd(self.builder.load(total), product, flags=("contract",))
            self.builder.store(added, total)

    def lane_totals(self) -> Any:
        """Vectors whose lanes are the sums' totals, by adding halves of two vectors at a time."""
        vectors = [self.builder.load(total) for total in self.sums.values()]
        for _ in range(LANES.bit_length() - 1):
            evens, odds = (
                ir.VectorType(_LANE, LANES)(list(range(first, 2 * LANES, 2))) for first in (0, 1)
            )
            shuffle = self.builder.shuffle_vector
            vectors += [_ZEROS] * (len(vectors) % 2)
            vectors = [
                self.builder.fadd(shuffle(a, b, evens), shuffle(a, b, odds))
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors


def _bands(builder: Any, count: Any) -> Iterator[list[Any]]:
    """Writes loops that cover `count` rows, tallest tiles first. Yields a tile's rows in each."""
    done = _INDEX(0)
    for height in _HEIGHTS:
        times = builder.udiv(builder.sub(count, done), _INDEX(height))
        with cgutils.for_range(builder, times) as loop:
            first = _moved(builder, done, loop.index, _INDEX(height))
            yield [builder.add(first, _INDEX(i)) for i in range(height)]
        done = _moved(builder, done, times, _INDEX(height))


def _moved(builder: Any, start: Any, times: Any, step: Any) -> Any:
    return builder.add(start, builder.mul(times, step))


def _product_panel(columns: int) -> Callable[..., None]:
    """All the rows of a product, `columns` vectors wide."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        left, left_stride, step, count, depth, right, out, stride, gate, ending = (
            cgutils.unpack_tuple(builder, arguments[0])
        )
        for rows in _bands(builder, count):
            tile = _Tile(builder, len(rows), columns)
            lefts = [_moved(builder, left, row, left_stride) for row in rows]
            with cgutils.for_range(builder, depth) as loop:
                row = _moved(builder, right, loop.index, stride)
                tile.accumulate(
                    [tile.broadcast(left, builder.mul(loop.index, step)) for left in lefts],
                    [tile.load(row, _INDEX(j * _BYTES)) for j in range(columns)],
                )
            for kind in (LINEAR, RELU, GATED):
                with builder.if_then(builder.icmp_signed("==", ending, _INDEX(kind))):
                    for (i, j), total in tile.sums.items():
                        value = builder.load(total)
                        offset = _moved(builder, _INDEX(j * _BYTES), rows[i], stride)
                        if kind == RELU:
                            off = builder.fcmp_ordered("<", value, _ZEROS)
                            value = builder.select(off, _ZEROS, value)
                        elif kind == GATED:
                            on = builder.fcmp_ordered(">", tile.load(gate, offset), _ZEROS)
                            value = builder.select(on, value, _ZEROS)
                        builder.store(value, tile.pointer(_VECTOR, out, offset), align=4)

    return intrinsic(lambda _, arguments: (types.void(types.UniTuple(types.int64, 10)), generate))


_wide_panel, _narrow_panel = _product_panel(3), _product_panel(1)


def _store_three(builder: Any, values: Any, places: list[Any], is_whole: Any) -> None:
    """At once, or else the first two, whose places may be the same."""
    with builder.if_else(is_whole) as (whole, edge):
        with whole:
            builder.store(values, builder.bitcast(places[0], values.type.as_pointer()), align=4)
        with edge:
            for j in range(2):
                builder.store(builder.extract_element(values, _LANE(j)), places[j])


@intrinsic
def _dot_panel(_: Any, out: Any, sizes: Any) -> Any:
    """The dot products of `count` rows with three, or with as many as `n_right` leaves."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        left, first, count, right, column, n_right, stride, vectors = cgutils.unpack_tuple(
            builder, arguments[1]
        )
        # Past the edge, the last column is computed again.
        wanted = [builder.add(column, _INDEX(j)) for j in range(3)]
        last = builder.sub(n_right, _INDEX(1))
        columns = [builder.select(builder.icmp_signed("<", j, last), j, last) for j in wanted]
        is_whole = builder.icmp_signed("<=", wanted[2], last)
        rights = [_moved(builder, right, j, stride) for j in columns]
        for band in _bands(builder, count):
            tile, rows = _Tile(builder, len(band), 3), [builder.add(first, i) for i in band]
            lefts = [_moved(builder, left, row, stride) for row in rows]
            with cgutils.for_range(builder, vectors) as loop:
                offset = builder.mul(loop.index, _INDEX(_BYTES))
                tile.accumulate(
                    *([tile.load(at, offset) for at in side] for side in (lefts, rights))
                )
            totals = tile.lane_totals()
            for i, row in enumerate(rows):
                lanes = ir.VectorType(_LANE, 3)([3 * i, 3 * i + 1, 3 * i + 2])
                dots = builder.shuffle_vector(totals[0], totals[-1], lanes)
                start = builder.gep(arguments[0], [builder.mul(row, n_right)])
                _store_three(builder, dots, [builder.gep(start, [j]) for j in columns], is_whole)

    return types.void(out, types.UniTuple(types.int64, 8)), generate


@helper()
def multiply(
    left: int,
    left_strides: tuple[int, int],
    shape: tuple[int, int, int],
    right: int,
    out: int,
    stride: int,
    ending: int,
    gate: int,
) -> None:
    """`out = left @ right`, as it is, through a ReLU, or zeroed where `gate` is not positive.

    `shape` is the rows of `left`, its columns, and the width of `right`. `gate` may be `out`.
    """
    count, depth, width = shape
    row_step, step = left_strides
    done = 0
    while done < 4 * width:
        wide = 4 * width - done >= 3 * _BYTES
        panel = (
            left,
            row_step,
            step,
            count,
            depth,
            right + done,
            out + done,
            stride,
            gate + done,
            ending,
        )
        if wide:
            _wide_panel(panel)
        else:
            _narrow_panel(panel)
        done += 3 * _BYTES if wide else _BYTES


@helper()
def multiply_transposed(
    left: int, right: int, shape: tuple[int, int, int], stride: int, out: Any
) -> None:
    """`out = left @ right.T`. `shape` is the rows of each, and their common width."""
    n_left, n_right, width = shape
    # A band of `left` stays in the first-level cache while all of `right` passes by.
    for first in range(0, n_left, _BAND):
        count = min(_BAND, n_left - first)
        for column in range(0, n_right, 3):
            _dot_panel(out, (left, first, count, right, column, n_right, stride, width // LANES))
