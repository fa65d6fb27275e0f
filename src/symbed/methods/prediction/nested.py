"""The free style's extra step: each feature in turn gives way to its best rewrite."""

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats
from symbed.formula.simplifier import simplify
from symbed.formula.tree import AnyLookup, Tree, columns_of, count_nodes
from symbed.glm.likelihood import standardised
from symbed.glm.rounding import constants_of, set_constants
from symbed.methods.prediction import catalogue, settings
from symbed.methods.prediction.finishing import with_weights
from symbed.methods.prediction.offers import Offers
from symbed.methods.prediction.piece import Piece, effects_in
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.state import Limits, State
from symbed.methods.prediction.task import Task
from symbed.terms.nesting import guarded, rewrites


def nested(search: Search, offers: Offers, state: State, limits: Limits) -> State:
    task, idle = search.task, 0
    rng, state = np.random.default_rng(task.seed), _merged(search, state)
    for _ in range(settings.NESTING_ROUNDS):
        before, partners = state, _partners(search, offers, state, limits)
        roots: list[Piece | None] = [p for p in state.pieces if p.kind != "required"]
        for piece in [*roots, None]:
            if task.is_over or (piece and piece not in state.pieces):
                continue
            places = [state.pieces.index(piece)] if piece else []
            screen = Screen(search.likelihood, search.without(state, places))
            terms = [_rewritable(task, piece)] if piece else partners[: settings.ROOTS]
            found = rewrites(
                [t for t in terms if t], partners, task.rows.read, rng, settings.REWRITES
            )
            for new in _best(task, screen, [*filter(None, terms), *(tree for _, tree in found)]):
                trial = search.shrunk(search.without(state, places, new), limits)
                state = trial if trial.total < state.total and trial.is_within(limits) else state
                if new in state.pieces:
                    break
        state = _merged(search, search.descend(state, offers.pools, limits, 2))
        if (idle := idle + 1 if state.total > before.total - 1 else 0) > 1 or task.is_over:
            break
    return state


def _merged(search: Search, state: State) -> State:
    """With each effect as one piece, whose inner weights are constants that can be rewritten."""
    task, pieces = search.task, list[Piece]()
    coefficients = state.solution.coefficients
    slopes = coefficients[np.abs(coefficients).argmax(axis=0), range(coefficients.shape[1])]
    for effect in effects_in(state.pieces):
        parts = [state.pieces[at] for at in effect]
        has_table = parts[0].kind != "nested" and isinstance(parts[0].tree[0], AnyLookup)
        if parts[0].kind == "required" or not (parts[1:] or has_table):
            pieces += parts
            continue
        values = np.array([task.rows.read(part.tree) for part in parts])
        weights = slopes[effect] / standardised(values, task.rows.weights)[2]
        tree = with_weights(parts, weights, np.abs(weights) / 200 + 1e-300)
        price, ridge = sum(part.price for part in parts), min(part.ridge for part in parts)
        pieces.append(Piece(tree, "nested", tree, price, 2, ridge))
    merged = search.fit(pieces, state)
    return merged if merged.total < np.inf else state


def _partners(search: Search, offers: Offers, state: State, limits: Limits) -> list[Tree]:
    """What would help most by itself or in the model's place, and what the model reads already."""
    task = search.task
    screens = Screen(search.likelihood, state), Screen(search.likelihood, search.empty)
    indexes = offers.suited(search, state, limits, True, ("index",))
    ranked = []
    for pool in (indexes, offers.atoms, *offers.pools[2:]):
        for screen in screens if pool.pieces else ():
            gains = screen.gains(pool.values, pool.ridges + search.ridge, pool)[0] - pool.prices
            firsts = {pool.pieces[at].owner: pool.pieces[at] for at in np.argsort(gains)[-200:]}
            order = {
                piece: gain
                for piece, gain in zip(pool.pieces, gains, strict=True)
                if firsts.get(piece.owner) is piece
            }
            ranked += list(
                enumerate(sorted(order, key=lambda piece: -order[piece])[: settings.PARTNERS])
            )
    used = {name for piece in state.pieces for name in piece.columns}
    lines = [p for p in offers.atoms.pieces if p.columns and p.columns <= used]
    pieces = [piece for _, piece in sorted(ranked, key=lambda pair: pair[0])]
    pieces = [p for p in pieces if not isinstance(p.tree[0], AnyLookup)]
    return [
        tree
        for piece in (*pieces, *lines, *lines, *state.pieces)
        if (tree := _rewritable(task, piece))
    ]


def _rewritable(task: Task, piece: Piece) -> Tree:
    """Empty for a balance, which once rewritten would change with a row's total."""
    reads_parts = not {*columns_of(piece.tree)}.isdisjoint(task.training.part_names)
    return () if reads_parts else guarded(piece.tree)


def _piece(task: Task, tree: Tree) -> Piece:
    """Its price is roughly the length of its description."""
    leaves = {node for node in tree if columns_of((node,))}
    tables = sum(len(node.table) for node in leaves if isinstance(node, AnyLookup))
    extra = settings.NESTED_NODE * (count_nodes(tree) - 1 + tables) + task.naming * (
        len(leaves) - 1
    )
    return task.piece(tree, "nested", extra)


def _best(task: Task, screen: Screen, trees: list[Tree]) -> list[Piece]:
    """The most promising few, once their constants are tuned."""

    def ranked(options: list[Tree]) -> list[Piece]:
        pool = catalogue.pool_of(
            task, (_piece(task, tree) for tree in dict.fromkeys(options) if columns_of(tree))
        )
        if not pool.pieces:
            return []
        values = screen.gains(pool.values, pool.ridges + 1e-3, pool)[0] - pool.prices
        return [
            pool.pieces[at] for at in np.argsort(-values, kind="stable") if np.isfinite(values[at])
        ]

    task.moves += len(trees) // 10
    best = [piece.tree for piece in ranked(trees)[: settings.TUNED]]
    return ranked(
        [simplify(_tuned(task, screen, tree)) for tree in dict.fromkeys([trees[0], *best])]
        if trees
        else []
    )[:2]


def _tuned(task: Task, screen: Screen, tree: Tree) -> Tree:
    """By Gauss and Newton: the slopes by its constants are weighed beside the term itself."""

    def gain_of(values: Floats) -> float:
        standard = standardised(np.nan_to_num(values)[None], task.rows.weights)[0]
        return float(screen.gains(standard.astype(np.float32), 1e-3)[0][0])

    def values_at(constants: Floats) -> Floats:
        return task.rows.read(set_constants(tree, constants.tolist()))

    constants, values = np.array(constants_of(tree)), task.rows.read(tree)
    with np.errstate(all="ignore"):
        gain = gain_of(values)
        for _ in range(settings.TUNING_STEPS * bool(len(constants))):
            nudges = np.diag(1e-3 * np.abs(constants) + 1e-12)
            moves = (values_at(constants + nudge) - values for nudge in nudges)
            if not np.isfinite(slopes := np.array([values, *moves])).all():
                break
            standard, _, spreads = standardised(slopes, task.rows.weights)
            output = int(np.abs(screen.falls @ standard[0]).argmax())
            falls, hessian = screen.quadratic(standard, output)
            damping = np.diag(np.append(1e-6, np.full(len(constants), 1e-3))) * (
                hessian[0, 0] + 1e-9
            )
            weights = np.linalg.lstsq(hessian + damping, falls)[0] / spreads
            step = np.nan_to_num(weights[1:] / weights[0]) @ nudges
            options = (
                np.array([to_digits(n, 3) for n in constants + step * size]) for size in (1, 0.3)
            )
            for option in (option for option in options if np.isfinite(option).all()):
                if (found := gain_of(moved := values_at(option))) > gain + 0.01:
                    constants, values, gain = option, moved, found
                    break
            else:
                break
    return set_constants(tree, constants.tolist())
