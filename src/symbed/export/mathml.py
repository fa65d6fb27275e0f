"""Formulas as MathML, which browsers and notebooks set without any script."""

from collections.abc import Iterator, Sequence
from html import escape

from symbed.explain.clusters import map_in_words
from symbed.explain.effects import sums_of
from symbed.explain.labels import unquoted
from symbed.explain.summary import aliases_of, members_in_short, skipping_in_words, strongest_levels
from symbed.export.typeset import Notation, Typesetter
from symbed.formula.algebra import summands_of, total_of
from symbed.formula.calendar import date_text
from symbed.formula.definitions import Definition, Softmax, Value
from symbed.formula.printer import bare_level, number_text
from symbed.formula.tree import Statistic, Tree, columns_of, constant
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
    pause="<wbr>",
    strut='<mspace height="0.8em"/>',
    loose_brackets='<mo stretchy="false">(</mo>{0}<mo stretchy="false">)</mo>',
)
# What is shown is cut short beyond these, so that a page stays small.
_MOST_FORMULAS, _MOST_LISTS, _MOST_MEMBERS, _LONGEST = 24, 24, 60, 80_000


def _term(text: str) -> str:
    """A browser will not break a line inside one `<math>`, so each piece is its own.

    The block moves to the next line as a whole, and is broken only if it is too wide for one.
    """
    pieces = [piece for piece in text.split(MATHML.pause) if piece]
    # With something before it, a sign is spaced as one between terms.
    lines = "<wbr>".join(f'<math displaystyle="true"><mspace/>{piece}</math>' for piece in pieces)
    return f'<span style="display: inline-block">{lines}</span>'


def model_html(fitted: Fitted) -> str:
    model, aliases = fitted.model, aliases_of(fitted)
    setter = Typesetter(MATHML, aliases)

    def equation(side: str, tree: Tree) -> str:
        first, *rest = setter.terms(tree)
        text = "".join(map(_term, [f"{side}<mo>=</mo>{MATHML.pause}{first}", *rest]))
        too_long = f"<math>{side}</math> is too long to show here."
        return f'<div class="equation">{text if len(text) < _LONGEST else too_long}</div>'

    def shown(step: Definition | Choice) -> Iterator[str]:
        if isinstance(step, Value):
            yield equation(setter.side(step.name), step.tree)
        elif isinstance(step, Softmax):
            yield f'<div class="equation">{_term("<mo>=</mo>".join(setter.softmax(step)))}</div>'
        else:
            yield f'<p class="aside">The {step.name} is the one with the highest score:</p>'
            for label, tree in step.scores[:_MOST_FORMULAS]:
                yield equation(f"<mtext>score of {escape(str(label))}</mtext>", tree)
            if rest := len(step.scores[_MOST_FORMULAS:]):
                yield f'<p class="aside">… and {rest:,} more, which are in the model file.</p>'

    definitions, results, remark = _steps_shown(fitted)
    if model.head and model.n_features and model.kind == "effects":
        parts = list(_by_effect(model, setter))
    else:
        parts = [html for step in definitions[:_MOST_FORMULAS] for html in shown(step)]
        if rest := len(definitions[_MOST_FORMULAS:]):
            parts.append(
                f'<p class="aside">… and {rest:,} more formulas, which are in the model file.</p>'
            )
        parts += [html for step in results for html in shown(step)]
    nodes = sum((tree for step in (*definitions, *results) for tree in step.trees), ())
    lists, columns = {n.parts for n in nodes if isinstance(n, Statistic)}, set(columns_of(nodes))
    for table in setter.tables[:_MOST_LISTS]:
        shown_table, n_more = strongest_levels(table, _MOST_MEMBERS)
        pairs = (f"{bare_level(k)}: {number_text(w)}" for k, w in shown_table.table.items())
        entries = escape(", ".join(pairs)) + f", and {n_more:,} more" * bool(n_more)
        title, other = setter.text((table,)), number_text(getattr(table, "default", 0))
        parts.append(
            f'<p class="aside"><math>{title}</math> is {entries}; any other level is {other}.</p>'
        )
    for members, name in [pair for pair in aliases.items() if pair[0] in lists][:_MOST_LISTS]:
        listed = escape(unquoted(members_in_short(members, _MOST_MEMBERS)))
        parts.append(f'<p class="aside"><b>{escape(name)}</b>: {listed}</p>')
    fills = columns.intersection(fitted.fills).difference(model.skipped_columns)
    if model.skipping:
        parts.append(f'<p class="aside">{skipping_in_words(model)}</p>')
    if gaps := [
        f"{c.name} = {date_text(c.fill) if c.kind == 'date' else format(c.fill, '.6g')}"
        for c in fitted.columns
        if c.n_missing and c.has_fill and c.name in fills
    ]:
        listed = escape(", ".join(gaps[:_MOST_MEMBERS]))
        parts.append(f'<p class="aside">A missing cell counts as: {listed}</p>')
    if floors := [
        f"{name} = {number_text(low)}" for name, low in model.floors.items() if name in columns
    ]:
        listed = escape(", ".join(floors[:_MOST_MEMBERS]))
        parts.append(f'<p class="aside">A smaller value is raised to: {listed}</p>')
    return "".join(parts) + f'<p class="aside">{remark}</p>' * bool(remark)


def _by_effect(model: Model, setter: Typesetter) -> Iterator[str]:
    """As on the screen: each sum with one weighted term on each line."""
    outcome, sums = prediction_of(model), sums_of(model)
    yield from (f'<p class="rule">{escape(line)}</p>' for line in outcome.rule().splitlines())
    for total in sums[:_MOST_FORMULAS]:
        trees = [effect.weighted for effect in total.effects]
        trees += [constant(total.intercept)] if total.intercept or not trees else []
        terms = setter.terms(total_of([part for tree in trees for part in summands_of(tree)]))
        text = "<br>".join(map(_term, terms))
        opening, closing = map(escape, outcome.frame(total.output))
        text = text if len(text) < _LONGEST else "too long to show here"
        yield f'<div class="equation">{opening}<br>{text}{closing}</div>'
    if rest := len(sums[_MOST_FORMULAS:]):
        yield f'<p class="aside">… and {rest:,} more, which are in the model file.</p>'


def _steps_shown(fitted: Fitted) -> tuple[Sequence[Definition], Sequence[Output], str]:
    """The definitions and the results, and a remark on any that are left out."""
    model = fitted.model
    if not (model.profiles and model.choice):
        # A prediction that found nothing does not use its one constant feature.
        return model.definitions if model.columns or not model.results else (), model.results, ""
    scores = tuple(step.trees[0] for step in model.named[: len(model.profiles)])
    choice = Choice(model.choice.name, model.choice.labels, scores)
    remark = f"{map_in_words(fitted)} Its formulas are long, and every export has them in full."
    return (), [choice] * (len(scores) > 1), remark
