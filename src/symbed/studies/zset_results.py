"""The Z-set paper's tables and figure, from a study's records."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from symbed.studies.records import published
from symbed.studies.significance import friedman
from symbed.studies.zset import GRID, INPUTS

_PROBLEM = ["function", "columns"]
_KEY = [*_PROBLEM, "method", "learner"]


def tables_of(records: pd.DataFrame) -> dict[str, pd.DataFrame]:
    theirs = published("zset").set_index(_KEY).add_prefix("published_")
    errors = records.groupby(_KEY, as_index=False, sort=False)["error"].agg(
        runs="size", mean="mean", best="min", median="median", std="std"
    )
    zsets = records[(records["method"] == "zset") & (records["learner"] == "lr")]
    sizes = zsets.groupby(_KEY, as_index=False)["size"].mean()
    ranks = pd.DataFrame(_ranks(records))
    return {
        "errors": errors.join(theirs["published_median"], on=_KEY),
        "ranks": ranks.join(theirs["published_rank"], on=_KEY) if len(ranks) else ranks,
        "sizes": sizes.join(theirs["published_size"], on=_KEY).drop(columns=_KEY[2:]),
    }


def _ranks(records: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Table 5: standard GP on each kind of input, with Holm's test against the best ranked."""
    for problem, group in records[records["learner"] == "sgp"].groupby(_PROBLEM):
        runs = group.pivot(index="run", columns="method", values="error")
        if runs.shape[1] == len(INPUTS):
            ranks, p, adjusted = friedman(runs[list(INPUTS)].to_numpy())
            for method, rank, holm_p in zip(INPUTS, ranks, adjusted, strict=True):
                key = dict(zip(_KEY, (*problem, method, "sgp"), strict=True))
                yield key | {"rank": rank, "friedman_p": p, "holm_p": holm_p}


def surfaces_of(records: pd.DataFrame) -> Figure:
    """Figure 3: each learner's picture of the sphere function in two variables."""
    shape = records["learner"].nunique(), records["method"].nunique()
    figure = Figure(figsize=(3.2 * shape[1], 2.8 * shape[0]), layout="constrained")
    axes = figure.subplots(*shape, squeeze=False, subplot_kw={"projection": "3d"})
    x, y = np.meshgrid(GRID, GRID, indexing="ij")
    # The true surface goes from 0 to 50.
    for run, ax in zip(records.to_dict("records"), axes.T.flat, strict=True):
        heights = np.reshape(run["surface"], x.shape).clip(-10, 60)
        ax.plot_surface(x, y, heights, cmap="viridis", vmin=0, vmax=50)
        ax.set_zlim(-10, 60)
        ax.tick_params(labelsize=7)
        ax.set_title(f"{run['learner']} on {run['method']}: error {run['error']:.3g}", size=9)
    return figure
