"""Rows of one group, such as a patient's visits, are less evidence than as many separate ones.

For a term, they count as fewer by Kish's design effect, `1 + (m - 1)*rho_x*rho_e`: `m` is a group's
size, and the two are the intraclass correlations of the term and of the residuals. A trait of the
patient is then judged on the number of patients, and a change between visits on that of the rows.
"""

import numpy as np
import pandas as pd

from symbed.formula.operators import Floats, Ints


class Groups:
    def __init__(self, labels: Ints) -> None:
        self._codes = pd.factorize(labels)[0]
        self._sizes = np.bincount(self._codes)
        self._mean_size = float(self._sizes @ self._sizes / len(labels))
        # The worst case, until a model has left residuals.
        self._of_residuals = 1.0

    def _correlation(self, values: Floats) -> float:
        centred = values - values.mean()
        inflation = (np.bincount(self._codes, centred) ** 2).sum() / (centred @ centred + 1e-300)
        return float(np.clip((inflation - 1) / max(self._mean_size - 1, 1e-9), 0, 1))

    def calibrate(self, residuals: Floats) -> None:
        """Estimates the residuals' intraclass correlation. They are outputs by rows."""
        self._of_residuals = max(map(self._correlation, residuals))

    def design_effect(self, values: Floats) -> float:
        return 1 + (self._mean_size - 1) * self._correlation(values) * self._of_residuals
