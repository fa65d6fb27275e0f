"""The table of coefficients, with their confidence intervals and ratios."""

import numpy as np
import pandas as pd

from symbed.model.model import Fitted
from symbed.model.trust import UnavailableError, too_old
from symbed.outcomes import outcome_of

COLUMNS = [
    "term",
    "coefficient",
    "low",
    "high",
    "ratio",
    "is_selected",
    "standard_error",
    "is_penalised",
]


def coefficient_table(fitted: Fitted) -> pd.DataFrame:
    """With several targets, a last column says which `output` each row is for."""
    model = fitted.model
    if model.head and model.head.link == "softmax":
        raise UnavailableError("A model of many classes has no one ratio for a term. See terms_.")
    if not fitted.usual and not model.coefficients:
        raise too_old("table of coefficients")
    has_ratios = bool(outcome_of(model).ratio_name)
    rows = [
        (
            c.term,
            c.value,
            c.value - c.reach,
            c.value + c.reach,
            np.nan,
            c.is_selected,
            np.nan if c.standard_error is None else c.standard_error,
            c.is_penalised,
        )
        for c in model.coefficients
    ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    if has_ratios:
        table["ratio"] = np.exp(table["coefficient"].astype(float).clip(upper=700))
    outputs = [coefficient.target for coefficient in model.coefficients]
    return table.assign(output=outputs) if any(outputs) else table
