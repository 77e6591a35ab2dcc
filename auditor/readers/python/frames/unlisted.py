"""`frame.columns` where the table's header is out of reach."""

import ast
import re
from dataclasses import KW_ONLY

from auditor.model.lineage import Unknown
from auditor.model.places import Site
from auditor.model.recipe import blocked
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Value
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
