"""A loop over the rows that only fills lists or cells, read as one function of the row for each thing that it fills."""

import ast
import copy
import math
from itertools import product

from auditor.readers.python.frames.by_row.each_row import each_row
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.row_functions import Names, Row, RowFunctions
from auditor.readers.python.interpreter.row_sources import RowSources
from auditor.readers.python.interpreter.values import Value

# No script can spell these names.
_ROW, _CELL, _LIST = "<row>", "<cell>", "<list>"


def read_loop(first: Frame, rows: RowSources, node: ast.For, at: Call) -> bool:
    """Make the columns that a loop fills, if that is all that it does."""
    sources = columns_in(rows)
    if not sources or node.orelse or any(isinstance(each, ast.Return) for each in ast.walk(node)):
        return False
    table, target = sources[0], node.target
    label = target.elts[0] if rows.how == "iterrows" and isinstance(target, ast.Tuple) else target
    has_label = rows.how in ("iterrows", "index") or (rows.how == "range" and _is_numbered_in_order(table))
    rewriter = _Rewriter(first, label.id if has_label and isinstance(label, ast.Name) else None, rows.how, at)
    body = [rewriter.visit(copy.deepcopy(each)) for each in node.body]
    names = [each for part in (target, *body) for each in ast.walk(part) if isinstance(each, ast.Name)]
    assigned = {each.id for each in names if isinstance(each.ctx, ast.Store)}
    outputs = sorted(name for name in assigned if name.startswith((_CELL, _LIST)))
    changed = [at.scope.find(name.removeprefix(_LIST)) if name.startswith(_LIST) else first for name in outputs]
    if not outputs or any(at.scope.find(each.id) is value for each in names for value in changed):
        return False
    if any(max(_appends(body, name)) > 1 for name in outputs if name.startswith(_LIST)):
        return False
    # A value that one turn leaves to the next is not of the row.
    unknown = at.unknown("loops over the data")

    def column(output: str) -> FrameState | None:
        def read(functions: RowFunctions, cells: list[Value]) -> Value:
            known: Names = dict.fromkeys(assigned, unknown) | dict.fromkeys(outputs, math.nan)
            if isinstance(row := cells[0], Row):
                stored = (name for name in outputs if name.startswith(_CELL) and table.has(name.removeprefix(_CELL)))
                known |= {_ROW: row, **{name: row.cell(name.removeprefix(_CELL)) for name in stored}}
            known = functions.bound(target, rows.element(cells, at), known)
            return functions.of_block([*body, ast.Return(ast.Name(output, ast.Load()))], known, at.scope)

        return each_row("itertuples" if rows.how in ("index", "range") else rows.how, sources, read, at)

    is_settled = all(table.has(name.removeprefix(_CELL)) is not None for name in outputs if name.startswith(_CELL))
    columns = {name: made for name in outputs if is_settled and (made := column(name))}
    if len(columns) < len(outputs):
        return False
    for name in assigned.difference(outputs):
        at.evaluator.assign(ast.Name(name), unknown, at.scope)
    for (name, made), old in zip(columns.items(), changed, strict=True):
        if name.startswith(_CELL):
            ops.set_item(first, name.removeprefix(_CELL), Frame(made), at)
        else:
            at.evaluator.undo_log.invalidate(old, unknown)
            at.evaluator.assign(ast.Name(name.removeprefix(_LIST)), Frame(made), at.scope)
    return True


def columns_in(rows: RowSources) -> list[FrameState]:
    """The frame or the columns whose rows a loop meets. Empty if it meets something else, such as labels."""
    states = [each.state for each in rows.values if isinstance(each, Frame)]
    if len(states) < len(rows.values):
        return []
    is_of_labels = states[0].rows.is_grouped or (states[0].logic and states[0].logic[0] in ("unique", "index"))
    is_of_table = rows.how not in ("loop", "zip")
    return [] if is_of_labels or states[0].series == is_of_table or (is_of_table and states[0].array) else states


def _is_numbered_in_order(table: FrameState) -> bool:
    """Whether the rows' labels are their positions."""
    for state, positions in table.history():
        if positions or state.rows.index or state.stacked:
            return False
        if state.recipe.operation == ".reset_index":
            break
    return True


def _appends(body: list[ast.stmt], name: str) -> set[int]:
    """How often one turn may append to a list, where 2 stands for any more than once."""
    counts = {0}
    for node in body:
        match node:
            case ast.Assign(targets=[ast.Name(id=target)]):
                own = {int(target == name)}
            case ast.If():
                own = _appends(node.body, name) | _appends(node.orelse, name)
            case ast.Try(body=[_]):
                own = _appends(node.body + node.orelse, name).union(
                    *(_appends(each.body, name) for each in node.handlers)
                )
            case _:
                own = {2 * any(getattr(each, "id", None) == name for each in ast.walk(node))}
        counts = {min(before + added, 2) for before, added in product(counts, own)}
    return counts


class _Rewriter(ast.NodeTransformer):
    """Spells an append, and the cells in the loop's own row, as variables."""

    def __init__(self, frame: Frame, label: str | None, how: str, at: Call) -> None:
        self._frame, self._label, self._at = frame, label, at
        self._indexers = ("loc", "at", "iloc") if how == "range" else ("loc", "at")
        self._written: set[str] = set()

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        match node.value:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="append"), args=[value]):
                held = self._at.evaluator.undo_log.current(self._at.scope.names.get(name))
                if type(held) is list and not held:
                    return ast.copy_location(ast.Assign([ast.Name(_LIST + name, ast.Store())], self.visit(value)), node)
        return self.generic_visit(node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if (name := self._column_of(node)) is None:
            return self.generic_visit(node)
        if isinstance(node.ctx, ast.Store):
            self._written.add(name)
        if name in self._written:
            return ast.copy_location(ast.Name(_CELL + name, node.ctx), node)
        cell = ast.Subscript(ast.Name(_ROW, ast.Load()), ast.copy_location(ast.Constant(name), node), ast.Load())
        return ast.copy_location(cell, node)

    def _column_of(self, node: ast.Subscript) -> str | None:
        match node:
            case ast.Subscript(
                value=ast.Attribute(value=ast.Name(id=frame), attr="loc" | "at"),
                slice=ast.Tuple(elts=[ast.Name(id=label), ast.Constant(value=str(name))]),
            ):
                pass
            # A write through a column reaches the frame in some releases of pandas only.
            case ast.Subscript(value=column, slice=ast.Name(id=label), ctx=ast.Load()):
                is_indexer = isinstance(column, ast.Attribute) and column.attr in self._indexers
                match getattr(column, "value", None) if is_indexer else column:
                    case ast.Subscript(value=ast.Name(id=frame), slice=ast.Constant(value=str(name))):
                        pass
                    case ast.Attribute(value=ast.Name(id=frame), attr=name):
                        pass
                    case _:
                        return None
            case _:
                return None
        return name if label == self._label and self._at.scope.find(frame) is self._frame else None
