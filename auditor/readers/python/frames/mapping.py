"""Lookups, and the script's own functions applied to each value or row."""

import ast
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from auditor.model.lineage import ColumnState, Derived, Kind, coarse
from auditor.model.operations import operation
from auditor.model.recipe import blocked, step
from auditor.readers.python.frames.elementwise import derive, kind_of_lookup, possible_gaps
from auditor.readers.python.frames.frame import Frame, Statistic, for_replay, method, stored
from auditor.readers.python.frames.simulated import Generator
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.row_sources import (
    RowSources,
    as_matching,
    in_place_of_comprehension,
    in_place_of_loop,
)
from auditor.readers.python.interpreter.values import (
    MISSING,
    Function,
    Library,
    Native,
    Partial,
    Value,
    is_plain,
)

if TYPE_CHECKING:
    from auditor.readers.python.interpreter.row_functions import RowFunctions

_SEARCHES = "idxmin|argmin|argsort|nsmallest|kneighbors|KDTree|BallTree|cdist|pairwise_distances|sort_values"
_OWN_PARAMETERS = ("func", "arg", "axis", "args", "na_action", "raw", "result_type")


@method("map", "apply", "transform")
def _map(state: FrameState, call: Call) -> Value:
    lookup = call.get(0, "arg", "func")
    if isinstance(lookup, Function | Library | Partial):
        return apply_function(state, lookup, call)
    if isinstance(lookup, str):
        return _by_name(state, lookup, call)
    if call.name != "map" or not state.series:
        raise call.not_understood()
    recipe = step("lookup", state.recipe, for_replay(lookup, call), site=call.site)
    if isinstance(lookup, Frame):
        joined = ((lookup.state, step("lookup_positions", state.recipe, lookup.state.recipe)),)
        return state.then(recipe, columns={state.name: stored(lookup, state.rows, call)}, joined=joined)
    if not isinstance(lookup, dict) or not is_plain(lookup):
        return derive(Kind.COARSE, recipe, [Frame(state), lookup], call)
    return possible_gaps(state, derive(kind_of_lookup(list(lookup.values())), recipe, [Frame(state)], call), call)


def _by_name(state: FrameState, name: str, call: Call) -> Value:
    """pandas looks for a method of its own, and then for a function of numpy's."""
    rest = call.given(*ops.elements(call.get(None, "args", default=()), call), **_passed_on(call))
    if (axis := call.raw(1, "axis")) is not None:
        rest.kwargs["axis"] = axis
    if call.name == "map":
        raise call.not_understood()
    if operation(f".{name}"):
        return ops.call_method(Frame(state), name, rest)
    if operation(f"numpy.{name}") is None:
        raise call.not_understood()
    return call.run(Library(f"numpy.{name}"), Frame(state), *rest.args, **rest.kwargs)


def _passed_on(call: Call) -> dict[str, Value]:
    return {name: value for name, value in call.kwargs.items() if name not in _OWN_PARAMETERS}


@function("numpy.vectorize")
def _vectorize(call: Call) -> Value:
    from auditor.readers.python.frames.by_row.each_row import each_row

    callee = call.get(0, "pyfunc")
    if len(call.args) + len(call.kwargs) > 1:
        raise call.not_understood()

    def vectorized(call: Call) -> Value:
        def read(functions: "RowFunctions", cells: list[Value]) -> Value:
            return functions.called(
                callee, [cells.pop(0) if isinstance(each, Frame) else each for each in call.args], call.kwargs
            )

        sources = [each.state for each in call.args if isinstance(each, Frame)]
        is_readable = (
            sources and all(each.series for each in sources) and not any(isinstance(each, list) for each in call.args)
        )
        column = each_row("vectorize", sources, read, call) if is_readable else None
        if column is None:
            return external_call("numpy.vectorize", call.given(callee, *call.args, **call.kwargs))
        # The first row's result sets the type, and a whole number there cuts off every other's decimals.
        lineage = Derived(Kind.CHECK, (column.only.lineage,), call.site, keeps_unit=True)
        return Frame(replace(column, columns={None: column.only._replace(lineage=lineage)}))

    return Native(vectorized)


@in_place_of_comprehension.register
def _comprehension(first: Frame, rows: RowSources, node: ast.ListComp | ast.GeneratorExp, at: Call) -> Value:
    from auditor.readers.python.frames.by_row.each_row import each_row
    from auditor.readers.python.frames.by_row.loops import columns_in

    def read(functions: "RowFunctions", cells: list[Value]) -> Value:
        names = functions.bound(node.generators[0].target, rows.element(cells, at), {})
        return functions.of_block([ast.Return(node.elt)], names, at.scope)

    sources = columns_in(rows)
    column = each_row(rows.how, sources, read, at) if sources else None
    return Frame(column) if column else MISSING


@in_place_of_loop.register
def _loop(first: Frame, rows: RowSources, node: ast.For, at: Call) -> bool:
    from auditor.readers.python.frames.by_row.loops import read_loop

    return read_loop(first, rows, node, at)


@as_matching.register
def _matching(source: Frame, node: ast.For | ast.ListComp | ast.GeneratorExp, at: Call) -> Value:
    if not _may_match(at):
        return MISSING
    from auditor.readers.python.frames.matching import loops

    if isinstance(node, ast.For):
        return None if loops.read_loop(node, at) else MISSING
    return loops.read_comprehension(node, at)


def _may_match(at: Call) -> bool:
    """Whether the file searches for anything, which spares most scripts the reader of matching."""
    return bool(re.search(_SEARCHES, at.scope.source.text))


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

    args, extra = ops.elements(call.get(None, "args", default=()), call), _passed_on(call)
    # pandas gives a ufunc the whole column.
    if not (whole_column or (isinstance(function, Library) and function.package in ("numpy", "scipy") and not by_row)):
        from auditor.readers.python.frames.by_row.each_row import each_row

        how = "apply" if by_row else "map_present" if call.raw(None, "na_action") == "ignore" else "map"
        if column := each_row(
            how, [state], lambda functions, row: functions.called(function, [*row, *args], extra), call
        ):
            return column
        if how != "map_present" and _may_match(call):
            from auditor.readers.python.frames.matching.loops import read_apply

            if matches := read_apply(state, function, call.given(*args, **extra)):
                return matches

    touched: list[Value] = []
    argument, draws = Frame(state), call.evaluator.draws
    call.evaluator.watchers.append(touched.append)
    try:
        result = call.run(function, argument, *args, **extra)
    finally:
        call.evaluator.watchers.pop()
    if call.evaluator.draws > draws and not whole_column:
        # Each row has a draw of its own, so neither these nor the later ones are known.
        generators = [each for each in touched if isinstance(each, Generator)]
        ops.invalidate([Generator(call.context.random_state), *generators], call.unknown(), call)
    if isinstance(result, Frame) and result.state.series and not result.state.hidden_by:
        # What a function does to a whole column is not always what it does to each value.
        exact = whole_column or (isinstance(function, Library) and function.package != "builtins")
        recipe = step("like", state.recipe, result.state.recipe, site=call.site)
        return replace(result.state, recipe=recipe if exact else blocked(call.site), array=False)
    if isinstance(result, Statistic) and result.scalar and whole_column and call.name == "transform":
        recipe = step("like", state.recipe, result.recipe, site=call.site)
        return state.then(recipe, columns={state.name: ColumnState(coarse([state.only.lineage, *result.sources]))})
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
