"""GPE-AE: genetic programming of an encoder, which minimises a decoder's RMSE.

The loss also holds `prior_weight` times the embedding's divergence from a standard normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from symbed.errors import SymbedError, notes
from symbed.evolution.checkpoint import Checkpointing
from symbed.evolution.loop import Objective, OnCluster
from symbed.evolution.thesis import FUNCTIONS, Scaling, evolve_encoder
from symbed.formula.operators import Floats
from symbed.maps.decoding import DecoderFitter
from symbed.methods.gpeae import settings
from symbed.methods.gpeae.front import Scorer, pareto_front, pruned_models
from symbed.methods.gpeae.gpu import AcceleratedReconstruction, require_cuda
from symbed.methods.gpeae.solved import InBatches, SolvedReconstruction
from symbed.methods.gpeae.trained import NeuralReconstruction, final_decoder, layers_of
from symbed.methods.gpeae.waiting import announce_wait
from symbed.methods.gpeae.writing import Writer
from symbed.model.decoder import Decoder
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.training import Training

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
    rows = np.random.default_rng(seed).permutation(len(training.values))[: settings.DECODER_ROWS]
    read, decoders = training.reader(rows), DecoderFitter(training.values[rows], n_axes)
    sample = slice(settings.FITNESS_ROWS)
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
    fitness: Objective
    if options.is_solved:
        fitness = OnCluster(solved, solved, run) if run.scheduler else InBatches(solved, run)
        encoder = evolve(scaling, fitness, functions=_WITHOUT_DIVISION)
    else:
        widths = [n_axes, *options.hidden]
        announce = partial(announce_wait, scaling.values, widths, options.population_size, run)
        fitness = _trained(scaling.values, options, run)
        encoder = evolve(scaling, fitness, announce=announce if options.device == "cpu" else None)

    # 3. Prune it step by step, and write each step as standardised formulas.
    scorer = Scorer(read, decoders, options.prior_weight)
    models = pruned_models(encoder.genes, solved, Writer(scaling, read), scorer, run)
    front = pareto_front(models, options.max_nodes)

    # 4. The thesis's model is the winner as it was evolved, with its own network.
    if not options.is_solved:
        network = Decoder(layers_of(*encoder.score.fitted), scaling.low, scaling.span)
        winner = encoder.as_model(scaling, network)
        if options.max_nodes is None or winner.widest <= options.max_nodes:
            score = scorer.fit(scorer.features(winner.features))[1]
            smaller = [model for model in front if model.size < winner.size]
            return [*smaller, replace(winner, score=score)], encoder.history

    # 5. Any other is the smallest that is about as good as the best. It gets the one network.
    if not front:
        raise SymbedError("The encoder overflows on some rows. Try another seed.")
    least = (front[-1].score or 0) - settings.SCORE_SLACK
    last = next(index for index, model in enumerate(front) if (model.score or 0) >= least)
    chosen = front[last]
    if options.max_nodes and chosen.widest > options.max_nodes:
        notes.warning("No encoder is within max_nodes. Keeping the smallest, of %d.", chosen.widest)
    features = scorer.features(chosen.features)
    network = final_decoder(features, decoders, options.hidden, seed, run.stop)
    # A network whose training was cut short is worse than the ridge regression.
    chosen = chosen if run.stopped else replace(chosen, decoder=network)
    return [*front[:last], chosen], encoder.history


def _trained(scaled: Floats, options: Options, run: Run) -> Objective:
    fitness = partial(
        NeuralReconstruction, scaled, options.hidden, prior_weight=options.prior_weight
    )
    if options.device != "cpu":
        require_cuda(options.device)
        shape = options.population_size, options.n_components
        return AcceleratedReconstruction(
            scaled, options.hidden, run.stop, options.device, shape, options.prior_weight
        )
    if run.scheduler:
        return OnCluster(fitness(run.stop), fitness(np.zeros(1, np.uint8)), run)
    return fitness(run.stop)
