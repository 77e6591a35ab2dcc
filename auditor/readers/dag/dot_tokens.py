"""DOT's tokens, widened to dagitty's dialect: more arrows, and dots in names."""

import re

from auditor.errors import AuditError
from auditor.readers.dag.builder import DagBuilder

ARROWS = frozenset({"->", "<-", "<->", "--", "<--", "<-@", "--@", "@-@", "@->", "@--"})
END = ""

_TOKEN = re.compile(
    r"""[^\S\n]*+(
      (?:-(?=[.\d]))?[^\s\x00-\x2d/:-@\[-^`{-\x7f]+
    | \n | <->|<-[-@]?|->|--@?|@-[->@]
    | (?://|\#)[^\n]* | /\*.*?(?:\*/|\Z)
    | "(?:[^"\\]|\\.)*+"
    # A tag may hold a comment or a quoted ">" at most, so three levels of brackets are enough.
    | <(?:[^<>]|<(?:[^<>]|<[^<>]*+>)*+>)*+>
    | \S)""",
    re.VERBOSE | re.DOTALL,
)
_PUNCTUATION = frozenset(map(chr, range(128))) - set("._") - set(filter(str.isalnum, map(chr, range(128))))
# `a → b` must not pass as three nodes.
_TYPOGRAPHIC = (range(0x2010, 0x2016), range(0x2018, 0x2020), range(0x2190, 0x2200), range(0x27F5, 0x2800))
_ADVICE = 'An arrow is written a -> b, and a name with spaces or punctuation needs "double quotes".'


class Tokens:
    """`next` is the token that has not been taken yet, and `line` is its line."""

    def __init__(self, text: str, builder: DagBuilder) -> None:
        self.text, self._builder = text, builder
        self._matches = _TOKEN.finditer(text.replace("\ufeff", " ").rstrip())
        self.next, self.line = END, 1
        self.take()

    def take(self) -> str:
        """The next token, which is then passed."""
        taken = self.next
        if "\n" in taken:
            self.line += taken.count("\n")
        for match in self._matches:
            token = match[1]
            if token == "\n":
                self.line += 1
            elif token[0] == "#" or (token[0] == "/" and (token[:2] == "//" or token[2:][-2:] == "*/")):
                self.line += token.count("\n")
            else:
                self.next = token
                return taken
        self.next = END
        return taken

    def accept(self, token: str) -> bool:
        """Take the next token if it is this one."""
        return self.next == token and self.take() == token

    def expect(self, token: str) -> None:
        """Take this token, or raise."""
        if not self.accept(token):
            raise self.error()

    def error(self) -> AuditError:
        """A syntax error at the next token."""
        return self._builder.syntax_error(self.text, self.line, self.next or None, _ADVICE)

    def identifier(self) -> tuple[str, str]:
        """Its text, and how it was written: bare, quoted or html."""
        token = self.next
        if token.isidentifier():
            return self.take(), "bare"
        if token in _PUNCTUATION or token in ARROWS or token == END or token[0] == "/":
            raise self.error()
        if token[0] == "<":
            return self.take()[1:-1], "html"
        if token[0] != '"':
            if any(ord(letter) in letters for letter in token for letters in _TYPOGRAPHIC):
                raise self.error()
            return self.take(), "bare"
        pieces = [self.take()]
        while self.accept("+"):
            if not self.next[1:].endswith('"'):
                raise self.error()
            pieces.append(self.take())
        return "".join(map(_unquoted, pieces)), "quoted"


def _unquoted(token: str) -> str:
    escapes = {'\\"': '"', "\\\n": ""}
    return (
        re.sub(r"(?s)\\.", lambda match: escapes.get(match[0], match[0]), token[1:-1]) if "\\" in token else token[1:-1]
    )
