"""What each piece on offer would gain, from one matrix product. It is exact for least squares."""

from collections.abc import Callable
from typing import Any

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.glm.likelihood import Likelihood
from symbed.methods.prediction.pool import Pool
from symbed.methods.prediction.state import State


class Screen:
    """A quadratic model of the loss around a state. Each of many classes is taken by itself."""

    def __init__(self, likelihood: Likelihood, state: State) -> None:
        self.likelihood, self.state = likelihood, state
        self.falls, self.curvatures = likelihood.derivatives(state.solution.scores)
        self.variance = likelihood.variance(state.solution)
        design = np.vstack([state.design, np.ones(state.design.shape[1])])
        weighted = design * self.curvatures[:, None]
        ridges = np.diag(np.append(state.ridges, 0) + 1e-8 * likelihood.n)
        self._inverses = np.linalg.inv(weighted @ design.T + ridges)
        probes = np.concatenate([weighted, self.falls[:, None]], axis=1)
        self._probes = probes.reshape(-1, design.shape[1]).T.astype(np.float32)

    def _products(self, values: Any) -> Floats:
        """Outputs, by candidates, by the chosen pieces, the intercept and the loss's fall."""
        products = (values @ self._probes).astype(np.float64)
        return products.reshape(len(values), len(self.falls), -1).transpose(1, 0, 2)

    def gains(
        self, values: Any, ridges: Floats | float, pool: Pool | None = None
    ) -> tuple[Floats, Floats]:
        """Each candidate's gain, and what each chosen piece would then still be worth.

        A `pool` remembers the squares of its values.
        """
        products = self._products(values)
        if self.likelihood.is_least_squares:
            whole = np.full(products.shape[:2], self.likelihood.n)
        else:
            squares = pool.squares if pool else np.square(values)
            whole = (squares @ self.curvatures.T.astype(np.float32)).T
        return self._judged(products, whole, ridges)

    def product_gains(self, first: Any, second: Any) -> tuple[Floats, Floats]:
        """As `gains`, for each row of `first` times each row of `second`."""
        few, many = sorted((first, second), key=len)
        weighed = (few[:, None] * self._probes.T).reshape(-1, few.shape[1])
        products = (weighed @ many.T).reshape(len(few), len(self.falls), -1, len(many))
        products = products.transpose((1, 0, 3, 2) if few is first else (1, 3, 0, 2))
        squares = np.square(first) * self.curvatures[:, None].astype(np.float32)
        whole = (squares @ np.square(second).T).reshape(len(self.falls), -1)
        return self._judged(products.reshape(*whole.shape, -1).astype(np.float64), whole, 1e-3)

    def on_bins(self, order: Ints, starts: Ints) -> Callable[[Floats], Floats]:
        """Gives the gains of candidates that have one value for each run of the ordered rows."""
        probes = np.add.reduceat(self._probes[order], starts, dtype=np.float64)
        probes = probes.reshape(len(starts), len(self.falls), -1).transpose(1, 0, 2)
        curvatures = np.add.reduceat(self.curvatures[:, order], starts, axis=1)
        return lambda values: self._judged(values @ probes, curvatures @ values.T**2, 1e-3)[0]

    def _judged(
        self, products: Floats, whole: Floats, ridges: Floats | float
    ) -> tuple[Floats, Floats]:
        overlaps, falls = products[..., :-1], products[..., -1]
        along = overlaps @ self._inverses
        rest = np.maximum(whole - np.einsum("omk,omk->om", along, overlaps), 1e-5 * whole + 1e-9)
        rest = rest + ridges
        steps, along = falls / rest, along[..., :-1]
        moved = self.state.solution.coefficients[:, None, :-1] - along * steps[..., None]
        variances = np.einsum("okk->ok", self._inverses)[:, None, :-1] + along**2 / rest[..., None]
        gains = (falls * steps).sum(axis=0) / (2 * self.variance)
        worths = (moved**2 / variances).sum(axis=0) / (2 * self.variance)
        nats = self.likelihood.nats(gains)
        return nats, nats[:, None] - self.likelihood.nats(gains[:, None] - worths)

    def quadratic(self, values: Floats, output: int) -> tuple[Floats, Floats]:
        """The loss's fall with each of several new weights, and its Hessian in them."""
        single = values.astype(np.float32)
        products = self._products(single)[output]
        overlaps = products[:, :-1]
        whole = (single * self.curvatures[output].astype(np.float32)) @ single.T
        return products[:, -1], whole - overlaps @ self._inverses[output] @ overlaps.T

    def histogram(self, codes: Ints, n_bins: int, output: int) -> tuple[Floats, Floats, Floats]:
        """For each bin: the loss's fall, its curvature, and its overlap with each chosen piece.

        A row whose code is -1 is in no bin.
        """
        width = self._inverses.shape[1] + 1
        probes = self._probes.T[output * width : (output + 1) * width]
        sums = np.array([np.bincount(codes + 1, probe, n_bins + 1)[1:] for probe in probes], float)
        # The last of the pieces is the intercept.
        return sums[-1], sums[-2], sums[:-1].T

    def on_basis(self, codes: Ints, basis: Any, output: int) -> tuple[Floats, Floats]:
        """As `quadratic`, for functions by bins, which may be sparse."""
        falls, curvatures, overlaps = self.histogram(codes, basis.shape[1], output)
        whole, overlaps = basis * curvatures @ basis.T, basis @ overlaps
        return basis @ falls, np.asarray(whole - overlaps @ self._inverses[output] @ overlaps.T)


# Gives the screen of the model without the pieces at some places.
ApartFrom = Callable[[list[int]], Screen]
