"""Reading a function of one row as a `RowExpression`. Whatever is the same in every row is left to the evaluator."""

import ast
import builtins
import copy
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

from auditor.model.lineage import Unreadable
from auditor.model.operations import operation, signature
from auditor.model.row_expression import ON_ONE_VALUE, RowExpression, expressions_in
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.builtin_functions import require_quick_pattern
from auditor.readers.python.interpreter.objects import bound_arguments
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import OPERATORS
from auditor.readers.python.interpreter.values import Function, Library, Partial, Scope, Value, is_plain
from auditor.records import record

_MOST_EXPRESSIONS = 2000
_DEEPEST = 150
_TYPES = {f"builtins.{name}" for name in ("str", "int", "float", "bool", "list", "tuple", "dict")}
# As an attribute of a row, these are not its columns.
_OF_A_ROW = {"name", "index", "values", "size", "shape", "count", "rank", "mode", "min", "max", "mean", "sum", "Index"}
_NEW_EACH_TIME = {"pop", "popitem", "setdefault", "readline"}
_SKIP_GAPS = ("sum", "mean", "min", "max")
_RAISES = RowExpression("raise")

Names = dict[str, Value]
Next = Callable[[Names], Value]


@record
class Row:
    """A row of a frame."""

    cell: Callable[[Hashable], RowExpression]
    names: Callable[[], list[Hashable]]

    def cells(self) -> list[Value]:
        return list(map(self.cell, self.names()))


@dataclass(frozen=True)
class _Place:
    """Where each way out of a statement leads."""

    outer: Scope
    onward: Next = lambda _: None
    next_turn: Next | None = None
    after_loop: Next | None = None
    handlers: tuple[tuple[tuple[str, ...], Next], ...] = ()


class RowFunctions:
    """Raises `Unreadable` for a function that does more than compute a value."""

    def __init__(self, at: Call, outside: Callable[[Value], RowExpression]) -> None:
        """`outside` gives the expression for a value that is neither plain nor of the row."""
        self._at, self._outside = at, outside
        self._made = self._depth = 0

    def called(self, callee: Value, args: Sequence[Value], kwargs: Names) -> Value:
        """What a call gives."""
        if isinstance(callee, Partial):
            return self.called(callee.function, [*callee.args, *args], callee.kwargs | kwargs)
        if isinstance(callee, Library):
            if len(args) == 1 and isinstance(row := args[0], Row) and not kwargs:
                package, _, name = callee.name.partition(".")
                if name in _SKIP_GAPS:
                    # numpy calls the row's own method.
                    return self._make(f"numpy.nan{name}" if package == "numpy" else callee.name, row.cells())
            if callee.name == "builtins.round" and "ndigits" in kwargs:
                args, kwargs = [*args, kwargs["ndigits"]], {}
            return replace(self._of_library(callee.name, list(args), kwargs), options=self.operand(kwargs))
        if not isinstance(callee, Function) or callee.wrapped:
            raise self._refusal()
        self._at.evaluator.callbacks.called.add(callee.node)
        names, node = bound_arguments(callee, self._at.given(*args, **kwargs)), callee.node
        body: list[ast.stmt] = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
        return self._block(body, names, _Place(callee.scope))

    def of_block(self, body: list[ast.stmt], names: Names, scope: Scope) -> Value:
        """What some statements return."""
        return self._block(body, names, _Place(scope))

    def _refusal(self) -> Unreadable:
        return Unreadable("does more to each row than compute a value")

    def _make(self, name: str, *args: Value) -> RowExpression:
        self._made += 1
        if self._made > _MOST_EXPRESSIONS:
            raise self._refusal()
        return RowExpression(name, tuple(map(self.operand, args)))

    def operand(self, value: Value) -> Any:
        """A value as an expression holds it."""
        self._at.evaluator.spend()
        value = self._at.known(value)
        if isinstance(value, list | tuple):
            return (list if isinstance(value, list) else tuple)(map(self.operand, value))
        if isinstance(value, Library) and value.name in _TYPES:
            return RowExpression("type", (value.name.removeprefix("builtins."),))
        if isinstance(value, str):
            return str(value)
        if isinstance(value, dict) and is_plain(value):
            return {self.operand(key): self.operand(part) for key, part in value.items()}
        if isinstance(value, RowExpression) or is_plain(value):
            return copy.copy(value) if isinstance(value, set) else value
        return self._outside(value)

    def _block(self, body: Sequence[ast.stmt], names: Names, place: _Place) -> Value:
        self._at.evaluator.spend()
        self._depth += 1
        if self._depth > _DEEPEST:
            raise self._refusal()
        try:
            if not body:
                return place.onward(names)
            return self._statement(body[0], names, replace(place, onward=lambda n: self._block(body[1:], n, place)))
        finally:
            self._depth -= 1

    def _statement(self, node: ast.stmt, names: Names, place: _Place) -> Value:
        def then(part: ast.expr, use: Callable[[Value], Value]) -> Value:
            value = self._value(part, names, place.outer)
            result = use(value)
            for errors, handle in reversed(place.handlers) if any(expressions_in(value)) else ():
                result = self._make("if", self._make("raises", value, errors), handle(names), result)
            return result

        match node:
            case ast.Return(value=part):
                return then(part, lambda value: value) if part else None
            case ast.Assign(targets=[target], value=part) | ast.AnnAssign(target=target, value=ast.expr() as part):
                return then(part, lambda value: place.onward(self.bound(target, value, names)))
            case ast.AugAssign(target=ast.Name(id=name) as target) if not isinstance(
                names.get(name, []), list | dict | set
            ):
                return self._statement(ast.Assign([target], ast.BinOp(target, node.op, node.value)), names, place)
            case ast.If():
                return then(node.test, lambda test: self._if(test, node, names, place))
            case ast.For(orelse=[]):
                return self._for(ops.elements(self._value(node.iter, names, place.outer), self._at), node, names, place)
            case ast.Try(finalbody=[]):
                return self._try(node, names, place)
            case ast.Continue() if place.next_turn:
                return place.next_turn(names)
            case ast.Break() if place.after_loop:
                return place.after_loop(names)
            case ast.Raise() if not place.handlers:
                return _RAISES
            case ast.Pass() | ast.Expr(value=ast.Constant() | ast.Call(func=ast.Name(id="print"))):
                return place.onward(names)
        raise self._refusal()

    def bound(self, target: ast.expr, value: Value, names: Names) -> Names:
        """The names after an assignment."""
        if isinstance(target, ast.Name):
            return names | {target.id: value}
        if not (isinstance(target, ast.Tuple) and isinstance(value, list | tuple) and len(value) == len(target.elts)):
            raise self._refusal()
        for part, member in zip(target.elts, value, strict=True):
            names = self.bound(part, member, names)
        return names

    def _if(self, test: Value, node: ast.If, names: Names, place: _Place) -> Value:
        if not isinstance(test, RowExpression):
            return self._block(node.body if ops.truth(test, self._at) else node.orelse, names, place)
        leaves = any(
            isinstance(part, ast.Return | ast.Raise | ast.Break | ast.Continue | ast.Try) for part in ast.walk(node)
        )
        if leaves or place.handlers:
            return self._make("if", test, *(self._block(body, names, place) for body in (node.body, node.orelse)))
        # Joining the branches here keeps a run of such statements from doubling the rest each time.
        ends: list[Any] = [self._block(body, names, _Place(place.outer, dict)) for body in (node.body, node.orelse)]
        values = {name: [end.get(name, _RAISES) for end in ends] for name in ends[0] | ends[1]}
        return place.onward({name: a if a is b else self._make("if", test, a, b) for name, (a, b) in values.items()})

    def _for(self, values: list[Value], node: ast.For, names: Names, place: _Place) -> Value:
        def rest(names: Names) -> Value:
            return self._for(values[1:], node, names, place)

        if not values:
            return place.onward(names)
        turn = replace(place, onward=rest, next_turn=rest, after_loop=place.onward)
        return self._block(node.body, self.bound(node.target, values[0], names), turn)

    def _try(self, node: ast.Try, names: Names, place: _Place) -> Value:
        def clause(handler: ast.ExceptHandler) -> tuple[tuple[str, ...], Next]:
            kinds = (
                handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type or ast.Name("Exception")]
            )
            errors = tuple(ast.unparse(kind).replace("BaseException", "Exception") for kind in kinds)
            if not all(isinstance(getattr(builtins, error, None), type) for error in errors):
                raise self._refusal()
            return errors, lambda known: self._block(handler.body, known, place)

        handlers = (*map(clause, node.handlers), *place.handlers)
        inside = replace(place, handlers=handlers, onward=lambda known: self._block(node.orelse, known, place))
        return self._block(node.body, names, inside)

    def _value(self, node: ast.expr, names: Names, outer: Scope) -> Value:
        def value_of(part: ast.expr) -> Value:
            return self._value(part, names, outer)

        def either(name: str, first: Value, rest: Callable[[], Value]) -> Value:
            if isinstance(first, RowExpression):
                return self._make(name, first, rest())
            return rest() if ops.truth(first, self._at) == (name == "and") else first

        parts = list(ast.walk(node))
        if any(isinstance(part, ast.NamedExpr) or getattr(part, "attr", None) in _NEW_EACH_TIME for part in parts):
            raise self._refusal()
        here = Scope(outer.source, outer, dict(names))
        if not any(_may_differ_by_row(part, here) for part in parts):
            return self._at.known(self._at.evaluator.evaluate(node, here))
        match node:
            case ast.Name(id=name):
                return names[name]
            case ast.Tuple(elts=members) | ast.List(elts=members):
                return (list if isinstance(node, ast.List) else tuple)(map(value_of, members))
            case ast.BinOp(left=left, op=operator, right=right) if not isinstance(operator, ast.LShift | ast.RShift):
                return self._of_library(f"operator.{OPERATORS[type(operator)]}", [value_of(left), value_of(right)], {})
            case ast.UnaryOp(op=operator, operand=part):
                return self._make(f"operator.{OPERATORS.get(type(operator), 'not_')}", value_of(part))
            case ast.BoolOp(op=operator, values=[first, *others]):
                rest = ast.BoolOp(operator, others) if len(others) > 1 else others[0]
                return either("and" if isinstance(operator, ast.And) else "or", value_of(first), lambda: value_of(rest))
            case ast.Compare(left=left, ops=[comparison], comparators=[right]):
                return self._compared(comparison, value_of(left), value_of(right))
            case ast.Compare(left=left, ops=[comparison, *later], comparators=[right, *others]):
                first_test = value_of(ast.Compare(left, [comparison], [right]))
                return either("and", first_test, lambda: value_of(ast.Compare(right, later, others)))
            case ast.IfExp(test=condition, body=body, orelse=orelse):
                if isinstance(test := value_of(condition), RowExpression):
                    return self._make("if", test, value_of(body), value_of(orelse))
                return value_of(body if ops.truth(test, self._at) else orelse)
            case ast.Subscript(value=owner, slice=key):
                return self._item(value_of(owner), value_of(key))
            case ast.Attribute(value=owner, attr=name):
                return self._attribute(value_of(owner), name)
            case ast.Call():
                return self._call(node, value_of)
            case ast.JoinedStr(values=pieces):
                return reduce(lambda text, piece: self._make("operator.add", text, piece), map(value_of, pieces))
            case ast.FormattedValue(value=part, conversion=-1, format_spec=form):
                spelling = value_of(form) if form else ""
                if isinstance(spelling, str) and not re.search(r"\d{3}", spelling):
                    return self._make("builtins.format", value_of(part), spelling)
            case ast.ListComp(generators=[clause]) | ast.GeneratorExp(generators=[clause]) if not clause.ifs:
                values = ops.elements(value_of(clause.iter), self._at)
                return [self._value(node.elt, self.bound(clause.target, each, names), outer) for each in values]
        raise self._refusal()

    def _compared(self, comparison: ast.cmpop, left: Value, right: Value) -> Value:
        if isinstance(comparison, ast.In | ast.NotIn):
            test = self._make("operator.contains", self._without_nan(right), left)
            return test if isinstance(comparison, ast.In) else self._make("operator.not_", test)
        if isinstance(comparison, ast.Is | ast.IsNot) and not isinstance(right, bool | Library | None):
            raise self._refusal()
        return self._make(f"operator.{OPERATORS[type(comparison)]}", left, right)

    def _without_nan(self, members: Value) -> Value:
        """Python finds a NaN among others only if it is the very same object."""
        if isinstance(members, list | tuple | set | dict) and any(each != each for each in members):
            raise self._refusal()
        return members

    def _item(self, owner: Value, key: Value) -> Value:
        if isinstance(owner, Row) and isinstance(key, list):
            return Row(owner.cell, lambda: self._at.given(key).names(0))
        if isinstance(owner, Row):
            return owner.cell(self._at.given(key).text(0))
        if isinstance(owner, list | tuple) and is_plain(key):
            return ops.item(owner, key, self._at)
        return self._make("operator.getitem", self._without_nan(owner), key)

    def _attribute(self, owner: Value, name: str) -> Value:
        if isinstance(owner, Row) and name not in _OF_A_ROW:
            return owner.cell(name)
        if f"@{name}" not in ON_ONE_VALUE:
            raise self._refusal()
        return self._make(f"@{name}", owner)

    def _call(self, node: ast.Call, value_of: Callable[[ast.expr], Value]) -> Value:
        args = [value_of(part) for part in node.args]
        kwargs = {str(word.arg): value_of(word.value) for word in node.keywords}
        if "None" in kwargs:
            raise self._refusal()
        if isinstance(node.func, ast.Attribute):
            owner, name = value_of(node.func.value), node.func.attr
            if isinstance(owner, Row) and name in _SKIP_GAPS and not (args or kwargs):
                return self._make(f"numpy.nan{name}", owner.cells())
            if isinstance(owner, Row) and name == "get" and args and not kwargs:
                return self._item(owner, args[0]) if args[0] in owner.names() else [*args, None][1]
            if isinstance(owner, RowExpression | dict | list | tuple | str):
                if kwargs or f".{name}" not in ON_ONE_VALUE:
                    raise self._refusal()
                return self._make(f".{name}", self._without_nan(owner), *args)
        return self.called(value_of(node.func), args, kwargs)

    def _of_library(self, name: str, args: list[Value], options: Names) -> RowExpression:
        if not is_plain(options) or (options and not operation(name)):
            raise self._refusal()
        name = name.removeprefix("builtins.str") if name.startswith("builtins.str.") else name
        if name.startswith("re."):
            require_quick_pattern(self._at.given(*args).text(0), (), self._at)
        if name == "builtins.format" or (name == "builtins.round" and args[1:] and args[1] not in range(-20, 21)):
            raise self._refusal()
        if name not in ON_ONE_VALUE or options:
            listed = name.replace("math.", "numpy.")
            row = operation(listed)
            if not (row and (row.row_wise or name in ON_ONE_VALUE)) or signature(listed).unlisted(args, options):
                raise self._refusal()
        return self._make(name, *args)


def _may_differ_by_row(node: ast.AST, scope: Scope) -> bool:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
        # The script's own function may keep a count.
        return node.func.id == "next" or isinstance(scope.find(node.func.id), Function | Partial)
    return isinstance(node, ast.Name) and _is_of_row(scope.names.get(node.id))


def _is_of_row(value: Value) -> bool:
    return isinstance(value, Row | RowExpression) or (isinstance(value, list | tuple) and any(map(_is_of_row, value)))
