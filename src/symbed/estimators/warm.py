"""`warm_start`: a fit that goes on from the one before, and never ends worse."""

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


def usable_features(earlier: Fitted | None, training: Training, max_nodes: int) -> list[Tree]:
    """The earlier formulas that suit these rows, which may lack a level or leave one undefined."""
    usable = []
    for tree in filter(columns_of, earlier.model.features if earlier else ()):
        with suppress(SymbedError):
            usable += typed_trees(training, [to_text(tree)], max_nodes)
    return usable


def is_same_task(earlier: Fitted, parameters: dict[str, Any], training: Training) -> bool:
    """Whether the earlier model is one that this search could give."""
    limits = parameters.keys() - _EFFORT
    if any(earlier.parameters.get(name) != parameters[name] for name in limits):
        return False
    return tuple(replace(column, has_fill=True) for column in earlier.columns) == training.columns


def shift_steps(history: History, steps: float) -> History:
    """The history of a search that began after another had taken so many `steps`."""
    return [entry | {"step": steps + (entry["step"] or 0)} for entry in history]


def whole_history(earlier: Fitted | None, history: History) -> History:
    if not (earlier and earlier.history):
        return history
    return [*earlier.history, *shift_steps(history, earlier.history[-1].get("step") or 0)]
