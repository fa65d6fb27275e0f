"""Formulas as MathML, which browsers and notebooks set without any script."""

from collections.abc import Iterator, Sequence
from html import escape

from symbed.explain.clusters import map_in_words
from symbed.explain.effects import sums_of
from symbed.explain.labels import without_backticks
from symbed.explain.summary import aliases_of, members_in_short, skipping_in_words, strongest_levels
from symbed.export.typeset import Notation, Typesetter
from symbed.formula.algebra import summands_of, total_of
from symbed.formula.calendar import date_text
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.printer import bare_level, number_text
from symbed.formula.tree import AnyLookup, Statistic, Tree, columns_of, constant
from symbed.model.model import Fitted, Model
from symbed.model.outputs import Choice, Output
from symbed.outcomes import prediction_of

MATHML = Notation(
    name=lambda name: f'<mtext class="column">{escape(name)}</mtext>',
    number="<mn>{0}</mn>",
    variable="<mi>{0}</mi>",
    word="<mtext>{0}</mtext>",
    function='<mi mathvariant="normal">{0}</mi>',
    signs={
        **{sign: f"<mo>{mark}</mo>" for sign, mark in zip("+-*/,=:", "+−·/,=:", strict=True)},
        **{"<": "<mo>&lt;</mo>", ">": "<mo>&gt;</mo>", "<=": "<mo>≤</mo>", ">=": "<mo>≥</mo>"},
        "..": '<mo lspace="0.2em" rspace="0.2em">…</mo>',
        "for": "<mtext>&nbsp;for&nbsp;</mtext><mi>x</mi><mtext>&nbsp;in&nbsp;</mtext>",
    },
    # A bracket that stretches jumps to double height around a subscript.
    brackets='<mrow><mo stretchy="false">(</mo>{0}<mo stretchy="false">)</mo></mrow>',
    bars="<mrow><mo>|</mo><mrow>{0}</mrow><mo>|</mo></mrow>",
    fraction="<mfrac><mrow>{0}</mrow><mrow>{1}</mrow></mfrac>",
    power="<msup><mrow>{0}</mrow><mrow>{1}</mrow></msup>",
    subscript="<msub>{0}{1}</msub>",
    root="<msqrt>{0}</msqrt>",
    line_break="<wbr>",
    strut='<mspace height="0.8em"/>',
    loose_brackets='<mo stretchy="false">(</mo>{0}<mo stretchy="false">)</mo>',
)
# What is shown is cut short beyond these, so that a page stays small.
# They count formulas or lists, the members of one list, and the characters of one formula's markup.
_MOST_SHOWN, _MOST_MEMBERS, _LONGEST = 24, 60, 80_000


def _term(text: str) -> str:
    """A browser will not break a line inside one `<math>`, so each segment gets its own.

    The block moves to the next line as a whole, and is broken only if it is too wide for one.
    """
    segments = [segment for segment in text.split(MATHML.line_break) if segment]
    # With something before it, a sign is spaced as one between terms.
    lines = "<wbr>".join(
        f'<math displaystyle="true"><mspace/>{segment}</math>' for segment in segments
    )
    return f'<span style="display: inline-block">{lines}</span>'


def _aside(html: str) -> str:
    return f'<p class="aside">{html}</p>'


def _omitted(items: Sequence[object], what: str = "more") -> Iterator[str]:
    """A remark on the items beyond those that are shown, if there are any."""
    if len(items) > _MOST_SHOWN:
        yield _aside(f"… and {len(items) - _MOST_SHOWN:,} {what}, which are in the model file.")


def model_html(fitted: Fitted) -> str:
    """The model's equations, and below them its lookups, lists, fills and floors."""
    model, aliases = fitted.model, aliases_of(fitted)
    setter = Typesetter(MATHML, aliases)
    definitions, results, remark = _steps_shown(fitted)
    if model.glm and model.n_features and model.kind == "effects":
        parts = list(_by_effect(model, setter))
    else:
        parts = [html for step in definitions[:_MOST_SHOWN] for html in _step_html(step, setter)]
        parts += _omitted(definitions, "more formulas")
        parts += [html for step in results for html in _step_html(step, setter)]
    nodes = sum((tree for step in (*definitions, *results) for tree in step.trees), ())
    notes = [_lookup_note(table, setter) for table in setter.tables[:_MOST_SHOWN]]
    lists = {node.parts for node in nodes if isinstance(node, Statistic)}
    for members in [members for members in aliases if members in lists][:_MOST_SHOWN]:
        listed = escape(without_backticks(members_in_short(members, _MOST_MEMBERS)))
        notes.append(f"<b>{escape(aliases[members])}</b>: {listed}")
    notes += _input_notes(fitted, set(columns_of(nodes)))
    if remark:
        notes.append(remark)
    return "".join([*parts, *map(_aside, notes)])


def _equation(side: str, tree: Tree, setter: Typesetter) -> str:
    first, *rest = setter.terms(tree)
    html = "".join(map(_term, [f"{side}<mo>=</mo>{MATHML.line_break}{first}", *rest]))
    if len(html) >= _LONGEST:
        html = f"<math>{side}</math> is too long to show here."
    return f'<div class="equation">{html}</div>'


def _step_html(step: Definition | Choice, setter: Typesetter) -> Iterator[str]:
    if isinstance(step, Value):
        yield _equation(setter.side(step.name), step.tree, setter)
    elif isinstance(step, Softmax):
        yield f'<div class="equation">{_term("<mo>=</mo>".join(setter.softmax(step)))}</div>'
    else:
        yield _aside(f"The {step.name} is the one with the highest score:")
        for label, tree in step.scores[:_MOST_SHOWN]:
            yield _equation(f"<mtext>score of {escape(str(label))}</mtext>", tree, setter)
        yield from _omitted(step.scores)


def _lookup_note(lookup: AnyLookup, setter: Typesetter) -> str:
    shown, n_more = strongest_levels(lookup, _MOST_MEMBERS)
    pairs = (f"{bare_level(level)}: {number_text(weight)}" for level, weight in shown.table.items())
    entries = escape(", ".join(pairs))
    if n_more:
        entries += f", and {n_more:,} more"
    title, default = setter.text((lookup,)), number_text(lookup.default)
    return f"<math>{title}</math> is {entries}; any other level is {default}."


def _input_notes(fitted: Fitted, columns: set[str]) -> Iterator[str]:
    """What happens to the empty cells and the small values of these columns."""
    model = fitted.model
    if model.skipping:
        yield skipping_in_words(model)
    filled = columns.intersection(fitted.fills).difference(model.skipped_columns)
    fills = [
        f"{c.name} = {date_text(c.fill) if c.kind == 'date' else format(c.fill, '.6g')}"
        for c in fitted.columns
        if c.n_missing and c.has_fill and c.name in filled
    ]
    if fills:
        yield "A missing cell counts as: " + escape(", ".join(fills[:_MOST_MEMBERS]))
    floors = [f"{n} = {number_text(floor)}" for n, floor in model.floors.items() if n in columns]
    if floors:
        yield "A smaller value is raised to: " + escape(", ".join(floors[:_MOST_MEMBERS]))


def _by_effect(model: Model, setter: Typesetter) -> Iterator[str]:
    """Each linear predictor with one weighted term on each line, as on the screen."""
    outcome, predictors = prediction_of(model), sums_of(model)
    yield from (f'<p class="rule">{escape(line)}</p>' for line in outcome.rule().splitlines())
    for predictor in predictors[:_MOST_SHOWN]:
        trees = [effect.weighted_tree for effect in predictor.effects]
        if predictor.intercept or not trees:
            trees.append(constant(predictor.intercept))
        terms = setter.terms(total_of([part for tree in trees for part in summands_of(tree)]))
        text = "<br>".join(map(_term, terms))
        opening, closing = map(escape, outcome.frame(predictor.output))
        text = text if len(text) < _LONGEST else "too long to show here"
        yield f'<div class="equation">{opening}<br>{text}{closing}</div>'
    yield from _omitted(predictors)


def _steps_shown(fitted: Fitted) -> tuple[Sequence[Definition], Sequence[Output], str]:
    """The definitions and the results, and a remark on any that are left out."""
    model = fitted.model
    if not (model.profiles and model.choice):
        # A prediction that found nothing does not use its one constant feature.
        definitions = model.definitions if model.columns or not model.results else ()
        return definitions, model.results, ""
    scores = tuple(step.trees[0] for step in model.named[: len(model.profiles)])
    choice = Choice(model.choice.name, model.choice.labels, scores)
    remark = f"{map_in_words(fitted)} Its formulas are long, and every export has them in full."
    return (), [choice] if len(scores) > 1 else [], remark
