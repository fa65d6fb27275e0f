"""The compiled form of the operators that the papers evolve: one loop over rows for each.

Each loop is free of branches, so that it vectorises. `x != x` tests for NaN, which propagates.
"""

from typing import Any

import numpy as np

from symbed.kernels.genes import CODES
from symbed.kernels.jit import helper
from symbed.kernels.primitives import doubles_at, sigmoid

_ADD, _ADD5, _SUB, _MUL = CODES["add"], CODES["add5"], CODES["sub"], CODES["mul"]
_ABSADD, _ABSSUB, _DIV, _IF = CODES["absadd"], CODES["abssub"], CODES["div"], CODES["if"]
_MAX, _MIN, _RELU, _SIGMOID = CODES["max"], CODES["min"], CODES["relu"], CODES["sigmoid"]
# These two let the evaluator be compared with other libraries', which lack the protected forms.
_QUOTIENT, _ABS = CODES["quotient"], CODES["abs"]


@helper(exact=True, inline=True)
def operate(code: int, operands: Any, out: Any, n: int) -> None:
    """Apply an operator to the `n` values at each address in `operands`. Others give NaN."""
    a, b = doubles_at(operands[0]), doubles_at(operands[1])
    if code == _ADD:
        for r in range(n):
            out[r] = a[r] + b[r]
    elif code == _SUB:
        for r in range(n):
            out[r] = a[r] - b[r]
    elif code == _MUL:
        for r in range(n):
            out[r] = a[r] * b[r]
    elif code == _QUOTIENT:
        for r in range(n):
            out[r] = a[r] / b[r]
    elif code == _DIV:
        for r in range(n):
            ratio = a[r] / b[r]
            out[r] = 1.0 if b[r] == 0 else ratio
    elif code == _ABS:
        for r in range(n):
            out[r] = abs(a[r])
    elif code == _MAX:
        for r in range(n):
            x, y = a[r], b[r]
            out[r] = x if (x > y) | (x != x) else y
    elif code == _MIN:
        for r in range(n):
            x, y = a[r], b[r]
            out[r] = x if (x < y) | (x != x) else y
    elif code == _IF:
        c = doubles_at(operands[2])
        for r in range(n):
            x, y, z = a[r], b[r], c[r]
            out[r] = y if x > 0 else (z if x <= 0 else x)
    elif code == _RELU:
        for r in range(n):
            out[r] = 0.0 if a[r] < 0 else a[r]
    elif code == _SIGMOID:
        for r in range(n):
            out[r] = sigmoid(a[r])
    elif code == _ADD5:
        c, d, e = doubles_at(operands[2]), doubles_at(operands[3]), doubles_at(operands[4])
        for r in range(n):
            out[r] = a[r] + b[r] + c[r] + d[r] + e[r]
    elif code == _ABSADD:
        for r in range(n):
            out[r] = abs(a[r] + b[r])
    elif code == _ABSSUB:
        for r in range(n):
            out[r] = abs(a[r] - b[r])
    else:
        for r in range(n):
            out[r] = np.nan
