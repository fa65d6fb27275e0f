"""Cost-complexity pruning of an encoder, as for a decision tree (Breiman and others, 1984).

For each of a rising series of penalties, one pass from the leaves up lowers the loss plus the
penalty times the size. A subtree may give way to one of its branches, or to its own mean.
"""

from collections.abc import Callable, Iterator

import numpy as np

from symbed.kernels.genes import ARITY, CODE, CODES, CONSTANT, OUTPUT, Genes, subtree_start
from symbed.methods.gpeae.solved import SolvedReconstruction

# The penalty for each input or function starts so low that 100 of them cost 0.2% of the loss's
# range. It grows by this ratio, which takes 24 passes to reach 1, the loss of rebuilding nothing.
_FIRST_PENALTY, _PENALTY_GROWTH = 2e-5, 1.6
# A sum is written flat, so it is no longer than its terms.
_IS_FREE = np.isin(np.arange(len(ARITY)), [CONSTANT, CODES["add"], CODES["add5"], CODES["sub"]])


def size_of(genes: Genes) -> int:
    """The number of inputs and nonlinear functions. Each is about three nodes once written."""
    return int(np.count_nonzero(~_IS_FREE[genes[:, CODE].astype(int)]))


def pruning_path(
    genes: Genes, fitness: SolvedReconstruction, must_stop: Callable[[], bool]
) -> Iterator[Genes]:
    """Ever smaller encoders, from this one down to an input for each axis."""
    yield genes
    loss, penalty = fitness(genes).loss, _FIRST_PENALTY
    while penalty < 1 and size_of(genes) > genes[:, OUTPUT].sum():
        size, node = size_of(genes), 0
        while node < len(genes) and not must_stop():
            genes, loss, node = _best_cut(genes, loss, node, penalty, fitness)
            node += 1
        if size_of(genes) < size:
            yield genes
        penalty *= _PENALTY_GROWTH


def _best_cut(
    genes: Genes, loss: float, root: int, penalty: float, fitness: SolvedReconstruction
) -> tuple[Genes, float, int]:
    """The encoder, its loss and the root's index, after the best change at `root`, if any."""
    start = subtree_start(genes, root)
    subtree = genes[start : root + 1].copy()
    if not (size := size_of(subtree)):
        return genes, loss, root
    subtree[-1, OUTPUT] = 1
    with np.errstate(all="ignore"):
        mean = fitness.inputs.evaluate(subtree).mean()
    replacements, end = [np.array([[CONSTANT, mean, 0.0]])], root
    for _ in range(ARITY[int(genes[root, CODE])]):
        replacements.append(genes[subtree_start(genes, end - 1) : end].copy())
        end -= len(replacements[-1])

    candidates = []
    for branch in replacements:
        branch[-1, OUTPUT] = genes[root, OUTPUT]
        candidates.append(np.concatenate([genes[:start], branch, genes[root + 1 :]]))
    best, lowest = (genes, loss, root), loss + penalty * size
    losses = fitness.losses(candidates)
    for branch, candidate, new_loss in zip(replacements, candidates, losses, strict=True):
        cost = new_loss + penalty * size_of(branch)
        # A constant axis adds 1 to the loss, and is never worth it.
        if cost < lowest and new_loss < loss + 0.9:
            best, lowest = (candidate, new_loss, start + len(branch) - 1), cost
    return best
