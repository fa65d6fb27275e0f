"""Long lists are counted in a model's size, and are not repeated on each row or on the screen."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

import symbed
from symbed.cli.screen import describe, validation_text
from symbed.explain.effects import contribution_table
from symbed.explain.reasons import reasons_for
from symbed.explain.summary import size_of
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.tables.training import prepare

NAMES = [f"item{number}" for number in range(56)]
TABLE = pd.DataFrame(np.random.default_rng(0).random((200, 56)), columns=NAMES)
TABLE["site"] = [f"s{number % 20}" for number in range(200)]
LOOKUP = "lookup(site, " + ", ".join(f'"s{n}": {100 + n}' for n in range(1, 20)) + ")"
EVEN, ODD = (f"mean([{', '.join(NAMES[start:28:2])}])" for start in (0, 1))


def model_of(text):
    model = symbed.parse_model(text)._model
    return Fitted("typed", {}, prepare(Table(TABLE)).columns, True, model)


def test_a_reason_names_the_rows_level():
    rows = Table(TABLE[:4].assign(site=["s7", "s0", None, "s3"], item0=1.0))
    reasons = reasons_for(model_of(f"z1 = {LOOKUP} + item0"), rows, 2).replace(
        "^z1: ", "", regex=True
    )
    assert list(reasons["reason_1"]) == ['(site == "s7")', "item0", "item0", '(site == "s3")']
    assert list(reasons["reason_2"]) == ["item0", '(site == "s0")', "missing(site)", "item0"]
    assert list(reasons["amount_1"]) == [107, 1, 1, 103]


def test_long_lists_are_not_repeated_on_each_row():
    fitted, rows = model_of(f"z1 = {LOOKUP} + exp({EVEN})"), Table(TABLE[:1])
    terms = contribution_table(fitted, rows, pd.RangeIndex(1))["term"]
    assert list(terms) == ["baseline", "lookup(site)", "exp(mean(item0_item2_etc))"]
    assert reasons_for(fitted, rows, 1)["reason_1"][0] == f"z1: {terms[2]}"


def test_the_size_shown_counts_members():
    fitted = model_of(f"z1 = {EVEN} - {ODD}")
    assert fitted.model.n_nodes == 5
    assert (
        size_of(fitted) == "31 nodes (5 if a list or table counts as one), using 28 of 57 columns"
    )
    assert size_of(model_of("z1 = 2*item0")) == "3 nodes, using 1 of 57 columns"


def test_many_floors_are_summed_up():
    def screen(count):
        floors = "".join(f"floor {name} = 0.5\n" for name in NAMES[:count])
        return describe(model_of(f"{floors}z1 = {EVEN} - {ODD}"))

    assert "that floor: item0 = 0.5, item1 = 0.5.\n" in screen(2)
    assert "that floor: item0 = 0.5, item1 = 0.5, and 26 more." in screen(28)


def test_a_wide_table_of_scores_is_cut_into_blocks():
    measures = [f"A long measure's name {number}" for number in range(6)]
    table = pd.DataFrame("50.0% ± 1.0", ["Formulas", "Nearest neighbours"], measures)
    table.iloc[1, :5] = "-"
    drift = pd.DataFrame({"has_drifted": [False]})
    text = validation_text(
        SimpleNamespace(verdict="", scores=table, table=lambda: table, clusters=(), drift=drift)
    )
    assert max(map(len, text.splitlines())) <= 100 and all(name in text for name in measures)
    assert text.count("50.0%") == 7 and text.count("Nearest") == 1
