"""How a model's clusters are shown in the terminal."""

import math
import textwrap
from itertools import zip_longest

from symbed.explain.clusters import clusters_of, named_markers, typical_values
from symbed.model.model import Fitted

# A list of markers keeps room for one long name. A profile shows what fits under the rules.
_NARROWEST, _MOST_PROFILED = 16, 12
# It stands for the spaces in a marker, where no line may break.
_GLUE = "\N{NO-BREAK SPACE}"
_STABILITY = "Stability is a cluster's overlap with one found in resampled rows. Under 60% is weak."


def cluster_table(fitted: Fitted, width: int) -> str:
    """Each cluster with its markers. A long list of them goes on in the next line."""
    starts, cells = _line_starts(fitted), [["High in", "Low in"]]
    for sides in named_markers(fitted).values():
        cells.append([", ".join(name.replace(" ", _GLUE) for name in side) for side in sides])
    high_width, low_width = (max(map(len, column)) for column in zip(*cells, strict=True))
    room = max(2 * _NARROWEST, width - len(starts[0]) - 2)
    low_width = min(low_width, max(_NARROWEST, room - high_width, room // 3))
    high_width = min(high_width, room - low_width)
    lines = []
    for start, (high, low) in zip(starts, cells, strict=True):
        pairs = zip_longest(_wrap(high, high_width), _wrap(low, low_width), fillvalue="")
        for high_line, low_line in pairs:
            lines.append(f"{start}{high_line:<{high_width}}  {low_line}".rstrip())
            start = " " * len(start)
    return "\n".join([*lines, _STABILITY]).replace(_GLUE, " ")


def rule_table(fitted: Fitted) -> str:
    rules = ["Rule", *(profile.rule for profile in fitted.model.profiles)]
    lines = [f"{start}{rule}" for start, rule in zip(_line_starts(fitted), rules, strict=True)]
    return "\n".join([*lines, _STABILITY])


def _line_starts(fitted: Fitted) -> list[str]:
    """The heading, and then each cluster's label, size and stability, all of one width."""
    rows = [("Cluster", "Rows", "Stability")]
    for cluster in clusters_of(fitted.model).itertuples():
        stability = "" if math.isnan(cluster.returns) else f"{cluster.returns:.0%}"
        rows.append((str(cluster.cluster), f"{cluster.n_rows:,}", stability))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        f"{label:<{widths[0]}}  {size:>{widths[1]}}  {stability:>{widths[2]}}  "
        for label, size, stability in rows
    ]


def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False) or [""]


def profile_table(fitted: Fitted, width: int) -> str:
    table = typical_values(fitted, _MOST_PROFILED).rename_axis(index=None, columns="Cluster")
    return f"Means and shares, where the clusters differ most:\n{table.to_string(line_width=width)}"
