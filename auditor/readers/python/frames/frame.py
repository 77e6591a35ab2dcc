"""The values that scripts hold: a frame, which can change in place, and a summary of one."""

from collections.abc import Callable, Hashable
from dataclasses import KW_ONLY, dataclass, replace
from functools import singledispatch
from typing import Any, TypeVar

from auditor.model.lineage import (
    ColumnState,
    Derived,
    Filter,
    Kind,
    Lineage,
    Named,
    Raw,
    Unknown,
    Unreadable,
    coarse,
    has_sources,
    unread_step,
)
from auditor.model.recipe import Step, blocked
from auditor.model.sources import DataSource
from auditor.readers.python.frames.state import FrameState, RowState, starting_frame
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Library, Opaque, Value, contents, is_plain, names_in
from auditor.records import record

Method = Callable[[FrameState, Call], Value]
AnyMethod = TypeVar("AnyMethod", bound=Method)
METHODS: dict[str, Method] = {}
"""Methods of frames and series. One that returns a FrameState may also be asked to work in place."""


def method(*names: str) -> Callable[[AnyMethod], AnyMethod]:
    """Register a handler. A later one takes the place of the general handler for operations on values."""

    def register(handler: AnyMethod) -> AnyMethod:
        METHODS.update(dict.fromkeys(names, handler))
        return handler

    return register


@dataclass(eq=False, repr=False)
class Frame:
    """A table, a series or an array, as the script holds it."""

    state: FrameState
    view_of: "tuple[Frame, ...]" = ()
    """Frames that a change to this one may reach."""
    column_of: "tuple[Frame, Hashable] | None" = None
    """The frame that this is a column of, and its name there. Before pandas 3, the two share their values."""

    @property
    def owners(self) -> "list[Frame]":
        """Every frame that may share its values."""
        direct = [*self.view_of, *(self.column_of[:1] if self.column_of else ())]
        return [each for owner in direct for each in (owner, *owner.owners)]

    def become(self, state: FrameState, at: Call) -> None:
        """Change in place."""
        before = self.state
        at.evaluator.undo_log.write(vars(self), "state", state)
        reached = [each for owner in self.view_of for each in (owner, *owner.owners)]
        if self.column_of and at.context.pandas.is_before(3, at.site):
            owner, name = self.column_of
            if owner.state.rows.identity is state.rows.identity and _is_column(before, owner.state, name):
                ops.set_item(owner, name, Frame(state), at)
            else:
                reached.append(owner)
        ops.invalidate(reached, at.unknown("changes a part of a frame through a view or a copy of it"), at)


def _is_column(series: FrameState, frame: FrameState, name: Hashable) -> bool:
    """Whether the frame still has these very values under this name."""
    if name not in frame.columns:
        return isinstance(series.only.lineage, Raw) and frame.has(name) is not False
    held = frame.columns[name].lineage
    return series.only.lineage in (held, *(held.parts if isinstance(held, Named) else ()))


@record
class Statistic:
    """A summary of data, such as a mean or a row count. It says nothing about any one row."""

    recipe: Step
    sources: tuple[Lineage, ...] = ()
    scalar: bool = True
    per_column: bool = False
    """Whether it has one value for each column of a frame."""
    is_unread: bool = False
    """Whether it summarises what was not understood, and so may have a value for each row after all."""
    of: tuple[FrameState, ...] = ()
    """The columns that it summarises."""
    by_group: FrameState | None = None
    """The same values as a series or a table with a row for each group, where they are that."""


@record
class Record:
    """A series with an entry for each of several statistics."""

    entries: dict[Hashable, Value]


@record
class Parts(Unknown):
    """The parts of a table, whose number is not known. Only putting them together again is understood."""

    _: KW_ONLY
    whole: list[FrameState]
    """What that gives. Empty once the parts may have been changed."""


@ops.invalidate.register
def _invalidate_parts(parts: Parts, unknown: Unknown, at: Call) -> None:
    parts.whole.clear()


@ops.any_element.register
def _any_part(parts: Parts, at: Call) -> Value:
    parts.whole.clear()
    return parts.passed_on()


@ops.item.register
def _one_part(parts: Parts, key: Value, at: Call) -> Value:
    return _any_part(parts, at)


@ops.set_item.register
def _set_part(parts: Parts, key: Value, new: Value, at: Call) -> None:
    parts.whole.clear()


@ops.named.register
def _name_array(value: Frame, name: str) -> None:
    """A simulated array has no other name than its variable's."""
    state = value.state
    if state.series and list(state.columns) == [None] and not has_sources(state.only.lineage):
        value.state = replace(state, columns={name: state.only})


@ops.invalidated.register
def _invalidated_frame(value: Frame, unknown: Unknown) -> Value:
    return Frame(value.state.invalidated(unknown), tuple(part for part in unknown.may_be if isinstance(part, Frame)))


@ops.invalidated.register
def _invalidated_state(value: FrameState, unknown: Unknown) -> Value:
    return value.invalidated(unknown)


@ops.invalidate.register
def _invalidate_frame(value: Frame, unknown: Unknown, at: Call) -> None:
    at.evaluator.undo_log.write(vars(value), "state", value.state.invalidated(unknown))


@singledispatch
def as_state(value: Value, at: Call) -> FrameState:
    """The value as data. Whatever came from out of sight is a starting point."""
    if isinstance(value, Opaque):
        if value.frame is None:
            origin = at.context.origin(f"the result of {value.name}", blocked(at.site, f"{value.name}(...)"), at.site)
            value.frame = Frame(starting_frame(origin))
        value = value.frame
    if isinstance(value, Frame):
        return value.state
    if isinstance(value, Statistic) and value.by_group:
        return value.by_group
    if isinstance(value, Unknown):
        raise Unreadable(value)
    raise Unreadable("is given something that is not a frame or a column")


def unread_table(unknown: Unknown, at: Call) -> FrameState:
    """A table of which nothing is known but the names that the script asks for."""
    unknown = unknown.root or unknown
    origin = DataSource(at.context.view, "the data", blocked(unknown.site), unknown.site)
    origin.presumed_header = at.context.presumed_header
    return starting_frame(origin).invalidated(unknown)


def as_table(value: Value, at: Call) -> FrameState:
    """The value where a whole table is expected, even if it is not known."""
    value = at.run(Library("pandas.DataFrame"), value) if isinstance(value, dict) else value
    state = value if isinstance(value, Unknown) else at.evaluator.attempt(at, as_state, value, at)
    if isinstance(state, FrameState) and state.hidden_by and (state.array or state.series):
        state = state.hidden_by
    return unread_table(state, at) if isinstance(state, Unknown) else state


def sourceless(recipe: Step, name: Hashable = None) -> FrameState:
    """An array that owes nothing to any table: random draws, a range, constants."""
    return FrameState(
        {name: ColumnState(Derived(Kind.ONE_TO_ONE))}, recipe, series=True, array=True, made_at=recipe.site
    )


def for_replay(value: Value, at: Call) -> Any:
    """An argument as a recipe holds it."""
    at.evaluator.spend()
    match value:
        case Frame():
            return value.state.recipe
        case FrameState() | Statistic():
            return value.recipe
        case Library():
            return Step("constant", (value.name,), site=at.site)
        case list() | tuple() | set() if isinstance(at.evaluator.undo_log.current(value), Unknown):
            return blocked(at.site)
        case list() | set():
            return [for_replay(part, at) for part in ops.elements(value, at)]
        case tuple():
            return tuple(for_replay(part, at) for part in value)
        case dict() if at.evaluator.undo_log.current(value) is value:
            return {key: for_replay(part, at) for key, part in value.items()}
        case slice():
            return Step("slice", for_replay((value.start, value.stop, value.step), at))
    return value if is_plain(value) and not isinstance(value, dict) else blocked(at.site)


def same_call(operation: str, call: Call, *first: Value, factual: bool = False) -> Step:
    """The script's own call, with its own arguments."""
    kwargs = {name: value for name, value in call.kwargs.items() if name not in ("inplace", "copy")}
    args = tuple(part if isinstance(part, Step) else for_replay(part, call) for part in (*first, *call.args))
    return Step(operation, args, for_replay(kwargs, call), call.site, factual)


def spread_arguments(call: Call) -> list[Value]:
    """The arguments, with lists of columns, as in `np.select`, spread out."""
    spread: list[Value] = []
    for value in (*call.args, *call.kwargs.values()):
        holds_columns = isinstance(value, list | tuple) and any(isinstance(part, Frame) for part in contents(value))
        spread += names_in(value) if holds_columns else [value]
    return spread


def same_method(state: FrameState, call: Call) -> Step:
    """The script's own call of a method."""
    return same_call(f".{call.name}", call, state)


def lineages(state: FrameState, at: Call) -> tuple[Lineage, ...]:
    """The past of every column, for something made from them all."""
    if state.series:
        return (state.only.lineage, *filter(None, [state.hidden_by]))
    whole = at.evaluator.attempt(at, state.listed)
    return (whole,) if isinstance(whole, Unknown) else tuple(column.lineage for column in whole.columns.values())


def stored(value: Value, rows: RowState, at: Call) -> ColumnState:
    """The trace of `value` once it is lined up with `rows`: it has gaps where its own rows were filtered."""
    if isinstance(value, Frame):
        state = value.state
        own = tuple(gap for trace in state.columns.values() for gap in trace.missing_when)
        gaps = own + tuple(map(implicit, state.rows.beyond(rows)))
        if state.series:
            return ColumnState(state.only.lineage, gaps)
        inputs = lineages(state, at)
        gaps += tuple(unread_step(part) for part in inputs if isinstance(part, Unknown))
        return ColumnState(inputs[0] if len(inputs) == 1 else coarse(inputs), gaps)
    if isinstance(value, Statistic):
        return ColumnState(coarse(() if value.scalar else value.sources))
    if isinstance(value, str | int | float | range | None):
        return ColumnState(coarse(()))
    unknown = at.evaluator.undo_log.unknown_in(value) or at.unknown("uses values whose source is not known")
    return ColumnState(unknown, (unread_step(unknown),))


def implicit(condition: Filter) -> Filter:
    """A filter that has left gaps, where it had dropped rows."""
    return replace(condition, explicit=False) if condition.explicit else condition
