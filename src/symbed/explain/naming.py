"""Names for a model's lists of columns: the user's words, a shared word, or the leading members."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain, count
from typing import NamedTuple

from symbed.explain.scales import member_in
from symbed.formula.algebra import is_mean_of_logs
from symbed.formula.printer import name_text, to_text
from symbed.formula.tree import Statistic, Tree
from symbed.model.clusters import is_depth
from symbed.model.groups import member_of
from symbed.model.model import Fitted

Members = tuple[Tree, ...]
# A list of more columns or more characters than this is hard to read within a formula.
_LONGEST_LIST, _WIDEST_LIST = 3, 40
# A second leading member joins a name while the two are no wider than this.
_WIDEST_PAIR = 16
_WORD = re.compile(r"[^\W\d_]+")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
# These join the words of a name, and say nothing of the column.
_FILLERS = {"of", "the", "per", "in", "to", "and", "is", "has"}


class Name(NamedTuple):
    text: str
    # Whether it says what all the members are. One made of the leading members does not.
    is_telling: bool


def names_of(fitted: Fitted) -> dict[Members, Name]:
    """Names the lists that are the user's groups or are hard to read, in order of use."""
    if fitted.model.kind == "clusters":
        return _names_of_markers(fitted)
    columns, titles = _Columns(fitted), _group_titles(fitted)
    nodes = [n for tree in fitted.model.features for n in tree if isinstance(n, Statistic)]
    wanted: dict[Members, tuple[Statistic, str, str]] = {}
    for node in nodes:
        signs = frozenset(member_in(part)[:2] for part in node.parts) if titles else None
        title, word = titles.get(signs, ""), columns.shared_word(node.members)
        if title or (not node.is_range and _deserves_name(node, word)):
            wanted.setdefault(node.parts, (node, title, word))

    claims = Counter(word for _, title, word in wanted.values() if not title)
    taken, unused = {*columns.names, *titles.values()}, set(titles.values())
    names = {}
    for parts, (node, title, word) in wanted.items():
        common = "" if word else columns.common_word(node.members)
        word = word if claims[word] == 1 else ""
        if title in unused:
            unused.remove(title)
            names[parts] = Name(title, True)
            continue
        stem = title or word or common or _name_after_leaders(node.members)
        second_choice = [f"{word}_columns"] if word and not title else []
        candidates = chain([stem], second_choice, (f"{stem}_{number}" for number in count(2)))
        free = (text for text in candidates if text not in taken)
        # Backticks would mark a word that the language keeps for itself, such as `mean`.
        text = next(text for text in free if title or name_text(text) == text)
        taken.add(text)
        names[parts] = Name(text, bool(title or word))
    return names


def _names_of_markers(fitted: Fitted) -> dict[Members, Name]:
    """Names the list of markers in each cluster's score.

    A balance is spelt out instead, as it may hold other parts than the markers.
    """
    return {
        node.parts: Name(
            "all_counts" if is_depth(node) else step.names[0].replace("score", "markers"), True
        )
        for step in fitted.model.named[: len(fitted.model.profiles)]
        for node in step.trees[0]
        if isinstance(node, Statistic) and not node.is_range and not is_mean_of_logs(node)
    }


def _group_titles(fitted: Fitted) -> dict[object, str]:
    """The user's name for each set of signed columns."""
    names, given = [column.name for column in fitted.columns], fitted.parameters.get("groups")
    known = set(names)
    return {
        frozenset(member_of(member, names, known) for member in members): title
        for title, members in (given.items() if isinstance(given, Mapping) else ())
        if isinstance(members, list)
    }


def _deserves_name(node: Statistic, word: str) -> bool:
    size, width = len(node.members), len(", ".join(map(to_text, node.parts[:4])))
    is_dense = bool(node.forms) or width > _WIDEST_LIST
    return size > _LONGEST_LIST or (size > 1 and is_dense) or (size > 2 and bool(word))


def _name_after_leaders(members: Sequence[str]) -> str:
    leaders = members[: 2 if len("".join(members[:2])) <= _WIDEST_PAIR else 1]
    fragments = re.findall(r"[^\W_]+", " ".join(leaders))
    # A name cannot begin with a digit, as a wavelength does.
    start = [] if fragments and fragments[0][0].isalpha() else ["columns"]
    return "_".join([*start, *fragments, "etc" if len(members) > len(leaders) else "pair"])


def _words(name: str) -> list[str]:
    return [word for word in _WORD.findall(_CAMEL_CASE.sub(" ", name)) if word not in _FILLERS]


class _Columns:
    def __init__(self, fitted: Fitted) -> None:
        self.names = [column.name for column in fitted.columns]
        self._numeric = [column.name for column in fitted.columns if column.kind == "number"]

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(word for name in self._numeric for word in set(_words(name)))

    def shared_word(self, members: Sequence[str]) -> str:
        """The words that all the members have, if they set them apart from the other columns."""
        shared = list(dict.fromkeys(_words(members[0])))
        for member in members[1:]:
            if not shared:
                break
            words = _words(member)
            shared = [word for word in shared if word in words]
        rarest = min((self._counts[word] for word in shared), default=0)
        # The `x` of `x0`, `x1`, … is every column's, so it names only a list of them all.
        is_anyones = len(members) < rarest == len(self._numeric)
        return "" if is_anyones or 2 * len(members) < rarest else "_".join(shared)

    def common_word(self, members: Sequence[str]) -> str:
        """Such as `E_etc`, if most members of a long list have a word that few other columns do."""
        counts = Counter(word for member in members for word in dict.fromkeys(_words(member)))
        for word, n_members in counts.most_common(1):
            is_of_most = len(members) > _LONGEST_LIST and 2 * n_members > len(members)
            if is_of_most and self._counts[word] < min(2 * n_members, len(self._numeric)):
                return f"{word}_etc"
        return ""
