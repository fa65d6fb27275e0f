import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from quick import NAMES, fitted

import symbed
from symbed.explain.card import card_of

SAVED = Path(__file__).parents[1] / "saved_models"


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_comes_back_whole(name, wine, tmp_path):
    model = fitted(name, wine)
    model.save(tmp_path / "first.json")
    loaded = symbed.load(tmp_path / "first.json")
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert loaded.formulas_ == model.formulas_ and loaded.history_ == model.history_
    assert np.array_equal(loaded.transform(wine), model.transform(wine))
    loaded.save(tmp_path / "second.json")
    assert (tmp_path / "second.json").read_bytes() == (tmp_path / "first.json").read_bytes()


def test_a_saved_schema_still_reads_raw_cells():
    rows = pd.read_csv(SAVED / "schema/v4-dates.csv", dtype=str, keep_default_na=False)
    expected = rows.pop("prediction").astype(float)
    predictions = symbed.load(SAVED / "schema/v4-dates.json").predict(rows)
    np.testing.assert_allclose(predictions, expected, rtol=1e-12)


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.json")), ids=lambda path: path.stem)
def test_files_of_every_format_version_still_give_their_outputs(path, wine):
    expected, model = pd.read_csv(path.with_suffix(".csv")), symbed.load(path)
    features = model.transform(wine[::30])
    np.testing.assert_allclose(features, expected.filter(regex=r"^z\d"), rtol=1e-12)
    if hasattr(model, "inverse_transform"):
        np.testing.assert_allclose(model.inverse_transform(features)[:, 0], expected["decoded"])
    if hasattr(model, "predict"):
        predictions = expected.filter(like="prediction").squeeze(axis=1)
        np.testing.assert_allclose(model.predict(wine[::30]), predictions, rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "kind", "link"),
    [
        ("v1-FormulaRegressor", "formulas", "identity"),
        ("v1-FormulaEmbedding", "axes", None),
        ("v1-ZSet", "formulas", None),
        ("v2-FormulaEmbedding", "map", None),
        ("v2-FormulaScales", "scales", None),
        ("v2-FormulaClassifier", "card", "logit"),
        ("v2-classes", "effects", "softmax"),
        ("v2-law", "law", "identity"),
        ("v2-log", "effects", "log"),
    ],
)
def test_an_earlier_file_gets_its_kind_and_link_and_keeps_its_bits(
    name, kind, link, wine, tmp_path
):
    old = symbed.load(SAVED / f"{name}.json")
    old.save(tmp_path / "new.json")
    content, new = (
        json.loads((tmp_path / "new.json").read_text()),
        symbed.load(tmp_path / "new.json"),
    )
    assert content["version"] == 4 and content["model"]["kind"] == kind
    assert content["model"].get("head", {}).get("link") == link
    stored = json.loads((SAVED / f"{name}.json").read_text())["model"]
    texts = [text for step in content["model"]["steps"] for text in step["formulas"]]
    assert texts == stored["features"] + stored.get("prediction", [])
    assert np.array_equal(new.transform(wine), old.transform(wine))


def test_an_earlier_card_has_its_points():
    card = card_of(symbed.load(SAVED / "v2-FormulaClassifier.json")._fitted)
    assert [points for _, points in card.lines] == [-4, 3, -2, -1]
    assert card.probabilities[-3] == pytest.approx(1 / (1 + np.exp(9 - 7.96)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model["head"].update(link="logit"), "does not match its link"),
        (lambda model: model["head"].update(limits=[1, 2]), "does not match its link"),
        (lambda model: model["steps"][-1].update(names=["import os"]), "cannot be called"),
        (lambda model: model["steps"][-1].update(formulas=["exp(hue)"]), "may read a column"),
        (lambda model: model.update(kind="oracle"), "oracle"),
    ],
)
def test_a_model_that_is_not_what_it_says(tmp_path, change, message):
    path = tmp_path / "model.json"
    path.write_text(edited(lambda file: change(file["model"]))((SAVED / "v3-log.json").read_text()))
    with pytest.raises(symbed.SymbedError, match=message):
        symbed.load(path)


def edited(change):
    def spoil(text):
        content = json.loads(text)
        change(content)
        return json.dumps(content)

    return spoil


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:500], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[1, 2]", "not a symbed model"),
        (edited(lambda file: file.update(version=99, novelty=1)), "newer symbed"),
        (edited(lambda file: file.update(estimator="os.system")), "no estimator"),
        (edited(lambda file: file["parameters"].update(fit=1)), "no parameter"),
        (edited(lambda file: file["model"].update(features=["nothing + 1"])), "no column"),
        (edited(lambda file: file["model"]["decoder"][0].pop()), "do not fit"),
        (edited(lambda file: file.pop("columns")), "columns"),
    ],
)
def test_a_damaged_or_newer_file_says_so(tmp_path, spoil, message):
    path = tmp_path / "model.json"
    path.write_text(spoil((SAVED / "v1-GPEAE.json").read_text()))
    with pytest.raises(symbed.SymbedError, match=message):
        symbed.load(path)


def test_a_failed_save_leaves_the_earlier_file(tmp_path, small, monkeypatch):
    def fill_the_disk(path, content):
        path.write_text("half")
        raise OSError("No space left")

    model, path = fitted("GPMaL", small), tmp_path / "model.json"
    path.write_text("earlier")
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
