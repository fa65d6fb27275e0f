"""The page for a `Validation`."""

from pathlib import Path
from typing import Any

from symbed.assessment.validate import Validation
from symbed.export.mathml import model_html
from symbed.outcomes.measures import meanings_of
from symbed.page.charts import GREY, Series, calibration_chart, chart
from symbed.page.survival import survival_view
from symbed.page.templates import write_filled

_MOST_COLUMNS, _MOST_UNUSUAL, _MOST_DOTS = 30, 10, 1500


def write_validation(validation: Validation, path: Path, title: str) -> None:
    fitted, rubric, unusual = validation.estimator._fitted, validation._rubric, validation.unusual
    write_filled(
        "validation.html",
        path,
        v=validation,
        title=Path(title).name,
        target=rubric.name if rubric else None,
        meanings=meanings_of(validation.scores["measure"]),
        calibration=calibration_chart(validation.calibration),
        errors=_errors(validation),
        curves=survival_view(rubric, validation.predictions, "The rows"),
        drift=validation.drift[:_MOST_COLUMNS],
        unusual=unusual[unusual["is_unusual"]].nlargest(_MOST_UNUSUAL, "score")
        if len(unusual)
        else unusual,
        formulas=model_html(fitted),
    )


def _errors(validation: Validation) -> dict[str, Any] | None:
    rubric, rows = validation._rubric, validation.predictions
    if rubric is None or rubric.errors(rows) is None:
        return None
    rows = rows[:: -(-len(rows) // _MOST_DOTS)].astype(float)
    ends = [rows["actual"].min(), rows["actual"].max()]
    series = [
        Series(ends, ends, GREY, "dashes"),
        Series(rows["actual"], rows["predicted"], style="dots"),
    ]
    return chart((f"Actual {rubric.name}", "Predicted"), series)
