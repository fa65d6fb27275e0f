"""GP-MaL: evolve an encoder that keeps the order of each row's neighbours."""

from symbed.evolution.checkpoint import Checkpointing
from symbed.evolution.thesis import Scaling, evolve_encoder
from symbed.methods.gpmal.loss import NeighbourRanking
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.training import Training


def fit(
    training: Training,
    seed: int,
    run: Run,
    *,
    n_components: int,
    population_size: int,
    n_generations: int,
    checkpointing: Checkpointing | None,
) -> tuple[Model, History]:
    scaling = Scaling(training)
    encoder = evolve_encoder(
        scaling,
        NeighbourRanking(scaling.values, seed),
        seed,
        run,
        n_trees=n_components,
        population_size=population_size,
        n_generations=n_generations,
        checkpointing=checkpointing,
    )
    return encoder.as_model(scaling), encoder.history
