"""The built-in functions, and the parts of the standard library that build lists and strings."""

import builtins
import copy
import itertools
import math
import re
import textwrap
from collections.abc import Iterable

from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.comprehensions import mapped
from auditor.readers.python.interpreter.operations import CONSTANTS, Call, function
from auditor.readers.python.interpreter.plain import apply_operator, bounded, require_plain, with_places
from auditor.readers.python.interpreter.values import (
    CONTAINERS,
    MAX_VALUE_SIZE,
    MISSING,
    Instance,
    Library,
    Output,
    Value,
    is_plain,
    names_in,
)

CONSTANTS |= {"math.pi": math.pi, "math.inf": math.inf, "math.nan": math.nan, "typing.TYPE_CHECKING": False}
_TYPES = {f"builtins.{kind.__name__}": kind for kind in (str, int, float, bool, list, tuple, set, dict)}

ARRAY_TYPES = ("pandas.DataFrame", "pandas.Series", "numpy.ndarray")


def _asked_of_operand(call: Call) -> Value:
    """A column or a frame answers for itself."""
    if not call.args or call.kwargs.keys() - {"ndigits"}:
        return MISSING
    asked = (
        next((each for each in call.args if not is_plain(each)), None) if call.last_name == "range" else call.args[0]
    )
    return ops.operate(asked, call.last_name, (*call.args, *call.kwargs.values()), call)


def _listed(values: Iterable[Value], call: Call) -> list[Value]:
    return bounded(list(itertools.islice(values, MAX_VALUE_SIZE + 1)), call)


@function(*(f"builtins.{name}" for name in ("str", "int", "float", "bool", "abs", "round", "range", "slice")))
@function("builtins.min", "builtins.max", "builtins.repr", "builtins.divmod")
def _pure(call: Call) -> Value:
    if (answer := _asked_of_operand(call)) is not MISSING:
        return answer
    require_plain((call.args, call.kwargs), call)
    if call.last_name == "round" and (call.get(1, "ndigits") or 0) not in range(-100, 101):
        raise call.not_understood()
    result = call.really(getattr(builtins, call.last_name), *call.args, **call.kwargs)
    return with_places(bounded(result, call), call.args)


@function("builtins.list", "builtins.tuple", "builtins.set", "builtins.frozenset")
def _collect(call: Call) -> Value:
    if (answer := _asked_of_operand(call)) is not MISSING:
        return answer
    values = ops.elements(call.raw(0, default=[]), call)
    if call.last_name.endswith("set"):
        require_plain(values, call)
    return call.really(getattr(builtins, call.last_name), values)


@function("builtins.dict", "collections.OrderedDict")
def _dict(call: Call) -> Value:
    answer = _asked_of_operand(call)
    return _entries_of(call) if answer is MISSING else answer


def _entries_of(call: Call) -> dict[Value, Value]:
    source = call.raw(0, default={})
    pairs = source.items() if isinstance(source, dict) else ops.elements(source, call)
    mapping: dict[Value, Value] = call.really(dict, [ops.elements(pair, call) for pair in pairs])
    call.known(list(mapping))
    return mapping | call.kwargs


class _DefaultDict(dict[Value, Value]):
    factory: Value


@function("collections.defaultdict")
def _default_dict(call: Call) -> Value:
    mapping = _DefaultDict(_entries_of(call.given(*call.args[1:], **call.kwargs)))
    mapping.factory = call.raw(0)
    return mapping


@ops.item.register
def _entry_or_default(mapping: _DefaultDict, key: Value, at: Call) -> Value:
    require_plain(key, at)
    if mapping.factory is not None and not at.really(mapping.__contains__, key):
        ops.set_item(mapping, key, at.run(mapping.factory), at)
    return at.really(mapping.__getitem__, key)


@function("builtins.dict.fromkeys")
def _from_keys(call: Call) -> Value:
    return call.really(dict.fromkeys, call.known(ops.elements(call.raw(0), call)), call.raw(1))


@function("builtins.len")
def _len(call: Call) -> Value:
    answer = _asked_of_operand(call)
    return len(ops.elements(call.raw(0), call)) if answer is MISSING else answer


@function("builtins.sorted")
def _sorted(call: Call) -> Value:
    if (answer := _asked_of_operand(call)) is not MISSING:
        return answer
    values, key = ops.elements(call.raw(0), call), call.get(None, "key")
    keys = [call.run(key, value) for value in values] if key else values
    require_plain(keys, call)
    order: list[int] = call.really(
        sorted, range(len(values)), key=keys.__getitem__, reverse=bool(call.get(None, "reverse"))
    )
    return [values[position] for position in order]


@function("builtins.iter")
def _iter(call: Call) -> Value:
    return ops.elements(call.raw(0), call)


@function("builtins.next")
def _next(call: Call) -> Value:
    """A generator has been run to its end at once, and is used up from the front."""
    remaining = call.evaluator.undo_log.current(call.raw(0))
    if not isinstance(remaining, list):
        return ops.any_element(remaining, call)
    return ops.call_method(remaining, "pop", call.given(0)) if remaining or len(call.args) < 2 else call.args[1]


@function("builtins.reversed")
def _reversed(call: Call) -> Value:
    return ops.elements(call.raw(0), call)[::-1]


@function("builtins.enumerate")
def _enumerate(call: Call) -> Value:
    return list(call.really(enumerate, ops.elements(call.raw(0), call), call.get(1, "start", default=0)))


@function("builtins.zip")
def _zip(call: Call) -> Value:
    if (answer := _asked_of_operand(call)) is not MISSING:
        return answer
    if all(isinstance(part, Output) for part in call.args):
        return Output() if call.args else []
    # There are taken to be enough axes or colours for whatever is drawn with them.
    parts = (itertools.repeat(part) if isinstance(part, Output) else ops.elements(part, call) for part in call.args)
    return list(zip(*parts, strict=False))


@function("builtins.map")
def _map(call: Call) -> Value:
    if len(call.args) == 2:
        return mapped(call.args[0], call.args[1], call)
    columns = [ops.elements(part, call) for part in call.args[1:]]
    return [call.run(call.args[0], *values) for values in zip(*columns, strict=False)]


@function("builtins.filter")
def _filter(call: Call) -> Value:
    test, values = call.args[0], ops.elements(call.args[1], call)
    return [value for value in values if ops.truth(value if test is None else call.run(test, value), call)]


@function("builtins.any", "builtins.all")
def _any_or_all(call: Call) -> Value:
    return getattr(builtins, call.last_name)(ops.truth(value, call) for value in ops.elements(call.raw(0), call))


@function("builtins.sum")
def _sum(call: Call) -> Value:
    if len(call.args) == 1 and not call.kwargs and (total := ops.summed(call.args[0], call)) is not MISSING:
        return total
    return _reduce(call.given(Library("operator.add"), call.raw(0), call.raw(1, "start", default=0)))


@function("functools.reduce")
def _reduce(call: Call) -> Value:
    result, *rest = [*call.args[2:], *ops.elements(call.args[1], call)]
    for value in rest:
        result = call.run(call.args[0], result, value)
    return result


@function(*(f"operator.{name}" for name in ("add", "sub", "mul", "and_", "or_", "eq", "ne", "lt", "le", "gt", "ge")))
def _operator(call: Call) -> Value:
    return apply_operator(call.last_name, call.args, call)


@function("builtins.isinstance")
def _is_instance(call: Call) -> Value:
    if (answer := _asked_of_operand(call)) is not MISSING:
        return answer
    value, kinds = call.get(0), call.get(1)
    names = [kind.name if isinstance(kind, Library) else "" for kind in names_in(kinds)]
    names = [name for name in names if name not in ARRAY_TYPES]
    if not (is_plain(value) or isinstance(value, CONTAINERS)) or not set(names) <= set(_TYPES):
        raise call.not_understood()
    return isinstance(value, tuple(_TYPES[name] for name in names))


@function("builtins.hasattr")
def _has_attribute(call: Call) -> Value:
    answer = _asked_of_operand(call)
    return call.unknown() if answer is MISSING else answer


@function("builtins.vars", "dataclasses.asdict")
def _vars(call: Call) -> Value:
    if not call.args:
        return call.run(Library("builtins.locals"))
    if not isinstance(owner := call.get(0), Instance):
        raise call.not_understood()
    return owner.attributes


@function(*(f"builtins.str.{name}" for name in ("lower", "upper", "strip", "title", "casefold")))
def _unbound_string_method(call: Call) -> Value:
    return ops.call_method(call.args[0], call.last_name, call.given(*call.args[1:]))


@function("itertools.chain")
def _chain(call: Call) -> Value:
    return _listed((value for part in call.args for value in ops.elements(part, call)), call)


@function("itertools.chain.from_iterable")
def _chain_from_iterable(call: Call) -> Value:
    return _chain(call.given(*ops.elements(call.raw(0), call)))


@function("itertools.product")
def _product(call: Call) -> Value:
    parts = [ops.elements(part, call) for part in call.args]
    if (repeat := call.get(None, "repeat", default=1)) not in range(51):
        raise call.not_understood()
    return _listed(itertools.product(*parts, repeat=repeat), call)


@function("itertools.combinations", "itertools.permutations")
def _combinations(call: Call) -> Value:
    values = ops.elements(call.raw(0), call)
    if (size := call.get(1, "r", default=len(values))) not in range(51):
        raise call.not_understood()
    return _listed(getattr(itertools, call.last_name)(values, size), call)


@function("copy.copy", "copy.deepcopy")
def _copy(call: Call) -> Value:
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
def _dedent(call: Call) -> Value:
    return with_places(textwrap.dedent(call.text(0)), call.args)


@function("re.sub", "re.split", "re.findall", "re.match", "re.search", "re.fullmatch")
def _regular_expression(call: Call) -> Value:
    require_plain((call.args, call.kwargs), call)
    require_quick_pattern(call.text(0, "pattern"), call.args[1:], call)
    result = call.really(getattr(re, call.last_name), *call.args, **call.kwargs)
    return True if isinstance(result, re.Match) else with_places(result, call.args)


def require_quick_pattern(pattern: str, subjects: Iterable[Value], call: Call) -> None:
    """Repeated groups, or many repeats over a long text, can take exponential time."""
    repeats = len(re.findall(r"[*+{?]", pattern))
    if re.search(r"\)[*+{]", pattern) or repeats > 4 or any(len(str(subject)) > 100 for subject in subjects):
        raise call.not_understood()
    try:
        re.compile(pattern)
    except re.error:
        raise call.not_understood() from None
