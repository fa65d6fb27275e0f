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
WIDTH = 100
# Longer lists of fills or floors, and of drifted columns, would push the results off the screen.
_MOST_SETTINGS, _MOST_DRIFTED = 6, 10
_SETTINGS = {
    "fill": "An empty cell counts as",
    "floor": "A value below its floor counts as that floor",
}
# A name from a file must not steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def describe(fitted: Fitted) -> str:
    """The model's formulas, laid out for its kind, and what a reader must know to use them."""
    model, aliases = fitted.model, aliases_of(fitted)
    parts = _BY_KIND.get(model.kind, _steps)(fitted, partial(for_the_screen, aliases=aliases))
    # The table of clusters lists their members, and their parts read too many columns to list.
    if model.kind != "clusters":
        most_members = 60 if len(aliases) <= 12 else 4
        groups = (
            f"{name}: {members_in_short(members, most_members)}"
            for members, name in aliases.items()
        )
        parts += ["\n".join(map(_paragraph, groups)), _settings_text(fitted)]
    elif model.has_rules:
        parts.append(_settings_text(fitted))
    parts += [_paragraph(monotone_in_words(fitted)), _paragraph(skipping_in_words(model))]
    return _escape_controls("\n\n".join(filter(None, [*parts, size_of(fitted)])))


def _settings_text(fitted: Fitted) -> str:
    """The floors, and the fills of the columns that had empty cells. A card states its own."""
    filled = set() if fitted.model.points else fitted.fills.keys() - fitted.model.skipped_columns
    columns = [column for column in fitted.columns if column.n_missing and column.name in filled]
    lines = []
    for kind, group in groupby(setting_lines(fitted.model, columns), lambda line: line.split()[0]):
        entries = [entry.removeprefix(f"{kind} ") for entry in group]
        if len(entries) > _MOST_SETTINGS:
            entries[2:] = [f"and {len(entries) - 2:,} more. symbed export prints them all"]
        lines.append(_paragraph(f"{_SETTINGS[kind]}: {', '.join(entries)}."))
    return "\n".join(lines)


def _paragraph(text: str) -> str:
    return textwrap.fill(
        text, WIDTH, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
    )


def _steps(fitted: Fitted, write: Write) -> list[str]:
    steps = "\n".join(step_text(step, write) for step in fitted.model.steps)
    return [steps, curve_table(fitted.model.curve)]


def _law(fitted: Fitted, write: Write) -> list[str]:
    model = fitted.model
    equations = [
        _wrap_table(f"{output.name} = {write(tidy(model.in_terms_of_columns(output.trees[0])))}")
        for output in model.results
    ]
    blocks = [*equations, curve_table(model.curve)]
    if model.curve and model.curve.category:
        # With a constant for each level, the table is far easier to read than the formula.
        blocks.reverse()
    return [*blocks, textwrap.fill(law_in_words(model), WIDTH)]


def _card(fitted: Fitted, write: Write) -> list[str]:
    if not (card := card_of(fitted)):
        return _steps(fitted, write)
    width = max(len("Condition"), *(len(text) for text, _ in card.lines))
    lines = [f"{'Condition':<{width}}  Points"]
    lines += [f"{text:<{width}}  {points:+6d}" for text, points in card.lines]
    title, pairs = f"Probability of {card.label}", list(card.probabilities.items())
    # The totals are shared evenly among rows of up to twelve.
    size = math.ceil(len(pairs) / math.ceil(len(pairs) / 12))
    for start in range(0, len(pairs), size):
        totals, probabilities = zip(*pairs[start : start + size], strict=True)
        lines += ["", "Total".ljust(len(title)) + "".join(f"{total:7d}" for total in totals)]
        lines.append(title + "".join(probability_text(p).rjust(7) for p in probabilities))
    return ["\n".join(lines), _paragraph(card.gaps)]


def _axes(fitted: Fitted, write: Write, is_plain: bool = False) -> list[str]:
    """Each formula with its sentence under it. A plain one has an effect on each line."""
    model, blocks = fitted.model, []
    axes = zip(model.features, sums_of(model), words_of(fitted), strict=True)
    for index, (tree, axis, words) in enumerate(axes):
        is_split = is_plain and len(axis.effects) > 1
        formula = f"\n{_effect_lines(axis, write)}" if is_split else f" {write(tree)}"
        sentences = f"  {axis.output} {words.sentence}. {_added_variance(model, index)}"
        blocks.append(f"{axis.output} ={formula}\n" + _paragraph(sentences))
    return blocks


def _added_variance(model: Model, index: int) -> str:
    """A picture's decoder is not linear, so its score is not the total of its shares."""
    if not (model.variance_shares and model.decoder and len(model.decoder.layers) == 1):
        return ""
    share, total = model.variance_shares[index], sum(model.variance_shares[: index + 1])
    if not index:
        return f"It rebuilds {share:.1%} of the variance."
    if share < 5e-4:
        return "It adds under 0.1%."
    return f"It adds {share:.1%}, for {total:.1%} in all."


def _equations(fitted: Fitted, write: Write) -> list[str]:
    """Each linear predictor, with an effect on each line."""
    if not (fitted.model.n_features and fitted.model.glm):
        return _steps(fitted, write)
    outcome = prediction_of(fitted.model)
    lines = [outcome.rule()]
    for total in sums_of(fitted.model):
        opening, closing = outcome.frame(total.output)
        lines += [opening, _effect_lines(total, write) + closing]
    return ["\n".join(filter(None, lines))]


def _clusters(fitted: Fitted, write: Write) -> list[str]:
    model, count = fitted.model, len(fitted.model.profiles)
    faithfulness = _paragraph(faithfulness_in_words(model.faithfulness))
    if model.has_rules and count > 1:
        tables = [rule_table(fitted), profile_table(fitted, WIDTH)]
        return [*tables, _paragraph(map_in_words(fitted)), faithfulness]
    about_map = _paragraph(f"{map_in_words(fitted)} symbed export prints every formula in full.")
    if count <= 1:
        return [_paragraph(count_in_words(fitted)), about_map, faithfulness]
    scores = []
    for index, (label, step) in enumerate(zip(named_markers(fitted), model.named, strict=False)):
        # The user's own clusters are not numbered as their scores are.
        owner = "" if label == index else f"  (for {label_text(label)})"
        scores.append(_paragraph(step_text(step, write) + owner))
    return [cluster_table(fitted, WIDTH), "\n".join(scores), about_map, faithfulness]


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


def _effect_lines(total: Sum, write: Write) -> str:
    texts = [write(effect.weighted_tree) for effect in total.effects]
    if total.intercept or not texts:
        texts.append(number_text(total.intercept))
    lines = [f"  - {text[1:]}" if text[0] == "-" else f"  + {text}" for text in texts]
    lines[0] = lines[0].replace("  + ", "    ", 1)
    return "\n".join(map(_wrap_table, lines))


def _wrap_table(line: str) -> str:
    """A long table breaks between its entries."""
    lines = [""]
    for part in re.split(r'(?<=\d,)(?= ["…]| -?[\d.]+:)', line):
        if lines[-1] and len(lines[-1] + part) > WIDTH:
            lines.append(" " * 9)
        lines[-1] += part
    return "\n".join(lines)


def _score_blocks(table: Any) -> list[str]:
    """As many measures side by side as fit, each block with the methods that have a score in it."""

    def text_of(count: int) -> str:
        block = table.iloc[:, :count]
        return str(block[(block != "-").any(axis=1)].to_string())

    count = table.shape[1]
    while count > 1 and max(map(len, text_of(count).splitlines())) > WIDTH:
        count -= 1
    return [text_of(count), *_score_blocks(table.iloc[:, count:])] if count else []


def validation_text(validation: "Validation") -> str:
    parts = [verdict_text(validation)]
    if len(validation.scores):
        parts += _score_blocks(validation.table().rename_axis(index=None, columns=None))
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
    return _escape_controls("\n\n".join(parts))


def verdict_text(result: "Assessment | Validation") -> str:
    return _escape_controls(textwrap.fill(result.verdict, WIDTH))


def _escape_controls(text: str) -> str:
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)
