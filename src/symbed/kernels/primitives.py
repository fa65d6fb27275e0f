"""What several kernels share: raw pointers, `exp` and random numbers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray

from symbed.kernels.jit import helper, intrinsic

Singles = NDArray[np.float32]
# One byte that another thread sets to end a long call early.
StopFlag = NDArray[np.uint8]

# Adding 1.5 * 2^52 rounds a double to a whole number, which is left in its low bits. 1022 is the
# bias of a double's exponent, less 1 so that 2^1024 does not overflow.
_ROUNDER = 1.5 * 2.0**52 + 1022


def _pointer_to(kind: Any) -> Callable[[int], Any]:
    pointer = types.CPointer(kind)

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return intrinsic(lambda _, address: (pointer(address), generate))


# Unlike an array view, a pointer costs no reference count and no check for a negative index.
doubles_at, singles_at = _pointer_to(types.float64), _pointer_to(types.float32)
longs_at = _pointer_to(types.int64)


@intrinsic
def keep_alive(_: Any, array: Any) -> Any:
    """numba frees an array after its last mention, and its address is not a mention."""
    return types.void(array), lambda context, *_: context.get_dummy_value()


@helper()
def address_of(array: NDArray[Any]) -> int:
    # numba's addresses are unsigned, and unsigned plus signed gives a float.
    return int(np.int64(array.ctypes.data))


@helper()
def aligned(array: NDArray[Any]) -> int:
    """The first address in `array` at which a cache line starts."""
    return (address_of(array) + 63) // 64 * 64


@intrinsic
def _low_bits_as_exponent(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], context.get_value_type(types.int64))
        return builder.bitcast(builder.shl(bits, bits.type(52)), arguments[0].type)

    return types.float64(types.float64), generate


@intrinsic
def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a*b + c`, fused where the processor can, in code that may not otherwise be rearranged."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], arguments[1], flags=("contract",))
        return builder.fadd(product, arguments[2], flags=("contract",))

    return types.float64(types.float64, types.float64, types.float64), generate


@helper(exact=True, inline=True)
def _exp_as_fraction(x: float) -> tuple[float, float]:
    """A numerator and a denominator whose ratio is e^x, to the last bit or two.

    A library call would stop a loop from vectorising. So Cody and Waite's range reduction writes
    x as `twos * log(2) + rest`, and e^rest is its Padé approximant of degree 6.
    """
    bounded = -707.0 if x < -707.0 else (710.0 if x > 710.0 else x)
    shifted = _multiply_add(bounded, 1.4426950408889634, _ROUNDER)
    twos = shifted - _ROUNDER
    # log(2) in two parts, so that the first product is exact.
    rest = _multiply_add(twos, -0.6931471803691238, bounded)
    rest = _multiply_add(twos, -1.9082149292705877e-10, rest)
    square = rest * rest
    even = _multiply_add(_multiply_add(square, 1 / 665280, 1 / 792), square, 5 / 44)
    even = _multiply_add(even, square, 1.0)
    odd = rest * _multiply_add(_multiply_add(square, 1 / 15840, 1 / 66), square, 0.5)
    return (even + odd) * _low_bits_as_exponent(shifted), 0.5 * (even - odd)


@helper(exact=True, inline=True)
def exp(x: float) -> float:
    numerator, denominator = _exp_as_fraction(x)
    return numerator / denominator


@helper(exact=True, inline=True)
def sigmoid(x: float) -> float:
    numerator, denominator = _exp_as_fraction(-x)
    # Below this, e^-x overflows.
    return 0.0 if x < -709.782712893384 else denominator / (numerator + denominator)


@helper(exact=True)
def uniform(state: NDArray[np.uint64]) -> float:
    """The next number in [0, 1) from a SplitMix64 stream, whose state is `state[0]`."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@helper()
def random_stream(seed: int) -> NDArray[np.uint64]:
    state = np.empty(1, np.uint64)
    state[0] = seed
    return state
