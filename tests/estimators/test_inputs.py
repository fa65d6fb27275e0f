"""Frames with odd labels, masked arrays, Arrow and polars give what a plain frame gives."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from quick import NAMES, fitted, quick, target_for

import symbed
from symbed.estimators.typed import TypedClassifier, TypedEmbedding, TypedRegressor

VALUES = np.random.default_rng(0).uniform(1, 5, (60, 4))
Y = VALUES[:, 0] * VALUES[:, 1] + VALUES[:, 2]
GAPS = np.random.default_rng(1).random(VALUES.shape) < 0.1
LABELS = {
    "whole": [850, 852, 854, 856],
    "floats": [0.1, 0.2, 0.3, 0.4],
    "tuples": pd.MultiIndex.from_product([["a", "b"], [1, 2]]),
    "mixed": ["a", 1, 2.5, "d"],
    "positions": [0, 1, 2, 3],
    "shuffled positions": [3, 2, 1, 0],
}


def frame(labels):
    return pd.DataFrame(VALUES, columns=labels)


def typed(table):
    names = list(getattr(table, "columns", ["x0", "x1", "x2"]))
    return TypedRegressor([f"`{names[0]}`*`{names[1]}`", f"`{names[2]}`"]).fit(table, Y)


def exported(model, function="predict"):
    module = {}
    exec(model.export("python"), module)
    return module[function]


def masked(values, gaps, hidden=1e20):
    return np.ma.array(np.where(gaps, hidden, values), mask=gaps)


@pytest.mark.parametrize("labels", LABELS.values(), ids=LABELS)
def test_labels_that_are_not_text_are_names(labels, tmp_path):
    table = frame(labels)
    typed(table).save(path := tmp_path / "model.json")
    first = tmp_path / "first.json"
    content = json.loads(path.read_text())
    *features, prediction = (step["formulas"][0] for step in content["model"]["steps"])
    earlier = {"features": features, "prediction": [prediction], "n_connections": 0}
    first.write_text(json.dumps(content | {"version": 1, "model": earlier}))
    for model in (typed(table), symbed.load(path), symbed.load(first)):
        for same in (table, VALUES, table.set_axis(list(map(str, labels)), axis=1)):
            assert model.predict(same) == pytest.approx(Y) == exported(model)(same)
        for method in (model.predict, model.transform, model.explain):
            with pytest.raises(symbed.SymbedError, match="same order"):
                method(table.iloc[:, ::-1])
        assert exported(model)(table.iloc[:, ::-1]) == pytest.approx(Y)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (None, [0, 1, 2, 3]),
        (None, LABELS["whole"]),
        (None, list("abcd")),
        ([0, 1, 2, 3], list("abcd")),
        ([0, 1, 2, 3], [1, 2, 3, 4]),
        ([1, 2, 3, 4], [0, 1, 2, 3]),
        (list("abcd"), [0, 1, 2, 3]),
        (LABELS["whole"], [850.0, 852.0, 854.0, 856.0]),
    ],
)
def test_labels_that_contradict_nothing_are_read_by_position(before, after):
    model = typed(VALUES if before is None else frame(before))
    assert model.predict(frame(after)) == pytest.approx(Y) == exported(model)(frame(after))


def test_other_labels_are_refused():
    with pytest.raises(symbed.SymbedError, match=r"missing: '850'. Unseen in fit: '858'"):
        typed(frame(LABELS["whole"])).predict(frame([852, 854, 856, 858]))


@pytest.mark.parametrize("name", NAMES)
def test_every_estimator_reads_labels_masks_and_arrow(name):
    table = frame(LABELS["whole"]).mask(GAPS)
    model = fitted(name, table)
    with pytest.raises(symbed.SymbedError, match="same order"):
        model.transform(table.iloc[:, ::-1])
    arrow = pa.table(table)
    for same in (masked(VALUES, GAPS), arrow, arrow.to_batches()[0], pl.from_arrow(arrow).lazy()):
        assert np.array_equal(model.transform(same), model.transform(table))
        assert exported(model, "transform")(same) == pytest.approx(model.transform(table))
    again = quick(name).fit(arrow, pa.array(target_for(name, table)))
    assert again.formulas_ == model.formulas_


def test_a_masked_cell_is_missing_in_fit_and_score():
    X, y, weights = np.where(GAPS, np.nan, VALUES), np.where(GAPS[:, 0], np.nan, Y), VALUES[:, 3]
    hidden = masked(VALUES, GAPS), masked(Y, GAPS[:, 0]), masked(weights, GAPS[:, 0])
    model, twin = (TypedRegressor(["x0*x1"]).fit(*data) for data in (hidden, (X, y, weights)))
    kept = ~GAPS[:, 0]
    assert model.export("text") == twin.export("text")
    assert model.score(*hidden) == twin.score(X[kept], y[kept], weights[kept])
    assert np.array_equal(model.predict(list(hidden[0])), twin.predict(X))
    with pytest.raises(symbed.SymbedError, match="none negative or missing"):
        twin.fit(X, Y, hidden[2])
    with pytest.raises(ValueError, match="NaN"):
        TypedEmbedding(["x0"]).fit(X).inverse_transform(hidden[0][:, :1])


@pytest.mark.parametrize("classes", [[3, 7], [False, True], ["no", "yes"]])
def test_masked_classes_keep_their_type(classes):
    labels = np.array(classes)[1 * (VALUES[:, 0] > 3)]
    y = masked(labels, GAPS[:, 0], labels[0])
    model = TypedClassifier(["x0"]).fit(VALUES, y)
    assert repr(model.classes_.tolist()) == repr(classes) and model.score(VALUES, y) > 0.9


def test_masked_columns_in_a_mapping():
    table = {"n": masked([1, 2], [0, 1], 9), "site": masked(["a", "a"], [0, 1], "a")}
    model = symbed.parse_model('fill n = 5\nz1 = n + 10*(site == "a") + 100*missing(site)')
    assert list(model.evaluate(table)["z1"]) == [11, 105]
    assert np.isnan(symbed.parse("n").evaluate(table)[1])


@pytest.mark.filterwarnings("error")
def test_category_codes_in_single_precision():
    codes = np.resize(np.float32([0.1, 0.3, 0.7]), 60)
    table, y = pd.DataFrame({"k": pd.Categorical(codes)}), np.resize([0.0, 5.0, 0.0], 60)
    model = quick("FormulaRegressor").fit(table, y)
    for same in (table, table.astype("float32"), table.astype("float64")):
        assert model.predict(same) == pytest.approx(y, abs=1e-9) == exported(model)(same)


def as_pandas(table):
    return table.to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("convert", [pa.table, as_pandas, lambda t: pl.from_arrow(t).lazy()])
def test_arrow_types(convert, caplog):
    words = ["no", "yes", None] * 20
    table = pa.table(
        {
            "view": pa.array(words, pa.string_view()),
            "code": pa.array(["1", "2", "2", None] * 15).dictionary_encode(),
            "price": [Decimal(n) / 100 for n in range(60)],
            "list": [[1, 2], None] * 30,
            "struct": [{"a": 1}, {"a": 2}] * 30,
        }
    )
    y = np.arange(60) / 100 + np.tile([0, 1, 0], 20) + np.tile([0, 3, 3, 0], 15)
    formulas = ["price", '(view == "yes")', '(code == "2")']
    model = TypedRegressor(formulas).fit(X := convert(table), pl.Series(y))
    assert model.predict(X) == pytest.approx(y) == exported(model)(X)
    assert caplog.messages == ["Left out as lists, dates or free text: 'list', 'struct'."]


def test_an_index_stored_in_an_arrow_table_is_no_column():
    table = frame(list("abcd")).sample(frac=1, random_state=0)
    assert TypedEmbedding(["a"]).fit(pa.table(table)).n_features_in_ == 4


@pytest.mark.parametrize(
    "wrap",
    [
        lambda values: masked(values, np.isnan(values)),
        lambda values: pl.Series(values, nan_to_null=True),
        lambda values: pa.array(values, from_pandas=True),
        lambda values: pd.Series(values, dtype="Int64"),
    ],
    ids=["masked", "polars", "arrow", "nullable"],
)
def test_assess_takes_the_same_inputs(wrap):
    y = np.where(GAPS[:, 0], np.nan, (9 * Y).round())
    groups = np.where(GAPS[:, 1], np.nan, np.arange(60) // 3)
    table, options = frame(list("abcd")), {"folds": 2}
    lazy = pl.from_pandas(table).with_columns(tags=pl.concat_list("a", "b")).lazy()
    got = symbed.assess(["a*b"], lazy, label=wrap(y), groups=wrap(groups), **options)
    expected = symbed.assess(["a*b"], table, label=y, groups=groups, **options)
    pd.testing.assert_frame_equal(got.scores, expected.scores)
