"""Every estimator, with little enough effort for a test."""

import numpy as np
from sklearn.base import clone

from symbed import (
    GPEAE,
    FormulaClassifier,
    FormulaClusters,
    FormulaEmbedding,
    FormulaRegressor,
    FormulaScales,
    GPMaL,
    ZSet,
)

_QUICK = {
    "FormulaEmbedding": FormulaEmbedding(max_nodes=9, max_iter=20, random_state=0),
    "FormulaRegressor": FormulaRegressor(max_iter=200, random_state=0),
    "FormulaClassifier": FormulaClassifier(max_iter=200, random_state=0),
    "FormulaScales": FormulaScales(2, random_state=0),
    "FormulaClusters": FormulaClusters(2, max_markers=3, max_parts=3, random_state=0),
    "GPEAE": GPEAE(hidden_layer_sizes=(8,), population_size=8, n_generations=2, random_state=0),
    "GPMaL": GPMaL(population_size=10, n_generations=3, random_state=0),
    "ZSet": ZSet(population_size=10, n_generations=3, max_nodes=40, random_state=0),
}
NAMES = list(_QUICK)


def quick(name, **parameters):
    return clone(_QUICK[name]).set_params(**parameters)


def endless(name):
    """The parameters with which its search would go on for hours."""
    return dict.fromkeys({"n_generations", "max_iter"} & _QUICK[name].get_params().keys(), 10**6)


def target_for(name, table):
    """Something to predict: the ranks of the first column, or their thirds."""
    ranks = np.asarray(table)[:, 0].astype(float).argsort().argsort()
    return 3 * ranks // len(ranks) if name == "FormulaClassifier" else ranks / len(ranks)


def fitted(name, table, **parameters):
    return quick(name, **parameters).fit(table, target_for(name, table))
