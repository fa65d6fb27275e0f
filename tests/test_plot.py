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
