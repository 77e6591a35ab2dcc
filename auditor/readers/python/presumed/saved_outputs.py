"""The names of a frame's columns, as a notebook's saved output shows them."""

import ast
import html
import json
import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from auditor.files import read_text
from auditor.lines import CellLine
from auditor.model.places import Site, Source
from auditor.records import record

CUT = "..."
"""Stands where pandas has left columns out."""


@record
class SavedOutputs:
    """What a notebook's cells showed when they were last run."""

    source: Source

    @cached_property
    def _cells(self) -> list[dict[str, Any]]:
        assert self.source.path is not None
        cells: list[dict[str, Any]] = json.loads(read_text(self.source.path, "model"))["cells"]
        return cells

    def columns_shown(self, statement: Site, variable: ast.Name) -> list[str]:
        """Those of the frame in `variable`, if the statement shows them and its cell shows no others."""
        line, how = statement.place.line, _way_of_showing(statement.node, variable)
        if how is None or not isinstance(line, CellLine) or self.source.path is None:
            return []
        if self.source.path.suffix != ".ipynb":
            return []
        outputs = self._cells[line.cell - 1].get("outputs")
        found = [names for each in outputs or () for names in how(_text_of(each))] if isinstance(outputs, list) else []
        return found[0] if len(found) == 1 else []


def _text_of(output: object) -> str:
    if not isinstance(output, dict):
        return ""
    data = output.get("data")
    text = (data.get("text/html") or data.get("text/plain")) if isinstance(data, dict) else output.get("text")
    return "".join(map(str, text)) if isinstance(text, list | str) else ""


def _in_tables(text: str) -> list[list[str]]:
    """The first row of each table's head. Its first cell is over the index."""
    heads = (part.partition("</tr>")[0] for part in text.split("<thead>")[1:])
    return [list(map(html.unescape, re.findall(r"<th>([^<]*)</th>", head)[1:])) for head in heads]


def _in_lists(text: str) -> list[list[str]]:
    lists = re.findall(r"(?m)^(?:Index\(|array\()?\[('[^\[\]]*)\]", text)
    return [[name or CUT for name in re.findall(r"'([^']*)'|\.\.\.", each)] for each in lists]


def _in_summaries(text: str) -> list[list[str]]:
    return [re.findall(r"(?m)^ \d+ +(\S.*?) +\d+ non-null", part) for part in text.split("Data columns (total")[1:]]


def _in_types(text: str) -> list[list[str]]:
    names = re.findall(r"(?m)^(\S.*?)  +(?:u?int|float|bool|object|str|category|datetime|\.\.\.)", text)
    return [[*names, *[CUT] * ("Length:" in text)]] if names else []


def _way_of_showing(statement: ast.AST, variable: ast.Name) -> Callable[[str], list[list[str]]] | None:
    """What finds the names in the output of a statement that only shows this variable."""
    shown = statement.value if isinstance(statement, ast.Expr) else None
    while isinstance(shown, ast.Call) and ast.unparse(shown.func) in ("print", "display", "list") and shown.args:
        shown = shown.args[-1]
    members = []
    while isinstance(shown, ast.Call | ast.Attribute):
        members += [shown.attr] if isinstance(shown, ast.Attribute) else []
        shown = shown.value if isinstance(shown, ast.Attribute) else shown.func
    match members if shown is variable else None:
        case [] | ["head" | "tail" | "sample"]:
            return _in_tables
        case ["columns"] | ["tolist" | "to_list" | "values", "columns"]:
            return _in_lists
        case ["info"]:
            return _in_summaries
        case ["dtypes"]:
            return _in_types
    return None
