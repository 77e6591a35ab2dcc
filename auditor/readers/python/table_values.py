"""A further reading, in which the table gives its own values where the script loops over them or names things by them.

Such a value has lost its past, so no verdict may rest on this reading. Its recipes are exact.
"""

import ast
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import CannotFit
from auditor.model.lineage import Unknown
from auditor.model.places import Site
from auditor.model.recipe import Step, step
from auditor.model.spec import ModelSpec
from auditor.readers.python.frames.frame import Frame, Statistic
from auditor.readers.python.frames.groups import Groups, one_group
from auditor.readers.python.frames.replayed_calls import is_index
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call, Evaluation
from auditor.readers.python.interpreter.modules import parse
from auditor.readers.python.interpreter.values import Value, contents, is_plain
from auditor.readers.python.relevance import Relevance, names_in, with_locals_apart
from auditor.readers.reading import Reading
from auditor.records import record

_MOST_VALUES, _FEW = 3000, 60
# Counted against the reading's limit, so that no script can ask without end.
_STEPS_OF_A_LOOK = 400
_SHORT_LOOP = 8
_GO_THROUGH = {"zip", "enumerate", "dict", "map", "filter", "reversed", "product", "combinations", "join", "fromkeys"}
_COLLECT = {"list", "tuple", "set", "sorted"}
_GIVE_VALUES = ("tolist", "to_list", "iterrows", "itertuples", "items", "to_dict")


class _Use(Enum):
    """What the script does with an expression's value."""

    SPELLS = auto()
    """Puts it in a text."""
    NEEDS = auto()
    """Takes it for a key, a bound or a cell."""
    LOOPS = auto()
    FITS_EACH = auto()
    COLLECTS = auto()
    CALLS = auto()
    """Is a method that turns data into Python's own values."""


Position = tuple[str, int, int, int | None, int | None]


def _position(node: ast.expr) -> Position:
    return type(node).__name__, node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


def _called(node: ast.AST) -> str:
    function = getattr(node, "func", None)
    return str(getattr(function, "id", None) or getattr(function, "attr", ""))


def _uses_in(node: ast.AST) -> Iterator[tuple[ast.expr, _Use]]:
    match node:
        case ast.FormattedValue(value=part):
            yield part, _Use.NEEDS if node.format_spec or node.conversion >= 0 else _Use.SPELLS
        case ast.Subscript(slice=part, ctx=ast.Store()) | ast.DictComp(key=part) | ast.SetComp(elt=part):
            yield part, _Use.NEEDS
        case ast.Subscript(slice=ast.Name() as part) | ast.Compare(left=part, ops=[ast.In() | ast.NotIn()]):
            yield part, _Use.NEEDS
        case ast.Call(args=args) if _called(node) in ("range", "str", "format", "DataFrame", "Series"):
            yield from ((part, _Use.NEEDS) for part in args)
        case ast.Call(args=args) if _called(node) in _GO_THROUGH | _COLLECT:
            yield from ((part, _Use.COLLECTS if _called(node) in _COLLECT else _Use.LOOPS) for part in args)
        case ast.Call(args=[], keywords=[]) if _called(node) in _GIVE_VALUES:
            yield node, _Use.CALLS
        case ast.comprehension(iter=part) | ast.Starred(value=part):
            yield part, _Use.LOOPS


def _uses_by_position(
    module: ast.Module, relevance: Relevance, fits: Sequence[Site], for_terms: bool
) -> dict[Position, _Use]:
    """The uses in the statements that make a fit or bear on one. Most of the others only plot or print."""
    uses: dict[Position, _Use] = {}
    for statement in (each for each in ast.walk(module) if isinstance(each, ast.stmt)):
        has_fit = any(statement.lineno <= site.line <= (statement.end_lineno or 0) for site in fits)
        if not (has_fit or relevance.bears_on_fits(statement)):
            continue
        own = (
            part for child in ast.iter_child_nodes(statement) if isinstance(child, ast.expr) for part in ast.walk(child)
        )
        uses |= {_position(part): use for node in reversed(list(own)) for part, use in _uses_in(node)}
        if isinstance(statement, ast.For) and not (for_terms and (has_fit or _is_long(statement))):
            uses[_position(statement.iter)] = _Use.FITS_EACH if has_fit else _Use.LOOPS
    return uses


def _is_long(loop: ast.For) -> bool:
    """A loop that makes dummies or lists their names has few statements."""
    return sum(isinstance(each, ast.stmt) for each in ast.walk(loop)) > _SHORT_LOOP


@record
class _Row:
    """One row of a table, as `iterrows` or `itertuples` gives it."""

    cells: dict[Value, Value]
    attributes: dict[Value, Value]
    by_key: dict[Value, Value] | list[Value]

    @classmethod
    def of_series(cls, row: "pd.Series[Any]") -> "_Row":
        cells = _entries(row)
        attributes = {name: cell for name, cell in cells.items() if not hasattr(pd.Series, str(name))}
        return cls(cells, attributes | {"name": _as_read(row.name), "get": ops.bound_method(cells, "get")}, cells)

    @classmethod
    def of_tuple(cls, row: Any) -> "_Row":
        cells = _entries(row._asdict())
        return cls(cells, cells, list(cells.values()))


ops.attribute.register(_Row, lambda row, name, _: row.attributes[name])
ops.item.register(_Row, lambda row, key, at: ops.item(row.by_key, key, at))
ops.elements.register(_Row, lambda row, _: list(row.cells.values()))


class _NoCell(ValueError):
    """A value that reading has no stand-in for."""


def _as_read(real: Any) -> Value:
    """A cell as reading holds it."""
    if isinstance(real, tuple):
        return tuple(map(_as_read, real))
    if isinstance(real, date | timedelta | pd.Period | pd.Interval | np.datetime64) or real is pd.NA:
        return Statistic(step("value", real))
    real = real.item() if isinstance(real, np.generic) else real
    if not isinstance(real, str | int | float | None):
        raise _NoCell
    return real


def _entries(real: Any) -> dict[Value, Value]:
    entries = {_as_read(key): _as_read(value) for key, value in real.items()}
    if any(isinstance(key, Statistic) for key in entries):
        raise _NoCell
    return entries


class TableValues:
    """Is shown the value of each expression, after those of its parts, and may give the table's own in its place."""

    def __init__(self, first: Reading, fits: Sequence[ModelSpec], *, for_terms: bool = False) -> None:
        """`fits` are those of the `first` reading that are wanted from this one. Their terms need only short loops."""
        self._most = _FEW if for_terms else _MOST_VALUES
        self._modules = {source.name: with_locals_apart(parse(source)) for source in first.modules}
        sites = list(dict.fromkeys(site for fit in fits for site in (fit.site, *fit.sites) if site.node))
        lines = {(site.source.name, site.line) for fit in fits for site in (fit.site, *fit.sites[-1:])}
        calls = ((name, node) for name, module in self._modules.items() for node in ast.walk(module))
        seeds = (names_in(node) for name, node in calls if isinstance(node, ast.Call) and (name, node.lineno) in lines)
        relevance = Relevance(list(self._modules.values()), set[str]().union(*seeds))
        self._uses = {
            name: _uses_by_position(module, relevance, [site for site in sites if site.source.name == name], for_terms)
            for name, module in self._modules.items()
        }
        self._latest: dict[ast.AST, Value] = {}
        self._has_unrolled = False

    def __call__(self, value: Value, at: Call) -> Value:
        node = at.site.node
        if self._has_unrolled and isinstance(value, Statistic) and isinstance(node, ast.Compare):
            # The table is likely to be asked, in every turn.
            at.evaluator.spend(_STEPS_OF_A_LOOK)
        # In a function of each row or group, a statistic is not of the whole table.
        if isinstance(node, ast.expr) and hasattr(node, "lineno") and not at.evaluator.watchers:
            use = self._uses.get(at.site.source.name, {}).get(_position(node))
            with suppress(_NoCell):
                value = self._as_used(self._listed(value, node, at), use, at) if use else value
            self._has_unrolled |= self._most > _FEW and use in (_Use.LOOPS, _Use.FITS_EACH)
            self._latest[node] = value
        return value

    def _listed(self, value: Value, node: ast.expr, at: Call) -> Value:
        """What a method gives that turns data into Python's own values."""
        if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)) or node.args or node.keywords:
            return value
        owner, method = self._latest.get(node.func.value), node.func.attr
        if method in ("tolist", "to_list"):
            return self._as_used(value, _Use.COLLECTS, at)
        if method not in _GIVE_VALUES:
            return value
        real = _look(_recipe_of(owner), at, self._most)
        if isinstance(real, pd.Series) and method in ("items", "to_dict"):
            return _entries(real) if method == "to_dict" else list(map(_as_read, real.items()))
        if isinstance(real, pd.DataFrame) and method == "iterrows":
            return [(_as_read(label), _Row.of_series(row)) for label, row in real.iterrows()]
        if isinstance(real, pd.DataFrame) and method == "itertuples":
            return list(map(_Row.of_tuple, real.itertuples()))
        return value

    def _as_used(self, value: Value, use: _Use, at: Call) -> Value:
        if use is _Use.CALLS:
            return value
        if use in (_Use.NEEDS, _Use.SPELLS):
            return _spelled_out(value, at, as_text=use is _Use.SPELLS)
        most = _FEW if use is _Use.FITS_EACH else self._most
        if isinstance(value, Groups):
            groups = _look(step("keys_and_positions", value.recipe), at, most)
            return [(_as_read(key), Frame(one_group(value, step("value", rows), at))) for key, rows in groups]
        if isinstance(value, Frame) and (not value.state.series or (use is _Use.COLLECTS and not _are_labels(value))):
            return value
        if not isinstance(value, Frame | Statistic):
            return value
        real = _look(_recipe_of(value), at, most)
        cells = list(map(_as_read, pd.Index(real) if isinstance(real, np.ndarray) and real.dtype.kind == "M" else real))
        # Dates cannot be sorted or put in a set here, and replay can do both.
        return value if use is _Use.COLLECTS and not is_plain(cells) else cells


def _are_labels(values: Frame) -> bool:
    """Whether they are keys or levels, and no column that the script may go on to compute with."""
    state = values.state
    return state.logic == ("unique", ()) or (is_index(state) and state.rows.is_grouped)


def _recipe_of(value: Value) -> Step | None:
    if isinstance(value, Statistic):
        return value.recipe
    # Another kind of frame, such as polars', has other methods.
    return value.state.recipe if type(value) is Frame else None


def _look(recipe: Step | None, at: Call, most: int | None = None) -> Any:
    """The real value. Raises if it cannot be had or, given `most`, unless it is a collection of at most so many."""
    at.evaluator.spend(_STEPS_OF_A_LOOK if recipe else 0)
    real = recipe and at.context.view.peek(recipe)
    if real is None or (most and (isinstance(real, str) or not hasattr(real, "__len__") or len(real) > most)):
        raise _NoCell
    return real


def _spelled_out(value: Value, at: Call, *, as_text: bool = False) -> Value:
    """The value with each statistic in it as a number or a text."""
    if isinstance(value, Statistic):
        real = _look(value.recipe, at)
        cell = _as_read(real)
        return format(real) if as_text and isinstance(cell, Statistic) else cell
    if at.evaluator.undo_log.unknown_in(value) or not _has_statistic(value):
        return value
    if isinstance(value, dict):
        return {key: _spelled_out(part, at) for key, part in value.items()}
    assert isinstance(value, list | tuple)
    return type(value)(_spelled_out(part, at) for part in value)


def _has_statistic(value: Value) -> bool:
    return type(value) in (list, tuple, dict) and any(isinstance(part, Statistic) for part in contents(value))


class _WithoutErrors(TableValues):
    """Also looks at each step in the body of a `try`. If one fails on the table, no later fit is known."""

    @cached_property
    def _tried(self) -> set[tuple[str | None, Position]]:
        return {(name, _position(part)) for name, module in self._modules.items() for part in _tried_in(module)}

    def __call__(self, value: Value, at: Call) -> Value:
        node = at.site.node
        is_tried = hasattr(node, "lineno") and (at.site.source.name, _position(node)) in self._tried
        if is_tried and not at.evaluator.watchers and _fails(value, at):
            at.context.unknown = at.unknown("fails on this data")
        return super().__call__(value, at)


def _tried_in(module: ast.Module) -> Iterator[ast.expr]:
    for block in (each for each in ast.walk(module) if isinstance(each, ast.Try) and each.handlers):
        parts = (part for statement in block.body for part in ast.walk(statement))
        yield from (part for part in parts if isinstance(part, ast.Call | ast.Subscript | ast.BinOp))


def _fails(value: Value, at: Call) -> bool:
    if isinstance(value, Unknown):
        # A key or a column that is not there.
        return value.site.node is at.site.node and isinstance(at.site.node, ast.Subscript)
    recipe = _recipe_of(value)
    if recipe is None:
        return False
    at.evaluator.spend(_STEPS_OF_A_LOOK // 25)
    try:
        at.context.view.replay.value(recipe)
    except CannotFit as problem:
        return bool(problem.excerpt)
    return False


def use_table_values(first: Reading, evaluator: Evaluation) -> None:
    """Prepare an evaluator for this reading."""
    evaluator.from_table, evaluator.expects_no_errors = _WithoutErrors(first, first.models), True
