"""The Z-set paper's five test functions, and its tables of random points."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from symbed.formula.operators import Floats


def _dixon_price(x: Floats) -> Floats:
    position = np.arange(2, x.shape[1] + 1)
    return (x[:, 0] - 1) ** 2 + (position * (2 * x[:, 1:] ** 2 - x[:, :-1]) ** 2).sum(axis=1)


# The paper calls F2 Schwefel and F3 Michalewicz, but its errors fit only these functions.
# They are Rastrigin's, the rotated hyper-ellipsoid, Schwefel's, the sphere, and Dixon and Price's.
FUNCTIONS: dict[str, Callable[[Floats], Floats]] = {
    "F1": lambda x: (10 + x**2 - 10 * np.cos(2 * np.pi * x)).sum(axis=1),
    "F2": lambda x: (x**2).cumsum(axis=1).sum(axis=1),
    "F3": lambda x: (-x * np.sin(np.sqrt(np.abs(x)))).sum(axis=1),
    "F4": lambda x: (x**2).sum(axis=1),
    "F5": _dixon_price,
}


class Rows(NamedTuple):
    X: Floats
    y: Floats


def problem(function: str, n_columns: int, seed: int) -> tuple[Rows, Rows, Rows]:
    """The paper's 100 training, 50 validation and 150 test points, uniform in [-5, 5]."""
    X = np.random.default_rng([seed, n_columns]).uniform(-5, 5, (300, n_columns))
    train, validation, test = (Rows(x, FUNCTIONS[function](x)) for x in np.split(X, [100, 150]))
    return train, validation, test
