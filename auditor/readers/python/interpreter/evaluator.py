"""Expressions. Whatever cannot be worked out becomes an Unknown that names its line."""

import ast
import builtins
from collections.abc import Callable, Sequence
from typing import cast

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.places import built_from, located
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Evaluation
from auditor.readers.python.interpreter.comprehensions import comprehension
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import OPERATORS, apply_operator, formatted
from auditor.readers.python.interpreter.statements import run_block
from auditor.readers.python.interpreter.values import (
    MISSING,
    Function,
    Library,
    Scope,
    Value,
)

# What these names mean where they come from a module or a session that is out of sight.
_USUAL_IMPORTS = {
    "np": "numpy",
    "pd": "pandas",
    "plt": "matplotlib.pyplot",
    "sm": "statsmodels.api",
    "smf": "statsmodels.formula.api",
    "sns": "seaborn",
}


class Evaluator(Evaluation):
    """Follows a script on stand-ins for its values."""

    after_last_line: Callable[[Call], None] | None = None
    """What is followed once the script has ended."""

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        self.spend()
        at = self.at(node, scope)
        value = self.undo_log.current(self.attempt(at, self._expression, node, at))
        if self.run_trace:
            value = self.run_trace.correct(value, at)
        if self.from_table:
            value = self.from_table(value, at)
        if self.presume:
            value = self.presume(value, at)
        ops.computed(value, at)
        for watcher in self.watchers:
            watcher(value)
        return value

    def decide(self, value: Value, at: Call) -> bool | Unknown:
        return self.attempt(at, ops.truth, value, at)

    def execute(self, body: list[ast.stmt], at: Call) -> None:
        run_block(body, at)

    def invoke(self, callee: Value, call: Call) -> Value:
        return ops.invoke(callee, call)

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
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

    def _change(self, at: Call, operation: Callable[..., None], owner: Value, key: Value, value: Value) -> None:
        if failure := self.attempt(at, operation, owner, key, value, at):
            ops.invalidate(owner, failure, at)

    def _unpack(self, targets: list[ast.expr], value: Value, at: Call) -> None:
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
        made = Function(node, scope, {arg.arg: self.evaluate(value, scope) for arg, value in pairs if value})
        self.callbacks.defined[node] = made
        return made

    def _expression(self, node: ast.expr, at: Call) -> Value:
        scope = at.scope

        def value_of(part: ast.expr | None) -> Value:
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
                return at.really(set, at.known(self._spread(parts, at)))
            case ast.Dict(keys=keys, values=values):
                names = [value_of(key) if key else MISSING for key in keys]
                return self._mapping(list(zip(names, values, strict=True)), at)
            case ast.Slice(lower=lower, upper=upper, step=stride):
                return slice(value_of(lower), value_of(upper), value_of(stride))
            case ast.JoinedStr(values=parts):
                pieces = cast(list[str], at.known([value_of(part) for part in parts]))
                return built_from("".join(pieces), pieces)
            case ast.FormattedValue(value=part, conversion=conversion, format_spec=specification):
                return formatted(
                    at.known(value_of(part)), conversion, cast(str | None, at.known(value_of(specification)))
                )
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
                self._yield(value_of(part), at, several=isinstance(node, ast.YieldFrom))
                return None
        raise at.not_understood()

    def _name(self, name: str, scope: Scope) -> Value:
        value = scope.find(name)
        if value is not MISSING:
            return value
        if hasattr(builtins, name) or name in ("display", "get_ipython"):
            return Library(f"builtins.{name}")
        if name in _USUAL_IMPORTS:
            return Library(_USUAL_IMPORTS[name])
        if isinstance(imported_whole := scope.find("*"), Library):
            return Library(f"{imported_whole.name}.{name}")
        raise Unreadable("is not defined in any file that was read")

    def _call(self, node: ast.Call, at: Call) -> Value:
        method = node.func if isinstance(node.func, ast.Attribute) else None
        callee = self.evaluate(method.value if method else node.func, at.scope)
        args = self._spread(node.args, at)
        kwargs = self._mapping([(word.arg or MISSING, word.value) for word in node.keywords], at)
        if not all(isinstance(name, str) for name in kwargs):
            raise at.not_understood()
        call = Call(self, at.scope, at.site, tuple(args), cast(dict[str, Value], kwargs))
        if isinstance(unknown_rest := self.undo_log.current(args), Unknown):
            kwargs["**"] = unknown_rest
        self.callbacks.note_call(callee, (*args, *kwargs.values()), at.site, is_method=method is not None)
        return ops.call_method(callee, method.attr, call) if method else ops.invoke(callee, call)

    def _spread(self, parts: list[ast.expr], at: Call) -> list[Value]:
        """A display's or a call's elements. An unknown `*rest` becomes one unknown element."""
        values: list[Value] = []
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

    def _mapping(self, entries: Sequence[tuple[Value, ast.expr]], at: Call) -> dict[Value, Value]:
        """A display's or a call's entries, where MISSING is the key of `**rest`."""
        mapping: dict[Value, Value] = {}
        for key, part in entries:
            value = self.evaluate(part, at.scope)
            if key is MISSING and isinstance(value, dict):
                mapping |= value
            elif key is MISSING or isinstance(key, Unknown):
                mapping["**"] = unknown = self.undo_log.unknown_in((key, value)) or at.unknown()
                self.undo_log.invalidate(mapping, unknown)
            else:
                at.really(mapping.__setitem__, key, value)
        return mapping

    def _short_circuit(self, parts: list[ast.expr], stops_at: bool, at: Call) -> Value:
        value = self.evaluate(parts[0], at.scope)
        if len(parts) == 1:
            return value
        decision = self.decide(value, at)
        if isinstance(decision, Unknown):
            self.either([lambda: self._short_circuit(parts[1:], stops_at, at), lambda: None], decision)
            return decision
        return value if decision == stops_at else self._short_circuit(parts[1:], stops_at, at)

    def _compare(self, node: ast.Compare, at: Call) -> Value:
        left = self.evaluate(node.left, at.scope)
        result: Value = True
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

    def _conditional(self, node: ast.IfExp, at: Call) -> Value:
        test = self.evaluate(node.test, at.scope)
        decision = self.decide(test, at)
        if not isinstance(decision, Unknown):
            return self.evaluate(node.body if decision else node.orelse, at.scope)
        branches = [lambda: self.evaluate(node.body, at.scope), lambda: self.evaluate(node.orelse, at.scope)]
        values = self.either(branches, decision)
        row_by_row = ops.operate(test, "where", (test, *values), at)
        return self.undo_log.merged(values, decision) if row_by_row is MISSING else row_by_row

    def _yield(self, value: Value, at: Call, *, several: bool) -> None:
        """A generator is run to its end at once, so a list is yielded as it is now."""
        yielded = cast(list[Value], at.scope.names.setdefault("<yielded>", []))
        self.undo_log.mutating(yielded)
        values = self.attempt(at, ops.elements, value, at) if several else [value]
        if isinstance(values, Unknown):
            self.undo_log.invalidate(yielded, values)
        else:
            yielded += [part.copy() if isinstance(part, list | dict) else part for part in values]
