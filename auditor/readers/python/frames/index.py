"""Steps that change the rows' labels, and leave the rows as they are."""

from collections.abc import Hashable
from dataclasses import replace

from auditor.model.lineage import ColumnState, coarse
from auditor.model.recipe import Step, step
from auditor.readers.python.frames.frame import Frame, for_replay, method, same_method, stored
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, names_in


@method("set_index")
def _set_index(state: FrameState, call: Call) -> Value:
    keys = names_in(call.get(0, "keys"))
    if not any(isinstance(key, Frame) for key in keys):
        return indexed(state, call.names(0, "keys"), same_method(state, call), call)
    named = indexed(
        state, call.given([key for key in keys if not isinstance(key, Frame)]).names(0), same_method(state, call), call
    )
    given = dict(_level(key, state, call) if isinstance(key, Frame) else (key, named.rows.index[key]) for key in keys)
    return replace(named, rows=replace(named.rows, index=given, labels=object()))


def _level(values: Frame, state: FrameState, at: Call) -> tuple[Hashable, ColumnState]:
    return values.state.name, stored(values, state.rows, at)


def indexed(state: FrameState, names: list[Hashable], recipe: Step, call: Call) -> FrameState:
    """The frame with these columns as its index."""
    index = {name: state.column_state(name) for name in names}
    if call.get(None, "append"):
        index = {**state.rows.index, **index}
    moved = state.without(names if call.get(None, "drop", default=True) else [], recipe)
    return replace(moved, rows=replace(state.rows, index=index))


def with_labels(state: FrameState, labels: Value, at: Call) -> FrameState:
    """The frame after `frame.index = labels`."""
    recipe = step("with_labels", state.recipe, for_replay(at.known(labels), at), site=at.site)
    rows = replace(state.rows, index={}, labels=object())
    if isinstance(labels, Frame):
        is_index = labels.state.logic == ("index", ())
        rows = replace(rows, index=labels.state.rows.index if is_index else dict([_level(labels, state, at)]))
    return state.then(recipe, rows=rows)


@method("reset_index")
def _reset_index(state: FrameState, call: Call) -> Value:
    levels = list(state.rows.index)
    chosen = [levels[each] if isinstance(each, int) else each for each in call.names(0, "level")] if levels else []
    kept = {name: column for name, column in state.rows.index.items() if chosen and name not in chosen}
    rows = replace(state.rows, index=kept, labels=object())
    if call.get(None, "drop"):
        return state.then(same_method(state, call), rows=rows)
    whole = state.listed_if_possible() if state.rows.index or state.series else state
    index = {name: column for name, column in state.rows.index.items() if name not in kept}
    index = index or {"index": ColumnState(coarse(state.rows.sort_keys))}
    if state.series and (name := call.get(None, "name")):
        whole = whole.renamed({whole.name: name}, whole.recipe)
    return whole.then(same_method(state, call), columns=index | dict(whole.columns), rows=rows, series=False)


@method("droplevel")
def _drop_level(state: FrameState, call: Call) -> Value:
    return _reset_index(state, replace(call.given(call.get(0, "level"), drop=True), name="reset_index"))


@method("rename_axis")
def _rename_axis(state: FrameState, call: Call) -> Value:
    names = call.names(0, "mapper", "index")
    if call.get(None, "axis") in (1, "columns") or not names:
        return state.then(same_method(state, call))
    levels = list(state.rows.index.values()) or [ColumnState(coarse(state.rows.sort_keys))]
    return state.then(same_method(state, call), rows=replace(state.rows, index=dict(zip(names, levels, strict=True))))
