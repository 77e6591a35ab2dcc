"""Strings, numbers and containers. Real Python does the work, within a bound on every result's size."""

import ast
import operator
import re
from collections.abc import Callable, Collection
from pathlib import PurePath
from typing import cast

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.places import Text, built_from
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import T
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import (
    CONTAINERS,
    MAX_VALUE_SIZE,
    MISSING,
    Library,
    Opaque,
    Output,
    SeveralNames,
    UnplacedName,
    Value,
    contents,
    is_plain,
    names_in,
)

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
_TOO_LARGE = "builds a value too large to be a part of a model"

_PADDING = ("zfill", "ljust", "rjust", "center")
_STRING_METHODS = {
    *("lower", "upper", "title", "capitalize", "casefold", "strip", "lstrip", "rstrip", "replace", "join"),
    *("split", "rsplit", "splitlines", "partition", "rpartition", "removeprefix", "removesuffix", "count"),
    *("startswith", "endswith", "isdigit", "isalpha", "isalnum", "isidentifier", "find", "index", "format"),
    *("isnumeric", "isdecimal", "islower", "isupper", "isspace", "swapcase", "rfind", *_PADDING),
}
_READING_METHODS = {
    *("copy", "index", "count", "get", "keys", "values", "items", "union", "intersection", "difference"),
    *("symmetric_difference", "issubset", "issuperset", "isdisjoint"),
}
_MUTATING_METHODS = {
    *("append", "extend", "insert", "remove", "pop", "clear", "sort", "reverse", "add", "discard", "update"),
    *("setdefault", "difference_update", "intersection_update"),
}
# These store their last argument without looking at it, so it may be anything.
_STORING_METHODS = {"append", "insert", "get", "setdefault"}
_IN_PLACE = {"iadd": "extend", "ior": "update", "isub": "difference_update", "iand": "intersection_update"}


def apply_operator(name: str, operands: tuple[Value, ...], at: Call) -> Value:
    """An operator, named as in the `operator` module, on any values."""
    if len(operands) != (1 if name in ("neg", "pos", "invert", "abs") else 2):
        raise at.not_understood()
    first = operands[0]
    if name in _IN_PLACE and isinstance(first, list | set | dict):
        ops.call_method(first, _IN_PLACE[name], at.given(operands[1]))
        return first
    if name in ("is_", "is_not"):
        return _is_same(first, operands[1], at) == (name == "is_")
    for operand in operands:
        if (result := ops.operate(operand, name, operands, at)) is not MISSING:
            return result
    if name in ("add", "iadd") and all(isinstance(operand, list | tuple) for operand in operands):
        return bounded(at.really(operator.add, *operands), at)
    if name == "contains" and isinstance(first, dict):
        operands = (list(first), operands[1])
    elif name == "or_" and all(isinstance(operand, dict) for operand in operands):
        return operator.or_(*operands)
    require_plain(operands, at)
    name = without_in_place(name)
    _require_small(name, operands)
    return with_places(bounded(at.really(getattr(operator, name), *operands), at), operands)


def without_in_place(name: str) -> str:
    """`add` for `iadd`."""
    if name in ("iand", "ior"):
        return name[1:] + "_"
    return name if name in ("invert", "int") else name.removeprefix("i")


def _is_same(first: Value, second: Value, at: Call) -> bool:
    for value in (first, second):
        if isinstance(value, Unknown):
            raise Unreadable(value)
        if unknown := ops.may_be_none(value):
            raise Unreadable(unknown)
        if isinstance(value, Output) or (isinstance(value, Opaque) and value.frame is None):
            raise at.not_understood()
    if isinstance(first, Library) and isinstance(second, Library):
        return first.name == second.name
    return first is second


def require_plain(value: Value, at: Call) -> None:
    """Raises unless real Python can be given the value, and be done with it quickly."""
    _require_small_when_spelled_out(at.plain(value), at)


def _require_small_when_spelled_out(value: Value, at: Call) -> None:
    """A list that holds one list many times is small to store, and endless to print or compare."""
    pending, size = [value], 0
    while pending:
        part = pending.pop()
        size += len(part) // 20 + 1 if isinstance(part, str) else 1
        if size > MAX_VALUE_SIZE:
            raise Unreadable(_TOO_LARGE)
        if isinstance(part, CONTAINERS):
            pending += [*part, *part.values()] if isinstance(part, dict) else part
    at.evaluator.spend(size // 10)


def _require_small(name: str, operands: tuple[Value, ...]) -> None:
    sizes = [abs(value) for value in operands if isinstance(value, int)]
    lengths = [len(value) for value in operands if isinstance(value, str | list | tuple)]
    if name == "mul" and sizes and lengths and sizes[0] * lengths[0] > MAX_VALUE_SIZE:
        raise Unreadable(_TOO_LARGE)
    if name in ("pow", "lshift") and len(sizes) == 2 and sizes[1] > 1000:
        raise Unreadable(_TOO_LARGE)
    if name == "mod" and isinstance(operands[0], str):
        _require_narrow(operands[0], r"%[^a-zA-Z%]*(?:\d{4}|\*)|%\([^)]*\)[^a-zA-Z]*\d{4}")
        _require_few(operands[0].count("%"), operands[1])


def _require_narrow(template: str, wide: str) -> None:
    if re.search(wide, template):
        raise Unreadable(_TOO_LARGE)


def _require_few(copies: int, value: Value) -> None:
    longest = max((len(part) for part in contents(value) if isinstance(part, str)), default=0)
    if copies * longest > 10 * MAX_VALUE_SIZE:
        raise Unreadable(_TOO_LARGE)


def bounded(value: T, at: Call) -> T:
    """The value. Raises if it is too large to be a part of a model."""
    size = len(value) if isinstance(value, (str, range, *CONTAINERS)) else 0
    if size > MAX_VALUE_SIZE or (isinstance(value, int) and value.bit_length() > 2000):
        raise Unreadable(_TOO_LARGE)
    at.evaluator.spend(size // 100)
    return value


def with_places(result: Value, inputs: Value) -> Value:
    """Hand the inputs' places in the file on to the strings that were made from them."""
    if isinstance(result, str) and not isinstance(result, Text):
        return built_from(result, contents(inputs))
    if isinstance(result, list | tuple) and any(type(part) is str for part in result):
        whole = built_from("", contents(inputs))
        return type(result)(built_from(part, [whole]) if type(part) is str else part for part in result)
    return result


def formatted(value: Value, conversion: int, specification: str | None) -> str:
    """One field of an f-string."""
    if not is_plain(value) or isinstance(value, CONTAINERS):
        raise Unreadable("depends on a value that only running the file gives")
    _require_narrow(specification or "", r"\d{4}")
    shown = repr(value) if conversion == ord("r") else value
    if specification and not isinstance(shown, str | int | float):
        raise Unreadable("formats a value that has no such format")
    return built_from(format(shown, specification or ""), [value])


@ops.call_method.register
def _string_method(text: str, name: str, call: Call) -> Value:
    args = (ops.elements(call.raw(0), call),) if name == "join" else call.args
    if name not in _STRING_METHODS:
        raise call.not_understood()
    require_plain((args, call.kwargs), call)
    if name == "format":
        # A field such as {0.__class__} would walk real objects.
        _require_narrow(text, r"\{[^{}:]*[.\[]|:[^{}]*(?:\d{4}|\{)")
        _require_few(text.count("{"), (args, call.kwargs))
    elif name in _PADDING and call.get(0) not in range(1000):
        raise Unreadable(_TOO_LARGE)
    elif name == "replace":
        _require_few(text.count(call.text(0)), args[1])
    elif name == "join":
        _require_few(len(names_in(args[0])), text)
    result = bounded(call.really(getattr(str, name), text, *args, **call.kwargs), call)
    return with_places(result, (args, call.kwargs, text))


def _container_method(owner: Value, name: str, call: Call) -> Value:
    def apply() -> Value:
        if name not in _READING_METHODS | _MUTATING_METHODS or "**" in call.kwargs or not hasattr(owner, name):
            raise call.not_understood()
        args = call.args
        if name == "sort":
            cast(list[Value], owner)[:] = call.known(call.run(Library("builtins.sorted"), owner, **call.kwargs))
            return None
        if name == "extend" or (isinstance(owner, set | frozenset) and name not in ("add", "remove", "discard")):
            args = tuple(ops.elements(part, call) for part in args)
        if name == "update" and isinstance(owner, dict):
            args = tuple(call.really(dict, part) for part in args)
        elif name != "extend":
            require_plain(args[:-1] if name in _STORING_METHODS and name != "get" else args[:1], call)
        if name in ("remove", "index", "count"):
            require_plain(owner, call)
        result = call.really(getattr(owner, name), *args, **call.kwargs)
        if name in ("extend", "update"):
            bounded(owner, call)
        return list(result) if name in ("keys", "values", "items") else result

    if name in _READING_METHODS:
        return apply()
    call.evaluator.undo_log.mutating(owner)
    result = call.evaluator.attempt(call, apply)
    if isinstance(result, Unknown):
        call.evaluator.undo_log.invalidate(owner, result)
    return result


def require_countable(names: Value, key: Value) -> None:
    """Raises for a position in a list in which one entry stands for several."""
    is_by_position = isinstance(key, int | slice) and key != slice(None)
    if is_by_position and isinstance(names, list | tuple) and any(isinstance(name, UnplacedName) for name in names):
        raise Unreadable("counts columns whose number is not known")


@ops.operate.register
def _compare_names(names: SeveralNames, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    """Some of the names would pass a test for one of them, and some would not."""
    others = (part for part in contents(operands) if isinstance(part, str) and part != names)
    if name in ("eq", "ne", "contains") and names[:-1] and any(_is_one_of(other, names) for other in others):
        raise Unreadable("picks among dummies whose levels are not known")
    return MISSING


def _is_one_of(name: str, names: SeveralNames) -> bool:
    return name.startswith(names[:-1]) and name != names[:-1]


def _item(owner: Value, key: Value, at: Call) -> Value:
    require_plain(key, at)
    require_countable(owner, key)
    result = at.really(operator.getitem, owner, key)
    return with_places(result, owner) if isinstance(owner, str) else result


def _set_item(owner: Value, key: Value, new: Value, at: Call) -> None:
    require_plain(key, at)
    at.evaluator.undo_log.mutating(owner)
    if new is MISSING:
        at.really(operator.delitem, owner, key)
    else:
        at.really(operator.setitem, owner, key, ops.elements(new, at) if isinstance(key, slice) else new)


def _elements(value: Collection[Value], at: Call) -> list[Value]:
    if isinstance(unknown := at.evaluator.undo_log.current(value), Unknown):
        raise Unreadable(unknown)
    bounded(value, at)
    return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)


def _invalidate(container: Value, unknown: Unknown, at: Call) -> None:
    for part in list(contents(container)):
        if isinstance(part, list | set | dict):
            at.evaluator.undo_log.invalidate(part, unknown)
        elif not isinstance(part, CONTAINERS):
            ops.invalidate(part, unknown, at)


def _register(register: Callable[..., Value], kinds: tuple[type, ...], handler: Callable[..., Value]) -> None:
    for kind in kinds:
        register(kind, handler)


_register(ops.call_method.register, CONTAINERS, _container_method)
_register(ops.attribute.register, (*CONTAINERS, str), lambda owner, name, _: ops.bound_method(owner, name))
_register(ops.item.register, (list, tuple, dict, str, range), _item)
_register(ops.set_item.register, (list, dict), _set_item)
_register(ops.elements.register, (*CONTAINERS, str, range), _elements)
_register(ops.truth.register, (*CONTAINERS, str, range, int, float, PurePath, type(None)), lambda value, _: bool(value))
_register(ops.invalidate.register, CONTAINERS, _invalidate)
