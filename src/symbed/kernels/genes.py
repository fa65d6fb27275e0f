"""Evolving trees as arrays: one row per node, in postfix order, so a subtree is a slice.

A row holds a code, a value (a constant, or which input), and whether the node is an output.
"""

from collections.abc import Callable

import numpy as np

from symbed.formula.operators import COMPARISONS, OPERATORS, Floats, Ints
from symbed.formula.simplifier import simplify
from symbed.formula.tree import Tree, call, constant
from symbed.kernels.jit import kernel

Genes = Floats
CODE, VALUE, OUTPUT = 0, 1, 2

BY_CODE = [operator for operator in OPERATORS.values() if operator.symbol not in COMPARISONS]
CODES = {operator.name: code for code, operator in enumerate(BY_CODE)}
CONSTANT, INPUT = len(CODES), len(CODES) + 1
ARITY = np.array([operator.arity for operator in BY_CODE] + [0, 0])


@kernel("i8[:, ::1](f8[:, ::1])")
def anatomy(genes: Genes) -> Ints:
    """Two rows: where each node's subtree starts, and how many edges deep that subtree is."""
    shape = np.empty((2, len(genes)), np.int64)
    for node in range(len(genes)):
        start, depth = node, 0
        for _ in range(ARITY[int(genes[node, CODE])]):
            depth = max(depth, shape[1, start - 1] + 1)
            start = shape[0, start - 1]
        shape[0, node], shape[1, node] = start, depth
    return shape


def formulas_of(genes: Genes, input_tree: Callable[[int], Tree]) -> tuple[Tree, ...]:
    """Each output node as a simplified formula, in the order that the kernel gives them."""
    stack: list[Tree] = []
    outputs = []
    for code, value, is_output in genes.tolist():
        if code == INPUT:
            stack.append(input_tree(int(value)))
        elif code == CONSTANT:
            stack.append(constant(value))
        else:
            arity = ARITY[int(code)]
            stack[-arity:] = [call(BY_CODE[int(code)].name, *stack[-arity:])]
        if is_output:
            outputs.append(simplify(stack[-1], in_decimal=True))
    return tuple(outputs)
