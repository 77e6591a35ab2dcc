"""Which statements may bear on some fits, told by names alone. It spares work, and decides nothing."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

_CHANGE_IN_PLACE = {"append", "extend", "add", "update", "insert", "setdefault", "remove", "drop", "dropna", "fillna"}


def names_in(node: ast.AST) -> set[str]:
    """The variables and attributes that some code mentions."""
    found = (getattr(each, "id", None) or getattr(each, "attr", None) for each in ast.walk(node))
    return set(filter(None, found))


def with_locals_apart(module: ast.Module) -> ast.Module:
    """The same tree, in which each function's own variables have names that no other's have."""
    functions = [each for each in ast.walk(module) if isinstance(each, ast.FunctionDef)]
    for function in reversed(functions):
        names = [each for each in ast.walk(function) if isinstance(each, ast.Name)]
        own = {each.id for each in names if isinstance(each.ctx, ast.Store)} | {each.arg for each in function.args.args}
        for name in (each for each in names if each.id in own - {"self"}):
            name.id += f" in {function.name}"
        for parameter in function.args.args:
            parameter.arg += f" in {function.name}"
    return module


def _root(node: ast.expr) -> Iterator[str]:
    """The variable that a store changes. An object's attribute counts as one."""
    match node:
        case ast.Name(id=name):
            yield name
        case ast.Attribute(value=ast.Name(id="self"), attr=name):
            yield name
        case ast.Attribute(value=owner) | ast.Subscript(value=owner) | ast.Starred(value=owner):
            yield from _root(owner)
        case ast.Tuple(elts=parts) | ast.List(elts=parts):
            yield from (name for part in parts for name in _root(part))


def _written(statement: ast.stmt, function: str) -> set[str]:
    match statement:
        case ast.Assign(targets=targets):
            return {name for target in targets for name in _root(target)}
        case ast.AugAssign(target=target) | ast.AnnAssign(target=target):
            return set(_root(target))
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method))) if method in _CHANGE_IN_PLACE:
            return set(_root(owner))
        case ast.Return():
            return {function}
    return set()


class Relevance:
    """The names that lead to the `seeds`, through assignments, conditions, calls and returns, in any order."""

    def __init__(self, modules: Sequence[ast.Module], seeds: Iterable[str]) -> None:
        self._needs: dict[str, set[str]] = defaultdict(set)
        self._writes: dict[ast.stmt, set[str]] = {}
        for module in modules:
            self._note(module.body, "", set())
        self._note_arguments([node for module in modules for node in ast.walk(module)])
        self._names, pending = set[str](), list(seeds)
        while pending:
            if (name := pending.pop()) not in self._names:
                self._names.add(name)
                pending += self._needs[name]

    def _note(self, body: list[ast.stmt], function: str, conditions: set[str]) -> set[str]:
        """Gives all that the block writes."""
        for statement in body:
            written = _written(statement, function)
            for name in written:
                self._needs[name] |= names_in(statement) | conditions
            header = getattr(statement, "iter", None) or getattr(statement, "test", None)
            tested = conditions | names_in(header) if header else conditions
            for name in _root(statement.target) if isinstance(statement, ast.For) else ():
                self._needs[name] |= tested
            inside = statement.name if isinstance(statement, ast.FunctionDef) else function
            for holder in (statement, *getattr(statement, "handlers", ())):
                for part in ("body", "orelse", "finalbody"):
                    written |= self._note(getattr(holder, part, []), inside, tested)
            self._writes[statement] = written
        return {name for statement in body for name in self._writes[statement]}

    def _note_arguments(self, nodes: list[ast.AST]) -> None:
        parameters = {node.name: node.args.args for node in nodes if isinstance(node, ast.FunctionDef)}
        for call in (node for node in nodes if isinstance(node, ast.Call)):
            name = getattr(call.func, "id", None) or getattr(call.func, "attr", "")
            for parameter in parameters.get(name, ()):
                self._needs[parameter.arg] |= {
                    name for given in (*call.args, *call.keywords) for name in names_in(given)
                }

    def bears_on_fits(self, statement: ast.stmt) -> bool:
        """Whether it, or any statement inside it, writes one of those names."""
        return not self._names.isdisjoint(self._writes.get(statement, ()))
