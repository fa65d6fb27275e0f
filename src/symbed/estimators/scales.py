"""The estimator whose outputs are means of signed columns."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from symbed.estimators.base import Fitting, SearchResult
from symbed.estimators.decoding import Reconstructing
from symbed.estimators.explaining import Explaining
from symbed.estimators.inputs import training_of, with_full_decoders
from symbed.estimators.parameters import RULES, Rule, or_auto
from symbed.explain import reliability
from symbed.model.model import Fitted
from symbed.tables.answers import worded_columns

_ORDER = Rule(
    "a list of two or more answers, from low to high",
    lambda value: value is None or (isinstance(value, list | tuple) and len(value) > 1),
)


@dataclass(eq=False, repr=False)
class FormulaScales(Reconstructing, Explaining):
    """Scales, as in a questionnaire: each is the mean of some columns, of which some are reversed.

    A column is in at most one scale. Unlike columns are standardised, and logged if very skewed.

    Parameters
    ----------
    n_components : the number of scales. "auto" takes as many as the table supports; if that is
        none, the one output is always 0.
    random_state, n_jobs, max_time, verbose : the seed, the threads for `assess` (-1 for all cores),
        a limit in seconds that ends the resampling, and whether to show a progress bar.
    order : answers in words, from low to high. Common English scales need none.
    """

    _method = "symbed.methods.scales.fit"
    _takes_sparse = True
    _rules = RULES | {"n_components": or_auto(RULES["n_components"]), "order": _ORDER}

    n_components: int | str = "auto"
    _: KW_ONLY
    order: Sequence[str] | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find scales in the numbers and ordered answers of `X`. `y` is ignored."""
        return self._fit(X)

    def _search(self, fitting: Fitting) -> Fitted:
        from symbed.methods.scales.codes import without_codes
        from symbed.methods.scales.fit import fit

        table, order = fitting.table, fitting.shuffled_rows()
        worded = worded_columns(table, self.order)
        kinds = {name: column.kind for name, column in worded.items()}
        training, sample = training_of(table, order, self.get_params(), known=kinds)
        training = without_codes(training)
        answer_points = {name: column.tree(name) for name, column in worded.items()}
        n_scales = None if self.n_components == "auto" else int(self.n_components)
        model = fit(training, answer_points, n_scales, fitting.seed, fitting.run)
        (model,) = with_full_decoders([model], training, table, sample)
        return self._record(training, SearchResult(model, (), []), fitting.scope)

    @property
    def scales_(self) -> Any:
        """A data frame of each scale's `n_items` and Cronbach's `alpha`."""
        return reliability.scales_of(self._fitted.model)

    @property
    def items_(self) -> Any:
        """A data frame of each member's `scale` and `sign`, and of how well it belongs there.

        `item_rest` is its correlation with the rest of the scale, and `stays` is the share of
        resamples that give it the same scale and sign.
        """
        return reliability.items_of(self._fitted.model)

    @property
    def correlations_(self) -> Any:
        """A data frame of the correlations between the scales."""
        return reliability.correlations_of(self._fitted.model)

    @property
    def left_out_(self) -> list[str]:
        """The numeric columns that fit no scale, and the categories."""
        return reliability.left_out_of(self._fitted)
