"""A plain model, to soften the labels. Thresholds that are fitted to those follow less noise."""

from symbed.glm.cox import Cox
from symbed.methods.prediction.offers import Offers
from symbed.methods.prediction.points import settings
from symbed.methods.prediction.search import Search
from symbed.methods.prediction.state import Limits, State
from symbed.methods.prediction.task import Task


def taught(task: Task) -> tuple[Search, State]:
    """The search of the real labels, and the teacher.

    A card gives the chance at one horizon. So if hazard ratios change with time, what happens
    after the horizon must not pick its conditions.
    """
    teacher = _teacher(search := Search(task))
    if isinstance(cox := search.likelihood, Cox) and cox.unsteady(
        teacher.solution.scores, teacher.design
    ):
        teacher = _teacher(search := Search(task, likelihood=cox.stopped()))
    return search, teacher


def _teacher(search: Search) -> State:
    limits = Limits(settings.TEACHER_EFFECTS, search.task.request.max_nodes)
    return Offers(search.task, []).improved(search, search.empty, limits, with_indexes=False)
