"""What fits the weights of many scores: those of classes, or of several targets."""

from symbed.glm.likelihood import Likelihood
from symbed.glm.several import SeveralGaussians
from symbed.methods.prediction.classes import Scores
from symbed.methods.prediction.targets import Sums
from symbed.methods.prediction.task import Task


def weigher_for(task: Task, likelihood: Likelihood) -> Scores | Sums:
    if isinstance(likelihood, SeveralGaussians):
        return Sums(task, likelihood)
    return Scores(task, likelihood)
