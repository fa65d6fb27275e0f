from collections import Counter
from random import Random

import numpy as np
import pytest

from symbed import SymbedError
from symbed.evolution.genome import fingerprint
from symbed.evolution.loop import WORST, Batched, Score, evolve
from symbed.evolution.thesis import FUNCTIONS, thesis_genome, thesis_settings
from symbed.kernels.evaluate import Inputs
from symbed.kernels.genes import BY_CODE, CODE, CONSTANT, INPUT, VALUE, depth_of
from symbed.methods.gpeae.trained import NeuralReconstruction
from symbed.runtime.run import Run

SETTINGS = thesis_settings(60, 25)


def test_initial_trees_cover_the_depths_functions_and_constants():
    genome = thesis_genome(5, n_trees=1)
    trees = [genome.create(Random(slot), slot)[0] for slot in range(200)]
    assert {depth_of(tree) for tree in trees} == set(range(2, 9))
    nodes = np.concatenate(trees)
    used = {BY_CODE[int(code)].name for code in nodes[:, CODE] if code < CONSTANT}
    assert used == set(FUNCTIONS) and len(used) == 12
    constants = nodes[nodes[:, CODE] == CONSTANT, VALUE]
    assert -1 <= constants.min() < -0.9 and 0.9 < constants.max() <= 1


def tagged_individual(genome, seed, first_tag):
    """An individual in which every leaf of tree k is input `first_tag + k`."""
    trees = genome.create(Random(seed), 0)
    for tag, tree in enumerate(trees, first_tag):
        tree[tree[:, CODE] >= CONSTANT, :2] = INPUT, tag
    return trees


@pytest.mark.parametrize(
    ("crossover", "changed", "across"),
    [("all", 3, False), ("single", 1, False), ("random", 1, True)],
)
def test_crossovers_take_from_the_right_trees(crossover, changed, across):
    genome, counts, pairs = thesis_genome(1, 3, crossover), Counter(), set()
    for seed in range(60):
        mother = tagged_individual(genome, seed, 0)
        child = genome.cross(mother, tagged_individual(genome, seed + 99, 10), Random(seed))
        donations = {(k, tag - 10) for k in range(3) for tag in child[k][:, VALUE] if tag >= 10}
        counts[len(donations)] += 1
        pairs |= donations
        assert all(2 <= depth_of(tree) <= 8 for tree in child)
    assert counts.most_common(1)[0][0] == max(counts) == changed
    assert any(recipient != donor for recipient, donor in pairs) == across


def test_mutation_changes_one_tree():
    genome, changed = thesis_genome(50, 3), []
    for seed in range(50):
        parent = genome.create(Random(seed), seed)
        child = genome.mutate(parent, Random(seed))
        changed.append(sum(not np.array_equal(a, b) for a, b in zip(parent, child, strict=True)))
    assert max(changed) == 1 and np.mean(changed) > 0.9


def search_for_a_sum(seed):
    """Each generation's best loss, and how often each individual was scored."""
    table, times_scored = np.random.default_rng(seed).random((3, 50)), Counter()

    def objective(genes):
        times_scored[fingerprint(genes)] += 1
        return Score(np.abs(Inputs(table).evaluate(genes)[0] - table.sum(axis=0)).mean())

    with Run(2) as run:
        generations = evolve(thesis_genome(3, 1), objective, SETTINGS, seed, run)
        return [generation.score.loss for generation in generations], times_scored


def test_the_loss_never_rises_and_nothing_is_scored_twice():
    losses, times_scored = search_for_a_sum(0)
    assert len(losses) == 26 and losses == sorted(losses, reverse=True)
    assert set(times_scored.values()) == {1}


def test_the_loop_recovers_a_planted_formula():
    first, last = np.transpose([search_for_a_sum(seed)[0] for seed in range(10)])[[0, -1]]
    assert np.sum((first > 0.01) & (last < 1e-12)) >= 6


def test_a_stop_before_a_batch_is_scored_still_gives_a_model():
    objective = Batched(lambda _: Score(0.5), lambda population: [WORST] * len(population))
    with Run() as run:
        run.stop.fill(1)
        (generation,) = evolve(thesis_genome(3, 1), objective, SETTINGS, 0, run)
    assert generation.score.loss == 0.5 and generation.losses.count(0.5) == 1


def test_a_search_in_which_everything_overflows_says_so():
    with Run() as run, pytest.raises(SymbedError, match="overflowed"):
        list(evolve(thesis_genome(3, 1), lambda _: Score(np.nan), SETTINGS, 0, run))


def test_equal_encoders_get_equal_fitness_and_overflow_the_worst():
    table = np.random.default_rng(0).random((30, 3))
    objective = NeuralReconstruction(table, [8], np.zeros(1, np.uint8))
    genes = np.array([[INPUT, 0, 1.0]])
    assert objective(genes).loss == objective(genes.copy()).loss < 1
    assert objective(np.array([[CONSTANT, 1e300, 1]])).loss == np.inf


def test_a_seed_breeds_the_individuals_that_it_did_when_released():
    def loss(genes):
        return Score(fingerprint(genes) % 1000 + 100 * abs(len(genes) - 60))

    with Run() as run:
        *_, last = evolve(thesis_genome(5, 2), loss, thesis_settings(30, 20), 3, run)
    assert (fingerprint(last.best), sum(last.losses)) == (3113434241943988001, 37618)
