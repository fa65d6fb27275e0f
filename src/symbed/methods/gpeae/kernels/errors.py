"""Subtracts a batch's targets, which are stored by rows, from outputs that are stored by units."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from symbed.formula.operators import Ints
from symbed.kernels.jit import helper, intrinsic
from symbed.kernels.primitives import Singles, address_of, singles_at
from symbed.kernels.products import LANES

_FLOAT, _INDEX, _LANE = ir.FloatType(), ir.IntType(64), ir.IntType(32)


@intrinsic
def _subtract_tile(
    _: Any, out: Any, stride: Any, source: Any, step: Any, rows: Any, count: Any
) -> Any:
    """For `LANES` rows, and `count` groups of four units. The transpose is done in registers."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        out, stride, source, step, rows, count = arguments

        def at(kind: Any, address: Any, size: Any, index: Any) -> Any:
            address = builder.add(address, builder.mul(size, index))
            return builder.inttoptr(address, kind.as_pointer())

        def shuffle(a: Any, b: Any, lanes: Any) -> Any:
            return builder.shuffle_vector(a, b, ir.VectorType(_LANE, len(lanes))(list(lanes)))

        four = ir.VectorType(_FLOAT, 4)
        places = [builder.load(at(_INDEX, rows, _INDEX(8), _INDEX(r))) for r in range(LANES)]
        starts = [at(four, source, step, place) for place in places]
        with cgutils.for_range(builder, count) as loop:
            parts = [builder.load(builder.gep(start, [loop.index]), align=4) for start in starts]
            while len(parts) > 2:
                both = range(2 * parts[0].type.count)
                parts = [shuffle(a, b, both) for a, b in zip(parts[::2], parts[1::2], strict=True)]
            for k in range(4):
                column = shuffle(parts[0], parts[1], range(k, 4 * LANES, 4))
                unit = builder.add(builder.mul(loop.index, _INDEX(4)), _INDEX(k))
                pointer = at(column.type, out, stride, unit)
                builder.store(
                    builder.fsub(builder.load(pointer, align=4), column), pointer, align=4
                )

    return types.void(out, stride, source, step, rows, count), generate


@helper()
def subtract_targets(out: int, width: int, targets: Singles, rows: Ints) -> None:
    """`out -= targets[rows].T`, and the padding up to `width` becomes zero."""
    n_units, tiled, errors = targets.shape[1], len(rows) // LANES * LANES, singles_at(out)
    for r in range(0, tiled, LANES):
        places = address_of(rows) + 8 * r
        _subtract_tile(
            out + 4 * r, 4 * width, address_of(targets), 4 * n_units, places, n_units // 4
        )
    for unit in range(n_units):
        for r in range(tiled if unit < n_units // 4 * 4 else 0, len(rows)):
            errors[unit * width + r] -= targets[np.uint64(rows[np.uint64(r)]), unit]
        for r in range(len(rows), width):
            errors[unit * width + r] = 0
