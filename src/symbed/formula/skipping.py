"""A questionnaire's mean of the answered items, in the arithmetic that every export has."""

from symbed.formula.tree import Missing, Statistic, Tree, call, constant, list_statistic

# The "half rule" of scoring: with a smaller share of its items answered, a scale has no value.
LEAST_ANSWERED = 0.5


def mean_of_answered(mean: Statistic) -> Tree:
    """The mean of the members that are not empty. With none empty, it is `mean` to the last bit."""
    answered = [call("sub", constant(1), (Missing(name),)) for name in mean.members]
    total = list_statistic(
        "mean", [call("mul", *pair) for pair in zip(mean.parts, answered, strict=True)]
    )
    share = list_statistic("mean", answered)
    # This is 0 if enough are answered, and else has no value.
    guard = call("sqrt", call("min", call("sub", share, constant(LEAST_ANSWERED)), constant(0)))
    return call("quotient", total, call("add", share, guard))
