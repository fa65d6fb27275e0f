"""Sparse matrices: a small one is its dense twin, and a large one is screened."""

import numpy as np
import pandas as pd
import pytest
from quick import quick, target_for
from scipy import sparse

import symbed
from symbed.assessment import narrowing
from symbed.errors import SymbedError
from symbed.formula import table
from symbed.formula.sparse import frame_of
from symbed.formula.table import Table
from symbed.outcomes.measures import R2
from symbed.tables import sparse as screening
from symbed.tables.training import prepare


def counts(n_rows=300, n_columns=200):
    """Two topics raise the last twelve columns. The others are noise."""
    rng = np.random.default_rng(0)
    rates = np.full((n_rows, n_columns), 0.1)
    rates[:, -12:] = np.repeat(rng.exponential(size=(n_rows, 2)), 6, axis=1)
    return rng.poisson(rates).astype(float)


@pytest.fixture
def little_room(monkeypatch):
    monkeypatch.setattr(screening, "MOST_CELLS", 300 * 15)
    monkeypatch.setattr(screening, "_BLOCK", 1000)
    monkeypatch.setattr(table, "_BLOCK_CELLS", 500)


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("FormulaEmbedding", sparse.csr_matrix),
        ("FormulaRegressor", sparse.coo_array),
        ("FormulaClassifier", sparse.csc_array),
        ("FormulaScales", sparse.lil_matrix),
    ],
)
def test_a_small_matrix_is_its_dense_twin(name, layout, little_room):
    dense = counts(90, 14)[:, ::-1]
    y, dense[3, 1] = target_for(name, dense), np.nan
    ours, twin = quick(name).fit(X := layout(dense), y), quick(name).fit(dense, y)
    assert ours.export("text") == twin.export("text")
    assert np.array_equal(ours.transform(X), twin.transform(dense))
    assert ours.explain(X).equals(twin.explain(dense))
    assert ours.score(X, y) == pytest.approx(twin.score(dense, y))


def test_screened_columns_are_described_as_dense_ones(little_room):
    dense = counts() * np.resize([1, -1], 200)
    dense[::7, -1], dense[:, 5] = np.nan, 2
    training, _ = screening.screen_columns(
        Table(sparse.csr_array(dense)), np.arange(300), None, {"x0"}
    )
    whole = prepare(Table(dense))
    assert training.columns == whole.columns
    assert len(training.leaves) <= 16
    assert {0, *range(188, 200)} <= set(training.positions)
    assert np.array_equal(training.values, whole.values[:, training.positions])
    assert np.array_equal(training.gaps["x199"], whole.gaps["x199"])


def test_screening_keeps_planted_and_named_columns(little_room):
    dense = counts()
    y = 3 * dense[:, 40] - 2 * dense[:, 150] + np.random.default_rng(1).normal(size=300) / 5
    y[:5] = np.nan
    model = quick("FormulaRegressor", require=["x7"], monotone={9: 1})
    model.fit(X := sparse.csr_array(dense), y)
    assert set(model.equation_.columns) == {"x7", "x40", "x150"}
    assert np.array_equal(model.predict(X), model.predict(dense))


def test_screening_does_not_turn_noise_into_a_model(little_room):
    X, y = sparse.csr_array(counts(n_columns=3000)), np.random.default_rng(1).normal(size=300)
    assert not quick("FormulaRegressor").fit(X, y).equation_.columns


@pytest.mark.parametrize("name", ["FormulaEmbedding", "FormulaScales"])
def test_a_screened_model_rebuilds_every_column(name, little_room, tmp_path):
    # With three copies of each related column, most of them are screened out.
    dense = np.hstack([counts()[:, -40:], *[counts()[:, -12:]] * 2])
    quick(name).fit(X := sparse.csc_array(dense)).save(tmp_path / "model.json")
    model = symbed.load(tmp_path / "model.json")
    squared_residuals = ((model.inverse_transform(model.transform(X)) - dense) ** 2).mean(axis=0)
    unexplained = squared_residuals / dense.var(axis=0)
    assert model.score(X) == pytest.approx(1 - unexplained.mean())
    assert unexplained[:28].max() < 1.01
    assert unexplained[28:].mean() < 0.7


def test_a_cell_that_is_stored_twice_is_summed_in_a_copy():
    X = sparse.csc_array(([1.0, 2.0, 4.0], [1, 1, 0], [0, 3]), (2, 1))
    assert Table(X).by_columns.data.tolist() == [4, 3]
    assert X.data.tolist() == [1, 2, 4]


def test_infinity_is_named_by_its_row(little_room):
    dense = counts(600, 20)
    model = quick("FormulaRegressor").fit(dense, y := dense[:, 3].copy())
    dense[550, 3] = np.inf
    for use in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(SymbedError, match="'x3' holds infinity in row 551"):
            use(sparse.csr_array(dense))


@pytest.mark.parametrize("name", ["GPEAE", "GPMaL", "ZSet"])
def test_the_papers_methods_refuse_it(name):
    with pytest.raises(TypeError, match="dense data is required"):
        quick(name).fit(sparse.csr_array(counts(20, 14)), np.arange(20))


@pytest.mark.parametrize(
    ("name", "layout"),
    [("FormulaRegressor", sparse.coo_matrix), ("FormulaEmbedding", sparse.csc_array)],
)
def test_it_is_assessed_as_its_dense_twin(name, layout, tmp_path):
    dense = counts(60, 14)[:, ::-1]
    y, options = dense[:, :6].sum(axis=1) + np.arange(60) % 3, {"folds": 2, "resamples": 1}
    ours = symbed.report(quick(name), layout(dense), y, path=tmp_path / "report.html", **options)
    twin = symbed.assess(quick(name), dense, y, **options)
    assert ours.scores.equals(twin.scores) and ours.shares.equals(twin.shares)


def test_a_frame_of_sparse_columns_is_a_matrix_with_names(little_room):
    dense, names = counts(), [f"gene{index}" for index in range(200)]
    y = 3 * dense[:, 40] - 2 * dense[:, 150] + np.random.default_rng(1).normal(size=300) / 5
    frame = frame_of(sparse.csr_array(dense), names)
    assert np.array_equal(Table(frame).sparse.toarray(), dense)
    model = quick("FormulaRegressor", monotone={9: 1}).fit(frame, y)
    assert set(model.equation_.columns) == {"gene40", "gene150"}
    assert np.array_equal(model.predict(frame), model.predict(pd.DataFrame(dense, columns=names)))
    with pytest.raises(SymbedError, match="several columns named '0'"):
        model.fit(frame.set_axis([0, *range(199)], axis=1), y)


@pytest.mark.parametrize(("cells", "fill"), [([1, 2], 1), ([False, True], False)])
def test_other_sparse_columns_are_read_one_by_one(cells, fill):
    table = Table(pd.DataFrame({"a": pd.arrays.SparseArray(cells, fill_value=fill)}))
    assert table.sparse is None
    assert np.array_equal(table.numbers("a"), cells, equal_nan=True)


def test_a_wide_map_is_assessed_on_its_promising_columns(little_room, monkeypatch):
    monkeypatch.setattr(narrowing, "WIDTH", 14)
    model = quick("FormulaEmbedding", groups={"topic": [188, 189, 190], "noise": [3, "-x4"]})
    result = symbed.assess(model, sparse.csr_array(counts()), folds=2, resamples=1)
    checked = set(result.reconstruction.index)
    assert {f"x{index}" for index in (3, 4, *range(188, 200))} <= checked and len(checked) < 30
    assert f"Of the {len(checked)} columns checked" in result.verdict
    assert result.reconstruction["r2"][["x188", "x189", "x190"]].min() > 0.3


def test_held_out_rows_have_no_say_in_the_baselines_columns(little_room, monkeypatch):
    monkeypatch.setattr(narrowing, "WIDTH", 40)
    rng = np.random.default_rng(0)
    X, y = sparse.csr_array(rng.poisson(1, (100, 1000))), rng.normal(size=100)
    scores = symbed.assess(quick("FormulaRegressor"), X, y, folds=3, resamples=0).scores
    # The target is noise. Chosen on all the rows, 40 columns would seem to explain half of it.
    assert scores.set_index(["measure", "method"])["score"][R2, "Ridge"] < 0.1
