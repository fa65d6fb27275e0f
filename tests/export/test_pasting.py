"""The Excel text, pasted into a sheet with the right columns, the wrong ones and none."""

import csv
import io

import openpyxl
import pandas as pd
import runners

import symbed
from symbed.estimators.typed import TypedEmbedding
from symbed.export.formats import export
from symbed.export.workbook import write_workbook
from symbed.formula.tree import Column


def test_misplaced_columns_and_empty_rows_do_not_pass_in_silence(tmp_path):
    table = pd.DataFrame({"a": [1.0, 2.0], "b": [100.0, 300.0]})
    model = symbed.parse_model('z1 = b/a\nprediction = argmax("low": 150, "high": z1)')._model
    fitted, book = runners.fitted_to(table, model), openpyxl.Workbook()
    # Each pair of rows is a paste of its own: names, and then values.
    pastes = [("a", "b", 1, 300), ("a", "b", 300, 1), ("b", "a", 1, 300), ("a", "b", None, None)]
    for number, paste in enumerate(pastes, 1):
        text = export(fitted, "excel", row=2 * number)
        names, formulas = (line.split("\t") for line in text.splitlines())
        book.active.append([*paste[:2], *names[2:]])
        book.active.append([*paste[2:], *formulas[2:]])
    book.save(path := tmp_path / "pasted.xlsx")
    rows = runners.recalculated(path)[::2].fillna("")
    assert list(rows["prediction"]) == ["high", "low", "", ""]
    assert [text.split(":")[0] for text in rows["check"]] == [
        "ok",
        "warning",
        "no result",
        "no data",
    ]


def test_a_name_with_a_line_break_stays_one_cell():
    table = pd.DataFrame({"a\r=1+1": [1.0, 2.0, 3.0], "b\nc": [3.0, 5.0, 8.0]})
    model = TypedEmbedding([str(symbed.Formula((Column(name),))) for name in table]).fit(table)
    names, formulas = csv.reader(io.StringIO(model.export("excel"), newline=""), "excel-tab")
    assert names[:2] == list(table) and len(formulas) == len(names)


def test_a_class_of_over_15_digits_keeps_them(tmp_path):
    table, long = pd.DataFrame({"a": [1.0, 2.0]}), 12345678901234567
    model = symbed.parse_model(f"z1 = a\nprediction = argmax(7: 1.5, {long}: z1)")._model
    fitted = runners.fitted_to(table, model)
    write_workbook(fitted, [table], path := tmp_path / "long.xlsx")
    for rows in (pd.read_excel(path, dtype=object), runners.recalculated(path)):
        assert list(map(str, rows["prediction"])) == ["7", str(long)]
