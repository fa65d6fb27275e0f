"""A model's clusters, for `clusters.html`, and the cluster of each row that the page holds."""

from typing import Any

import numpy as np
import pandas as pd

from symbed.assessment.assess import Assessment
from symbed.assessment.palette import COLOURS
from symbed.explain.clusters import clusters_of, markers_of, named_markers, typical_values
from symbed.explain.labels import unquoted
from symbed.formula.operators import Floats, Ints
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.model.results import probabilities_of
from symbed.outcomes.measures import is_amount
from symbed.page.values import short

# As in plots.js, once the colours run out.
_SYMBOLS = "●▲■"
# These keep the page short for any table.
_MOST_CLUSTERS, _MOST_MARKERS, _MOST_LABELS = 100, 20, 20


def are_several(fitted: Fitted) -> bool:
    return len(fitted.model.profiles) > 1


def clusters_view(fitted: Fitted) -> list[dict[str, Any]]:
    """Nothing, unless there are clusters to tell apart."""
    if not are_several(fitted):
        return []
    markers, names, views = markers_of(fitted), named_markers(fitted), []
    for place, cluster in enumerate(clusters_of(fitted.model)[:_MOST_CLUSTERS].to_dict("records")):
        high, low = (list(map(unquoted, side)) for side in names[cluster["cluster"]])
        means = markers[markers["cluster"] == cluster["cluster"]][:_MOST_MARKERS]
        views.append(
            cluster
            | {
                "colour": COLOURS[place % len(COLOURS)],
                "symbol": _SYMBOLS[place // len(COLOURS) % len(_SYMBOLS)],
                "rule": fitted.model.profiles[place].rule,
                "high": high,
                "low": low,
                "markers": means.to_dict("records"),
            }
        )
    return views


def profile_view(fitted: Fitted) -> pd.DataFrame:
    return typical_values(fitted, _MOST_MARKERS if are_several(fitted) else 0)


def probabilities_by_cluster(fitted: Fitted, frame: pd.DataFrame) -> Floats:
    """Rows by clusters."""
    return np.nan_to_num(probabilities_of(fitted, Table(frame)))


def cluster_columns(assessment: Assessment, rows: Ints) -> list[dict[str, Any]]:
    """The model's clusters and the user's, as columns with the colours of the table."""
    fitted, problem = assessment.estimator._fitted, assessment._problem
    if not are_several(fitted):
        return []
    winners = probabilities_by_cluster(fitted, problem.frame.iloc[rows]).argmax(axis=1)
    found = [("Cluster", fitted.model.choice.labels, winners)]
    if problem.given.clusters is not None:
        found.append(("Your cluster", problem.given.labels, problem.given.clusters[rows]))
    return [
        {"name": name, "levels": list(map(short, labels)), "values": codes.tolist()}
        for name, labels, codes in found
    ]


def labels_view(assessment: Assessment) -> pd.DataFrame | None:
    """Clusters by labels: the number of rows. A label of amounts has no such table."""
    fitted, problem = assessment.estimator._fitted, assessment._problem
    if not are_several(fitted) or problem.label is None or is_amount(problem.label):
        return None
    winners = probabilities_by_cluster(fitted, problem.frame).argmax(axis=1)
    table = pd.crosstab(winners, problem.label.to_numpy())
    table = table.iloc[:_MOST_CLUSTERS][table.sum().nlargest(_MOST_LABELS).index.sort_values()]
    table = table.rename(
        columns=lambda label: f"{label:.10g}" if isinstance(label, float) else label
    )
    names = [fitted.model.choice.labels[place] for place in table.index]
    return table.set_axis(names).rename_axis(columns=problem.label.name)
