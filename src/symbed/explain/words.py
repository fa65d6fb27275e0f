"""Each axis in words, such as "rises with flavanoids and total_phenols; falls with malic_acid".

They are plain text, with the columns' names as they are. A direction is given only where it is
proved within the training ranges.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from symbed.explain.influences import Influence, influences_of
from symbed.explain.naming import Members, Name, names_of
from symbed.explain.scales import member_in
from symbed.formula.directions import EITHER
from symbed.formula.operators import COMPARISONS, Operator
from symbed.formula.printer import key_text, number_text, to_text
from symbed.formula.tree import (
    BrokenLine,
    Category,
    Column,
    Constant,
    DatePart,
    HolidayLookup,
    Lookup,
    Missing,
    NumberLookup,
    Statistic,
    columns_of,
)
from symbed.model.model import Fitted

# A clause of more subjects is hard to follow, and a longer label does not fit along an axis.
_MOST_IN_CLAUSE, _MOST_IN_LABEL, _WIDEST_LABEL = 5, 3, 52
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}


class Words(NamedTuple):
    sentence: str
    # What the high end of the axis stands for: "high flavanoids, total_phenols; low malic_acid".
    label: str
    # What leads at the low end, and at the high one.
    ends: tuple[str, str] = ("", "")


class _Subject(NamedTuple):
    text: str
    direction: float
    size: float
    # Only a condition has one: `age <= 60` for `age > 60`.
    opposite: str = ""

    @property
    def verb(self) -> str:
        if self.direction == 1:
            return "is higher where" if self.opposite else "rises with"
        if self.direction == -1:
            return "is lower where" if self.opposite else "falls with"
        return "depends on"


def words_of(fitted: Fitted) -> list[Words]:
    """The words for each feature. What moves it most comes first."""
    if fitted.model.kind == "clusters":
        same = Words("places a row among the clusters", "place on the map")
        return [same for _ in fitted.model.features]
    names, words = names_of(fitted), []
    levels = {column.name: column.levels for column in fitted.columns}
    for influences in influences_of(fitted):
        subjects = _subjects(influences, names, levels)
        # "mean(A) rises with A" would say nothing, so a lone scale is told by its members.
        told = _subjects(influences, {}, levels) if _is_one_mean(influences) else subjects
        words.append(Words(_sentence(told), _label(subjects), _ends(subjects)))
    return words


def _is_one_mean(influences: Sequence[Influence]) -> bool:
    match influences:
        case [Influence(Statistic(name="mean", inner=()), (_,))]:
            return True
    return False


def _subjects(
    influences: Sequence[Influence],
    names: Mapping[Members, Name],
    levels: Mapping[str, Sequence[str]],
) -> list[_Subject]:
    """What moves the axis, the largest first. A subject that acts both ways has no direction."""
    uses = Counter(name for influence in influences for name in columns_of((influence.leaf,)))
    merged: dict[str, _Subject] = {}
    for influence in influences:
        is_alone = all(uses[name] == 1 for name in columns_of((influence.leaf,)))
        for subject in _subjects_of_leaf(influence, is_alone, names, levels):
            earlier = merged.get(subject.text, subject._replace(size=0.0))
            direction = subject.direction if subject.direction == earlier.direction else EITHER
            merged[subject.text] = subject._replace(
                direction=direction, size=earlier.size + subject.size
            )
    return sorted(merged.values(), key=lambda subject: -subject.size)


def _subjects_of_leaf(
    influence: Influence,
    is_alone: bool,
    names: Mapping[Members, Name],
    levels: Mapping[str, Sequence[str]],
) -> Iterator[_Subject]:
    leaf, _, direction, size, _ = influence
    name = names.get(leaf.parts) if isinstance(leaf, Statistic) else None
    match leaf:
        case Category(column) | Lookup(column) | Missing(column) if abs(direction) != 1:
            yield _Subject(column, EITHER, size)
        case Missing(column):
            yield _condition(column, "missing", direction, size)
        case Category(column, level):
            yield _condition(column, f'"{level}"', direction, size)
        case Lookup(column):
            table = dict.fromkeys(levels[column], 0.0) | leaf.table
            for sign, extreme in ((1, max(table.values())), (-1, min(table.values()))):
                tied = [level for level, weight in table.items() if weight == extreme]
                # The levels that a table leaves out are only what the others are compared with.
                if len(tied) == 1 or extreme:
                    text = " or ".join(f'"{level}"' for level in tied[:2])
                    yield _condition(column, text, sign * direction, size)
        case Statistic(name="mean", inner=(), is_range=False) if not (name and name.is_telling):
            # The first members speak for a scale, without crowding out the other terms.
            for rank, member in enumerate(map(member_in, leaf.parts), 1):
                match member.base:
                    case (Category(column, level),):
                        yield _condition(column, f'"{level}"', member.sign * direction, size / rank)
                    case _:
                        yield _Subject(member.column, member.sign * direction, size / rank)
        case Statistic():
            yield _quantity(_statistic_text(leaf, name), influence, is_alone)
        case NumberLookup() | HolidayLookup():
            yield _Subject(key_text(leaf).strip("`"), EITHER, size)
        case DatePart():
            yield _quantity(to_text((leaf,)), influence, is_alone)
        case BrokenLine(argument):
            yield _Subject(to_text(argument).strip("`"), EITHER, size)
        case Column(column):
            yield _quantity(column, influence, is_alone)


def _condition(column: str, state: str, direction: float, size: float) -> _Subject:
    return _Subject(f"{column} is {state}", direction, size, f"{column} is not {state}")


def _quantity(text: str, influence: Influence, is_alone: bool) -> _Subject:
    """A step is told by its threshold, unless another term could undo it."""
    match influence.term:
        case (_, Constant(value), Operator(name="eq")) if is_alone:
            return _condition(text, number_text(value), influence.sign, influence.size)
        case (_, Constant(value), Operator(symbol=symbol)) if symbol in COMPARISONS and is_alone:
            holds, fails = (
                f"{text} {s} {number_text(value)}" for s in (symbol, _OPPOSITES[symbol])
            )
            direction = influence.direction * (1 if ">" in symbol else -1)
            return _Subject(holds, direction, influence.size, fails)
    return _Subject(text, influence.direction, influence.size)


def _statistic_text(node: Statistic, name: Name | None) -> str:
    if name and node.name == "mean" and not node.inner:
        return name.text
    first, last = node.members[0], node.members[-1]
    members = f"{first}..{last}" if node.is_range else ", ".join(node.members)
    return f"{node.name}({'… of ' if node.inner else ''}{name.text if name else members})"


def _sentence(subjects: Sequence[_Subject]) -> str:
    clauses: dict[str, list[str]] = {}
    for subject in subjects:
        clauses.setdefault(subject.verb, []).append(subject.text)
    said = [
        f"{verb} {_join_with_and(texts, verb.endswith('where'))}" for verb, texts in clauses.items()
    ]
    return "; ".join(said) or "is constant"


def _join_with_and(texts: list[str], are_conditions: bool) -> str:
    if are_conditions:
        # A bare "and" would ask for them all to hold at once.
        texts = [texts[0], *(f"where {text}" for text in texts[1:])]
    if len(texts) > _MOST_IN_CLAUSE:
        kept = _MOST_IN_CLAUSE - 1
        texts = [*texts[:kept], f"{len(texts) - kept:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), texts[-1]]))


def _label(subjects: Sequence[_Subject]) -> str:
    """As many of the leading subjects as fit, and always one."""
    # The high end has one level of a category, so the level at the low end adds nothing.
    at_high_end = {
        subject.text.partition(' is "')[0]
        for subject in subjects
        if subject.opposite and subject.direction > 0
    }
    subjects = [
        subject
        for subject in subjects
        if subject.direction > 0 or subject.text.partition(' is "')[0] not in at_high_end
    ]
    label = "constant"
    for size in range(1, min(len(subjects), _MOST_IN_LABEL) + 1):
        longer = _high_end(subjects[:size]) + (", …" if size < len(subjects) else "")
        if size > 1 and len(longer) > _WIDEST_LABEL:
            break
        label = longer
    return label


def _ends(subjects: Sequence[_Subject]) -> tuple[str, str]:
    """Labels for the low end and the high end, by what is high there or else by what is low."""

    def label(at_end: Sequence[_Subject]) -> str:
        return _label([subject for subject in at_end if subject.direction == 1] or at_end)

    mirrored = [subject._replace(direction=-subject.direction) for subject in subjects]
    low, high = label(mirrored), label(subjects)
    return (low.removesuffix(", …"), high.removesuffix(", …")) if low != high else ("", "")


def _high_end(subjects: Sequence[_Subject]) -> str:
    clauses: dict[str, list[str]] = {}
    for subject in subjects:
        if subject.opposite and abs(subject.direction) == 1:
            clauses.setdefault("", []).append(
                subject.text if subject.direction > 0 else subject.opposite
            )
        else:
            opening = {1.0: "high ", -1.0: "low "}.get(subject.direction, "depends on ")
            clauses.setdefault(opening, []).append(subject.text)
    return "; ".join(opening + ", ".join(texts) for opening, texts in clauses.items())
