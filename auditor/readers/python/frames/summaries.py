"""Reductions: statistics of a column, and sums across columns."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Kind, Unreadable, coarse
from auditor.model.recipe import REDUCTIONS, Step, blocked, step
from auditor.readers.python.frames.each_way import Way
from auditor.readers.python.frames.frame import (
    Frame,
    Statistic,
    for_replay,
    lineages,
    method,
    same_call,
    same_method,
)
from auditor.readers.python.frames.reshaping import widened
from auditor.readers.python.frames.rows import keep_rows
from auditor.readers.python.frames.state import FrameState, RowState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import unknown_fit
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import without_in_place
from auditor.readers.python.interpreter.values import MISSING, Output, Value, contents, is_plain

_KEEPS_THE_TABLE = {
    "path",
    "path_or_buf",
    "index",
    "write_index",
    "sep",
    "encoding",
    "compression",
    "engine",
    "sheet_name",
}
_MAX_SUMMARISED = 200
_NOT_ARITHMETIC = ("contains", "isinstance", "hasattr", "sorted", "zip", "dict")


def summary(state: FrameState, recipe: Step, call: Call, *, scalar: bool) -> Statistic:
    """A statistic of each column."""
    recipe = replace(recipe, factual=True)
    given = (part.state for part in (*call.args, *call.kwargs.values()) if isinstance(part, Frame))
    of = tuple(dict.fromkeys((state, *given)))
    if state.rows.unknown:
        return Statistic(recipe, (state.rows.unknown,), scalar=False, is_unread=True, of=of)
    if not state.series:
        return Statistic(recipe, (call.unknown("summarises a whole frame"),), scalar, per_column=True)
    lineage = state.only.lineage
    # After a step such as `rolling`, a mean has a value for each row.
    is_unread = isinstance(lineage, Derived) and lineage.unknown is not None
    return Statistic(recipe, (lineage,), scalar and not is_unread, is_unread=is_unread, of=of)


def is_across_columns(state: FrameState, call: Call) -> bool:
    """Whether a reduction gives a value for each row."""
    return call.plain(call.raw(None, "axis")) not in (None, 0, "index")


def across_columns(state: FrameState, recipe: Step, call: Call) -> FrameState:
    """A column that is made from all the others."""
    whole = state if state.series else state.listed()
    gaps = tuple(gap for column in whole.columns.values() for gap in column.missing_when)
    operator = whole.logic[0] if whole.logic else None
    logic = whole.logic if (operator, call.last_name) in (("notna", "all"), ("isna", "any")) else None
    # The place of the least distance in each row is a match.
    kind = Kind.MATCH if state.series and call.last_name == "argmin" else Kind.COARSE
    columns = {None: ColumnState(Derived(kind, lineages(whole, call), call.site), gaps)}
    return whole.then(recipe, columns=columns, series=True, logic=logic)


@method(*REDUCTIONS - {"first", "last", "size"}, "idxmax", "idxmin", "argmax", "argmin", "item")
def _reduce(state: FrameState, call: Call) -> FrameState | Statistic:
    if is_across_columns(state, call):
        return across_columns(state, same_method(state, call), call)
    return summary(state, same_method(state, call), call, scalar=state.series or state.array)


@method("describe", "corr", "corrwith", "cov", "value_counts", "mode", "agg", "aggregate")
def _tabulate(state: FrameState, call: Call) -> Statistic:
    result = summary(state, same_method(state, call), call, scalar=False)
    if call.name == "value_counts" and state.series and not call.args and call.kwargs.keys() <= {"sort", "dropna"}:
        index = RowState(filters=state.rows.filters, index={state.name: state.only}, is_grouped=True)
        counts: dict[Hashable, ColumnState] = {"count": ColumnState(coarse([state.only.lineage]))}
        return replace(result, by_group=FrameState(counts, result.recipe, index, state.origin, series=True))
    # The script's own function, or a name such as "cumsum", need not summarise.
    requested = contents(call.raw(0, "func"))
    is_reduction = all(
        isinstance(part, list | dict) or (isinstance(part, str) and part in REDUCTIONS) for part in requested
    )
    return result if is_reduction or not call.name.startswith("agg") else replace(result, is_unread=True)


@method("unstack")
def _unstack(state: FrameState, call: Call) -> Statistic:
    if not (state.series and state.rows.is_grouped):
        raise call.not_understood()
    recipe = same_method(state, call)
    *kept, _ = state.rows.index
    index = {name: state.rows.index[name] for name in kept}
    is_last_level = not call.args and call.raw(None, "level") is None
    table = (
        widened(state.only, replace(state.rows, index=index, is_grouped=False), recipe, call) if is_last_level else None
    )
    return replace(summary(state, recipe, call, scalar=False), by_group=table)


@method("unique")
def _unique(state: FrameState, call: Call) -> Value:
    unique = keep_rows(state, blocked(call.site), [], call)
    return replace(unique, recipe=same_method(state, call), logic=("unique", ()))


@method("to_dict")
def _to_dict(state: FrameState, call: Call) -> Value:
    if not state.series:
        raise call.not_understood()
    return state


@method("plot", "hist", "boxplot", "info", "to_string", "to_markdown", "to_html", "to_latex", "glimpse")
def _show(state: FrameState, call: Call) -> Value:
    return Output()


@method("to_csv", "to_parquet", "to_feather", "to_pickle", "to_excel", "to_stata", "to_json")
@method("write_csv", "write_parquet")
def _write(state: FrameState, call: Call) -> Value:
    path = call.raw(0, "path", "path_or_buf")
    if path is not None and is_plain(path):
        is_faithful = len(call.args) <= 1 and call.kwargs.keys() <= _KEEPS_THE_TABLE
        call.context.written |= dict.fromkeys(call.context.candidates(path), state if is_faithful else None)
    return Output()


@ops.operate.register
def _operate_on_statistic(value: Statistic, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    if name == "where":
        return _chosen(value, operands[1:], at)
    if any(isinstance(operand, Frame) for operand in operands) or name in _NOT_ARITHMETIC:
        return MISSING
    if name == "range":
        return combined(step("numpy.arange", *for_replay(at.known(operands), at), site=at.site), operands)
    is_builtin = name in ("int", "float", "str", "round", "min", "max", "len", "list")
    operation = f"builtins.{name}" if is_builtin else f"operator.{without_in_place(name)}"
    return combined(step(operation, *for_replay(at.known(operands), at), site=at.site), operands)


def _chosen(test: Statistic, values: Sequence[Value], at: Call) -> Value:
    """`first if test else second`, between numbers."""
    is_of_numbers = all(isinstance(each, int | float | None) or getattr(each, "scalar", False) for each in values)
    if not (is_of_numbers and any(isinstance(each, Statistic) for each in values)):
        return MISSING
    recipe = step("choice", step("truth", test.recipe), *for_replay(tuple(values), at), site=at.site)
    return combined(recipe, [test, *values])


def combined(recipe: Step, operands: Sequence[Value]) -> Statistic:
    """A statistic that is computed from others, and from constants."""
    parts = [operand for operand in operands if isinstance(operand, Statistic)]
    sources = tuple(dict.fromkeys(source for part in parts for source in part.sources))
    of = tuple(dict.fromkeys(state for part in parts for state in part.of))[:_MAX_SUMMARISED]
    is_unread = any(part.is_unread for part in parts)
    per_column = not is_unread and all(part.per_column or part.scalar for part in parts)
    return Statistic(recipe, sources, all(part.scalar for part in parts), per_column, is_unread, of)


@ops.item.register
def _statistic_item(value: Statistic, key: Value, at: Call) -> Value:
    recipe = step("operator.getitem", value.recipe, for_replay(key, at), site=at.site)
    if isinstance(key, Frame):
        return at.unknown()
    return replace(value, by_group=None, recipe=recipe, scalar=_is_scalar(value, isinstance(key, int | float | str)))


def _is_scalar(value: Statistic, is_reduced: bool) -> bool:
    return value.scalar or (is_reduced and not value.is_unread)


@ops.attribute.register
def _statistic_attribute(value: Statistic, name: str, at: Call) -> Value:
    return replace(value, by_group=None, recipe=step(f"@{name}", value.recipe, site=at.site))


@ops.call_method.register
def _statistic_method(value: Statistic, name: str, call: Call) -> Value:
    if name == "fit":
        # What passed for a number was a part of a fitted model, such as one of an ensemble's members.
        return unknown_fit(call)
    if value.by_group and name in ("rename", "rename_axis", "reset_index", "to_frame"):
        return ops.call_method(Frame(value.by_group), name, call)
    if any(isinstance(part, Frame) for part in (*call.args, *call.kwargs.values())):
        raise call.not_understood()
    if call.raw(None, "inplace"):
        call.evaluator.undo_log.invalidate(value, call.unknown())
    return replace(
        value, by_group=None, recipe=same_call(f".{name}", call, value), scalar=_is_scalar(value, name in REDUCTIONS)
    )


@ops.truth.register
def _statistic_is_true(value: Statistic, at: Call) -> bool:
    if at.evaluator.watchers and isinstance(way := at.evaluator.watchers[-1], Way):
        return way.decide(step("truth", value.recipe, site=at.site))
    # Inside a function that is applied to each row, a summary is not of the whole column.
    if at.context.decides_from_data and not at.evaluator.watchers:
        answer = at.context.view.fact(step("truth", value.recipe))
        if answer is not None:
            return answer
    raise Unreadable(replace(at.unknown("depends on the values in the data"), is_about_data=True))


@ops.elements.register
def _statistic_elements(value: Statistic, at: Call) -> list[Value]:
    if isinstance(names := ops.as_key(value, at), list):
        return list(names)
    raise Unreadable("depends on the values in the data")


@ops.unpacked.register
def _unpacked_statistic(value: Statistic, position: int, at: Call) -> Value:
    members = step("builtins.list", value.recipe, site=at.site)
    return Statistic(step("operator.getitem", members, position, site=at.site), value.sources)


@ops.any_element.register
def _any_number(numbers: range, at: Call) -> Value:
    return Statistic(blocked(at.site, f"the loop over {at.site.brief}"))


@ops.any_element.register
def _any_statistic(value: Statistic, at: Call) -> Value:
    return Statistic(blocked(at.site), value.sources)
