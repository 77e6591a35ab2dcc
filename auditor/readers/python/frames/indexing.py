"""Brackets and attributes on frames: reading columns and rows, and writing them."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Kind, Lineage, Named, Raw, Unknown, Unreadable, coarse, filled
from auditor.model.operations import operation
from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.accessors import Accessor, is_part_of_date, part_of_dates
from auditor.readers.python.frames.alignment import placed
from auditor.readers.python.frames.arguments import listed_call, unread_column
from auditor.readers.python.frames.choosing_columns import with_some_columns
from auditor.readers.python.frames.elementwise import as_array, derive
from auditor.readers.python.frames.frame import METHODS, Frame, Statistic, as_state, for_replay, stored
from auditor.readers.python.frames.index import with_labels
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.missing import is_nan, where
from auditor.readers.python.frames.older_pandas import modernised
from auditor.readers.python.frames.replayed_calls import as_held, is_index, replayed_method, shown_by_replay
from auditor.readers.python.frames.rows import choose_rows, row_numbers
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.frames.summaries import summary
from auditor.readers.python.frames.unlisted import names_of_columns, new_names_in, tidied
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import (
    MISSING,
    Function,
    Library,
    Opaque,
    Output,
    Value,
    contents,
    is_plain,
    names_in,
)
from auditor.records import record

_EVERYTHING = slice(None)
EMPTY = coarse(())
"""A column of missing values, waiting to be filled."""
_SUMMARY_ATTRIBUTES = {"shape", "size", "empty", "ndim", "dtype", "dtypes", "is_unique", "hasnans", "height"}
_MUTATORS = {"update", "sort", "fill", "put", "partition", "resize", "itemset", "extend", "isetitem", "pop"}
# A column may stand for a list of its values.
_MUTATORS |= {"reverse", "remove", "clear", "append"}
_ARRAY_VIEWS = {"to_numpy", "ravel", "reshape", "squeeze"}
# Methods of series, sets or arrays. A table has none of them, so there each names a column.
_NOT_OF_TABLES = {"union", "intersection", "difference", "symmetric_difference", "between", "unique", "item"}


@record
class Indexer:
    """`.loc` or `.iloc`."""

    frame: Frame
    kind: str


@ops.attribute.register
def _frame_attribute(frame: Frame, name: str, at: Call) -> Value:
    state = frame.state
    if name in ("loc", "iloc", "at", "iat"):
        return Indexer(frame, {"at": "loc", "iat": "iloc"}.get(name, name))
    if name == "columns":
        return names_of_columns(state, at)
    if name == "values":
        return _view(as_array(state, at), frame)
    if name == "index":
        return Frame(index_of(state, at))
    if name in ("plot", "style", "hist"):
        return Output()
    if name == "T":
        shown = not state.array and shown_by_replay(step("@T", state.recipe, site=at.site), [frame], at.unknown(), at)
        return shown or Frame(state.invalidated(at.unknown()))
    if name in _SUMMARY_ATTRIBUTES:
        return Statistic(Step(f"@{name}", (state.recipe,), site=at.site, factual=True))
    if state.series:
        if name in ("str", "dt", "cat"):
            return Accessor(state, name)
        if is_index(state) and is_part_of_date(name):
            return Frame(part_of_dates(state, name, at))
        if name == "codes":
            return Frame(as_array(derive(Kind.CHECK, step("@codes", state.recipe, site=at.site), [frame], at), at))
        return state.name if name == "name" else ops.bound_method(frame, name)
    is_method = name in METHODS and (state.array or name not in _NOT_OF_TABLES)
    return ops.bound_method(frame, name) if is_method else _frame_item(frame, name, at)


def _view(array: FrameState, frame: Frame) -> Frame:
    if frame.column_of and array.series:
        return Frame(array, column_of=frame.column_of)
    return Frame(array, (frame,))


def index_of(state: FrameState, at: Call) -> FrameState:
    """The rows' labels, as a series."""
    keys = tuple(trace.lineage for trace in state.rows.index.values())
    lineage = keys[0] if len(keys) == 1 else coarse(keys + state.rows.sort_keys)
    recipe = step("index", state.recipe, site=at.site)
    return state.then(recipe, columns={None: ColumnState(lineage)}, series=True, unlisted=None, logic=("index", ()))


@ops.call_method.register
def _frame_method(frame: Frame, name: str, call: Call) -> Value:
    state = frame.state
    call = modernised(replace(call, name=name), on_table=not (state.series or state.array))
    name = call.name
    if name == "pipe":
        return call.run(call.raw(0), frame, *call.args[1:], **call.kwargs)
    if name == "pop" and not state.series and isinstance(call.raw(0, "item"), str | int):
        label = call.raw(0, "item")
        column = call.evaluator.attempt(call, _frame_item, frame, label, call)
        ops.set_item(frame, label, MISSING, call)
        return Frame(column.state) if isinstance(column, Frame) else column
    if name == "append" and not state.array:
        call.context.pandas.removed_in(2)
        return call.run(Library("pandas.concat"), [frame, *names_in(call.raw(0))], *call.args[1:], **call.kwargs)

    result = _result_of(state, name, call)
    if not isinstance(result, FrameState):
        return result
    may_be_in_place = call.raw(None, "inplace")
    if may_be_in_place or name == "insert" or name in _MUTATORS or name.startswith("__"):
        frame.become(result, call)
        return frame if isinstance(may_be_in_place, Unknown) else None
    return _view(result, frame) if result.array and name in _ARRAY_VIEWS else Frame(result)


def _result_of(state: FrameState, name: str, call: Call) -> Value:
    """A method's result, with any frame as its state."""
    if name not in METHODS:
        unknown = call.unknown()
        if shown := replayed_method(state, unknown, call):
            return shown.state if type(shown) is Frame else shown
        arguments = [Frame(state), *contents((call.args, call.kwargs))]
        column = unread_column(arguments, unknown, call)
        external_call(f"pandas.{name}", call)
        return column or state.invalidated(unknown)
    if operation(f".{name}") is None:
        return METHODS[name](state, call)
    result = listed_call(f".{name}", lambda call: METHODS[name](state, call), call, state)
    return result.state if type(result) is Frame else result


@ops.item.register
def _frame_item(frame: Frame, key: Value, at: Call) -> Value:
    state = frame.state
    key = _resolved(key, frame, at)
    key = key if state.series or state.array else ops.as_key(key, at)
    if state.array and isinstance(key, tuple):
        return _indexer_item(Indexer(frame, "iloc"), key, at)
    if not state.series and not state.array and isinstance(key, str | int):
        return Frame(state.column(key, at.site), column_of=(frame, key))

    if isinstance(key, int) and (is_index(state) or state.logic == ("unique", ())):
        return summary(state, step("operator.getitem", as_held(state), key, site=at.site), at.given(), scalar=True)
    if state.series and state.rows.is_grouped and isinstance(key, str | int):
        return _one_value(state, step("operator.getitem", state.recipe, key, site=at.site), at)

    def choose() -> FrameState:
        if state.array and any(isinstance(name, str) for name in names_in(key)):
            raise Unreadable("picks columns by name from what was taken for an array")
        if not state.series and not state.array and isinstance(key, list):
            return state.select(at.given(key).names(0), at.site)
        if isinstance(key, Statistic) and not state.series and not state.array:
            raise Unreadable("picks columns by the values in the data")
        return choose_rows(state, key, "iloc" if state.array else "", at)

    return _or_invalidated(state, choose, at)


def _one_value(series: FrameState, recipe: Step, at: Call) -> Statistic:
    """One group's value or, where there are further keys, the values of its parts."""
    return summary(series, recipe, at.given(), scalar=len(series.rows.index) == 1)


def _resolved(key: Value, frame: Frame, at: Call) -> Value:
    return at.run(key, frame) if isinstance(key, Function) else at.evaluator.undo_log.current(key)


def _or_invalidated(state: FrameState, make: Callable[[], FrameState], at: Call) -> Frame:
    result = at.evaluator.attempt(at, make)
    return Frame(result if isinstance(result, FrameState) else state.invalidated(result))


def _chosen_columns(state: FrameState, key: Value, kind: str, at: Call) -> Value:
    """One name, or a list of them."""
    key = at.plain(key)
    is_mask = isinstance(key, list) and key and all(isinstance(part, bool) for part in key)
    if kind == "loc" and not is_mask and not isinstance(key, slice):
        return key
    if state.ragged:
        raise Unreadable("counts columns whose number is not known")
    names = Labels(state.listed().columns)
    if kind == "loc" and isinstance(key, slice):
        start, stop = (None if name is None else names.index(name) for name in (key.start, key.stop))
        key = slice(start, None if stop is None else stop + 1)
    return ops.item(names, key, at)


@ops.item.register
def _indexer_item(indexer: Indexer, key: Value, at: Call) -> Value:
    state = indexer.frame.state
    rows, columns = (
        _resolved(part, indexer.frame, at) for part in (key if isinstance(key, tuple) else (key, _EVERYTHING))
    )
    if state.series and isinstance(key, tuple):
        # One column of simulated draws or of class probabilities, or a new axis.
        if _EVERYTHING not in (rows, columns if rows is None else rows):
            raise at.not_understood()
        recipe = step("operator.getitem", state.recipe, for_replay(key, at), site=at.site)
        return Frame(derive(Kind.ONE_TO_ONE, recipe, [indexer.frame], at))
    if isinstance(rows, int | str) and state.rows.is_grouped and (state.series or isinstance(columns, str)):
        series = state if state.series else state.column(columns, at.site)
        return _one_value(
            series, step("operator.getitem", step(f"@{indexer.kind}", series.recipe), rows, site=at.site), at
        )
    if isinstance(rows, int | str) and (state.series or isinstance(columns, str)) and not state.array:
        series = state if state.series else state.column(columns, at.site)
        recipe = step("operator.getitem", step(f"@{indexer.kind}", series.recipe), rows, site=at.site)
        # A label may be that of many rows.
        return summary(series, recipe, at.given(), scalar=indexer.kind == "iloc" or not state.rows.index)
    if isinstance(rows, int | str):
        is_literal = type(indexer.frame) is Frame and not state.array
        recipe = step("operator.getitem", step(f"@{indexer.kind}", state.recipe), for_replay(key, at), site=at.site)
        sources = (at.unknown("takes a single row"),)
        return Statistic(replace(recipe, factual=True) if is_literal else blocked(at.site), sources, scalar=False)

    def choose() -> FrameState:
        kept = choose_rows(state, rows, indexer.kind, at)
        if isinstance(columns, slice) and columns == _EVERYTHING:
            return kept
        if isinstance(key := ops.as_key(columns, at), Statistic) and not state.array:
            return with_some_columns(kept, blocked(at.site), at)
        names = _chosen_columns(kept, key, indexer.kind, at)
        return kept.select(names, at.site) if isinstance(names, list) else kept.column(names, at.site)

    chosen = _or_invalidated(state, choose, at)
    return Frame(chosen.state, (indexer.frame,) if state.array else ())


def assigned(state: FrameState, name: Hashable, value: Value, at: Call) -> FrameState:
    """The frame after `frame[name] = value`."""
    recipe = step("assign", state.recipe, name, for_replay(value, at), site=at.site)
    is_simulated = state.origin is not None and state.origin.simulated
    if is_simulated and isinstance(value, Opaque | list):
        return state.with_columns({name: ColumnState(Derived(Kind.ONE_TO_ONE))}, recipe)
    trace = ColumnState(EMPTY) if is_nan(value) else stored(value, state.rows, at)
    if not isinstance(value, Frame):
        return state.with_columns({name: trace}, recipe)
    beside = row_numbers(state) if value.state.array else step("by_label", value.state.recipe, state.recipe)
    result = state.with_columns({name: placed(trace, value.state, state, at)}, recipe)
    return replace(result, joined=((value.state, beside),))


def _assigned_several(state: FrameState, names: list[Hashable], value: Value, at: Call) -> FrameState:
    if not isinstance(value, Frame) or value.state.series:
        parts = [value] * len(names)
    else:
        source = value.state.listed()
        if source.ragged:
            raise at.not_understood()
        parts = [Frame(source.column(name, at.site)) for name in source.columns]
    for name, part in zip(names, parts, strict=True):
        state = assigned(state, name, part, at)
    return state


def _filled_by_fold(column: FrameState, fold: Frame, value: Value, indexer: str, at: Call) -> FrameState:
    """A column after each fold has written the values of the rows that it holds out."""
    side, target = fold.state.rows.fold, choose_rows(column, fold, indexer, at)
    if not (side and side.covers_all and isinstance(value, Frame) and value.state.rows.fold is side):
        raise at.not_understood()
    values = value.state
    trace = placed(stored(value, target.rows, at), values, target, at)
    labels = step("@index", row_numbers(target))
    recipe = step(
        "assign_rows", column.recipe, labels, step(".ravel", step("numpy.asarray", values.recipe)), site=at.site
    )
    if column.origin:
        return column.then(recipe, columns={column.name: trace})
    rows = replace(values.rows, fold=None)
    return values.then(recipe, columns={None: trace}, rows=rows, series=True, array=column.array, unlisted=None)


def _partly_assigned(column: FrameState, mask: Value, value: Value, indexer: str, at: Call) -> FrameState:
    is_by_number = (
        indexer == "loc" and isinstance(mask, int | list) and not (column.rows.index or column.rows.sort_keys)
    )
    if is_by_number and is_plain((mask, value)) and not is_nan(value):
        recipe = step("assign_rows", column.recipe, mask, value, site=at.site)
        return derive(Kind.CHECK, recipe, [Frame(column)], at, keeps_unit=True)
    if not isinstance(mask, Frame):
        return _with_cells(column, mask, value, indexer, at)
    if mask.state.logic == ("fold", ()):
        return _filled_by_fold(column, mask, value, indexer, at)
    recipe = step("assign_rows", column.recipe, mask.state.recipe, for_replay(value, at), site=at.site)
    if mask.state.logic and mask.state.logic[0] == "index":
        tests = [each.test for each in mask.state.rows.beyond(column.rows)]
        mask = Frame(column.then(mask.state.recipe, columns={None: ColumnState(coarse(tests))}, made_at=at.site))
    if isinstance(value, Frame):
        # The value's own filter is the mask's, and leaves no gaps here.
        value = Frame(column.then(value.state.recipe, columns={None: stored(value, value.state.rows, at)}))
    old = column.only
    if old.missing_when and not is_nan(value):
        # This may have filled the gaps, or only some of them.
        left_over = tuple(
            replace(gap, evidence=step("has_gaps", recipe), table=None, presumed=False) for gap in old.missing_when
        )
        column = replace(column, columns={column.name: filled(old)._replace(missing_when=left_over)})
    result = where(mask, value, math.nan if _is_empty(old.lineage) else Frame(column), recipe, at)
    return replace(result, rows=column.rows, positions=None, earlier=column)


def _with_cells(column: FrameState, key: Value, value: Value, indexer: str, at: Call) -> FrameState:
    """A column with some cells written, which are picked by their labels or positions."""
    recipe = step("with_cells", column.recipe, indexer, *for_replay((key, value), at), site=at.site)
    shown = None if column.array else shown_by_replay(recipe, [Frame(column), key, value], at.unknown(), at)
    if not isinstance(shown, Frame) or shown.state.rows.identity is not column.rows.identity:
        raise at.not_understood()
    return shown.state


def _is_empty(lineage: Lineage) -> bool:
    return lineage is EMPTY or (isinstance(lineage, Named) and lineage.inner is EMPTY)


@ops.set_item.register
def _set_frame_item(frame: Frame, key: Value, new: Value, at: Call) -> None:
    state = frame.state
    if state.series:
        frame.become(_partly_assigned(state, key, new, "iloc" if state.array else "loc", at), at)
    elif isinstance(key, Frame) and not (key.state.series or state.array):
        frame.become(as_state(ops.call_method(frame, "mask", at.given(key, new)), at), at)
    elif state.array or not isinstance(at.known(key), str | int | list):
        ops.invalidate(frame.owners, at.unknown(), at)
        raise at.not_understood()
    elif new is MISSING:
        frame.become(state.without([key], Step(".drop", (state.recipe,), {"columns": key}, at.site)), at)
    elif isinstance(key, list):
        frame.become(_assigned_several(state, key, new, at), at)
    else:
        frame.become(assigned(state, key, new, at), at)


@ops.set_item.register
def _set_indexer_item(indexer: Indexer, key: Value, new: Value, at: Call) -> None:
    frame, state = indexer.frame, indexer.frame.state
    if state.series:
        return frame.become(_partly_assigned(state, key, new, indexer.kind, at), at)
    rows, columns = key if isinstance(key, tuple) else (key, _EVERYTHING)
    names = _chosen_columns(state, columns, indexer.kind, at)
    if isinstance(rows, slice) and rows == _EVERYTHING:
        return _set_frame_item(frame, names, new, at)
    if isinstance(new, Frame) and not new.state.series:
        raise at.not_understood()
    for name in names_in(names):
        if state.has(name) is False:
            state = assigned(state, name, math.nan, at)
        old, chosen = state.column(name, at.site), _resolved(rows, frame, at)
        column = at.evaluator.attempt(at, _partly_assigned, old, chosen, new, indexer.kind, at)
        # Whichever rows are meant, no other column is written.
        state = assigned(state, name, column if isinstance(column, Unknown) else Frame(column), at)
    return frame.become(state, at)


@ops.invalidate.register
def _invalidate_indexer(indexer: Indexer, unknown: Unknown, at: Call) -> None:
    ops.invalidate((indexer.frame, *indexer.frame.owners), unknown, at)


@ops.set_attribute.register
def _set_frame_attribute(frame: Frame, name: str, new: Value, at: Call) -> None:
    state = frame.state
    if name == "columns":
        code = new_names_in(at.evaluator.statement)
        frame.become(tidied(state, code, at) or relabelled(state, ops.elements(at.known(new), at), at), at)
    elif name == "name" and state.series:
        recipe = step(".rename", state.recipe, at.known(new), site=at.site)
        at.evaluator.undo_log.write(vars(frame), "state", state.renamed({state.name: new}, recipe))
    elif name == "index":
        frame.become(with_labels(state, new, at), at)
    elif state.series:
        raise at.not_understood()
    elif state.has(name) is not False:
        _set_frame_item(frame, name, new, at)


def relabelled(state: FrameState, names: list[Hashable], at: Call) -> FrameState:
    """The frame with a new name for each column, in order."""
    recipe = step("relabel", state.recipe, at.plain(list(names)), site=at.site)
    if state.origin and state.is_as_loaded and state.origin.header is None:
        columns = {name: ColumnState(Raw(str(name), state.origin)) for name in names}
        return state.then(recipe, columns=columns, unlisted=None)
    whole = state.listed()
    if whole.ragged:
        raise at.not_understood()
    return replace(whole.renamed(dict(zip(whole.columns, names, strict=True)), recipe), array=False)


@ops.elements.register
def _frame_elements(frame: Frame, at: Call) -> list[Value]:
    if frame.state.series or frame.state.array:
        raise Unreadable("loops over the data")
    return list(frame.state.listed().columns)


@ops.any_element.register
def _any_value(frame: Frame, at: Call) -> Value:
    if frame.state.logic and frame.state.logic[0] == "unique":
        return Statistic(
            blocked(at.site, f"the loop over {at.site.brief}", step("operator.getitem", frame.state.recipe, 0))
        )
    return frame.state.rows.unknown or at.unknown("loops over the data")
