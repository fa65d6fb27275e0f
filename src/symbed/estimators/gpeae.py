"""GPE-AE: a genetic-programming encoder, judged by how well the table is rebuilt from it."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from symbed.errors import SymbedError
from symbed.estimators.base import Fitting, SearchResult
from symbed.estimators.decoding import Decoding
from symbed.estimators.front import FrontEstimator
from symbed.estimators.gpmal import Evolving
from symbed.estimators.parameters import RULES, or_none, whole
from symbed.model.model import Fitted
from symbed.tables.training import prepare, sample_of


@dataclass(eq=False, repr=False)
class GPEAE(Evolving, Decoding, FrontEstimator):
    """The method of Schofield's thesis, *Genetic Programming Encoder for Autoencoding*.

    Parameters
    ----------
    n_components : the number of trees, one for each dimension.
    hidden_layer_sizes : the decoder's. The thesis uses (128,), (64, 128) and (32, 64, 128).
    population_size, n_generations : the effort.
    crossover : "all" crosses every pair of trees, "single" one pair at the same index, and
        "random" any two trees.
    device : "cuda" trains each generation's decoders on a GPU. It needs the extra `gpu`.
    scheduler : the address of a Dask scheduler to train them on. It needs the extra `dask`.
    random_state, n_jobs, max_time, verbose : the seed, the threads (-1 for all cores), a limit in
        seconds, and whether to show a progress bar.
    decoder : "trained" judges each encoder by a network, as the thesis does. "solved" judges it by
        a ridge regression, which takes seconds, and trains one network at the end.
    prior_weight : how much the embedding's divergence from a standard normal counts. Try 0.5.
    max_nodes : the largest size of each formula. A larger encoder is pruned to it.
    """

    _method = "symbed.methods.gpeae.fit"
    _rules = RULES | {"max_nodes": or_none(whole(1, 10**7))}

    n_components: int = 2
    hidden_layer_sizes: Sequence[int] = (128,)
    population_size: int = 100
    n_generations: int = 1000
    crossover: str = "all"
    device: str = "cpu"
    scheduler: str | None = None
    _: KW_ONLY
    decoder: str = "trained"
    prior_weight: float = 0
    max_nodes: int | None = None

    def _search(self, fitting: Fitting, checkpoint: Any = None) -> Fitted:
        from symbed.methods.gpeae.fit import Options, fit

        is_solved = self.decoder == "solved"
        if self.device != "cpu" and is_solved:
            raise SymbedError("The solved decoder needs no GPU. Leave the device as 'cpu'.")
        if self.device != "cpu" and self.scheduler:
            raise SymbedError("Decoders are trained on a GPU or on a cluster, not on both.")
        sample = sample_of(fitting.shuffled_rows()) if is_solved else None
        training = prepare(fitting.table, keeps_constants=True, sample=sample)
        options = Options(
            n_components=self.n_components,
            hidden=np.ravel(self.hidden_layer_sizes).tolist(),
            population_size=self.population_size,
            n_generations=self.n_generations,
            crossover=self.crossover,
            device=self.device,
            is_solved=is_solved,
            prior_weight=float(self.prior_weight),
            max_nodes=self.max_nodes,
        )
        checkpointing = self._checkpointing(checkpoint, fitting.seed)
        front, history = fit(training, options, fitting.seed, fitting.run, checkpointing)
        return self._record(training, SearchResult(front[-1], front, history), fitting.scope)
