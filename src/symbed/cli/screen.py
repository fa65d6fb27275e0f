"""How a fitted model and its scores are shown in the terminal."""

import math
import re
import textwrap
from collections.abc import Callable
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import pandas as pd

from symbed.cli.clusters import cluster_table, profile_table, rule_table
from symbed.explain.card import card_of
from symbed.explain.clusters import (
    count_in_words,
    faithfulness_in_words,
    map_in_words,
    named_markers,
)
from symbed.explain.curves import curve_table
from symbed.explain.effects import Sum, sums_of
from symbed.explain.summary import (
    aliases_of,
    for_the_screen,
    law_in_words,
    members_in_short,
    monotone_in_words,
    size_of,
    skipping_in_words,
)
from symbed.explain.words import words_of
from symbed.formula.algebra import tidy
from symbed.formula.number_words import probability_text
from symbed.formula.printer import number_text
from symbed.formula.tree import Tree
from symbed.model.model import Fitted, Kind, Model
from symbed.model.text import label_text, setting_lines, step_text
from symbed.outcomes import prediction_of

if TYPE_CHECKING:
    from symbed.assessment.assess import Assessment
    from symbed.assessment.validate import Validation

Write = Callable[[Tree], str]
_WIDTH, _MOST_SETTINGS, _MOST_DRIFTED = 100, 6, 10
_SETTINGS = {"fill": "An empty cell counts as", "floor": "A smaller value is raised to"}
# A name from a file must not steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def describe(fitted: Fitted) -> str:
    aliases, fills = aliases_of(fitted), fitted.fills
    filled = fills.keys() - fitted.model.skipped_columns
    needed = [c for c in fitted.columns if c.n_missing and c.name in filled]
    needed = [] if fitted.model.points else needed
    write, kind = partial(for_the_screen, aliases=aliases), fitted.model.kind
    parts = _BY_KIND.get(kind, _as_text)(fitted, write)
    most = 60 if len(aliases) <= 12 else 4
    lists = [
        _filled(f"{name}: {members_in_short(members, most)}") for members, name in aliases.items()
    ]
    details = ["\n".join(lists), _summed_up(setting_lines(fitted.model, needed))]
    parts += [
        # The table of clusters lists their members, and their parts read too many columns to list.
        *details * (kind != "clusters"),
        _filled(monotone_in_words(fitted)),
        _filled(skipping_in_words(fitted.model)),
        size_of(fitted),
    ]
    return _printable("\n\n".join(filter(None, parts)))


def _summed_up(settings: list[str]) -> str:
    """A fill or a floor for every column would push the formulas off the screen."""
    lines = []
    for kind, group in groupby(settings, lambda line: line.split()[0]):
        entries = [entry.removeprefix(f"{kind} ") for entry in group]
        if len(entries) > _MOST_SETTINGS:
            entries[2:] = [f"and {len(entries) - 2:,} more. symbed export prints them all"]
        lines.append(_filled(f"{_SETTINGS[kind]}: {', '.join(entries)}."))
    return "\n".join(lines)


def _filled(text: str) -> str:
    return textwrap.fill(
        text, _WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def _as_text(fitted: Fitted, write: Write) -> list[str]:
    steps = "\n".join(step_text(step, write) for step in fitted.model.steps)
    return [steps, curve_table(fitted.model.curve)]


def _law(fitted: Fitted, write: Write) -> list[str]:
    model = fitted.model
    equations = [
        _wrapped(f"{output.name} = {write(tidy(model.written_out(output.trees[0])))}")
        for output in model.results
    ]
    return [*equations, curve_table(model.curve), textwrap.fill(law_in_words(model), _WIDTH)]


def _card(fitted: Fitted, write: Write) -> list[str]:
    if not (card := card_of(fitted)):
        return _as_text(fitted, write)
    width = max(len("Condition"), *(len(text) for text, _ in card.lines))
    lines = [f"{'Condition':<{width}}  Points"]
    lines += [f"{text:<{width}}  {points:+6d}" for text, points in card.lines]
    title, pairs = f"Probability of {card.label}", list(card.probabilities.items())
    size = math.ceil(len(pairs) / math.ceil(len(pairs) / 12))
    for start in range(0, len(pairs), size):
        row = pairs[start : start + size]
        lines += ["", "Total".ljust(len(title)) + "".join(f"{total:7d}" for total, _ in row)]
        lines.append(
            title + "".join(probability_text(probability).rjust(7) for _, probability in row)
        )
    return ["\n".join(lines), _filled(card.gaps)]


def _axes(fitted: Fitted, write: Write, is_plain: bool = False) -> list[str]:
    """Each formula with its sentence under it. A plain one has an effect on each line."""
    model, blocks = fitted.model, []
    axes = zip(model.features, sums_of(model), words_of(fitted), strict=True)
    for index, (tree, axis, words) in enumerate(axes):
        is_split = is_plain and len(axis.effects) > 1
        formula = f"\n{_terms(axis, write)}" if is_split else f" {write(tree)}"
        sentences = f"  {axis.output} {words.sentence}. {_added_variance(model, index)}"
        blocks.append(f"{axis.output} ={formula}\n" + _filled(sentences))
    return blocks


def _added_variance(model: Model, index: int) -> str:
    """A picture's decoder is not linear, so its score is not the total of its shares."""
    if not (model.variance_shares and model.decoder and len(model.decoder.layers) == 1):
        return ""
    share, total = model.variance_shares[index], sum(model.variance_shares[: index + 1])
    if not index:
        return f"It rebuilds {share:.1%} of the variance."
    return (
        f"It adds {share:.1%}, for {total:.1%} in all." if share >= 5e-4 else "It adds under 0.1%."
    )


def _equations(fitted: Fitted, write: Write) -> list[str]:
    """With an effect on each line."""
    if not (fitted.model.n_features and fitted.model.head):
        return _as_text(fitted, write)
    outcome = prediction_of(fitted.model)
    lines = [outcome.rule()]
    for total in sums_of(fitted.model):
        opening, closing = outcome.frame(total.output)
        lines += [opening, _terms(total, write) + closing]
    return ["\n".join(filter(None, lines))]


def _clusters(fitted: Fitted, write: Write) -> list[str]:
    model, count = fitted.model, len(fitted.model.profiles)
    if model.has_rules and count > 1:
        return [
            rule_table(fitted),
            profile_table(fitted, _WIDTH),
            _filled(map_in_words(fitted)),
            _filled(faithfulness_in_words(model.faithfulness)),
        ]
    pairs = zip(named_markers(fitted), model.named, strict=False)
    scores = [
        # The user's own clusters are not numbered as their scores are.
        _filled(step_text(step, write) + f"  (for {label_text(label)})" * (label != place))
        for place, (label, step) in enumerate(pairs)
        if count > 1
    ]
    return [
        cluster_table(fitted, _WIDTH) if count > 1 else _filled(count_in_words(fitted)),
        "\n".join(scores),
        _filled(f"{map_in_words(fitted)} symbed export prints every formula in full."),
        _filled(faithfulness_in_words(model.faithfulness)),
    ]


_BY_KIND: dict[Kind, Callable[[Fitted, Write], list[str]]] = {
    "law": _law,
    "equation": _law,
    "card": _card,
    "effects": _equations,
    "clusters": _clusters,
    "map": partial(_axes, is_plain=True),
    "scales": _axes,
    "axes": _axes,
}


def _terms(total: Sum, write: Write) -> str:
    texts = [write(effect.weighted) for effect in total.effects]
    texts += [number_text(total.intercept)] * bool(total.intercept or not texts)
    lines = [f"  - {text[1:]}" if text[0] == "-" else f"  + {text}" for text in texts]
    lines[0] = lines[0].replace("  + ", "    ", 1)
    return "\n".join(map(_wrapped, lines))


def _wrapped(line: str) -> str:
    """A long table breaks between its entries."""
    lines = [""]
    for part in re.split(r'(?<=\d,)(?= ["…]| -?[\d.]+:)', line):
        is_full = lines[-1] and len(lines[-1] + part) > _WIDTH
        lines[-1:] = [lines[-1], " " * 9 + part] if is_full else [lines[-1] + part]
    return "\n".join(lines)


def _blocks(table: Any) -> list[str]:
    """As many measures side by side as fit, each block with the methods that have a score in it."""

    def text_of(count: int) -> str:
        block = table.iloc[:, :count]
        return str(block[(block != "-").any(axis=1)].to_string())

    count = table.shape[1]
    while count > 1 and max(map(len, text_of(count).splitlines())) > _WIDTH:
        count -= 1
    return [text_of(count), *_blocks(table.iloc[:, count:])] if count else []


def validation_text(validation: "Validation") -> str:
    parts = [verdict_text(validation)]
    if len(validation.scores):
        parts += _blocks(validation.table().rename_axis(index=None, columns=None))
        parts[-1] += "\n± is one standard error."
    if len(validation.clusters) > 1:
        parts.append(validation.clusters.T.map("{:.0%}".format).to_string())
    if len(drifted := validation.drift.query("has_drifted")[:_MOST_DRIFTED]):
        forms = {
            "shift": "{:+.2f} sd",
            "spread": "{:.2f} times",
            "outside": "{:.0%}",
            "missing": "{:.0%}",
        }
        cells = {name: drifted[name].map(form.format, "ignore") for name, form in forms.items()}
        parts.append(pd.DataFrame(cells).rename_axis("Drifted").to_string(na_rep="-"))
    return _printable("\n\n".join(parts))


def verdict_text(result: "Assessment | Validation") -> str:
    return _printable(textwrap.fill(result.verdict, _WIDTH))


def _printable(text: str) -> str:
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)
