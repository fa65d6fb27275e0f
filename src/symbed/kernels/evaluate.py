"""A stack machine for postfix trees. Its values are blocks of rows, so each operator is one loop.

The stack holds the addresses of blocks, so an input is never copied. A double takes 8 bytes.
"""

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.kernels.genes import ARITY, CODE, CONSTANT, INPUT, OUTPUT, VALUE, Genes
from symbed.kernels.jit import helper, kernel
from symbed.kernels.operations import operate
from symbed.kernels.primitives import address_of, aligned, doubles_at, keep_alive, longs_at

# Rows at a time. A block takes 2 kB, so a deep tree's stack fits in the first-level cache.
_BLOCK = 256
# Blocks are whole multiples of the widest unrolled vector loop, so none has a scalar tail.
_STRIDE = 32


class Inputs:
    """A table laid out for `evaluate`: one aligned, padded row of memory per input."""

    def __init__(self, by_input: Floats) -> None:
        count, self.n_rows = by_input.shape
        width = -(-self.n_rows // _STRIDE) * _STRIDE
        memory = np.zeros(count * width + 8)
        # The table starts on a cache line, which is 64 bytes or 8 doubles.
        skip = -memory.ctypes.data % 64 // 8
        self.padded = memory[skip : skip + count * width].reshape(count, width)
        self.padded[:, : self.n_rows] = by_input

    def evaluate(self, genes: Genes) -> Floats:
        """One row of values for each output node of one tree, or of several placed end to end."""
        return outputs_of(genes, self.padded, self.n_rows)


@helper(exact=True)
def _evaluate_tree(
    genes: Genes, inputs: Floats, stack: Ints, blocks: int, outputs: int, n_rows: int
) -> None:
    """Write the tree's outputs at the address `outputs`. `blocks` is that of the scratch space."""
    width = inputs.shape[1]
    for start in range(0, n_rows, _BLOCK):
        n = min(_BLOCK, width - start)
        top, target = 0, outputs + 8 * start
        for node in range(len(genes)):
            code = int(genes[node, CODE])
            if code == INPUT:
                address = address_of(inputs) + 8 * (int(genes[node, VALUE]) * width + start)
            else:
                top -= ARITY[code]
                # Each level has two blocks, as a loop that writes where it reads is not vectorised.
                address = blocks + 16 * _BLOCK * top
                if address == stack[top]:
                    address += 8 * _BLOCK
                out = doubles_at(address)
                if code == CONSTANT:
                    value = genes[node, VALUE]
                    for r in range(n):
                        out[r] = value
                else:
                    operate(code, longs_at(address_of(stack) + 8 * top), out, n)
            stack[top] = address
            top += 1
            if genes[node, OUTPUT]:
                source, copy = doubles_at(address), doubles_at(target)
                for r in range(min(n, n_rows - start)):
                    copy[r] = source[r]
                target += 8 * n_rows


@kernel("f8[:, ::1](f8[:, ::1], f8[:, ::1], i8)", exact=True)
def outputs_of(genes: Genes, inputs: Floats, n_rows: int) -> Floats:
    """As `Inputs.evaluate`, for other kernels to call."""
    height = max_height = n_outputs = 0
    for node in range(len(genes)):
        height += 1 - ARITY[int(genes[node, CODE])]
        max_height = max(max_height, height)
        n_outputs += int(genes[node, OUTPUT])
    outputs = np.empty((n_outputs, n_rows))
    stack, scratch = np.zeros(max_height + 1, np.int64), np.empty(2 * max_height * _BLOCK + 8)
    # Reading backwards shows where each tree starts: when every operator has its operands.
    end, n_missing = len(genes), 1
    for node in range(len(genes) - 1, -1, -1):
        n_missing += ARITY[int(genes[node, CODE])] - 1
        n_outputs -= int(genes[node, OUTPUT])
        if n_missing == 0:
            target = address_of(outputs) + 8 * n_outputs * n_rows
            _evaluate_tree(genes[node:end], inputs, stack, aligned(scratch), target, n_rows)
            end, n_missing = node, 1
    keep_alive(scratch)
    return outputs
