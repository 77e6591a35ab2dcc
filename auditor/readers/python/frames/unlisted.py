"""`frame.columns` where the table's header is out of reach."""

import ast
import re
from collections.abc import Hashable
from dataclasses import KW_ONLY

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.places import Site
from auditor.model.recipe import blocked
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Value, names_in
from auditor.records import record

_TIDYING = {"lower", "upper", "title", "casefold", "strip", "lstrip", "rstrip", "replace", "sub"}
_CARRYING = {"columns", "str", "map", "astype", "rename", "tolist", "values"}
_SEPARATORS = r"([\W_]|\\[sW])*"


@record
class UnlistedNames(Unknown):
    """The names of a frame's columns, of which only single ones can be asked about."""

    _: KW_ONLY
    state: FrameState


def names_of_columns(state: FrameState, at: Call) -> Value:
    """`frame.columns`"""
    whole = at.evaluator.attempt(at, state.listed)
    if isinstance(whole, Unknown):
        return UnlistedNames(whole.reason, whole.site, root=whole.root, state=state)
    return Labels(whole.columns)


def has_column(state: FrameState, name: Value, at: Call) -> Value:
    """`name in frame`. A table that is out of reach is taken to have it, and the result says so."""
    present = state.has(name)
    if present is not None or not (isinstance(name, str) and at.context.decides_from_data):
        return MISSING if present is None else present
    if state.rows.unknown:
        # The model is in doubt already, and its terms are judged by name.
        return True
    if state.origin and state.origin.header is not None:
        return MISSING
    at.context.usage.presumed_columns.setdefault(at.site.place, {})[name] = None
    return True


@ops.operate.register
def _has_name(names: UnlistedNames, operator: str, operands: tuple[Value, ...], at: Call) -> Value:
    if operator in ("list", "set", "tuple"):
        return names
    is_asked = operator == "contains" and names is operands[0]
    return has_column(names.state, at.plain(operands[1]), at) if is_asked else MISSING


@ops.call_method.register
def _method(names: UnlistedNames, name: str, call: Call) -> Value:
    return names if name in ("tolist", "to_list", "copy") else ops.call_method(names.passed_on(), name, call)


@ops.elements.register
def _names_to_pick_from(names: UnlistedNames, at: Call) -> list[Value]:
    """A comprehension that keeps only sets of dummies needs no other names."""
    match at.site.node:
        case ast.ListComp(generators=[clause]) | ast.GeneratorExp(generators=[clause]) if len(clause.ifs) == 1:
            starts = _texts_sought(clause.ifs[0], ast.unparse(clause.target), at)
            if found := names_with_dummies(names.state, starts, at):
                return list(found)
    raise Unreadable(names)


def _texts_sought(test: ast.expr, variable: str, at: Call) -> list[Value]:
    """What `name.startswith(...)` or `... in name` looks for. None stands for any other test."""
    match test:
        case ast.BoolOp(op=ast.Or(), values=tests):
            return [text for each in tests for text in _texts_sought(each, variable, at)]
        case (
            ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="startswith"), args=[sought])
            | ast.Compare(left=sought, ops=[ast.In()], comparators=[ast.Name(id=name)])
        ) if name == variable and not any(isinstance(part, ast.Call) for part in ast.walk(sought)):
            return names_in(at.evaluator.evaluate(sought, at.scope))
    return [None]


def names_with_dummies(state: FrameState, starts: list[Value], at: Call) -> list[Hashable]:
    """The names that are known, if each of these texts starts a set of dummies in a table whose header is not.

    The table is taken to have no other name with such a text in it, and the result says so.
    """
    if state.hidden_by or state.unlisted is None or not state.origin or state.origin.header is not None:
        return []
    if not (starts and all(isinstance(start, str) and _starts_dummies(start, state) for start in starts)):
        return []
    presumed = at.context.usage.presumed_columns.setdefault(at.site.place, {})
    presumed.update({f"no column like `{start}` but its dummies": None for start in starts})
    return list(state.columns)


def _starts_dummies(start: str, state: FrameState) -> bool:
    """The prefix may lack its separator once the column of that name is gone."""
    prefix = f"{start}_" if state.has(start) is False and f"{start}_*" in state.columns else start
    is_renamed = any(new and str(old).startswith(prefix) for old, new in (state.unlisted or {}).items())
    return bool(prefix) and state.dummy_set(prefix) == f"{prefix}*" and not is_renamed


def new_names_in(statement: Site | None) -> ast.expr | None:
    """The right side of `frame.columns = ...`, if that looks at no names but the same frame's."""
    match statement and statement.node:
        case ast.Assign(targets=[target], value=value):
            reads = (each for each in ast.walk(value) if isinstance(each, ast.Attribute) and each.attr == "columns")
            return value if set(map(ast.unparse, reads)) == {ast.unparse(target)} else None
    return None


def tidied(state: FrameState, code: ast.AST | None, at: Call) -> FrameState | None:
    """The frame after `code` has renamed its columns, if that changes only their case and punctuation.

    Nodes are matched to columns without regard to either, so the later names serve as well as the first.
    """
    if code is None or state.unlisted != {} or not state.origin or state.origin.header is not None:
        return None
    if not all(re.fullmatch(r"[a-z0-9_]+", str(name)) for name in state.columns):
        return None
    return state.then(blocked(at.site)) if all(map(_only_tidies, ast.walk(code))) else None


def _only_tidies(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(attr=name):
            return name in _TIDYING | _CARRYING
        case ast.Constant(value=str(text)):
            return bool(re.fullmatch(_SEPARATORS, text)) or text == "columns"
        case ast.Call(func=ast.Name(id=name)):
            return name in ("str", "list", "map")
        case ast.comprehension(ifs=conditions):
            return not conditions
    return not isinstance(node, ast.Subscript | ast.IfExp | ast.BinOp | ast.JoinedStr | ast.Dict)
