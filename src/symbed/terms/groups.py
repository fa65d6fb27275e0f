"""The user's groups of columns, whose means let a short formula speak for a wide table."""

from collections.abc import Iterable, Mapping
from typing import Any

from symbed.tables.training import Training


def signed_groups(
    training: Training, groups: Mapping[str, Iterable[Any]]
) -> list[tuple[list[str], list[float]]]:
    """The columns of each of the user's groups, and their signs: `-A1` is `A1`, reversed."""
    signs = [training.group(title, members) for title, members in groups.items()]
    return [(list(own), list(own.values())) for own in signs]
