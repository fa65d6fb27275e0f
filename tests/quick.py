"""Every estimator, with little enough effort for a test."""

from sklearn.base import clone

from symbed import GPEAE, GPMaL

_QUICK = {
    "GPEAE": GPEAE(hidden_layer_sizes=(8,), population_size=8, n_generations=2, random_state=0),
    "GPMaL": GPMaL(population_size=10, n_generations=3, random_state=0),
}
NAMES = list(_QUICK)
ENDLESS = {"GPEAE": {"n_generations": 10**6}, "GPMaL": {"n_generations": 10**6}}


def quick(name, **parameters):
    return clone(_QUICK[name]).set_params(**parameters)


def fitted(name, table, **parameters):
    return quick(name, **parameters).fit(table)
