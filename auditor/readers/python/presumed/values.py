"""The likeliest value of an expression or a variable that reading cannot tell."""

import ast
from collections.abc import Iterable

from auditor.model.lineage import Unknown
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.undo_log import UndoLog
from auditor.readers.python.interpreter.values import MISSING, OutOfBudget, Output, Value, is_plain
from auditor.readers.python.presumed.learners import presume_learner

_FILLER = "1"
"""Stands for text that is not known. It adds no term to a formula, and fits in a column's name."""
_MOST_STEPS = 60_000
"""Loops that the first reading could not enter are followed now, and a guess is not worth a long wait."""
_FROM_ENVIRONMENT = ("os.environ.get", "os.getenv")


class PresumingLog(UndoLog):
    """Takes a list to have all that any branch puts into it, and a variable to have its fullest value."""

    def invalidate(self, container: Value, unknown: Unknown) -> None:
        if not isinstance(container, list | set | dict):
            super().invalidate(container, unknown)

    def merged(self, values: Iterable[Value], unknown: Unknown) -> Value:
        values = list(values)
        result = super().merged(values, unknown)
        # A flag or a count stays unknown, so that both ways of a later test are still followed.
        known = [each for each in values if each is not MISSING and not isinstance(each, Unknown | int | float | None)]
        if not (isinstance(result, Unknown) and known):
            return result
        # The body of a `try` is its last branch.
        first, *others = known[::-1] if isinstance(unknown.site.node, ast.Try) else known
        for other in others:
            first = other if _extends(other, first) else first
        return first


def _extends(longer: Value, shorter: Value) -> bool:
    if isinstance(longer, str) and isinstance(shorter, str):
        return longer.startswith(shorter)
    return isinstance(longer, list) and isinstance(shorter, list) and all(each in longer for each in shorter)


class PresumedValues:
    """Is shown the value of each expression, after those of its parts, and may give a likelier one."""

    def __init__(self) -> None:
        self._latest: dict[ast.AST, Value] = {}

    def __call__(self, value: Value, at: Call) -> Value:
        if at.evaluator.steps > _MOST_STEPS:
            raise OutOfBudget
        match at.site.node:
            case ast.Call(func=ast.Attribute(attr="fit"), args=args):
                presume_learner(at.given(*map(self._latest.get, args)))
        if isinstance(value, Unknown | Output):
            value = self._in_place_of(value, at)
        elif isinstance(value, Frame) and value.state.hidden_by:
            value = self._unpacked(value, at)
        elif isinstance(value, list) and _has_unknown_names(value):
            value[:] = [each for each in value if isinstance(each, str)]
        self._latest[at.site.node] = value
        return value

    def _in_place_of(self, value: Unknown | Output, at: Call) -> Value:
        """The part of a list or a text that is spelled out, or the default of a setting."""
        match at.site.node:
            case ast.BinOp(op=ast.Add(), left=left, right=right):
                return _spelled_part(self._latest.get(left), self._latest.get(right)) or value
            case ast.BinOp(op=ast.Mod(), left=text, right=right) if isinstance(self._latest.get(text), str):
                fields = tuple(map(self._as_field, right.elts if isinstance(right, ast.Tuple) else [right]))
                return at.evaluator.attempt(at, apply_operator, "mod", (self._latest[text], fields), at)
            case ast.FormattedValue():
                return _FILLER
            case ast.Call(func=ast.Attribute(value=ast.Constant(value=str()), attr="join")):
                return _FILLER
            case ast.Call(func=ast.Name(id="str" | "repr")):
                return _FILLER
            case ast.Call(func=ast.Attribute(value=text, attr="format"), args=args, keywords=keywords):
                given = {str(word.arg): self._as_field(word.value) for word in keywords}
                return at.run(ops.bound_method(self._latest.get(text), "format"), *map(self._as_field, args), **given)
            case ast.Call(func=ast.Name(id="zip"), args=args):
                return _zipped([self._latest.get(each) for each in args], at) or value
            case ast.Call(func=function, args=[_, default]) if ast.unparse(function) in _FROM_ENVIRONMENT:
                return self._latest.get(default, value)
            case ast.Call(func=ast.Attribute(attr=name), args=args, keywords=keywords) if isinstance(value, Output):
                named = {str(word.arg): self._latest.get(word.value) for word in keywords}
                call = at.given(*map(self._latest.get, args), **named)
                chosen = at.evaluator.attempt(at, _default_of_widget, name, call)
                return value if chosen is None or isinstance(chosen, Unknown) else chosen
        return value

    def _as_field(self, node: ast.expr) -> Value:
        return value if is_plain(value := self._latest.get(node)) else int(_FILLER)

    def _unpacked(self, result: Frame, at: Call) -> Value:
        """`X, y = unknown(X, y)` gives each frame back, and `train, test = unknown(table)` two parts of the table."""
        unknown, statement = result.state.rows.unknown, at.evaluator.statement
        match statement and statement.node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Call(args=args) as call) if unknown:
                frames = [each for each in map(self._latest.get, args) if isinstance(each, Frame)]
                frames *= len(targets) if len(frames) == 1 else 1
                if call is at.site.node and len(frames) == len(targets):
                    return tuple(ops.invalidated(each, unknown) for each in frames)
        return result


def _zipped(parts: list[Value], at: Call) -> list[tuple[Value, ...]]:
    """The lists that are known set the length."""
    lists = [at.evaluator.attempt(at, ops.elements, part, at) for part in parts]
    length = min((len(each) for each in lists if isinstance(each, list)), default=0)
    columns = (
        each if isinstance(each, list) else [ops.any_element(part, at)] * length
        for part, each in zip(parts, lists, strict=True)
    )
    return list(zip(*columns, strict=False))


def _has_unknown_names(names: list[Value]) -> bool:
    is_of_names = all(isinstance(each, str | Unknown) for each in names)
    return is_of_names and len({isinstance(each, str) for each in names}) == 2


def _spelled_part(left: Value, right: Value) -> Value:
    """Of a sum with one side that is not known."""
    if isinstance(left, Unknown) == isinstance(right, Unknown):
        return None
    known = right if isinstance(left, Unknown) else left
    if isinstance(known, str):
        return known + _FILLER if known is left else _FILLER + known
    return list(known) if isinstance(known, list) else None


def _default_of_widget(name: str, call: Call) -> Value:
    """What one of Streamlit's widgets gives until it is touched."""
    match name:
        case "selectbox" | "radio":
            return ops.item(ops.elements(call.raw(1, "options"), call), call.raw(2, "index", default=0), call)
        case "multiselect":
            return call.raw(2, "default", default=[])
        case "text_input" | "text_area":
            return call.raw(1, "value")
    return None
