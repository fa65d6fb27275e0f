"""A model's clusters and their markers, as data frames and in words."""

import pandas as pd

from symbed.errors import count_text
from symbed.formula.number_words import amount_text
from symbed.formula.parser import parse_tree
from symbed.formula.printer import name_text, to_text
from symbed.formula.tree import Category, Column, Tree
from symbed.model.clusters import Faithfulness
from symbed.model.model import Fitted, Model
from symbed.model.outputs import Label


def _labels(model: Model) -> tuple[Label, ...]:
    return model.choice.labels if model.choice and model.profiles else ()


def clusters_of(model: Model) -> pd.DataFrame:
    pairs = zip(_labels(model), model.profiles, strict=True)
    rows = [(label, profile.n_rows, profile.returns) for label, profile in pairs]
    return pd.DataFrame(rows, columns=["cluster", "n_rows", "returns"]).astype({"returns": float})


def _name(tree: Tree) -> str:
    """A column's own name, or else a formula."""
    if isinstance(tree[0], Column):
        return tree[0].name
    return to_text(tree)[1:-1] if isinstance(tree[0], Category) else to_text(tree)


def markers_of(fitted: Fitted) -> pd.DataFrame:
    names = [column.name for column in fitted.columns]
    rows = [
        (label, _name(parse_tree(marker.term, names)), marker.sign, marker.inside, marker.outside)
        for label, profile in zip(_labels(fitted.model), fitted.model.profiles, strict=True)
        for marker in profile.markers
    ]
    frame = pd.DataFrame(rows, columns=["cluster", "column", "sign", "inside", "outside"])
    return frame.astype({"sign": int, "inside": float, "outside": float})


def named_markers(fitted: Fitted) -> dict[Label, tuple[list[str], list[str]]]:
    """For each cluster, what it is high in and what it is low in."""
    markers, names = markers_of(fitted), {}
    for label in _labels(fitted.model):
        rows = markers[markers["cluster"] == label]
        high, low = rows[rows["sign"] > 0], rows[rows["sign"] < 0]
        names[label] = list(high["column"]), list(low["column"])
    return names


def rules_of(model: Model) -> pd.DataFrame:
    rules = [profile.rule for profile in model.profiles]
    return clusters_of(model).assign(rule=rules)[["cluster", "rule", "n_rows"]]


def profile_of(fitted: Fitted) -> pd.DataFrame:
    """The means of columns and levels, by cluster. Those that differ most come first."""
    model, names = fitted.model, [column.name for column in fitted.columns]
    means = pd.DataFrame([profile.means for profile in model.profiles], list(_labels(model))).T
    # A parser is slow to set up for a wide table, and these terms need no ranges.
    known = {name_text(name): name for name in names}
    means.index = [known.get(term) or _name(parse_tree(term)) for term in means.index]
    return means.rename_axis(index="column", columns="cluster")


def typical_values(fitted: Fitted, most: int) -> pd.DataFrame:
    """The first rows of the profile, as text."""
    profile = profile_of(fitted)[:most]
    cells = {
        name: means.map(amount_text if name in fitted.by_name else "{:.0%}".format, "ignore")
        for name, means in profile.iterrows()
    }
    return pd.DataFrame(cells).T.fillna("")


def count_in_words(fitted: Fitted) -> str:
    """Explains why there is only one cluster, if the search chose that. Otherwise it is empty."""
    model = fitted.model
    is_given = model.faithfulness and model.faithfulness.accuracy is not None
    if len(model.profiles) != 1 or fitted.parameters.get("n_clusters") != "auto" or is_given:
        return ""
    advice = "To divide them all the same, ask for a number of clusters: --clusters N."
    if not (gradients := model.profiles[0].gradients):
        return f"No gap parts these rows, so they are one cluster. {advice}"
    clauses = []
    for direction, verb in ((1, "rise"), (-1, "fall"), (0, "go up and down")):
        if names := [_name(parse_tree(g.term)) for g in gradients if g.direction == direction]:
            clauses.append(f"these {verb}: {', '.join(names)}")
    return (
        "No gap parts these rows, so they are one cluster: a continuum, which the map shows. "
        f"From one end to the other, {'; '.join(clauses)}. {advice}"
    )


def map_in_words(fitted: Fitted) -> str:
    model = fitted.model
    if model.has_rules:
        return "Every row meets exactly one rule."
    rule = "In a mean, the markers are put on one scale, and the low ones are reversed. "
    if any(column.floor for column in fitted.columns):
        rule = (
            "A score sets the logarithms of its high markers against those of its low ones, and of "
            "other columns that serve as a reference. "
        )
    rule += "A row is in the cluster with the highest score. "
    if len(model.profiles) < 2:
        rule = ""
    return (
        f"{rule}The map ({', '.join(model.feature_names)}) has "
        f"{count_text(model.n_parts, 'part')}, each with a score of its own, "
        "and puts a row in or between those that score highest."
    )


def faithfulness_in_words(faithfulness: Faithfulness | None) -> str:
    if not faithfulness:
        return ""
    said = []
    if faithfulness.accuracy is not None:
        said.append(f"gave {faithfulness.accuracy:.0%} of them your cluster")
    if faithfulness.r2 is not None:
        said.append(f"placed them on your map with an R² of {faithfulness.r2:.2f}")
    return f"Fitted again without {faithfulness.n_rows:,} rows, the formulas {' and '.join(said)}."
