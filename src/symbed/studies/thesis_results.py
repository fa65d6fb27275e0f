"""The thesis's tables and figures, from a study's records."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from symbed import plot
from symbed.formula.formula import parse
from symbed.studies.records import published
from symbed.studies.significance import LEVEL, friedman, wilcoxon
from symbed.studies.thesis_tables import Labelled

_CELL, _METHOD = ["table", "dims"], ["method", "layers"]


def tables_of(records: pd.DataFrame) -> dict[str, pd.DataFrame]:
    means = records.groupby([*_CELL, *_METHOD], as_index=False, sort=False).agg(
        runs=("run", "size"),
        accuracy=("accuracy", "mean"),
        spread=("accuracy", "std"),
        connections=("connections", "mean"),
    )
    # The thesis has no solved decoder, so that is compared with its decoder of one hidden layer.
    solved = published("thesis").query("method == 'gpeae' and layers == 1")
    solved = solved.assign(method="gpeae-solved", layers=0)
    theirs = pd.concat([published("thesis"), solved]).set_index([*_CELL, *_METHOD])
    return {
        "accuracy": means.join(theirs.add_prefix("published_"), on=[*_CELL, *_METHOD]),
        "wilcoxon": pd.DataFrame(_against_autoencoders(records)),
        "friedman": pd.DataFrame(_against_gpmal(records)),
    }


def _cells(records: pd.DataFrame) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Each table and dimension, with its accuracies as runs by methods."""
    for cell, group in records.groupby(_CELL):
        accuracies = group.pivot(index="run", columns=_METHOD, values="accuracy")
        yield dict(zip(_CELL, cell, strict=True)), accuracies


def _verdict(gain: float, *p_values: float) -> str:
    if max(p_values) >= LEVEL:
        return "no difference"
    return "better" if gain > 0 else "worse"


def _against_autoencoders(records: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Wilcoxon's test of GPE-AE against each autoencoder of the same depth."""
    for cell, runs in _cells(records):
        for rival, layers in runs:
            if rival.startswith("cae") and ("gpeae", layers) in runs:
                ours, theirs = runs["gpeae", layers].to_numpy(), runs[rival, layers].to_numpy()
                gain, p = (ours - theirs).mean(), wilcoxon(ours, theirs)
                yield cell | {
                    "layers": layers,
                    "against": rival,
                    "gain": gain,
                    "p": p,
                    "gpeae": _verdict(gain, p),
                }


def _against_gpmal(records: pd.DataFrame) -> Iterator[dict[str, Any]]:
    """Friedman's test of GPE-AE's depths, with GP-MaL as the control."""
    for cell, runs in _cells(records):
        rivals = [key for key in runs if key[0] == "gpeae"]
        if ("gpmal", 0) in runs and len(rivals) > 1:
            ranks, p, adjusted = friedman(-runs[[("gpmal", 0), *rivals]].to_numpy(), control=0)
            for index, (_, layers) in enumerate(rivals, 1):
                yield cell | {
                    "layers": layers,
                    "rank": ranks[index],
                    "gpmal_rank": ranks[0],
                    "friedman_p": p,
                    "holm_p": adjusted[index],
                    "gpeae": _verdict(ranks[0] - ranks[index], p, adjusted[index]),
                }


def figures_of(
    records: pd.DataFrame, tables: Mapping[str, Labelled]
) -> Iterator[tuple[str, Figure]]:
    """The median runs at two dimensions: their pictures (figure 5.1), and their encoders."""
    groups = records[records["dims"] == 2].groupby(["table", *_METHOD], sort=False)
    medians = [group.sort_values("accuracy").iloc[len(group) // 2] for _, group in groups]
    if medians:
        yield "embeddings.png", _embeddings_figure(medians, tables)
    for run in medians:
        if run["formulas"]:
            yield f"encoder-{run['table']}-{_name(run)}.svg", _encoder_figure(run, tables)


def _embeddings_figure(runs: list[Any], tables: Mapping[str, Labelled]) -> Figure:
    n_rows, n_columns = len(tables), len(runs) // len(tables)
    figure = Figure(figsize=(2.6 * n_columns, 2.7 * n_rows), layout="constrained")
    for run, ax in zip(runs, figure.subplots(n_rows, n_columns, squeeze=False).flat, strict=True):
        plot.scatter(np.array(run["embedding"]), tables[run["table"]].classes, ax, legend=False)
        ax.set(xticks=[], yticks=[])
        ax.set_title(f"{run['table']}, {_name(run)}: {run['accuracy']:.3f}", size=8)
    return figure


def _encoder_figure(run: Any, tables: Mapping[str, Labelled]) -> Figure:
    columns = tables[run["table"]].inputs.columns
    formulas = [parse(text, columns=columns) for text in run["formulas"]]
    widths, heights = zip(*map(plot.tree_size, formulas), strict=True)
    figure = Figure(figsize=(max(widths), sum(heights)))
    for formula, ax in zip(formulas, figure.subplots(2, height_ratios=heights), strict=True):
        plot.tree(formula, ax=ax)
    figure.subplots_adjust(0, 0, 1, 1, 0, 0)
    return figure


def _name(run: Any) -> str:
    return f"{run['method']}-{run['layers']}" if run["layers"] else run["method"]
