"""Generational genetic programming with tournament selection and elitism, as in both papers."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import numpy as np

from symbed.errors import SymbedError
from symbed.evolution.checkpoint import Checkpoint, Snapshot
from symbed.evolution.genome import Genome, Individual, fingerprint
from symbed.kernels.genes import Genes
from symbed.runtime.run import Run

# This holds 50 of the papers' generations, and an individual seldom recurs after more than a few.
_CACHE_SIZE = 5000


class Score(NamedTuple):
    """A loss, lower being better, and anything that was fitted to reach it."""

    loss: float
    fitted: Any = None


WORST = Score(math.inf)
Objective = Callable[[Genes], Score]


class Batched(NamedTuple):
    """An objective with a second form, which scores a whole generation faster."""

    single: Objective
    many: Callable[[list[Genes]], list[Score]]


@dataclass(frozen=True)
class Settings:
    population_size: int
    n_generations: int
    elite_share: float
    # The other offspring are mutants.
    crossover_share: float
    tournament_size: int


class Generation(NamedTuple):
    """The state after a generation; number 0 is the initial population."""

    number: int
    best: Genes
    score: Score
    losses: list[float]

    def summary(self) -> dict[str, int | float | None]:
        finite = [loss for loss in self.losses if loss < math.inf]
        return {
            "step": self.number,
            "loss": self.score.loss,
            "median_loss": float(np.median(finite)) if finite else None,
            "n_nodes": len(self.best),
        }


def evolve(
    genome: Genome,
    objective: Objective | Batched,
    settings: Settings,
    seed: int,
    run: Run,
    checkpoint: Checkpoint | None = None,
) -> Iterator[Generation]:
    """Yield each generation with the best individual so far, until the last or an early stop."""
    fitness, last = _FitnessCache(objective, run), settings.n_generations
    if checkpoint and checkpoint.snapshot:
        first, population, best = checkpoint.snapshot
        # Scoring the best again restores what was fitted for it.
        if best is not None:
            fitness.losses([best])
    else:
        first, slots = 0, range(settings.population_size)
        population = [genome.create(_random_stream(seed, 0, slot), slot) for slot in slots]

    for number in range(first, last + 1):
        if checkpoint and not run.stopped:
            checkpoint.update(Snapshot(number, population, fitness.best))
        losses = fitness.losses([genome.genes(individual) for individual in population])
        if fitness.best is not None:
            yield Generation(number, fitness.best, fitness.best_score, losses)
        run.show(number, last, f"Generation {number}, loss {fitness.best_score.loss:.4g}")
        if run.stopped or number == last:
            break
        population = _breed(genome, population, losses, settings, seed, number + 1)

    if checkpoint:
        checkpoint.close(is_finished=not run.stopped)
    if fitness.best is None:
        raise SymbedError("Every formula that was tried overflowed. Try a larger population.")


def _random_stream(seed: int, generation: int, slot: int) -> Random:
    """Each offspring has its own stream, so none depends on how another was made."""
    return Random((seed << 64) | (generation << 32) | slot)


def _breed(
    genome: Genome,
    population: list[Individual],
    losses: list[float],
    settings: Settings,
    seed: int,
    generation: int,
) -> list[Individual]:
    size = len(population)
    ranked = [population[index] for index in sorted(range(size), key=losses.__getitem__)]

    def tournament(rng: Random) -> Individual:
        """The winner is the entrant with the lowest rank."""
        return ranked[int(size * min([rng.random() for _ in range(settings.tournament_size)]))]

    n_elites = max(1, round(settings.elite_share * size))
    offspring = ranked[:n_elites]
    for slot in range(n_elites, size):
        rng = _random_stream(seed, generation, slot)
        if rng.random() < settings.crossover_share:
            offspring.append(genome.cross(tournament(rng), tournament(rng), rng))
        else:
            offspring.append(genome.mutate(tournament(rng), rng))
    return offspring


class _FitnessCache:
    """Scores each distinct individual once, and remembers the best with what was fitted for it."""

    def __init__(self, objective: Objective | Batched, run: Run) -> None:
        self.best: Genes | None = None
        self.best_score = WORST
        self._run = run
        self._single = objective.single if isinstance(objective, Batched) else objective
        self._many = objective.many if isinstance(objective, Batched) else None
        self._cache: dict[int, float] = {}
        self._has_finite_loss = False

    def losses(self, population: list[Genes]) -> list[float]:
        keys = [fingerprint(genes) for genes in population]
        by_key = dict(zip(keys, population, strict=True))
        unseen = [key for key in by_key if key not in self._cache]
        for key, score in zip(unseen, self._scores([by_key[key] for key in unseen]), strict=True):
            self._cache[key] = score.loss
            if score.loss < self.best_score.loss:
                self.best, self.best_score = by_key[key], score
        losses = [self._cache[key] for key in keys]
        if len(self._cache) > _CACHE_SIZE:
            self._cache = dict(zip(keys, losses, strict=True))
        return losses

    def _scores(self, population: list[Genes]) -> list[Score]:
        """However early the stop, one individual gets a finite loss, so that there is a model."""
        if self._many:
            scores = [self._finite_or_worst(score) for score in self._many(population)]
            if self._has_finite_loss or not self._run.stopped:
                return scores
        return self._run.map(self._score, population)

    def _score(self, genes: Genes) -> Score:
        if self._has_finite_loss and self._run.stopped:
            return WORST
        return self._finite_or_worst(self._single(genes))

    def _finite_or_worst(self, score: Score) -> Score:
        if not math.isfinite(score.loss):
            return WORST
        self._has_finite_loss = True
        return score
