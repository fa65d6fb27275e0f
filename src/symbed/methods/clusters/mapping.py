"""The map: the clusters are cut into parts, and formulas of those are fitted to a layout."""

from dataclasses import replace

import numpy as np

from symbed.constraints.floors import floors_of
from symbed.formula.operators import Floats, Ints
from symbed.maps.decoding import DecoderFitter
from symbed.methods.clusters import settings
from symbed.methods.clusters.blends import Blends
from symbed.methods.clusters.candidates import Candidates
from symbed.methods.clusters.layout import Layout, extended, in_a_line
from symbed.methods.clusters.parts import parts_of
from symbed.methods.clusters.placing import Size, placed
from symbed.methods.clusters.writing import Names, map_values
from symbed.model.model import Model
from symbed.tables.training import Training


class Mapper:
    """`bare` is the model of the clusters alone. `given` is the user's map, as axes by rows."""

    def __init__(
        self,
        training: Training,
        candidates: Candidates,
        scores: Floats,
        clusters: Ints,
        bare: Model,
        n_axes: int,
        given: Floats | None,
        rng: np.random.Generator,
    ) -> None:
        self._training, self._clusters, self._bare = training, clusters, bare
        self._is_line = given is None and n_axes == 1
        self._blends = Blends.none(len(clusters))
        if given is None:
            layout = Layout(scores[: settings.LAYOUT_ROWS])
            self._drawn = extended(layout.loosened(max(2, n_axes)), scores, clusters)
            # On a line, the place half way between two neighbours may be anywhere.
            if not self._is_line and len(clusters) <= settings.LAYOUT_ROWS:
                self._blends = Blends.among(layout.affinities, rng)
        else:
            self._drawn = given
        crossed = self._blends.crossed(training, rng)
        is_crossed = len(crossed.values) > len(clusters)
        self._candidates = Candidates(crossed, candidates.depth) if is_crossed else candidates
        assert bare.choice
        self._variables = bare.choice.trees
        self._scores = crossed.values_of(self._variables, bare).T
        self._decoders = DecoderFitter(training.compared, 1 if self._is_line else len(self._drawn))

    def model(self, size: Size) -> Model:
        training, bare = self._training, self._bare
        parts = parts_of(self._drawn, self._clusters, size.parts)
        memberships = np.eye(parts.max() + 1)[:, parts]
        owners = self._clusters[memberships.argmax(axis=1)]
        points = in_a_line(self._drawn, parts) if self._is_line else self._drawn
        memberships, points = map(self._blends.averaged, (memberships, points))
        origin = points.mean(axis=1)
        points -= origin[:, None]
        fitted = placed(self._candidates, self._scores, owners, memberships, points, size)
        fitted = [part._replace(centres=part.centres + origin) for part in fitted]
        names = Names.beside(training.names)
        shares, axes = map_values(fitted, self._scores, self._variables, float(points.std()), names)
        model = Model.of(
            axes,
            kind="clusters",
            named=(*bare.named, *shares),
            extras=bare.extras,
            profiles=bare.profiles,
        )
        decoder, score = self._decoders.fit(training.values_of(model.features, model))
        floors = floors_of(model.formulas, self._candidates.lows)
        return replace(model, decoder=decoder, score=score, floors=floors)
