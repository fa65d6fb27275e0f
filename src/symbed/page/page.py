"""Fills the report's template from an assessment."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from symbed.assessment.assess import Assessment, assess
from symbed.assessment.validate import Validation
from symbed.errors import SymbedError
from symbed.explain.curves import constant_rows, curve_remarks
from symbed.explain.labels import without_backticks
from symbed.explain.summary import law_in_words, monotone_in_words
from symbed.export.drawing import places_of, points_of
from symbed.export.formats import FORMATS
from symbed.export.mathml import model_html
from symbed.export.sql import TESTED
from symbed.model.columns import PLAIN
from symbed.model.model import Fitted
from symbed.outcomes import outcome_of
from symbed.page.cards import card_view, cut_off_view
from symbed.page.charts import Series, chart
from symbed.page.clusters import cluster_notes, clusters_view
from symbed.page.copies import WHERE_TO_PASTE, exports_of
from symbed.page.curves import fitted_curve, small_multiples
from symbed.page.meaning import meaning_view
from symbed.page.palette import COLOURS, RAMP
from symbed.page.privacy import shown_columns
from symbed.page.ratios import events_in_words, ratios_view
from symbed.page.scales import scales_view
from symbed.page.scores import scores_view
from symbed.page.sizes import shown_models, sizes_view
from symbed.page.templates import compile_all, write
from symbed.page.validation import write_validation
from symbed.page.values import short
from symbed.page.views import Views
from symbed.tables.remarks import notes_on
from symbed.tables.sampling import evenly_spaced

# The script's data, of the models and the columns, may take so many of the page's 5 MB.
_MOST_BYTES = 4_200_000
_MOST_TREES, _MOST_NODES, _MOST_STEPS = 8, 300, 1000
_GLOSSARY = {
    "div": "div(a, b) is a / b, or 1 where b is 0.",
    "logabs": "logabs(a) is the natural logarithm of |a|, or 0 where a is 0.",
    "expcap": "expcap(a) is e to the power a, with a at most 100.",
    "sigmoid": "sigmoid(a) rises smoothly from 0 to 1 as a passes 0.",
    "relu": "relu(a) is a, or 0 where a is negative.",
    "slope": "slope(…) is how much a row's values rise from one of those columns to the next.",
    "std": "std(…) is the standard deviation of a row's values in those columns.",
    "missing": "missing(a) is 1 where the cell was empty, and 0 elsewhere.",
    "clip": "clip(a, low, high) keeps a between the two.",
}


def report(
    estimator: Any,
    X: Any = None,
    y: Any = None,
    *,
    path: str | os.PathLike[str] = "report.html",
    title: str = "a table",
    keep: Sequence[Any] = (),
    **options: Any,
) -> Any:
    """Write the page at `path`, and return its figures.

    It takes the arguments of `assess`, or its result, or `validate`'s. `title` names the table.
    The page holds the model's columns, or a map's inputs; `keep` adds others, such as a name.
    """
    if isinstance(estimator, Assessment | Validation):
        if X is not None or y is not None or options:
            raise SymbedError(
                "With the result of assess, a report takes only path=, title= and keep=."
            )
        result = estimator
    elif X is None:
        raise SymbedError("A report needs the table X, or the result of assess.")
    else:
        result = assess(estimator, X, y, **options)
    if isinstance(result, Validation):
        write_validation(result, Path(path), title)
    else:
        write_page(result, Path(path), title, repr(result.estimator), result._n_rows, keep)
    return result


def prepare_page(fitted: Fitted) -> None:
    """Does ahead of `write_page` what needs no assessment."""
    compile_all()
    for model in shown_models(fitted, shown_columns(fitted)):
        exports_of(replace(fitted, model=model))


def write_page(
    assessment: Assessment,
    path: Path,
    title: str,
    command: str,
    n_rows: int,
    keep: Sequence[Any] = (),
) -> str:
    """Returns a sentence on which of the table's cells the page holds."""
    fitted, problem = assessment._fitted, assessment._problem
    outcome, shown = outcome_of(fitted.model), shown_columns(fitted, keep)
    target = problem.outcome.target_name if problem.outcome else None
    views, cut_off = Views(assessment, shown), cut_off_view(assessment)
    front = sizes_view(assessment, views.frame, shown)
    data = views.data(_MOST_BYTES - len(htmlsafe_json_dumps(front, separators=(",", ":")))) | {
        "front": front,
        "nRows": n_rows,
        "notes": cluster_notes(fitted) if problem.has_clusters else [],
        "hasRules": fitted.model.has_rules,
        "cutOffs": cut_off and cut_off["steps"],
        "scoreName": outcome.score_name,
        "palette": COLOURS,
        "ramp": RAMP,
    }
    write(
        "page.html",
        path,
        assessment=assessment,
        problem=problem,
        fitted=fitted,
        outcome=outcome,
        data=data,
        views=views,
        title=Path(title).name,
        target=target,
        command=command,
        n_rows=n_rows,
        is_cluster_map=fitted.model.kind == "clusters",
        shuffled_output=outcome.quantity_text(short),
        card=card_view(assessment, fitted),
        cut_off=cut_off,
        fitted_curve=fitted_curve(assessment),
        multiples=small_multiples(assessment),
        scales=scales_view(fitted),
        ratios=ratios_view(fitted),
        n_events=events_in_words(problem.outcome),
        **_formulas_view(fitted),
        **meaning_view(assessment),
        **clusters_view(assessment),
        **scores_view(assessment),
        **_making_view(fitted, shown),
    )
    return views.contents


def _formulas_view(fitted: Fitted) -> dict[str, Any]:
    """The values for `formulas.html` and its Copy buttons."""
    formulas, curve = model_html(fitted), fitted.model.curve
    return {
        "formulas": formulas,
        "glossary": [text for name, text in _GLOSSARY.items() if f">{name}<" in formulas],
        "law": law_in_words(fitted.model),
        "monotone": monotone_in_words(fitted),
        "constants": constant_rows(curve) if curve else None,
        "curve_remarks": curve_remarks(curve) if curve else "",
        "formats": FORMATS,
        "dialects": TESTED,
        "where_to_paste": WHERE_TO_PASTE,
    }


def _making_view(fitted: Fitted, shown: list[str]) -> dict[str, Any]:
    """The values for `making.html`: the trees, the search's progress, and notes on the columns."""
    is_evolved, history, progress = "n_generations" in fitted.parameters, fitted.history, None
    if len(history) > 1:
        steps = pd.DataFrame(history[evenly_spaced(len(history), _MOST_STEPS)])
        titles = "Generation" if is_evolved else "Moves", "Loss"
        progress = chart(titles, [Series(steps["step"], steps["loss"])], height=130)
    # A note on levels that are spelt alike would quote them, though the page may not hold them.
    private = {column.name for column in fitted.columns if column.levels} - set(shown)
    columns = [
        replace(column, levels=("",), format=PLAIN) if column.name in private else column
        for column in fitted.columns
    ]
    return {
        "trees": {} if fitted.model.kind == "clusters" else _trees(fitted),
        "progress": progress,
        "column_notes": notes_on(columns, is_evolved),
    }


def _trees(fitted: Fitted) -> dict[str, Any]:
    """For each feature, its nodes with their coordinates."""
    trees, names = {}, fitted.model.feature_names[:_MOST_TREES]
    for name, tree in zip(names, fitted.model.features, strict=False):
        nodes = [
            node._replace(label=short(without_backticks(node.label), 30))
            for node in points_of(tree)
        ]
        if 1 < len(nodes) <= _MOST_NODES:
            trees[name] = list(zip(nodes, places_of(nodes), strict=True))
    return trees
