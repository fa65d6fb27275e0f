import numpy as np
import pandas as pd
import pytest
from quick import fitted

from symbed import GPEAE, GPMaL


@pytest.mark.parametrize("hidden", [(128,), (64, 128), (32, 64, 128)])
def test_the_reported_loss_is_that_of_the_printed_formulas_and_saved_decoder(wine, hidden):
    model = fitted("GPEAE", wine, hidden_layer_sizes=hidden)
    errors = (model.inverse_transform(model.transform(wine)) - wine) / (wine.max() - wine.min())
    assert np.sqrt(np.mean(errors.to_numpy() ** 2)) == pytest.approx(
        model.history_[-1]["loss"], rel=1e-4
    )


def test_connections_count_the_evolved_trees(wine):
    model = fitted("GPMaL", wine, n_components=3)
    assert model.n_connections_ == model.history_[-1]["n_nodes"] - 3


def test_gpeae_finds_the_factor_behind_a_table():
    rng = np.random.default_rng(0)
    factor = rng.random(150)
    table = np.column_stack([np.outer(factor, range(1, 7)), rng.random((150, 2))])
    model = GPEAE(1, population_size=30, n_generations=8, random_state=0).fit(table)
    assert abs(np.corrcoef(model.transform(table)[:, 0], factor)[0, 1]) > 0.95


def test_gpmal_keeps_the_neighbours_of_a_plane():
    rng = np.random.default_rng(0)
    plane = rng.random((100, 2))
    table = pd.DataFrame(plane @ rng.normal(size=(2, 8))).assign(constant=5.0).rename(columns=str)
    model = GPMaL(n_generations=30, random_state=0).fit(table)
    assert model.history_[-1]["loss"] < min(0.02, model.history_[0]["loss"])


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_units_do_not_matter(wine, unit):
    plain, changed = fitted("GPEAE", wine), fitted("GPEAE", wine * unit)
    np.testing.assert_allclose(changed.transform(wine * unit), plain.transform(wine), atol=1e-8)
