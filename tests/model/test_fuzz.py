"""Spoilt formulas and model files give a result or our own error, and never another exception."""

import contextlib
import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine

import symbed
from symbed.export.formats import FORMATS

SAVED = [
    path.read_text() for path in sorted((Path(__file__).parents[1] / "saved_models").glob("*.json"))
]
ROWS = load_wine(as_frame=True).data[:3]
# Set SYMBED_FUZZ to some thousands for a long search.
effort = settings(max_examples=int(os.environ.get("SYMBED_FUZZ", 150)))
PIECES = [
    *'+-*/^(),[]`"\\.=: \n0a',
    *("..", "==", "1e999", "mean(", " for x in ", "prev", "hue", "ash", "max(", "z1 = ", "z2", "²"),
    *("<", ">=", "?", "missing(", "lookup(", '"a": 1', "floor ", "chances = softmax", "mean(["),
    *("fill ", "prediction = ", "argmax(", '"a"', "true", "9" * 400, "\ud800"),
]
JUNK = st.sampled_from(
    [
        None,
        True,
        0,
        -1,
        1e308,
        "",
        "z9",
        "hue",
        '(hue == "a")',
        "category",
        "number",
        "unused",
        [],
        [[]],
        ["a"],
        [1, "a"],
        {},
    ]
)


@effort
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_the_parsers(text):
    for parse, start in (
        (symbed.parse, ""),
        (symbed.parse_model, "z1 = "),
        (symbed.parse_model, "z1 = 1 prediction = "),
    ):
        try:
            parsed = parse(start + text, columns=ROWS.columns)
        except symbed.SymbedError:
            continue
        assert str(parse(str(parsed), columns=ROWS.columns)) == str(parsed)
        assert "?" in text or len(parsed.evaluate(ROWS)) == 3


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "model.json"


@effort
@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(range(len(SAVED))), st.randoms(use_true_random=False), JUNK)
def test_the_loader(path, which, rng, junk):
    part = content = json.loads(SAVED[which])
    while True:
        key = rng.choice(list(part) if isinstance(part, dict) else range(len(part)))
        if not (isinstance(part[key], dict | list) and part[key] and rng.random() < 0.85):
            break
        part = part[key]
    part.pop(key) if rng.random() < 0.25 else part.__setitem__(key, junk)
    path.write_text(json.dumps(content))
    with contextlib.suppress(symbed.SymbedError):
        model = symbed.load(path)
        assert model._repr_html_() and model.export(rng.choice(list(FORMATS)))
        if list(getattr(model, "feature_names_in_", [])) == list(ROWS):
            assert len(getattr(model, "predict", model.transform)(ROWS)) == 3
