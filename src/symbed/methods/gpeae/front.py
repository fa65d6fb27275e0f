"""The Pareto front of size against error, from the encoders that pruning gives."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Tree
from symbed.kernels.genes import Genes
from symbed.maps.decoding import DecoderFitter
from symbed.methods.gpeae.kernels.prior import divergence
from symbed.methods.gpeae.pruning import pruning_path
from symbed.methods.gpeae.solved import SolvedReconstruction
from symbed.methods.gpeae.writing import Writer
from symbed.model.decoder import Decoder
from symbed.model.front import pareto_front
from symbed.model.model import Model
from symbed.runtime.run import Run

# Pruning may go on for this long after a stop. That is mostly enough for a whole front.
_GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class Scorer:
    """Scores formulas as they are written. `read` gives a tree's values in the decoders' rows."""

    read: Callable[[Tree], Floats]
    decoders: DecoderFitter
    prior_weight: float

    def features(self, trees: tuple[Tree, ...]) -> Floats:
        return np.column_stack([self.read(tree) for tree in trees])

    def fit(self, features: Floats) -> tuple[Decoder, float]:
        """A ridge decoder, and its leave-one-out R² less the prior's penalty."""
        decoder, score = self.decoders.fit(features)
        if self.prior_weight:
            score -= self.prior_weight * divergence(np.ascontiguousarray(features.T), True)
        return decoder, score


def pruned_models(
    genes: Genes, fitness: SolvedReconstruction, writer: Writer, scorer: Scorer, run: Run
) -> list[Model]:
    """A model for each step of the pruning path whose formulas are finite on all the rows."""
    deadline, models = time.monotonic() + _GRACE_SECONDS, []

    def must_stop() -> bool:
        return run.stopped and time.monotonic() > deadline

    for encoder in pruning_path(genes, fitness, must_stop):
        trees = tuple(writer.formulas(encoder))
        if np.isfinite(features := scorer.features(trees)).all():
            decoder, score = scorer.fit(features)
            n_connections = len(encoder) - len(trees)
            models.append(Model(trees, n_connections, decoder, score=score, kind="axes"))
    return models


def front_within(models: list[Model], max_nodes: int | None) -> list[Model]:
    """The models within the limit that beat all smaller ones. If none is within, the smallest."""
    by_size = sorted(models, key=lambda model: (model.size, -(model.score or 0)))
    within = [model for model in by_size if max_nodes is None or model.widest <= max_nodes]
    front = pareto_front(within, lambda kept, model: (kept.score or 0) >= (model.score or 0))
    return front or by_size[:1]
