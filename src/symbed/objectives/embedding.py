"""Joins the embedding search to its loss and its decoder."""

from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np

from symbed.errors import SymbedError
from symbed.formula.operators import Floats
from symbed.formula.tree import Tree, columns_of
from symbed.model.model import History, Model
from symbed.objectives.decoding import DecoderFitter
from symbed.objectives.geometry import Geometry
from symbed.objectives.importance import by_importance
from symbed.objectives.lone import lone_columns
from symbed.search.embedding import (
    BATCH_ROWS,
    MAX_BATCHES,
    EmbeddingSearch,
    embedding_atoms,
    embedding_grammar,
)
from symbed.search.groups import named_groups
from symbed.search.run import Run
from symbed.tables.training import Training


def find_embeddings(
    training: Training,
    seed: int,
    run: Run,
    *,
    n_components: int,
    max_nodes: int,
    objective: str,
    groups: str | bool | Mapping[str, Any] | None,
    operators: Sequence[str] | str | None,
    init: list[Tree],
    max_iter: int,
) -> tuple[list[Model], History]:
    """A model for each of some sizes, the smallest first, and the search's history."""
    grammar, n = embedding_grammar(operators), len(training.values)
    if len(init) > n_components:
        raise SymbedError(f"There are {len(init)} starting formulas for {n_components} dimensions.")
    size = min(n, BATCH_ROWS)
    order = np.random.default_rng(seed).permutation(n)[: BATCH_ROWS * MAX_BATCHES]
    # The last batch is filled up with rows from the first.
    count = 1 if n == size else -(-len(order) // size)
    rows = training.values[np.resize(order, count * size)]
    _require_columns(rows[:size], n_components)
    decoders = DecoderFitter(rows[: len(order)], n_components)
    weighted = decoders.standard * training.emphasis
    owners = [columns_of((leaf,))[0] for leaf in training.leaves]
    is_lone = lone_columns(weighted, owners, n_components)
    typed = set(sum(init, ()))
    is_lone &= [leaf not in typed for leaf in training.leaves]
    batches = np.split(np.resize(weighted * ~is_lone, rows.shape), count)
    geometries = run.map(lambda batch: Geometry(batch, objective, n_components), batches)
    first = geometries[0]
    named = named_groups(training, groups) if isinstance(groups, Mapping) else []
    atoms = embedding_atoms(
        training,
        rows[:size] * ~is_lone,
        first.scores,
        n_components,
        groups in ("auto", True),
        named,
        init,
    )
    search = EmbeddingSearch(atoms, grammar, rows, geometries, first.joined(geometries), seed, run)
    if max_nodes < search.fewest_nodes:
        raise SymbedError(f"A category takes 3 nodes, so max_nodes cannot be {max_nodes}.")
    layouts = search.search(n_components, max_nodes, max_iter, init)

    calculate = training.calculator(rows[: len(order)])
    candidates = [search.formulas(layout, calculate) for layout in layouts]
    if all(len(axis.terms) == 1 for axis in layouts[-1].axes):
        candidates.append(search.bare(layouts[-1]))

    def finish(trees: list[Tree]) -> Model:
        values = np.column_stack([calculate(tree) for tree in trees])
        order = by_importance(values, decoders.standard)
        decoder, score = decoders.fit(values[:, order])
        return Model.of([trees[axis] for axis in order], decoder=decoder, score=score)

    models = run.map(finish, candidates)
    front: list[Model] = []
    for model in models:
        if model.widest < (front[0].widest if front else max_nodes + 1):
            front.insert(0, model)
    return _rising(front), search.history


def _rising(front: list[Model]) -> list[Model]:
    """Without the models that a smaller one clearly beats. The largest is always kept."""
    scores = np.array([model.score for model in front], float)
    is_kept = scores >= np.maximum.accumulate(scores) - 0.01
    return [*compress(front[:-1], is_kept), front[-1]]


def _require_columns(rows: Floats, wanted: int) -> None:
    """Copies of a column, in any unit, count once."""
    varying = rows[:, np.ptp(rows, axis=0) > 0]
    standard, distinct = (varying - varying.mean(axis=0)) / varying.std(axis=0), 0
    while standard.size and distinct < wanted:
        standard = standard[:, np.abs(standard[:, 0] @ standard) < (1 - 1e-9) * len(rows)]
        distinct += 1
    if distinct < wanted:
        raise SymbedError(
            f"{wanted} dimensions were asked for, but only {distinct} distinct columns vary "
            f"(n_features = {rows.shape[1]}). Ask for fewer."
        )
