"""Families in which cuts or a baseline hazard take the intercept's place."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from symbed.formula.operators import Floats, Ints
from symbed.formula.tree import Tree
from symbed.glm.newton import NewtonLikelihood
from symbed.model.head import by_name
from symbed.model.outputs import computed


class Profiled(NewtonLikelihood):
    """Those are fitted afresh for any scores, so an intercept changes nothing, and stays put.

    `derivatives` gives the curvature with them held still, which understates a gain a little.
    """

    def _first_intercepts(self) -> Floats:
        return np.zeros(1)

    @abstractmethod
    def _taken_up(self, scores: Floats, used: Floats) -> Floats:
        """What their moving too takes off the Hessian of these features."""

    def _falls_and_hessian(
        self, scores: Floats, used: Floats, owners: Ints
    ) -> tuple[Floats, Floats]:
        falls, curvatures = self.derivatives(scores)
        hessian, slopes = np.eye(len(used)), used[:-1]
        hessian[:-1, :-1] = slopes * curvatures @ slopes.T - self._taken_up(scores, slopes)
        return falls, hessian


def scores_of(sums: Sequence[Tree], features: Floats) -> Floats:
    """Of printed sums, in the rows of these features."""
    return computed(sums, by_name(np.vstack([features, np.zeros(features.shape[1])]).T), True).T
