"""From scales back to columns, by least squares."""

import numpy as np

from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats
from symbed.model.decoder import Decoder


def linear_decoder(features: Floats, inputs: Floats) -> tuple[Decoder, float]:
    """Both are rows by columns. Also gives the share of standardised variance that it rebuilds."""
    offset, scale = inputs.mean(axis=0), deviation(inputs, 0) * (np.ptp(inputs, axis=0) > 0)
    standard = (inputs - offset) / np.where(scale, scale, np.inf)
    centres = features.mean(axis=0)
    weights = np.linalg.lstsq(features - centres, standard)[0].round(5)
    misses = standard - (features - centres) @ weights
    layer = np.column_stack([weights.T, (-centres @ weights).round(5)])
    return Decoder((layer,), offset, scale), float(1 - (misses**2).sum() / (standard**2).sum())
