"""The conditions on a composition: thresholds on the ratio of two parts."""

from dataclasses import replace

import numpy as np

from symbed.formula.tree import Column, call, constant
from symbed.methods.prediction import catalogue
from symbed.methods.prediction.balances import choice_price, growth_for
from symbed.methods.prediction.piece import Piece
from symbed.methods.prediction.points import settings
from symbed.methods.prediction.pool import Pool
from symbed.methods.prediction.screening import Screen
from symbed.methods.prediction.search import Search
from symbed.terms.balances import Parts
from symbed.terms.knots import knots

_PAIRS = 60


def ratios(search: Search) -> Pool:
    """Of the pairs that say most about the class."""
    task, pieces = search.task, list[Piece]()
    if task.training.part_names:
        parts = Parts(task.training, task.rows.chosen)
        growth, places = growth_for(task, parts, Screen(search.likelihood, search.empty), 0)
        for _, pair in growth.pairs(_PAIRS):
            names = (parts.names[at] for (at,) in pair.among(places))
            ratio = call("quotient", *((Column(name),) for name in names))
            price = settings.THRESHOLD_PRICE + choice_price(parts, pair) - task.naming
            values = np.sort(task.rows.read(ratio))
            pieces += [
                task.piece(call("gt", ratio, constant(knot)), "line", price)
                for knot in knots(values, settings.KNOTS, max(5, len(values) // 20))
            ]
    return catalogue.pool_of(task, (replace(p, owner=p.tree, places=2) for p in pieces))
