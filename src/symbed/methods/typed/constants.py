"""Non-linear least squares for one typed formula, with the standard errors of its `?` constants."""

import numpy as np

from symbed.formula.operators import Floats
from symbed.formula.tree import Constant, Tree, Unknown, call, columns_of, unknowns_of
from symbed.model.curve import Curve, Estimate
from symbed.nonlinear.constants import set_unknowns
from symbed.nonlinear.estimates import estimate
from symbed.nonlinear.guesses import Reader
from symbed.nonlinear.noise import ADDITIVE, Noise
from symbed.nonlinear.patterns import Pattern, fit_on_few_rows
from symbed.nonlinear.rounding import round_jointly


def has_plain_unknowns(tree: Tree) -> bool:
    """Whether it has some `?`, and none inside a statistic, a table or a broken line."""
    n_bare = sum(isinstance(node, Unknown) for node in tree)
    return 0 < n_bare == len(unknowns_of(tree))


@np.errstate(all="ignore")
def typed_curve(
    typed: Tree, fitted: Tree, read: Reader, y: Floats, weights: Floats
) -> tuple[Curve | None, Tree]:
    """The table of constants, and the formula with those constants if it is the whole equation.

    `fitted` has the values that the constants took beside a slope and an intercept. A formula with
    a free factor of its own is the whole equation, and is fitted again without those two.
    """
    pairs = zip(typed, fitted, strict=True)
    start = np.array(
        [new.value for old, new in pairs if isinstance(old, Unknown) and isinstance(new, Constant)]
    )
    pattern, root_weights = Pattern(typed, read), np.sqrt(weights)
    is_equation = _has_free_factor(pattern, start)
    if is_equation:
        other_start, _ = fit_on_few_rows(typed, read, y, weights)
        start, squares = pattern.refine(start, y, root_weights)
        other_start, other_squares = pattern.refine(other_start, y, root_weights)
        # The first start holds any guesses of the user's, so it wins a tie.
        if other_squares < squares * (1 - 1e-3):
            start = other_start
    else:
        pattern = Pattern(call("add", call("mul", typed, (Unknown(),)), (Unknown(),)), read)
        design = np.column_stack([read(fitted) * root_weights, root_weights])
        start = np.append(start, np.linalg.lstsq(design, y * root_weights)[0])
    fit = estimate(pattern, start, Noise(y, weights, ADDITIVE, float(np.abs(y).mean()) or 1.0))
    if not np.isfinite(fit.values).all():
        return None, ()

    values = round_jointly(fit) if is_equation else start[:-2]
    estimates = []
    for index, value in enumerate(values.tolist()):
        error = float(fit.standard_errors[index])
        is_determined = error < abs(value) or index in pattern.linear
        estimates.append(Estimate.of(f"constant {index + 1}", None, value, error, is_determined))
    curve = Curve("your formula", ", ".join(columns_of(typed)[:3]), tuple(estimates))
    return curve, set_unknowns(typed, values) if is_equation else ()


def _has_free_factor(pattern: Pattern, constants: Floats) -> bool:
    """Whether doubling its linear constants doubles the formula."""
    if not pattern.linear:
        return False
    doubled = constants.copy()
    doubled[pattern.linear] *= 2
    return np.allclose(pattern.values(doubled), 2 * pattern.values(constants), rtol=1e-9, atol=0)
