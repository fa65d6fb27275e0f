"""Dimensional analysis: a law adds only like dimensions, and its functions take pure numbers.

A dimension is a vector of the exponents of the base units. It is NaN where it is unknown.
"""

import numpy as np

from symbed.constraints.units import Units
from symbed.formula.operators import Floats
from symbed.formula.tree import columns_of
from symbed.methods.laws.sample import Sample
from symbed.methods.laws.structure import BRACKETS, Law, Product

# These take arguments of any one dimension, and give that dimension.
_KEEPS_DIMENSION = (BRACKETS, "abs", "min", "max")


class DimensionError(Exception):
    """A law adds unlike dimensions, or gives a function an argument that has one."""


def has_target_dimension(law: Law, sample: Sample, units: Units) -> bool:
    """Whether it may have the target's dimension without a constant that carries a unit."""
    if units.target_has_offset:
        law = [product for product in law if product.powers or product.factors]
    return not _differ(_of_sum(law, sample, units), units.target)


def is_dimensionless(product: Product, sample: Sample, units: Units) -> bool:
    if _reads_offset_unit([product], sample, units):
        return False
    return not _differ(_of_product(product, sample, units), units.dimensionless)


def _differ(first: Floats, second: Floats) -> bool:
    return bool((np.abs(first - second) > 1e-9).any())


def _reads_offset_unit(law: Law, sample: Sample, units: Units) -> bool:
    """Whether it reads a column, such as one in degC, whose unit has an arbitrary zero."""
    names = (columns_of(sample.columns[index])[0] for product in law for index in product.powers)
    return not units.with_offset.isdisjoint(names)


def _of_sum(law: Law, sample: Sample, units: Units) -> Floats:
    dimensions = [_of_product(product, sample, units) for product in law]
    # Multiplied out, `n*(T + 273.15)` has a term that lacks the temperature's dimension.
    if _reads_offset_unit(law, sample, units):
        return units.dimensionless * np.nan
    return _common_dimension(dimensions, units)


def _of_product(product: Product, sample: Sample, units: Units) -> Floats:
    total = units.dimensionless
    for index, power in product.powers.items():
        total = total + power.value * units.of(columns_of(sample.columns[index])[0])
    for factor in product.factors:
        dimensions = [_of_sum(argument, sample, units) for argument in factor.arguments]
        if factor.function not in _KEEPS_DIMENSION:
            dimensions.insert(0, units.dimensionless)
        total = total + factor.power.value * _common_dimension(dimensions, units)
    return total


def _common_dimension(dimensions: list[Floats], units: Units) -> Floats:
    known = [dimension for dimension in dimensions if not np.isnan(dimension).any()]
    if any(_differ(dimension, known[0]) for dimension in known):
        raise DimensionError
    return known[0] if known else units.dimensionless * np.nan
