"""How a model's clusters are shown in the terminal."""

import textwrap
from itertools import zip_longest

from symbed.explain.clusters import clusters_of, named_markers, typical_values
from symbed.model.model import Fitted

_NARROWEST, _MOST_PROFILED = 16, 12
# It stands for the spaces in a marker, where no line may break.
_GLUE = "\N{NO-BREAK SPACE}"
_STABILITY = "Stability is a cluster's overlap with one found in resampled rows. Under 60% is weak."


def cluster_table(fitted: Fitted, width: int) -> str:
    """A long list of markers goes on in the next line."""
    markers, clusters = named_markers(fitted), clusters_of(fitted.model)
    rows = [["Cluster", "Rows", "Stability", "High in", "Low in"]]
    for (label, names), n_rows, returns in zip(
        markers.items(), clusters["n_rows"], clusters["returns"], strict=True
    ):
        share = f"{returns:.0%}" if returns == returns else ""
        texts = [", ".join(name.replace(" ", _GLUE) for name in side) for side in names]
        rows.append([str(label), f"{n_rows:,}", share, *texts])
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    room = max(2 * _NARROWEST, width - sum(widths[:3]) - 8)
    low_width = min(widths[4], max(_NARROWEST, room - widths[3], room // 3))
    widths[3:] = min(widths[3], room - low_width), low_width
    lines = []
    for label, n_rows, share, *lists in rows:
        start = f"{label:<{widths[0]}}  {n_rows:>{widths[1]}}  {share:>{widths[2]}}"
        high, low = (
            textwrap.wrap(text, size, break_long_words=False, break_on_hyphens=False) or [""]
            for text, size in zip(lists, widths[3:], strict=True)
        )
        for first, second in zip_longest(high, low, fillvalue=""):
            lines.append(f"{start}  {first:<{widths[3]}}  {second}".rstrip())
            start = " " * len(start)
    return "\n".join([*lines, _STABILITY]).replace(_GLUE, " ")


def rule_table(fitted: Fitted) -> str:
    rows = [["Cluster", "Rows", "Stability", "Rule"]]
    for cluster, profile in zip(
        clusters_of(fitted.model)["cluster"], fitted.model.profiles, strict=True
    ):
        returns = "" if profile.returns is None else f"{profile.returns:.0%}"
        rows.append([str(cluster), f"{profile.n_rows:,}", returns, profile.rule])
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    lines = [
        f"{label:<{widths[0]}}  {n_rows:>{widths[1]}}  {returns:>{widths[2]}}  {rule}"
        for label, n_rows, returns, rule in rows
    ]
    return "\n".join([*lines, _STABILITY])


def profile_table(fitted: Fitted, width: int) -> str:
    table = typical_values(fitted, _MOST_PROFILED).rename_axis(index=None, columns="Cluster")
    return f"Means and shares, where the clusters differ most:\n{table.to_string(line_width=width)}"
