"""The free style's terms: random rewrites of each term that is in, with their constants tuned."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Expandable, Tree, columns_of, count_nodes
from symbed.glm.likelihood import standardised
from symbed.methods.prediction.description import Description
from symbed.methods.prediction.problem import Problem
from symbed.methods.prediction.proposers.pools import Pool
from symbed.methods.prediction.screen import Screen
from symbed.methods.prediction.stepwise import Source
from symbed.methods.prediction.term import Term
from symbed.nonlinear.constants import constants_of, set_constants
from symbed.terms.nesting import guarded, rewrites

# The rewrites of a term in one try, and the partners from each pool.
_REWRITES, _PARTNERS = 150, 6


class Nested:
    """A proposer. A term's partners in a rewrite come from the `pools`, and from the model."""

    def __init__(self, problem: Problem, pools: Sequence[Pool], seed: int) -> None:
        self._problem, self._pools = problem, [pool for pool in pools if pool.terms]
        self._rng = np.random.default_rng(seed)

    def __call__(self, screen: Screen) -> Iterator[Source]:
        terms = screen.fit.terms
        used = frozenset().union(*(term.columns for term in terms))
        empty = screen.without([n for n, term in enumerate(terms) if not term.is_required])
        partners = [
            pool.terms[place]
            for pool in self._pools
            for each in (screen, empty)
            for place in np.argsort(-pool.gains(each), kind="stable")[:_PARTNERS]
        ]
        lines = [t for pool in self._pools for t in pool.terms if t.columns and t.columns <= used]
        trees = [tree for t in (*lines, *partners, *lines, *terms) if (tree := self._rewritable(t))]
        if trees:
            for term in (*(term for term in terms if not term.is_required), None):
                yield partial(self._best, term and term.subject, trees)

    def _rewritable(self, term: Term) -> Tree:
        """Empty for a table, and for a balance, which would then change with a row's total."""
        reads_parts = not {*columns_of(term.tree)}.isdisjoint(self._problem.training.part_names)
        has_table = any(isinstance(node, Expandable) for node in term.tree)
        return () if reads_parts or has_table else guarded(term.tree)

    def _best(self, subject: object, partners: list[Tree], screen: Screen) -> list[Term]:
        """Rewrites of the term of this subject or, if there is none, of its partners."""
        problem, places = self._problem, screen.places_of(subject)
        roots = [self._rewritable(screen.fit.terms[place]) for place in places] or partners[:10]
        if not (roots := [root for root in roots if root]):
            return []
        rest = screen.without(places)
        options = [
            tree for _, tree in rewrites(roots, partners, problem.read, self._rng, _REWRITES)
        ]
        promising = self._pool(subject, options).best(rest)
        starts = dict.fromkeys([roots[0], *(term.tree for term in promising)])
        tuned = [simplify(_tuned(problem, rest, tree)) for tree in starts]
        return self._pool(subject, tuned).best(rest)[:2]

    def _pool(self, subject: object, trees: list[Tree]) -> Pool:
        """A node costs a nat, and each further column its name."""
        problem, terms = self._problem, []
        for tree in (tree for tree in dict.fromkeys(trees) if columns_of(tree)):
            n_leaves = len({node for node in tree if columns_of((node,))})
            nats = count_nodes(tree) - 1 + problem.code.naming * (n_leaves - 1)
            terms.append(problem.term(tree, Description(nats), subject))
        return Pool(problem, terms)


def _tuned(problem: Problem, screen: Screen, tree: Tree) -> Tree:
    """By Gauss and Newton: the slopes by its constants are weighed beside the term itself."""

    def gain_of(values: Floats) -> float:
        standard = standardised(np.nan_to_num(values)[None], problem.weights)[0]
        return float(screen.gains(screen.moments(standard), 1e-3)[0])

    def values_at(constants: Floats) -> Floats:
        return problem.read(set_constants(tree, constants.tolist()))

    constants, values = np.array(constants_of(tree)), problem.read(tree)
    with np.errstate(all="ignore"):
        gain = gain_of(values)
        for _ in range(3 if len(constants) else 0):
            nudges = np.diag(1e-3 * np.abs(constants) + 1e-12)
            moves = (values_at(constants + nudge) - values for nudge in nudges)
            if not np.isfinite(jacobian := np.array([values, *moves])).all():
                break
            standard, _, spreads = standardised(jacobian, problem.weights)
            output = int(np.abs(screen.gradients @ standard[0]).argmax())
            slopes, hessian = screen.quadratic(standard, output)
            damping = np.append(1e-6, np.full(len(constants), 1e-3)) * (hessian[0, 0] + 1e-9)
            weights = np.linalg.lstsq(hessian + np.diag(damping), slopes)[0] / spreads
            step = np.nan_to_num(weights[1:] / weights[0]) @ nudges
            options = (np.array([to_digits(n, 3) for n in constants + step * s]) for s in (1, 0.3))
            for option in (option for option in options if np.isfinite(option).all()):
                if (new_gain := gain_of(moved := values_at(option))) > gain + 0.01:
                    constants, values, gain = option, moved, new_gain
                    break
            else:
                break
    return set_constants(tree, constants.tolist())
