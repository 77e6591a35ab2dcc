"""The methods of `groupby`, and `pivot_table`."""

from collections.abc import Hashable
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, coarse
from auditor.model.operations import operation
from auditor.model.recipe import REDUCTIONS, Step, blocked, for_each_group, step
from auditor.readers.python.frames.aggregation import aggregate, as_named
from auditor.readers.python.frames.arguments import listed_call
from auditor.readers.python.frames.each_group import apply_to_groups, filter_groups
from auditor.readers.python.frames.each_way import by_each_way
from auditor.readers.python.frames.elementwise import mark_if_lag
from auditor.readers.python.frames.frame import (
    Frame,
    method,
    same_call,
)
from auditor.readers.python.frames.groups import Groups, choose_columns, groupby, one_group
from auditor.readers.python.frames.indexing import index_of
from auditor.readers.python.frames.mapping import apply_function
from auditor.readers.python.frames.older_pandas import modernised
from auditor.readers.python.frames.replayed_calls import replayed_method
from auditor.readers.python.frames.rows import (
    by_order,
    keep_rows,
    recounted,
    row_numbers,
    selection,
)
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.frames.windows import WINDOWS, Window
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Function, Library, Value

_LAGS = ("shift", "diff", "pct_change")
_WITHIN_GROUPS = {*_LAGS, "cumsum", "cummax", "cummin", "cumprod", "rank", "ffill", "bfill"}


@ops.call_method.register
def _group_method(groups: Groups, name: str, call: Call) -> Value:
    call = modernised(replace(call, name=name), on_table=not (groups.chosen or groups.state).series)
    values = groups.chosen or groups.state
    if operation(f".groupby.{call.name}") is None:
        unknown = call.unknown(call.not_understood().cause)
        return replayed_method(groups.state, unknown, call, groups.recipe) or Frame(values.invalidated(unknown))

    def result(call: Call) -> Value:
        if call.name in WINDOWS:
            return _window_in_groups(groups, call)
        return apply_to_groups(groups, call) if call.name == "apply" else Frame(_grouped(groups, call.name, call))

    return listed_call(f".groupby.{call.name}", result, call, groups.state, groups.recipe)


def _window_in_groups(groups: Groups, call: Call) -> Window:
    """Its results come group by group, with the keys before each row's own label."""
    values = groups.values(call)
    if not groups.as_index or groups.keys.keys() & values.rows.index:
        raise call.not_understood()
    unnamed: dict[Hashable, ColumnState] = {None: ColumnState(coarse(values.rows.sort_keys))}
    index = {**groups.keys, **(values.rows.index or unnamed)}
    positions = step("rows_by_group", groups.recipe)
    in_order = keep_rows(values, positions, [], call, index=index, order=object(), labels=object())
    return Window(in_order, same_call(f".{call.name}", call, groups.recipe), groups.key_lineages)


def _extreme_labels(groups: Groups, recipe: Step, call: Call) -> FrameState:
    """The label of the row with each group's greatest or least value. To look them up is to select on that value."""
    state, values = groups.state, groups.values(call)
    if not (values.series and groups.as_index):
        raise call.not_understood()
    positions = step("pick", row_numbers(state), "loc", recipe, site=call.site)
    filters = [*selection([values.only.lineage], state, positions, call), *_thinned(groups, positions, call)]
    return replace(index_of(keep_rows(state, positions, filters, call), call), recipe=recipe)


def _thinned(groups: Groups, positions: Step, call: Call) -> list[Filter]:
    """A large group loses more of its rows than a small one."""
    details = {"explicit": False, "incidental": True, "keys": groups.key_lineages}
    return selection([coarse(())], groups.state, positions, call, **details)


def _grouped(groups: Groups, name: str, call: Call) -> FrameState:
    state, first = groups.state, call.raw(0, "func")
    if name == "transform" and isinstance(first, str | Library):
        call = call.given(first := as_named(first))
        if isinstance(first, str) and first in _WITHIN_GROUPS:
            return _grouped(groups, first, call.given())
    recipe = same_call(f".{name}", call, groups.recipe)
    if name in ("head", "tail", "nth"):
        positions = step("by_label", state.recipe, recipe, site=call.site)
        kept = by_order(groups.chosen or state, positions, call)
        return replace(kept, rows=recounted(kept.rows, state, positions).passing(_thinned(groups, positions, call)))
    if name in ("idxmax", "idxmin"):
        return _extreme_labels(groups, recipe, call)
    if name == "sample":
        is_seeded = isinstance(call.raw(None, "random_state"), int)
        positions = step("by_label", state.recipe, recipe, site=call.site) if is_seeded else blocked(call.site)
        # The same share of each group selects nothing, and the same number does.
        keys = groups.key_lineages if call.raw(None, "frac") is None else ()
        return keep_rows(
            groups.chosen or state, positions, selection(keys, state, positions, call, explicit=False), call
        )
    if name == "get_group":
        return one_group(groups, step("by_label", state.recipe, recipe, site=call.site), call)
    if name == "filter":
        return filter_groups(groups, first, call)
    if name in ("cumcount", "ngroup"):
        keys = groups.key_lineages if name == "ngroup" else state.rows.sort_keys
        return state.then(recipe, columns={None: ColumnState(coarse(keys))}, series=True, unlisted=None)
    if name == "transform" or name in _WITHIN_GROUPS:
        values = groups.values(call)
        if isinstance(first, Function):
            given, draws = step("value", values.recipe), call.evaluator.draws
            group, branches = replace(values, recipe=given), call.evaluator.undo_log.branches
            values = apply_function(group, first, call.given(), whole_column=True)
            made = values.recipe
            if group.series and call.evaluator.undo_log.branches > branches:
                made = step("like", given, by_each_way(lambda: call.run(first, Frame(group)), call))
            recipe = for_each_group(made, given, groups.recipe, call.site)
            is_exact = call.evaluator.draws == draws and len(call.args) + len(call.kwargs) == 1
            recipe = replace(recipe if is_exact else blocked(call.site), stand_in=values.recipe)
        columns = {}
        for key, trace in values.columns.items():
            only_fills = (
                isinstance(first, Function) and isinstance(trace.lineage, Derived) and trace.lineage.kind is Kind.FILLED
            )
            lineage = Derived(Kind.FILLED if only_fills else Kind.COARSE, (trace.lineage, *groups.key_lineages))
            # The keys only find a unit's earlier row, as those of a lookup do, and are no source.
            columns[key] = ColumnState(Derived(Kind.SHIFTED, (trace.lineage,), call.site) if name in _LAGS else lineage)
        mark_if_lag(result := values.then(recipe, columns=columns), within=groups.key_lineages)
        return result
    if name in REDUCTIONS or name in ("agg", "aggregate"):
        return aggregate(groups, name, recipe, call)
    raise call.not_understood()


@method("pivot_table")
def _pivot_table(state: FrameState, call: Call) -> Value:
    keys = [*call.names(None, "index"), *call.names(None, "columns")]
    groups = choose_columns(groupby(state, replace(call.given(keys), name="groupby")), call.text(0, "values"), call)
    cells = ops.call_method(groups, call.text(3, "aggfunc", default="mean"), call.given())
    if len(call.names(None, "columns")) != 1:
        raise call.not_understood()
    return ops.call_method(cells, "unstack", call.given())
