"""A whole model as text: its fill values and floors, its formulas and its prediction."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from symbed.formula.formula import Formula, note_near_levels
from symbed.formula.parser import Parser
from symbed.formula.printer import name_text, number_text, to_text
from symbed.formula.table import Table
from symbed.formula.tokens import Tokens
from symbed.formula.tree import Tree
from symbed.model.model import Head, Label, Model


def label_text(label: Label) -> str:
    return json.dumps(label, ensure_ascii=False)


def setting_lines(model: Model, fills: Mapping[str, float]) -> list[str]:
    settings = {"fill": fills, "floor": model.floors}
    return [
        f"{kind} {name_text(name)} = {number_text(value)}"
        for kind, values in settings.items()
        for name, value in values.items()
    ]


def model_lines(
    model: Model, fills: Mapping[str, float], write: Callable[[Tree], str] = to_text
) -> list[str]:
    lines = setting_lines(model, fills)
    lines += [
        f"{z} = {write(tree)}" for z, tree in zip(model.feature_names, model.features, strict=True)
    ]
    if (head := model.head) and head.classes:
        scores = [
            f"  {label_text(c)}: {write(t)}" for c, t in zip(head.classes, head.trees, strict=True)
        ]
        lines += ["prediction = argmax(", ",\n".join(scores), ")"]
    elif head:
        lines.append(f"prediction = {write(head.trees[0])}")
    return lines


def model_text(model: Model, fills: Mapping[str, float], chances: bool) -> str:
    return "\n".join([*model_lines(model, fills), *["chances = softmax"] * chances]) + "\n"


def outputs_of(
    model: Model, fills: Mapping[str, float], table: Table, chances: bool = False
) -> Any:
    """A data frame of the features, any prediction and, if asked for, the classes' chances."""
    features = model.values_of(model.features, table, fills)
    outputs = dict(zip(model.feature_names, features.T, strict=True))
    if head := model.head:
        outputs["prediction"] = labels = head.predict(features)
        if head.classes and (is_undefined := np.isnan(head.scores(features)).any(axis=1)).any():
            outputs["prediction"] = np.where(is_undefined, np.array(None), labels.astype(object))
        if chances:
            outputs |= zip(head.chance_names, head.chances(features).T, strict=True)
    return pd.DataFrame(outputs)


@dataclass(frozen=True, eq=False)
class ParsedModel:
    """A model that was read from its text."""

    _model: Model
    fills: Mapping[str, float]
    _has_chances: bool = False

    def __str__(self) -> str:
        return model_text(self._model, self.fills, self._has_chances)

    @property
    def floors(self) -> Mapping[str, float]:
        return self._model.floors

    @property
    def formulas(self) -> list[Formula]:
        return [Formula(tree) for tree in self._model.features]

    def evaluate(self, table: Any) -> Any:
        """A data frame of `z1`, `z2`, … and `prediction`. Columns are matched by name."""
        outputs = outputs_of(self._model, self.fills, rows := Table(table), self._has_chances)
        note_near_levels(self._model.features, rows)
        return outputs.set_axis(table.index) if isinstance(table, pd.DataFrame) else outputs


def parse_model(text: str, columns: Iterable[Any] | None = None) -> ParsedModel:
    """Read what `export("text")` writes. A range such as `a..f` needs the training `columns`."""
    tokens = Tokens(text)
    parser = Parser(tokens, None if columns is None else [str(name) for name in columns])
    settings: dict[str, dict[str, float]] = {"fill": {}, "floor": {}}
    head = None
    features: dict[str, Tree] = {}
    while tokens.peek().text in settings:
        kind, name = tokens.take().text, parser.column()
        tokens.expect("=")
        settings[kind][name] = parser.number()
    while tokens.peek().text == (name := f"z{len(features) + 1}") or not features:
        tokens.expect(name)
        tokens.expect("=")
        features[name] = parser.tree()
    if tokens.accept("prediction"):
        tokens.expect("=")
        head = _head(tokens, Parser(tokens, []), list(features))
    if chances := bool(head and head.classes and tokens.accept("chances")):
        tokens.expect("=")
        tokens.expect("softmax")
    if tokens.peek().kind != "end":
        tokens.unexpected("the end" if head else f"{name!r} or 'prediction'")
    model = Model.of(features.values(), head=head, floors=settings["floor"])
    return ParsedModel(model, settings["fill"], chances)


def _head(tokens: Tokens, parser: Parser, features: list[str]) -> Head:
    if not tokens.accept("argmax"):
        return Head((parser.tree(features),))
    tokens.expect("(")
    classes: list[Label] = []
    trees = []
    while not classes or tokens.accept(","):
        classes.append(_label(tokens, parser))
        tokens.expect(":")
        trees.append(parser.tree(features))
    tokens.expect(")")
    return Head(tuple(trees), tuple(classes))


def _label(tokens: Tokens, parser: Parser) -> Label:
    if tokens.peek().kind == "string":
        return parser.string()
    if tokens.peek().text in ("true", "false"):
        return tokens.take().text == "true"
    is_negative = tokens.peek().text == "-"
    digits, value = tokens.peek(is_negative).text, parser.number()
    return (-1) ** is_negative * int(digits) if digits.isdigit() and len(digits) < 19 else value
