import numpy as np
import pytest
from matplotlib import pyplot

import symbed
from symbed.estimators.typed import TYPED


@pytest.fixture
def table(small):
    yield small.rename(columns={"a": "$a^$"})
    pyplot.close("all")


def typed(table, *formulas):
    return TYPED[None](list(formulas)).fit(table)


def test_axes_are_labelled_in_words_and_names_stay_text(table):
    model = typed(table, "3*`$a^$` - b", "-c")
    ax = symbed.plot.embedding(model, table, axes=(1, 0))
    ax.figure.canvas.draw()
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("z2: low c", "z1: high $a^$; low b")
    strip = symbed.plot.embedding(typed(table, "d"), table)
    assert (strip.get_xlabel(), strip.get_ylabel()) == ("z1: high d", "")


@pytest.mark.parametrize("n_clusters", [3, 22])
def test_a_cluster_map_is_coloured_by_its_clusters(n_clusters):
    given = np.arange(8 * n_clusters) % n_clusters
    X = np.eye(n_clusters)[given] + np.random.default_rng(0).normal(0, 0.05, (len(given), 1))
    model = symbed.FormulaClusters(max_parts=4, random_state=0).fit(X, clusters=given)
    ax = symbed.plot.embedding(model, X)
    assert [text.get_text() for text in ax.get_legend().texts] == list(map(str, range(n_clusters)))
    assert np.allclose(ax.collections[2].get_offsets(), model.transform(X)[given == 2])
    assert ax.get_xlabel() == "z1: place on the map"
    assert len(symbed.plot.front(model).lines[0].get_xdata()) == len(model.front_)
    assert "share_0_0" in [text.get_text() for text in symbed.plot.tree(model.formulas_[0]).texts]
    pyplot.close("all")


@pytest.mark.parametrize("is_given", [False, True])
@pytest.mark.parametrize("n_levels", [3, 25])
def test_the_legend_is_beside_the_points_and_within_the_figure(table, is_given, n_levels):
    levels = [f"level {n}" for n in np.arange(len(table)) % n_levels]
    ax = pyplot.subplots()[1] if is_given else None
    ax = symbed.plot.embedding(typed(table, "b", "c"), table, levels, ax=ax)
    ax.figure.canvas.draw()
    legend = ax.get_legend().get_window_extent()
    assert ax.get_window_extent().x1 <= legend.x0 and legend.x1 <= ax.figure.bbox.x1
    assert legend.y0 >= 0


def test_markers_are_written_on_the_map_and_drawn_as_dots(wine):
    model = symbed.FormulaClusters(3, max_parts=4, random_state=0).fit(wine)
    tops = model.markers_.query("sign > 0").groupby("cluster")["column"].first()
    written = [text.get_text().split("\n")[0] for text in symbed.plot.embedding(model, wine).texts]
    assert len(tops) > 1 and set(tops) <= set(written)
    ax = symbed.plot.markers(model, wine)
    names = [label.get_text() for label in ax.get_xticklabels()]
    means = ax.collections[0].get_array().reshape(3, -1)
    assert list(means.argmax(axis=0)) == list(wine[names].groupby(model.labels_).mean().idxmax())
