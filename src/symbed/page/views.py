"""The rows that the page's script draws, as plain data."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from symbed.assessment.assess import Assessment
from symbed.assessment.trials import is_amount
from symbed.export.mathml import model_html
from symbed.formula.operators import Floats
from symbed.formula.table import Table
from symbed.model.model import Fitted, Model
from symbed.model.summary import size_of
from symbed.tables.training import inputs_of

SHOWN_ROWS = 1500
_MOST_AXES, _MOST_COLUMNS, _MOST_LEVELS, _MOST_POINTS, _LONGEST = 10, 24, 30, 40, 40


def short(text: object, longest: int = _LONGEST) -> str:
    return whole if len(whole := str(text)) <= longest else whole[: longest - 1] + "…"


def _numbers(values: Any) -> list[float | None]:
    """With enough digits to tell points apart, however far from zero they lie."""
    values = np.asarray(values, dtype=float)
    finite = values[np.isfinite(values)]
    is_far = len(finite) and np.ptp(finite) < 0.1 * np.abs(finite).max()
    return [float(f"{v:.{9 if is_far else 4}g}") if np.isfinite(v) else None for v in values]


def _column(values: Any) -> dict[str, Any]:
    if is_amount(values):
        return {"name": short(values.name), "values": _numbers(values)}
    codes, levels = pd.factorize(values, sort=True)
    if len(levels) > _MOST_LEVELS:
        common = np.sort(
            np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: _MOST_LEVELS - 1]
        )
        places = np.full(len(levels) + 1, len(common))
        places[common], places[-1] = np.arange(len(common)), -1
        codes, levels = places[codes], [*levels[common], "(others)"]
    texts = [short(f"{level:.10g}" if isinstance(level, float) else level) for level in levels]
    return {"name": short(values.name), "levels": texts, "values": codes.tolist()}


class Views:
    def __init__(self, assessment: Assessment) -> None:
        self._assessment, problem = assessment, assessment._problem
        self._fitted: Fitted = assessment.estimator._fitted
        # Held-out rows first, so that their picture is as full as it can be.
        is_spare = ~problem.frame.index.isin(assessment.predictions.index)
        order = np.lexsort((np.random.default_rng(0).random(len(is_spare)), is_spare))
        self._rows = order[:SHOWN_ROWS]
        self._frame = problem.frame.iloc[self._rows]
        self._table = Table(self._frame)
        self.n_shown = len(self._rows)

    def data(self) -> dict[str, Any]:
        fitted, assessment, problem = self._fitted, self._assessment, self._assessment._problem
        features = fitted.transform(self._table)[:, :_MOST_AXES]
        inputs = inputs_of(fitted.columns, self._table)
        standard = scale(inputs / (np.abs(inputs).max(axis=0) + 1e-300))
        pca = PCA(min(features.shape[1], *standard.shape), random_state=0).fit_transform(standard)
        leading = assessment.shares.sum(axis=1).sort_values(ascending=False, kind="stable").index
        others = [c.name for c in fitted.columns if c.kind in ("category", "number")]
        names = list(dict.fromkeys([*leading, *others]))[:_MOST_COLUMNS]
        asides = [
            part.iloc[self._rows] for part in (problem.label, problem.target) if part is not None
        ]
        identifiers = [c.name for c in fitted.columns if c.kind == "identifier"]
        titles = (
            self._frame[identifiers[0]]
            if identifiers
            else [f"row {n}" for n in self._frame.index + 1]
        )
        data = {
            "titles": list(map(short, titles)),
            "columns": [_column(values) for values in [*asides, *(self._frame[n] for n in names)]],
            "isLabelled": bool(asides),
            "features": list(map(_numbers, features.T)),
            "components": list(map(_numbers, pca.T)),
            "front": [self._point(model) for model in self._front()],
        }
        if problem.target is not None and not (fitted.model.head and fitted.model.head.classes):
            data["actual"] = _numbers(problem.target.iloc[self._rows])
            data["predicted"] = _numbers(
                assessment.predictions["predicted"].reindex(self._frame.index)
            )
        return data

    def _front(self) -> list[Model]:
        front = [model for model in self._fitted.staircase if model.columns]
        step = -(-len(front) // _MOST_POINTS) or 1
        return [m for place, m in enumerate(front) if place % step == 0 or m is self._fitted.model]

    def _point(self, model: Model) -> dict[str, Any]:
        fitted = replace(self._fitted, model=model)
        features: Floats = fitted.transform(self._table)
        is_numeric = model.head and not model.head.classes
        shown = model.head.scores(features) if model.head and is_numeric else features[:, :2]
        option = f" --max-features {model.n_features}" if model.head else ""
        return {
            "nodes": model.n_nodes,
            "score": model.score,
            "isSaved": model is self._fitted.model,
            "size": size_of(fitted),
            "option": f"--max-nodes {model.widest}{option}",
            "html": html if len(html := model_html(fitted)) < 25_000 else "Too long to show here.",
            "values": list(map(_numbers, shown.T)),
        }
