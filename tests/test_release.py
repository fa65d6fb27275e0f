"""Programs written against a release keep working: all that was made public is used here.

Model files are promised too, in `model/test_model_file.py`. Pickles are not.
"""

import inspect
import re
from inspect import Parameter
from io import StringIO
from operator import attrgetter
from pathlib import Path

import numpy as np
import outcomes
import pandas as pd
import pytest
import typer.main
from matplotlib.figure import Figure
from scipy.special import expit
from sklearn.datasets import load_wine

import symbed
from symbed.cli.app import app

COMMON = "random_state=None, n_jobs=-1, max_time=None, verbose=0"
PREDICTOR = (
    f"max_features=12, max_nodes=15, *, operators=None, init=None, max_iter=24000, {COMMON}, "
    "style='plain', target_scale='auto', patterns=None, units=None, target_unit=None, "
    "monotone=None, require=None, warm_start=False, composition=False"
)
EVOLVED = "population_size=100, n_generations=1000"
SIGNATURES = {
    "FormulaEmbedding": "n_components=2, max_nodes=25, objective='balanced', groups='auto', *, "
    f"operators=None, init=None, max_iter=2000, {COMMON}, style='plain', require=None, "
    "warm_start=False, composition=False",
    "FormulaClusters": "n_clusters='auto', n_components=2, max_markers=8, max_parts='auto', *, "
    f"{COMMON}, composition=False",
    "FormulaRegressor": f"{PREDICTOR}, family='auto', exposure=None",
    "FormulaClassifier": f"{PREDICTOR}, order=None",
    "FormulaSurvival": f"{PREDICTOR}, horizon=None",
    "FormulaScales": f"n_components='auto', *, {COMMON}, order=None",
    "GPEAE": f"n_components=2, hidden_layer_sizes=(128,), {EVOLVED}, crossover='all', "
    f"device='cpu', scheduler=None, *, {COMMON}",
    "GPMaL": f"n_components=2, {EVOLVED}, *, {COMMON}",
    "ZSet": "population_size=100, n_generations=100, max_nodes=300, "
    f"validation_fraction={1 / 3}, *, {COMMON}",
    "Formula.evaluate": "table",
    "assess": "estimator, X, y=None, *, label=None, groups=None, folds=None, resamples=None, "
    "scheduler=None, clusters=None, layout=None, sample_weight=None, time=None",
    "validate": "model, X, y=None, *, sample_weight=None",
    "load": "path",
    "parse": "text, columns=None",
    "parse_model": "text, columns=None",
    "report": "estimator, X=None, y=None, *, path='report.html', title='a table'",
    "plot.embedding": "estimator, X, color=None, *, axes=(0, 1), ax=None",
    "plot.front": "estimator, *, ax=None",
    "plot.tree": "formula, *, ax=None",
}
SHARED = {
    "transform": "X",
    "fit_transform": "X, y=None",
    "get_feature_names_out": "input_features=None",
    "save": "path",
    "export": "format",
    "unusual": "X",
}
CHOOSES = {"choose": "max_nodes=None, max_features=None, total_nodes=None", "explain": "X"}
REDUCES = {"fit": "X, y=None", "score": "X, y=None", "inverse_transform": "X", "explain": "X"}
PREDICTS = dict.fromkeys(["fit", "score"], "X, y, sample_weight=None") | {"predict": "X"}
METHODS = {
    "FormulaEmbedding": CHOOSES | REDUCES,
    "FormulaRegressor": CHOOSES | PREDICTS | {"predict_interval": "X, level=0.9"},
    "FormulaSurvival": CHOOSES | PREDICTS | {"predict_survival": "X, times"},
    "FormulaClusters": CHOOSES
    | REDUCES
    | {"fit": "X, y=None, *, clusters=None, layout=None", "predict": "X", "predict_proba": "X"},
    "FormulaClassifier": CHOOSES
    | PREDICTS
    | {"predict_proba": "X", "transform": "X, chances=False"},
    "FormulaScales": REDUCES,
    "GPEAE": {"fit": "X, y=None, checkpoint=None", "inverse_transform": "X"},
    "GPMaL": {"fit": "X, y=None, checkpoint=None"},
    "ZSet": {"fit": "X, y, X_val=None, y_val=None"},
}
SIGNATURES |= {
    f"{name}.{method}": arguments
    for name, methods in METHODS.items()
    for method, arguments in (SHARED | methods).items()
}
FORMATS = "text", "python", "sql", "excel", "latex", "sympy", "dot"
STEERED = {"operators": ["*", "/", "log"], "init": ["hue*ash"]}
CALLS = {
    "FormulaEmbedding": ((2, 9, "neighbors", {"g": ["hue", 2]}), STEERED | {"max_iter": 20}),
    "FormulaRegressor": ((3, 9), STEERED | {"max_iter": 200}),
    "FormulaClassifier": ((3, 9), STEERED | {"max_iter": 200}),
    "GPEAE": ((2, (4,), 6, 1, "single", "cpu", None), {}),
    "GPMaL": ((2, 6, 1), {}),
    "ZSet": ((6, 1, 30, 0.25), {}),
}
# A flag that may be repeated ends in "+". After "=" is its default, where the flag itself has one.
FILE = "--sep --decimal --thousands --encoding --sheet --skip-rows --header --no-header"
SIZES = "--max-nodes --max-features --total-nodes --chances"
STUDY = "--methods --runs --generations --seed=0 --jobs=-1 --scheduler --data"
FLAGS = {
    "": "--version",
    "demo": "--out=symbed-demo",
    "fit": "--target+ --label --ignore+ --category+ --dims --task --formula+ --out=symbed-out "
    "--method=auto --style --rises+ --falls+ --require+ --target-scale --pattern+ --unit+ --start+ "
    "--operators --objective --mean-of+ --no-means --max-iter --generations --layers --seed=0 "
    "--max-time --jobs=-1 --scheduler --device --resume --report=True --no-report --group --folds "
    "--clusters --given --layout --order --exposure --event --horizon --weights --composition "
    f"--composition-of --time --transpose --resamples --missing+ {SIZES} {FILE}",
    "transform": "--output -o --keep+ --reasons=0 --missing+ --transpose --horizon --interval "
    f"--unusual {SIZES} {FILE}",
    "validate": "--target+ --event --weights --horizon --out=symbed-validation --missing+ "
    f"--transpose --max-nodes --max-features --total-nodes {FILE}",
    "export": "--to --output -o --dialect --table --keep+ --like --horizon --interval "
    f"{SIZES} {FILE}",
    "reproduce gpeae": f"--out=symbed-gpeae --tables --dims --depths --device {STUDY}",
    "reproduce zset": f"--out=symbed-zset --functions --columns {STUDY}",
}
X, Y = load_wine(return_X_y=True, as_frame=True)


def has(frame, columns):
    return len(frame) > 0 and set(columns.split()) <= set(frame.columns)


@pytest.mark.parametrize("name", SIGNATURES)
def test_arguments_keep_their_names_places_and_defaults(name):
    parameters = inspect.signature(attrgetter(name)(symbed)).parameters.values()
    current = {
        str(parameter.replace(annotation=parameter.empty)): parameter
        for parameter in parameters
        if parameter.name != "self" and not str(parameter).startswith("*")
    }
    released = SIGNATURES[name].replace(", *, ", "|")
    positional, named = (
        re.split(r", (?=[a-zX])", part) if part else [] for part in released.partition("|")[::2]
    )
    assert list(current)[: len(positional)] == positional
    assert all(current[text].kind is Parameter.POSITIONAL_OR_KEYWORD for text in positional)
    assert set(named) <= set(current)
    # An old call does not give the newer arguments.
    assert all("=" in text for text in current.keys() - {*positional, *named})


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
    for kind in FORMATS:
        assert model.formulas_[0].columns[0][:3] in model.export(format=kind)
    assert '"key"' in model.export("sql", table="s.t", dialect="postgresql", keep=["key"])
    assert "7" in model.export("excel", columns=list(X), row=7)
    parsed = symbed.parse_model(text=model.export("text"), columns=X.columns)
    assert parsed.formulas == model.formulas_ and set(parsed.fills) <= set(X)
    assert np.array_equal(parsed.evaluate(table=X)[names], features)
    if name in ("FormulaEmbedding", "GPEAE"):
        assert model.inverse_transform(X=features).shape == X.shape
    if name.startswith("Formula"):
        assert has(model.front_, "n_features max_nodes n_nodes n_columns score chosen formulas")
        assert model.front_["chosen"].sum() == 1
        assert has(model.terms_, "output term columns share weight")
        assert has(model.explain(X=X), "row output term contribution")
        assert "baseline" in set(model.explain(X)["term"])
        assert sum(f.n_nodes for f in model.choose(None, None, 6).formulas_) <= 6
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


def test_scales(tmp_path):
    model = symbed.FormulaScales(2, random_state=0, n_jobs=1, max_time=60, verbose=1).fit(X=X)
    assert has(model.scales_, "n_items alpha") and has(model.items_, "scale sign item_rest stays")
    assert list(model.scales_.index) == list(model.correlations_) == ["z1", "z2"]
    assert isinstance(model.left_out_, list) and {*model.items_.index, *model.left_out_} == set(X)
    assert has(model.terms_, "output term columns share weight")
    assert has(model.explain(X), "row output term contribution")
    assert list(model.feature_names_in_) == list(X) and model.n_features_in_ == 13
    assert len(model.formulas_) == 2 and model.n_connections_ > 0
    assert model.history_ == [] and model.n_iter_ == 0 and "<math" in model._repr_html_()
    features = model.transform(X)
    assert model.inverse_transform(features).shape == X.shape and model.score(X) > 0.3
    model.save(tmp_path / "model.json")
    assert np.array_equal(symbed.load(tmp_path / "model.json").transform(X), features)


def test_what_the_user_knows():
    known = {"monotone": {"proline": 1, "hue": -1}, "require": ["ash"], "warm_start": True}
    known |= {"patterns": ["x/(? + x)"], "units": {"proline": "mg/l"}, "target_unit": "percent"}
    model = symbed.FormulaRegressor(target_scale="log", max_iter=100, random_state=0, **known)
    table = X.drop(columns="alcohol")
    model.fit(table, X["alcohol"]).fit(table, X["alcohol"])
    assert str(model.equation_).startswith("exp(") and "ash" in map(str, model.formulas_)
    assert (model.predict(table.assign(proline=2000)) >= model.predict(table)).all()
    known = {"groups": {"g": ["flavanoids", "-malic_acid"]}, "require": ["ash"], "warm_start": True}
    model = symbed.FormulaEmbedding(max_iter=10, random_state=0, **known).fit(X).fit(X)
    assert any("ash" in formula.columns for formula in model.formulas_)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("FormulaEmbedding", {"style": "free", "objective": "reconstruction", "groups": False}),
        ("FormulaRegressor", {"style": "free", "target_scale": "linear", "operators": "linear"}),
        ("FormulaClassifier", {"style": "free"}),
        ("GPEAE", {"crossover": "random"}),
    ],
)
def test_the_other_choices(name, options):
    assert np.isfinite(built(name).set_params(**options).fit(X, Y).transform(X)).all()


@pytest.fixture(scope="module")
def card():
    return symbed.FormulaClassifier(3, style="points", random_state=0).fit(X, Y == 1)


def test_a_score_card_and_its_chances(card):
    assert has(card.terms_, "output term columns share weight points")
    chances = card.transform(X, True)[["chance_False", "chance_True"]]
    np.testing.assert_allclose(chances, card.predict_proba(X))
    np.testing.assert_allclose(expit(card.equation_.evaluate(X)), chances["chance_True"])


def test_the_options_of_exports(card):
    for kind in FORMATS:
        assert "chance" in card.export(kind, chances=True)
        assert card.export(kind) == card.export(kind, chances=False)
    assert card.export("sql") == card.export("sql", table="data", dialect="duckdb", keep=())
    assert card.export("excel") == card.export("excel", columns=None, row=2)
    for dialect in ("sqlite", "postgres", "postgresql", "mysql", "mariadb", "snowflake"):
        assert "cellar" in card.export("sql", table="cellar", dialect=dialect)


def test_a_model_from_text():
    model = symbed.parse_model("fill b = 10\nfloor a = 2\nz1 = a*b\nprediction = 2*z1")
    assert (model.fills, model.floors) == ({"b": 10}, {"a": 2})
    assert list(map(str, model.formulas)) == ["a*b"]
    outputs = model.evaluate({"a": [1.0, 3.0], "b": [3.0, None]})
    assert outputs.to_dict("list") == {"z1": [6, 30], "prediction": [12, 60]}


def test_an_assessment_with_a_target():
    model = symbed.FormulaClassifier(2, max_iter=100, random_state=0)
    result = symbed.assess(model, X.assign(leak=Y), Y == 1, folds=2, resamples=2)
    assert any("leak" in sentence for sentence in result.warnings)
    assert has(result.predictions, "actual predicted") and has(result.shares, "z1 prediction")
    assert has(result.signs, "z1 prediction") and result.signs.isin([-1, 0, 1]).all(axis=None)
    assert has(result.effects, "output term weight returns low high")
    assert has(result.calibration, "chance observed count") and result.calibration.attrs["label"]
    assert has(result.sizes, "score text") and result.sizes.index.name == "n_nodes"


def test_clusters():
    model = symbed.FormulaClusters(3, 2, 4, 5, random_state=0).fit(X, clusters=Y)
    assert model.n_clusters_ == 3 and (model.labels_ == model.predict(X)).all()
    assert has(model.clusters_, "cluster n_rows returns")
    assert has(model.markers_, "cluster column sign inside outside")
    assert model.predict_proba(X).shape == (len(X), 3) and model.transform(X).shape[1] == 2


def test_other_outcomes_and_what_may_be_trusted():
    model, table, y = outcomes.fitted("survival")
    assert model.predict_survival(table, [6, 12]).shape == (len(table), 2)
    assert len(outcomes.fitted("ordered")[0].cuts_) == 3
    assert list(outcomes.fitted("several")[0].equation_) == ["pulse", "blood pressure", "=cost"]
    model, table, y = outcomes.fitted("counts")
    assert model.predict_interval(table, level=0.8).shape == (len(y), 2) and len(
        model.coefficients_
    )
    assert has(model.unusual(table), "score is_unusual columns") and not model.is_law_
    result = symbed.validate(model, table, y)
    assert has(result.scores, "score promised promised_error") and has(result.coverage, "covers")
    assert has(result.drift, "shift spread outside missing is_used has_drifted")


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
    options = {
        flag: option for option in command.params for flag in option.opts + option.secondary_opts
    }
    for word in FLAGS[name].split():
        flag, _, default = word.removesuffix("+").partition("=")
        assert flag in options
        assert options[flag].multiple or not word.endswith("+"), flag
        assert not default or str(options[flag].default) == default, flag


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
    [f"fit wine.csv --style free --objective reconstruction --max-iter 10 {QUICK}"],
    [f"fit wine.csv --style plain --objective balanced --operators linear --max-iter 10 {QUICK}"],
    [f"fit wine.csv --method scales --dims 2 --ignore class {QUICK}"],
    [
        f"fit wine.csv --target hue --target-scale {scale} --rises flavanoids --falls malic_acid "
        f"--require ash --pattern x/(?+x) --unit proline=mg/l --max-iter 30 {QUICK}"
        for scale in ("auto", "linear", "log")
    ],
    [
        f"fit two.csv --target class --style points --chances --total-nodes 9 {QUICK}",
        "transform m two.csv --chances --reasons 2 --total-nodes 6 -o o.csv",
        *(f"export m --to {kind} --chances --total-nodes 6" for kind in FORMATS),
    ],
    [f"fit wine.csv --target class --task classification --formula hue --formula ash {QUICK}"],
    [f"fit wine.csv --no-header --skip-rows 1 --formula x0 {QUICK}"],
    [f"fit wine.csv --method gpeae --generations 0 --layers 2,2 --device cpu --resume {QUICK}"],
    [f"fit wine.csv --method gpmal --generations 1 {QUICK}"],
    [f"fit wine.csv --method zset --target hue --generations 1 {QUICK}"],
]


@pytest.mark.parametrize("lines", SESSIONS, ids=range(len(SESSIONS)))
def test_the_commands(cli, wine_csv, lines):
    X.assign(**{"class": Y == 1}).to_csv("two.csv", index=False)
    for line in lines:
        status, _, notes = cli(*line.split())
        assert status == 0, (line, notes)
    assert len(pd.read_csv(Path("m/features.csv"))["z1"]) == len(X)


def test_the_columns_that_transform_writes(cli, card, wine_csv):
    card.save("model.json")
    output = cli("transform", "model.json", "wine.csv", "--chances", "--reasons", 1)[1]
    assert has(pd.read_csv(StringIO(output)), "z1 prediction chance_True reason_1 amount_1")
