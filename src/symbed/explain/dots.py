"""Markers by clusters, as the dot plots of single-cell tools have them."""

from typing import NamedTuple

import numpy as np

from symbed.explain.clusters import named_markers
from symbed.explain.labels import without_backticks
from symbed.formula.evaluator import evaluate
from symbed.formula.operators import Floats
from symbed.formula.parser import parse_tree
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.model.results import scores_of


class Dots(NamedTuple):
    markers: list[str]
    # Clusters by markers: the mean, scaled from 0 in the lowest cluster to 1 in the highest.
    means: Floats
    # The share of the cluster's rows that are above the marker's median, or at it if none is above.
    shares: Floats


def top_markers(fitted: Fitted, count: int = 2) -> list[str]:
    """For each cluster, its strongest high markers or, if it has none, its low ones."""
    texts = []
    for high, low in named_markers(fitted).values():
        names = ", ".join(map(without_backticks, (high or low)[:count]))
        texts.append(f"low {names}" if low and not high else names)
    return texts


def dots_of(fitted: Fitted, table: Table, per_cluster: int) -> Dots:
    """The dots of a few markers of each cluster, with those that are high in it first."""
    profiles, names = fitted.model.profiles, [column.name for column in fitted.columns]
    ranked = (sorted(profile.markers, key=lambda marker: -marker.sign) for profile in profiles)
    shown = (marker for markers in ranked for marker in markers[:per_cluster])
    terms = list(dict.fromkeys(marker.term for marker in shown))
    if not terms:
        return Dots([], *np.zeros((2, len(profiles), 0)))
    trees = [parse_tree(term, names) for term in terms]
    values = np.nan_to_num(evaluate(trees, table, fitted.fills, fitted.model.floors))
    members = scores_of(fitted, table).argmax(axis=1) == np.arange(len(profiles))[:, None]
    weights = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
    medians = np.median(values, axis=0)
    is_above = np.where(medians < values.max(axis=0), values > medians, values >= medians)
    means = weights @ values
    of_occupied = means[members.any(axis=1)]
    low, span = of_occupied.min(axis=0), np.ptp(of_occupied, axis=0)
    scaled = np.clip((means - low) / np.where(span, span, 1), 0, 1)
    return Dots(list(map(without_backticks, terms)), scaled, weights @ is_above)
