"""An `align*` environment, for a document that loads amsmath."""

import unicodedata

from symbed.export.typeset import Notation, Typesetter
from symbed.formula.calendar import date_text
from symbed.formula.definitions import Softmax, Value
from symbed.formula.printer import number_text
from symbed.formula.tree import Tree, constant
from symbed.model.model import Fitted

_ESCAPES = {
    **{character: "\\" + character for character in "#$%&_{}"},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{'"': r"\texttt{\char34}", "-": "-{}", "µ": r"$\mu$"},
}
_IN_EVERY_FONT = "ßæÆøØœŒłŁ°±×²³"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa mu nu xi pi rho sigma tau phi chi "
    "psi omega Gamma Delta Theta Pi Sigma Phi Psi Omega"
)
# pdfLaTeX cannot set most of Unicode, so it gets the character's number.
_FALLBACK = r"\providecommand{\symbedchar}[2]{\ifdefined\Umathchar#1\else[U+#2]\fi}"
# LaTeX does not break an equation, and about this many terms fit across a page.
_TERMS_IN_A_LINE = 3


def _escape_character(character: str) -> str:
    if character in _ESCAPES or character.isascii():
        return _ESCAPES.get(character, character if character.isprintable() else " ")
    base, *marks = list(unicodedata.normalize("NFD", character))
    is_latin = base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS and character < "ƀ"
    if is_latin or character in _IN_EVERY_FONT:
        return character
    *words, letter = unicodedata.name(character, "none").lower().split()
    letter = letter.title() if character.isupper() else letter
    if words[:1] == ["greek"] and not marks and letter in _GREEK.split():
        return f"$\\{letter}$"
    shown = character if character.isprintable() else " "
    return rf"\symbedchar{{{shown}}}{{{ord(character):04X}}}"


LATEX = Notation(
    name=lambda name: r"\text{" + "".join(map(_escape_character, name)) + "}",
    number="{0}",
    variable="\\mathit{{{0}}}",
    word=r"\text{{{0}}}",
    function=r"\operatorname{{{0}}}",
    signs={
        **{"+": " + ", "-": " - ", "*": r" \cdot ", ",": ", ", "=": " = ", "..": r" \ldots "},
        **{":": r"\colon ", "<": " < ", ">": " > ", "<=": r" \le ", ">=": r" \ge "},
        "for": r" \text{ for } x \text{ in } ",
    },
    brackets=r"\left({0}\right)",
    bars=r"\left|{0}\right|",
    fraction=r"\frac{{{0}}}{{{1}}}",
    power="{{{0}}}^{{{1}}}",
    subscript="{0}_{{{1}}}",
    root=r"\sqrt{{{0}}}",
)


def export(fitted: Fitted, chances: bool = False) -> str:
    model, setter = fitted.model, Typesetter(LATEX)

    def equation(side: str, tree: Tree) -> list[str]:
        terms = setter.terms(tree)
        starts = range(0, len(terms), _TERMS_IN_A_LINE)
        rows = ["".join(terms[start : start + _TERMS_IN_A_LINE]) for start in starts]
        return [f"{side} &= {rows[0]}", *(rf"&\quad {row}" for row in rows[1:])]

    lines = []
    for step in model.steps:
        if isinstance(step, Value):
            lines += equation(setter.side(step.name), step.tree)
        elif isinstance(step, Softmax):
            lines.append("{} &= {}".format(*setter.softmax(step)))
        else:
            for label, tree in step.scores:
                lines += equation(rf"\text{{score}}({LATEX.name(str(label))})", tree)
            lines.append(rf"{setter.side(step.name)} &= \arg\max_c \text{{score}}(c)")
            if chances:
                odds = r"\exp \text{score}"
                lines.append(rf"\text{{chance}}(c) &= \frac{{{odds}(c)}}{{\sum_k {odds}(k)}}")
    text = "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"
    for table in setter.tables:
        entries = ",\n".join(f"${entry}$" for entry in setter.entries(table))
        rest = number_text(table.default)
        text += f"${setter.text((table,))}$ is\n{entries},\nand {rest} for any other level.\n"
    fills = {}
    for name, fill in fitted.fills.items():
        if (column := fitted.by_name[name]).has_fill:
            is_date = column.kind == "date"
            fills[name] = LATEX.name(date_text(fill)) if is_date else setter.text(constant(fill))
    floors = {name: setter.text(constant(floor)) for name, floor in model.floors.items()}
    text += _sentence("Missing values count as", fills)
    text += _sentence("Smaller values are raised to", floors)
    return f"{_FALLBACK}\n{text}" if "symbedchar" in text else text


def _sentence(start: str, values: dict[str, str]) -> str:
    """A list of columns with their values, or nothing if there are none."""
    equations = ",\n".join(f"${LATEX.name(name)} = {value}$" for name, value in values.items())
    return f"{start}\n{equations}.\n" if values else ""
