"""A frame after a branch whose way is not known. It must be harmless whichever way that went."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from auditor.model.lineage import (
    ColumnState,
    Derived,
    Filter,
    Kind,
    Lineage,
    Named,
    Raw,
    Unknown,
    ancestry,
    coarse,
    unread_step,
)
from auditor.model.recipe import blocked, step
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.undo_log import either_of
from auditor.readers.python.interpreter.values import MISSING, Value


@dataclass(eq=False, repr=False, kw_only=True)
class OptionalFrame(Frame):
    """A frame, or None. Any use of it but a test would stop the script if it were None."""

    unknown: Unknown


@ops.may_be_none.register
def _may_be_none(frame: OptionalFrame) -> Unknown:
    return frame.unknown


@either_of.register(type(None))
@either_of.register(Frame)
def _either_frame(first: Frame | None, others: list[Value], unknown: Unknown) -> Value:
    present = [each for each in (first, *others) if each is not None]
    frames = [each for each in present if type(each) is Frame or isinstance(each, OptionalFrame)]
    if len(frames) < len(present):
        return MISSING
    state, *states = dict.fromkeys(each.state for each in frames)
    either = either_of(state, list(states), unknown) if states else state
    if not isinstance(either, FrameState):
        return MISSING
    # A change to it may be a change to any of them.
    if len(present) <= len(others) or any(map(ops.may_be_none, frames)):
        return OptionalFrame(either, view_of=tuple(frames), unknown=unknown)
    return Frame(either, view_of=tuple(frames))


@either_of.register
def _either_state(first: FrameState, others: list[Value], unknown: Unknown) -> Value:
    if loaded := _either_loaded([first, *others]):
        return loaded
    states = [each for each in (first, *others) if isinstance(each, FrameState) and _is_like(each, first)]
    if len(states) <= len(others) or first.origin is None:
        return MISSING
    if not unknown.is_about_data or first.origin.header is not None:
        return _with_changed_columns_in_doubt(states, unknown)
    names = dict.fromkeys(name for state in states for name in state.columns)
    columns = {name: _either_column(name, states, unknown) for name in names}
    shared = [each for each in first.rows.filters if all(each in state.rows.filters for state in states)]
    own = [_perhaps(each) for state in states for each in state.rows.filters if each not in shared]
    keys = tuple(key for state in states for key in state.rows.sort_keys)
    rows = replace(first.rows, filters=(*shared, *own), sort_keys=tuple(dict.fromkeys(keys)))
    if any(state.rows.identity is not rows.identity for state in states):
        rows = replace(rows, identity=object())
    return first.then(blocked(unknown.site), columns=columns, rows=rows)


def _either_loaded(values: list[Value]) -> FrameState | None:
    """Of tables that are each as they were loaded, the one that is at hand. Any is a starting point."""
    states = [each for each in values if isinstance(each, FrameState) and each.is_as_loaded and not each.earlier]
    if len(states) < len(values) or any(state.rows.filters for state in states):
        return None
    at_hand = [state for state in states if state.origin and state.origin.header is not None]
    return (at_hand or states)[0] if len(at_hand) < 2 else None


def _with_changed_columns_in_doubt(states: list[FrameState], unknown: Unknown) -> Value:
    """Branches that only write columns leave the rows and the other columns as they are."""
    first = states[0]
    if first.series or first.array or any(state.rows is not first.rows for state in states):
        return MISSING
    columns = {}
    for name in dict.fromkeys(name for state in states for name in state.columns):
        if all(state.columns.get(name) == first.columns.get(name) for state in states):
            columns[name] = first.columns[name]
        else:
            columns[name] = ColumnState(_in_doubt(name, states, unknown), (unread_step(unknown),))
    return first.then(step("value", first.recipe), columns=columns)


def _in_doubt(name: Hashable, states: list[FrameState], unknown: Unknown) -> Named:
    versions = tuple(state.columns[name].lineage for state in states if name in state.columns)
    return Named(str(name), unknown, likely=Derived(Kind.ONE_TO_ONE, versions, keeps_unit=True))


def _is_like(state: FrameState, other: FrameState) -> bool:
    """Whether two frames are of one table, and have the same columns."""
    has_same_names = (
        list(state.columns) == list(other.columns) or state.unlisted is not None or state.rows is other.rows
    )
    forms = (
        (each.origin, each.unlisted, each.unlisted_steps, each.series, each.array, each.ragged)
        for each in (state, other)
    )
    return has_same_names and next(forms) == next(forms) and not (state.hidden_by or state.logic)


def _either_column(name: Hashable, states: list[FrameState], unknown: Unknown) -> ColumnState:
    if any(state.has(name) is False for state in states):
        return ColumnState(_in_doubt(name, states, unknown), (unread_step(unknown),))
    columns = [state.column_state(name) for state in states]
    if all(column == columns[0] for column in columns):
        return columns[0]
    lineages = tuple(column.lineage for column in columns)
    gaps = tuple(_perhaps(gap) for column in columns for gap in column.missing_when)
    if not all(name in _names_behind(each) for each in lineages):
        return ColumnState(_in_doubt(name, states, unknown), gaps)
    return ColumnState(Derived(Kind.ONE_TO_ONE, lineages, unknown.site, keeps_unit=True), gaps)


def _names_behind(lineage: Lineage) -> set[str]:
    return {each.name for each in ancestry(lineage) if isinstance(each, Raw)}


def _perhaps(condition: Filter) -> Filter:
    """A filter of one branch does its harm, and holds no column fixed."""
    return condition if isinstance(condition.test, Unknown) else replace(condition, test=coarse([condition.test]))
