"""What every handler is given: a call's arguments, and the evaluation that it is a part of."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from auditor.model.lineage import Unknown, Unreadable
from auditor.model.places import Site, Source
from auditor.readers.python.interpreter.callbacks import Callbacks
from auditor.readers.python.interpreter.context import ReadContext
from auditor.readers.python.interpreter.undo_log import UndoLog
from auditor.readers.python.interpreter.values import (
    Function,
    Halt,
    Instance,
    OutOfBudget,
    Scope,
    Value,
    is_plain,
    names_in,
)

MAX_STEPS = 500_000
T = TypeVar("T")

# What a wrong value raises. A TypeError or an AttributeError would be the reader's own fault, except in a real call.
_WRONG_VALUE = (ValueError, LookupError, ArithmeticError, OSError)


@dataclass(eq=False, repr=False, slots=True)
class Call:
    """Where an operation happens and, for a call, its arguments."""

    evaluator: "Evaluation"
    scope: Scope
    site: Site
    args: tuple[Value, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    name: str = ""
    """The dotted name of the library function that is called."""
    parameters: tuple[str, ...] = ()
    """The names of its positional parameters, where they are known."""

    @property
    def context(self) -> ReadContext:
        return self.evaluator.context

    @property
    def last_name(self) -> str:
        return self.name.rpartition(".")[2]

    def raw(self, position: int | None, *names: str, default: Value = None) -> Any:
        """An argument, by position or by any of its names. It may be unknown."""
        if position is None and self.parameters:
            position = next((self.parameters.index(name) for name in names if name in self.parameters), None)
        if position is not None and position < len(self.args):
            return self.args[position]
        # An unknown `*args` or `**kwargs` is kept under "**", and could supply any argument.
        return next((self.kwargs[name] for name in (*names, "**") if name in self.kwargs), default)

    def get(self, position: int | None, *names: str, default: Value = None) -> Any:
        """An argument with nothing unknown in it."""
        return self.known(self.raw(position, *names, default=default))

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

    def known(self, value: T) -> T:
        """The value. Raises if any part of it is unknown."""
        if unknown := self.evaluator.undo_log.unknown_in(value):
            raise Unreadable(unknown)
        return value

    def plain(self, value: T) -> T:
        """The value. Raises unless it is spelled out, as a name, a count or a switch has to be."""
        if not is_plain(self.known(value)):
            raise Unreadable("depends on a value that only running the file gives")
        return value

    def given(self, /, *args: Value, **kwargs: Value) -> "Call":
        """A call at the same place, with other arguments."""
        return replace(self, args=args, kwargs=kwargs, parameters=())

    @contextmanager
    def watching(self) -> Iterator[list[Value]]:
        """Collects the value of every expression that is followed meanwhile."""
        seen: list[Value] = []
        self.evaluator.watchers.append(seen.append)
        try:
            yield seen
        finally:
            self.evaluator.watchers.pop()

    def run(self, function: Value, /, *args: Value, **kwargs: Value) -> Any:
        """The result of calling one of the script's values here, or an Unknown."""
        return self.evaluator.attempt(self, self.evaluator.invoke, function, self.given(*args, **kwargs))

    def really(self, function: Callable[..., T], /, *args: Value, **kwargs: Value) -> T:
        """The result of a real Python function. Where it raises, so would the script."""
        try:
            return function(*args, **kwargs)
        except (TypeError, AttributeError):
            raise self.not_understood() from None

    def unknown(self, cause: str | Unknown = "is not understood") -> Unknown:
        """An Unknown that names this place, unless the cause is one already."""
        subject = f"`{self.site.brief}`" if self.site.node else "it"
        return cause if isinstance(cause, Unknown) else Unknown(f"{subject} {cause}", self.site)

    def not_understood(self) -> Unreadable:
        """What to raise for this call. It blames an unknown argument if there is one."""
        arguments = self.evaluator.undo_log.unknown_in((self.args, self.kwargs))
        return Unreadable(arguments or self.unknown())


class RunRecord(Protocol):
    """What a run of the script showed."""

    def correct(self, value: Value, at: Call) -> Value:
        """The value of the expression at hand, as far as the run improves on reading."""

    def saw(self, node: ast.AST, at: Call) -> bool:
        """Whether the run reached this node."""


@dataclass(eq=False, repr=False)
class Magics:
    """What IPython's magics have been found to run, by their text."""

    code: dict[str, str] = field(default_factory=dict)
    files: dict[str, tuple[Source, bool]] = field(default_factory=dict)
    """With whether the file shares the notebook's names."""


class Evaluation(ABC):
    """The state of one reading, and the ways to follow code whose path is not known."""

    def __init__(self, context: ReadContext) -> None:
        self.context = context
        self.undo_log = UndoLog()
        self.callbacks = Callbacks()
        self.steps = 0
        self.draws = 0
        """How often the script has drawn values or rows at random."""
        self.functions: list[Function] = []
        """Those of the script's own that are being followed, outermost first."""
        self.calls: list[Site] = []
        self.turns: list[tuple[ast.expr, Value]] = []
        """The target of each loop that is being followed, outermost first, and the value of this turn."""
        self.turns_of_fits: dict[object, tuple[str, ...]] = {}
        self.modules: dict[Path, Instance] = {}
        self.import_folders: list[Path] = list(context.folders)
        self.sources: list[Source] = []
        self.sources_read_before: Sequence[Source] = ()
        """Those of an earlier reading, whose fits and comments may be put beside this one's."""
        self.statement: Site | None = None
        self.magics = Magics()
        self.run_trace: RunRecord | None = None
        self.presume: Callable[[Value, Call], Value] | None = None
        """In a reading that presumes what it cannot tell, gives the likeliest value of the expression at hand."""
        self.from_table: Callable[[Value, Call], Value] | None = None
        """In a reading that no verdict rests on, gives the table's own values for the expression at hand."""
        self.expects_no_errors = False
        """Whether the body of a `try` is followed alone, since `from_table` will notice a step that fails."""
        self.has_run = False
        """Whether the trace shows all that the script did, so that code out of sight can hide nothing."""
        self.given_names: dict[str, Value] = {}
        """The variables that exist before the first line."""
        self.after_cell: Callable[[int, Call], None] = lambda position, at: None
        self.watchers: list[Callable[[Value], None]] = []
        """Each is shown the value of every expression."""

    @abstractmethod
    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        """The value of an expression, or an Unknown."""

    @abstractmethod
    def execute(self, body: list[ast.stmt], at: Call) -> None:
        """Follow the statements of a module."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        """Bind or change what stands left of an equals sign."""

    @abstractmethod
    def invoke(self, callee: Value, call: Call) -> Value:
        """Call a value."""

    @abstractmethod
    def decide(self, value: Value, at: Call) -> bool | Unknown:
        """The truth of a value, or why it is not known."""

    @abstractmethod
    def function(self, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
        """The value that a definition makes."""

    def spend(self, steps: int = 1) -> None:
        """Count work against the limit."""
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise OutOfBudget

    def at(self, node: ast.AST, scope: Scope) -> Call:
        """The place of a node. A formula's or a query's own nodes carry theirs, having none in the file."""
        return Call(self, scope, getattr(node, "site", None) or Site(scope.source, node))

    def attempt(self, at: Call, operation: Callable[..., T], *args: Value) -> T | Unknown:
        """An operation's result, or an Unknown that says why there is none."""
        try:
            return operation(*args)
        except Unreadable as problem:
            unknown = at.unknown(problem.cause)
            return replace(unknown, root=problem.root) if problem.root else unknown
        except _WRONG_VALUE:
            return at.unknown(at.not_understood().cause)

    def either(self, branches: Sequence[Callable[[], T]], unknown: Unknown) -> list[T]:
        """Follow branches of which any one may run. Returns the results of those that do not halt."""
        results, changes = [], []
        for branch in branches:
            self.undo_log.open()
            try:
                results.append(branch())
                survives = True
            except Halt:
                survives = False
            finally:
                change = self.undo_log.close()
            if survives:
                changes.append(change)
            is_certain = branch is branches[-1] and survives and len(changes) == 1
            for container in change.mutated.values():
                if is_certain:
                    self.undo_log.mutating(container)
                else:
                    self.undo_log.invalidate(container, unknown)
        if not changes:
            raise Halt
        self.undo_log.join(changes, unknown)
        return results

    def repeatedly(self, body: Callable[[], T], unknown: Unknown) -> list[T | None]:
        """Follow a body that runs an unknown number of times. A first, silent pass finds what it changes."""
        branches: list[Callable[[], T | None]] = [body, lambda: None]
        fits = len(self.context.fits)
        self.either(branches, unknown)
        del self.context.fits[fits:]
        return self.either(branches, unknown)
