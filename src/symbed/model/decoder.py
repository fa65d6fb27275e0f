"""The small network that maps features back to the table's columns."""

from dataclasses import dataclass

import numpy as np

from symbed.formula.operators import Floats


@dataclass(frozen=True, eq=False)
class Decoder:
    """ReLU layers and a linear one, whose outputs are then put back in the columns' own units."""

    # Each is outputs by (inputs + 1); the last column is the bias.
    layers: tuple[Floats, ...]
    offset: Floats
    scale: Floats
    # Columns by outputs, if the last layer gives principal components and not columns.
    basis: Floats | None = None

    def decode(self, features: Floats) -> Floats:
        values = features
        for depth, layer in enumerate(self.layers):
            if depth:
                values = np.maximum(values, 0)
            values = values @ layer[:, :-1].T + layer[:, -1]
        if self.basis is not None:
            values = values @ self.basis.T
        return values * self.scale + self.offset
