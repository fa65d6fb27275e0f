"""The usual curves, as patterns in `x`. A new one is one line."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from symbed.errors import SymbedError, suggestion
from symbed.formula.digits import roundest
from symbed.formula.operators import Floats, Operator
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Column, Tree, Unknown, call, constant, fold, substitute, unknowns_of
from symbed.nonlinear.guesses import Role, roles_in
from symbed.terms.patterns import ARGUMENT
from symbed.terms.shapes import shifted


class Form(NamedTuple):
    # After a bar comes its name where the first constant is negative.
    name: str
    tree: Tree
    # What each `?` is called. A last "plateau" or "baseline" is dropped if the data do without it.
    labels: tuple[str, ...]
    # In nats, for a curve that is rare, or that can mimic many others.
    price: float = 0.0
    # Whether moving the origin of `x` only changes its amplitudes and phases.
    starts_anywhere: bool = False

    @property
    def roles(self) -> list[Role]:
        return roles_in(substitute(self.tree, {ARGUMENT: (Column("x"),)}))[0]

    @property
    def is_descriptive(self) -> bool:
        """Whether it can follow almost any smooth target, so that a close fit is no law."""
        return self.name.startswith(("ratio of a line", "ratio of two", "broken line"))


def _form(
    name: str, text: str, labels: str, price: float = 0.0, times: int = 1, rest: str = ""
) -> Form:
    """`text` stands so many `times`. `rest` names an added slope and constant, or a constant."""
    added = rest.split(", ") if rest else []
    whole = " + ".join([*[text] * times, *["?*x", "?"][2 - len(added) :]])
    numbered = [
        f"{label} {n + 1}" if times > 1 else label
        for n in range(times)
        for label in labels.split(", ")
    ]
    tree = parse_tree(whole, [], [ARGUMENT.name], takes_unknowns=True)
    starts_anywhere = text.startswith(("?*exp(-x/?)", "?*exp(x/?)", "?*cos("))
    return Form(name, tree, (*numbered, *added), price, starts_anywhere)


_DECAY = "?*exp(-x/?)", "amplitude, time constant"
_GAUSS = "?*exp(-((x - ?)/?)^2/2)", "height, centre, width (SD)"
_LORENTZ = "?/(1 + ((x - ?)/?)^2)", "height, centre, half width"
_SATURATION = "?*x/(? + x)", "maximum (Vmax), half-saturation (Km)"
_WAVE = "?*cos(?*x + ?)", "amplitude, angular frequency, phase"
_LOGISTIC, _HILL = "height, midpoint, width", "height, EC50, Hill slope"
_SLOPED = "slope, baseline"

# The straight line is no curve, but each must beat it.
LINE = _form("straight line", "?*x", "slope", 1.5, rest="baseline")
FORMS = (
    LINE,
    _form("exponential decay|exponential approach", *_DECAY, rest="plateau"),
    _form("exponential approach", "?*(1 - exp(-x/?))", "plateau, time constant"),
    _form("exponential growth", "?*exp(x/?)", "amplitude, growth time", rest="baseline"),
    _form(
        "exponential decay with two rates|exponential approach with two rates",
        *_DECAY,
        0,
        2,
        "plateau",
    ),
    _form(
        "exponential decay with three rates|exponential approach with three rates",
        *_DECAY,
        0,
        3,
        "plateau",
    ),
    _form(
        "absorption and elimination",
        "?*(exp(-x/?) - exp(-x/?))",
        "amplitude, time constant of elimination, time constant of absorption",
        1,
    ),
    _form(
        "stretched exponential (Weibull)",
        "?*exp(-(x/?)^?)",
        "amplitude, scale, shape",
        2,
        rest="plateau",
    ),
    _form("saturation (Michaelis-Menten)", *_SATURATION),
    _form("saturation on a baseline", *_SATURATION, 3, rest="start"),
    _form(
        "logistic curve|falling logistic curve",
        "?/(1 + exp((? - x)/?))",
        _LOGISTIC,
        rest="baseline",
    ),
    _form(
        "falling logistic curve|logistic curve",
        "?/(1 + exp((x - ?)/?))",
        _LOGISTIC,
        rest="baseline",
    ),
    _form("Hill curve|falling Hill curve", "?/(1 + (?/x)^?)", _HILL, 1.5, rest="baseline"),
    # The same, for a table with a dose of 0.
    _form("Hill curve|falling Hill curve", "?*(1 - 1/(1 + (x/?)^?))", _HILL, 1.7, rest="baseline"),
    _form("falling Hill curve|Hill curve", "?/(1 + (x/?)^?)", _HILL, 1.5, rest="baseline"),
    _form(
        "Gompertz curve",
        "?*exp(-exp((? - x)/?))",
        "height, steepest point, width",
        0.5,
        rest="baseline",
    ),
    _form("Gaussian peak|Gaussian dip", *_GAUSS, 0.5, rest="baseline"),
    _form("Gaussian peak on a slope|Gaussian dip on a slope", *_GAUSS, 1, rest=_SLOPED),
    _form("two Gaussian peaks", *_GAUSS, 1, 2, "baseline"),
    _form("two Gaussian peaks on a slope", *_GAUSS, 1, 2, _SLOPED),
    _form("three Gaussian peaks", *_GAUSS, 1, 3, "baseline"),
    _form("Lorentzian peak|Lorentzian dip", *_LORENTZ, 1, rest="baseline"),
    _form("two Lorentzian peaks", *_LORENTZ, 1, 2, "baseline"),
    _form("three Lorentzian peaks", *_LORENTZ, 1, 3, "baseline"),
    _form("wave", *_WAVE, 1, rest="baseline"),
    _form("wave on a slope", *_WAVE, 1, rest=_SLOPED),
    _form(
        "damped wave",
        "?*exp(-x/?)*cos(?*x + ?)",
        "amplitude, time constant, angular frequency, phase",
        1,
        rest="baseline",
    ),
    _form("two waves", *_WAVE, 1, 2, "baseline"),
    _form("three waves", *_WAVE, 1, 3, "baseline"),
    _form("power law", "?*x^?", "factor, exponent", 1, rest="baseline"),
    _form("power law from an offset", "?*(x + ?)^?", "factor, offset, exponent", 2),
    _form("logarithm", "?*log(x)", "slope", 2, rest="baseline"),
    _form("Arrhenius curve", "?*exp(-?/x)", "factor, activation temperature (Ea/R)", 0.5),
    _form("Antoine curve", "?*exp(-?/(x + ?))", "factor, B, C", 2),
    _form("parabola", "?*(x - ?)^2", "curvature, vertex", 1, rest="baseline"),
    _form("ratio of a constant to a line", "?/(? + x)", "factor, offset", 2),
    _form("ratio of a line to a parabola", "?*x/(1 + ?*x + ?*x^2)", "a1, b1, b2", 2),
    _form("ratio of a line to a parabola", "(? + ?*x)/(1 + ?*x + ?*x^2)", "a0, a1, b1, b2", 2),
    _form("ratio of two parabolas", "(? + ?*x + ?*x^2)/(1 + ?*x + ?*x^2)", "a0, a1, a2, b1, b2", 2),
    _form(
        "ratio of two cubics",
        "(? + ?*x + ?*x^2 + ?*x^3)/(1 + ?*x + ?*x^2 + ?*x^3)",
        "a0, a1, a2, a3, b1, b2, b3",
        3,
    ),
    _form("line with a plateau", "?*min(x, ?)", "slope, break", 1, rest="baseline"),
    _form("line from a threshold", "?*max(x - ?, 0)", "slope, break", 1, rest="baseline"),
    _form("broken line", "?*max(x - ?, 0)", "change of slope, break", 1, rest=_SLOPED),
)
OPTIONAL = ("plateau", "baseline")
EXPONENTS = ("exponent", "Hill slope", "shape")
# With another sign, these would make another curve than the one named.
POSITIVE = ("maximum (Vmax)", "half-saturation (Km)", "Hill slope", "shape")
# These must lie among the values of the column, or the data do not determine them.
LANDMARKS = ("EC50", "half-saturation", "midpoint", "steepest point", "centre", "break", "vertex")
# The names by which a user asks for a curve.
NAMES = {
    "line": "straight line",
    "hill": "Hill curve",
    "logistic": "logistic curve",
    "gompertz": "Gompertz curve",
    "michaelis-menten": "saturation (Michaelis-Menten)",
    "saturation-on-baseline": "saturation on a baseline",
    "decay": "exponential decay",
    "approach": "exponential approach",
    "growth": "exponential growth",
    "two-rates": "exponential decay with two rates",
    "three-rates": "exponential decay with three rates",
    "absorption": "absorption and elimination",
    "weibull": "stretched exponential (Weibull)",
    "gaussian": "Gaussian peak",
    "gaussian-on-slope": "Gaussian peak on a slope",
    "two-gaussians": "two Gaussian peaks",
    "two-gaussians-on-slope": "two Gaussian peaks on a slope",
    "three-gaussians": "three Gaussian peaks",
    "lorentzian": "Lorentzian peak",
    "two-lorentzians": "two Lorentzian peaks",
    "three-lorentzians": "three Lorentzian peaks",
    "wave": "wave",
    "wave-on-slope": "wave on a slope",
    "damped-wave": "damped wave",
    "two-waves": "two waves",
    "three-waves": "three waves",
    "power": "power law",
    "power-from-offset": "power law from an offset",
    "logarithm": "logarithm",
    "arrhenius": "Arrhenius curve",
    "antoine": "Antoine curve",
    "parabola": "parabola",
    "reciprocal": "ratio of a constant to a line",
    "line-over-parabola": "ratio of a line to a parabola",
    "ratio-of-parabolas": "ratio of two parabolas",
    "ratio-of-cubics": "ratio of two cubics",
    "plateau": "line with a plateau",
    "threshold": "line from a threshold",
    "broken-line": "broken line",
}


def forms_named(name: str) -> list[Form]:
    """By its short name, or by one that a fitted curve reports. Letter case does not matter."""
    full = NAMES.get(re.sub("[ _]", "-", name.lower()), name).lower()
    if not (forms := [form for form in FORMS if full in form.name.lower().split("|")]):
        hint = suggestion(name.lower(), NAMES)
        raise SymbedError(f"There is no curve {name!r}.{hint} Choose from {', '.join(NAMES)}.")
    # The field's Hill curve has four constants.
    return forms if "EC50" in forms[0].labels else list(with_variants(forms))


def with_variants(forms: Iterable[Form]) -> Iterator[Form]:
    for form in forms:
        yield from filter(None, (form, without_baseline(form)))


def along(form: Form, tree: Tree, column: Tree, x: Floats) -> Tree:
    """Far from 0, as with years, an amplitude or a phase is given at a round origin nearby."""
    low, width = float(x.min()), float(np.ptp(x))
    if not form.starts_anywhere or abs(low) < 2 * width:
        return substitute(tree, {ARGUMENT: column})
    origin = roundest(low - width / 4, low, low)

    def apply(operator: Operator, parts: list[Tree]) -> Tree:
        is_turned = operator.name == "neg" and parts[0] == (ARGUMENT,)
        return call("sub", constant(origin), column) if is_turned else call(operator.name, *parts)

    return substitute(fold(tree, lambda leaf: (leaf,), apply), {ARGUMENT: shifted(column, origin)})


def in_field_order(form: Form, constants: Floats) -> Floats:
    """Of levels by constants: those that can trade places, in the order that the field uses.

    Elimination is slower than absorption. Like parts go by their second constant: the fastest rate,
    or the leftmost peak, is first.
    """
    if form.name == NAMES["absorption"]:
        is_swapped = constants[:, 1:2] < constants[:, 2:]
        return np.where(is_swapped, constants[:, [0, 2, 1]] * [-1, 1, 1], constants)
    numbered = [label for label in form.labels if label[-2:] in (" 1", " 2", " 3")]
    size = sum(label.endswith(" 1") for label in numbered)
    if size < 2 or size == len(numbered) or form.price < 0:
        return constants
    parts = constants[:, : len(numbered)].reshape(len(constants), -1, size)
    parts = np.take_along_axis(parts, np.argsort(parts[:, :, 1:2], axis=1), axis=1)
    return np.hstack([parts.reshape(len(constants), -1), constants[:, len(numbered) :]])


def with_patterns(patterns: Sequence[Tree]) -> Iterator[Form]:
    """The user's own come first, and win a tie."""
    for pattern in patterns:
        labels = [f"constant {n + 1}" for n in range(len(unknowns_of(pattern)))]
        if not roles_in(pattern)[1]:
            pattern, labels = call("mul", (Unknown(),), pattern), ["factor", *labels]
        yield Form("your pattern", call("add", pattern, (Unknown(),)), (*labels, "baseline"), -3)
    yield from FORMS


def without_baseline(form: Form) -> Form | None:
    if form.labels[-1] not in OPTIONAL or form.tree[-2:] != call("add", (Unknown(),)):
        return None
    return form._replace(tree=form.tree[:-2], labels=form.labels[:-1])
