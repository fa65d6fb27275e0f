import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes

import symbed
from symbed import FormulaRegressor
from symbed.formula.parser import parse_tree
from symbed.formula.tree import Column
from symbed.methods.laws.fitting import Trace, evaluate
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.structure import law_of, monomial
from symbed.nonlinear.noise import ADDITIVE
from symbed.studies.functions import FUNCTIONS


def table(n=400, names="abcdefg", low=1, high=5, seed=0):
    values = np.random.default_rng(seed).uniform(low, high, (n, len(names)))
    return pd.DataFrame(values, columns=list(names))


def noisy(law, X, noise=0.01, seed=1):
    errors = np.random.default_rng(seed).normal(size=len(X))
    return symbed.parse(law).evaluate(X) * (1 + noise * errors)


def law_in(X, y, **options):
    """The equation of a default fit, or None if it is no law."""
    model = FormulaRegressor(random_state=0, **options).fit(X, y)
    return str(model.equation_) if model.is_law_ else None


@pytest.mark.parametrize(
    "law",
    [
        "a*b/c^2",
        "3*a^0.75*b^1.7",
        "6.283185307179586*sqrt(a/b)",
        "a^(2/3)*b",
        "3.2*a*b/(1.7 + b)",
        "a*b*sin(c)",
        "a*log(b/c)",
        "0.5*a*(b^2 + c^2)",
        "-a/sqrt(1 + b^2/c^2)",
    ],
)
def test_a_law_comes_out_as_a_textbook_has_it(law):
    X = table()
    assert law_in(X, noisy(law, X)) == law


@pytest.mark.parametrize("law", ["a*b/c^2", "a/(1 + b)"])
def test_a_law_is_recovered_from_nearly_every_sample(law):
    tables = [table(100, "abcd", seed=seed) for seed in range(10)]
    laws = [law_in(X, noisy(law, X, seed=100 + seed)) for seed, X in enumerate(tables)]
    assert laws.count(law) >= 9, laws


def test_additive_noise_negative_columns_few_rows_and_many_columns():
    X = table(low=-3, high=3)
    y = X["a"] * X["b"] ** 2 + 0.05 * np.random.default_rng(1).normal(size=len(X))
    assert law_in(X, y) == "a*b^2"
    X = table(24)
    assert law_in(X, noisy("a*b/c^2", X)) == "a*b/c^2"
    X = table(names=["a", "b", *(f"u{n}" for n in range(200))])
    assert law_in(X, noisy("a/(1 + b)", X)) == "a/(1 + b)"


@pytest.mark.parametrize(("name", "noise"), [("F1", 0), ("F2", 0), ("F3", 0.01), ("F5", 0)])
def test_sums_over_a_range(name, noise):
    X = np.random.default_rng(0).uniform(-5, 5, (300, 40))
    y = FUNCTIONS[name](X)
    seen = y[:150] * (1 + noise * np.random.default_rng(1).normal(size=150))
    model = FormulaRegressor(random_state=0).fit(X[:150], seen)
    np.testing.assert_allclose(model.predict(X[150:]), y[150:], rtol=noise + 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_noise_and_loose_relations_are_no_laws(seed):
    X, noise = table(seed=seed), np.random.default_rng(seed + 9).normal(size=400)
    assert law_in(X, noise) is None and law_in(X, X["a"] * np.exp(0.5 * noise)) is None


def test_a_law_is_said_to_be_one_is_not_clipped_and_is_saved(cli):
    X = table()
    X.assign(y=noisy("6.283185307179586*a*b/c", X)).to_csv("t.csv", index=False)
    output = " ".join(cli("fit", "t.csv", "--target", "y", "--no-report")[1].split())
    assert "This is a law" in output and "% of the target" in output and "is 2π" in output
    model = symbed.load("symbed-out/model.json")
    np.testing.assert_allclose(model.predict(X * 1000), 2000 * np.pi * X["a"] * X["b"] / X["c"])
    assert model._fitted.model.scatter.size == pytest.approx(0.01, rel=0.15)
    assert np.isfinite(model.predict(X * 0)).all()


def test_a_long_law_is_cut_into_short_features():
    X, law = table(), "a*b*c/(1 + d*e)"
    model = FormulaRegressor(max_nodes=5, random_state=0).fit(X, noisy(law, X))
    assert str(model.equation_) == law and max(f.n_nodes for f in model.formulas_) <= 5


FLOW = {"rho": "kg/m^3", "v": "m/s", "D": "mm", "mu": "Pa*s", "t": "s"}


def test_units_give_dimensionless_groups():
    X, law = table(names=list(FLOW)), "0.32*(rho*v*D/mu)^0.8"
    assert law_in(X, noisy(law, X), units=FLOW, target_unit="1").endswith(law[4:])


@pytest.mark.parametrize(("law", "part"), [("rho*sin(v)", "sin(v)"), ("1/(v + D)", "(v + D)")])
def test_units_forbid_unlike_sums_and_functions_of_dimensions(law, part):
    X = table(names=list(FLOW))
    y = noisy(law, X)
    assert law_in(X, y) == law
    model = FormulaRegressor(random_state=0, units=FLOW).fit(X, y)
    assert part not in str(model.equation_) and model.score(X, y) > 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": {"a": "furlongz"}}, "'furlongz' of 'a'"),
        ({"units": {"nope": "m"}}, "no numeric column 'nope'"),
        ({"target_unit": "m/("}, "of the target"),
        ({"patterns": ["x + a"]}, "in x alone"),
        ({"patterns": ["?"]}, "needs an x"),
    ],
)
def test_bad_units_and_patterns_are_named(options, message):
    with pytest.raises(symbed.SymbedError, match=message):
        FormulaRegressor(**options).fit(X := table(50), X["a"])


def test_a_pattern_serves_laws_and_plain_effects():
    X, noise = table(high=9), np.random.default_rng(2).normal(size=400)
    curve, patterns = X["a"] ** 4 / (200 + X["a"] ** 4), ["x^4/(?100 + x^4)"]
    assert law_in(X, X["b"] * curve * (1 + 0.01 * noise), patterns=patterns) == "a^4*b/(200 + a^4)"
    model = FormulaRegressor(patterns=patterns).fit(X, curve + 0.25 * noise)
    assert str(model.formulas_[0]).startswith("a^4/(")


def test_the_jacobian_equals_finite_differences():
    X = table(30, "ab")
    sample = Sample([(Column(name),) for name in X], X.to_numpy().T, X["a"].to_numpy(), np.ones(30))
    template = parse_tree("?*tanh(?*x)/(? + x)^?", [], ["x"], takes_unknowns=True)
    law = law_of(template, monomial({0: 1, 1: -1}), [2.0, 0.7, 1.5, 1.3])
    trace, noise = Trace(law, sample), sample.noises[ADDITIVE]
    jacobian = trace.backward(noise) / noise.derivatives(trace.values)
    steps = 1e-7 * np.arange(1, 5)
    trace.move(steps)
    np.testing.assert_allclose(evaluate(law, sample) - trace.values, steps @ jacobian, atol=1e-11)


def test_a_polynomial_summed_over_a_range_is_exact():
    X = np.random.default_rng(0).uniform(-5, 5, (200, 30))
    y = (X**4 - 16 * X**2 + 5 * X).sum(axis=1)
    model = FormulaRegressor(random_state=0).fit(X[:150], y[:150])
    np.testing.assert_allclose(model.predict(X[150:]), y[150:], rtol=1e-9)


def test_a_sum_that_only_mimics_a_noisy_target_is_seldom_a_law():
    X, rng = load_diabetes(as_frame=True, scaled=False).data, np.random.default_rng(0)
    a, b, c, d = (X[name] / X[name].std() for name in rng.choice(X.columns, 4, replace=False))
    y = np.sin(a + b) + np.maximum(c, d) * np.log(a) + 0.5 * rng.normal(size=len(X))
    # Sums of three products come close, and about one search in twenty believes one.
    models = (FormulaRegressor(random_state=seed).fit(X, y) for seed in range(12))
    assert sum(model.is_law_ for model in models) <= 1


def test_a_small_mean_beside_other_terms_is_exact():
    X = table(300, [f"x{n}" for n in range(40)], -5, 5)
    law = "x3*x7 + 3*abs(x11) + 2*mean(x15..x34)"
    assert law_in(X, symbed.parse(law, columns=X).evaluate(X)) == law


def test_a_whole_base_is_written_as_one():
    X = table(200, "abc", 0, 8).round()
    assert law_in(X, 2 ** X["a"] * 3 ** X["b"]) == "2^a*3^b"


@pytest.mark.parametrize(("low", "high", "n"), [(0, 1, 100), (0, 3, 100), (0, 7, 500), (1, 5, 300)])
def test_more_exponentials_than_a_pursuit_takes_are_exact(low, high, n):
    X = table(n, "abcd", low, high).round()
    y = 2 ** X["a"] * 3 ** X["b"] * 5 ** X["c"] * 7 ** X["d"]
    assert law_in(X, y) == "2^a*3^b*5^c*7^d"


def test_a_rough_constant_is_no_multiple_of_pi():
    X = table(60)
    assert law_in(X, noisy("1.275*a/b", X, 0.04)) in {f"1.{digits}*a/b" for digits in (3, 27, 28)}
