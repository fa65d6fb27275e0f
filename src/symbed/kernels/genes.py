"""Evolving trees as arrays: one row per node, in postfix order, so a subtree is a slice.

A row holds a code, a value (a constant, or which input), and whether the node is an output.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from symbed.formula.operators import COMPARISONS, OPERATORS, Floats, Operator
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Tree, call, constant
from symbed.kernels.jit import kernel

T = TypeVar("T")
Genes = Floats
CODE, VALUE, OUTPUT = 0, 1, 2

# An operator's code is its index here, and the two kinds of leaf take the next two.
BY_CODE = [operator for operator in OPERATORS.values() if operator.symbol not in COMPARISONS]
CODES = {operator.name: code for code, operator in enumerate(BY_CODE)}
CONSTANT, INPUT = len(CODES), len(CODES) + 1
ARITY = np.array([operator.arity for operator in BY_CODE] + [0, 0])


@kernel("i8(f8[:, ::1], i8)")
def subtree_start(genes: Genes, root: int) -> int:
    """The index of the first node of the subtree that ends at `root`."""
    start, n_missing = root, ARITY[int(genes[root, CODE])]
    while n_missing:
        start -= 1
        n_missing += ARITY[int(genes[start, CODE])] - 1
    return start


@kernel("i8(f8[:, ::1])")
def depth_of(tree: Genes) -> int:
    """The number of edges from the root to the deepest leaf."""
    depths, top = np.empty(len(tree), np.int64), 0
    for node in range(len(tree)):
        depth = 0
        for _ in range(ARITY[int(tree[node, CODE])]):
            top -= 1
            depth = max(depth, depths[top] + 1)
        depths[top] = depth
        top += 1
    return depths[0]


@kernel("f8[:, ::1](f8[:, ::1], i8, f8[:, ::1], i8)")
def splice(tree: Genes, cut: int, donor: Genes, root: int) -> Genes:
    """A copy of `tree` whose subtree at `cut` is replaced by the donor's subtree at `root`."""
    branch = donor[subtree_start(donor, root) : root + 1]
    return np.concatenate((tree[: subtree_start(tree, cut)], branch, tree[cut + 1 :]))


def fold_outputs(
    genes: Genes,
    from_input: Callable[[int], T],
    from_constant: Callable[[float], T],
    apply: Callable[[Operator, list[T]], T],
) -> list[T]:
    """Reduce trees from the leaves up. The outputs come in the order that the kernel gives them."""
    stack: list[T] = []
    outputs = []
    for code, value, is_output in genes.tolist():
        if code == INPUT:
            stack.append(from_input(int(value)))
        elif code == CONSTANT:
            stack.append(from_constant(value))
        else:
            operator = BY_CODE[int(code)]
            stack[-operator.arity :] = [apply(operator, stack[-operator.arity :])]
        if is_output:
            outputs.append(stack[-1])
    return outputs


def formulas_of(genes: Genes, input_tree: Callable[[int], Tree]) -> tuple[Tree, ...]:
    """Each output node as a simplified formula."""
    trees = fold_outputs(genes, input_tree, constant, lambda op, parts: call(op.name, *parts))
    return tuple(simplify(tree, in_decimal=True) for tree in trees)
