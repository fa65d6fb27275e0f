"""The models that can be picked, each with its formulas, score and exports."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from symbed.assessment.assess import Assessment
from symbed.errors import counted
from symbed.explain.summary import size_of
from symbed.export.mathml import model_html
from symbed.model.model import Fitted, Model
from symbed.page.cards import card_view
from symbed.page.copies import copies_of
from symbed.page.rows import rows_view
from symbed.page.templates import filled

_MOST_POINTS = 8
# In bytes, for the formulas and exports of all the models together.
_ROOM = 900_000


def shown_models(saved: Fitted, shown: Collection[str]) -> list[Model]:
    """The saved model is always among them. Any other reads only the `shown` columns."""
    front = [model for model in saved.staircase if model.columns and _is_offered(saved, model)]
    front = [model for model in front if set(model.columns).issubset(shown)]
    step = -(-len(front) // _MOST_POINTS) or 1
    models = [m for place, m in enumerate(front) if place % step == 0 or m is saved.model]
    return models if saved.model in models else [saved.model, *models]


def sizes_view(
    assessment: Assessment, frame: pd.DataFrame, shown: Collection[str]
) -> list[dict[str, Any]]:
    saved: Fitted = assessment.estimator._fitted
    models = shown_models(saved, shown)
    scores = dict(assessment.sizes.get("text", {}))
    # A cluster map's exports are long, but its formulas take no room in the page.
    stretch = 2 if saved.model.n_parts else 1
    points, room = {}, stretch * _ROOM
    for model in sorted(models, key=lambda model: model is not saved.model):
        fitted, is_saved = replace(saved, model=model), model is saved.model
        # The saved model's formulas are in the page already.
        parts = {
            "html": "" if is_saved else model_html(fitted),
            **copies_of(fitted, frame, stretch),
        }
        if (cost := len(htmlsafe_json_dumps(parts))) <= room:
            room -= cost
        else:
            parts = {"html": "Too long to show here.", "texts": {}, "refused": {}}
        points[model] = parts | {
            "nodes": model.n_nodes,
            "score": model.score,
            "heldOut": scores.get(model.n_nodes, ""),
            "isSaved": is_saved,
            "size": f"{counted(model.n_parts, 'part')}, " * bool(model.n_parts) + size_of(fitted),
            "option": _option(saved, fitted),
            "rows": rows_view(assessment, fitted, frame),
            "card": filled("card.html", card=card)
            if (card := card_view(assessment, fitted))
            else "",
        }
    return [points[model] for model in models]


def _goes_by_total(saved: Fitted, model: Model) -> bool:
    return bool(saved.front) and saved.choose(total_nodes=model.n_nodes).model is model


def _is_offered(saved: Fitted, model: Model) -> bool:
    """No option selects a cluster map if one with more parts is as short."""
    return not model.n_parts or model is saved.model or _goes_by_total(saved, model)


def _option(saved: Fitted, fitted: Fitted) -> str:
    model = fitted.model
    if (model.head or model.n_parts) and _goes_by_total(saved, model):
        return f"--total-nodes {model.n_nodes}"
    return f"--max-nodes {model.widest}" + f" --max-features {model.n_features}" * bool(model.head)
