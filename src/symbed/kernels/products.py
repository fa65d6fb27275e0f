"""Small float32 matrix products, by register tiling: sums stay in vector registers until done.

A decoder's matrices are thin, so BLAS spends most of a call repacking them, and cannot fold the
ReLU into the product. Kernels call `multiply`, `multiply_transposed` and `subtract_targets`. The
rest of this file writes their inner loops as LLVM instructions.

Matrices are passed by address, and a float takes 4 bytes. Those with a row for each unit have a
`stride` of bytes between rows, and a width that is a multiple of `LANES`.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from symbed.formula.operators import Ints
from symbed.kernels.jit import helper, intrinsic
from symbed.kernels.primitives import Singles, address_of, singles_at

# The floats in a vector register.
LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
# The activations that `multiply` can apply.
LINEAR, RELU, GATED = range(3)

_FLOAT, _INDEX, _LANE = ir.FloatType(), ir.IntType(64), ir.IntType(32)
_VECTOR = ir.VectorType(_FLOAT, LANES)
_ZEROS = ir.Constant(_VECTOR, None)
_BYTES = 4 * LANES
# Rows of a tile. AVX-512 has registers for 24 sums, and taller tiles load less for each product.
_HEIGHTS = (8, 4, 2, 1) if LANES == 16 else (4, 2, 1)
# This many rows of a batch of 200 take 32 kB, the usual size of the first-level cache.
_BAND = 40


def _advance(builder: Any, start: Any, times: Any, step: Any) -> Any:
    return builder.add(start, builder.mul(times, step))


def _shuffle(builder: Any, a: Any, b: Any, lanes: Iterable[int]) -> Any:
    """The chosen lanes of two vectors that are placed end to end."""
    lanes = list(lanes)
    return builder.shuffle_vector(a, b, ir.VectorType(_LANE, len(lanes))(lanes))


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
            if len(vectors) % 2:
                vectors.append(_ZEROS)
            vectors = [
                self.builder.fadd(
                    _shuffle(self.builder, a, b, range(0, 2 * LANES, 2)),
                    _shuffle(self.builder, a, b, range(1, 2 * LANES, 2)),
                )
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return vectors


def _bands(builder: Any, count: Any) -> Iterator[list[Any]]:
    """Writes loops that cover `count` rows, tallest tiles first. Yields a tile's rows in each."""
    done = _INDEX(0)
    for height in _HEIGHTS:
        times = builder.udiv(builder.sub(count, done), _INDEX(height))
        with cgutils.for_range(builder, times) as loop:
            first = _advance(builder, done, loop.index, _INDEX(height))
            yield [builder.add(first, _INDEX(i)) for i in range(height)]
        done = _advance(builder, done, times, _INDEX(height))


def _product_panel(columns: int) -> Callable[..., None]:
    """A function that computes all the rows of a product, for a width of `columns` vectors."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        left, left_stride, step, count, depth = cgutils.unpack_tuple(builder, arguments[0])
        right, out, stride, gate, activation = cgutils.unpack_tuple(builder, arguments[1])
        for rows in _bands(builder, count):
            tile = _Tile(builder, len(rows), columns)
            lefts = [_advance(builder, left, row, left_stride) for row in rows]
            with cgutils.for_range(builder, depth) as loop:
                row = _advance(builder, right, loop.index, stride)
                tile.accumulate(
                    [tile.broadcast(left, builder.mul(loop.index, step)) for left in lefts],
                    [tile.load(row, _INDEX(j * _BYTES)) for j in range(columns)],
                )
            for kind in (LINEAR, RELU, GATED):
                with builder.if_then(builder.icmp_signed("==", activation, _INDEX(kind))):
                    for (i, j), total in tile.sums.items():
                        value = builder.load(total)
                        offset = _advance(builder, _INDEX(j * _BYTES), rows[i], stride)
                        if kind == RELU:
                            off = builder.fcmp_ordered("<", value, _ZEROS)
                            value = builder.select(off, _ZEROS, value)
                        elif kind == GATED:
                            on = builder.fcmp_ordered(">", tile.load(gate, offset), _ZEROS)
                            value = builder.select(on, value, _ZEROS)
                        builder.store(value, tile.pointer(_VECTOR, out, offset), align=4)

    integers = types.UniTuple(types.int64, 5)
    return intrinsic(lambda _, operand, panel: (types.void(integers, integers), generate))


_wide_panel, _narrow_panel = _product_panel(3), _product_panel(1)


def _store_three(builder: Any, values: Any, pointers: list[Any], is_whole: Any) -> None:
    """Store three values at once or, at the edge of the matrix, the first two in turn."""
    with builder.if_else(is_whole) as (whole, edge):
        with whole:
            builder.store(values, builder.bitcast(pointers[0], values.type.as_pointer()), align=4)
        with edge:
            for j in range(2):
                builder.store(builder.extract_element(values, _LANE(j)), pointers[j])


@intrinsic
def _dot_panel(_: Any, out: Any, sizes: Any) -> Any:
    """The dot products of `count` rows of `left` with three of `right`, or fewer at its edge."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        left, first, count, right, column, n_right, stride, vectors = cgutils.unpack_tuple(
            builder, arguments[1]
        )
        # Past the edge, the last column is computed again.
        wanted = [builder.add(column, _INDEX(j)) for j in range(3)]
        last = builder.sub(n_right, _INDEX(1))
        columns = [builder.select(builder.icmp_signed("<", j, last), j, last) for j in wanted]
        is_whole = builder.icmp_signed("<=", wanted[2], last)
        rights = [_advance(builder, right, j, stride) for j in columns]
        for band in _bands(builder, count):
            tile, rows = _Tile(builder, len(band), 3), [builder.add(first, i) for i in band]
            lefts = [_advance(builder, left, row, stride) for row in rows]
            with cgutils.for_range(builder, vectors) as loop:
                offset = builder.mul(loop.index, _INDEX(_BYTES))
                tile.accumulate(
                    [tile.load(address, offset) for address in lefts],
                    [tile.load(address, offset) for address in rights],
                )
            totals = tile.lane_totals()
            for i, row in enumerate(rows):
                dots = _shuffle(builder, totals[0], totals[-1], range(3 * i, 3 * i + 3))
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
    activation: int,
    gate: int,
) -> None:
    """`out = left @ right`, as it is, through a ReLU, or zeroed where `gate` is not positive.

    `shape` is the rows of `left`, its columns, and the width of `right`. `gate` may be `out`.
    """
    count, depth, width = shape
    row_step, step = left_strides
    operand = (left, row_step, step, count, depth)
    done = 0
    while done < 4 * width:
        panel = (right + done, out + done, stride, gate + done, activation)
        if 4 * width - done >= 3 * _BYTES:
            _wide_panel(operand, panel)
            done += 3 * _BYTES
        else:
            _narrow_panel(operand, panel)
            done += _BYTES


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


@intrinsic
def _subtract_tile(_: Any, sizes: Any) -> Any:
    """For `LANES` rows, and `count` groups of four units. The transpose is done in registers."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        out, stride, source, step, rows, count = cgutils.unpack_tuple(builder, arguments[0])

        def element(kind: Any, address: Any, index: Any, size: Any) -> Any:
            return builder.inttoptr(_advance(builder, address, index, size), kind.as_pointer())

        indices = [builder.load(element(_INDEX, rows, _INDEX(r), _INDEX(8))) for r in range(LANES)]
        starts = [element(ir.VectorType(_FLOAT, 4), source, index, step) for index in indices]
        with cgutils.for_range(builder, count) as loop:
            parts = [builder.load(builder.gep(start, [loop.index]), align=4) for start in starts]
            while len(parts) > 2:
                pairs = zip(parts[::2], parts[1::2], strict=True)
                parts = [_shuffle(builder, a, b, range(2 * a.type.count)) for a, b in pairs]
            for k in range(4):
                column = _shuffle(builder, parts[0], parts[1], range(k, 4 * LANES, 4))
                unit = _advance(builder, _INDEX(k), loop.index, _INDEX(4))
                pointer = element(_VECTOR, out, unit, stride)
                residuals = builder.fsub(builder.load(pointer, align=4), column)
                builder.store(residuals, pointer, align=4)

    return types.void(types.UniTuple(types.int64, 6)), generate


@helper()
def subtract_targets(out: int, width: int, targets: Singles, rows: Ints) -> None:
    """`out -= targets[rows].T`, and the padding up to `width` becomes zero."""
    n_units, n_tiled, residuals = targets.shape[1], len(rows) // LANES * LANES, singles_at(out)
    for r in range(0, n_tiled, LANES):
        source, indices = address_of(targets), address_of(rows) + 8 * r
        _subtract_tile((out + 4 * r, 4 * width, source, 4 * n_units, indices, n_units // 4))
    for unit in range(n_units):
        for r in range(n_tiled if unit < n_units // 4 * 4 else 0, len(rows)):
            residuals[unit * width + r] -= targets[np.uint64(rows[np.uint64(r)]), unit]
        for r in range(len(rows), width):
            residuals[unit * width + r] = 0
