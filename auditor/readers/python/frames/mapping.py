"""Lookups, and the script's own functions applied to each value or row."""

from collections.abc import Hashable
from dataclasses import replace

from auditor.model.lineage import ColumnState, Kind, coarse
from auditor.model.recipe import blocked, step
from auditor.readers.python.frames.elementwise import derive, possible_gaps
from auditor.readers.python.frames.frame import Frame, Statistic, for_replay, method, stored
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Function, Library, Partial, Value, is_plain

_OWN_PARAMETERS = ("func", "arg", "axis", "args", "na_action", "raw", "result_type")


@method("map", "apply", "transform")
def _map(state: FrameState, call: Call) -> Value:
    lookup = call.get(0, "arg", "func")
    if isinstance(lookup, Function | Library | Partial):
        return apply_function(state, lookup, call)
    if call.name != "map" or not state.series:
        raise call.not_understood()
    recipe = step("lookup", state.recipe, for_replay(lookup, call), site=call.site)
    if isinstance(lookup, Frame):
        joined = ((lookup.state, step("lookup_positions", state.recipe, lookup.state.recipe)),)
        return state.then(recipe, columns={state.name: stored(lookup, state.rows, call)}, joined=joined)
    if not isinstance(lookup, dict) or not is_plain(lookup):
        return derive(Kind.COARSE, recipe, [Frame(state), lookup], call)
    return possible_gaps(state, derive(_kind_of_lookup(lookup), recipe, [Frame(state)], call), call)


def _kind_of_lookup(lookup: dict[Hashable, Value]) -> Kind:
    """Three or more levels as numbers share one slope in a linear model, so those need a check."""
    if len(set(map(repr, lookup.values()))) < len(lookup):
        return Kind.COARSE
    is_safe = len(lookup) <= 2 or all(isinstance(value, str) for value in lookup.values())
    return Kind.ONE_TO_ONE if is_safe else Kind.CHECK


def apply_function(state: FrameState, function: Value, call: Call, *, whole_column: bool = False) -> FrameState:
    """Give the function a whole column in place of each value, or the whole frame in place of each row."""
    by_row = not state.series and call.get(1, "axis") in (1, "columns")
    if not state.series and not by_row:
        whole = state.listed()
        parts = {
            name: apply_function(whole.column(name, call.site), function, call, whole_column=call.name != "map")
            for name in whole.columns
        }
        recipe = step("frame", {name: part.recipe for name, part in parts.items()}, site=call.site)
        return whole.then(recipe, columns={name: part.only for name, part in parts.items()})

    touched: list[Value] = []
    argument = Frame(state)
    extra = {name: value for name, value in call.kwargs.items() if name not in _OWN_PARAMETERS}
    call.evaluator.watchers.append(touched.append)
    try:
        result = call.run(function, argument, *ops.elements(call.get(None, "args", default=()), call), **extra)
    finally:
        call.evaluator.watchers.pop()
    if isinstance(result, Frame) and result.state.series and not result.state.hidden_by:
        # A summary inside the function would be of one value or one row, and not of the column.
        exact = whole_column or not any(isinstance(value, Statistic) for value in touched)
        recipe = step("like", state.recipe, result.state.recipe, site=call.site) if exact else blocked(call.site)
        return replace(result.state, recipe=recipe, array=False)
    if isinstance(result, Statistic) or (by_row and argument.state is not state):
        raise call.not_understood()
    columns = [value.state for value in touched if isinstance(value, Frame) and value.state.series]
    if by_row and not columns:
        raise call.not_understood()
    inputs = [part.only.lineage for part in (*columns, *([] if by_row else [state]))]
    others = [
        value.state
        for value in touched
        if isinstance(value, Frame) and not value.state.series and value is not argument
    ]
    inputs += [call.unknown("reads another frame")] if others else []
    trace = ColumnState(coarse(inputs), () if by_row else state.only.missing_when)
    return state.then(blocked(call.site), columns={None: trace}, series=True, unlisted=None)
