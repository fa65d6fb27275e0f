"""The page for a `Validation`."""

from pathlib import Path

from symbed.assessment.validate import Validation
from symbed.export.mathml import model_html
from symbed.outcomes.measures import meanings_of
from symbed.page.charts import Chart, Series, calibration_chart, chart
from symbed.page.palette import GREY
from symbed.page.survival import survival_view
from symbed.page.templates import write
from symbed.tables.sampling import evenly_spaced

_MOST_COLUMNS, _MOST_UNUSUAL, _MOST_DOTS = 30, 10, 1500


def write_validation(validation: Validation, path: Path, title: str) -> None:
    outcome, unusual = validation._outcome, validation.unusual
    if len(unusual):
        unusual = unusual[unusual["is_unusual"]].nlargest(_MOST_UNUSUAL, "score")
    write(
        "validation.html",
        path,
        validation=validation,
        title=Path(title).name,
        target=outcome.target_name if outcome else None,
        meanings=meanings_of(validation.scores["measure"]),
        calibration=calibration_chart(validation.calibration),
        errors=_predicted_against_actual(validation),
        survival=survival_view(outcome, validation.predictions, "The rows"),
        drift=validation.drift[:_MOST_COLUMNS],
        unusual=unusual,
        formulas=model_html(validation.estimator._fitted),
    )


def _predicted_against_actual(validation: Validation) -> Chart | None:
    outcome, rows = validation._outcome, validation.predictions
    if not (outcome and outcome.is_amount):
        return None
    rows = rows[evenly_spaced(len(rows), _MOST_DOTS)].astype(float)
    ends = [rows["actual"].min(), rows["actual"].max()]
    dots = Series(rows["actual"], rows["predicted"], style="dots")
    titles = f"Actual {outcome.target_name}", "Predicted"
    return chart(titles, [Series(ends, ends, GREY, "dashes"), dots])
