"""`warm_start`: a fit that goes on from the one before, and never ends worse."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from symbed.errors import SymbedError
from symbed.formula.printer import to_text
from symbed.formula.tree import Tree, columns_of
from symbed.model.model import Fitted, History
from symbed.tables.training import Training
from symbed.tables.typed import typed_trees

# These change how a search goes, but not which models it may give.
_EFFORT = ("max_iter", "max_time", "random_state", "warm_start", "init")


def usable_features(earlier: Fitted | None, training: Training, max_nodes: int) -> Iterator[Tree]:
    """Other rows may lack a level, or leave a formula undefined."""
    for tree in earlier.model.features if earlier else ():
        with suppress(SymbedError):
            yield from typed_trees(training, [to_text(tree)] * bool(columns_of(tree)), max_nodes)


def is_same_task(earlier: Fitted, parameters: dict[str, Any], training: Training) -> bool:
    """Whether the earlier model is one that this search could give."""
    asked = (name for name in parameters if name not in _EFFORT)
    is_same = all(earlier.parameters.get(name) == parameters[name] for name in asked)
    return is_same and all(
        replace(old, has_fill=True) == new
        for old, new in zip(earlier.columns, training.columns, strict=True)
    )


def continued(earlier: Fitted | None, history: History) -> History:
    if not (earlier and earlier.history):
        return history
    spent = earlier.history[-1].get("step") or 0
    return [*earlier.history, *(own | {"step": spent + (own["step"] or 0)} for own in history)]
