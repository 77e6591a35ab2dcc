"""A script's syntax trees, indexed so that a value can be followed from where it is made to where it is used."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator

from auditor.model.places import Place, Site, Source

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


class Program:
    """A script with its modules. Order is ignored: a variable may hold whatever is assigned to it anywhere."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.parent: dict[ast.AST, ast.AST] = {}
        self.trees: dict[Source, ast.Module] = {}
        self._locals: dict[ast.AST, set[str]] = {}
        self._calls: dict[str, list[ast.Call]] = defaultdict(list)
        self._functions: dict[str, list[Function]] = defaultdict(list)
        self._uses: dict[Hashable, list[ast.expr]] = defaultdict(list)
        self._values: dict[Hashable, list[ast.expr]] = defaultdict(list)
        for source in sources:
            with warnings.catch_warnings(action="ignore"):
                self.trees[source] = ast.parse(source.text)
        nodes = [node for tree in self.trees.values() for node in ast.walk(tree)]
        for node in nodes:
            self.parent |= dict.fromkeys(ast.iter_child_nodes(node), node)
            if isinstance(node, Function):
                self._locals[node] = _bound_in(node)
                self._functions[self._name_of(node)].append(node)
        for node in nodes:
            self._index(node)

    def _index(self, node: ast.AST) -> None:
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load):
            self._uses[self._variable(node)].append(node)
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            for target in targets_of(node):
                self._values[self._variable(target)].append(node.value)
        elif isinstance(node, ast.Call):
            self._calls[called(node)].append(node)
            for argument in arguments_of(node):
                for parameter in self.parameters(node, argument):
                    self._values[self._variable(parameter)].append(argument)

    def _name_of(self, function: Function) -> str:
        if not isinstance(function, ast.Lambda):
            return function.name
        holder = self.parent[function]
        return ast.unparse(holder.targets[0]) if isinstance(holder, ast.Assign) else "<lambda>"

    def _variable(self, node: ast.AST) -> Hashable:
        """An attribute is one variable, whichever object it is on."""
        if isinstance(node, ast.Attribute):
            return f".{node.attr}"
        if not isinstance(node, ast.Name | ast.arg):
            return node
        name = node.id if isinstance(node, ast.Name) else node.arg
        return next((each for each in self.above(node) if name in self._locals.get(each, ())), None), name

    def above(self, node: ast.AST) -> Iterator[ast.AST]:
        """The nodes that hold this one, from the inside out."""
        while node in self.parent:
            node = self.parent[node]
            yield node

    def at(self, site: Site) -> list[ast.expr]:
        """The expression that a reader's site stands for, if it is in these sources."""
        tree = self.trees.get(site.source)
        nodes = ast.walk(tree) if tree and site.node else ()
        return [each for each in nodes if isinstance(each, ast.expr) and _extent(each) == _extent(site.node)]

    def place(self, node: ast.expr) -> Place:
        """Where the node is in its file."""
        *_, root = self.above(node)
        return next(Site(source, node).place for source, tree in self.trees.items() if tree is root)

    def uses(self, target: ast.AST) -> list[ast.expr]:
        """Each reading of the variable that a target or a parameter binds."""
        variable = self._variable(target)
        if isinstance(target, ast.Name) and variable == (None, target.id):
            modules = {source.path.stem for source in self.trees if source.path}
            dotted = (each for each in self._uses[f".{target.id}"] if ast.unparse(each).split(".")[-2] in modules)
            return [*self._uses[variable], *dotted]
        return self._uses[variable]

    def values(self, node: ast.expr, depth: int = 4) -> list[ast.expr]:
        """What an expression may stand for: a variable's assigned values, or else itself."""
        assigned = self._values[self._variable(node)] if depth and isinstance(node, ast.Name | ast.Attribute) else []
        return [value for each in assigned for value in self.values(each, depth - 1)] or [node]

    def is_own(self, call: ast.Call) -> bool:
        """Whether the program defines a function of the called name."""
        return bool(self._functions.get(called(call)))

    def parameters(self, call: ast.Call, argument: ast.expr) -> Iterator[ast.arg]:
        """The parameters of the program's own functions that the argument may go to."""
        keyword = next((each.arg for each in call.keywords if each.value is argument), None)
        for function in self._functions.get(called(call), ()):
            names = [each for each in (*function.args.posonlyargs, *function.args.args) if each.arg != "self"]
            if argument in call.args:
                position = call.args.index(argument)
                yield from names[position : position + 1] or filter(None, [function.args.vararg])
            else:
                yield from (each for each in (*names, *function.args.kwonlyargs) if each.arg == keyword)

    def callers(self, node: ast.AST) -> list[ast.Call]:
        """The calls of the function that the node stands in."""
        function = next((each for each in self.above(node) if isinstance(each, Function)), None)
        return self._calls[self._name_of(function)] if function else []


def called(call: ast.Call) -> str:
    """The last part of the called name."""
    return call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")


def arguments_of(call: ast.Call) -> list[ast.expr]:
    """Both those by position and those by keyword."""
    return [*call.args, *(each.value for each in call.keywords)]


def targets_of(node: ast.AST) -> list[ast.expr]:
    """What a statement or a clause assigns to."""
    if isinstance(node, ast.Assign):
        return node.targets
    binds = isinstance(node, ast.AnnAssign | ast.AugAssign | ast.NamedExpr | ast.For | ast.comprehension)
    return [node.target] if binds else []  # type: ignore[attr-defined]


def _bound_in(function: Function) -> set[str]:
    nodes = list(ast.walk(function))
    names = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    names |= {each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)}
    return names.difference(*(each.names for each in nodes if isinstance(each, ast.Global | ast.Nonlocal)))


def _extent(node: ast.AST) -> tuple[object, ...]:
    return type(node), *(getattr(node, key, None) for key in ("lineno", "col_offset", "end_lineno", "end_col_offset"))
