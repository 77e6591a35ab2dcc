"""Where things stand in the user's files."""

import ast
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from auditor.errors import AuditError
from auditor.records import record
from auditor.redaction import redacted, shortened

_MAX_SITES = 2000


class Stop(NamedTuple):
    """Where a run of a cell ended early."""

    line: int | None
    """In the source's text, if it is known."""
    is_in_call: bool = False
    """Whether one of the script's own functions had begun its work."""


@record
class Source:
    """The text of a script, or of a notebook's code cells. Without a path, it is a bare formula."""

    path: Path | None
    text: str
    file_lines: Sequence[int] = ()
    """For a notebook, the line in the file of each line of `text`."""
    execution_counts: Sequence[int | None] = ()
    """For a notebook, the number that Jupyter shows beside each code cell."""
    cell_order: Sequence[int] = ()
    """The positions of the cells in the order in which they run, unless that is the page's."""
    cell_ids: Sequence[Hashable] = ()
    """In a live session, what the runs of one cell have in common."""
    stops: Mapping[int, Stop] = field(default_factory=dict)
    """The cells that are known to have raised, by their positions."""
    broken_cells: Sequence[AuditError] = ()
    """The syntax errors of the cells that are left out of `text`, since they never ran."""
    is_quoted: bool = False
    """Whether the code stands in a string of the file."""

    @cached_property
    def lines(self) -> list[str]:
        """The text's lines."""
        return self.text.split("\n")

    @property
    def name(self) -> str | None:
        """The path as messages show it."""
        return str(self.path) if self.path else None

    def file_line(self, line: int) -> int | None:
        """The line of the file that a line of the text came from."""
        if self.path is None:
            return None
        return self.file_lines[min(line, len(self.file_lines)) - 1] if self.file_lines else line


class Place(NamedTuple):
    """A line of a file, as results show it."""

    file: str | None
    line: int | None


class Site(NamedTuple):
    """A node of a source's syntax tree, or without one the whole source."""

    source: Source
    node: Any = None

    @property
    def line(self) -> int:
        """The first line, in the source's text."""
        return getattr(self.node, "lineno", 1)

    @property
    def end_line(self) -> int:
        """The last line, in the source's text."""
        return getattr(self.node, "end_lineno", len(self.source.lines))

    @property
    def place(self) -> Place:
        """Where it starts in the file."""
        return Place(self.source.name, self.source.file_line(self.line))

    @property
    def text(self) -> str:
        """The code, on one line and without its secrets."""
        if self.node is None:
            return ""
        if self.line != self.end_line:
            return redacted(ast.unparse(self.node).split("\n")[0])
        line = self.source.lines[self.line - 1].encode()
        return redacted(line[self.node.col_offset : self.node.end_col_offset].decode(errors="replace"))

    @property
    def brief(self) -> str:
        """The code, short enough for a message."""
        return shortened(self.text, 60)

    def mention(self, word: str) -> Place | None:
        """The first line here that has `word` outside a comment."""
        before = ".*" if self.line == self.end_line else "[^#]*"
        pattern = re.compile(rf"^{before}(?<!\w){re.escape(word)}(?!\w)")
        for number in range(self.line, self.end_line + 1):
            if pattern.match(self.source.lines[number - 1]):
                return Place(self.source.name, self.source.file_line(number))
        return None


class Text(str):
    """A string that remembers the literals it was built from, so that a finding can point at one."""

    pieces: tuple[tuple[str, Site], ...] = ()


def located(text: str, pieces: Iterable[tuple[str, Site]]) -> Text:
    """The text, remembering the literals that it was made of."""
    result = Text(text)
    result.pieces = tuple(pieces)[:_MAX_SITES]
    return result


def built_from(text: str, parts: Iterable[object]) -> Text:
    """The text, remembering the literals behind these parts."""
    return located(text, (piece for part in parts if isinstance(part, Text) for piece in part.pieces))


def where_named(word: str, text: object) -> Place | None:
    """The line of the literal that gave the text this word, if that is known."""
    for literal, site in text.pieces if isinstance(text, Text) else ():
        if word in literal and (found := site.mention(word)):
            return found
    return None
