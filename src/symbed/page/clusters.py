"""A model's clusters, for `clusters.html`, and the cluster of each row that the page holds."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.explain.clusters import clusters_of, markers_of, named_markers, typical_values
from symbed.explain.dots import dots_of, top_markers
from symbed.explain.labels import without_backticks
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.model.results import probabilities_of
from symbed.outcomes.measures import is_amount
from symbed.page.palette import COLOURS
from symbed.page.values import level_text, short

# Once the colours run out, symbols tell clusters apart, as in pictures.js.
_SYMBOLS = "●▲■"
_MOST_CLUSTERS, _MOST_MARKERS, _MOST_LABELS, _MOST_DOTS = 100, 20, 20, 36


def clusters_view(assessment: Assessment) -> dict[str, Any]:
    """The template's values, which are empty unless there are clusters to tell apart."""
    fitted, problem = assessment._fitted, assessment._problem
    if not problem.has_clusters:
        return {"clusters": [], "dots": None}
    markers, names = markers_of(fitted), named_markers(fitted)
    clusters = clusters_of(fitted.model)[:_MOST_CLUSTERS].to_dict("records")
    for index, cluster in enumerate(clusters):
        high, low = names[cluster["cluster"]]
        means = markers[markers["cluster"] == cluster["cluster"]][:_MOST_MARKERS]
        cluster.update(
            colour=COLOURS[index % len(COLOURS)],
            symbol=_SYMBOLS[index // len(COLOURS) % len(_SYMBOLS)],
            rule=fitted.model.profiles[index].rule,
            high=list(map(without_backticks, high)),
            low=list(map(without_backticks, low)),
            markers=means.to_dict("records"),
        )
    dots_per_cluster = max(1, min(4, _MOST_DOTS // len(fitted.model.profiles)))
    return {
        "clusters": clusters,
        "profile": typical_values(fitted, _MOST_MARKERS),
        "labels": _cross_table(assessment),
        "dots": dots_of(fitted, Table(problem.frame), dots_per_cluster),
    }


def cluster_notes(fitted: Fitted) -> list[str]:
    """What is written on the map beside each cluster."""
    pairs = zip(named_markers(fitted), top_markers(fitted), strict=True)
    return [short(f"{label}: {markers}", 120) for label, markers in pairs]


def probabilities_by_cluster(fitted: Fitted, frame: pd.DataFrame) -> Floats:
    """Rows by clusters."""
    return np.nan_to_num(probabilities_of(fitted, Table(frame)))


def cluster_columns(assessment: Assessment, rows: Ints) -> list[dict[str, Any]]:
    """The model's clusters and the user's, as columns that the map can be coloured by."""
    fitted, problem = assessment._fitted, assessment._problem
    if not (problem.has_clusters and fitted.model.choice):
        return []
    clusters = probabilities_by_cluster(fitted, problem.frame.iloc[rows]).argmax(axis=1)
    columns = [("Cluster", fitted.model.choice.labels, clusters)]
    if problem.given.clusters is not None:
        columns.append(("Your cluster", problem.given.labels, problem.given.clusters[rows]))
    return [
        {"name": name, "levels": list(map(short, labels)), "values": codes.tolist()}
        for name, labels, codes in columns
    ]


def _cross_table(assessment: Assessment) -> pd.DataFrame | None:
    """Clusters by labels: the number of rows. A label of amounts has no such table."""
    fitted, problem = assessment._fitted, assessment._problem
    if problem.label is None or is_amount(problem.label) or not fitted.model.choice:
        return None
    clusters = probabilities_by_cluster(fitted, problem.frame).argmax(axis=1)
    table = pd.crosstab(clusters, problem.label.to_numpy())
    commonest = table.sum().nlargest(_MOST_LABELS).index.sort_values()
    table = table.iloc[:_MOST_CLUSTERS][commonest].rename(columns=level_text)
    names = [fitted.model.choice.labels[code] for code in table.index]
    return table.set_axis(names).rename_axis(columns=problem.label.name)
