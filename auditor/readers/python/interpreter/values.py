"""The values that stand for a script's own functions, classes and imports. Plain data stands for itself."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TYPE_CHECKING, Any, TypeAlias

from auditor.model.lineage import Unknown
from auditor.model.places import Source

if TYPE_CHECKING:
    from auditor.readers.python.interpreter.operations import Call

MAX_VALUE_SIZE = 200_000
Value: TypeAlias = object
"""Whatever a script can hold: plain data, or one of the reader's stand-ins."""

MISSING: Any = object()
CONTAINERS = (list, tuple, set, frozenset, dict)
_PLAIN = (*CONTAINERS, str, int, float, range, slice, PurePath, type(None))


class Halt(Exception):
    """The script raises or exits here."""


class OutOfBudget(Exception):
    pass


@dataclass(eq=False)
class Scope:
    source: Source
    parent: "Scope | None" = None
    names: dict[str, Any] = field(default_factory=dict)
    outer: "dict[str, Scope]" = field(default_factory=dict)
    """Where the names declared `global` or `nonlocal` live."""
    resolver: Callable[[str], Any] | None = None
    """Supplies the columns of a frame to a formula or a query."""

    def chain(self) -> "Iterator[Scope]":
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> Any:
        for scope in self.outer.get(name, self).chain():
            value = scope.resolver(name) if scope.resolver else scope.names.get(name, MISSING)
            if value is not MISSING:
                return value
        return MISSING


@dataclass(eq=False)
class Function:
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]
    binding: str = "method"
    """Or the decorator that changes how it binds: property, staticmethod or classmethod."""
    owner: "Class | None" = None
    wrapped: Unknown | None = None
    """A decorator out of sight, which may change what goes in and what comes out."""


@dataclass(eq=False)
class Partial:
    function: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Native:
    """A function of the reader's own."""

    handler: "Callable[[Call], Any]"


@dataclass(eq=False)
class Class:
    name: str
    bases: list[Any]
    attributes: dict[str, Any]
    fields: list[str]
    """The annotated names, which a dataclass or a named tuple takes as arguments."""

    def lineage(self) -> "Iterator[Class]":
        yield self
        for base in self.bases:
            if isinstance(base, Class):
                yield from base.lineage()


@dataclass(eq=False)
class Instance:
    attributes: dict[str, Any]
    classes: tuple[Class, ...] = ()


@dataclass(eq=False)
class Library:
    """Something imported from out of sight, by its dotted name."""

    name: str

    @property
    def package(self) -> str:
        return self.name.split(".")[0]


@dataclass(eq=False)
class Opaque:
    """What a call out of sight returned. Used as a table, it becomes a starting point."""

    name: str
    frame: Any = None
    members: "dict[str, Opaque]" = field(default_factory=dict)


class Output:
    """A plot, a printed table, a logger or the like. Using it changes nothing, and no data comes back out of it."""


def contents(value: Any) -> Iterator[Any]:
    """The value and everything inside it, each container once."""
    pending, seen = [value], set()
    while pending:
        value = pending.pop()
        if isinstance(value, list | tuple | set | frozenset | dict | slice | Instance | Partial):
            if id(value) in seen:
                continue
            seen.add(id(value))
            pending += reversed(_members(value))
        yield value


def _members(value: Any) -> list[Any]:
    match value:
        case dict():
            return [*value, *value.values()]
        case slice():
            return [value.start, value.stop, value.step]
        case Instance():
            return list(value.attributes.values())
        case Partial():
            return [value.function, *value.args, *value.kwargs.values()]
    return list(value)


def is_plain(value: Any) -> bool:
    """Whether real Python can be trusted with the value."""
    return all(isinstance(part, _PLAIN) for part in contents(value))


def names_in(value: Value) -> list[Any]:
    """One name or several, as a list."""
    return list(value) if isinstance(value, list | tuple | set) else [value]
