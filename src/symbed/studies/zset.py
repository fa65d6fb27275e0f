"""The Z-set paper's experiments (section 4), as jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.dummy import DummyRegressor

from symbed.estimators.predictors import FormulaRegressor
from symbed.estimators.zset import ZSet
from symbed.formula.operators import Floats
from symbed.outcomes.baselines import TunedPLS
from symbed.runtime.arrays import with_arrays
from symbed.studies.functions import Rows, problem
from symbed.studies.learners import LEARNERS
from symbed.studies.records import Record, seed_from

# Each of the first three gives inputs to the paper's four learners.
INPUTS = ("raw", "pca", "zset")
METHODS = (*INPUTS, "formulas", "pls", "mean")
# The paper's protocol.
COLUMNS, RUNS, GENERATIONS = (100, 500, 700, 1000), 30, 100
# The points of each axis in the paper's figure 3, across the functions' range.
GRID = np.linspace(-5, 5, 21)


@dataclass(frozen=True)
class Job:
    """One run of one method. With `is_surface`, records hold predictions on `GRID` by `GRID`."""

    function: str
    columns: int
    method: str
    generations: int
    number: int
    seed: int
    is_surface: bool = False

    def seconds(self) -> float:
        if self.method == "formulas":
            return 6.2
        return 0.2 + self.generations * (0.05 if self.method == "zset" else 0.012)

    def compile(self) -> None:
        if self.method == "formulas":
            FormulaRegressor()._compile()

    @with_arrays
    def run(self, shared: None) -> list[Record]:
        train, validation, test = problem(self.function, self.columns, self.seed)
        names = ("function", "columns", "method", "generations", "seed")
        settings = {name: getattr(self, name) for name in names} | {"run": self.number}
        transform, records = self._fit_transformer(train, validation), []
        if self.method == "formulas":
            # It has no use for rows set aside, so it gets those that the Z set sees.
            train = Rows(*map(np.concatenate, zip(train, validation, strict=True)))
        inputs, test_inputs = transform(train.X), transform(test.X)
        for name, learner in self._learners().items():
            learner.fit(inputs, train.y)
            with np.errstate(all="ignore"):
                error = np.nan_to_num(
                    np.abs(learner.predict(test_inputs) - test.y).mean(), nan=1e300
                )
            size = len(learner.formulas_) if self.method == "formulas" else inputs.shape[1]
            records.append(settings | {"learner": name, "error": float(error), "size": size})
            if self.is_surface:
                points = transform(np.array(list(product(GRID, GRID))))
                records[-1]["surface"] = learner.predict(points).tolist()
        return records

    def _fit_transformer(self, train: Rows, validation: Rows) -> Callable[[Floats], Floats]:
        if self.method == "zset":
            zset = ZSet(n_generations=self.generations, random_state=self.seed, n_jobs=1)
            return zset.fit(*train, *validation).transform
        return PCA(0.95).fit(train.X).transform if self.method == "pca" else np.asarray

    def _learners(self) -> dict[str, Any]:
        if self.method in INPUTS:
            return {name: make(self.seed, self.generations) for name, make in LEARNERS.items()}
        models = {
            "formulas": FormulaRegressor(random_state=self.seed, n_jobs=1),
            "pls": TunedPLS(),
            "mean": DummyRegressor(),
        }
        return {"": models[self.method]}


def jobs_for(
    *,
    functions: Sequence[str],
    columns: Sequence[int],
    methods: Sequence[str],
    runs: int,
    generations: int,
    seed: int,
) -> list[Job]:
    """The study's jobs, and those of figure 3 if it includes the sphere."""
    jobs = []
    for name, k, method, run in product(functions, columns, methods, range(1, runs + 1)):
        effort = generations if method in INPUTS else 0
        jobs.append(Job(name, k, method, effort, run, seed_from(seed, name, k, run)))
    drawn = [method for method in INPUTS if method in methods and "F4" in functions]
    return jobs + [Job("F4", 2, method, generations, 1, seed, True) for method in drawn]
