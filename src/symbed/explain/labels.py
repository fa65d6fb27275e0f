"""Terms as labels to read, which need not parse."""

import re
from collections.abc import Mapping

from symbed.explain.naming import Members
from symbed.explain.summary import in_short
from symbed.formula.printer import key_text
from symbed.formula.tree import AnyLookup, BrokenLine, Node, Tree, Variable, substitute

# A level in quotes is matched first, so that its own backticks stay.
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|`((?:[^`]|``)*)`| == ')


def without_backticks(text: str) -> str:
    """A printed formula, without the backticks around its names, and with "is" for `==`."""

    def replacement(match: re.Match[str]) -> str:
        if match[1] is not None:
            return match[1].replace("``", "`")
        return " is " if match[0] == " == " else match[0]

    return _QUOTED.sub(replacement, text)


def label_of(tree: Tree, aliases: Mapping[Members, str]) -> str:
    """A term's label. A lookup is called by its column, and a lone condition has no brackets."""
    tables: dict[Node, Tree] = {
        node: (Variable(key_text(node)),) for node in tree if isinstance(node, AnyLookup)
    }
    tables |= {
        node: (Variable(f"interp({in_short(node.argument, aliases)})"),)
        for node in tree
        if isinstance(node, BrokenLine)
    }
    text = without_backticks(in_short(substitute(tree, tables), aliases))
    return text if tables else without_brackets(text)


def without_brackets(text: str) -> str:
    is_bracketed = text.startswith("(") and text.endswith(")") and text.count("(") == 1
    return text[1:-1] if is_bracketed else text
