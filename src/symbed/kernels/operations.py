"""The compiled form of `formula.operators`: one loop over rows for each operator.

Each loop is free of branches, so that it vectorises. `x != x` tests for NaN, which propagates.
"""

from typing import Any

import numpy as np

from symbed.kernels.genes import CODES
from symbed.kernels.jit import helper
from symbed.kernels.primitives import doubles_at, exp, sigmoid

_ADD, _SUB, _MUL, _QUOTIENT = CODES["add"], CODES["sub"], CODES["mul"], CODES["quotient"]
_NEG, _POW, _DIV, _ABS = CODES["neg"], CODES["pow"], CODES["div"], CODES["abs"]
_MAX, _MIN, _IF, _RELU = CODES["max"], CODES["min"], CODES["if"], CODES["relu"]
_SIGMOID, _ADD5 = CODES["sigmoid"], CODES["add5"]
_ABSADD, _ABSSUB = CODES["absadd"], CODES["abssub"]
_TANH, _SIN, _COS, _CLIP = CODES["tanh"], CODES["sin"], CODES["cos"], CODES["clip"]
_SQRT, _SQRTABS, _LOG, _LOGABS = CODES["sqrt"], CODES["sqrtabs"], CODES["log"], CODES["logabs"]
_EXP, _EXPCAP, _SQUARE, _CUBE = CODES["exp"], CODES["expcap"], CODES["square"], CODES["cube"]


@helper(exact=True, inline=True)
def operate(code: int, operands: Any, out: Any, n: int) -> None:
    """Apply an operator to the `n` values at each address in `operands`."""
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
    elif code == _NEG:
        for r in range(n):
            out[r] = -a[r]
    elif code == _POW:
        for r in range(n):
            out[r] = a[r] ** b[r]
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
    elif code == _SQUARE:
        for r in range(n):
            out[r] = a[r] * a[r]
    elif code == _CUBE:
        for r in range(n):
            out[r] = a[r] * a[r] * a[r]
    elif code == _SQRTABS:
        for r in range(n):
            out[r] = np.sqrt(abs(a[r]))
    elif code == _EXPCAP:
        for r in range(n):
            value = exp(100.0 if a[r] > 100 else a[r])
            out[r] = value if a[r] == a[r] else a[r]
    elif code == _CLIP:
        c = doubles_at(operands[2])
        for r in range(n):
            out[r] = np.minimum(np.maximum(a[r], b[r]), c[r])
    else:
        for r in range(n):
            out[r] = _library_call(code, a[r])


@helper(exact=True)
def _library_call(code: int, a: float) -> float:
    """The functions of the C library do not vectorise, so they share one loop."""
    if code == _SIN:
        return np.sin(a)
    if code == _COS:
        return np.cos(a)
    if code == _LOGABS:
        return 0.0 if a == 0 else np.log(abs(a))
    if code == _TANH:
        return np.tanh(a)
    if code == _LOG:
        return np.log(a)
    if code == _SQRT:
        return np.sqrt(a)
    return np.exp(a) if code == _EXP else np.nan
