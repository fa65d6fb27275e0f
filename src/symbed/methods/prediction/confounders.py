"""The columns that go with a required term. If one were left out, that term would take its effect.

So their plain effects cost next to nothing, much as in post-double selection.
"""

import math
from collections.abc import Iterator

import numpy as np

from symbed.formula.operators import Floats
from symbed.glm.likelihood import standardised


def confounders(
    terms: Floats, inputs: Floats, weights: Floats, least: float, most: int
) -> Iterator[int]:
    """For each standardised term, by forward selection: inputs that gain `least` nats on it."""
    roots, n_rows = np.sqrt(weights), weights.sum()
    for term in terms if len(inputs) else ():
        rest, others = term * roots, standardised(inputs, weights)[0] * roots
        for _ in range(most):
            lengths = np.einsum("ij,ij->i", others, others) + 1e-6 * n_rows
            shares = (others @ rest) ** 2 / lengths / (rest @ rest + 1e-300)
            best = int(shares.argmax())
            if -n_rows / 2 * math.log1p(-min(shares[best], 0.999)) < least:
                break
            yield best
            along = others[best] / math.sqrt(lengths[best])
            rest, others = rest - along * (along @ rest), others - np.outer(others @ along, along)
