"""What a fit records for inference: a summary of the rows, errors, coefficients and scores."""

from dataclasses import dataclass, field

from symbed.errors import SymbedError


class UnavailableError(SymbedError, AttributeError):
    """This model lacks what was asked of it. As a property's error, `hasattr` understands it."""


def old_file_error(what: str) -> UnavailableError:
    return UnavailableError(
        f"This model has no {what}, as an earlier symbed saved it. Fit it again to get that."
    )


@dataclass(frozen=True)
class TrainingSummary:
    """A factor model of the standardised inputs: numeric columns, and levels of categories."""

    n_rows: int
    # For each input: its column, and its level if it is one.
    columns: tuple[str, ...]
    levels: tuple[str | None, ...]
    # A skewed input is taken as log(value + shift). None leaves an input as it is.
    shifts: tuple[float | None, ...]
    centres: tuple[float, ...]
    spreads: tuple[float, ...]
    # Inputs by factors; and each input's uniqueness, which is the variance that they leave.
    loadings: tuple[tuple[float, ...], ...]
    noises: tuple[float, ...]
    # A row is unusual if one input is further than its limit from what the others predict, in
    # standard errors, or if its Mahalanobis distance for each input is beyond `most_distance`.
    limits: tuple[float, ...]
    most_distance: float
    # For drift, of all the rows, faulty or not: the mean and standard deviation of each
    # standardised input, once it is clipped; and for each column, its `level_counts`. Numbers
    # count as one level.
    moments: tuple[tuple[float, float], ...] = ()
    counts: dict[str, tuple[int, ...]] = field(default_factory=dict)

    @property
    def watched(self) -> list[str]:
        """The columns that are checked for outliers or for drift."""
        return list(dict.fromkeys([*self.columns, *self.counts]))


@dataclass(frozen=True)
class ErrorDistribution:
    """The errors of one prediction: the scale `formula` times a number with these `quantiles`."""

    # A formula of the prediction and the features, as text.
    formula: str
    # At the normal scores from -3 to 3, in equal steps.
    quantiles: tuple[float, ...]
    # In files of format 3, a half for whole numbers: an error within it counts as none.
    margin: float = 0.0
    is_never_negative: bool = False


@dataclass(frozen=True)
class Coefficient:
    """A term's estimate in an ordinary fit of the model's terms, with no shrinking or rounding."""

    term: str
    value: float
    # Half the width of its 95% confidence interval.
    reach: float
    is_selected: bool
    # Of several targets, the one that it predicts.
    target: str | None = None
    standard_error: float | None = None
    # Whether the term separates the outcomes, so that only a prior keeps its estimate finite.
    is_penalised: bool = False


@dataclass(frozen=True)
class RecordedScore:
    """A score at the time of the fit. One from the training rows has no standard error."""

    measure: str
    score: float
    error: float | None = None
