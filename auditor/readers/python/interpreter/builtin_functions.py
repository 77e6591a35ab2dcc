"""The built-in functions, and the parts of the standard library that build lists and strings."""

import builtins
import copy
import itertools
import math
import re
import textwrap
from collections.abc import Iterable
from typing import Any

from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import CONSTANTS, Call, function
from auditor.readers.python.interpreter.plain import apply_operator, bounded, require_plain, with_places
from auditor.readers.python.interpreter.values import CONTAINERS, MAX_VALUE_SIZE, MISSING, Instance, Library, is_plain

CONSTANTS |= {"math.pi": math.pi, "math.inf": math.inf, "math.nan": math.nan, "typing.TYPE_CHECKING": False}
_TYPES = {f"builtins.{kind.__name__}": kind for kind in (str, int, float, bool, list, tuple, set, dict)}


def _asked_of_operand(call: Call) -> Any:
    """A column or a frame answers for itself."""
    if not call.args:
        return MISSING
    return ops.operate(call.args[0], call.last_name, call.args, call)


def _listed(values: Iterable[Any], call: Call) -> list[Any]:
    result: list[Any] = bounded(list(itertools.islice(values, MAX_VALUE_SIZE + 1)), call)
    return result


@function(*(f"builtins.{name}" for name in ("str", "int", "float", "bool", "abs", "round", "range", "slice")))
@function("builtins.min", "builtins.max", "builtins.repr", "builtins.divmod")
def _pure(call: Call) -> Any:
    if (answer := _asked_of_operand(call)) is not MISSING:
        return answer
    require_plain((call.args, call.kwargs), call)
    if call.last_name == "round" and abs(call.get(1, "ndigits") or 0) > 100:
        raise call.not_understood()
    return with_places(bounded(getattr(builtins, call.last_name)(*call.args, **call.kwargs), call), call.args)


@function("builtins.list", "builtins.tuple", "builtins.set", "builtins.frozenset")
def _collect(call: Call) -> Any:
    if (answer := _asked_of_operand(call)) is not MISSING:
        return answer
    values = ops.elements(call.raw(0, default=[]), call)
    if call.last_name.endswith("set"):
        require_plain(values, call)
    return getattr(builtins, call.last_name)(values)


@function("builtins.dict", "collections.OrderedDict")
def _dict(call: Call) -> Any:
    source = call.raw(0, default={})
    pairs = source.items() if isinstance(source, dict) else ops.elements(source, call)
    return {call.known(key): value for key, value in pairs} | call.kwargs


@function("builtins.dict.fromkeys")
def _from_keys(call: Call) -> Any:
    return dict.fromkeys(call.known(ops.elements(call.raw(0), call)), call.raw(1))


@function("builtins.len")
def _len(call: Call) -> Any:
    answer = _asked_of_operand(call)
    return len(ops.elements(call.raw(0), call)) if answer is MISSING else answer


@function("builtins.sorted")
def _sorted(call: Call) -> Any:
    values, key = ops.elements(call.raw(0), call), call.get(None, "key")
    keys = [call.run(key, value) for value in values] if key else values
    require_plain(keys, call)
    order = sorted(range(len(values)), key=keys.__getitem__, reverse=bool(call.get(None, "reverse")))
    return [values[position] for position in order]


@function("builtins.reversed")
def _reversed(call: Call) -> Any:
    return ops.elements(call.raw(0), call)[::-1]


@function("builtins.enumerate")
def _enumerate(call: Call) -> Any:
    return list(enumerate(ops.elements(call.raw(0), call), call.get(1, "start", default=0)))


@function("builtins.zip")
def _zip(call: Call) -> Any:
    return list(zip(*(ops.elements(part, call) for part in call.args), strict=False))


@function("builtins.map")
def _map(call: Call) -> Any:
    return [call.run(call.args[0], *values) for values in _zip(call.given(*call.args[1:]))]


@function("builtins.filter")
def _filter(call: Call) -> Any:
    test, values = call.args[0], ops.elements(call.args[1], call)
    return [value for value in values if ops.truth(value if test is None else call.run(test, value), call)]


@function("builtins.any", "builtins.all")
def _any_or_all(call: Call) -> Any:
    return getattr(builtins, call.last_name)(ops.truth(value, call) for value in ops.elements(call.raw(0), call))


@function("builtins.sum")
def _sum(call: Call) -> Any:
    return _reduce(call.given(Library("operator.add"), call.raw(0), call.raw(1, "start", default=0)))


@function("functools.reduce")
def _reduce(call: Call) -> Any:
    result, *rest = [*call.args[2:], *ops.elements(call.args[1], call)]
    for value in rest:
        result = call.run(call.args[0], result, value)
    return result


@function(*(f"operator.{name}" for name in ("add", "sub", "mul", "and_", "or_", "eq", "ne", "lt", "le", "gt", "ge")))
def _operator(call: Call) -> Any:
    return apply_operator(call.last_name, call.args, call)


@function("builtins.isinstance")
def _is_instance(call: Call) -> Any:
    value, kinds = call.get(0), call.get(1)
    names = [kind.name for kind in (kinds if isinstance(kinds, tuple) else [kinds])]
    if not (is_plain(value) or isinstance(value, CONTAINERS)) or not set(names) <= set(_TYPES):
        raise call.not_understood()
    return isinstance(value, tuple(_TYPES[name] for name in names))


@function("builtins.vars", "dataclasses.asdict")
def _vars(call: Call) -> Any:
    if not call.args:
        return call.run(Library("builtins.locals"))
    return call.raw(0).attributes


@function(*(f"builtins.str.{name}" for name in ("lower", "upper", "strip", "title", "casefold")))
def _unbound_string_method(call: Call) -> Any:
    return ops.call_method(call.args[0], call.last_name, call.given(*call.args[1:]))


@function("itertools.chain")
def _chain(call: Call) -> Any:
    return _listed((value for part in call.args for value in ops.elements(part, call)), call)


@function("itertools.chain.from_iterable")
def _chain_from_iterable(call: Call) -> Any:
    return _chain(call.given(*ops.elements(call.raw(0), call)))


@function("itertools.product")
def _product(call: Call) -> Any:
    parts = [ops.elements(part, call) for part in call.args]
    return _listed(itertools.product(*parts, repeat=min(call.get(None, "repeat", default=1), 50)), call)


@function("itertools.combinations", "itertools.permutations")
def _combinations(call: Call) -> Any:
    values = ops.elements(call.raw(0), call)
    size = min(call.get(1, "r", default=len(values)), len(values) + 1)
    if size > 50:
        raise call.not_understood()
    return _listed(getattr(itertools, call.last_name)(values, size), call)


@function("copy.copy", "copy.deepcopy")
def _copy(call: Call) -> Any:
    value = call.get(0)
    if isinstance(value, Instance):
        attributes = {name: _copy(call.given(part)) for name, part in value.attributes.items()}
        return Instance(attributes if call.last_name == "deepcopy" else dict(value.attributes), value.classes)
    if not is_plain(value):
        return ops.call_method(value, "copy", call.given())
    if call.last_name == "copy" or not isinstance(value, list | dict):
        return copy.copy(value) if isinstance(value, CONTAINERS) else value
    if isinstance(value, dict):
        return {key: _copy(call.given(part)) for key, part in value.items()}
    return [_copy(call.given(part)) for part in value]


@function("textwrap.dedent")
def _dedent(call: Call) -> Any:
    return with_places(textwrap.dedent(call.get(0)), call.args)


@function("re.sub", "re.split", "re.findall", "re.match", "re.search", "re.fullmatch")
def _regular_expression(call: Call) -> Any:
    require_plain((call.args, call.kwargs), call)
    require_quick_pattern(call.args[0], call.args[1:], call)
    result = getattr(re, call.last_name)(*call.args, **call.kwargs)
    return True if isinstance(result, re.Match) else with_places(result, call.args)


def require_quick_pattern(pattern: str, subjects: Iterable[Any], call: Call) -> None:
    """Repeated groups, or many repeats over a long text, can take exponential time."""
    repeats = len(re.findall(r"[*+{?]", pattern))
    if re.search(r"\)[*+{]", pattern) or repeats > 4 or any(len(str(subject)) > 100 for subject in subjects):
        raise call.not_understood()
    try:
        re.compile(pattern)
    except re.error:
        raise call.not_understood() from None
