"""Dimensional analysis: the columns' dimensions, and their Buckingham Π groups."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from symbed.errors import SymbedError, notes
from symbed.formula.operators import Floats
from symbed.tables.cautions import caution

# Every subset of the columns is tried as a group: 3,472 subsets, at these limits. Five columns are
# enough for a group among mass, length, time and temperature.
_LARGEST_GROUP, _MOST_COLUMNS = 5, 14
# Each group is a term that a search must try. The smallest groups are kept.
_MOST_GROUPS = 80
# A smaller power, or singular value, is rounding error.
_TOLERANCE = 1e-9
# Symbols that people run together for a product, and the prefixes that they put before them.
_SYMBOL, _PREFIX = "Pa|kg|[NmsKJWVAh]", "[kMGmµμunhc]?"


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _parse(unit: str, owner: str) -> Any:
    try:
        parsed = _registry().parse_units("" if unit.strip() in ("1", "-") else unit)
        # A unit such as dB/m is parsed, but fails once it is used.
        _registry().get_dimensionality(parsed)
        return parsed
    # pint passes on whatever its tokenizer and arithmetic raise.
    except Exception:
        raise SymbedError(
            f"The unit {unit!r} of {owner} is not known. Write one such as m, kg/m^3 or Pa*s, "
            "or 1 for none."
        ) from None


def _has_offset(unit: Any) -> bool:
    """Whether the unit's zero is arbitrary, as that of degC is. Ratios of it mean nothing."""
    return bool(_registry().Quantity(0.0, unit).to_base_units().magnitude)


def _other_reading(text: str) -> str | None:
    """What the user may have meant, where pint reads something else."""
    above, slash, below = (part.strip() for part in text.partition("/"))
    # W/m*K is read as (W/m)*K.
    if slash and re.fullmatch(r"[^()/]*[\w²³](?:\s*[*·⋅.]\s*|\s+)[^\W\d][^()/]*", below):
        return f"{above}/({below})"
    for match in re.finditer(r"[°A-Za-zµμ]+", text):
        word, meant = match[0], None
        # C is read as coulombs, the mK of W/mK as millikelvins, and Nm as a yarn count.
        if word in ("C", "F"):
            meant = f"deg{word}"
        elif word in ("mK", "ms") and "/" in text[: match.start()]:
            meant = f"(m*{word[1]})"
        elif not re.fullmatch(f"{_PREFIX}(?:{_SYMBOL})", word) and (
            joined := re.fullmatch(f"({_PREFIX})((?:{_SYMBOL}){{2,}})", word)
        ):
            product = joined[1] + "*".join(re.findall(_SYMBOL, joined[2]))
            if not _registry().Unit(word).is_compatible_with(_registry().Unit(product)):
                meant = product if word == text.strip() else f"({product})"
        if meant:
            return text[: match.start()] + meant + text[match.end() :]
    return None


def _report_readings(readings: Mapping[str, Any]) -> None:
    if readings:
        phrases = (f"{text} as {unit}" for text, unit in readings.items())
        notes.info("Read the units: %s.", "; ".join(phrases))
    for text, unit in readings.items():
        if meant := _other_reading(text):
            caution(f"The unit {text!r} is read as {unit}. If you mean {meant}, write that.")


def _null_powers(dimensions: Sequence[Floats]) -> list[int] | None:
    """Whole powers, mostly positive, that make the product of some quantities dimensionless."""
    vectors, singular_values, _ = np.linalg.svd(dimensions)
    if (singular_values > _TOLERANCE).sum() == len(dimensions):
        return None
    ratios = vectors[:, -1] / np.abs(vectors[:, -1]).min()
    ratios *= np.sign(np.sign(ratios).sum() or ratios[0])
    # Fractions are cleared as far as sixths, which covers halves and thirds together.
    for multiplier in range(1, 7):
        if np.allclose(multiplier * ratios, powers := np.round(multiplier * ratios)):
            return powers.astype(int).tolist()
    return None


def _subsets(names: Sequence[str], largest: int) -> Iterator[tuple[str, ...]]:
    """The smallest come first."""
    for size in range(1, largest + 1):
        yield from combinations(names, size)


class Units:
    """The columns' and the target's dimensions, each a vector of powers of the base dimensions.

    Without a unit, the vector is NaN, which matches any dimension.
    """

    def __init__(self, units: Mapping[str, str] | None = None, target: str | None = None) -> None:
        units = units or {}
        readings = {text: _parse(text, repr(name)) for name, text in units.items()}
        if target is not None:
            readings[target] = _parse(target, "the target")
        _report_readings(readings)
        # The columns whose zero is arbitrary, and whether the target's is.
        self.with_offset = {name for name, text in units.items() if _has_offset(readings[text])}
        self.target_has_offset = target is not None and _has_offset(readings[target])

        powers = {text: dict(unit.dimensionality) for text, unit in readings.items()}
        # The base with no name keeps a vector from being empty.
        bases = sorted({""}.union(*powers.values()))
        vectors = {
            text: np.array([powers[text].get(base, 0) for base in bases], float) for text in powers
        }
        self.dimensionless = np.zeros(len(bases))
        self.known = {name: vectors[text] for name, text in units.items()}
        self.target = self.dimensionless * np.nan if target is None else vectors[target]

    def of(self, name: str) -> Floats:
        return self.known.get(name, self.dimensionless * np.nan)

    def are_alike(self, first: str, second: str) -> bool:
        return not (np.abs(self.of(first) - self.of(second)) > _TOLERANCE).any()

    def groups(self, names: Sequence[str]) -> list[dict[str, int]]:
        """The powers in each dimensionless product from which no column can be left out."""
        groups: list[dict[str, int]] = []
        absolute = self.known.keys() - self.with_offset
        with_units = [name for name in names if name in absolute][:_MOST_COLUMNS]
        for members in _subsets(with_units, _LARGEST_GROUP):
            if any(group.keys() <= set(members) for group in groups):
                continue
            if powers := _null_powers([self.known[name] for name in members]):
                groups.append(dict(zip(members, powers, strict=True)))
        return groups[:_MOST_GROUPS]

    def scaling_columns(self, names: Sequence[str]) -> list[str]:
        """The fewest columns whose powers give the target's unit, and those that have no unit."""
        with_units = [name for name in names if name in self.known]
        without_units = [name for name in names if name not in self.known]
        if not np.nan_to_num(self.target).any():
            return without_units
        # With the target, they make a group.
        for members in _subsets(with_units, _LARGEST_GROUP - 1):
            matrix = np.transpose([self.known[name] for name in members])
            if np.allclose(matrix @ np.linalg.lstsq(matrix, self.target)[0], self.target):
                return [*members, *without_units]
        return list(names)
