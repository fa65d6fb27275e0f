"""How often a known law is found: 400 rows, four unrelated columns, and relative noise.

A law is found if it uses no unrelated column, has at most twice the true nodes plus four, and is
within the tolerance on nine in ten new rows, which reach up to 30% beyond the training range.
"""

import re
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, main, on_all_cores, row, timed

import symbed
from symbed.methods.laws import fit as laws

KNOWN = pd.read_csv(Path(__file__).with_name("known_laws.csv"), keep_default_na=False)


def table(formula, ranges, n_rows, beyond, rng, n_unrelated=4):
    ends = {
        name: (float(a), float(b)) for name, a, b in re.findall(r"(\w+): (\S+) to ([^;]+)", ranges)
    }
    columns = {}
    for name in [*formula.columns, *(f"other{n}" for n in range(n_unrelated))]:
        low, high = ends.get(name, (1, 5))
        columns[name] = rng.uniform(low, high + beyond * (high - low), n_rows)
    X = pd.DataFrame(columns)
    y = formula.evaluate(X)
    return X[np.isfinite(y)], y[np.isfinite(y)]


def operon(X, y):
    from pyoperon.sklearn import SymbolicRegressor

    symbols = "add,sub,mul,div,sqrt,square,exp,log,sin,cos,constant,variable"
    model = SymbolicRegressor(
        allowed_symbols=symbols,
        max_evaluations=10**6,
        generations=10**6,
        max_length=30,
        optimizer_iterations=5,
        objectives=["r2", "length"],
        n_threads=1,
        random_state=0,
    ).fit(X.to_numpy(), y)
    text = model.get_model_string(model.model_, 6, list(X.columns))
    return lambda rows: model.predict(np.array(rows, order="F")), text, model.model_.Length


def ours(X, y):
    model = symbed.FormulaRegressor(random_state=0, n_jobs=1).fit(X, y)
    return model.predict, str(model.equation_), model.equation_.n_nodes


def trial(method, law, ranges, noise, tolerance, n_rows=400, n_unrelated=4):
    formula, rng = symbed.parse(law.replace("pi", repr(np.pi))), np.random.default_rng(0)
    X, y = table(formula, ranges, n_rows, 0, rng, n_unrelated)
    seconds, (predict, text, nodes) = timed(method, X, y * (1 + noise * rng.normal(size=len(y))))
    new, truth = table(formula, ranges, 2000, 0.3, rng, n_unrelated)
    is_close = np.mean(np.abs(predict(new) - truth) <= tolerance * np.abs(truth)) >= 0.9
    is_short = "other" not in text and nodes <= 2 * formula.n_nodes + 4
    return is_close and is_short, is_close, seconds


def sets(load):
    shared = pd.read_csv(load.folder.parent / "laws.csv", keep_default_na=False)
    return {
        "The twelve": shared.set_axis(["name", "law", "ranges"], axis=1),
        "Used in development": KNOWN[KNOWN["set"] == "open"],
        "Kept aside": KNOWN[KNOWN["set"] == "aside"],
    }


def summarise(title, known, method, *settings):
    results = on_all_cores(
        trial, [(method, entry.law, entry.ranges, *settings) for entry in known.itertuples()]
    )
    recovered, close, seconds = zip(*results, strict=True)
    missed = ", ".join(known["name"][~np.array(recovered)]) if method is ours else ""
    row(title, f"{sum(recovered)} of {len(recovered)}", sum(close), np.mean(seconds), missed)


def found(load):
    """With 1% noise, judged within 2%; and with 10%, within 5%."""
    header("Laws", "Found", "Within the tolerance", "Seconds on one core", "Missed")
    for noise, tolerance in ((0.01, 0.02), (0.1, 0.05)):
        for title, known in sets(load).items():
            summarise(f"{title}, {noise:.0%}", known, ours, noise, tolerance)


def harder(load):
    """The twelve with 1% noise, on other shapes of table."""
    header("Table", "Found", "Within the tolerance", "Seconds on one core", "Missed")
    for title, shape in (("24 rows", (24, 4)), ("200 unrelated columns", (400, 200))):
        summarise(title, sets(load)["The twelve"], ours, 0.01, 0.02, *shape)


def peer(load):
    """The twelve with 1% noise, beside Operon with a million evaluations."""
    header("Method", "Found", "Within the tolerance", "Seconds on one core", "Missed")
    for title, method in (("symbed", ours), ("Operon", operon)):
        summarise(title, sets(load)["The twelve"], method, 0.01, 0.02)


def alarms(load):
    """Tables without a law: whether one is claimed, and the share of the fit spent looking."""
    names = "auto carseats concrete diamonds gasoline mammals penguins sacramento tecator"
    tables, rng = {name: load(name) for name in names.split()}, np.random.default_rng(0)
    tables |= {
        f"noise, {p} columns": (rng.uniform(1, 5, (400, p)), rng.normal(size=400)) for p in (8, 200)
    }
    search, spent = laws.fit, []

    def timed_search(training, target, request, rival, *rest):
        # The plain model is needed in any case, so its time is not the search's.
        rival()
        seconds, law = timed(search, training, target, request, rival, *rest)
        spent.append(seconds)
        return law

    laws.fit = timed_search
    header("Table", "A law is claimed", "Share of the time")
    for name, (X, y) in tables.items():
        seconds, model = timed(symbed.FormulaRegressor(random_state=0, n_jobs=1).fit, X, y)
        row(name, model.is_law_, spent[-1] / seconds)
    laws.fit = search


if __name__ == "__main__":
    main(found, harder, peer, alarms)
