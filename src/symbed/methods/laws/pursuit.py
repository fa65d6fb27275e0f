"""Picks a few of many candidates for a least-squares fit: a beam search with swaps."""

import math
from typing import Any, NamedTuple

import numpy as np

from symbed.formula.operators import Floats


class Pick(NamedTuple):
    # The loss, less that without any candidate, plus the prices.
    total: float
    places: tuple[int, ...]


def basis_of(rows: Floats) -> Floats:
    """Orthonormal rows with the same span."""
    units = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-300)
    _, sizes, right = np.linalg.svd(units, full_matrices=False)
    return right[sizes > 1e-8]


def pursue(
    candidates: Any, prices: Floats, target: Floats, base: Floats, depth: int, beam: int
) -> list[Pick]:
    """The best sets of each size. `base` is in every fit. The float32 `candidates` are spent."""
    basis, n = basis_of(base) if len(base) else base, len(target)
    whole = np.einsum("ij,ij->i", candidates, candidates)
    single = basis.astype(np.float32)
    for start in range(0, len(candidates) * bool(len(basis)), 1000):
        block = candidates[start : start + 1000]
        block -= block @ single.T @ single
    lengths = np.einsum("ij,ij->i", candidates, candidates)
    lengths = np.where(lengths > 1e-9 * whole + 1e-30, lengths, np.inf).astype(np.float32)
    rest = target - basis @ target @ basis
    first = float(rest @ rest) + 1e-12 * float(target @ target) + 1e-300
    rest, costs = rest / math.sqrt(first), prices.astype(np.float32)
    totals: dict[frozenset[int], float] = {frozenset(): 0.0}
    expanded: set[frozenset[int]] = set()

    def expand(parents: list[frozenset[int]]) -> None:
        parents = [own for own in dict.fromkeys(parents) if own not in expanded]
        expanded.update(parents)
        probes = []
        for own in parents:
            axes = np.linalg.qr(candidates[sorted(own)].T.astype(float))[0].T
            probes.append(np.vstack([axes, rest - axes @ rest @ axes]))
        if not parents:
            return
        products = np.vstack(probes).astype(np.float32) @ candidates.T
        ends = np.cumsum([len(own) for own in probes])[:-1]
        for own, probe, block in zip(parents, probes, np.split(products, ends), strict=True):
            left, error = lengths - (block[:-1] ** 2).sum(axis=0), float(probe[-1] @ probe[-1])
            gains = block[-1] ** 2 / np.where(left > 1e-5 * lengths, left, np.inf)
            errors = np.maximum(error - gains, 1e-5 * error) + np.float32(1e-10)
            # Each fitted weight takes a row's worth of evidence.
            scores = max(n - len(basis) - len(own) - 1, 1) / 2 * np.log(errors) + costs
            spent = prices[sorted(own)].sum()
            totals[own] = max(n - len(basis) - len(own), 1) / 2 * math.log(error + 1e-10) + spent
            for at in np.argpartition(scores, min(beam, len(scores) - 1))[:beam].tolist():
                if gains[at] > 0:
                    totals.setdefault(own | {at}, float(scores[at] + spent))

    def best(size: int) -> list[frozenset[int]]:
        return sorted((own for own in totals if len(own) == size), key=totals.__getitem__)[:beam]

    for size in range(1, min(depth, (n - len(basis)) // 3) + 1 if len(candidates) else 0):
        expand(best(size - 1))
        for _ in range(3 if size > 1 else 0):
            expand([own - {at} for own in best(size)[: 1 + beam // 2] for at in sorted(own)])
        lowest = [min((totals[own] for own in best(count)), default=0) for count in range(size + 1)]
        if size > 2 and lowest[-1] > lowest[-2] > lowest[-3]:
            break
    picks = [
        Pick(totals[own], tuple(sorted(own))) for size in range(depth + 1) for own in best(size)
    ]
    return sorted(picks)


def shortlist(picks: list[Pick], count: int) -> list[Pick]:
    """The best few, and the best of each smaller size, whose numbers may yet be tuned."""
    smaller = {len(p.places): p for p in reversed(picks) if len(p.places) < len(picks[0].places)}
    return list(dict.fromkeys([*picks[:count], *sorted(smaller.values())[:2]]))
