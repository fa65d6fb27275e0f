"""Numbers as they are written in a sentence."""

import numpy as np

from symbed.formula.digits import to_digits
from symbed.formula.operators import Floats


def amount_text(value: float, digits: int = 3) -> str:
    """Rounded to significant digits, with commas. A very large or small one has an exponent."""
    # Adding zero turns -0.0 into 0.0.
    rounded = to_digits(value, digits) + 0.0
    return f"{rounded:,.10g}" if 1e-4 <= abs(rounded) < 1e9 else f"{rounded:.{digits}g}"


def digits_for(values: Floats) -> int:
    """Enough significant digits to tell the ends apart, however far from zero they lie."""
    span = float(np.ptp(values))
    return int(np.clip(2 + np.ceil(np.log10(np.abs(values).max() / span)), 3, 10)) if span else 3


def probability_text(probability: float) -> str:
    """A percentage, with a decimal near either end. It is never a bare 0% or 100%."""
    if not 0.001 <= probability <= 0.999:
        return "<0.1%" if probability < 0.5 else ">99.9%"
    return f"{probability:.0%}" if 0.095 <= probability <= 0.905 else f"{probability:.1%}"


def relative_text(ratio: float) -> str:
    """A ratio as a comparison, such as "20% more" or "3 times the"."""
    if ratio >= 2:
        return f"{amount_text(ratio, 2)} times the"
    return f"{percent_text(abs(ratio - 1))} {'more' if ratio > 1 else 'less'}"


def percent_text(share: float) -> str:
    return f"{amount_text(100 * share, 2)}%"


def ratio_text(logarithm: float) -> str:
    """A ratio, from its logarithm. Within about 15% of 1, it gets a third digit."""
    digits = 3 if abs(logarithm) < 0.14 else 2
    return amount_text(np.exp(min(logarithm, 700)), digits)
