"""GPE-AE: genetic programming of an encoder, which minimises a decoder's RMSE.

The loss also holds `prior_weight` times the embedding's divergence from a standard normal.
"""

import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from symbed.errors import SymbedError, notes
from symbed.evolution.checkpoint import Checkpointing
from symbed.evolution.loop import WORST, Batched, Objective, Score
from symbed.evolution.thesis import FUNCTIONS, Scaling, evolve_encoder
from symbed.formula.operators import Floats
from symbed.kernels.genes import Genes
from symbed.maps.decoding import DecoderFitter
from symbed.methods.gpeae.front import Scorer, front_within, pruned_models
from symbed.methods.gpeae.gpu import AcceleratedReconstruction, require_cuda
from symbed.methods.gpeae.solved import SolvedReconstruction
from symbed.methods.gpeae.trained import (
    NeuralReconstruction,
    announce_wait,
    final_decoder,
    layers_of,
)
from symbed.methods.gpeae.writing import Writer
from symbed.model.decoder import Decoder
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.training import Training

# The rows that the solved decoder sees. Twice as many give no better encoders.
_FITNESS_ROWS = 1000
# Formulas are standardised, and saved decoders are fitted, on this many rows. A mean then has a
# standard error of 0.014 standard deviations.
_DECODER_ROWS = 5000
# The default model is the smallest whose R² is within this of the best: half a percentage point.
_SCORE_SLACK = 0.005
# A quotient can have a pole between the rows that the fitness saw, and adds no accuracy.
_WITHOUT_DIVISION = tuple(name for name in FUNCTIONS if name != "div")


@dataclass(frozen=True)
class Options:
    """The estimator's parameters."""

    n_components: int
    hidden: Sequence[int]
    population_size: int
    n_generations: int
    crossover: str
    device: str
    is_solved: bool
    prior_weight: float
    max_nodes: int | None


def fit(
    training: Training, options: Options, seed: int, run: Run, checkpointing: Checkpointing | None
) -> tuple[list[Model], History]:
    """The Pareto front of size against error, which ends with the chosen model, and the history."""
    # 1. Scale the columns, and set up the solved decoder. It judges the pruning in any case.
    scaling, n_axes = Scaling(training), options.n_components
    rows = np.random.default_rng(seed).permutation(len(training.values))[:_DECODER_ROWS]
    read, decoders = training.reader(rows), DecoderFitter(training.values[rows], n_axes)
    sample = slice(_FITNESS_ROWS)
    standard = decoders.standard[sample] * training.emphasis
    solved = SolvedReconstruction(
        scaling.values[rows[sample]], standard, n_axes, options.prior_weight
    )

    # 2. Evolve an encoder.
    evolve = partial(
        evolve_encoder,
        seed=seed,
        run=run,
        n_trees=n_axes,
        population_size=options.population_size,
        n_generations=options.n_generations,
        crossover=options.crossover,
        checkpointing=checkpointing,
    )
    if options.is_solved:
        many = partial(_on_cluster, solved, run) if run.scheduler else partial(solved.many, run)
        encoder = evolve(scaling, Batched(solved, many), functions=_WITHOUT_DIVISION)
    else:
        widths = [n_axes, *options.hidden]
        announce = partial(announce_wait, scaling.values, widths, options.population_size, run)
        objective = _network_objective(scaling.values, options, run)
        encoder = evolve(scaling, objective, announce=announce if options.device == "cpu" else None)

    # 3. Prune it step by step, and write each step as standardised formulas.
    scorer = Scorer(read, decoders, options.prior_weight)
    models = pruned_models(encoder.genes, solved, Writer(scaling, read), scorer, run)
    front = front_within(models, options.max_nodes)

    # 4. The thesis's model is the winner as it was evolved, with its own network.
    if not options.is_solved:
        network = Decoder(layers_of(*encoder.score.fitted), scaling.low, scaling.span)
        winner = encoder.as_model(scaling, network)
        if options.max_nodes is None or winner.widest <= options.max_nodes:
            score = scorer.fit(scorer.features(winner.features))[1]
            smaller = [model for model in front if model.size < winner.size]
            return [*smaller, replace(winner, score=score)], encoder.history

    # 5. Otherwise, take the smallest that is about as good as the best, and train its network.
    if not front:
        raise SymbedError("The encoder overflows on some rows. Try another seed.")
    least = (front[-1].score or 0) - _SCORE_SLACK
    last = next(index for index, model in enumerate(front) if (model.score or 0) >= least)
    chosen = front[last]
    if options.max_nodes and chosen.widest > options.max_nodes:
        notes.warning("No encoder is within max_nodes. Keeping the smallest, of %d.", chosen.widest)
    features = scorer.features(chosen.features)
    network = final_decoder(features, decoders, options.hidden, seed, run.stop)
    # A network whose training was cut short is worse than the ridge regression.
    chosen = chosen if run.stopped else replace(chosen, decoder=network)
    return [*front[:last], chosen], encoder.history


def _network_objective(scaled: Floats, options: Options, run: Run) -> Objective | Batched:
    """The trained decoder's loss, computed on a GPU, on a cluster or in the run's threads."""
    hidden, prior_weight = options.hidden, options.prior_weight
    if options.device != "cpu":
        require_cuda(options.device)
        shape = options.population_size, options.n_components
        gpu = AcceleratedReconstruction(
            scaled, hidden, run.stop, options.device, shape, prior_weight
        )
        return Batched(gpu, gpu.many)
    local = NeuralReconstruction(scaled, hidden, run.stop, prior_weight)
    if not run.scheduler:
        return local
    # The workers' copy has a stop flag that is never set.
    remote = NeuralReconstruction(scaled, hidden, np.zeros(1, np.uint8), prior_weight)
    return Batched(local, partial(_on_cluster, remote, run))


def _on_cluster(objective: Objective, run: Run, population: list[Genes]) -> list[Score]:
    """An encoder that is not scored before a stop gets the worst score."""
    scores = dict(run.as_completed(operator.call, objective, population, is_small=True))
    return [scores.get(index, WORST) for index in range(len(population))]
