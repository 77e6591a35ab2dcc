"""What can be done to a value. Each kind of value registers its own answers, in its own module."""

from collections.abc import Callable
from functools import singledispatch

from auditor.model.lineage import Unknown, Unreadable
from auditor.readers.python.interpreter.calls import Call as Call
from auditor.readers.python.interpreter.undo_log import invalidated as invalidated
from auditor.readers.python.interpreter.values import MISSING, Native, Value

Handler = Callable[[Call], Value]
FUNCTIONS: dict[str, Handler] = {}
"""Library functions and classes that the reader knows, by dotted name.

`package.*.name` matches the name in any module of the package, and `package.*` whatever else is there.
"""
DEFERRED: dict[str, str] = {}
"""For some packages, the reader's module that registers their functions. It is imported at the first call."""
CONSTANTS: dict[str, Value] = {}


def function(*names: str) -> Callable[[Handler], Handler]:
    """Register a handler in `FUNCTIONS`."""

    def register(handler: Handler) -> Handler:
        FUNCTIONS.update(dict.fromkeys(names, handler))
        return handler

    return register


def _refuse(value: Value, at: Call) -> Unreadable:
    return Unreadable(value) if isinstance(value, Unknown) else at.not_understood()


def bound_method(value: Value, name: str) -> Native:
    """A method that has been looked up, and not yet called."""
    return Native(lambda call: call_method(value, name, call))


@singledispatch
def attribute(value: Value, name: str, at: Call) -> Value:
    """`value.name`"""
    raise _refuse(value, at)


@singledispatch
def set_attribute(value: Value, name: str, new: Value, at: Call) -> None:
    """`value.name = new`"""
    raise _refuse(value, at)


@singledispatch
def item(value: Value, key: Value, at: Call) -> Value:
    """`value[key]`"""
    raise _refuse(value, at)


@singledispatch
def set_item(value: Value, key: Value, new: Value, at: Call) -> None:
    """`value[key] = new`, where `new` is MISSING for `del`."""
    raise _refuse(value, at)


@singledispatch
def invoke(value: Value, call: Call) -> Value:
    """`value(...)`"""
    raise _refuse(value, call)


@singledispatch
def call_method(value: Value, name: str, call: Call) -> Value:
    """`value.name(...)`"""
    return invoke(call.evaluator.attempt(call, attribute, value, name, call), call)


@singledispatch
def operate(value: Value, operator: str, operands: tuple[Value, ...], at: Call) -> Value:
    """An operator, named as in the `operator` module, or `where` for a conditional expression.

    Each operand is asked in turn, and MISSING passes the question on.
    """
    return MISSING


@singledispatch
def elements(value: Value, at: Call) -> list[Value]:
    """What a loop over the value meets."""
    raise _refuse(value, at)


@singledispatch
def any_element(value: Value, at: Call) -> Value:
    """What stands for each element in a loop whose elements are not known."""
    return value if isinstance(value, Unknown) else at.unknown("loops over values that are not known")


Gatherer = Callable[[Value, Callable[[], Value]], Unknown | None]
"""Given an element and what makes one entry of a list from it, gives what stands for the whole list, if anything."""


@singledispatch
def gatherer(value: Value, at: Call) -> Gatherer | None:
    """For a loop whose elements are not known, and whose results may yet be put together again."""
    return None


@singledispatch
def truth(value: Value, at: Call) -> bool:
    """`bool(value)`"""
    if isinstance(value, Unknown):
        raise Unreadable(value)
    raise Unreadable("depends on a value that only running the file gives")


@singledispatch
def as_key(value: Value, at: Call) -> Value:
    """The value as plain names or tests to pick columns by, where the data show what it is."""
    return value


@singledispatch
def may_be_none(value: Value) -> Unknown | None:
    """Why the value could be None after all, if it could."""
    return None


@singledispatch
def computed(value: Value, at: Call) -> None:
    """Note that an expression has this value."""


@singledispatch
def named(value: Value, name: str) -> None:
    """Note that the script gave the value a variable."""


@singledispatch
def invalidate(value: Value, unknown: Unknown, at: Call) -> None:
    """Note that code out of sight may have changed the value in place."""


@singledispatch
def unread_result(value: Value, arguments: list[Value], unknown: Unknown, at: Call) -> Value:
    """What a call out of sight returns. Each argument is asked in turn, and MISSING passes the question on."""
    return MISSING


@invoke.register
def _invoke_native(value: Native, call: Call) -> Value:
    return value.handler(call)


@singledispatch
def unpacked(value: Value, position: int, at: Call) -> Value:
    """One member of a value whose members cannot be listed."""
    return any_element(value, at)


@singledispatch
def summed(value: Value, at: Call) -> Value:
    """`sum(value)`, for a list whose members cannot be listed. MISSING for anything else."""
    return MISSING
