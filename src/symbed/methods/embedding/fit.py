"""The search without a target: a reduction, which for a picture is then refined."""

from collections.abc import Mapping
from typing import Any

from symbed.constraints.request import Request
from symbed.constraints.rescaling import without_faint_inputs
from symbed.errors import notes
from symbed.methods.embedding.groups import group_means
from symbed.methods.embedding.picture import fit_picture
from symbed.methods.embedding.reduction import Reduction
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.outliers import inlying_rows
from symbed.tables.training import Training

Groups = str | bool | Mapping[str, Any] | None


def reduce(
    training: Training,
    request: Request,
    groups: Groups,
    run: Run,
    with_front: bool,
    share: float | None,
) -> tuple[list[Model], History]:
    """A model for each of some sizes, the smallest first, that rebuild `share` if it is given."""
    run.show(0, 100, "Choosing the features")
    reduction = _reduction(_cleaned(training), request, groups, run)
    components = reduction.enough_for(share) if share else reduction.exactly(request.max_features)
    models = reduction.front(components, with_front)
    run.show(100, 100, "Done")
    if share:
        notes.info("%d features rebuild %g%% of the variance.", len(components), 100 * share)
    return models, [{"step": 1, "loss": 1 - (models[-1].score or 0)}]


def draw(
    training: Training,
    request: Request,
    groups: Groups,
    run: Run,
    with_front: bool,
    objective: str,
    nesting_seed: int | None,
) -> tuple[list[Model], History]:
    """The same, for a picture. Its terms may nest if there is a `nesting_seed`."""
    training = _cleaned(training)
    return fit_picture(training, request, objective, groups, run, with_front, nesting_seed)


def _cleaned(training: Training) -> Training:
    if not (is_kept := inlying_rows(training)).all():
        training = training.subset(is_kept)
    return without_faint_inputs(training)


def _reduction(training: Training, request: Request, groups: Groups, run: Run) -> Reduction:
    means = group_means(training, groups, request) if isinstance(groups, Mapping) else []
    return Reduction(training, request, means, groups in ("auto", True), run)
