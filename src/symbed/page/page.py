"""Fills the report's template from an assessment."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from symbed.assessment.assess import Assessment, assess
from symbed.assessment.palette import COLOURS, RAMP
from symbed.assessment.scores import LOWER_IS_BETTER
from symbed.assessment.validate import Validation
from symbed.errors import SymbedError
from symbed.explain.clusters import named_markers
from symbed.explain.curves import constant_rows, curve_remarks
from symbed.explain.dots import dots_of, top_markers
from symbed.explain.effects import sums_of
from symbed.explain.labels import label_of, unquoted
from symbed.explain.summary import aliases_of, law_in_words, monotone_in_words
from symbed.export.drawing import places_of, points_of
from symbed.export.formats import FORMATS
from symbed.export.mathml import model_html
from symbed.export.sql import TESTED
from symbed.formula.printer import to_text
from symbed.formula.table import Table
from symbed.model.columns import PLAIN
from symbed.model.model import Fitted
from symbed.outcomes import outcome_of, prediction_of
from symbed.outcomes.measures import meanings_of
from symbed.page import figures
from symbed.page.cards import card_view, cut_off_view
from symbed.page.charts import calibration_chart
from symbed.page.clusters import are_several, clusters_view, labels_view, profile_view
from symbed.page.copies import WHERE, texts_of
from symbed.page.curves import fitted_curve, multiples_of
from symbed.page.headline import headline_view
from symbed.page.meaning import axes_view, axis_cautions, effects_view, ranked_columns, shares_view
from symbed.page.privacy import shown_columns
from symbed.page.ratios import events_in_words, ratios_view
from symbed.page.scales import scales_view
from symbed.page.sizes import shown_models, sizes_view
from symbed.page.survival import survival_view
from symbed.page.templates import compile_all, write_filled
from symbed.page.validation import write_validation
from symbed.page.values import short
from symbed.page.views import Views
from symbed.tables.training import notes_on

# These keep the page under 5 MB for any table.
_MOST_EFFECTS, _MOST_TREES, _LARGEST_TREE, _MOST_CLASSES, _MOST_BARS = 40, 8, 300, 20, 10
# In bytes, for the models and the columns. The marker plot has about so many markers.
_ROOM, _MOST_DOTS = 4_200_000, 36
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
    is_result = isinstance(estimator, Assessment | Validation)
    if not is_result and X is None:
        raise SymbedError("A report needs the table X, or the result of assess.")
    if is_result and (X is not None or y is not None or options):
        raise SymbedError("With the result of assess, a report takes only path=, title= and keep=.")
    if isinstance(estimator, Validation):
        write_validation(estimator, Path(path), title)
        return estimator
    assessment = (
        estimator if isinstance(estimator, Assessment) else assess(estimator, X, y, **options)
    )
    write_page(assessment, Path(path), title, repr(assessment.estimator), assessment._n_rows, keep)
    return assessment


def prepare_page(fitted: Fitted) -> None:
    """Does ahead of `write_page` what needs no assessment."""
    compile_all()
    for model in shown_models(fitted, shown_columns(fitted)):
        texts_of(replace(fitted, model=model))


def write_page(
    assessment: Assessment,
    path: Path,
    title: str,
    command: str,
    n_rows: int,
    keep: Sequence[Any] = (),
) -> str:
    """Returns a sentence on which of the table's cells the page holds."""
    fitted: Fitted = assessment.estimator._fitted
    shown = shown_columns(fitted, keep)
    is_cluster_map = fitted.model.kind == "clusters"
    views, outcome, rubric = (
        Views(assessment, shown),
        outcome_of(fitted.model),
        assessment._problem.rubric,
    )
    axes, cut_off, front = (
        axes_view(fitted),
        cut_off_view(assessment),
        sizes_view(assessment, views.frame, shown),
    )
    has_clusters, is_evolved = are_several(fitted), "n_generations" in fitted.parameters
    data = views.data(_ROOM - len(htmlsafe_json_dumps(front, separators=(",", ":")))) | {
        "front": front,
        "nRows": n_rows,
        "notes": _cluster_notes(fitted) if has_clusters else [],
        "hasRules": fitted.model.has_rules,
        "cutOffs": cut_off and cut_off["steps"],
        "scoreName": outcome.score_name,
        "palette": COLOURS,
        "ramp": RAMP,
    }
    # A note on levels that are spelt alike would quote them.
    hidden = {column.name for column in fitted.columns if column.levels} - set(shown)
    without_spellings = [
        replace(c, levels=("",), format=PLAIN) if c.name in hidden else c for c in fitted.columns
    ]
    each = max(1, min(4, _MOST_DOTS // max(1, len(fitted.model.profiles))))
    ranked = assessment.reconstruction["r2"].sort_values(ascending=False, kind="stable")
    write_filled(
        "page.html",
        path,
        formats=FORMATS,
        dialects=TESTED,
        where=WHERE,
        calibration=calibration_chart(assessment.calibration),
        a=assessment,
        data=data,
        title=Path(title).name,
        target=rubric.name if rubric else None,
        command=command,
        n_rows=n_rows,
        n_shown=len(views.frame),
        fitted=fitted,
        outcome=outcome,
        law=law_in_words(fitted.model),
        curve=(curve := fitted.model.curve) and (constant_rows(curve), curve_remarks(curve)),
        multiples=multiples_of(assessment),
        axes=axes,
        effects=effects_view(assessment),
        curves=survival_view(rubric, assessment.predictions, "Held-out rows"),
        weights=_weights(assessment),
        measures=meanings_of(assessment.scores["measure"]),
        formulas=(formulas := model_html(fitted)),
        glossary=[text for name, text in _GLOSSARY.items() if f">{name}<" in formulas],
        best=_best(assessment.scores),
        confusion=_confusion(assessment),
        shares=shares_view(assessment),
        kept=ranked[: min(_MOST_BARS, -(-len(ranked) // 2))],
        lost=ranked[max(-(-len(ranked) // 2), len(ranked) - _MOST_BARS) :],
        stable=_stable(assessment),
        is_cluster_map=is_cluster_map,
        clusters=clusters_view(fitted),
        profile=profile_view(fitted),
        scales=scales_view(fitted),
        card=card_view(assessment, fitted),
        cut_off=cut_off,
        dots=dots_of(fitted, Table(assessment._problem.frame), each) if has_clusters else None,
        through=fitted_curve(assessment),
        spectrum=None if is_cluster_map else figures.spectrum(assessment),
        progress=figures.progress(fitted.history, "Generation" if is_evolved else "Moves"),
        ratios=ratios_view(fitted),
        n_columns=len(views.names),
        n_unusual=len(views.unusual),
        monotone=monotone_in_words(fitted),
        trees={} if is_cluster_map else _trees(fitted),
        done=notes_on(without_spellings, is_evolved),
        headline=headline_view(assessment),
        labels=labels_view(assessment),
        n_events=events_in_words(assessment),
        cautions=axis_cautions(assessment),
        contents=views.contents,
    )
    return views.contents


def _cluster_notes(fitted: Fitted) -> list[str]:
    pairs = zip(named_markers(fitted), top_markers(fitted), strict=True)
    return [short(f"{label}: {markers}", 120) for label, markers in pairs]


def _best(scores: pd.DataFrame) -> dict[str, str]:
    """The winning method for each measure."""
    signed = scores["score"].where(~scores["measure"].isin(LOWER_IS_BETTER), -scores["score"])
    ranked = scores.assign(score=signed).sort_values("score", ascending=False, kind="stable")
    return ranked.groupby("measure")["method"].first().to_dict()


def _weights(assessment: Assessment) -> Any:
    fitted, table = assessment.estimator._fitted, assessment.effects.iloc[:_MOST_EFFECTS]
    aliases, trees = aliases_of(fitted), (e.tree for s in sums_of(fitted.model) for e in s.effects)
    labels = {to_text(tree): label_of(tree, aliases) for tree in trees}
    return table.assign(term=[labels.get(text) or unquoted(text) for text in table.get("term", [])])


def _confusion(assessment: Assessment) -> Any:
    model = assessment.estimator._fitted.model
    if assessment.predictions.empty or not model.head:
        return None
    return prediction_of(model).confusion(assessment.predictions, _MOST_CLASSES)


def _stable(assessment: Assessment) -> Any:
    return assessment.stability.reindex(ranked_columns(assessment)[: 3 * _MOST_BARS // 2]).dropna()


def _trees(fitted: Fitted) -> dict[str, Any]:
    drawn = {}
    for name, tree in zip(
        fitted.model.feature_names[:_MOST_TREES], fitted.model.features, strict=False
    ):
        points = [
            point._replace(label=short(unquoted(point.label), 30)) for point in points_of(tree)
        ]
        if 1 < len(points) <= _LARGEST_TREE:
            drawn[name] = list(zip(points, places_of(points), strict=True))
    return drawn
