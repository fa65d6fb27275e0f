import pandas as pd
import pytest


@pytest.fixture
def model(cli):
    """Its one feature is the column `a`, and `id` is an identifier."""
    pd.DataFrame({"id": list("pqrs"), "a": [1, 2, 3, 5]}).to_csv("first.csv", index=False)
    assert cli("fit", "first.csv", "--formula", "a", "--no-report", "--out", "model")[0] == 0
    return "model"
