"""A file that only defines functions: each is read as if it were called with a table."""

import ast
import re
from collections import Counter
from collections.abc import Callable
from functools import partial

from auditor.model.lineage import Unknown
from auditor.model.places import Site
from auditor.model.recipe import blocked
from auditor.readers.python.frames.arguments import with_unread_rows
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import starting_frame
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.values import Function, Value

_TABLE = re.compile(r"(?i)(.*_)?(df|data|frame|dataframe|table|panel|dataset)(_.*)?")
_OF_TABLES = {"assign", "columns", "groupby", "merge", "query", "set_index"}


def call_functions(at: Call) -> None:
    """Follow the file's functions that nothing in it calls or names."""
    evaluator, source = at.evaluator, at.scope.source
    nodes = ast.walk(ast.parse(source.text))
    mentions = Counter(getattr(node, "id", None) or getattr(node, "attr", None) for node in nodes)
    for node, function in list(evaluator.callbacks.defined.items()):
        if function.scope.source is not source or not isinstance(node, ast.FunctionDef):
            continue
        if node in evaluator.callbacks.called or mentions[node.name] or node.name.startswith("__"):
            continue
        # The line of the `def` alone, so that a comment there speaks for it.
        header = ast.Pass(lineno=node.lineno, end_lineno=node.lineno, col_offset=0, end_col_offset=0)
        here = Call(evaluator, at.scope, Site(source, header))
        unknown = Unknown(f"nothing here calls `{node.name}`, so what it is given is not known", here.site)
        branches: list[Callable[[], None]] = [partial(_call, function, unknown, here), lambda: None]
        evaluator.either(branches, unknown)


def _call(function: Function, unknown: Unknown, at: Call) -> None:
    owner: list[Value] = []
    if function.owner and function.binding == "classmethod":
        owner = [function.owner]
    elif function.owner and function.binding != "staticmethod":
        constructor = function.owner.attributes.get("__init__")
        arguments = _arguments(constructor, 1, unknown, at) if isinstance(constructor, Function) else {}
        owner = [at.run(function.owner, **arguments)]
    at.run(function, *owner, **_arguments(function, len(owner), unknown, at))


def _arguments(function: Function, skipped: int, unknown: Unknown, at: Call) -> dict[str, Value]:
    """A table for each parameter that stands for one, and nothing known for any other that has no default."""
    arguments: dict[str, Value] = {}
    for parameter in [*function.node.args.args, *function.node.args.kwonlyargs][skipped:]:
        is_table = (
            "DataFrame" in ast.unparse(parameter.annotation)
            if parameter.annotation
            else _TABLE.fullmatch(parameter.arg) or _is_used_as_table(parameter.arg, function)
        )
        if is_table and function.defaults.get(parameter.arg) is None:
            origin = at.context.origin(parameter.arg, blocked(at.site, f"the argument {parameter.arg}"), at.site)
            state = starting_frame(origin)
            arguments[parameter.arg] = Frame(with_unread_rows(state, unknown))
        elif parameter.arg not in function.defaults:
            arguments[parameter.arg] = unknown
    return arguments


def _is_used_as_table(name: str, function: Function) -> bool:
    for node in ast.walk(function.node):
        match node:
            case ast.Attribute(value=ast.Name(id=owner), attr=member) if owner == name and member in _OF_TABLES:
                return True
            case ast.keyword(arg="data", value=ast.Name(id=given)) if given == name:
                return True
            case ast.Subscript(value=ast.Name(id=owner), slice=key) if owner == name and _lists_names(key, function):
                return True
    return False


def _lists_names(key: ast.expr, function: Function) -> bool:
    return isinstance(key, ast.List) or (isinstance(key, ast.Name) and isinstance(function.scope.find(key.id), list))
