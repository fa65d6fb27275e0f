"""The usual curves, as patterns in `x`. A new one is one line."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from symbed.errors import SymbedError, suggestion
from symbed.formula.digits import roundest_between
from symbed.formula.operators import Floats, Operator
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Tree, Unknown, call, constant, fold, substitute, unknowns_of
from symbed.methods.laws import settings
from symbed.nonlinear.guesses import roles_in
from symbed.terms.origin import shift_origin
from symbed.terms.patterns import ARGUMENT


class Form(NamedTuple):
    # After a bar comes its name where the first constant is negative.
    name: str
    tree: Tree
    # What each `?` is called. A last "plateau" or "baseline" is dropped if the data do without it.
    labels: tuple[str, ...]
    # In nats: positive for a curve that is rare or mimics others, and negative for the user's.
    penalty: float = 0.0
    # Whether moving the origin of `x` only changes its amplitudes and phases.
    is_shift_invariant: bool = False

    @property
    def names(self) -> list[str]:
        return self.name.split("|")

    def name_for(self, first_constant: float) -> str:
        return self.names[-1 if first_constant < 0 else 0]

    @property
    def is_users(self) -> bool:
        return self.penalty < 0

    @property
    def is_periodic(self) -> bool:
        return any(label.startswith("angular frequency") for label in self.labels)

    @property
    def is_descriptive(self) -> bool:
        """Whether it can follow almost any smooth target, so that a close fit is no law."""
        return self.name.startswith(("ratio of a line", "ratio of two", "broken line"))

    @property
    def variants(self) -> "list[Form]":
        """The form itself, and then the form without its baseline, if it has one."""
        has_baseline = self.labels[-1] in ("plateau", "baseline")
        if has_baseline and self.tree[-2:] == call("add", (Unknown(),)):
            return [self, self._replace(tree=self.tree[:-2], labels=self.labels[:-1])]
        return [self]


def _form(
    name: str, term: str, labels: str, penalty: float = 0.0, times: int = 1, plus: str = ""
) -> Form:
    """The sum of `term` so many `times`. `plus` labels an added constant, or a slope and that."""
    terms, all_labels = [term] * times, labels.split(", ")
    if times > 1:
        all_labels = [f"{label} {n + 1}" for n in range(times) for label in all_labels]
    for label in plus.split(", ") if plus else []:
        terms.append("?*x" if label == "slope" else "?")
        all_labels.append(label)
    tree = parse_tree(" + ".join(terms), [], [ARGUMENT.name], takes_unknowns=True)
    is_shift_invariant = term.startswith(("?*exp(-x/?)", "?*exp(x/?)", "?*cos("))
    return Form(name, tree, tuple(all_labels), penalty, is_shift_invariant)


_DECAY = "?*exp(-x/?)", "amplitude, time constant"
_GAUSS = "?*exp(-((x - ?)/?)^2/2)", "height, centre, width (SD)"
_LORENTZ = "?/(1 + ((x - ?)/?)^2)", "height, centre, half width"
_SATURATION = "?*x/(? + x)", "maximum (Vmax), half-saturation (Km)"
_WAVE = "?*cos(?*x + ?)", "amplitude, angular frequency, phase"
_LOGISTIC, _HILL = "height, midpoint, width", "height, EC50, Hill slope"
_SLOPED = "slope, baseline"

# The straight line is no curve, but each must beat it.
LINE = _form("straight line", "?*x", "slope", 1.5, plus="baseline")
FORMS = (
    LINE,
    _form("exponential decay|exponential approach", *_DECAY, plus="plateau"),
    _form("exponential approach", "?*(1 - exp(-x/?))", "plateau, time constant"),
    _form("exponential growth", "?*exp(x/?)", "amplitude, growth time", plus="baseline"),
    _form(
        "exponential decay with two rates|exponential approach with two rates",
        *_DECAY,
        times=2,
        plus="plateau",
    ),
    _form(
        "exponential decay with three rates|exponential approach with three rates",
        *_DECAY,
        times=3,
        plus="plateau",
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
        plus="plateau",
    ),
    _form("saturation (Michaelis-Menten)", *_SATURATION),
    _form("saturation on a baseline", *_SATURATION, 3, plus="start"),
    _form(
        "logistic curve|falling logistic curve",
        "?/(1 + exp((? - x)/?))",
        _LOGISTIC,
        plus="baseline",
    ),
    _form(
        "falling logistic curve|logistic curve",
        "?/(1 + exp((x - ?)/?))",
        _LOGISTIC,
        plus="baseline",
    ),
    _form("Hill curve|falling Hill curve", "?/(1 + (?/x)^?)", _HILL, 1.5, plus="baseline"),
    # This is the same curve, written so that it is defined at a dose of 0.
    _form("Hill curve|falling Hill curve", "?*(1 - 1/(1 + (x/?)^?))", _HILL, 1.7, plus="baseline"),
    _form("falling Hill curve|Hill curve", "?/(1 + (x/?)^?)", _HILL, 1.5, plus="baseline"),
    _form(
        "Gompertz curve",
        "?*exp(-exp((? - x)/?))",
        "height, steepest point, width",
        0.5,
        plus="baseline",
    ),
    _form("Gaussian peak|Gaussian dip", *_GAUSS, 0.5, plus="baseline"),
    _form("Gaussian peak on a slope|Gaussian dip on a slope", *_GAUSS, 1, plus=_SLOPED),
    _form("two Gaussian peaks", *_GAUSS, 1, times=2, plus="baseline"),
    _form("two Gaussian peaks on a slope", *_GAUSS, 1, times=2, plus=_SLOPED),
    _form("three Gaussian peaks", *_GAUSS, 1, times=3, plus="baseline"),
    _form("Lorentzian peak|Lorentzian dip", *_LORENTZ, 1, plus="baseline"),
    _form("two Lorentzian peaks", *_LORENTZ, 1, times=2, plus="baseline"),
    _form("three Lorentzian peaks", *_LORENTZ, 1, times=3, plus="baseline"),
    _form("wave", *_WAVE, 1, plus="baseline"),
    _form("wave on a slope", *_WAVE, 1, plus=_SLOPED),
    _form(
        "damped wave",
        "?*exp(-x/?)*cos(?*x + ?)",
        "amplitude, time constant, angular frequency, phase",
        1,
        plus="baseline",
    ),
    _form("two waves", *_WAVE, 1, times=2, plus="baseline"),
    _form("three waves", *_WAVE, 1, times=3, plus="baseline"),
    _form("power law", "?*x^?", "factor, exponent", 1, plus="baseline"),
    _form("power law from an offset", "?*(x + ?)^?", "factor, offset, exponent", 2),
    _form("logarithm", "?*log(x)", "slope", 2, plus="baseline"),
    _form("Arrhenius curve", "?*exp(-?/x)", "factor, activation temperature (Ea/R)", 0.5),
    _form("Antoine curve", "?*exp(-?/(x + ?))", "factor, B, C", 2),
    _form("parabola", "?*(x - ?)^2", "curvature, vertex", 1, plus="baseline"),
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
    _form("line with a plateau", "?*min(x, ?)", "slope, break", 1, plus="baseline"),
    _form("line from a threshold", "?*max(x - ?, 0)", "slope, break", 1, plus="baseline"),
    _form("broken line", "?*max(x - ?, 0)", "change of slope, break", 1, plus=_SLOPED),
)
# The labels of the constants that are powers.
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
    """The forms with this short name, or that a fitted curve reports by it, in any letter case."""
    full_name = NAMES.get(re.sub("[ _]", "-", name.lower()), name).lower()
    forms = [form for form in FORMS if full_name in map(str.lower, form.names)]
    if not forms:
        hint = suggestion(name.lower(), NAMES)
        raise SymbedError(f"There is no curve {name!r}.{hint} Choose from {', '.join(NAMES)}.")
    # The field's Hill curve has four constants, so it keeps its baseline.
    return forms if "EC50" in forms[0].labels else with_variants(forms)


def with_variants(forms: Iterable[Form]) -> list[Form]:
    return [variant for form in forms for variant in form.variants]


def form_of_pattern(pattern: Tree) -> Form:
    """A user's pattern with a baseline, and with a factor if it has no linear constant."""
    labels = [f"constant {n + 1}" for n in range(len(unknowns_of(pattern)))]
    if not roles_in(pattern)[1]:
        pattern, labels = call("mul", (Unknown(),), pattern), ["factor", *labels]
    tree = call("add", pattern, (Unknown(),))
    return Form("your pattern", tree, (*labels, "baseline"), penalty=-settings.STRONG_LEAD)


def tree_along(form: Form, column: Tree, x: Floats) -> Tree:
    """The form in a column with the values `x`.

    Far from 0, as with years, an amplitude or a phase is given at a round origin nearby.
    """
    low, width = float(x.min()), float(np.ptp(x))
    if not form.is_shift_invariant or abs(low) < 2 * width:
        return substitute(form.tree, {ARGUMENT: column})
    origin = roundest_between(low - width / 4, low, low)

    def rewrite_negation(operator: Operator, operands: list[Tree]) -> Tree:
        if operator.name == "neg" and operands[0] == (ARGUMENT,):
            return call("sub", constant(origin), column)
        return call(operator.name, *operands)

    tree = fold(form.tree, lambda leaf: (leaf,), rewrite_negation)
    return substitute(tree, {ARGUMENT: shift_origin(column, origin)})


def in_field_order(form: Form, constants: Floats) -> Floats:
    """Puts interchangeable constants in the field's order. `constants` is levels by constants.

    Elimination is slower than absorption. Repeated terms go by their second constant, so that the
    fastest rate, or the leftmost peak, is first.
    """
    if form.name == NAMES["absorption"]:
        is_swapped = constants[:, 1:2] < constants[:, 2:]
        return np.where(is_swapped, constants[:, [0, 2, 1]] * [-1, 1, 1], constants)
    n_repeated = sum(label.endswith((" 1", " 2", " 3")) for label in form.labels)
    if not n_repeated or form.is_users:
        return constants
    per_term = sum(label.endswith(" 1") for label in form.labels)
    terms = constants[:, :n_repeated].reshape(len(constants), -1, per_term)
    terms = np.take_along_axis(terms, np.argsort(terms[:, :, 1:2], axis=1), axis=1)
    return np.hstack([terms.reshape(len(constants), -1), constants[:, n_repeated:]])
