"""A model in short, for people: long lists of columns get a name, and are spelt out below."""

from collections.abc import Mapping

from symbed.errors import counted
from symbed.formula.pi import PI
from symbed.formula.printer import members_text, number_text, to_text
from symbed.formula.tree import Constant, Statistic, Tree
from symbed.model.model import Fitted, Model

Members = tuple[Tree, ...]
# In columns, and in characters.
_LONGEST_LIST, _WIDEST_LIST = 3, 40


def aliases_of(fitted: Fitted) -> dict[Members, str]:
    """A name for each list: the user's own, or else one that no column has."""
    names, given = [column.name for column in fitted.columns], fitted.parameters.get("groups")
    own = {
        frozenset(
            names[m] if str(m) not in names and m in range(len(names)) else str(m) for m in members
        ): title
        for title, members in (given.items() if isinstance(given, Mapping) else ())
        if isinstance(members, list)
    }
    taken = {*names, *own.values()}
    free = (name for n in range(1, 10**6) if (name := f"group{n}") not in taken)
    aliases: dict[Members, str] = {}
    for node in sum(fitted.model.features, ()):
        if isinstance(node, Statistic) and node.parts not in aliases:
            if title := own.get(frozenset(node.members)):
                aliases[node.parts] = title
            elif not node.is_range and _is_long(node.parts):
                aliases[node.parts] = next(free)
    return aliases


def _is_long(members: Members) -> bool:
    is_wide = len(members) > 1 and len(", ".join(map(to_text, members[:4]))) > _WIDEST_LIST
    return is_wide or len(members) > _LONGEST_LIST


def in_short(tree: Tree, aliases: Mapping[Members, str]) -> str:
    return to_text(tree, lambda node: aliases.get(node.parts) or members_text(node))


def members_in_short(members: Members, most: int) -> str:
    rest = f" and {len(members) - most:,} more" if len(members) > most else ""
    return ", ".join(map(to_text, members[:most])) + rest


def size_of(fitted: Fitted) -> str:
    model = fitted.model
    usable = sum(column.kind in ("number", "category") for column in fitted.columns)
    used = f"{len(model.columns):,} of {counted(usable, 'column')}"
    return f"{counted(model.n_nodes, 'node')}, using {used}"


def law_in_words(model: Model) -> str:
    """Nothing, unless the model is a law."""
    if not (model.scatter and model.head):
        return ""
    size, nodes = model.scatter.size, model.written_out(model.head.trees[0])
    amount = f"{100 * size:.2g}% of the target" if model.scatter.is_relative else f"{size:.2g}"
    left = f"leaves a scatter of {amount}" if size else "fits exactly"
    inner = [own for node in nodes if isinstance(node, Statistic) for own in node.inner]
    sizes = dict.fromkeys(abs(n.value) for n in (*nodes, *inner) if isinstance(n, Constant))
    named = [f" {number_text(own)} is {PI[own]}." for own in sizes if own in PI]
    return f"This is a law: it holds on held-out rows, {left}, and is not clipped.{''.join(named)}"
