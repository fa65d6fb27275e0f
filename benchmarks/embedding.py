"""FormulaEmbedding beside PCA and other peers, as means over three seeds.

Each encoder is fitted on 75% of the rows. Accuracy is the thesis's measure, on all rows. R² is for
the other 25%, on standardised columns, from their ten nearest neighbours in the embedding.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from common import header, in_fresh_process, main, on_all_cores, row
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.decomposition import PCA, SparsePCA
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from symbed import FormulaEmbedding
from symbed.studies.thesis import accuracy

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from rules import share_plain

TABLES, SEEDS = ("wine", "dermatology", "ionosphere", "segmentation", "clean1"), range(3)
VARIANTS = {
    "Formulas": {},
    "Formulas, free": {"style": "free"},
}


def autoencoder_points(standard, train, dims, seed):
    network = MLPRegressor(
        hidden_layer_sizes=(64, dims, 64), activation="tanh", max_iter=300, random_state=seed
    )
    network.set_params(batch_size=len(train) // 8, learning_rate_init=0.003)
    network.fit(standard[train], standard[train])
    hidden = np.tanh(standard @ network.coefs_[0] + network.intercepts_[0])
    return hidden @ network.coefs_[1] + network.intercepts_[1]


def embed(method, X, standard, train, dims, seed):
    """The places of all the rows, the connections, and the nodes of the largest formula."""
    if method.startswith("Formulas"):
        model = FormulaEmbedding(dims, random_state=seed, n_jobs=1, **VARIANTS[method]).fit(
            X[train]
        )
        return model.transform(X), model.n_connections_, max(f.n_nodes for f in model.formulas_)
    if method == "Autoencoder":
        return autoencoder_points(standard, train, dims, seed), 64 * (X.shape[1] + dims), np.nan
    if method == "UMAP":
        from umap import UMAP

        model = UMAP(n_components=dims, random_state=seed).fit(standard[train])
        points = model.transform(standard)
        points[train] = model.embedding_
        return points, np.nan, np.nan
    model = {"PCA": PCA, "Sparse PCA": SparsePCA}[method](dims, random_state=seed).fit(
        standard[train]
    )
    return model.transform(standard), np.count_nonzero(model.components_), np.nan


def measure(method, X, y, dims, seed):
    train, test = train_test_split(np.arange(len(X)), test_size=0.25, random_state=seed)
    standard = StandardScaler().fit(X[train]).transform(X)
    points, *size = embed(method, X, standard, train, dims, seed)
    scaled = StandardScaler().fit(points[train]).transform(points)
    decoder = KNeighborsRegressor(10, weights="distance").fit(scaled[train], standard[train])
    residuals = decoder.predict(scaled[test]) - standard[test]
    r2 = 1 - (residuals**2).mean() / standard[test].var(axis=0).mean()
    return np.nan if y is None else accuracy(points, y, seed), r2, *size


def compare(tables, methods, sizes=(2,)):
    cells = list(product(tables, sizes, methods, SEEDS))
    jobs = [
        (method, np.asarray(tables[name][0], float), tables[name][1], dims, seed)
        for name, dims, method, seed in cells
    ]
    index = pd.MultiIndex.from_tuples(cells, names=["table", "dims", "method", "seed"])
    return pd.DataFrame(
        on_all_cores(measure, jobs), index, ["accuracy", "r2", "connections", "nodes"]
    )


def show(results, by):
    means = results.groupby([by, "method"], sort=False).mean()
    header(by.capitalize(), *results.index.unique("method"), "Connections of the formulas")
    for key in results.index.unique(by):
        by_method = means.loc[key]
        cells = [
            f"{a:.3f} / {r:.3f}".replace("nan", "–")
            for a, r in zip(by_method["accuracy"], by_method["r2"], strict=True)
        ]
        row(key, *cells, round(by_method.loc["Formulas", "connections"]))
    print(f"\nThe largest formula has {results['nodes'].max():.0f} nodes.\n")


def sizes(load):
    """Accuracy / R², as means over the thesis's five tables."""
    show(compare({name: load(name) for name in TABLES}, ["Formulas", "PCA"], (1, 3, 5, 10)), "dims")


def peers(load):
    """Accuracy / R² at two dimensions."""
    methods = [*VARIANTS, "PCA", "Sparse PCA", "Autoencoder", "UMAP"]
    results = compare({name: load(name) for name in TABLES}, methods)
    show(results, "table")
    show(results, "dims")


def others(load):
    """Accuracy / R² at two dimensions, on tables of other kinds."""
    rng = np.random.default_rng(0)
    kinds = rng.integers(5, size=400)
    latent = (1.5 * rng.normal(size=(5, 4))[kinds] + rng.normal(size=(400, 4))) / 2
    signal = latent @ (rng.normal(size=(4, 1000)) * (rng.random((4, 1000)) < 0.5))
    tables = {
        "coil20": load("coil20"),
        "digits": load_digits(return_X_y=True),
        "breast cancer": load_breast_cancer(return_X_y=True),
        "diabetes": (load_diabetes().data, None),
        "tecator": (load("tecator")[0], None),
        "made: skewed counts": (rng.poisson(np.exp(signal[:, :60] - 0.5)), kinds),
        "made: binary": (signal[:, :80] + rng.normal(size=(400, 80)) > 1, kinds),
        "made: outliers": (signal[:, :30] + rng.standard_t(2, (400, 30)) / 2, kinds),
        "made: 100 × 1,000": (signal[:100] + rng.normal(size=(100, 1000)), kinds[:100]),
    }
    results = compare(tables, ["Formulas", "PCA"])
    show(results, "table")
    show(results, "dims")


RUN = """
import sys, pandas
from common import fastest
from symbed import FormulaEmbedding
X = pandas.read_csv(sys.argv[1]).iloc[:, :-1]
print(fastest(lambda: FormulaEmbedding(random_state=0, style=sys.argv[2]).fit(X), 2))
"""


def speed(load):
    """A 2-D fit on all cores, in each style."""
    header("Table", "Seconds", 'Over style="free"', "Peak MB")
    for name in (*TABLES, "coil20"):
        path = next(load.folder.resolve().glob(f"{name}.csv*"))
        (plain, peak), (free, _) = (
            in_fresh_process(RUN, path, style) for style in ("plain", "free")
        )
        row(name, float(plain), float(plain) / float(free), peak)


def _agreement(X, first, second):
    correlations = np.abs(np.corrcoef(first.transform(X).T, second.transform(X).T)[:2, 2:])
    return max(correlations.trace(), correlations[::-1].trace()) / 2


def _steadiness(X):
    first, second = (FormulaEmbedding(random_state=seed).fit(X) for seed in (0, 1))
    fewer = FormulaEmbedding(random_state=0).fit(X.sample(frac=0.75, random_state=0))
    agreements = [_agreement(X, first, other) for other in (second, fewer)]
    return share_plain(first.formulas_, has_sequences=True), *agreements


def steadiness(load):
    """The terms that obey the rules, and the correlation of matched axes between two fits."""
    header("Table", "Plain terms", "With another seed", "On 75% of the rows")
    for name, cells in zip(
        TABLES, on_all_cores(_steadiness, [load(n)[:1] for n in TABLES]), strict=True
    ):
        row(name, *cells)


if __name__ == "__main__":
    main(peers, sizes, others, speed, steadiness)
