"""Telling from its first line that a loop or a comprehension goes through the rows of a frame, or of some columns."""

import ast
from functools import singledispatch
from typing import NamedTuple

from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Value

_CONVERSIONS = {"tolist", "to_list", "to_numpy", "astype", "fillna"}


class RowSources(NamedTuple):
    """What a loop goes through, which may or may not be data."""

    how: str
    """`loop` or `zip` for columns; `iterrows`, `itertuples`, `index` or `range` for a frame."""
    values: list[Value]

    def element(self, rows: list[Value], at: Call) -> Value:
        """What the loop's target is given, from a stand-in for one row of each source."""
        label = at.unknown("loops over the data")
        if self.how in ("index", "range"):
            return label
        return tuple(rows) if self.how == "zip" else (label, rows[0]) if self.how == "iterrows" else rows[0]


def row_sources(iterable: ast.expr, at: Call) -> RowSources | None:
    """None if evaluating them could change something, since the loop may yet evaluate them itself."""
    how: str
    match iterable:
        case ast.Call(func=ast.Name(id="zip" as how), args=[_, *_] as sources):
            pass
        case ast.Call(func=ast.Attribute(value=table, attr="iterrows" | "itertuples" as how), args=[]):
            sources = [table]
        case ast.Attribute(value=table, attr="index" as how):
            sources = [table]
        case ast.Call(func=ast.Name(id="range" as how), args=[ast.Call(func=ast.Name(id="len"), args=[_] as sources)]):
            pass
        case _:
            how, sources = "loop", [iterable]
    calls = (part for source in sources for part in ast.walk(source) if isinstance(part, ast.Call | ast.Starred))
    if any(getattr(getattr(call, "func", None), "attr", None) not in _CONVERSIONS for call in calls):
        return None
    return RowSources(how, [at.evaluator.evaluate(source, at.scope) for source in sources])


@singledispatch
def in_place_of_comprehension(first: Value, rows: RowSources, node: ast.ListComp | ast.GeneratorExp, at: Call) -> Value:
    """The column that a comprehension makes, or MISSING. `first` is the first of the sources."""
    return MISSING


@singledispatch
def in_place_of_loop(first: Value, rows: RowSources, node: ast.For, at: Call) -> bool:
    """Make the columns that a loop fills, and tell whether that is all that it does."""
    return False


def in_place_of_matching(node: ast.For | ast.ListComp | ast.GeneratorExp, iterable: ast.expr, at: Call) -> Value:
    """What a loop that matches rows gives, or MISSING. Each value that its first line names is asked in turn."""
    named = (at.scope.find(part.id) for part in ast.walk(iterable) if isinstance(part, ast.Name))
    return next((made for value in named if (made := as_matching(value, node, at)) is not MISSING), MISSING)


@singledispatch
def as_matching(source: Value, node: ast.For | ast.ListComp | ast.GeneratorExp, at: Call) -> Value:
    """The list that a comprehension makes, or None once a loop's lists are made. MISSING passes the question on."""
    return MISSING
