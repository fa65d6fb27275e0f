"""The families of outcome, by name."""

from symbed.formula.operators import Ints
from symbed.glm.cox import Cox
from symbed.glm.gaussian import Gaussian
from symbed.glm.likelihood import Likelihood
from symbed.glm.logistic import Binomial
from symbed.glm.multinomial import Multinomial
from symbed.glm.ordinal import Ordinal
from symbed.glm.poisson import Poisson
from symbed.glm.proportion import Proportion
from symbed.glm.several import SeveralGaussians
from symbed.glm.tweedie import Tweedie
from symbed.model.glm import Family
from symbed.tables.target import Target

_KINDS: list[type[Likelihood]] = [
    Gaussian,
    Binomial,
    Multinomial,
    Poisson,
    Tweedie,
    Proportion,
    Ordinal,
    Cox,
    SeveralGaussians,
]
FAMILIES: dict[Family, type[Likelihood]] = {kind.family: kind for kind in _KINDS}


def likelihood_of(target: Target, rows: Ints) -> Likelihood:
    """The target's likelihood in these rows, with weights whose mean is 1."""
    weights = target.weights[rows] / target.weights[rows].mean()
    return FAMILIES[target.family].of(target, rows, weights)
