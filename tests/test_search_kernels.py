"""The default searches' compiled losses, each against a naive twin."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import scale

from symbed.kernels.softmax import fit_softmax
from symbed.kernels.squares import squared_errors
from symbed.objectives.geometry import MIXES, Geometry
from symbed.search.atoms import padded


def naive_embedding_loss(z, scene):
    n, z = scene.n_rows, z - z.mean(axis=0)
    targets, affinities = scene.components[0, :-1, :n].T, scene.affinities[0, :n, :n]
    squared = squareform(pdist(z, "sqeuclidean"))
    ties = 1 / (1 + squared) - np.eye(n)
    kernel = ties ** (2**scene.squarings)
    guesses = (
        kernel @ targets / kernel.sum(axis=1, keepdims=True),
        z @ np.linalg.lstsq(z, targets)[0],
    )
    near, linear = (np.log(((guess - targets) ** 2).sum() / n + scene.unseen) for guess in guesses)
    divergence = (affinities * np.log1p(squared)).sum() + np.log(ties.mean())
    return scene.mix @ [near, divergence, linear, -np.linalg.slogdet(np.corrcoef(z.T))[1]]


@pytest.mark.parametrize("objective", MIXES)
def test_the_embedding_loss_and_its_gradient(objective):
    rng = np.random.default_rng(0)
    geometry, z = Geometry(rng.normal(size=(37, 6)), objective, 2), rng.normal(size=(37, 2))
    loss, gradient, _ = geometry.descend(
        padded(z.T, 0), np.arange(2), np.ones(2), np.eye(2), 0, np.inf
    )
    assert loss == pytest.approx(naive_embedding_loss(z, geometry._scene), abs=2e-3)
    steps = 1e-5 * np.eye(z.size).reshape(-1, *z.shape)
    changes = [
        [naive_embedding_loss(z + sign * step, geometry._scene) for sign in (-1, 1)]
        for step in steps
    ]
    np.testing.assert_allclose(
        gradient[:, :37].T.ravel(), np.diff(changes).ravel() / 2e-5, atol=1e-5
    )


def test_leaving_one_row_out():
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(21, 3)), rng.normal(size=21), rng.uniform(0.5, 2, 21)
    others = ~np.eye(21, dtype=bool)
    guesses = [LinearRegression().fit(X[o], y[o], weights[o]).predict(X[~o])[0] for o in others]
    # A repeated feature must change nothing.
    features = padded(np.vstack([X.T, 2 * X[:, 0]]))
    left_out, _ = squared_errors(features, padded(y), padded(weights, 0))
    assert left_out == pytest.approx((y - guesses) ** 2 @ weights)


def test_the_logistic_head():
    rng = np.random.default_rng(0)
    X = scale(rng.normal(size=(160, 2)))
    y = (X @ rng.normal(size=(2, 3)) + rng.gumbel(size=(160, 3))).argmax(axis=1)
    targets = padded(np.eye(3)[y].T)
    chances = fit_softmax(padded(X.T), targets, padded(np.ones(160), 0), 0 * targets, 0.05, np.inf)[
        2
    ]
    expected = LogisticRegression(C=1 / 0.05).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(chances[:, :160].T, expected, atol=0.02)
