"""How a fitted model and its scores are shown in the terminal."""

import re
import textwrap
from functools import partial
from typing import TYPE_CHECKING

from symbed.model.model import Fitted
from symbed.model.summary import aliases_of, in_short, members_in_short, size_of
from symbed.model.text import model_lines

if TYPE_CHECKING:
    from symbed.assessment.assess import Assessment

_WIDTH = 100
# A name from a file must not steer the terminal.
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def describe(fitted: Fitted) -> str:
    aliases, fills = aliases_of(fitted), fitted.fills
    needed = {c.name: c.fill for c in fitted.columns if c.n_missing and c.name in fills}
    lines = model_lines(fitted.model, needed, partial(in_short, aliases=aliases))
    most = 60 if len(aliases) <= 12 else 4
    lists = [
        textwrap.fill(
            f"{name}: {members_in_short(members, most)}",
            _WIDTH,
            subsequent_indent="  ",
            break_long_words=False,
        )
        for members, name in aliases.items()
    ]
    text = "\n\n".join(filter(None, ["\n".join(lines), "\n".join(lists), size_of(fitted)]))
    return _CONTROLS.sub(lambda match: repr(match[0])[1:-1], text)


def score_table(assessment: "Assessment") -> str:
    parts = [textwrap.fill(assessment.verdict, _WIDTH)]
    if len(assessment.scores):
        table = assessment.table().rename_axis(index=None, columns=None).to_string()
        parts += [table, textwrap.fill(assessment.method, _WIDTH)]
    return "\n\n".join(parts)
