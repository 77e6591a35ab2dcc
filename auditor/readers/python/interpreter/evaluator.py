"""Expressions. Whatever cannot be worked out becomes an Unknown that names its line."""

import ast
import builtins
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.places import Site, Source, built_from, located
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.comprehensions import comprehension
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import apply_operator, formatted
from auditor.readers.python.interpreter.undo_log import UndoLog, merged
from auditor.readers.python.interpreter.values import MISSING, Function, Halt, Instance, Library, OutOfBudget, Scope

if TYPE_CHECKING:
    from auditor.readers.python.interpreter.context import ReadContext
    from auditor.readers.python.runtime.trace import RunTrace

MAX_STEPS = 500_000
T = TypeVar("T")

OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.MatMult: "matmul",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.BitAnd: "and_",
    ast.BitOr: "or_",
    ast.BitXor: "xor",
    ast.Invert: "invert",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Is: "is_",
    ast.IsNot: "is_not",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
}
# What a mistaken call raises in real Python, and in the reader's stand-ins for it.
_MISTAKES = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, StopIteration, OSError)


class Evaluator:
    def __init__(self, context: "ReadContext") -> None:
        self.context = context
        self.undo_log = UndoLog()
        self.steps = 0
        self.calls: list[Site] = []
        self.modules: dict[Path, Instance] = {}
        self.import_folders: list[Path] = list(context.folders)
        self.sources: list[Source] = []
        self.statement: Site | None = None
        self.run_trace: RunTrace | None = None
        """What a run of the file showed, when the user asked for one."""
        self.watchers: list[Callable[[Any], None]] = []
        """Each is shown the value of every expression."""

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OutOfBudget

    def at(self, node: ast.AST, scope: Scope) -> Call:
        # A formula's or a query's own nodes have no place in the file.
        return Call(self, scope, getattr(node, "site", None) or Site(scope.source, node))

    def attempt(self, at: Call, operation: Callable[..., Any], *args: Any) -> Any:
        try:
            return operation(*args)
        except Unreadable as problem:
            return replace(at.unknown(problem.cause), root=problem.root) if problem.root else at.unknown(problem.cause)
        except _MISTAKES:
            return at.unknown(at.not_understood().cause)

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        self.spend()
        at = self.at(node, scope)
        value = self.undo_log.current(self.attempt(at, self._expression, node, at))
        if self.run_trace:
            value = self.run_trace.correct(value, at)
        for watcher in self.watchers:
            watcher(value)
        return value

    def decide(self, value: Any, at: Call) -> bool | Unknown:
        verdict: bool | Unknown = self.attempt(at, ops.truth, value, at)
        return verdict

    def either(self, branches: Sequence[Callable[[], T]], unknown: Unknown) -> list[T]:
        """Follow branches of which any one may run. Returns the results of those that do not halt."""
        results, changes = [], []
        for branch in branches:
            self.undo_log.open()
            try:
                results.append(branch())
                survives = True
            except Halt:
                survives = False
            finally:
                change = self.undo_log.close()
            if survives:
                changes.append(change)
            is_certain = branch is branches[-1] and survives and len(changes) == 1
            for container in change.mutated.values():
                if is_certain:
                    self.undo_log.mutating(container)
                else:
                    self.undo_log.invalidate(container, unknown)
        if not changes:
            raise Halt
        self.undo_log.join(changes, unknown)
        return results

    def repeatedly(self, body: Callable[[], T], unknown: Unknown) -> list[T | None]:
        """Follow a body that runs an unknown number of times. A first, silent pass finds what it changes."""
        branches: list[Callable[[], T | None]] = [body, lambda: None]
        fits = len(self.context.fits)
        self.either(branches, unknown)
        del self.context.fits[fits:]
        return self.either(branches, unknown)

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        at = self.at(target, scope)
        match target:
            case ast.Name(id=name):
                ops.named(value, name)
                self.undo_log.write(scope.outer.get(name, scope).names, name, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                self._unpack(targets, value, at)
            case ast.Attribute(value=owner, attr=name):
                self._change(at, ops.set_attribute, self.evaluate(owner, scope), name, value)
            case ast.Subscript(value=owner, slice=key):
                self._change(at, ops.set_item, self.evaluate(owner, scope), self.evaluate(key, scope), value)

    def _change(self, at: Call, operation: Callable[..., None], owner: Any, key: Any, value: Any) -> None:
        if failure := self.attempt(at, operation, owner, key, value, at):
            ops.invalidate(owner, failure, at)

    def _unpack(self, targets: list[ast.expr], value: Any, at: Call) -> None:
        values = self.attempt(at, ops.elements, value, at)
        star = next((index for index, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        if isinstance(values, list) and star is not None and len(values) >= len(targets) - 1:
            end = len(values) - (len(targets) - star - 1)
            values[star:end] = [values[star:end]]
        if not isinstance(values, list) or len(values) != len(targets):
            places = range(len(targets))
            values = [
                ops.unpacked(value, place, at) if star is None else ops.any_element(value, at) for place in places
            ]
        for target, part in zip(targets, values, strict=True):
            self.assign(target.value if isinstance(target, ast.Starred) else target, part, at.scope)

    def function(self, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
        positional = [*node.args.posonlyargs, *node.args.args]
        pairs = [
            *zip(reversed(positional), reversed(node.args.defaults), strict=False),
            *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True),
        ]
        return Function(node, scope, {arg.arg: self.evaluate(value, scope) for arg, value in pairs if value})

    def _expression(self, node: ast.expr, at: Call) -> Any:
        scope = at.scope

        def value_of(part: ast.expr | None) -> Any:
            return None if part is None else self.evaluate(part, scope)

        match node:
            case ast.Constant(value=constant):
                return located(constant, [(constant, at.site)]) if isinstance(constant, str) else constant
            case ast.Name(id=name):
                return self._name(name, scope)
            case ast.Attribute(value=owner, attr=name):
                return ops.attribute(value_of(owner), name, at)
            case ast.Subscript(value=owner, slice=key):
                return ops.item(value_of(owner), value_of(key), at)
            case ast.Call():
                return self._call(node, at)
            case ast.List(elts=parts):
                return self._spread(parts, at)
            case ast.Tuple(elts=parts):
                return tuple(ops.elements(self.undo_log.current(self._spread(parts, at)), at))
            case ast.Set(elts=parts):
                return set(at.known(self._spread(parts, at)))
            case ast.Dict(keys=keys, values=values):
                names = [value_of(key) if key else MISSING for key in keys]
                return self._mapping(list(zip(names, values, strict=True)), at)
            case ast.Slice(lower=lower, upper=upper, step=stride):
                return slice(value_of(lower), value_of(upper), value_of(stride))
            case ast.JoinedStr(values=parts):
                pieces = at.known([value_of(part) for part in parts])
                return built_from("".join(pieces), pieces)
            case ast.FormattedValue(value=part, conversion=conversion, format_spec=specification):
                return formatted(at.known(value_of(part)), conversion, at.known(value_of(specification)))
            case ast.BinOp(left=left, op=operator, right=right):
                return apply_operator(OPERATORS[type(operator)], (value_of(left), value_of(right)), at)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return not ops.truth(value_of(operand), at)
            case ast.UnaryOp(op=operator, operand=operand):
                return apply_operator(OPERATORS[type(operator)], (value_of(operand),), at)
            case ast.BoolOp(op=operator, values=parts):
                return self._short_circuit(parts, isinstance(operator, ast.Or), at)
            case ast.Compare():
                return self._compare(node, at)
            case ast.IfExp():
                return self._conditional(node, at)
            case ast.Lambda():
                return self.function(node, scope)
            case ast.NamedExpr(target=target, value=part):
                self.assign(target, value := value_of(part), scope)
                return value
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
                return comprehension(node, at)
            case ast.Yield(value=part) | ast.YieldFrom(value=part):
                return self._yield(value_of(part), isinstance(node, ast.YieldFrom), at)
        raise at.not_understood()

    def _name(self, name: str, scope: Scope) -> Any:
        value = scope.find(name)
        if value is not MISSING:
            return value
        if hasattr(builtins, name) or name in ("display", "get_ipython"):
            return Library(f"builtins.{name}")
        if (imported_whole := scope.find("*")) is not MISSING:
            return Library(f"{imported_whole.name}.{name}")
        raise Unreadable("is not defined in any file that was read")

    def _call(self, node: ast.Call, at: Call) -> Any:
        method = node.func if isinstance(node.func, ast.Attribute) else None
        callee = self.evaluate(method.value if method else node.func, at.scope)
        args = self._spread(node.args, at)
        kwargs = self._mapping([(word.arg or MISSING, word.value) for word in node.keywords], at)
        call = Call(self, at.scope, at.site, tuple(args), kwargs)
        if isinstance(unknown_rest := self.undo_log.current(args), Unknown):
            kwargs["**"] = unknown_rest
        return ops.call_method(callee, method.attr, call) if method else ops.invoke(callee, call)

    def _spread(self, parts: list[ast.expr], at: Call) -> list[Any]:
        """A display's or a call's elements. An unknown `*rest` becomes one unknown element."""
        values = []
        for part in parts:
            if isinstance(part, ast.Starred):
                spread = self.attempt(at, ops.elements, self.evaluate(part.value, at.scope), at)
                if isinstance(spread, Unknown):
                    values.append(spread)
                    self.undo_log.invalidate(values, spread)
                else:
                    self.spend(len(spread) // 20)
                    values += spread
            else:
                values.append(self.evaluate(part, at.scope))
        return values

    def _mapping(self, entries: Sequence[tuple[Any, ast.expr]], at: Call) -> dict[Any, Any]:
        """A display's or a call's entries, where MISSING is the key of `**rest`."""
        mapping: dict[Any, Any] = {}
        for key, part in entries:
            value = self.evaluate(part, at.scope)
            if key is MISSING and isinstance(value, dict):
                mapping |= value
            elif key is MISSING or isinstance(key, Unknown):
                mapping["**"] = self.undo_log.unknown_in((key, value)) or at.unknown()
                self.undo_log.invalidate(mapping, mapping["**"])
            else:
                mapping[key] = value
        return mapping

    def _short_circuit(self, parts: list[ast.expr], stops_at: bool, at: Call) -> Any:
        value = self.evaluate(parts[0], at.scope)
        if len(parts) == 1:
            return value
        decision = self.decide(value, at)
        if isinstance(decision, Unknown):
            self.either([lambda: self._short_circuit(parts[1:], stops_at, at), lambda: None], decision)
            return decision
        return value if decision == stops_at else self._short_circuit(parts[1:], stops_at, at)

    def _compare(self, node: ast.Compare, at: Call) -> Any:
        left, result = self.evaluate(node.left, at.scope), True
        for operator, part in zip(node.ops, node.comparators, strict=True):
            if not ops.truth(result, at):
                break
            right = self.evaluate(part, at.scope)
            if isinstance(operator, ast.In | ast.NotIn):
                result = ops.truth(apply_operator("contains", (right, left), at), at) == isinstance(operator, ast.In)
            else:
                result = apply_operator(OPERATORS[type(operator)], (left, right), at)
            left = right
        return result

    def _conditional(self, node: ast.IfExp, at: Call) -> Any:
        test = self.evaluate(node.test, at.scope)
        decision = self.decide(test, at)
        if not isinstance(decision, Unknown):
            return self.evaluate(node.body if decision else node.orelse, at.scope)
        branches = [lambda: self.evaluate(node.body, at.scope), lambda: self.evaluate(node.orelse, at.scope)]
        values = self.either(branches, decision)
        row_by_row = ops.operate(test, "where", (test, *values), at)
        return merged(values, decision) if row_by_row is MISSING else row_by_row

    def _yield(self, value: Any, several: bool, at: Call) -> None:
        """A generator is run to its end at once, so a list is yielded as it is now."""
        yielded = at.scope.names.setdefault("<yielded>", [])
        self.undo_log.mutating(yielded)
        values = self.attempt(at, ops.elements, value, at) if several else [value]
        if isinstance(values, Unknown):
            self.undo_log.invalidate(yielded, values)
        else:
            yielded += [part.copy() if isinstance(part, list | dict) else part for part in values]
