"""The fits of one question as a table, in a terminal and in Markdown."""

import textwrap
from collections.abc import Callable, Iterator

from auditor.render.specifications import Row, Specifications
from auditor.render.wording import question_text

_HEADINGS = ("fit", "rows", "estimate", "95% interval", "verdict", "adjusts for")
_ARE_NUMBERS = (False, True, True, True, False, False)


def as_lines(compared: Specifications) -> Iterator[str]:
    """For a terminal."""
    first = compared.models[0]
    yield f"{len(compared.models)} fits of {question_text(first)} in {first.file}"
    every = [_HEADINGS, *(_cells(row) for rows in compared.by_scale.values() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*every, strict=True)]

    def aligned(cells: tuple[str, ...]) -> str:
        columns = zip(cells, widths, _ARE_NUMBERS, strict=True)
        text = "  ".join(cell.rjust(width) if is_number else cell.ljust(width) for cell, width, is_number in columns)
        return f"    {text}".rstrip()

    yield aligned(_HEADINGS)
    for scale, rows in compared.by_scale.items():
        yield f"  {scale.title}"
        yield from (aligned(_cells(row)) for row in rows)
    for note in compared.notes:
        yield from textwrap.wrap(note, 110, initial_indent="  ", subsequent_indent="  ")


def as_blocks(compared: Specifications, code: Callable[[str], str]) -> Iterator[str]:
    """For Markdown. `code` marks a user's own text."""
    first = compared.models[0]
    yield f"### {len(compared.models)} fits of {code(question_text(first))} in {code(first.file or '')}"

    def quoted(text: str) -> str:
        # A bar ends a cell even inside a code span, and backslashes before it could undo an escape.
        return code(text.replace("|", "¦"))

    for scale, rows in compared.by_scale.items():
        table = [[each.capitalize() for each in _HEADINGS], ["--:" if each else "---" for each in _ARE_NUMBERS]]
        table += [[quoted(label), *figures, quoted(adjustment)] for label, *figures, adjustment in map(_cells, rows)]
        yield "\n".join([code(scale.title), "", *(f"| {' | '.join(cells)} |" for cells in table)])
    if compared.notes:
        yield " ".join(compared.notes)


def _cells(row: Row) -> tuple[str, ...]:
    figures = row.value, row.effect.interval if row.effect else ""
    count = "" if row.n is None else f"{row.n:,}"
    return row.label, count, *(each.replace("−", "-") for each in figures), row.verdict, row.adjustment
