"""What holds for every estimator."""

import _thread
import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from quick import NAMES, endless, fitted, quick, target_for
from sklearn.base import is_clusterer
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks
from strategies import AWKWARD_NAMES

import symbed
from symbed.estimators.typed import TYPED

every_estimator = pytest.mark.parametrize("name", NAMES)


NO_CLASSIFIER = {
    f"check_estimator_sparse_{kind}": "it takes whatever has predict_proba for a classifier"
    for kind in ("array", "matrix")
}


@estimator_checks.parametrize_with_checks(
    [quick(name) for name in NAMES],
    expected_failed_checks=lambda model: NO_CLASSIFIER if is_clusterer(model) else {},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@every_estimator
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_scikit_learn_checks_on_names_and_output(name, check):
    check(name, quick(name))


# The axes of a cluster map read named values, so its text is parsed whole in its own tests.
@pytest.mark.parametrize("name", [name for name in NAMES if name != "FormulaClusters"])
def test_the_printed_formula_is_the_model(name):
    values = np.random.default_rng(0).normal(50, 9, size=(60, len(AWKWARD_NAMES)))
    table = pd.DataFrame(values, columns=AWKWARD_NAMES)
    # With some seeds, so short a search for a Z set ends in a constant.
    model = fitted(name, table, random_state=2)
    assert any(formula.columns for formula in model.formulas_)
    for formula, output in zip(model.formulas_, model.transform(table * 3).T, strict=True):
        parsed = symbed.parse(str(formula), columns=table.columns)
        assert np.array_equal(parsed.evaluate((table * 3).iloc[:, ::-1]), output)


@every_estimator
def test_a_seed_gives_the_same_file_for_any_threads(name, wine, tmp_path):
    def saved(n_jobs):
        path = tmp_path / f"{n_jobs}.json"
        fitted(name, wine, n_jobs=n_jobs).save(path)
        return path.read_bytes()

    with ThreadPoolExecutor(2) as callers:
        assert {saved(1), *callers.map(saved, [2, 5])} == {saved(-1)}


# For scales, a seed draws only the shuffles and the resamples. The classifier's random rewrites are
# the regressor's, and none of them improves on these classes' markers.
@pytest.mark.parametrize("name", sorted(set(NAMES) - {"FormulaScales", "FormulaClassifier"}))
def test_another_seed_gives_another_search(name, wine):
    # The plain searches draw nothing but their sample of a large table.
    style = {"style": "free"} if name in ("FormulaEmbedding", "FormulaRegressor") else {}
    first, second = (fitted(name, wine, random_state=seed, **style) for seed in (0, 1))
    assert (first.formulas_, first.history_) != (second.formulas_, second.history_)


@pytest.mark.parametrize("kind", TYPED.values())
def test_typed_formulas_have_a_seed_by_default(kind):
    assert kind(["a"]).get_params()["random_state"] == 0


@every_estimator
def test_no_result_is_there_before_a_fit(name):
    model = quick(name)
    for attribute in ("_fitted", *(key for key in dir(model) if re.fullmatch("[a-z].*_", key))):
        with pytest.raises(NotFittedError):
            getattr(model, attribute)


@every_estimator
def test_the_time_limit_ends_an_endless_search(name, wine):
    model = fitted(name, wine, max_time=0.3, **endless(name))
    assert np.isfinite(model.transform(wine)).all()


@every_estimator
def test_even_no_time_gives_a_model(name, wine):
    assert np.isfinite(fitted(name, wine, max_time=1e-9).transform(wine)).all()


@every_estimator
def test_ctrl_c_keeps_the_best_so_far(name, wine, monkeypatch):
    from symbed.runtime.run import Run

    def interrupt_once(run, *_):
        if not run.interrupted:
            _thread.interrupt_main()
            time.sleep(0.01)

    monkeypatch.setattr(Run, "show", interrupt_once)
    threads, model = threading.active_count(), quick(name, **endless(name))
    with pytest.raises(KeyboardInterrupt):
        model.fit(wine, target_for(name, wine))
    assert np.isfinite(model.transform(wine)).all()
    assert threading.active_count() <= threads


@every_estimator
def test_missing_cells_get_the_training_median(name, small):
    small.loc[3, "a"] = np.nan
    model = fitted(name, small)
    assert any(formula.columns for formula in model.formulas_)
    blank = pd.DataFrame(np.nan, index=[0], columns=small.columns)
    assert np.array_equal(model.transform(blank), model.transform(small.median().to_frame().T))


@every_estimator
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table[:2], "Too few rows"),
        (lambda table: table.assign(b=np.inf), "'b' holds infinity in row 1"),
        (lambda table: table * 0, "No column varies"),
    ],
)
def test_unusable_tables_get_a_clear_error(name, small, spoil, message):
    with pytest.raises(symbed.SymbedError, match=message):
        fitted(name, spoil(small))


@pytest.mark.parametrize(
    "parameter",
    [{"n_components": 0}, {"crossover": "x"}, {"hidden_layer_sizes": (0,)}, {"max_time": -1}],
)
def test_impossible_parameters_are_named(small, parameter):
    with pytest.raises(symbed.SymbedError, match=f"{next(iter(parameter))} must be"):
        fitted("GPEAE", small, **parameter)


def test_a_seed_gives_the_same_model_whether_or_not_the_kernels_were_cached(tmp_path):
    code = (
        "from quick import fitted; from sklearn.datasets import load_wine;"
        "print(fitted('ZSet', load_wine().data[::2], random_state=2).history_)"
    )
    settings = {
        "cwd": Path(__file__).parents[1],
        "env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    }
    first, second = (
        subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, **settings)
        for _ in range(2)
    )
    assert b"Compiling" in first.stderr and not second.stderr and first.stdout == second.stdout
