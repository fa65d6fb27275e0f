"""A model in short, for people: long lists of columns get a name, and are spelt out below."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from symbed.errors import count_text
from symbed.explain.naming import Members, names_of
from symbed.explain.scales import member_in
from symbed.formula.pi import PI_MULTIPLES
from symbed.formula.printer import key_text, members_text, number_text, to_text
from symbed.formula.tree import (
    AnyLookup,
    Constant,
    Lookup,
    Node,
    Statistic,
    Tree,
    Variable,
    call,
    count_connections,
    substitute,
)
from symbed.model.model import Fitted, Model
from symbed.model.text import label_text
from symbed.outcomes import outcome_of

# A term that is written on every row spells out no list of more characters than a line has.
_WIDEST_LIST = 80
# A lookup of over 30 levels would fill the screen, so only its strongest few are shown.
_MOST_LEVELS, _STRONGEST = 30, 8


def aliases_of(fitted: Fitted) -> dict[Members, str]:
    """A name for each list: the user's own, or else one that no column has."""
    return {members: name.text for members, name in names_of(fitted).items()}


def in_short(tree: Tree, aliases: Mapping[Members, str]) -> str:
    return to_text(tree, lambda node: aliases.get(node.parts) or members_text(node))


def strongest_levels(table: AnyLookup, most: int) -> tuple[AnyLookup, int]:
    """The lookup with only the levels of the largest weights, and how many are left out."""
    if not isinstance(table, Lookup) or len(table.levels) <= most:
        return table, 0
    sizes = np.abs(np.array(list(table.table.values())) - table.default)
    kept = np.sort(np.argsort(-sizes, kind="stable")[:most])
    levels = tuple(table.levels[place] for place in kept)
    weights = tuple(table.weights[place] for place in kept)
    return replace(table, levels=levels, weights=weights), len(sizes) - most


def for_the_screen(tree: Tree, aliases: Mapping[Members, str]) -> str:
    """As `in_short`, with only the strongest levels of a long table."""
    tables: dict[Node, Tree] = {}
    for node in (n for n in tree if isinstance(n, Lookup) and len(n.levels) > _MOST_LEVELS):
        shown, n_more = strongest_levels(node, _STRONGEST)
        tables[node] = (Variable(f"{to_text((shown,))[:-1]}, … and {n_more:,} more)"),)
    return in_short(substitute(tree, tables), aliases)


def for_each_row(tree: Tree, aliases: Mapping[Members, str]) -> str:
    """A term as it is printed, but without its long lists of members or levels."""

    def members(node: Statistic) -> str:
        if len(text := members_text(node)) <= _WIDEST_LIST:
            return text
        return aliases.get(node.parts) or f"[{members_in_short(node.parts, 2)}]"

    tables: dict[Node, Tree] = {
        node: (Variable(f"lookup({key_text(node)})"),)
        for node in tree
        if isinstance(node, AnyLookup) and len(to_text((node,))) > _WIDEST_LIST
    }
    return to_text(substitute(tree, tables), members)


def members_in_short(members: Members, most: int) -> str:
    """A scale's members get only their signs, and a note says what else is done to them all."""
    rest = f" and {len(members) - most:,} more" if len(members) > most else ""
    read = list(map(member_in, members))
    turns = {member.reversal_total for member in read if member.sign < 0}
    # A column that is standard already needs no arithmetic, so a few may have none.
    n_standard = sum(member.is_standardised for member in read)
    if 2 * n_standard > len(read) and not any(turns):
        note = " (each centred and scaled)"
    elif not n_standard and len(turns) <= 1:
        note = "".join(f" (where -x stands for {number_text(turn)} - x)" for turn in turns if turn)
    else:
        note = None
    if note is None or not all(member.base for member in read):
        return ", ".join(map(to_text, members[:most])) + rest
    signed = (call("neg", m.base) if m.sign < 0 else m.base for m in read[:most])
    return ", ".join(map(to_text, signed)) + rest + note


def size_of(fitted: Fitted) -> str:
    model = fitted.model.without_map() if fitted.model.has_rules else fitted.model
    usable = sum(column.is_usable for column in fitted.columns)
    used = f"{len(model.columns):,} of {count_text(usable, 'column')}"
    in_full = sum(count_connections(tree) + 1 for tree in model.formulas)
    aside = ""
    if in_full > model.n_nodes:
        aside = f" ({model.n_nodes:,} if a list or table counts as one)"
    return f"{count_text(in_full, 'node')}{aside}, using {used}"


def skipping_in_words(model: Model) -> str:
    if not model.skipping:
        return ""
    return (
        "Empty answers are filled only for the search, and are skipped in "
        f"{', '.join(model.skipping)}. With under half of its items answered, a scale has no "
        "value."
    )


def law_in_words(model: Model) -> str:
    """Says how far one equation can be trusted. It is empty for any other model."""
    if model.kind == "equation":
        what = "a fitted curve" if model.curve else "a fitted formula"
        reach = (
            "It is clipped a little beyond the training targets."
            if model.glm and model.glm.limits
            else "Trust it only a little way beyond these rows."
        )
        return f"This is {what}, and is not claimed to be a law. {reach}"
    if not (model.kind == "law" and model.scatter and model.glm):
        return ""
    size, nodes = model.scatter.size, model.in_terms_of_columns(model.glm.trees[0])
    amount = f"{100 * size:.2g}% of the target" if model.scatter.is_relative else f"{size:.2g}"
    left = f"leaves a scatter of {amount}" if size else "fits exactly"
    inner = [part for node in nodes if isinstance(node, Statistic) for part in node.inner]
    sizes = dict.fromkeys(abs(n.value) for n in (*nodes, *inner) if isinstance(n, Constant))
    named = [
        f" {number_text(value)} is {PI_MULTIPLES[value]}."
        for value in sizes
        if value in PI_MULTIPLES
    ]
    return f"This is a law: it holds on held-out rows, {left}, and is not clipped.{''.join(named)}"


def monotone_in_words(fitted: Fitted) -> str:
    """States the directions that the user asked for. It is empty if there are none."""
    given, glm = fitted.parameters.get("monotone"), fitted.model.glm
    if not (glm and isinstance(given, dict)):
        return ""
    parts = [
        f"never {verb} as {' or '.join(names)} rises"
        for sign, verb in ((1, "falls"), (-1, "rises"))
        if (names := [name for name, direction in given.items() if direction == sign])
    ]
    what = outcome_of(fitted.model).quantity_text(label_text)
    return f"The {what} {', and '.join(parts)}." if parts else ""
