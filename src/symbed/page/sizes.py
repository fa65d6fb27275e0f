"""The models of the Pareto front that can be picked, each with its formulas, score and exports."""

import math
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd
from jinja2.utils import htmlsafe_json_dumps

from symbed.assessment.assess import Assessment
from symbed.errors import count_text
from symbed.explain.summary import size_of
from symbed.export.mathml import model_html
from symbed.model.model import Fitted, Model
from symbed.page.cards import card_view
from symbed.page.copies import copies_of
from symbed.page.rows import rows_view
from symbed.page.templates import render

# The bytes are for the formulas and exports of all the models together.
_MOST_MODELS, _MOST_BYTES = 8, 900_000


def shown_models(saved: Fitted, shown: Collection[str]) -> list[Model]:
    """The saved model is always among them. Any other reads only the `shown` columns."""
    front = [
        model
        for model in saved.staircase
        if model.columns and set(model.columns).issubset(shown) and _can_be_chosen(saved, model)
    ]
    step = math.ceil(len(front) / _MOST_MODELS)
    models = [
        model for index, model in enumerate(front) if index % step == 0 or model is saved.model
    ]
    return models if saved.model in models else [saved.model, *models]


def sizes_view(
    assessment: Assessment, frame: pd.DataFrame, shown: Collection[str]
) -> list[dict[str, Any]]:
    saved = assessment._fitted
    models = shown_models(saved, shown)
    # A cluster map's exports are long, but its formulas take no room in the page.
    stretch = 2 if saved.model.n_parts else 1
    views, room = {}, stretch * _MOST_BYTES
    # The saved model has the first claim on the room, and its formulas are in the page already.
    for model in sorted(models, key=lambda model: model is not saved.model):
        fitted, is_saved = replace(saved, model=model), model is saved.model
        texts = {"html": "" if is_saved else model_html(fitted)} | copies_of(fitted, frame, stretch)
        if (n_bytes := len(htmlsafe_json_dumps(texts))) <= room:
            room -= n_bytes
        else:
            texts = {"html": "Too long to show here.", "texts": {}, "refused": {}}
        parts = f"{count_text(model.n_parts, 'part')}, " if model.n_parts else ""
        card = card_view(assessment, fitted)
        views[model] = texts | {
            "nodes": model.n_nodes,
            "score": model.score,
            "heldOut": assessment.sizes["text"].get(model.n_nodes, ""),
            "isSaved": is_saved,
            "size": parts + size_of(fitted),
            "option": _option(saved, model),
            "rows": rows_view(assessment, fitted, frame),
            "card": render("card.html", card=card) if card else "",
        }
    return [views[model] for model in models]


def _is_chosen_by_total(saved: Fitted, model: Model) -> bool:
    return bool(saved.front) and saved.choose(total_nodes=model.n_nodes).model is model


def _can_be_chosen(saved: Fitted, model: Model) -> bool:
    """No option selects a cluster map if one with more parts is as short."""
    return not model.n_parts or model is saved.model or _is_chosen_by_total(saved, model)


def _option(saved: Fitted, model: Model) -> str:
    """What selects this model on the command line."""
    if (model.glm or model.n_parts) and _is_chosen_by_total(saved, model):
        return f"--total-nodes {model.n_nodes}"
    option = f"--max-nodes {model.widest}"
    return f"{option} --max-features {model.n_features}" if model.glm else option
