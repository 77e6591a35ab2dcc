"""A frame after a branch on a fact about a table that is not at hand. It must be harmless whichever way that went."""

from collections.abc import Hashable
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Lineage, Named, Raw, Unknown, ancestry, coarse
from auditor.model.recipe import blocked
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.undo_log import either_of
from auditor.readers.python.interpreter.values import MISSING, Value


@either_of.register
def _either_frame(first: Frame, others: list[Value], unknown: Unknown) -> Value:
    frames = [each for each in (first, *others) if type(each) is Frame]
    state = either_of(first.state, [each.state for each in frames[1:]], unknown) if len(frames) > len(others) else None
    # A change to it may be a change to any of them.
    return Frame(state, view_of=tuple(frames)) if isinstance(state, FrameState) else MISSING


@either_of.register
def _either_state(first: FrameState, others: list[Value], unknown: Unknown) -> Value:
    states = [each for each in (first, *others) if isinstance(each, FrameState) and _is_like(each, first)]
    if len(states) <= len(others) or first.origin is None or first.origin.header is not None:
        return MISSING
    names = dict.fromkeys(name for state in states for name in state.columns)
    columns = {name: _either_column(name, states, unknown) for name in names}
    shared = [each for each in first.rows.filters if all(each in state.rows.filters for state in states)]
    own = [_perhaps(each) for state in states for each in state.rows.filters if each not in shared]
    keys = tuple(key for state in states for key in state.rows.sort_keys)
    rows = replace(first.rows, filters=(*shared, *own), sort_keys=tuple(dict.fromkeys(keys)))
    if any(state.rows.identity is not rows.identity for state in states):
        rows = replace(rows, identity=object())
    return first.then(blocked(unknown.site), columns=columns, rows=rows)


def _is_like(state: FrameState, other: FrameState) -> bool:
    """Whether two frames are of one table, and have the same columns."""
    has_same_names = list(state.columns) == list(other.columns) or state.unlisted is not None
    forms = ((each.origin, each.unlisted, each.series, each.array, each.ragged) for each in (state, other))
    return has_same_names and next(forms) == next(forms) and not (state.hidden_by or state.logic)


def _either_column(name: Hashable, states: list[FrameState], unknown: Unknown) -> ColumnState:
    columns = [state.column_state(name) for state in states]
    if all(column == columns[0] for column in columns):
        return columns[0]
    lineages = tuple(column.lineage for column in columns)
    gaps = tuple(_perhaps(gap) for column in columns for gap in column.missing_when)
    if not all(name in _names_behind(each) for each in lineages):
        return ColumnState(Named(str(name), unknown), gaps)
    return ColumnState(Derived(Kind.ONE_TO_ONE, lineages, unknown.site, keeps_unit=True), gaps)


def _names_behind(lineage: Lineage) -> set[str]:
    return {each.name for each in ancestry(lineage) if isinstance(each, Raw)}


def _perhaps(condition: Filter) -> Filter:
    """A filter of one branch does its harm, and holds no column fixed."""
    return condition if isinstance(condition.test, Unknown) else replace(condition, test=coarse([condition.test]))
