"""Text to tokens, with a cursor for the parsers to walk."""

import re
from typing import NamedTuple, NoReturn

from symbed.errors import SymbedError
from symbed.formula.printer import IDENTIFIER

_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(
    rf"""\s*+(?:
      (?P<number>{_NUMBER})
    | (?P<unknown>\?(?:-?{_NUMBER})?)
    | (?P<word>{IDENTIFIER})
    | (?P<quoted>`(?:[^`]++|``)*+`)
    | (?P<string>"(?:[^"\\]++|\\.)*+")
    | (?P<symbol>\.\.|==|[<>]=?|[-+*/^()\[\],=:])
    | (?P<end>\Z)
    | (?P<stray>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
# Advice for an unexpected token, by its text or its kind.
_HINTS = {
    "*": " A power is written a^2.",
    **dict.fromkeys(("'", "string"), ' A category is written (site == "north").'),
    **dict.fromkeys(("<", "<=", ">", ">=", "=="), " A band is written (a > 1)*(a < 2)."),
    "word": " A name with spaces or signs goes in `backticks`.",
}


class Token(NamedTuple):
    kind: str
    text: str
    start: int


class Tokens:
    """Reads on demand, so that a mistake early in a huge text is refused at once."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._matches = _TOKEN.finditer(text)
        self._ahead: list[Token] = []

    def peek(self, offset: int = 0) -> Token:
        while len(self._ahead) <= offset:
            match = next(self._matches, None)
            if match is None or match.lastgroup is None:
                self._ahead.append(Token("end", "", len(self._text)))
            else:
                kind = match.lastgroup
                self._ahead.append(Token(kind, match[kind], match.start(kind)))
        return self._ahead[offset]

    def take(self) -> Token:
        self.peek()
        return self._ahead.pop(0)

    def accept(self, text: str) -> bool:
        """Take the next token if it is this text, and say whether it was."""
        is_next = self.peek().text == text
        if is_next:
            self.take()
        return is_next

    def is_call(self, *names: str) -> bool:
        """Whether one of these names and a bracket come next. Without that, a word is a column."""
        return self.peek().text in names and self.peek(1).text == "("

    def expect(self, text: str) -> None:
        if not self.accept(text):
            self.unexpected(repr(text))

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.peek()
        actual = "the end" if token.kind == "end" else repr(token.text[:30])
        hint = _HINTS.get(token.text) or _HINTS.get(token.kind, "")
        self.fail(f"Expected {wanted}, but found {actual}.{hint}", token)

    def fail(self, problem: str, token: Token) -> NoReturn:
        near = self._text[max(0, token.start - 20) : token.start + 20]
        raise SymbedError(
            f"Cannot read the formula at character {token.start + 1}, near {near!r}. {problem}"
        )
