"""The table of coefficients, with their confidence intervals and ratios."""

import numpy as np
import pandas as pd

from symbed.model.model import Fitted
from symbed.model.trust import UnavailableError, old_file_error
from symbed.outcomes import outcome_of

_ESTIMATES = ["term", "coefficient", "low", "high", "ratio"]
_DETAILS = ["is_selected", "standard_error", "is_penalised"]


def coefficient_table(fitted: Fitted) -> pd.DataFrame:
    """With several targets, a last column says which `output` each row is for."""
    model = fitted.model
    if model.glm and model.glm.link == "softmax":
        raise UnavailableError("A model of many classes has no one ratio for a term. See terms_.")
    if not fitted.usual and not model.coefficients:
        raise old_file_error("table of coefficients")
    rows = []
    for entry in model.coefficients:
        low, high = entry.value - entry.reach, entry.value + entry.reach
        error = np.nan if entry.standard_error is None else entry.standard_error
        estimates = entry.term, entry.value, low, high, np.nan
        rows.append((*estimates, entry.is_selected, error, entry.is_penalised))
    table = pd.DataFrame(rows, columns=_ESTIMATES + _DETAILS)
    if outcome_of(model).ratio_name:
        # A larger exponent would overflow.
        table["ratio"] = np.exp(table["coefficient"].astype(float).clip(upper=700))
    outputs = [entry.target for entry in model.coefficients]
    return table.assign(output=outputs) if any(outputs) else table
