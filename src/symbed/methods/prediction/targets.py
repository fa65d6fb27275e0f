"""With several targets: which features stand in each target's sum."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from symbed.formula.operators import Floats
from symbed.glm.likelihood import Solution
from symbed.glm.several import SeveralGaussians
from symbed.methods.prediction import settings
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.task import Task


class Sums:
    """Each weight pays a price, or else luck would add a little for every target."""

    def __init__(self, task: Task, likelihood: SeveralGaussians) -> None:
        self._task, self._likelihood = task, likelihood
        self._price = settings.WEIGHT_PRICE + math.log(likelihood.n_scores) / 2

    def fit(
        self, pieces: Sequence[Piece], design: Floats, ridges: Floats, start: Floats | None
    ) -> Solution:
        prices = np.array([self._price * (piece.kind != "required") for piece in pieces])
        signs = np.array([self._task.sign_needed(piece.tree) for piece in pieces])
        solution, paid = self._likelihood.fit_sparse(design, ridges, prices, signs)
        return replace(solution, loss=solution.loss + paid)

    sparse = fit
