"""The script's functions that a run may call though reading saw no call: commands, handlers, dispatch tables."""

import ast
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from auditor.model.lineage import Unknown
from auditor.model.places import Site, Source
from auditor.readers.python.interpreter.values import (
    CONTAINERS,
    Class,
    Function,
    Instance,
    Library,
    Opaque,
    Partial,
    Value,
)

# These hand a function back, or call it only when the script does.
_PASSIVE = (
    *("functools.", "dataclasses.", "contextlib.", "typing.", "abc.", "numba.", "joblib.", "streamlit.cache"),
    *("builtins.property", "builtins.staticmethod", "builtins.classmethod", "builtins.print", "builtins.dict"),
)
# These call no method of a class that inherits from theirs, unless the script does.
_PLAIN_BASES = ("builtins.", "typing.", "abc.", "enum.", "collections.", "pydantic", "sklearn.")
_FOLLOWED = (Function, Class, Instance, Partial, *CONTAINERS)


class Callback(NamedTuple):
    """A function, and the place that lets others call it."""

    function: Function
    site: Site
    takes_defaults: bool
    """Whether it is a command, which is read with its defaults. Any other may be given anything."""

    @property
    def name(self) -> str:
        """The function's name."""
        return getattr(self.function.node, "name", "lambda")


class Callbacks:
    """What one reading has seen done with the script's functions."""

    def __init__(self) -> None:
        self.defined: dict[ast.AST, Function] = {}
        self.called: set[ast.AST] = set()
        self._handed: dict[ast.AST, Callback] = {}
        self._unknown_calls: dict[Source, Site] = {}
        self._lookups_by_name: dict[Source, Site] = {}
        self._values: dict[Source, set[str]] = {}

    def hand_over(self, values: Iterable[Value], site: Site, *, takes_defaults: bool) -> None:
        """Note that code out of sight has these values, and may call the functions among them."""
        for value in values:
            function = value.function if isinstance(value, Partial) else value
            if isinstance(function, Function):
                self._handed[function.node] = Callback(function, site, takes_defaults)

    def note_call(self, callee: Value, arguments: Iterable[Value], site: Site, *, is_method: bool) -> None:
        """Note a call of `callee`, or of one of its methods."""
        if _may_call(callee):
            self.hand_over(arguments, site, takes_defaults=False)
        if isinstance(callee, Unknown) and not is_method:
            # It may be any function that the file uses as a value.
            self._unknown_calls.setdefault(site.source, site)

    def note_decorator(self, decorator: Value, decorated: Value, site: Site) -> None:
        """A decorator out of sight may register a command, which runs with no call in the file."""
        if _may_call(decorator):
            self.hand_over([decorated], site, takes_defaults=True)

    def note_class(self, made: Class, site: Site) -> None:
        """A framework calls the methods of the classes that inherit from its own."""
        if any(isinstance(base, Library) and not base.name.startswith(_PLAIN_BASES) for base in made.bases):
            self.hand_over(made.attributes.values(), site, takes_defaults=True)

    def note_lookup_by_name(self, site: Site) -> None:
        """Any of the file's functions may be called by its name."""
        self._lookups_by_name.setdefault(site.source, site)

    def next_unread(self) -> Callback | None:
        """One that has not been followed. Those that need no argument come first, since they may call the others."""
        unread = [each for each in self._reachable() if each.function.node not in self.called]
        chosen = min(unread, key=lambda each: _needs_arguments(each.function), default=None)
        if chosen:
            self.called.add(chosen.function.node)
        return chosen

    def _reachable(self) -> Iterator[Callback]:
        yield from self._handed.values()
        for node, function in self.defined.items():
            source = function.scope.source
            if node in self.called or node in self._handed:
                continue
            if source in self._lookups_by_name:
                yield Callback(function, self._lookups_by_name[source], takes_defaults=True)
            elif source in self._unknown_calls and self._is_used_as_value(function):
                site = self._unknown_calls[source]
                yield Callback(function, site, takes_defaults=not (site.node.args or site.node.keywords))

    def _is_used_as_value(self, function: Function) -> bool:
        source = function.scope.source
        if source not in self._values:
            nodes = list(ast.walk(ast.parse(source.text)))
            callees = {node.func for node in nodes if isinstance(node, ast.Call)}
            names = (getattr(node, "id", None) or getattr(node, "attr", "") for node in nodes if node not in callees)
            self._values[source] = set(names)
        return isinstance(function.node, ast.Lambda) or function.node.name in self._values[source]


def _may_call(callee: Value) -> bool:
    """Whether it could call a function that it is given, without reading seeing that."""
    if isinstance(callee, Library | Opaque):
        return not f"{callee.name}.".startswith(_PASSIVE)
    return not isinstance(callee, _FOLLOWED)


def _needs_arguments(function: Function) -> bool:
    parameters = function.node.args.args[1 if function.owner else 0 :]
    return any(each.arg not in function.defaults for each in parameters)
