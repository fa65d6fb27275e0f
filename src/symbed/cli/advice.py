"""Says when clusters would draw a table better than a map of a few sums does."""

import shlex
import textwrap
from contextlib import suppress

from symbed.cli.columns import Data
from symbed.cli.options import ARGUMENTS
from symbed.errors import SymbedError, hushed
from symbed.estimators.base import FormulaEstimator
from symbed.estimators.clusters import FormulaClusters

# Two clusters lie along one axis. More must keep this many times the map's share of the variance.
_FEWEST_CLUSTERS, _CLEARLY = 3, 1.05
_MOST_ROWS = 1000
# Options that shape the sums, and mean nothing to clusters.
_OF_SUMS = (
    *("--method", "--max-nodes", "--total-nodes", "--require", "--start", "--mean-of", "--style"),
    *("--operators", "--objective", "--max-iter"),
)


def advice_on(estimator: FormulaEstimator, data: Data) -> str:
    """Nothing, unless this is a plain map that clusters clearly beat."""
    model = estimator._fitted.model
    if model.kind != "map" or len(model.features) > 3:
        return ""
    names = "random_state", "n_jobs", "max_time", "composition"
    shared = {name: getattr(estimator, name) for name in names}
    rival = FormulaClusters(n_components=len(model.features), **shared)
    rival._is_draft = True
    # The advice is not worth a search of every row.
    rows = (
        data.inputs.iloc[:: -(-len(data.inputs) // _MOST_ROWS)]
        if hasattr(data.inputs, "iloc")
        else data.inputs
    )
    with suppress(SymbedError), hushed():
        ours, theirs = model.score or 0, rival.fit(rows)._fitted.model.score or 0
        if rival.n_clusters_ >= _FEWEST_CLUSTERS and theirs > _CLEARLY * max(ours, 0):
            said = (
                f"These rows fall into {rival.n_clusters_} clusters, and a map made of those keeps "
                f"{theirs:.0%} of the variance where this one keeps {ours:.0%}. To name them:"
            )
            return f"{textwrap.fill(said, 100)}\n  {_command()}"
    return ""


def _command() -> str:
    kept, words = ["symbed"], iter(ARGUMENTS)
    for word in words:
        if word in _OF_SUMS:
            next(words, None)
        elif word.partition("=")[0] not in (*_OF_SUMS, "--no-means"):
            kept.append(word)
    return shlex.join([*kept, "--method", "clusters"])
