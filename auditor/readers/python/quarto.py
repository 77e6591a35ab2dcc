"""A Quarto document's Python cells as one source, line for line."""

import re
from pathlib import Path

from auditor.model.places import Source
from auditor.readers.python.cells import CELL_END
from auditor.readers.python.notebook import CellReader

_FENCE = re.compile(r"\s*(?P<ticks>`{3,}|~{3,})\s*(?P<language>.*)")
_PYTHON = re.compile(r"\{python(?:[\s,][^}]*)?\}\s*")
_EVAL_OPTION = re.compile(r"(?im)^\s*#\s?\|\s*eval:\s*(true|false)")
_EVAL_IN_FENCE = re.compile(r"(?i)\beval\s*=\s*(t|f)")


def quarto_source(path: Path, text: str) -> Source:
    """The code that rendering the document runs. Every other line is blank."""
    lines, reader = text.split("\n"), CellReader(path)
    code, cells = [""] * len(lines), 0
    opening: re.Match[str] | None = None
    start = 0
    for number, line in enumerate(lines):
        fence = _FENCE.fullmatch(line)
        if fence and opening is None:
            opening, start = fence, number + 1
        elif fence and opening and fence["ticks"].startswith(opening["ticks"]) and not fence["language"]:
            body = lines[start:number]
            if _PYTHON.fullmatch(opening["language"]) and body and _is_evaluated(opening["language"], body):
                python = reader.python(body, range(start + 1, number + 1))
                code[start : start + len(python)], code[number] = python, CELL_END
                cells += 1
            opening = None
    return Source(path, "\n".join(code), range(1, len(lines) + 1), [None] * cells, broken_cells=reader.broken)


def _is_evaluated(fence: str, body: list[str]) -> bool:
    """A document that turns all its cells off still shows them as its analysis, so only a cell's own option counts."""
    option = _EVAL_OPTION.search("\n".join(body)) or _EVAL_IN_FENCE.search(fence)
    return option is None or option[1].lower().startswith("t")
