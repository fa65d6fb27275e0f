"""Smaller models for the Pareto front, by backward elimination: fewer terms, and narrower ones."""

from collections.abc import Iterator, Sequence

from symbed.methods.prediction.stepwise import Proposer, Stepwise
from symbed.methods.prediction.term import Fit, Limits

# In nodes. A model of up to so many features has little in common with the largest.
_WIDTHS, _SMALL = (3, 2, 1), 2


def smaller_fits(search: Stepwise, proposers: Sequence[Proposer], best: Fit) -> Iterator[Fit]:
    widest, start = search.problem.request.max_nodes, best
    for width in [widest, *(width for width in _WIDTHS if width < widest)]:
        is_narrower = any(term.n_nodes > width for term in start.terms if not term.is_required)
        if is_narrower:
            start = search.improve(start, proposers, Limits(best.n_features, width), n_sweeps=1)
        elif width < widest:
            continue
        fit = start
        for count in range(start.n_features, 0, -1):
            n_sweeps = int(count <= _SMALL and count < start.n_features)
            fit = search.improve(fit, proposers, Limits(count, width), n_sweeps)
            if fit.n_features <= count and not search.disobedient(fit).any():
                yield fit
