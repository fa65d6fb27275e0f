from pathlib import Path
from random import Random

import numpy as np
import pandas as pd
import pytest
from quick import fitted, quick
from scipy.stats import kurtosis, skew
from sklearn.datasets import load_wine
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale, scale

import symbed
from symbed import GPEAE
from symbed.evolution.thesis import thesis_genome
from symbed.methods.gpeae import solved
from symbed.methods.gpeae.fit import _FITNESS_ROWS
from symbed.methods.gpeae.kernels.prior import divergence
from symbed.model.file import encode


@pytest.fixture(scope="module")
def model():
    return GPEAE(decoder="solved", n_generations=150, random_state=0).fit(load_wine().data)


@pytest.mark.parametrize(("n_axes", "n_rows"), [(1, 178), (2, 33), (5, 178)])
def test_the_kernel_equals_a_ridge_regression(wine, n_axes, n_rows):
    rows = wine[:n_rows]
    fitness = solved.SolvedReconstruction(minmax_scale(rows), scale(rows), n_axes, 0.0)
    responses = solved.denoised_components(scale(rows), solved._EXTRA_COMPONENTS + n_axes)
    genome, n_checked = thesis_genome(13, n_axes), 0
    for slot in range(30):
        genes = genome.genes(genome.create(Random(slot), slot))
        embedding = fitness.inputs.evaluate(genes).T
        if np.ptp(embedding, axis=0).min() < 1e-6:
            continue
        linear = np.column_stack([scale(embedding), np.ones(n_rows)])
        design = np.column_stack([np.maximum(linear @ fitness._hidden.T, 0), linear])
        ridge = solved._RIDGE * np.eye(design.shape[1])
        weights = np.linalg.solve(design.T @ design + ridge, design.T @ responses)
        residuals = responses - design @ weights
        penalised = np.sum(residuals**2) + solved._RIDGE * np.sum(weights**2)
        expected = np.sqrt(penalised / np.sum(responses**2))
        assert fitness(genes).loss == pytest.approx(expected, abs=1e-4)
        n_checked += 1
    assert n_checked > 10


def test_the_divergence_has_its_known_values():
    rng = np.random.default_rng(0)
    normal = rng.normal(size=(2, 200_000))
    assert divergence(normal, False) == pytest.approx(0, abs=1e-3)
    moved = 2 * normal + 1
    assert divergence(moved, False) == pytest.approx(2 * (2 - np.log(2)), abs=0.02)
    assert divergence(moved, True) == pytest.approx(0, abs=1e-3)
    correlated = np.array([normal[0], 0.8 * normal[0] + 0.6 * normal[1]])
    assert divergence(correlated, True) == pytest.approx(-np.log(0.6), abs=0.01)
    skewed = rng.gamma(9, size=(1, 1000))
    expected = skew(skewed[0]) ** 2 / 12 + kurtosis(skewed[0]) ** 2 / 48
    assert divergence(skewed, True) == pytest.approx(expected, abs=1e-6)


def test_the_axes_are_standardised_and_keep_the_classes_apart(model):
    X, y = load_wine(return_X_y=True)
    assert len(model.front_) > 4
    for size in model.front_["n_nodes"]:
        points = model.choose(total_nodes=size).transform(X)
        np.testing.assert_allclose(points.mean(axis=0), 0, atol=0.01)
        np.testing.assert_allclose(points.std(axis=0), 1, atol=0.05)
    for chosen in (model, model.choose(total_nodes=60)):
        points = chosen.transform(X)
        assert cross_val_score(KNeighborsClassifier(), points, y).mean() > 0.88
        # Two principal components leave 0.446.
        assert np.mean(((chosen.inverse_transform(points) - X) / X.std(axis=0)) ** 2) < 0.446


def test_the_front_rises_from_a_column_for_each_axis(model):
    front = model.front_
    assert len(front) > 4 and front["chosen"].tolist() == [False] * (len(front) - 1) + [True]
    assert (np.diff(front["n_nodes"]) > 0).all() and (np.diff(front["score"]) > 0).all()
    assert front["n_columns"][0] == 2 and front["n_nodes"][0] <= 10


def test_a_chosen_size_is_kept_by_a_new_fit(model):
    small = model.choose(max_nodes=20)
    again = symbed.GPEAE(**small.get_params()).fit(load_wine().data)
    assert again.formulas_ == small.formulas_


@pytest.mark.parametrize("decoder", ["trained", "solved"])
def test_every_size_is_saved_with_its_decoder(wine, tmp_path, decoder):
    model = fitted("GPEAE", wine, decoder=decoder, n_generations=10)
    sizes = model.front_["n_nodes"]
    assert len(sizes) > 1
    model.save(tmp_path / "model.json")
    for size in sizes:
        kept = model.choose(total_nodes=size)
        loaded = symbed.load(tmp_path / "model.json").choose(total_nodes=size)
        points = kept.transform(wine)
        assert np.array_equal(loaded.transform(wine), points)
        assert np.array_equal(loaded.inverse_transform(points), kept.inverse_transform(points))


def test_threads_do_not_change_the_model(wine):
    options = {"decoder": "solved", "population_size": 50, "n_generations": 30, "prior_weight": 0.1}
    files = {encode(fitted("GPEAE", wine, n_jobs=jobs, **options)._fitted) for jobs in (1, 2, 7)}
    assert len(files) == 1


@pytest.mark.parametrize(
    "options",
    [
        {"decoder": "solved", "n_generations": 60},
        {"hidden_layer_sizes": (4,), "population_size": 40, "n_generations": 15},
    ],
    ids=["solved", "trained"],
)
def test_the_prior_makes_axes_less_skewed_and_less_correlated(options):
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(150, 2)) @ [[1, 0.7], [0, 0.7]]
    table = np.exp(0.7 * (np.repeat(factors, 3, axis=1) + 0.2 * rng.normal(size=(150, 6))))

    def shape(weight):
        runs = [
            GPEAE(prior_weight=weight, random_state=seed, **options).fit_transform(table)
            for seed in range(4)
        ]
        return np.mean(
            [[np.abs(skew(z)).mean(), abs(np.corrcoef(z.T)[0, 1])] for z in runs], axis=0
        )

    assert (shape(0.3) < 0.7 * shape(0)).all()


def test_the_fitness_sees_a_bounded_sample_of_a_large_table(monkeypatch):
    seen, denoise = [], solved.denoised_components
    monkeypatch.setattr(
        solved, "denoised_components", lambda rows, n: seen.append(len(rows)) or denoise(rows, n)
    )
    table = np.sort(np.random.default_rng(0).normal(size=(60_000, 3)), axis=0)
    points = quick("GPEAE", decoder="solved").fit_transform(table)
    assert seen == [_FITNESS_ROWS]
    np.testing.assert_allclose(points.mean(axis=0), 0, atol=0.06)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_any_unit_gives_as_good_a_model(wine, unit):
    plain, changed = (
        fitted("GPEAE", table, decoder="solved", n_generations=20) for table in (wine, wine * unit)
    )
    assert changed.front_["score"].max() == pytest.approx(plain.front_["score"].max(), abs=0.02)
    np.testing.assert_allclose(changed.transform(wine * unit).std(axis=0), 1, atol=0.05)


def test_three_rows_a_category_and_more_axes_than_columns():
    table = pd.DataFrame({"size": [1.0, 2.0, np.nan], "kind": list("aab"), "same": 4})
    model = GPEAE(6, decoder="solved", n_generations=20, random_state=0).fit(table)
    assert np.isfinite(model.inverse_transform(model.transform(table))).all()


def test_the_report_has_folds_of_the_chosen_size(cli, wine_csv):
    options = "--method", "gpeae", "--decoder", "solved", "--generations", 5, "--total-nodes", 40
    status, _, _ = cli("fit", wine_csv, "--label", "class", "--prior-weight", 0.1, *options)
    assert status == 0 and "repeated 5 times" in Path("symbed-out/report.html").read_text()
    model = symbed.load("symbed-out/model.json")
    assert sum(formula.n_nodes for formula in model.formulas_) <= 40
    assert model.max_nodes == max(formula.n_nodes for formula in model.formulas_)


@pytest.mark.parametrize(
    ("options", "is_said"),
    [
        ({"n_generations": 10**6}, True),
        ({"n_generations": 10**6, "max_time": 50}, False),
        ({"n_generations": 10**6, "decoder": "solved"}, False),
        ({"n_generations": 1}, False),
    ],
)
def test_a_long_run_is_announced(wine, caplog, monkeypatch, options, is_said):
    monkeypatch.setattr("symbed.runtime.run.Run.show", lambda run, *_: run.stop.fill(1))
    with caplog.at_level("INFO", "symbed"):
        GPEAE(population_size=8, **options).fit(wine)
    assert ("--decoder solved" in caplog.text) == is_said
