"""The two entries of the search without a target.

Each returns its history, and a model for each of some sizes, the smallest first.
"""

from symbed.constraints.request import Request
from symbed.constraints.rescaling import without_faint_inputs
from symbed.errors import notes
from symbed.methods.embedding.picture import fit_picture
from symbed.methods.embedding.reduction import Reduction
from symbed.methods.embedding.variables import Groups
from symbed.model.model import History, Model
from symbed.runtime.run import Run
from symbed.tables.outliers import inlying_rows
from symbed.tables.training import Training


def reduce(
    training: Training,
    request: Request,
    groups: Groups,
    run: Run,
    with_front: bool,
    share: float | None,
) -> tuple[list[Model], History]:
    """Find `request.max_features` features, or as many as rebuild a `share` of the variance."""
    run.show(0, 100, "Choosing the features")
    reduction = Reduction(_clean(training), request, groups, run)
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
    """Find the axes of a picture. Their terms may nest if there is a `nesting_seed`."""
    return fit_picture(_clean(training), request, groups, run, with_front, objective, nesting_seed)


def _clean(training: Training) -> Training:
    """Drop the rows with outliers, and the columns that are too faint to be given a weight."""
    is_inlier = inlying_rows(training)
    return without_faint_inputs(training if is_inlier.all() else training.subset(is_inlier))
