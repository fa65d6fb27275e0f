"""Large tables: fitting, transforming, and reading files."""

import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from common import fastest, header, in_fresh_process, main, row
from scipy.sparse import csr_array
from sklearn.decomposition import PCA

from symbed import FormulaEmbedding, FormulaRegressor
from symbed.files.source import Source


def made(n_rows, n_columns, seed=0):
    """Three hidden factors and noise, and a target that is a product and a column."""
    rng, mixing = np.random.default_rng(seed), np.random.default_rng(9).normal(size=(3, n_columns))
    X = rng.normal(size=(n_rows, n_columns))
    for block in np.array_split(X, 100):
        block += rng.normal(size=(len(block), 3)) @ mixing
    return X, X[:, 0] * X[:, 7] + 2 * X[:, 20] + rng.normal(size=n_rows)


FIT = """
import sys, symbed, numpy as np
from common import timed
from large import made
n_rows, n_columns = map(int, sys.argv[2:])
model = getattr(symbed, sys.argv[1])
model(max_iter=1).fit(*made(50, 30))
table, new = made(n_rows, n_columns), made(2000, n_columns, seed=1)
fits = [timed(model(random_state=seed).fit, *table) for seed in range(3)]
print(*np.mean([(seconds, fit.score(*new)) for seconds, fit in fits], axis=0))
"""


def fitting(_):
    """A fit on all cores, over three seeds. Peak memory includes the table and the libraries."""
    timings = "Seconds", "Over the smaller table's"
    header("Estimator", "Table", *timings, "R² on new rows", "Peak MB", "Table MB")
    for kind in (FormulaEmbedding, FormulaRegressor):
        for shapes in ([(10**5, 50), (10**6, 50)], [(500, 500), (500, 5000)]):
            first = None
            for n_rows, width in shapes:
                line, peak = in_fresh_process(FIT, kind.__name__, n_rows, width)
                seconds, score = map(float, line.split())
                first = first or seconds
                shape, megabytes = f"{n_rows:,} × {width:,}", 8 * n_rows * width // 10**6
                row(kind.__name__, shape, seconds, seconds / first, score, peak, megabytes)


def transforming(_):
    """`transform` of 1,000,000 × 50 to two dimensions, in memory. UMAP gets 5,000 rows."""
    from umap import UMAP

    warnings.simplefilter("ignore", FutureWarning)
    X, _ = made(10**6, 50)
    umap = UMAP().fit(X[:2000])
    slow = 200 * fastest(lambda: umap.transform(X[2000:7000]), 2)
    header("Input", "Columns used", "Seconds", "Over PCA's", "Times faster than UMAP")
    for name, table in (("An array", X), ("A data frame", pd.DataFrame(X))):
        pca = fastest(partial(PCA(2).fit(table[:2000]).transform, table))
        for groups in ("auto", False):
            model = FormulaEmbedding(groups=groups, random_state=0).fit(table[:2000])
            used = {column for formula in model.formulas_ for column in formula.columns}
            ours = fastest(partial(model.transform, table))
            row(name, len(used), ours, ours / pca, round(slow / ours))


def counts(n_rows, n_columns, seed=0):
    """2% of the cells are set. Three topics n_stored raise 30 columns, and three others give y."""
    rng, n_stored = np.random.default_rng(seed), n_columns // 50
    indices = rng.integers(50, size=(n_rows, n_stored), dtype=np.int32)
    cells = rng.integers(1, 4, size=indices.shape, dtype=np.uint8).astype(float)
    for topic in range(3):
        strength, topic_cells = (
            rng.exponential(size=(n_rows, 1)),
            slice(30 * topic, 30 * topic + 30),
        )
        indices[:, topic_cells], cells[:, topic_cells] = 0, rng.poisson(strength, (n_rows, 30))
    indices += 50 * np.arange(n_stored, dtype=np.int32)
    starts = n_stored * np.arange(n_rows + 1, dtype=np.int32)
    X = csr_array((cells.ravel(), indices.ravel(), starts), (n_rows, n_columns))
    planted = X[:, [7001, 12_345, 19_999]] @ np.array([3, -2, 2])
    return X, planted + rng.normal(size=n_rows) / 2


SPARSE = """
import sys, time, symbed
from large import counts
model, (X, y) = getattr(symbed, sys.argv[1])(random_state=0), counts(100_000, 20_000)
new = counts(2000, 20_000, seed=1)
if sys.argv[1] == "FormulaClassifier":
    y, new = y > 1, (new[0], new[1] > 1)
start = time.process_time()
model.fit(X, y)
middle = time.process_time()
model.transform(X)
print(middle - start, time.process_time() - middle, model.score(*new))
"""


def sparse(_):
    """100,000 × 20,000 counts at 2% density, which take 480 MB. Seconds are processor time."""
    header("Estimator", "Seconds to fit", "To transform", "Score on new rows", "Peak MB")
    for name in ("FormulaRegressor", "FormulaClassifier", "FormulaEmbedding", "FormulaScales"):
        line, peak = in_fresh_process(SPARSE, name)
        row(name, *map(float, line.split()), peak)


COMMAND = """
import contextlib
from symbed.cli.app import main
with contextlib.suppress(SystemExit):
    main()
"""


def files(_):
    """A CSV file of 100 MB, and files of ten times the rows."""
    with tempfile.TemporaryDirectory() as name:
        folder, table = Path(name), pd.DataFrame(made(270_000, 50)[0].round(4)).add_prefix("c")
        table.to_csv(path := folder / "1.csv", index=False)
        source = Source(path)
        ours = fastest(lambda: Source(path).sample(10**6)[0].frame(), 2)
        header("MB", "Columns", "Seconds to read", "Over pandas.read_csv's")
        theirs = fastest(lambda: pd.read_csv(path), 2)
        row(path.stat().st_size // 10**6, len(source.names), ours, ours / theirs)
        names, rows = path.read_bytes().split(b"\n", 1)
        (folder / "10.csv").write_bytes(names + b"\n" + 10 * rows)
        table.to_parquet(folder / "1.parquet")
        pd.concat([table] * 10, ignore_index=True).to_parquet(folder / "10.parquet")
        print()
        header("Command", "File", "Peak MB", "With ten times the rows", "Ratio")
        commands = {
            "fit": (["fit"], ["--no-report", "--max-iter", 100, "--out", folder]),
            "transform": (["transform", folder / "model.json"], ["-o", folder / "z.parquet"]),
        }
        for ending in ("csv", "parquet"):
            for command, (before, after) in commands.items():
                small, large = (
                    in_fresh_process(COMMAND, *before, folder / f"{times}.{ending}", *after)[1]
                    for times in (1, 10)
                )
                row(command, ending, small, large, large / small)


def row_groups(_):
    """`transform` of a Parquet file in row groups of 100,000 × 50, by a formula of every column."""
    with tempfile.TemporaryDirectory() as name:
        folder, frame = Path(name), pd.DataFrame(made(100_000, 50)[0]).add_prefix("c")
        frame[:100].to_csv(path := folder / "table", index=False)
        formula = ("--formula", " + ".join(frame))
        in_fresh_process(COMMAND, "fit", path, *formula, "--no-report", "--out", folder)
        group = pa.Table.from_pandas(frame)
        header("Rows", "Peak MB")
        for count in (3, 30):
            pq.write_table(pa.concat_tables([group] * count), path, row_group_size=len(group))
            output = ("-o", folder / "z.parquet")
            _, peak = in_fresh_process(COMMAND, "transform", folder, path, *output)
            row(f"{count * len(group):,}", peak)


if __name__ == "__main__":
    main(fitting, transforming, sparse, files, row_groups)
