"""Programs written against the first release keep working: all that it made public is used here.

Model files are promised too, in `model/test_model_file.py`. Pickles are not.
"""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer.main
from matplotlib.figure import Figure
from sklearn.datasets import load_wine

import symbed
from symbed.cli.app import app

COMMON = {"random_state": None, "n_jobs": -1, "max_time": None, "verbose": 0}
SEARCH = {"operators": None, "init": None}
EVOLVED = {"population_size": 100, "n_generations": 1000}
# The arguments that may be given by position, in order, and then the rest, with their defaults.
SIGNATURES = {
    "FormulaEmbedding": (
        {"n_components": 2, "max_nodes": 25, "objective": "balanced", "groups": "auto"},
        SEARCH | {"max_iter": 2000},
    ),
    "FormulaRegressor": ({"max_features": 8, "max_nodes": 15}, SEARCH | {"max_iter": 24_000}),
    "FormulaClassifier": ({"max_features": 8, "max_nodes": 15}, SEARCH | {"max_iter": 24_000}),
    "GPEAE": (
        {"n_components": 2, "hidden_layer_sizes": (128,), **EVOLVED}
        | {"crossover": "all", "device": "cpu", "scheduler": None},
        {},
    ),
    "GPMaL": ({"n_components": 2, **EVOLVED}, {}),
    "ZSet": (EVOLVED | {"n_generations": 100, "max_nodes": 300, "validation_fraction": 1 / 3}, {}),
}
OWN = {"operators": ["*", "/", "log"], "init": ["hue*ash"]}
CALLS = {
    "FormulaEmbedding": ((2, 9, "neighbors", {"g": ["hue", 2]}), OWN | {"max_iter": 20}),
    "FormulaRegressor": ((3, 9), OWN | {"max_iter": 200}),
    "FormulaClassifier": ((3, 9), OWN | {"max_iter": 200}),
    "GPEAE": ((2, (4,), 6, 1, "single", "cpu", None), {}),
    "GPMaL": ((2, 6, 1), {}),
    "ZSet": ((6, 1, 30, 0.25), {}),
}
FILE = "--sep --decimal --thousands --encoding --sheet --skip-rows --header --no-header"
STUDY = "--out --methods --runs --generations --seed --jobs --scheduler --data"
FLAGS = {
    "demo": "--out",
    "fit": "--target --label --ignore --category --dims --max-nodes --max-features --task "
    "--formula --out --method --start --operators --objective --mean-of --no-means --max-iter "
    "--generations --layers --seed --max-time --jobs --scheduler --device --resume --report "
    f"--no-report --group --folds --resamples --missing {FILE}",
    "transform": f"--output -o --keep --max-nodes --max-features --missing {FILE}",
    "export": "--to --output -o --max-nodes --max-features --dialect --table --keep --like " + FILE,
    "reproduce gpeae": f"--tables --dims --depths --device {STUDY}",
    "reproduce zset": f"--functions --columns {STUDY}",
}
X, Y = load_wine(return_X_y=True, as_frame=True)


@pytest.mark.parametrize("name", SIGNATURES)
def test_the_constructors_keep_their_order_and_defaults(name):
    (positional, named), kind = SIGNATURES[name], getattr(symbed, name)
    assert list(inspect.signature(kind).parameters)[: len(positional)] == list(positional)
    assert kind().get_params().items() >= (positional | named | COMMON).items()


def built(name):
    positional, named = CALLS[name]
    common = {"random_state": np.random.RandomState(0), "n_jobs": 1, "max_time": 60, "verbose": 1}
    return getattr(symbed, name)(*positional, **named, **common)


@pytest.mark.parametrize("name", CALLS)
def test_the_estimators(name, tmp_path):
    extras = {"sample_weight": np.ones(len(X))} if hasattr(built(name), "predict") else {}
    extras |= {"checkpoint": tmp_path / "state.npz"} if name.startswith("GP") else {}
    extras |= {"X_val": X[::9], "y_val": Y[::9]} if name == "ZSet" else {}
    model = built(name).fit(X=X, y=Y, **extras)
    features, names = model.transform(X=X), model.get_feature_names_out(input_features=X.columns)
    assert list(names) == [f"z{n + 1}" for n in range(len(model.formulas_))]
    assert list(model.feature_names_in_) == list(X) and model.n_features_in_ == 13
    assert model.n_connections_ >= 0 and model.n_iter_ == model.history_[-1]["step"]
    assert "loss" in pd.DataFrame(model.history_) and "<math" in model._repr_html_()
    assert built(name).fit_transform(X, Y).shape[0] == len(X)
    model.save(path=tmp_path / "model.json")
    assert np.array_equal(symbed.load(path=tmp_path / "model.json").transform(X), features)
    for kind in ("text", "python", "sql", "excel", "latex", "sympy", "dot"):
        assert model.formulas_[0].columns[0][:3] in model.export(format=kind)
    assert '"key"' in model.export("sql", table="s.t", dialect="postgresql", keep=["key"])
    assert "7" in model.export("excel", columns=list(X), row=7)
    parsed = symbed.parse_model(text=model.export("text"), columns=X.columns)
    assert parsed.formulas == model.formulas_ and set(parsed.fills) <= set(X)
    assert np.array_equal(parsed.evaluate(table=X)[names], features)
    if name in ("FormulaEmbedding", "GPEAE"):
        assert model.inverse_transform(X=features).shape == X.shape
    if name.startswith("Formula"):
        columns = ["n_features", "max_nodes", "n_nodes", "n_columns", "score", "chosen", "formulas"]
        assert set(columns) <= set(model.front_) and model.front_["chosen"].sum() == 1
        smaller = model.choose(5, 2)
        assert smaller.formulas_ == model.choose(max_nodes=5, max_features=2).formulas_
        assert max(f.n_nodes for f in smaller.formulas_) <= 5 and model.score(X, Y) > 0.3
    if name == "FormulaRegressor":
        np.testing.assert_allclose(model.equation_.evaluate(X), model.predict(X=X), atol=1e-9)
    if name == "FormulaClassifier":
        assert list(model.equation_) == list(model.classes_) == [0, 1, 2]
        assert (model.predict_proba(X=X).argmax(axis=1) == model.predict(X=X)).all()
        # The scores are log odds against the first class.
        logs = np.log(model.predict_proba(X))
        np.testing.assert_allclose(
            model.equation_[2].evaluate(X), logs[:, 2] - logs[:, 0], atol=1e-9
        )


def test_formulas_and_errors():
    formula = symbed.parse(text="mean(a..b) + 1", columns=["a", "b"])
    assert isinstance(formula, symbed.Formula) and str(formula) == "mean(a..b) + 1"
    assert (formula.n_nodes, formula.columns) == (4, ("a", "b"))
    assert formula.evaluate(table={"a": [1], "b": [3]}) == [3]
    assert issubclass(symbed.SymbedError, ValueError) and symbed.__version__


def test_assessments_reports_and_plots(tmp_path):
    model = symbed.FormulaEmbedding(max_nodes=7, max_iter=10, random_state=0)
    options = {"label": Y, "groups": X.index // 2, "folds": 2, "resamples": 1, "scheduler": None}
    result = symbed.assess(estimator=model, X=X, y=None, **options)
    assert "PCA" in result.verdict and "held out" in result.method
    assert {"method", "measure", "score", "error", "lead"} <= set(result.scores)
    assert "Formulas" in result.table().index and list(result.shares) == ["z1", "z2"]
    assert "r2" in result.reconstruction and len(result.front) == len(result.estimator.front_)
    assert {"used", "returns", "returns_or_stand_in", "stand_ins"} <= set(result.stability)
    assert symbed.report(result, path=tmp_path / "a.html", title="Cellar") is result
    assert "Cellar" in (tmp_path / "a.html").read_text("utf-8")
    typed = symbed.report(estimator=["hue"], X=X, y=X["ash"], path=tmp_path / "b.html", folds=2)
    assert list(typed.predictions)[:2] == ["actual", "predicted"]

    ax, fitted = Figure().subplots(), result.estimator
    assert symbed.plot.embedding(estimator=fitted, X=X, color=Y, axes=(1, 0), ax=ax) is ax
    assert symbed.plot.front(estimator=fitted, ax=ax) is ax
    assert symbed.plot.tree(formula=fitted.formulas_[0], ax=ax) is ax


@pytest.mark.parametrize("name", FLAGS)
def test_no_flag_is_gone(name):
    command = typer.main.get_command(app)
    for word in name.split():
        command = command.commands[word]
    flags = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert set(FLAGS[name].split()) <= flags


READ = "--sep , --decimal . --thousands ' --encoding utf-8 --skip-rows 0 --header"
QUICK = "--no-report --out m"
# The studies, the demo and `--scheduler` are run by their own tests.
SESSIONS = [
    [
        "fit wine.csv --label class --ignore ash --dims 1 --max-nodes 7 --method auto --start hue "
        "--operators *,log --objective neighbors --mean-of g=hue,alcohol --max-iter 10 --seed 1 "
        f"--max-time 60 --jobs 1 --report --group magnesium --folds 2 --resamples 1 --out m {READ} "
        "--missing NA",
        f"transform m wine.csv --output o.csv --keep class --max-nodes 5 --missing NA {READ}",
        "transform m/model.json wine.csv -o o.xlsx",
        "transform m o.xlsx --sheet 1",
        f"export m --to excel --like wine.csv --max-nodes 5 {READ}",
        "export m --like o.xlsx --sheet features --output o.txt",
    ],
    [
        "fit wine.csv --target hue --task regression --category class --max-features 2 "
        f"--max-iter 100 {QUICK}",
        "transform m wine.csv --max-features 1 -o o.parquet",
        "export m --dialect sqlite --table t --keep id --max-features 1 -o o.sql",
    ],
    [f"fit wine.csv --no-means --max-iter 10 {QUICK}"],
    [f"fit wine.csv --target class --task classification --formula hue --formula ash {QUICK}"],
    [f"fit wine.csv --no-header --skip-rows 1 --formula x0 {QUICK}"],
    [f"fit wine.csv --method gpeae --generations 0 --layers 2,2 --device cpu --resume {QUICK}"],
    [f"fit wine.csv --method gpmal --generations 1 {QUICK}"],
    [f"fit wine.csv --method zset --target hue --generations 1 {QUICK}"],
]


@pytest.mark.parametrize("lines", SESSIONS, ids=range(len(SESSIONS)))
def test_the_commands(cli, wine_csv, lines):
    for line in lines:
        status, _, notes = cli(*line.split())
        assert status == 0, (line, notes)
    assert len(pd.read_csv(Path("m/features.csv"))["z1"]) == len(X)
