"""For the estimators whose features can be decoded into the table's columns again."""

from typing import Any

import numpy as np
from sklearn.utils import check_array

from symbed.errors import SymbedError
from symbed.estimators.base import FormulaEstimator
from symbed.formula.operators import Floats
from symbed.formula.table import in_memory
from symbed.model.decoder import Decoder
from symbed.tables.composition import as_shares, log_ratios
from symbed.tables.inputs import input_blocks, ranges_of


class Decoding(FormulaEstimator):
    @property
    def _decoder(self) -> Decoder:
        if self._fitted.model.decoder is None:
            raise SymbedError("This model was saved without a decoder.")
        return self._fitted.model.decoder

    def inverse_transform(self, X: Any) -> Floats:
        """Estimate the table's columns, in their own units, from the features."""
        n_features = len(self._fitted.model.features)
        features = check_array(in_memory(X), dtype=np.float64)
        if features.shape[1] != n_features:
            raise SymbedError(f"Expected {n_features} features, not {features.shape[1]}.")
        return self._decoder.decode(features)


class Reconstructing(Decoding):
    """Keeps its reconstruction within the training ranges, and scores it."""

    def inverse_transform(self, X: Any) -> Floats:
        """Estimate the table's columns from the features, within their training ranges.

        A composition's parts come as shares, which add up to 1.
        """
        # Between and beyond the clusters that it has seen, a decoder can give anything.
        decoded, columns = super().inverse_transform(X), self._fitted.columns
        return as_shares(columns, np.clip(decoded, *ranges_of(columns)))

    def score(self, X: Any, y: Any = None) -> float:
        """The R² of `inverse_transform(transform(X))`, with columns standardised as in training.

        A composition's parts are compared as centred log-ratios.
        """
        columns = self._fitted.columns
        table = self._held_out_rows(X, columns)
        features, decoder = check_array(self._fitted.positions(table)), self._decoder
        scale, ranges = np.where(decoder.scale, decoder.scale, np.inf), ranges_of(columns)
        start, residual_squares, squares, sums = 0, 0.0, 0.0, np.zeros(len(scale))
        for block in input_blocks(columns, table):
            actual = log_ratios(columns, block)
            if not start:
                # Measured from one of its own values, a column's variance loses no digits.
                origin = actual[0].copy()
            decoded = decoder.decode(features[start : start + len(actual)])
            residuals = (np.clip(decoded, *ranges) - actual) / scale
            shifted = (actual - origin) / scale
            residual_squares += float(np.einsum("ij,ij->", residuals, residuals))
            squares += float(np.einsum("ij,ij->", shifted, shifted))
            sums += shifted.sum(axis=0)
            start += len(actual)
        total_squares = squares - float(sums @ sums) / table.n_rows
        return 1 - residual_squares / total_squares if total_squares > 0 else np.nan
