"""The terms that do not depend on a fit: columns, empty cells, codes, windows, scales, groups."""

from collections.abc import Iterator, Sequence
from itertools import product

from symbed.formula.algebra import Summand
from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Column, Missing, Statistic, Tree, call, constant
from symbed.methods.prediction.codes import FEWEST_ROWS
from symbed.methods.prediction.penalty import MEMBER, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.pools import Pool
from symbed.methods.prediction.term import Term
from symbed.tables.ordering import CURVE, smoothness
from symbed.tables.training import Training
from symbed.terms.rotation import principal_scores
from symbed.terms.scales import find_scales
from symbed.terms.windows import WIDTHS, least_width, window_family, window_starts, windows

# The most windows for each statistic, which limits the time; and their fewest columns, as a
# narrower one would follow the noise of single readings.
_WINDOWS, _NARROWEST = 700, 4


def lines(problem: Problem) -> Pool:
    names = [name for name in problem.survey.names if problem.survey.is_amount(name)]
    columns: list[Tree] = [(Column(name),) for name in names]
    terms = (problem.term(tree, subject=problem.subject_of(tree)) for tree in columns)
    return Pool(problem, terms, may_spike=True)


def indicators(problem: Problem) -> Iterator[Term]:
    """The indicators of special codes, and of empty cells."""
    trees = [
        call("eq", (Column(name),), constant(code))
        for name, codes in problem.survey.special_codes.items()
        for code in codes
    ]
    for column in problem.training.columns:
        if column.is_usable and column.n_missing and len(column.levels) != 1:
            trees.append((Missing(column.name),))
    for tree in trees:
        if problem.read(tree).sum() >= FEWEST_ROWS:
            yield problem.term(tree, Description(0.5))


def window_discount(problem: Problem) -> float:
    """The nats taken off a smooth curve's windows, which repeat each other and have a ridge."""
    survey, values = problem.survey, problem.training.values
    are_curves = all(smoothness(values, run) > CURVE for run in survey.sequences)
    return problem.penalty.per_column + 2 if survey.noise.sizes and are_curves else 0.0


def window_pool(problem: Problem, discount: float) -> Pool:
    training, runs = problem.training, problem.survey.sequences
    names = [n for n in ("mean", "slope", "std") if problem.request.allows((Statistic(n, ("",)),))]
    families = windows(training, runs, [(name, ()) for name in names], _WINDOWS, _NARROWEST)
    trees = [family.tree(index) for family in families for index in range(len(family.costs))]
    values = (row for family in families for row in family.compute(training.values))
    return Pool(problem, [problem.term(tree, Description(1 - discount)) for tree in trees], values)


def curvature_pool(problem: Problem, discount: float) -> Pool:
    """A band shows in the curvature, whatever the baseline's level and tilt."""
    slope = (Statistic("slope", ("",)),)
    runs = problem.survey.sequences if problem.request.allows(call("sub", slope, slope)) else []
    values = dict(curvatures(problem.training, runs))
    terms = [problem.term(tree, Description(1 - discount)) for tree in values]
    return Pool(problem, terms, values.values())


def curvatures(training: Training, runs: Sequence[Ints]) -> Iterator[tuple[Tree, Floats]]:
    """The slope of a window less that of the one before it, with which it shares an end."""
    least = least_width(runs, _WINDOWS, _NARROWEST)
    for run, width in product(runs, sorted(WIDTHS)):
        if least <= width and 2 * width - 1 <= len(run):
            starts = window_starts(run, 2 * width - 1, width // 2)
            before = window_family(training, "slope", starts, width)
            after = window_family(training, "slope", starts + width - 1, width)
            changes = after.compute(training.values) - before.compute(training.values)
            for index, values in enumerate(changes):
                yield call("sub", after.tree(index), before.tree(index)), values


def scales(problem: Problem) -> Iterator[Term]:
    """Signed means of columns that rise and fall together, whatever the target does."""
    survey, counts = problem.survey, (1, 2, 3, 5, 8)
    if not survey.is_wide or len(survey.names) > 1000 or survey.sequences:
        return
    standard = survey.members.standard[:, :1000]
    for scale in find_scales(standard, principal_scores(standard.T, counts[-1]).T, counts):
        if len(scale.indices) > 2:
            # Its members were picked without a look at the target.
            description = Description(1 + MEMBER.nats / 3 * len(scale.indices))
            yield problem.term(survey.members.mean(*scale), description)


def dimensionless_groups(problem: Problem) -> Iterator[Term]:
    """Buckingham's groups of the positive columns whose units are known, and their logarithms."""

    def factors(powers: dict[str, int], side: int) -> Iterator[Tree]:
        for name, power in powers.items():
            if side * power > 1:
                yield call("pow", (Column(name),), constant(side * power))
            elif side * power > 0:
                yield (Column(name),)

    names = [name for name in problem.survey.names if problem.survey.lows[name] > 0]
    for powers in problem.request.units.groups(names):
        if len(powers) > 1:
            group = Summand(1.0, tuple(factors(powers, 1)), tuple(factors(powers, -1))).tree
            for tree in (group, call("log", group)):
                yield problem.term(tree, Description(0.5))
