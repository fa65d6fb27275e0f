"""Terms as labels to read, which need not parse."""

import re
from collections.abc import Mapping

from symbed.explain.naming import Members
from symbed.explain.summary import in_short
from symbed.formula.printer import key_text
from symbed.formula.tree import AnyLookup, BrokenLine, Node, Tree, Variable, substitute

# A level in quotes is matched first, so that its own backticks stay.
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*"|`((?:[^`]|``)*)`| == ')


def unquoted(text: str) -> str:
    """A printed formula, without the backticks around its names, and with "is" for `==`."""

    def plainly(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1].replace("``", "`")
        return " is " if found[0] == " == " else found[0]

    return _QUOTED.sub(plainly, text)


def label_of(tree: Tree, aliases: Mapping[Members, str]) -> str:
    """A category's table is called by its column, and a lone condition has no brackets."""
    tables: dict[Node, Tree] = {
        node: (Variable(key_text(node)),) for node in tree if isinstance(node, AnyLookup)
    }
    tables |= {
        node: (Variable(f"interp({in_short(node.argument, aliases)})"),)
        for node in tree
        if isinstance(node, BrokenLine)
    }
    text = unquoted(in_short(substitute(tree, tables), aliases))
    is_bracketed = text[:1] + text[-1:] == "()" and text.count("(") == 1
    return text[1:-1] if is_bracketed and not tables else text
