"""Makes scikit-learn give us arrays, whatever the user has set as its `transform_output`."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar, cast

from sklearn import config_context

P = ParamSpec("P")
R = TypeVar("R")


def with_arrays(function: Callable[P, R]) -> Callable[P, R]:
    """The setting belongs to a thread, so this goes on the function that a worker runs."""
    return cast(Callable[P, R], config_context(transform_output="default")(function))
