"""The terms that do not depend on a fit: columns, empty cells, codes, windows, scales, groups."""

from collections.abc import Iterator

from symbed.formula.algebra import Summand
from symbed.formula.tree import Column, Missing, Statistic, Tree, call, constant
from symbed.methods.prediction.description import MEMBER, Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.pools import Pool
from symbed.methods.prediction.term import Term
from symbed.tables.ordering import CURVE, smoothness
from symbed.terms.families import Family
from symbed.terms.rotation import principal_scores
from symbed.terms.scales import found_scales
from symbed.terms.windows import curvatures, windows

# A level, a code or an empty cell needs this many rows to be judged.
FEWEST_ROWS = 3
# The most windows of a sequence, for each statistic, and their fewest columns.
_WINDOWS, _NARROWEST = 700, 4


def lines(problem: Problem) -> Pool:
    names = [name for name in problem.survey.names if problem.survey.is_amount(name)]
    columns: list[Tree] = [(Column(name),) for name in names]
    terms = (problem.term(tree, subject=problem.subject_of(tree)) for tree in columns)
    return Pool(problem, terms, may_spike=True)


def indicators(problem: Problem) -> Iterator[Term]:
    """Of special codes, and of empty cells."""
    trees = [
        call("eq", (Column(name),), constant(code))
        for name, codes in problem.survey.special_codes.items()
        for code in codes
    ]
    for column in problem.training.columns:
        if column.is_usable and column.n_missing and len(column.levels) != 1:
            trees.append((Missing(column.name),))
    for tree in (tree for tree in trees if problem.read(tree).sum() >= FEWEST_ROWS):
        yield problem.term(tree, Description(0.5))


def window_discount(problem: Problem) -> float:
    """The windows of a smooth curve repeat each other, and their ridge already curbs luck."""
    survey, values = problem.survey, problem.training.values
    are_curves = all(smoothness(values, run) > CURVE for run in survey.sequences)
    return problem.code.naming + 2 if survey.noise.sizes and are_curves else 0.0


def window_pool(problem: Problem) -> Pool:
    names = [n for n in ("mean", "slope", "std") if problem.request.allows((Statistic(n, ("",)),))]
    kinds, runs = [(name, ()) for name in names], problem.survey.sequences
    return _pool_of(problem, windows(problem.training, runs, kinds, _WINDOWS, narrowest=_NARROWEST))


def curvature_pool(problem: Problem) -> Pool:
    """A band shows in the curvature, whatever the baseline's level and tilt."""
    slope = (Statistic("slope", ("",)),)
    runs = problem.survey.sequences if problem.request.allows(call("sub", slope, slope)) else []
    return _pool_of(problem, curvatures(problem.training, runs, _WINDOWS, _NARROWEST))


def _pool_of(problem: Problem, families: list[Family]) -> Pool:
    description = Description(1 - window_discount(problem))
    trees = (family.tree(place) for family in families for place in range(len(family.costs)))
    values = (row for family in families for row in family.compute(problem.training.values))
    return Pool(problem, [problem.term(tree, description) for tree in trees], values)


def scales(problem: Problem) -> Iterator[Term]:
    """Signed means of columns that rise and fall together, whatever the target does."""
    survey, counts = problem.survey, (1, 2, 3, 5, 8)
    if not survey.is_wide or len(survey.names) > 1000 or survey.sequences:
        return
    standard = survey.members.standard[:, :1000]
    for scale in found_scales(standard, principal_scores(standard.T, counts[-1]).T, counts):
        if len(scale.places) > 2:
            # Its members were picked without a look at the target.
            description = Description(1 + MEMBER.nats / 3 * len(scale.places))
            yield problem.term(survey.members.mean(*scale), description)


def dimensionless_groups(problem: Problem) -> Iterator[Term]:
    """Of positive columns whose units are known, and their logarithms."""

    def factors(powers: dict[str, int], side: int) -> Iterator[Tree]:
        for name, power in powers.items():
            if side * power > 1:
                yield call("pow", (Column(name),), constant(side * power))
            elif side * power > 0:
                yield (Column(name),)

    names = [name for name in problem.survey.names if problem.survey.lows[name] > 0]
    for powers in (group for group in problem.request.units.groups(names) if len(group) > 1):
        tree = Summand(1.0, tuple(factors(powers, 1)), tuple(factors(powers, -1))).tree
        yield from (problem.term(each, Description(0.5)) for each in (tree, call("log", tree)))
