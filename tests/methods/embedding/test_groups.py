import numpy as np
import pandas as pd
import pytest

from symbed import FormulaEmbedding, SymbedError


@pytest.fixture
def items():
    rng = np.random.default_rng(0)
    answers = np.clip(np.round(3.5 + rng.normal(size=(200, 1)) + rng.normal(size=(200, 4))), 1, 6)
    table = pd.DataFrame(answers, columns=["A1", "A2", "A3", "A4"])
    return table.assign(A1=7 - table.A1)


def test_a_minus_reverses_a_member_unless_it_is_part_of_the_name(items):
    table = items.assign(**{"-A2": items.A2, "-A3": 7 - items.A3})
    groups = {"g": ["-A1", "-A2", "--A3", 3, "A4"]}
    model = FormulaEmbedding(1, groups=groups, max_nodes=4, max_iter=5).fit(table)
    sum_score = 7 - items.A1 + items.A2 + items.A3 + items.A4
    assert list(model.formulas_[0].columns) == ["A1", "-A2", "-A3", "A4"]
    assert np.corrcoef(model.transform(table)[:, 0], sum_score)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("members", "message"),
    [(["A1", "-A1"], "both as it is and reversed"), (["-A9"], "column 'A9'"), ([-1], "'-1'")],
)
def test_a_bad_member_gets_a_clear_error(items, members, message):
    with pytest.raises(SymbedError, match=message):
        FormulaEmbedding(groups={"g": members}, max_iter=1).fit(items)


def test_the_command_line_takes_signed_members(cli, items):
    items.to_csv("t.csv", index=False)
    options = "--style", "free", "--dims", 1, "--max-nodes", 4, "--max-iter", 30, "--no-report"
    status, output, _ = cli("fit", "t.csv", "--mean-of", "kind=-a1,A2,A3,A4", *options)
    assert status == 0 and "mean(kind)" in output and "kind: -A1, A2, A3, A4" in output
