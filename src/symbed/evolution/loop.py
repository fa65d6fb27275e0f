"""The generational loop of both papers: tournaments, elitism, and a cache of fitness."""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from symbed.errors import SymbedError
from symbed.evolution.checkpoint import Checkpoint, Snapshot
from symbed.evolution.genome import Genome, Individual, fingerprint
from symbed.kernels.genes import Genes
from symbed.runtime.run import Run

# Repeats come almost only from the last few generations.
_CACHE_SIZE = 5000


class Score(NamedTuple):
    """A loss, lower being better, and anything that was fitted to reach it."""

    loss: float
    fitted: Any = None


WORST = Score(math.inf)
Objective = Callable[[Genes], Score]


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


@runtime_checkable
class Batched(Protocol):
    """An objective that is better given a whole generation at once."""

    def __call__(self, genes: Genes) -> Score: ...

    def many(self, population: list[Genes]) -> list[Score]: ...


class OnCluster:
    """An objective whose generations are scored on the run's cluster, by the copy `there`."""

    def __init__(self, here: Objective, there: Objective, run: Run) -> None:
        self._here, self._there, self._run = here, there, run

    def __call__(self, genes: Genes) -> Score:
        return self._here(genes)

    def many(self, population: list[Genes]) -> list[Score]:
        scores = dict(self._run.each(operator.call, self._there, population, is_small=True))
        return [scores.get(place, WORST) for place in range(len(population))]


def evolve(
    genome: Genome,
    objective: Objective,
    settings: Settings,
    seed: int,
    run: Run,
    checkpoint: Checkpoint | None = None,
) -> Iterator[Generation]:
    """Yield each generation with the best individual so far, until the last or an early stop."""
    judge = _Judge(objective, run)
    slots = range(settings.population_size)
    first, population, best = (checkpoint and checkpoint.load()) or Snapshot(
        0, [genome.create(_stream(seed, 0, slot), slot) for slot in slots], None
    )
    if best is not None:
        judge.losses([best])
    for number in range(first, settings.n_generations + 1):
        if checkpoint and not run.stopped:
            checkpoint.note(Snapshot(number, population, judge.best))
        losses = judge.losses([genome.genes(individual) for individual in population])
        if judge.best is not None:
            yield Generation(number, judge.best, judge.score, losses)
        run.show(
            number, settings.n_generations, f"Generation {number}, loss {judge.score.loss:.4g}"
        )
        if run.stopped or number == settings.n_generations:
            break
        population = _breed(genome, population, losses, settings, seed, number + 1)
    if checkpoint:
        checkpoint.close(is_finished=not run.stopped)
    if judge.best is None:
        raise SymbedError("Every formula that was tried overflowed. Try a larger population.")


def _stream(seed: int, generation: int, slot: int) -> Random:
    """Each offspring has its own stream, so none depends on how another was made."""
    return Random((seed << 64) | (generation << 32) | slot)


def _breed(
    genome: Genome,
    population: list[Individual],
    losses: list[float],
    settings: Settings,
    seed: int,
    number: int,
) -> list[Individual]:
    size = len(population)
    ranked = [population[index] for index in sorted(range(size), key=losses.__getitem__)]

    def tournament(rng: Random) -> Individual:
        return ranked[int(size * min([rng.random() for _ in range(settings.tournament_size)]))]

    offspring = ranked[: max(1, round(settings.elite_share * size))]
    for slot in range(len(offspring), size):
        rng = _stream(seed, number, slot)
        if rng.random() < settings.crossover_share:
            offspring.append(genome.cross(tournament(rng), tournament(rng), rng))
        else:
            offspring.append(genome.mutate(tournament(rng), rng))
    return offspring


class _Judge:
    """Scores each distinct individual once, and remembers the best with what was fitted for it."""

    def __init__(self, objective: Objective, run: Run) -> None:
        self.best: Genes | None = None
        self.score = WORST
        self._objective, self._run = objective, run
        self._cache: dict[int, float] = {}
        self._has_answer = False

    def losses(self, population: list[Genes]) -> list[float]:
        keys = [fingerprint(genes) for genes in population]
        new = {
            key: genes
            for key, genes in zip(keys, population, strict=True)
            if key not in self._cache
        }
        for key, score in zip(new, self._scores(list(new.values())), strict=True):
            self._cache[key] = score.loss
            if score.loss < self.score.loss:
                self.best, self.score = new[key], score
        losses = [self._cache[key] for key in keys]
        if len(self._cache) > _CACHE_SIZE:
            self._cache = dict(zip(keys, losses, strict=True))
        return losses

    def _scores(self, population: list[Genes]) -> list[Score]:
        if isinstance(self._objective, Batched):
            scores = [
                s if math.isfinite(s.loss) else WORST for s in self._objective.many(population)
            ]
            self._has_answer |= any(score is not WORST for score in scores)
            if self._has_answer or not self._run.stopped:
                return scores
        return self._run.map(self._score, population)

    def _score(self, genes: Genes) -> Score:
        # However early the stop, one individual must be scored for there to be a model.
        if self._has_answer and self._run.stopped:
            return WORST
        score = self._objective(genes)
        if not math.isfinite(score.loss):
            return WORST
        self._has_answer = True
        return score
