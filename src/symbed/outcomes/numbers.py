"""Predicted numbers: as they are, on a log scale, as rates or proportions, or several at once."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from symbed.formula.magnitudes import unit_of
from symbed.formula.number_words import amount_text, ratio_text, relative_text
from symbed.formula.operators import Floats, Ints
from symbed.formula.printer import name_text, number_text
from symbed.formula.table import Table
from symbed.formula.tree import Tree
from symbed.model.glm import GLM, PREDICTION, MultiTarget
from symbed.model.model import Model
from symbed.model.outputs import Label
from symbed.outcomes.base import Shorten
from symbed.outcomes.measures import (
    CLEAR,
    DEVIANCE,
    GUESS,
    LARGEST_ERROR,
    MEAN_R2,
    OURS,
    R2,
    RMSE,
    TWEEDIE_D2,
    Loss,
    of_target,
    squares_of,
    texts_of,
)
from symbed.outcomes.prediction import LARGEST_LOG, Frame, Labels, Prediction, fit_baseline

# Least squares may predict a rate of 0, whose deviance is infinite, so a baseline's rate is held
# above this share of the mean.
_LEAST_RATE = 0.01
# More targets than this are counted and not named, to keep a title or a row's panel short.
_MOST_NAMED = 4


class Numbers(Prediction):
    """A number, with the identity link. It is scored by squared error."""

    is_amount = True
    null_text = "the mean"
    units_phrase = "in units of {target}"
    main_measure = RMSE

    def means(self, sums: Floats) -> Floats:
        limits = self.glm.limits
        return sums.clip(limits[0], limits[1]) if limits else sums

    def subject(self, target: str) -> str:
        return target

    def axis_label(self, target: str, short: Shorten) -> str:
        return f"predicted {self.subject(target)}"

    def axis_limits(self, means: Floats) -> Floats:
        return np.array([means.min(), means.max()])

    def mean_text(self, mean: float, digits: int) -> str:
        return amount_text(mean, digits)

    def change_text(self, target: str, move: float) -> str:
        return f"{amount_text(abs(move), 2)} {'more' if move > 0 else 'less'} {target}"

    def frame(self, output: Label) -> Frame:
        return _frame(self.glm)

    def misfit(self, features: Floats, predicted: Any, actual: Any) -> Floats:
        return np.abs(predicted.to_numpy(float) - actual.to_numpy(float))

    def row_facts(
        self, features: Floats, actual: Any, held_out: Any, short: Shorten
    ) -> dict[str, Any]:
        truth, predicted = actual.to_numpy(float), self.glm.predict(features)
        facts = {"Actual": truth, "Predicted": predicted, "Error": predicted - truth}
        if held_out is not None:
            facts["Error when held out"] = held_out.to_numpy(float) - truth
        return facts

    @cached_property
    def values(self) -> Floats:
        """The observed target, as numbers."""
        return Table(self.target.to_frame(self.target_name)).numbers(self.target_name)

    @cached_property
    def unit(self) -> float:
        return float(unit_of(self.values))

    def actual(self, rows: Ints, classes: Labels) -> Floats:
        return self.values[rows] / self.unit

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        from symbed.outcomes.baselines import regressors

        return regressors(n_rows, n_columns)

    def guesses(self, glm: GLM, features: Floats) -> Floats:
        return glm.predict(features) / self.unit

    def losses(self, guesses: Floats, rows: Ints, classes: Labels) -> dict[str, Loss]:
        actual = self.actual(rows, classes)
        mean = np.average(self.values / self.unit, weights=self._test_weights)
        errors = squares_of(guesses - actual)
        return {R2: (errors, (actual - mean) ** 2), RMSE: (errors, np.ones(len(rows)))}

    def prediction_table(self, guesses: Floats, rows: Ints, classes: Labels) -> pd.DataFrame:
        return pd.DataFrame({"actual": self.target.iloc[rows], "predicted": guesses * self.unit})

    def claim(self, scores: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        return "predict", f"unseen rows with an RMSE of {ours} (R² {texts_of(scores, R2, OURS)[0]})"

    def is_like_guessing(
        self, scores: pd.DataFrame, measure: str, predictions: pd.DataFrame, n_units: int
    ) -> bool:
        is_unclear = super().is_like_guessing(scores, measure, predictions, n_units)
        if not (is_unclear and measure == RMSE):
            return is_unclear
        # A few huge targets make even a large lead in squared error uncertain, but they leave
        # Spearman's correlation alone. As a second chance to pass, it has a stricter bar.
        z_score = predictions.corr("spearman").iloc[0, 1] * (n_units - 1) ** 0.5
        is_ranked = z_score > CLEAR + 1
        return bool(not is_ranked or scores.score[R2, OURS] <= CLEAR * scores.error[R2, OURS])


class LogNumbers(Numbers):
    """A positive number, with the log link."""

    is_factor, ratio_name = True, "ratio"
    units_phrase = "as factors on {target}"

    def means(self, sums: Floats) -> Floats:
        return np.exp(super().means(sums))

    def ratios(self, before: Floats, after: Floats) -> Floats:
        return np.exp(after - before)

    def subject(self, target: str) -> str:
        return f"{target} per {self.model.exposure}" if self.model.exposure else target

    def change_text(self, target: str, move: float) -> str:
        return f"{relative_text(np.exp(min(move, LARGEST_LOG)))} {self.subject(target)}"

    def frame(self, output: Label) -> Frame:
        exposure = self.model.exposure
        return _frame(self.glm, f"{name_text(exposure)}*exp" if exposure else "exp")


class _Rates(LogNumbers):
    """With an exposure, the linear predictor is the logarithm of a rate."""

    score_name = "Deviance explained"

    def importance_outputs(self, features: Floats) -> Floats:
        return replace(self.glm, exposure=0).scores(features)

    @property
    def fixed_parameters(self) -> dict[str, Any]:
        return {"family": self.glm.family}

    @cached_property
    def _exposures(self) -> Floats:
        name = self.model.exposure
        return Table(self._table).numbers(name) if name else np.ones(len(self._table))

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        from symbed.outcomes.baselines import rate_regressors

        of_rates = rate_regressors(n_rows, n_columns, self.glm.family)
        if self.model.exposure:
            return of_rates
        # Without an exposure, the target is also a number like any other.
        of_numbers = super().baselines(n_rows, n_columns, classes)
        return {name: of_numbers[name] for name in of_numbers if name not in of_rates} | of_rates

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: tuple[Ints, Ints], classes: Labels
    ) -> Floats:
        """A baseline learns the rates, weighted by exposure, which is the same as an offset."""
        train, test = split
        rates = self.actual(train, classes) / self._exposures[train]
        weights = self.weights[train] * self._exposures[train]
        mean = np.average(rates, weights=weights)
        is_weighted = self.is_weighted or self.model.exposure
        relative_weights = weights / weights.mean() if is_weighted else None
        fit_baseline(baseline, inputs[0], rates / mean, relative_weights)
        relative_rates = baseline.predict(inputs[1]).clip(_LEAST_RATE, LARGEST_ERROR)
        return relative_rates * mean * self._exposures[test]


class Counts(_Rates):
    """Counts, as in Poisson regression. They are scored by the Poisson deviance."""

    ratio_name = "rate ratio"
    score_meaning = "is how much of the Poisson deviance of the mean rate is gone"
    null_text = "the mean rate"
    main_measure = DEVIANCE

    def change_text(self, target: str, move: float) -> str:
        return f"{ratio_text(move)} times the rate of {target}"

    def losses(self, guesses: Floats, rows: Ints, classes: Labels) -> dict[str, Loss]:
        from symbed.glm import poisson

        deviances = poisson.deviances(self.values[rows], guesses * self.unit)
        return {DEVIANCE: (deviances, np.ones(len(rows))), **super().losses(guesses, rows, classes)}

    def claim(self, scores: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        text = f"unseen counts with a deviance of {ours}, where the mean rate has {guess}"
        return "predict", text


class Amounts(_Rates):
    """Amounts that are often 0, as in Tweedie regression. They are scored by its deviance."""

    score_meaning = "is how much of the Tweedie deviance of the mean is gone"
    main_measure = TWEEDIE_D2

    def losses(self, guesses: Floats, rows: Ints, classes: Labels) -> dict[str, Loss]:
        from symbed.glm import tweedie

        amounts = self.values / self.unit
        deviances = tweedie.deviances(amounts[rows], guesses, self._exposures[rows])
        null = tweedie.null_deviances(amounts, self._exposures, self._test_weights)[rows]
        return {TWEEDIE_D2: (deviances, null), **super().losses(guesses, rows, classes)}

    def claim(self, scores: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        return "predict", f"unseen amounts with a Tweedie D² of {ours}"


class Proportions(Numbers):
    """A number from 0 to 1, with the logit link, so that an effect multiplies the odds."""

    is_factor, ratio_name = True, "odds ratio"
    score_name = "Deviance explained"
    score_meaning = "is how much of the binomial deviance of the mean is gone"
    units_phrase = "as factors on the odds of {target}"

    def means(self, sums: Floats) -> Floats:
        return expit(super().means(sums))

    def ratios(self, before: Floats, after: Floats) -> Floats:
        return self.means(after) / self.means(before)

    def change_text(self, target: str, move: float) -> str:
        return f"{ratio_text(move)} times the odds of {target}"

    def frame(self, output: Label) -> Frame:
        return _frame(self.glm, "sigmoid")

    @property
    def fixed_parameters(self) -> dict[str, Any]:
        return {"family": "binomial"}

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: tuple[Ints, Ints], classes: Labels
    ) -> Floats:
        """Anyone who used a baseline would hold it within 0 and 1."""
        return super().baseline_guesses(baseline, inputs, split, classes).clip(0, 1 / self.unit)


class SeveralNumbers(Numbers):
    """Several targets, any of which a row may lack. They are scored by their mean R²."""

    glm: MultiTarget
    is_signed = is_amount = False
    has_titles = True
    score_meaning = "is the mean share of a target's spread that the formulas account for"
    null_text = "the means"
    # Each target has a unit of its own, in `_units`.
    unit = 1.0
    units_phrase = "in each target's units"
    main_measure = MEAN_R2

    def sums(self) -> list[tuple[Label, Tree]]:
        return list(zip(self.glm.targets, self.glm.linear_predictors, strict=True))

    def by_target(self) -> list[tuple[str | None, Model]]:
        return [
            (name, replace(self.model, glm=self.glm.single(index), moments=()))
            for index, name in enumerate(self.glm.targets)
        ]

    def frame(self, output: Label) -> Frame:
        single = self.glm.single(self.glm.targets.index(str(output)))
        return _frame(single, name=f"predicted {name_text(str(output))}")

    def misfit(self, features: Floats, predicted: Any, actual: Any) -> Floats:
        """The largest of a row's residuals, in standard deviations of their targets."""
        residuals = (predicted.to_numpy(float) - actual) / actual.std()
        return np.asarray(residuals.abs().max(axis=1))

    def row_facts(
        self, features: Floats, actual: Any, held_out: Any, short: Shorten
    ) -> dict[str, Any]:
        facts, predicted = {}, self.glm.scores(features)
        for index, name in enumerate(self.glm.targets[:_MOST_NAMED]):
            facts[short(name)] = actual[name].to_numpy(float)
            facts[f"Predicted {short(name)}"] = predicted[:, index]
        return facts

    @property
    def target_name(self) -> str:
        names = list(self.target)
        if len(names) > _MOST_NAMED:
            return f"{len(names)} targets"
        return f"{', '.join(names[:-1])} and {names[-1]}"

    @cached_property
    def values(self) -> Floats:
        return self.target.to_numpy()

    @cached_property
    def _units(self) -> Floats:
        return np.asarray(unit_of(np.nan_to_num(self.values), 0))

    def actual(self, rows: Ints, classes: Labels) -> Floats:
        return self.values[rows] / self._units

    def baselines(self, n_rows: int, n_columns: int, classes: Labels) -> dict[str, Any]:
        """Each target gets a fit of its own, and trees would take too long."""
        of_numbers = super().baselines(n_rows, n_columns, classes)
        return {name: of_numbers[name] for name in ("PLS", "Ridge", GUESS)}

    def baseline_guesses(
        self, baseline: Any, inputs: list[Floats], split: tuple[Ints, Ints], classes: Labels
    ) -> Floats:
        train, guesses = split[0], []
        for values in self.actual(train, classes).T:
            is_known = ~np.isnan(values)
            weights = self.weights[train][is_known] if self.is_weighted else None
            fit_baseline(baseline, inputs[0][is_known], values[is_known], weights)
            guesses.append(baseline.predict(inputs[1]))
        return np.column_stack(guesses)

    def guesses(self, glm: GLM, features: Floats) -> Floats:
        return glm.predict(features) / self._units

    def losses(self, guesses: Floats, rows: Ints, classes: Labels) -> dict[str, Loss]:
        """Each target's squares are divided by its total sum of squares, so all count alike."""
        actual, weights = np.ma.masked_invalid(self.values / self._units), self._test_weights
        deviations: Any = (actual - np.ma.average(actual, 0, weights)) ** 2
        variances = np.ma.average(deviations, 0, weights) + 1e-300
        totals = variances * (weights @ ~np.ma.getmaskarray(actual))

        def share_of_total(squares: Any) -> Floats:
            with np.errstate(over="ignore"):
                return np.minimum((squares / totals).filled(0), LARGEST_ERROR**2)

        errors = share_of_total(squares_of(guesses - actual[rows]))
        nulls = share_of_total(deviations[rows])
        losses = {MEAN_R2: (errors.sum(axis=1), nulls.sum(axis=1))}
        for index, name in enumerate(self.target):
            losses[of_target(R2, name)] = errors[:, index], nulls[:, index]
        return losses

    def prediction_table(self, guesses: Floats, rows: Ints, classes: Labels) -> pd.DataFrame:
        actual = self.target.iloc[rows]
        predicted = pd.DataFrame(guesses * self._units, actual.index, actual.columns)
        return pd.concat({"actual": actual, "predicted": predicted}, axis=1)

    def claim(self, scores: pd.DataFrame, measure: str, ours: str, guess: str) -> tuple[str, str]:
        return "predict", f"{self.target.shape[1]} targets in unseen rows with a mean R² of {ours}"

    def remarks(self, scores: pd.DataFrame, measure: str) -> str:
        worst = min(self.target, key=lambda name: scores.score[of_target(R2, name), OURS])
        return f" The lowest is {texts_of(scores, of_target(R2, worst), OURS)[0]}, for {worst}."


def _frame(glm: GLM, inverse_link: str = "", name: str = PREDICTION) -> Frame:
    """The linear predictor stands inside any clip, and that inside any inverse link."""
    opening = closing = ""
    if glm.limits:
        opening, closing = "clip(", f", {', '.join(map(number_text, glm.limits))})"
    if inverse_link:
        opening, closing = f"{inverse_link}({opening}", f"{closing})"
    return Frame(f"{name} = {opening}".rstrip(), closing)
