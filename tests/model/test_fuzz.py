"""Spoilt formulas and model files give a result or our own error, and never another exception."""

import json
import os
import random
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, note, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from spoiling import NUMBERS, SCRAPS, formula, model_text, spoil_text

import symbed
from symbed.cli.screen import describe
from symbed.explain.words import words_of
from symbed.export.formats import FORMATS

SAVED = {
    path.stem: path.read_text()
    for path in sorted((Path(__file__).parents[1] / "saved_models").glob("*.json"))
}
ROWS = load_wine(as_frame=True).data[:3].assign(site=["north", None, "west"], ash=[2, 0, np.nan])
# Set SYMBED_FUZZ to some thousands for a long search.
effort = settings(max_examples=int(os.environ.get("SYMBED_FUZZ", 100)))
randoms = st.randoms(use_true_random=True)
JUNK = [
    *(None, True, 0, -1, 2, 0.5, 1e308, -1e308, 5e-324, 10**30),
    *("", "z9", "hue", "site", '(hue == "a")', "category", "number", "unused", "points"),
    *("FormulaScales", "FormulaEmbedding", "TypedRegressor", "TypedClassifier"),
    *([], [[]], ["a"], [1, "a"], [0, 0], [[0, 0]], [[1, -1]], {}, {"site": 1}, {"hue": 1e308}),
]
WEIGHTS = {"model": 10, "front": 2, "columns": 2}
ATTRIBUTES = ["terms_", "front_", "equation_", "scales_", "items_", "correlations_", "left_out_"]


def check_text(parse, text):
    """What is read prints as text that is read back the same, and has a value."""
    note(text)
    parsed = parse(text, columns=ROWS.columns)
    again = parse(str(parsed), columns=ROWS.columns)
    assert str(again) == str(parsed)
    assert getattr(again, "formulas", again) == getattr(parsed, "formulas", parsed)
    assert "?" in text or len(parsed.evaluate(ROWS)) == 3
    str(parsed).encode()


@effort
@given(st.lists(st.sampled_from(SCRAPS), max_size=14).map("".join))
def test_the_parsers_on_scraps(text):
    for parse, start in (
        (symbed.parse, ""),
        (symbed.parse_model, "z1 = "),
        (symbed.parse_model, "z1 = 1 prediction = "),
    ):
        with suppress(symbed.SymbedError):
            check_text(parse, start + text)


@effort
@given(randoms)
def test_the_parsers_on_valid_texts_and_their_neighbours(rng):
    typed = formula(rng, 4, rng.choice([NUMBERS, [*NUMBERS, "?", "?", "?0.5", "?-2"]]))
    for parse, text in ((symbed.parse, typed), (symbed.parse_model, model_text(rng))):
        check_text(parse, text)
        for _ in range(3):
            with suppress(symbed.SymbedError):
                check_text(parse, spoil_text(rng, spoil_text(rng, text)))


def some_file(rng):
    """A saved file. Some get what none of them has: a category, a scatter and any formulas."""
    content = json.loads(SAVED[rng.choice([*SAVED, *2 * [n for n in SAVED if n[:2] != "v1"]])])
    model = content["model"]
    if content["version"] == 2 and "prediction" in model and rng.random() < 0.6:
        content["columns"].append({"name": "site", "kind": "category", "levels": ["north", "2"]})
        model["features"] = [formula(rng, rng.randint(0, 2)) for _ in model["features"]]
        content["parameters"]["style"] = "plain"
        if rng.random() < 0.4:
            model["prediction"][-1] = formula(rng, 2, variables=["z1", "z2", "z3"])
        if "classes" not in model:
            model["scatter"] = {"size": 0.1, "is_relative": rng.random() < 0.5}
    return content


def spoil(rng, content):
    part, key = content, rng.choices(list(content), [WEIGHTS.get(key, 1) for key in content])[0]
    while isinstance(part[key], dict | list) and part[key]:
        if rng.random() < 0.1:
            break
        part = part[key]
        key = rng.choice(list(part) if isinstance(part, dict) else range(len(part)))
    old, draw = part[key], rng.random()
    if draw < 0.15:
        del part[key]
    elif draw < 0.25 and isinstance(part, list):
        part.append(old)
    elif draw < 0.85 and isinstance(old, str):
        part[key] = spoil_text(rng, old)
    else:
        alike = [junk for junk in JUNK if type(junk) is type(old)]
        part[key] = rng.choice(alike if alike and draw < 0.7 else JUNK)


def uses_of(model, rng, path):
    """Everything that can be done with a loaded model."""
    names = [column.name for column in model._fitted.columns]
    table = pd.DataFrame({name: ROWS.get(name, ROWS["hue"]) for name in names})
    table = table if hasattr(model, "feature_names_in_") else table.to_numpy()

    def save():
        model.save(path)
        assert symbed.load(path).formulas_ == model.formulas_

    def agree_with_the_text():
        parsed = symbed.parse_model(model.export("text"), names)
        outputs = parsed.evaluate(pd.DataFrame(table, columns=names)).filter(regex="^z")
        np.testing.assert_array_equal(outputs, model.transform(table))

    def choose():
        chosen = model.choose(total_nodes=rng.choice([1, 5, 12, 40]))
        return chosen.transform(table), chosen.terms_, chosen.export("text")

    attributes = {*vars(model), *dir(type(model))}
    yield from (model._repr_html_, save, agree_with_the_text)
    yield from (partial(getattr, model, name) for name in ATTRIBUTES if name in attributes)
    yield from (partial(show, model._fitted) for show in (describe, words_of))
    for name in ("predict", "predict_proba", "explain"):
        if hasattr(model, name):
            yield partial(getattr(model, name), table)
    if hasattr(model, "inverse_transform"):
        yield partial(model.inverse_transform, np.ones((2, len(model.formulas_))))
    if hasattr(model, "choose"):
        yield choose
    export = partial(model.export, chances=hasattr(model, "classes_") and rng.random() < 0.5)
    yield from (partial(export, name) for name in FORMATS if name not in ("python", "sympy"))
    yield lambda: compile(export("python"), "python", "exec")
    yield lambda: compile(export("sympy"), "sympy", "exec")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "model.json"


@effort
@pytest.mark.filterwarnings("ignore")
@given(randoms)
def test_the_loader(path, rng):
    content = some_file(rng)
    for _ in range(rng.choice([0, 1, 1, 1, 2])):
        spoil(rng, content)
    path.write_text(json.dumps(content))
    try:
        model = symbed.load(path)
    except symbed.SymbedError:
        return
    for use in uses_of(model, rng, path):
        with suppress(symbed.SymbedError):
            use()


def test_most_files_that_are_not_spoilt_load(path):
    """`test_the_loader` uses only what loads, so it would pass if every file were refused."""
    n_loaded = 0
    for seed in range(40):
        path.write_text(json.dumps(some_file(random.Random(seed))))
        with suppress(symbed.SymbedError):
            symbed.load(path)
            n_loaded += 1
    assert n_loaded >= 30
