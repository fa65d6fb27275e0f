"""The thesis's experiments (chapter 4), as jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import minmax_scale, scale

from symbed.errors import SymbedError
from symbed.estimators.embedding import FormulaEmbedding
from symbed.estimators.gpeae import GPEAE
from symbed.estimators.gpmal import GPMaL
from symbed.formula.operators import Floats
from symbed.methods.gpeae.trained import layers_of, train_network
from symbed.runtime.arrays import with_arrays
from symbed.studies.records import Record, seed_from
from symbed.studies.thesis_tables import Labelled

METHODS = ("gpeae", "gpeae-solved", "gpmal", "cae", "cae-standardised", "pca", "formulas")
# The thesis's protocol, and its decoders' hidden layers by their number.
DIMS, RUNS, GENERATIONS = (1, 2, 3, 5, 10), 10, 1000
HIDDEN = {1: (128,), 2: (64, 128), 3: (32, 64, 128)}
_EVOLVED = ("gpeae", "gpeae-solved", "gpmal")
_NEURAL = ("gpeae", "cae", "cae-standardised")
# Multiply-adds a second on one core, for the estimate of time alone.
_SPEED = 3.5e10


def accuracy(embedding: Floats, classes: Any, seed: int) -> float:
    """The thesis's section 4.4.1: ten-fold cross-validation of a random forest of 100 trees."""
    folds = StratifiedKFold(10, shuffle=True, random_state=seed)
    # The forest works in float32.
    points = np.clip(embedding, -1e30, 1e30)
    forest = RandomForestClassifier(100, random_state=seed)
    return float(cross_val_score(forest, points, classes, cv=folds).mean())


def autoencode(scaled: Floats, hidden: Sequence[int], dims: int, seed: int) -> Floats:
    """The thesis's conventional autoencoder: GPE-AE's decoder, with its mirror image as encoder.

    This returns the bottleneck's values, which pass through a ReLU as every hidden layer's do.
    """
    widths = [*reversed(hidden), dims, *hidden]
    _, network = train_network(scaled, scaled, widths, seed, np.zeros(1, np.uint8))
    values = scaled
    for layer in layers_of(*network)[: len(hidden) + 1]:
        values = np.maximum(values @ layer[:, :-1].T + layer[:, -1], 0)
    return values


def encoder_connections(n_columns: int, hidden: Sequence[int], dims: int) -> int:
    """The thesis's equation 4.1."""
    return sum(a * b for a, b in pairwise([n_columns, *reversed(hidden), dims]))


@dataclass(frozen=True)
class Job:
    """One run of one method. `layers` and `generations` are 0 where it has no use for them."""

    table: str
    fingerprint: str
    shape: tuple[int, int]
    dims: int
    method: str
    layers: int
    generations: int
    device: str
    number: int
    seed: int

    def seconds(self) -> float:
        # A generation has 90 new individuals. A decoder makes 3 products in each of 100 epochs.
        (n_rows, n_columns), individuals = self.shape, 90 * (self.generations + 1)
        widths = [self.dims, *HIDDEN.get(self.layers, ()), n_columns]
        decoder = 300 * n_rows * sum((a + 1) * b for a, b in pairwise(widths)) / _SPEED
        searching = {
            "gpeae": individuals * (decoder if self.device == "cpu" else decoder / 20),
            "gpeae-solved": individuals * self.dims * (1e-5 + 1e-8 * min(n_rows, 1000)),
            "gpmal": individuals * n_rows * 2e-6,
            "formulas": 4 + self.dims,
        }
        return 1.5 + n_rows / 800 + searching.get(self.method, 2 * decoder)

    def compile(self) -> None:
        if model := self._estimator():
            model._compile()

    @with_arrays
    def run(self, shared: Mapping[str, Labelled]) -> list[Record]:
        inputs, classes = shared[self.table]
        embedding, connections, formulas = self._embed(inputs)
        names = ("table", "dims", "method", "layers", "generations", "seed")
        record = {name: getattr(self, name) for name in names} | {
            "run": self.number,
            "accuracy": accuracy(embedding, classes, self.seed),
            "connections": connections,
            "formulas": formulas,
            "embedding": embedding.tolist() if self.dims == 2 else None,
        }
        return [record]

    def _embed(self, inputs: Any) -> tuple[Floats, int, list[str]]:
        """The embedding, its encoder's number of connections, and any formulas."""
        values, dims, model = inputs.to_numpy(), self.dims, self._estimator()
        if model is not None:
            model.set_params(n_components=dims, random_state=self.seed, n_jobs=1).fit(inputs)
            return model.transform(inputs), model.n_connections_, list(map(str, model.formulas_))
        if self.method == "pca":
            scores = PCA(dims, svd_solver="full").fit_transform(scale(values))
            return scores, dims * values.shape[1], []
        scaled = minmax_scale(values) if self.method == "cae" else scale(values)
        hidden = HIDDEN[self.layers]
        embedding = autoencode(scaled, hidden, dims, self.seed)
        return embedding, encoder_connections(values.shape[1], hidden, dims), []

    def _estimator(self) -> Any:
        if self.method == "gpeae":
            hidden = HIDDEN[self.layers]
            return GPEAE(
                hidden_layer_sizes=hidden, n_generations=self.generations, device=self.device
            )
        if self.method == "gpeae-solved":
            return GPEAE(n_generations=self.generations, decoder="solved")
        if self.method == "gpmal":
            return GPMaL(n_generations=self.generations)
        return FormulaEmbedding() if self.method == "formulas" else None


def jobs_for(
    tables: Mapping[str, Labelled],
    *,
    dims: Sequence[int],
    methods: Sequence[str],
    layers: Sequence[int],
    runs: int,
    generations: int,
    device: str,
    seed: int,
) -> list[Job]:
    jobs = []
    for name, table in tables.items():
        fingerprint, shape = table.fingerprint(), table.inputs.shape
        if max(dims) > shape[1] or np.bincount(table.classes).max() < 10:
            raise SymbedError(f"{name} is too small for {max(dims)} dimensions and ten folds.")
        for size, method, number in product(dims, methods, range(1, runs + 1)):
            effort = generations if method in _EVOLVED else 0
            where = device if method == "gpeae" else "cpu"
            # All methods share a run's seed, so that their folds are paired.
            run = number, seed_from(seed, name, size, number)
            for depth in layers if method in _NEURAL else [0]:
                jobs.append(Job(name, fingerprint, shape, size, method, depth, effort, where, *run))
    return jobs
