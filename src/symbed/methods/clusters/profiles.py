"""What the model keeps of each cluster, for people to read."""

from dataclasses import replace

import numpy as np
import pandas as pd

from symbed.formula.algebra import summands_of
from symbed.formula.magnitudes import deviation
from symbed.formula.operators import Floats, Ints
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.tree import Column
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.rules import Rule, text_of
from symbed.methods.clusters.scoring import Scores
from symbed.model.clusters import Marker, Profile
from symbed.model.model import Model
from symbed.tables.composition import as_shares
from symbed.tables.training import Training


def marked_profiles(candidates: Candidates, scores: Scores) -> list[Profile]:
    """Without the figures that are counted on all the rows, once the model is whole."""

    def marker(index: int, signs: Floats) -> Marker:
        return Marker(to_text(candidates.trees[index]), 1 if signs[index] > 0 else -1)

    pairs = zip(scores.markers.members, scores.markers.signs, strict=True)
    return [Profile(tuple(marker(m, signs) for m in members), None) for members, signs in pairs]


def ruled_profile(rule: Rule) -> Profile:
    """Its markers are the columns of its conditions, but for one that is held within a band."""
    sides = {
        (to_text(summand._replace(weight=1.0).tree), (summand.weight > 0) == condition.holds): None
        for condition in rule
        for summand in summands_of(condition.term)
    }
    markers = (
        Marker(term, 1 if is_high else -1)
        for term, is_high in sides
        if (term, not is_high) not in sides
    )
    return Profile(tuple(markers), None, rule=text_of(rule))


def with_counts(
    model: Model, sample: Training, in_sample: Ints, clusters: Ints
) -> tuple[Profile, ...]:
    """`clusters` are the places of all the rows' clusters, and `in_sample` of the sample's."""
    sample = replace(sample, values=as_shares(sample.columns, sample.compared))
    read, count = sample.reader(), len(model.profiles)
    sizes = np.bincount(clusters[clusters >= 0], minlength=count)

    def mean(values: Floats) -> float | None:
        return float(values.mean()) if len(values) else None

    def measured(marker: Marker, cluster: int) -> Marker:
        values, is_inside = read(parse_tree(marker.term, sample.names)), in_sample == cluster
        return replace(marker, inside=mean(values[is_inside]), outside=mean(values[~is_inside]))

    means = _means(sample, in_sample, count)
    return tuple(
        replace(
            profile,
            markers=tuple(measured(marker, cluster) for marker in profile.markers),
            n_rows=int(sizes[cluster]),
            means=means.loc[cluster].dropna().to_dict(),
        )
        for cluster, profile in enumerate(model.profiles)
    )


def _means(sample: Training, clusters: Ints, count: int) -> pd.DataFrame:
    """Clusters by inputs, in the order of the share of their variance that the clusters explain."""
    inputs = pd.DataFrame(
        sample.values, columns=[to_text((leaf,)) for leaf in sample.leaves], copy=True
    )
    for name, is_empty in sample.gaps.items():
        # A filled cell would pull every cluster's mean towards the median.
        if Column(name) in sample.places:
            inputs.iloc[is_empty, sample.places[Column(name)]] = np.nan
    means = inputs.groupby(clusters).mean().reindex(range(count))
    gaps = (means - sample.values.mean(axis=0)) / deviation(sample.values, 0)
    explained = (gaps**2).mul(np.bincount(clusters, minlength=count), axis=0).sum()
    return means.iloc[:, np.argsort(-explained.to_numpy(), kind="stable")]
