"""The free style's terms: random mutations of each term that is in, with their constants tuned."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import pairwise

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Constant, Expandable, Node, Tree, call, columns_of, count_nodes
from symbed.glm.likelihood import standardise
from symbed.methods.prediction.penalty import Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.pools import Pool
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.stepwise import Source
from symbed.methods.prediction.term import Term
from symbed.nonlinear.constants import constants_of, set_constants
from symbed.terms.nesting import rewrites

# The mutations of a term in one try, which is several for each pattern.
_REWRITES = 150
_GUARDED: dict[Node, Node] = {
    call(name)[0]: call(safe)[0]
    for name, safe in (
        ("quotient", "div"),
        ("sqrt", "sqrtabs"),
        ("log", "logabs"),
        ("exp", "expcap"),
    )
}


class Nested:
    """A proposer. A term's partners in a rewrite come from the `pools`, and from the model."""

    def __init__(self, problem: Problem, pools: Sequence[Pool], seed: int) -> None:
        self._problem, self._pools = problem, pools
        self._rng = np.random.default_rng(seed)

    def __call__(self, screen: Screen) -> Iterator[Source]:
        fit, null = screen.fit, screen.without(screen.fit.optional)
        promising, used = list[Term](), list[Term]()
        for pool in self._pools:
            promising += pool.best(screen, is_penalised=False) + pool.best(null, is_penalised=False)
            used += [term for term in pool.terms if term.columns and term.columns <= fit.columns]
        # The model's columns are listed twice, to be drawn more often.
        partners = self._rewritable([*used, *promising, *used, *fit.terms])
        if partners:
            for subject in [*(fit.terms[index].subject for index in fit.optional), None]:
                yield partial(self._best, subject, partners)

    def _rewritable(self, terms: Sequence[Term]) -> list[Tree]:
        """Without tables, and without balances, which would then change with a row's total."""
        parts, trees = set(self._problem.training.part_names), []
        for term in terms:
            has_table = any(isinstance(node, Expandable) for node in term.tree)
            if not has_table and parts.isdisjoint(columns_of(term.tree)):
                trees.append(with_guards(term.tree))
        return [tree for tree in trees if tree]

    def _best(self, subject: Hashable, partners: list[Tree], screen: Screen) -> list[Term]:
        """Mutations of the term of this subject or, if there is none, of the first partners."""
        problem, old = self._problem, screen.fit.indices_of(subject)
        parents = self._rewritable([screen.fit.terms[n] for n in old]) if old else partners[:10]
        if not parents:
            return []
        rest = screen.without(old)
        mutations = rewrites(parents, partners, problem.read, self._rng, _REWRITES)
        promising = self._pool(subject, [tree for _, tree in mutations]).best(rest)
        starts = dict.fromkeys([parents[0], *(term.tree for term in promising)])
        tuned = [simplify(_tune_constants(problem, rest, tree)) for tree in starts]
        return self._pool(subject, tuned).best(rest)[:2]

    def _pool(self, subject: Hashable, trees: list[Tree]) -> Pool:
        """A node costs a nat, and each further column its name."""
        problem, terms = self._problem, []
        for tree in filter(columns_of, dict.fromkeys(trees)):
            n_leaves = len({node for node in tree if columns_of((node,))})
            nats = count_nodes(tree) - 1 + problem.penalty.per_column * (n_leaves - 1)
            terms.append(problem.term(tree, Description(nats), subject))
        return Pool(problem, terms)


def with_guards(tree: Tree) -> Tree:
    """The tree with operators that have a value anywhere, as no floor protects a mutated part.

    It is empty if there is no such form, as for a fractional power.
    """
    for exponent, node in pairwise(tree):
        if (node,) == call("pow") and (
            not isinstance(exponent, Constant) or exponent.value % 1 or exponent.value < 0
        ):
            return ()
    return tuple(_GUARDED.get(node, node) for node in tree)


def _tune_constants(problem: Problem, screen: Screen, tree: Tree) -> Tree:
    """A few damped Gauss-Newton steps, with derivatives by finite differences."""

    def gain_of(values: Floats) -> float:
        standard = standardise(np.nan_to_num(values)[None], problem.weights)[0]
        return float(screen.gains(screen.moments(standard), 1e-3)[0])

    def values_at(constants: Floats) -> Floats:
        return problem.read(set_constants(tree, constants.tolist()))

    if not len(constants := np.array(constants_of(tree))):
        return tree
    values = problem.read(tree)
    with np.errstate(all="ignore"):
        gain = gain_of(values)
        for _ in range(3):
            nudges = np.diag(1e-3 * np.abs(constants) + 1e-12)
            changes = (values_at(constants + nudge) - values for nudge in nudges)
            if not np.isfinite(jacobian := np.array([values, *changes])).all():
                break
            # The term and its derivatives are fitted together, and their ratios give the step.
            standard, _, spreads = standardise(jacobian, problem.weights)
            output = int(np.abs(screen.residuals @ standard[0]).argmax())
            gradient, hessian = screen.quadratic(standard, output)
            damping = np.append(1e-6, np.full(len(constants), 1e-3)) * (hessian[0, 0] + 1e-9)
            slopes = np.linalg.lstsq(hessian + np.diag(damping), gradient)[0] / spreads
            step = np.nan_to_num(slopes[1:] / slopes[0]) @ nudges
            for share in (1, 0.3):
                trial = np.array([to_digits(value, 3) for value in constants + step * share])
                if not np.isfinite(trial).all():
                    continue
                if (new_gain := gain_of(new_values := values_at(trial))) > gain + 0.01:
                    constants, values, gain = trial, new_values, new_gain
                    break
            else:
                break
    return set_constants(tree, constants.tolist())
