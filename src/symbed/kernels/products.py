"""Small float32 matrix products, from tiles that stay in vector registers.

A decoder's matrices are thin, so BLAS spends most of a call repacking them, and cannot fold the
ReLU into the product. Matrices are passed by address. Those with a row for each unit have a
`stride` of bytes between rows, and a width that is a multiple of `LANES`.
"""

from collections.abc import Callable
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
        """A vector whose lanes are the sums' totals, by adding halves of two vectors at a time."""
        vectors = [self.builder.load(total) for total in self.sums.values()]
        while (size := vectors[0].type.count) * len(vectors) > 16:
            evens, odds = (
                ir.VectorType(_LANE, size)(list(range(first, 2 * size, 2))) for first in (0, 1)
            )
            shuffle = self.builder.shuffle_vector
            vectors += [_ZEROS] * (len(vectors) % 2)
            vectors = [
                self.builder.fadd(shuffle(a, b, evens), shuffle(a, b, odds))
                for a, b in zip(vectors[::2], vectors[1::2], strict=True)
            ]
        return [
            self.builder.extract_element(vectors[k // LANES], _LANE(k % LANES))
            for k in range(len(self.sums))
        ]


def _product_tile(columns: int) -> Callable[..., None]:
    """Four rows of a product, `columns` vectors wide."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        lefts, step, right, stride, depth, outs, gate_shift, ending = arguments
        tile = _Tile(builder, 4, columns)
        lefts, outs = cgutils.unpack_tuple(builder, lefts), cgutils.unpack_tuple(builder, outs)
        with cgutils.for_range(builder, depth) as loop:
            row = builder.add(right, builder.mul(loop.index, stride))
            tile.accumulate(
                [tile.broadcast(left, builder.mul(loop.index, step)) for left in lefts],
                [tile.load(row, _INDEX(j * _BYTES)) for j in range(columns)],
            )
        for kind in (LINEAR, RELU, GATED):
            with builder.if_then(builder.icmp_signed("==", ending, _INDEX(kind))):
                for (i, j), total in tile.sums.items():
                    value, offset = builder.load(total), _INDEX(j * _BYTES)
                    if kind == RELU:
                        off = builder.fcmp_ordered("<", value, _ZEROS)
                        value = builder.select(off, _ZEROS, value)
                    elif kind == GATED:
                        gate = tile.load(builder.add(outs[i], gate_shift), offset)
                        on = builder.fcmp_ordered(">", gate, _ZEROS)
                        value = builder.select(on, value, _ZEROS)
                    builder.store(value, tile.pointer(_VECTOR, outs[i], offset), align=4)

    @intrinsic
    def run(
        _: Any, a: Any, step: Any, b: Any, stride: Any, depth: Any, out: Any, gate: Any, end: Any
    ) -> Any:
        return types.void(a, step, b, stride, depth, out, gate, end), generate

    return run


_wide_tile, _narrow_tile = _product_tile(3), _product_tile(1)


@intrinsic
def _dot_tile(_: Any, lefts: Any, rights: Any, vectors: Any) -> Any:
    """The twelve dot products of four rows with three."""
    result = types.UniTuple(types.float32, 12)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        tile = _Tile(builder, 4, 3)
        with cgutils.for_range(builder, arguments[2]) as loop:
            offset = builder.mul(loop.index, _INDEX(_BYTES))
            left, right = (
                [tile.load(row, offset) for row in cgutils.unpack_tuple(builder, rows)]
                for rows in arguments[:2]
            )
            tile.accumulate(left, right)
        return context.make_tuple(builder, result, tile.lane_totals())

    return result(lefts, rights, vectors), generate


@helper()
def _four_rows(address: int, first: int, count: int, stride: int) -> tuple[int, int, int, int]:
    # Past the edge, the last row is repeated: it is computed again, and no special case is needed.
    return (
        address + first * stride,
        address + min(first + 1, count - 1) * stride,
        address + min(first + 2, count - 1) * stride,
        address + min(first + 3, count - 1) * stride,
    )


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

    `shape` is the rows of `left`, its columns, and the width of `right`.
    """
    count, depth, width = shape
    done = 0
    while done < 4 * width:
        wide = 4 * width - done >= 3 * _BYTES
        for first in range(0, count, 4):
            lefts = _four_rows(left, first, count, left_strides[0])
            outs = _four_rows(out + done, first, count, stride)
            step, column = left_strides[1], right + done
            if wide:
                _wide_tile(lefts, step, column, stride, depth, outs, gate - out, ending)
            else:
                _narrow_tile(lefts, step, column, stride, depth, outs, gate - out, ending)
        done += 3 * _BYTES if wide else _BYTES


@helper()
def multiply_transposed(
    left: int, right: int, shape: tuple[int, int, int], stride: int, out: Any
) -> None:
    """`out = left @ right.T`. `shape` is the rows of each, and their common width."""
    n_left, n_right, width = shape
    # A band of `left` stays in the first-level cache while all of `right` passes by.
    for band in range(0, n_left, 32):
        for j in range(0, n_right, 3):
            rights = _four_rows(right, j, n_right, stride)[:3]
            for i in range(band, min(band + 32, n_left), 4):
                dots = _dot_tile(_four_rows(left, i, n_left, stride), rights, width // LANES)
                for k in range(4):
                    row = min(i + k, n_left - 1) * n_right
                    for m in range(3):
                        out[row + min(j + m, n_right - 1)] = dots[3 * k + m]
