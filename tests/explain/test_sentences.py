"""Effects in words, on models whose answers are known."""

import numpy as np
import pandas as pd
import pytest

import symbed
from symbed.explain.labels import without_backticks
from symbed.explain.responses import responses_of
from symbed.explain.sentences import sentence_of
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.tables.training import prepare

TABLE = pd.DataFrame({"a b": np.arange(1.0, 101), "site": ["n", "s", "e", "w"] * 25})


@pytest.mark.parametrize(
    ("term", "prediction", "sentence"),
    [
        ("`a b`", "3 - 0.5*z1", "10 more a b: 5 less y"),
        ("log(`a b`)", "exp(2*z1 + 1)", "10% more a b: 21% more y"),
        ("`a b`", "exp(0.01*z1)", "10 more a b: 11% more y"),
        ("(`a b` > 60)", "4*z1", "Where a b > 60: 4 more y"),
        ('(site == "n")', "argmax(0: 0, 1: 0.693*z1)", 'Where site is "n": 2 times the odds of 1'),
        ('lookup(site, "n": 2, "s": -1)', "z1", "site n rather than s: 3 more y"),
        ("abs(`a b` - 50.5)", "z1", "y goes from 48.5 to 48.5, with a low of 0 near 50.5"),
        ("(`a b` > 60)", "argmax(0: 0, 1: 50*z1, 2: -z1)", "of 1 rises from 33% to >99.9%"),
    ],
)
def test_an_effect_is_told_in_the_targets_units(term, prediction, sentence):
    model = symbed.parse_model(f"z1 = {term}\nprediction = {prediction}")._model
    fitted = Fitted("typed", {}, prepare(Table(TABLE), named=["a b"]).columns, True, model)
    (response,) = responses_of(fitted, TABLE, 5)
    assert sentence in sentence_of(model, response, "y")


def test_a_label_keeps_only_the_users_own_backticks():
    assert without_backticks('`a``b`*(`c d` == "`e` == f")') == 'a`b*(c d is "`e` == f")'
