"""Which names a model's steps may have, and how a list of steps falls into a model's parts."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple, TypeGuard

from symbed.errors import SymbedError
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.printer import FEATURE_NAME
from symbed.formula.tree import Tree
from symbed.model.glm import PREDICTION, SCORE
from symbed.model.outputs import CLUSTER, Choice, Output

# Names are written into programs. With a digit last, none is a keyword or a helper of theirs.
_VALUE_NAME = re.compile(r"[a-z][a-z0-9_]*[0-9]")
# The outputs after the features also have these.
_RESULT_NAME = re.compile(rf"{CLUSTER}|{SCORE}|({PREDICTION}|low|high)(_[A-Za-z0-9_]+)?")


class Parts(NamedTuple):
    named: tuple[Definition, ...]
    features: tuple[Tree, ...]
    results: tuple[Output, ...]


def is_step_name(name: str) -> bool:
    return bool(_RESULT_NAME.fullmatch(name) or _VALUE_NAME.fullmatch(name))


def readable_by(name: str, earlier: Collection[str]) -> set[str]:
    """The earlier values that this step may read. One feature does not read another."""
    is_feature = FEATURE_NAME.fullmatch
    return {other for other in earlier if not (is_feature(name) and is_feature(other))}


def _may_follow(step: Definition | Choice, results: list[Output]) -> TypeGuard[Output]:
    """Whether a step may be the next result. Only a `score` may come before the one choice."""
    if isinstance(step, Softmax) or FEATURE_NAME.fullmatch(step.name):
        return False
    return isinstance(step, Value) or all(result.name == SCORE for result in results)


def split_steps(steps: Sequence[Definition | Choice]) -> Parts:
    """Split the steps into named values, features and results, which must come in that order.

    Only the rules of clusters need no feature.
    """
    named, features, results, seen = list[Definition](), list[Tree](), list[Output](), set[str]()
    for step in steps:
        names = step.names if isinstance(step, Softmax) else (step.name,)
        if isinstance(step, Softmax) and len(names) != len(step.inputs):
            raise SymbedError("A softmax gives as many shares as it takes values.")
        for name in names:
            if name in seen or not is_step_name(name):
                raise SymbedError(f"A step of the model cannot be called {name!r}.")
            seen.add(name)
        is_result_name = any(map(_RESULT_NAME.fullmatch, names))
        if isinstance(step, Value) and not results and names[0] == f"z{len(features) + 1}":
            features.append(step.tree)
        elif not results and any(map(FEATURE_NAME.fullmatch, names)):
            raise SymbedError(f"Expected z{len(features) + 1}, but found {names[0]}.")
        elif not (features or results or is_result_name or isinstance(step, Choice)):
            named.append(step)
        elif (features or (named and names[0] == CLUSTER)) and _may_follow(step, results):
            results.append(step)
        else:
            raise SymbedError(f"The step {names[0]!r} is out of its place in the model.")
    if not (features or results):
        raise SymbedError("A model needs a formula for z1.")
    return Parts(tuple(named), tuple(features), tuple(results))
