"""The Z-set paper's parameters, and the limits that keep its search quick and finite."""

from symbed.evolution.loop import Settings

# That a new node is marked as an output, and that a new leaf is a constant.
OUTPUT_PROBABILITY, CONSTANT_PROBABILITY = 0.2, 0.2
# Each new statistic is computed for every row, so a larger table is judged on a sample.
MAX_ROWS = 2000
# Statistics recur from one generation to the next. This many values take 64 MB.
CACHED_VALUES = 8_000_000
# Past this, a squared distance overflows.
LARGEST_OUTPUT = 1e152


def paper_settings(population_size: int, n_generations: int) -> Settings:
    return Settings(
        population_size, n_generations, elite_share=0.01, crossover_share=0.7, tournament_size=7
    )
