"""The values that stand for a script's own functions, classes and imports. Plain data stands for itself."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import TypeAlias

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.places import Source

MAX_VALUE_SIZE = 200_000
Value: TypeAlias = object
"""Whatever a script can hold: plain data, or one of the reader's stand-ins."""

MISSING = object()
CONTAINERS = (list, tuple, set, frozenset, dict)
_PLAIN = (*CONTAINERS, str, int, float, range, slice, PurePath, type(None))


class Halt(Exception):
    """The script raises or exits here."""


OWN_FAULTS = (TypeError, AttributeError, AssertionError, LookupError, StopIteration, Unreadable)
"""What the reader raises where it has gone wrong itself."""


class OutOfBudget(Exception):
    """Reading has reached one of its limits."""


@dataclass(eq=False, repr=False)
class Scope:
    """The variables of a module or of one call."""

    source: Source
    parent: "Scope | None" = None
    names: dict[str, Value] = field(default_factory=dict)
    outer: "dict[str, Scope]" = field(default_factory=dict)
    """Where the names declared `global` or `nonlocal` live."""
    resolver: Callable[[str], Value] | None = None
    """Supplies the columns of a frame to a formula or a query."""

    def chain(self) -> "Iterator[Scope]":
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def find(self, name: str) -> Value:
        for scope in self.outer.get(name, self).chain():
            value = scope.resolver(name) if scope.resolver else scope.names.get(name, MISSING)
            if value is not MISSING:
                return value
        return MISSING


@dataclass(eq=False, repr=False)
class Function:
    """One of the script's own functions."""

    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Value]
    binding: str = "method"
    """Or the decorator that changes how it binds: property, staticmethod or classmethod."""
    owner: "Class | None" = None
    wrapped: Unknown | None = None
    """A decorator out of sight, which may change what goes in and what comes out."""


@dataclass(eq=False, repr=False)
class Partial:
    """A function with some of its arguments, such as a bound method."""

    function: Value
    args: tuple[Value, ...]
    kwargs: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Native:
    """A function of the reader's own."""

    handler: Callable[..., Value]
    """Takes the `Call`."""


@dataclass(eq=False, repr=False)
class Class:
    """One of the script's own classes."""

    name: str
    bases: list[Value]
    attributes: dict[str, Value]
    fields: list[str]
    """The annotated names, which a dataclass or a named tuple takes as arguments."""

    def lineage(self) -> "Iterator[Class]":
        yield self
        for base in self.bases:
            if isinstance(base, Class):
                yield from base.lineage()


@dataclass(eq=False, repr=False)
class Instance:
    """An object of the script's own, or one of its modules."""

    attributes: dict[str, Value]
    classes: tuple[Class, ...] = ()


@dataclass(eq=False, repr=False)
class Library:
    """Something imported from out of sight, by its dotted name."""

    name: str

    @property
    def package(self) -> str:
        return self.name.split(".")[0]


@dataclass(eq=False, repr=False)
class Opaque:
    """What a call out of sight returned. Used as a table, it becomes a starting point."""

    name: str
    frame: Value = None
    members: "dict[str, Opaque]" = field(default_factory=dict)


class Output:
    """A plot, a printed table, a logger or the like. Using it changes nothing, and no data comes back out of it."""


def contents(value: Value) -> Iterator[Value]:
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


def _members(value: Value) -> list[Value]:
    match value:
        case dict():
            return [*value, *value.values()]
        case slice():
            return [value.start, value.stop, value.step]
        case Instance():
            return list(value.attributes.values())
        case Partial():
            return [value.function, *value.args, *value.kwargs.values()]
        case list() | tuple() | set() | frozenset():
            return list(value)
    return []


class UnplacedName(str):
    """The name of a column whose position in its table is not known."""


class SeveralNames(UnplacedName):
    """One entry, such as `region_*`, for all the names that start alike. Their number is not known."""


def is_plain(value: Value) -> bool:
    """Whether real Python can be trusted with the value."""
    return all(isinstance(part, _PLAIN) for part in contents(value))


def names_in(value: Value) -> list[Value]:
    """One name or several, as a list."""
    return list(value) if isinstance(value, list | tuple | set) else [value]
