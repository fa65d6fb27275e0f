import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import symbed
from symbed.model import file
from symbed.model.columns import TrainingColumn
from symbed.model.model import Fitted

TEXT = """score_1 = 2*a
score_2 = b - 1
share_1, share_2 = softmax(score_1, score_2)
z1 = share_1*(3 + a) + share_2*b
prediction = argmax(
  "left": score_1,
  "right": score_2
)
twice_1 = 2*z1
"""
TABLE = pd.DataFrame({"a": [0.0, 1, -500], "b": [2.0, 1, 500]})


def test_steps_read_earlier_values_and_their_softmax():
    model = symbed.parse_model(TEXT + "chances = softmax")
    share = expit(2 * TABLE["a"] - TABLE["b"] + 1)
    z1 = share * (3 + TABLE["a"]) + (1 - share) * TABLE["b"]
    expected = {"z1": z1, "prediction": ["right", "left", "right"], "chance_left": share}
    expected |= {"chance_right": 1 - share, "twice_1": 2 * z1}
    pd.testing.assert_frame_equal(model.evaluate(TABLE), pd.DataFrame(expected))
    assert str(model) == TEXT + "chances = softmax\n"


def test_steps_come_back_from_a_file(tmp_path):
    model = symbed.parse_model(TEXT)._model
    columns = tuple(TrainingColumn(name, "number") for name in TABLE)
    file.save(Fitted("typed", {}, columns, True, model), tmp_path / "model.json")
    assert file.read(tmp_path / "model.json").model.steps == model.steps


def test_a_bare_z1_in_a_later_feature_is_a_column():
    outputs = symbed.parse_model("z1 = a z2 = z1").evaluate({"a": [1.0], "z1": [5.0]})
    np.testing.assert_array_equal(outputs, [[1, 5]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("s1 = a", "needs a formula for z1"),
        ("z2 = a", "Expected z1"),
        ("s1 = a s1 = b z1 = a", "cannot be called 's1'"),
        ("s1 = a p1, p2 = softmax(s1) z1 = a", "as many shares"),
        ("p1 = softmax(s1) z1 = a", "an earlier value"),
        ("prediction = 1 z1 = a", "out of its place"),
        ("z1 = a prediction = a", "no column 'a'"),
        ("z1 = a prediction = z1 z2 = b", "out of its place"),
        ("import = a z1 = a", "Expected 'z1'"),
    ],
)
def test_steps_that_make_no_model(text, message):
    with pytest.raises(symbed.SymbedError, match=message):
        symbed.parse_model(text)
