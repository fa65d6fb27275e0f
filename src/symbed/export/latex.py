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
_TERMS_IN_A_LINE = 3


def _character(character: str) -> str:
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
    return (
        rf"\symbedchar{{{character if character.isprintable() else ' '}}}{{{ord(character):04X}}}"
    )


LATEX = Notation(
    name=lambda name: r"\text{" + "".join(map(_character, name)) + "}",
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
        rows = [
            "".join(terms[n : n + _TERMS_IN_A_LINE]) for n in range(0, len(terms), _TERMS_IN_A_LINE)
        ]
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
            odds = r"\exp \text{score}"
            lines += [rf"\text{{chance}}(c) &= \frac{{{odds}(c)}}{{\sum_k {odds}(k)}}"] * chances
    text = "\\begin{align*}\n" + " \\\\\n".join(lines) + "\n\\end{align*}\n"
    for table in setter.tables:
        entries = ",\n".join(f"${entry}$" for entry in setter.entries(table))
        rest = number_text(getattr(table, "default", 0))
        text += f"${setter.text((table,))}$ is\n{entries},\nand {rest} for any other level.\n"
    fills = {
        name: LATEX.name(date_text(fill))
        if fitted.by_name[name].kind == "date"
        else setter.text(constant(fill))
        for name, fill in fitted.fills.items()
        if fitted.by_name[name].has_fill
    }
    floors = {name: setter.text(constant(floor)) for name, floor in model.floors.items()}
    for start, values in (
        ("Missing values count as", fills),
        ("Smaller values are raised to", floors),
    ):
        each = [f"${LATEX.name(name)} = {value}$" for name, value in values.items()]
        text += f"{start}\n" + ",\n".join(each) + ".\n" if each else ""
    return f"{_FALLBACK}\n{text}" if "symbedchar" in text else text
