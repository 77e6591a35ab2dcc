"""What can be done to a value. Each kind of value registers its own answers, in its own module."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import TYPE_CHECKING, Any

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.places import Site
from auditor.readers.python.interpreter.values import MISSING, Native, Scope, Value, is_plain, names_in

if TYPE_CHECKING:
    from auditor.readers.python.interpreter.context import ReadContext
    from auditor.readers.python.interpreter.evaluator import Evaluator


@dataclass(slots=True)
class Call:
    """Where an operation happens and, for a call, its arguments."""

    evaluator: "Evaluator"
    scope: Scope
    site: Site
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    """The dotted name of the library function that is called."""
    parameters: tuple[str, ...] = ()
    """The names of its positional parameters, where they are known."""

    @property
    def context(self) -> "ReadContext":
        return self.evaluator.context

    def raw(self, position: int | None, *names: str, default: Any = None) -> Any:
        """An argument, by position or by any of its names. It may be unknown."""
        if position is None and self.parameters:
            position = next((self.parameters.index(name) for name in names if name in self.parameters), None)
        if position is not None and position < len(self.args):
            return self.args[position]
        # An unknown `*args` or `**kwargs` is kept under "**", and could supply any argument.
        return next((self.kwargs[name] for name in (*names, "**") if name in self.kwargs), default)

    @property
    def last_name(self) -> str:
        return self.name.rpartition(".")[2]

    def get(self, position: int | None, *names: str, default: Any = None) -> Any:
        return self.known(self.raw(position, *names, default=default))

    def known(self, value: Any) -> Any:
        if unknown := self.evaluator.undo_log.unknown_in(value):
            raise Unreadable(unknown)
        return value

    def plain(self, value: Value) -> Any:
        """A value that has to be spelled out, such as a name, a count or a switch."""
        if not is_plain(self.known(value)):
            raise Unreadable("depends on a value that only running the file gives")
        return value

    def text(self, position: int | None, *names: str, default: str | None = None) -> str:
        """An argument that has to be a string."""
        if not isinstance(value := self.get(position, *names, default=default), str):
            raise self.not_understood()
        return value

    def names(self, position: int | None, *names: str) -> list[Hashable]:
        """An argument that is one label or several, as a list. It is empty if the argument is absent."""
        labels = names_in(self.plain(self.raw(position, *names)))
        if not all(isinstance(label, str | int | None) for label in labels):
            raise self.not_understood()
        return [label for label in labels if label is not None]

    def given(self, /, *args: Any, **kwargs: Any) -> "Call":
        return replace(self, args=args, kwargs=kwargs, parameters=())

    def run(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return self.evaluator.attempt(self, invoke, function, self.given(*args, **kwargs))

    def unknown(self, cause: str | Unknown = "is not understood") -> Unknown:
        subject = f"`{self.site.brief}`" if self.site.node else "it"
        return cause if isinstance(cause, Unknown) else Unknown(f"{subject} {cause}", self.site)

    def not_understood(self) -> Unreadable:
        arguments = self.evaluator.undo_log.unknown_in((self.args, self.kwargs))
        return Unreadable(arguments or self.unknown())


Handler = Callable[[Call], Any]
FUNCTIONS: dict[str, Handler] = {}
"""Library functions and classes that the reader knows, by dotted name.

`package.*.name` matches the name in any module of the package, and `package.*` whatever else is there.
"""
CONSTANTS: dict[str, Any] = {}


def function(*names: str) -> Callable[[Handler], Handler]:
    def register(handler: Handler) -> Handler:
        FUNCTIONS.update(dict.fromkeys(names, handler))
        return handler

    return register


def _refuse(value: Any, at: Call) -> Unreadable:
    return Unreadable(value) if isinstance(value, Unknown) else at.not_understood()


def bound_method(value: Any, name: str) -> Native:
    return Native(lambda call: call_method(value, name, call))


@singledispatch
def attribute(value: Any, name: str, at: Call) -> Any:
    raise _refuse(value, at)


@singledispatch
def set_attribute(value: Any, name: str, new: Any, at: Call) -> None:
    raise _refuse(value, at)


@singledispatch
def item(value: Any, key: Any, at: Call) -> Any:
    raise _refuse(value, at)


@singledispatch
def set_item(value: Any, key: Any, new: Any, at: Call) -> None:
    """`new` is MISSING for `del`."""
    raise _refuse(value, at)


@singledispatch
def invoke(value: Any, call: Call) -> Any:
    raise _refuse(value, call)


@singledispatch
def call_method(value: Any, name: str, call: Call) -> Any:
    return invoke(call.evaluator.attempt(call, attribute, value, name, call), call)


@singledispatch
def operate(value: Any, operator: str, operands: tuple[Any, ...], at: Call) -> Any:
    """An operator, named as in the `operator` module, or `where` for a conditional expression.

    Each operand is asked in turn, and MISSING passes the question on.
    """
    return MISSING


@singledispatch
def elements(value: Any, at: Call) -> list[Any]:
    raise _refuse(value, at)


@singledispatch
def any_element(value: Any, at: Call) -> Any:
    """What stands for each element in a loop whose elements are not known."""
    return value if isinstance(value, Unknown) else at.unknown("loops over values that are not known")


@singledispatch
def truth(value: Any, at: Call) -> bool:
    if isinstance(value, Unknown):
        raise Unreadable(value)
    raise Unreadable("depends on a value that only running the file gives")


@singledispatch
def named(value: Any, name: str) -> None:
    """Note that the script gave the value a variable."""


@singledispatch
def invalidated(value: Any, unknown: Unknown) -> Any:
    """What is left of a value that may have been replaced."""
    return unknown


@singledispatch
def invalidate(value: Any, unknown: Unknown, at: Call) -> None:
    """Note that code out of sight may have changed the value in place."""


@singledispatch
def unread_result(value: Value, arguments: list[Value], unknown: Unknown, at: Call) -> Value:
    """What a call out of sight returns. Each argument is asked in turn, and MISSING passes the question on."""
    return MISSING


@invoke.register
def _invoke_native(value: Native, call: Call) -> Any:
    return value.handler(call)


@singledispatch
def unpacked(value: Any, position: int, at: Call) -> Any:
    """One member of a value whose members cannot be listed."""
    return any_element(value, at)
