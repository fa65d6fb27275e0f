"""Runs each export in the program that it is written for. Each gives a data frame of outputs."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import psycopg
import pymysql
import sympy
from programs import free_port, program

import symbed
from symbed.export.formats import export
from symbed.export.workbook import write_workbook
from symbed.formula.evaluator import evaluate
from symbed.formula.table import Table
from symbed.model.model import Fitted
from symbed.tables.schema import tidy_table
from symbed.tables.training import prepare

DATABASES = ["duckdb", "sqlite", "postgres", "mysql"]
# These have no infinity, and round in their own ways.
FINITE_ONLY = ["libreoffice", "sympy"]
EXACT = ["text", "python", *DATABASES]


def fitted_to(table, model):
    """A model that was written by hand, with the schema of this table."""
    return Fitted("typed", {}, prepare(Table(table)).columns, True, model)


def in_text(fitted, table, **options):
    columns = [column.name for column in fitted.columns]
    return symbed.parse_model(export(fitted, "text", **options), columns=columns).evaluate(table)


_DRIVER = """
import json, sys
sys.modules["symbed"] = sys.modules["pandas"] = None
import formulas
table = json.load(open("table.json"))
features = formulas.transform(table).T if hasattr(formulas, "transform") else []
outputs = {f"z{n}": z.tolist() for n, z in enumerate(features, 1)}
for name in sys.argv[1:]:
    outputs[name] = getattr(formulas, f"predict_{name}", formulas.predict)(table).tolist()
if hasattr(formulas, "chances"):
    outputs |= {name: p.tolist() for name, p in formulas.chances(table).items()}
json.dump(outputs, sys.stdout)
"""


def result_names(fitted):
    return [output.name for output in fitted.model.results]


def _cells(table):
    return table.astype(object).where(table.notna(), None)


def in_python(fitted, table, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "formulas.py").write_text(
            export(fitted, "python", **options), encoding="utf-8"
        )
        Path(folder, "table.json").write_text(json.dumps(_cells(table).to_dict("list")))
        output = subprocess.check_output(
            [sys.executable, "-c", _DRIVER, *result_names(fitted)], cwd=folder
        )
    return pd.DataFrame(json.loads(output))


def in_database(connection, dialect, fitted, table, **options):
    kinds = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN"}
    kinds["M"] = "DATETIME" if dialect == "mysql" else "TIMESTAMP"
    table = table.assign(row=range(len(table)))
    quote, mark = "`" if dialect == "mysql" else '"', "?" if dialect[0] in "ds" else "%s"
    columns = [
        f"{quote}{name.replace(quote, 2 * quote)}{quote} {kinds.get(kind.kind, 'TEXT')}"
        for name, kind in table.dtypes.items()
    ]
    cursor, name = connection.cursor(), f"{quote}my table{quote}"
    cursor.execute(f"DROP TABLE IF EXISTS {name}")
    cursor.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
    insert = f"INSERT INTO {name} VALUES ({', '.join([mark] * len(columns))})"
    cursor.executemany(insert, _cells(table).to_numpy().tolist())
    cursor.execute(
        export(fitted, "sql", table="my table", dialect=dialect, keep=["row"], **options)
    )
    outputs = pd.DataFrame(cursor.fetchall(), columns=[part[0] for part in cursor.description])
    return outputs.sort_values("row", ignore_index=True).drop(columns="row")


def in_duckdb(fitted, table, **options):
    with duckdb.connect() as connection:
        return in_database(connection, "duckdb", fitted, table, **options)


def in_sqlite(fitted, table, **options):
    with closing(sqlite3.connect(":memory:")) as connection:
        return in_database(connection, "sqlite", fitted, table, **options)


@contextmanager
def postgres_server():
    initdb, control, port = program("initdb"), program("pg_ctl"), free_port()
    # The server refuses to run as root.
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)

        def run(*command):
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run(initdb, "-D", "db", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        options = f"-h 127.0.0.1 -p {port} -k {folder} -F -c jit=off"
        run(control, "-D", "db", "-o", options, "-l", "log", "start")
        try:
            address = f"postgresql://test@127.0.0.1:{port}/postgres"
            with psycopg.connect(address, autocommit=True) as connection:
                yield connection
        finally:
            run(control, "-D", "db", "-m", "immediate", "stop")


@contextmanager
def mariadb_server():
    install, server = program("mariadb-install-db"), program("mariadbd")
    user = ["--user=root"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        common = ["--no-defaults", f"--datadir={folder}/db", "--innodb-log-file-size=4M", *user]
        subprocess.run([install, *common, "--skip-test-db"], check=True, capture_output=True)
        options = [f"--socket={folder}/socket", "--skip-networking", "--skip-grant-tables"]
        with subprocess.Popen([server, *common, *options], stderr=subprocess.DEVNULL) as process:
            try:
                while not Path(folder, "socket").exists():
                    assert process.poll() is None, "MariaDB did not start"
                    time.sleep(0.05)
                with pymysql.connect(unix_socket=f"{folder}/socket", user="root") as connection:
                    connection.query("CREATE DATABASE test CHARACTER SET utf8mb4")
                    connection.select_db("test")
                    yield connection
            finally:
                process.kill()


def recalculated(path):
    """openpyxl drops the stored results, so that LibreOffice has to compute them."""
    office, folder = program("soffice"), path.parent
    openpyxl.load_workbook(path).save(folder / "bare.xlsx")
    home = Path(tempfile.gettempdir(), f"symbed-office-{os.getpid()}")
    profile = f"-env:UserInstallation={home.as_uri()}"
    convert = ["--headless", "--convert-to", "xlsx", "--outdir", "computed", "bare.xlsx"]
    subprocess.run([office, profile, *convert], cwd=folder, check=True, capture_output=True)
    return pd.read_excel(folder / "computed/bare.xlsx", engine="openpyxl")


def in_libreoffice(fitted, table, **options):
    with tempfile.TemporaryDirectory() as folder:
        write_workbook(fitted, [table], path := Path(folder, "book.xlsx"), **options)
        # The outputs come last, and pandas renames one that repeats an input's name.
        outputs = recalculated(path).iloc[:, table.shape[1] :]
    names = [r"z\d+", "chance_.*", *result_names(fitted)]
    outputs = outputs.rename(columns=lambda name: name.removesuffix(".1"))
    return outputs.filter(regex=f"^({'|'.join(names)})$")


def in_sympy(fitted, table, **options):
    exec(export(fitted, "sympy", **options), scope := {})
    tidy = tidy_table(Table(table), fitted.columns)
    inputs = {
        symbol: table[name].fillna(scope["fills"].get(symbol, np.nan))
        if name in table
        else pd.Series(evaluate([symbed.parse(name)._tree], tidy, {})[:, 0])
        for name, symbol in scope["c"].items()
    }

    def values(expression):
        def value(row):
            known = {symbol: sympy.Float(cells[row], 80) for symbol, cells in inputs.items()}
            try:
                return float(sympy.sympify(expression).xreplace(known))
            except (TypeError, ValueError):
                return np.nan

        return list(map(value, range(len(table))))

    outputs = pd.DataFrame({name: values(scope[name]) for name in fitted.model.feature_names})
    outputs = outputs.assign(
        **{name: values(scope[name]) for name in result_names(fitted) if name in scope}
    )
    if "scores" in scope:
        scores = pd.DataFrame({label: values(score) for label, score in scope["scores"].items()})
        probabilities = {
            f"chance_{k}": values(share) for k, share in scope.get("chances", {}).items()
        }
        return outputs.assign(**{fitted.model.choice.name: scores.idxmax(axis=1)}, **probabilities)
    return outputs
