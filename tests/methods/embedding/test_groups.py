import numpy as np
import pandas as pd
import pytest

from symbed import SymbedError
from symbed.formula.table import Table
from symbed.methods.embedding.groups import signed_groups
from symbed.tables.training import prepare


@pytest.fixture
def items():
    rng = np.random.default_rng(0)
    answers = np.clip(np.round(3.5 + rng.normal(size=(200, 1)) + rng.normal(size=(200, 4))), 1, 6)
    table = pd.DataFrame(answers, columns=["A1", "A2", "A3", "A4"])
    return table.assign(A1=7 - table.A1)


def test_a_minus_reverses_a_member_unless_it_is_part_of_the_name(items):
    training = prepare(Table(items.assign(**{"-A2": items.A3})))
    groups = {"g": ["-A1", "-A2", 3, "A4"], "h": ["--A2"]}
    assert signed_groups(training, groups) == [(["A1", "-A2", "A4"], [-1, 1, 1]), (["-A2"], [-1])]


@pytest.mark.parametrize(
    ("members", "message"),
    [(["A1", "-A1"], "both as it is and reversed"), (["-A9"], "column 'A9'"), ([-1], "'-1'")],
)
def test_a_bad_member_gets_a_clear_error(items, members, message):
    with pytest.raises(SymbedError, match=message):
        signed_groups(prepare(Table(items)), {"g": members})


def test_the_command_line_takes_signed_members(cli, items):
    items.to_csv("t.csv", index=False)
    options = "--style", "free", "--dims", 1, "--max-nodes", 4, "--max-iter", 30, "--no-report"
    status, output, _ = cli("fit", "t.csv", "--mean-of", "kind=-a1,A2,A3,A4", *options)
    assert status == 0 and "mean(kind)" in output and "kind: -A1, A2, A3, A4" in output
