"""Following the body of a matching loop once, for all its turns."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

from auditor.readers.python.frames.elementwise import as_array
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.matching.operations import Operations, is_of_match
from auditor.readers.python.frames.matching.search import as_pool
from auditor.readers.python.frames.matching.values import (
    BY_TURN,
    Assumed,
    Distance,
    Each,
    Few,
    Pool,
    Taken,
    refusal,
)
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.objects import bound_arguments
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import OPERATORS
from auditor.readers.python.interpreter.values import MISSING, Function, Library, Scope, Value, contents

_DEEPEST = 5
_MATRICES = (".cdist", ".pairwise_distances", ".euclidean_distances")
SPOILED = Taken(None)
"""What a name holds when its value depends on an earlier turn, or on a branch."""


class Entry(NamedTuple):
    """What each turn that meets some conditions adds to a list or a total."""

    value: Value
    conditions: tuple[Each | Assumed, ...]


class Turn:
    """Raises `Unreadable` for a body that does anything but match rows and note the results."""

    def __init__(self, at: Call) -> None:
        self._at, self.operations = at, Operations(at)
        self._scope, self._depth = at.scope, 0
        self.names: dict[str, Value] = {}
        self.conditions: tuple[Each | Assumed, ...] = ()
        self.appended: dict[str, list[Entry]] = {}
        self.totals: dict[str, list[Entry]] = {}
        self.cells: dict[tuple[Frame, str], Entry] = {}
        """The columns that the turns fill, each in its own row."""
        self.own_label: Value = MISSING
        self.has_met_match = False

    def bind(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(id=name):
                self.names[name] = value
            case ast.Tuple(elts=targets) if isinstance(value, tuple) and len(value) == len(targets):
                for part, member in zip(targets, value, strict=True):
                    self.bind(part, member)
            case ast.Subscript(value=ast.Name(id=name) as owner, slice=key) if isinstance(value, Distance):
                pool, column = as_pool(self.value(owner)), self._at.given(self.value(key)).text(0)
                if pool.state.rows.identity is not value.pool.state.rows.identity:
                    raise refusal()
                self.names[name] = replace(pool, distances={**pool.distances, column: value})
            case ast.Subscript(value=ast.Name(id=name), slice=key) if (
                isinstance(held := self.names.get(name), Taken)
                and isinstance(held.container, dict)
                and self.value(key) is self.own_label
            ):
                self.appended.setdefault(name, []).append(Entry((self.own_label, value), self.conditions))
            case ast.Subscript(
                value=ast.Attribute(value=owner, attr="loc" | "at"),
                slice=ast.Tuple(elts=[label, ast.Constant(value=str(column))]),
            ) if self.value(label) is self.own_label and isinstance(frame := self.value(owner), Frame):
                if (frame, column) in self.cells:
                    raise refusal()
                self.cells[frame, column] = Entry(value, self.conditions)
            case _:
                raise refusal()

    def block(self, body: Sequence[ast.stmt]) -> bool:
        """Whether the turn goes on after these statements."""
        return all(map(self._statement, body))

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign(
                targets=[ast.Name(id=name)], value=ast.Call(func=ast.Attribute(value=ast.Name(id=old), attr="drop"))
            ) if name == old:
                self._use_up(name, node.value)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="drop"))):
                self._use_up(name, node.value)
            case ast.Assign(targets=[target], value=part):
                self.bind(target, self.value(part))
            case ast.AugAssign(target=ast.Name(id=name), op=ast.Add(), value=part) if self.names[name] is SPOILED:
                self.totals.setdefault(name, []).append(Entry(self.value(part), self.conditions))
            case ast.Expr(
                value=ast.Call(
                    func=ast.Attribute(value=ast.Name(id=name), attr="append" | "add" | "extend" as how), args=[part]
                )
            ) if isinstance(held := self.names.get(name), Taken) and held is not SPOILED:
                values = _members(self.value(part)) if how == "extend" else [self.value(part)]
                self.appended.setdefault(name, []).extend(Entry(value, self.conditions) for value in values)
            case ast.If():
                return self._if(node)
            case ast.For(body=[ast.If(body=[*_, ast.Break()], orelse=[]) as first_fit], orelse=[]):
                # Of the neighbours in order, the first that will do is taken to be the nearest.
                self.bind(node.target, self._first(node.iter))
                return self._if(ast.If(first_fit.test, first_fit.body[:-1], []), only_of_pool=True)
            case ast.Continue():
                return False
            case ast.Break() if self.is_hypothetical(self.conditions):
                return False
            case ast.Pass() | ast.Expr(value=ast.Constant() | ast.Call(func=ast.Name(id="print"))):
                pass
            case _:
                raise refusal()
        return True

    @staticmethod
    def is_hypothetical(conditions: Sequence[Each | Assumed]) -> bool:
        """Whether they hold only once the candidates have run out."""
        return any(isinstance(each, Assumed) and not each.holds for each in conditions)

    def _first(self, node: ast.expr) -> Value:
        match node:
            case ast.Call(func=ast.Name(id="zip"), args=parts, keywords=[]):
                return tuple(map(self._first, parts))
        return self.operations.item(self.value(node), 0)

    def _use_up(self, name: str, call: ast.expr) -> None:
        """The match leaves the pool."""
        assert isinstance(call, ast.Call)
        options = {word.arg: word.value for word in call.keywords if word.arg not in ("inplace", "errors")}
        labels = [self.value(part) for part in (*call.args, *options.values())]
        label = labels[0].first if labels and isinstance(labels[0], Few) else labels[0]
        is_match = isinstance(label, Each) and label.state.logic == ("index", ()) and is_of_match(label.state)
        if not (is_match and len(labels) == 1 and options.keys() <= {"index"} and isinstance(self.names[name], Pool)):
            raise refusal()
        self.operations.search.uses_up = True
        self.names[name] = SPOILED

    def _if(self, node: ast.If, *, only_of_pool: bool = False) -> bool:
        test = self.value(node.test)
        if not _differs(test) and not only_of_pool:
            return self.block(node.body if ops.truth(test, self._at) else node.orelse)
        test = self.operations.truth(test)
        if only_of_pool and isinstance(test, Each) and not is_of_match(test.state):
            raise refusal()
        names, before, ends = self.names, self.conditions, []
        for body, condition in ((node.body, test), (node.orelse, self.operations.operator("not_", test))):
            self.names, self.conditions = dict(names), (*before, self.operations.truth(condition))
            if self.block(body):
                ends.append((self.names, self.conditions))
        if len(ends) == 1:
            self.names, self.conditions = ends[0]
        elif ends:
            (first, _), (second, _) = ends
            self.names = {key: first[key] if first.get(key) is second.get(key) else SPOILED for key in first | second}
            # Where a branch let only some turns go on, nothing more may be noted.
            is_whole = all(len(conditions) == len(before) + 1 for _, conditions in ends)
            self.conditions = before if is_whole else (*before, Assumed(False))
        return bool(ends)

    def value(self, node: ast.expr) -> Value:
        at, operations = self._at, self.operations
        at.evaluator.spend()
        if not any(isinstance(part, ast.Name) and part.id in self.names for part in ast.walk(node)):
            return at.known(at.evaluator.evaluate(node, self._scope))
        match node:
            case ast.Name(id=name) if self.names[name] is not SPOILED:
                return self.names[name]
            case ast.Tuple(elts=parts) | ast.List(elts=parts):
                return (tuple if isinstance(node, ast.Tuple) else list)(map(self.value, parts))
            case ast.Dict(keys=keys, values=parts) if all(keys):
                return {at.plain(self.value(k)): self.value(v) for k, v in zip(filter(None, keys), parts, strict=True)}
        if not any(isinstance(part, ast.Name) and _differs(self.names.get(part.id)) for part in ast.walk(node)):
            return at.known(at.evaluator.evaluate(node, Scope(self._scope.source, self._scope, dict(self.names))))
        match node:
            case ast.BinOp(left=left, op=operator, right=right):
                return operations.operator(OPERATORS[type(operator)], self.value(left), self.value(right))
            case ast.UnaryOp(op=operator, operand=part):
                return operations.operator(OPERATORS.get(type(operator), "not_"), self.value(part))
            case ast.BoolOp(op=operator, values=parts):
                join = partial(operations.operator, "and_" if isinstance(operator, ast.And) else "or_")
                tests: list[Value] = [operations.truth(self.value(part)) for part in parts]
                return reduce(join, tests)
            case ast.Compare(left=left, ops=[ast.In() | ast.NotIn() as test], comparators=[right]):
                is_in = operations.operator("contains", self.value(right), self.value(left))
                return is_in if isinstance(test, ast.In) else operations.operator("not_", is_in)
            case ast.Compare(left=left, ops=[test], comparators=[right]):
                return operations.operator(OPERATORS[type(test)], self.value(left), self.value(right))
            case ast.Attribute(value=owner, attr=name):
                return operations.attribute(self.value(owner), name)
            case ast.Subscript(value=owner, slice=key):
                return self._noted(operations.item(self.value(owner), self.value(key)))
            case ast.Call():
                return self._noted(self._call(node))
        raise refusal()

    def _noted(self, value: Value) -> Value:
        self.has_met_match = self.has_met_match or holds_match(value)
        return value

    def _call(self, node: ast.Call) -> Value:
        if not all(word.arg for word in node.keywords):
            raise refusal()
        args = [self.value(part) for part in node.args]
        call = self._at.given(*args, **{str(word.arg): self.value(word.value) for word in node.keywords})
        if isinstance(node.func, ast.Attribute) and not isinstance(owner := self.value(node.func.value), Library):
            if node.func.attr == "kneighbors" and args and not _differs(owner):
                return self._neighbours(owner, call)
            return self.operations.called(node.func.attr, owner, call)
        return self.called(self.value(node.func), call)

    def _neighbours(self, learner: Value, call: Call) -> Value:
        match call.args:
            case ([[Each(state)]] | [Each(state)] | Few(Each(state), 1), *others) if not _differs(others):
                found = ops.call_method(learner, "kneighbors", call.given(Frame(state), *others, **call.kwargs))
                arrays = [Few(Each(each.state)) for each in contents(found) if isinstance(each, Frame)]
                if arrays:
                    return tuple(arrays) if isinstance(found, tuple) else arrays[0]
        raise refusal()

    def called(self, callee: Value, call: Call) -> Value:
        """What a function of the script's own gives, or one of numpy's or Python's."""
        if isinstance(callee, Library) and callee.name.endswith(_MATRICES) and not call.kwargs:
            match call.args:
                case (Few(Each(own), 1) | [Each(own)] | [[Each(own)]], Frame() | Pool() as others):
                    pool = as_pool(others)
                    return Distance(replace(pool, state=as_array(pool.state, call)), own, "absolute")
        if isinstance(callee, Library) and callee.package in ("numpy", "builtins") and call.args:
            name = callee.name.rpartition(".")[2]
            return self.operations.called(name, call.args[0], call.given(*call.args[1:], **call.kwargs))
        if not isinstance(callee, Function) or callee.wrapped or self._depth == _DEEPEST:
            raise refusal()
        node, outside = callee.node, (self.names, self._scope, self._depth)
        *body, last = [ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body
        self.names, self._scope, self._depth = bound_arguments(callee, call), callee.scope, self._depth + 1
        is_pure = all(
            isinstance(each, ast.Assign) and isinstance(each.targets[0], ast.Name | ast.Tuple)
            for each in body
            if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        )
        if not (is_pure and isinstance(last, ast.Return) and last.value and self.block(body)):
            raise refusal()
        result = self.value(last.value)
        self.names, self._scope, self._depth = outside
        self._at.evaluator.callbacks.called.add(node)
        return result


def holds_match(value: Value) -> bool:
    """Whether some part of a value comes of a search for neighbours."""
    parts = (each.first if isinstance(each, Few) else each for each in contents(value))
    return any(isinstance(each, Each) and is_of_match(each.state) for each in parts)


def _differs(value: Value) -> bool:
    return value is not MISSING and any(isinstance(each, BY_TURN) for each in contents(value))


def _members(value: Value) -> list[Value]:
    if isinstance(value, Few) and value.count == 1:
        return [value.first]
    if isinstance(value, list | tuple):
        return list(value)
    raise refusal()
