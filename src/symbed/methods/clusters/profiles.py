"""What the model keeps of each cluster, for people to read."""

from dataclasses import replace

import numpy as np
import pandas as pd

from symbed.formula.algebra import summands_of
from symbed.formula.magnitudes import standard_deviation
from symbed.formula.operators import Floats, Ints
from symbed.formula.parser import parse_tree
from symbed.formula.printer import to_text
from symbed.formula.tree import Column
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.rules import Rule
from symbed.methods.clusters.sums import SignedSums
from symbed.model.clusters import Marker, Profile
from symbed.model.model import Model
from symbed.tables.composition import as_shares
from symbed.tables.training import Training


def marker_profiles(candidates: Candidates, markers: SignedSums) -> list[Profile]:
    """Each cluster's markers. `with_counts` adds their figures once the model is whole."""

    def profile(members: list[int], signs: Floats) -> Profile:
        terms = [to_text(candidates.trees[index]) for index in members]
        return Profile(
            tuple(map(Marker, terms, np.where(signs[members] > 0, 1, -1).tolist())), None
        )

    return list(map(profile, markers.members, markers.signs))


def rule_profile(rule: Rule) -> Profile:
    """Its markers are the columns of its conditions, but for one that is held within a band."""
    sides = dict.fromkeys(
        (to_text(summand._replace(weight=1.0).tree), (summand.weight > 0) == condition.holds)
        for condition in rule
        for summand in summands_of(condition.term)
    )
    markers = (
        Marker(term, 1 if is_high else -1)
        for term, is_high in sides
        if (term, not is_high) not in sides
    )
    text = " and ".join(condition.text for condition in rule) or "every row"
    return Profile(tuple(markers), None, rule=text)


def with_counts(
    model: Model, sample: Training, in_sample: Ints, clusters: Ints
) -> tuple[Profile, ...]:
    """The profiles, with sizes from all the rows' `clusters` and means from those `in_sample`."""
    sample = replace(sample, values=as_shares(sample.columns, sample.distance_values))
    read, count = sample.reader(), len(model.profiles)
    sizes = np.bincount(clusters[clusters >= 0], minlength=count)
    means = _cluster_means(sample, in_sample, count)

    def mean(values: Floats) -> float | None:
        return float(values.mean()) if len(values) else None

    def with_means(marker: Marker, cluster: int) -> Marker:
        values, is_inside = read(parse_tree(marker.term, sample.names)), in_sample == cluster
        return replace(marker, inside=mean(values[is_inside]), outside=mean(values[~is_inside]))

    return tuple(
        replace(
            profile,
            markers=tuple(with_means(marker, cluster) for marker in profile.markers),
            n_rows=int(sizes[cluster]),
            means=means.loc[cluster].dropna().to_dict(),
        )
        for cluster, profile in enumerate(model.profiles)
    )


def _cluster_means(sample: Training, clusters: Ints, count: int) -> pd.DataFrame:
    """Clusters by inputs, in the order of the share of their variance that the clusters explain."""
    names = [to_text((leaf,)) for leaf in sample.leaves]
    inputs = pd.DataFrame(sample.values, columns=names, copy=True)
    for name, is_empty in sample.gaps.items():
        # A filled cell would pull every cluster's mean towards the median.
        if Column(name) in sample.places:
            inputs.iloc[is_empty, sample.places[Column(name)]] = np.nan
    means = inputs.groupby(clusters).mean().reindex(range(count))
    effects = (means - sample.values.mean(axis=0)) / standard_deviation(sample.values, 0)
    explained = (effects**2).mul(np.bincount(clusters, minlength=count), axis=0).sum()
    return means.iloc[:, np.argsort(-explained.to_numpy(), kind="stable")]
