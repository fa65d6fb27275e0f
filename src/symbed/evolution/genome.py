"""Individuals made of trees: ramped half-and-half, subtree crossover and subtree mutation."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from symbed.kernels.genes import BY_CODE, CODES, OUTPUT, Genes, splice

Individual = tuple[Genes, ...]

# Neither paper gives these. An offspring that breaks the limits is drawn again this many times.
_ATTEMPTS = 8
# A mutation's new branch is shallow, so that it mostly fits within the limits.
_MUTATION_DEPTH = 3


@dataclass(frozen=True)
class Genome:
    """A kind of individual. Depth counts edges, so a single leaf has depth 0."""

    operators: Sequence[str]
    # Draws a leaf's code and value.
    leaf: Callable[[Random], tuple[int, float]]
    initial_depths: tuple[int, int]
    # Whether a tree is within the limits of depth or size.
    allows: Callable[[Genes], bool]
    n_trees: int = 1
    # Which trees are crossed: "all" pairs, a "single" pair, or two at "random".
    crossover: str = "all"
    # The probability that a new node is an output. At 0, each tree's root is its only one.
    output_probability: float = 0.0

    def create(self, rng: Random, slot: int) -> Individual:
        """Ramped half-and-half: the population's even slots get full trees, the others grown."""
        return tuple(self._initial_tree(rng, full=slot % 2 == 0) for _ in range(self.n_trees))

    def cross(self, mother: Individual, father: Individual, rng: Random) -> Individual:
        if self.crossover == "all":
            pairs = [(index, index) for index in range(self.n_trees)]
        else:
            index = rng.randrange(self.n_trees)
            pairs = [(index, index if self.crossover == "single" else rng.randrange(self.n_trees))]
        child = list(mother)
        for recipient, donor in pairs:
            child[recipient] = self._graft(mother[recipient], father[donor], rng)
        return tuple(child)

    def mutate(self, parent: Individual, rng: Random) -> Individual:
        index = rng.randrange(self.n_trees)
        return (*parent[:index], self._graft(parent[index], None, rng), *parent[index + 1 :])

    def genes(self, individual: Individual) -> Genes:
        """The trees end to end, with at least one output marked in each."""
        genes, end = np.concatenate(individual), 0
        for tree in individual:
            end += len(tree)
            if not self.output_probability or not tree[:, OUTPUT].any():
                genes[end - 1, OUTPUT] = 1
        return genes

    def _initial_tree(self, rng: Random, full: bool) -> Genes:
        while True:
            depth = rng.randint(*self.initial_depths)
            tree = self._grow(rng, depth if full else self.initial_depths[0], depth)
            if self.allows(tree):
                return tree

    def _grow(self, rng: Random, shallowest: int, deepest: int) -> Genes:
        nodes: list[float] = []

        def add(depth: int) -> None:
            if depth >= deepest or (depth >= shallowest and rng.random() < 0.5):
                code, value = self.leaf(rng)
            else:
                code, value = CODES[rng.choice(self.operators)], 0.0
                for _ in range(BY_CODE[code].arity):
                    add(depth + 1)
            nodes.extend((code, value, rng.random() < self.output_probability))

        add(0)
        return np.array(nodes, dtype=np.float64).reshape(-1, 3)

    def _graft(self, tree: Genes, donor: Genes | None, rng: Random) -> Genes:
        """Replace a random subtree with one of the donor's or, without a donor, a new one."""
        for _ in range(_ATTEMPTS):
            if donor is None:
                source = self._grow(rng, 0, _MUTATION_DEPTH)
                root = len(source) - 1
            else:
                source, root = donor, rng.randrange(len(donor))
            child = splice(tree, rng.randrange(len(tree)), source, root)
            if self.allows(child):
                return child
        return tree


def fingerprint(genes: Genes) -> int:
    """A 63-bit hash that is the same in every process."""
    return int.from_bytes(hashlib.sha256(genes.astype("<f8", copy=False).data).digest()[:8]) >> 1
