"""Reducing each group to one row."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Kind, Lineage, Named, Unknown, coarse
from auditor.model.recipe import Step, blocked, for_each_group, step
from auditor.readers.python.frames.each_way import by_each_way
from auditor.readers.python.frames.frame import (
    Frame,
    Statistic,
    same_call,
)
from auditor.readers.python.frames.groups import Groups
from auditor.readers.python.frames.rows import (
    gaps_dropped,
    incidental,
    recounted,
)
from auditor.readers.python.frames.state import FrameState, RowState
from auditor.readers.python.frames.summaries import combined
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Function, Library, Value, names_in

_NAMED_REDUCTIONS = {f"numpy.{name}": name for name in ("mean", "sum", "min", "max")} | {
    **{f"numpy.nan{name}": name for name in ("mean", "sum", "min", "max", "median")},
    "builtins.sum": "sum",
    "builtins.min": "min",
    "builtins.max": "max",
    "builtins.len": "size",
}


def as_named(reductions: Value) -> Value:
    """`"mean"` for `np.mean`, and so on, wherever they stand in the argument of `agg`."""
    match reductions:
        case Library(name=name) if name in _NAMED_REDUCTIONS:
            return _NAMED_REDUCTIONS[name]
        case dict():
            return {column: as_named(reduction) for column, reduction in reductions.items()}
        case tuple() | list():
            return type(reductions)(map(as_named, reductions))
    return reductions


def _as_counts(reductions: Value) -> Value:
    match reductions:
        case Function():
            return "count"
        case dict():
            return {column: _as_counts(reduction) for column, reduction in reductions.items()}
        case tuple():
            return tuple(map(_as_counts, reductions))
    return reductions


def _of_each_group(statistic: Step, values: FrameState, groups: Groups, at: Call) -> Step:
    """A statistic of a column, for each group's part of it."""
    for_each_row = for_each_group(step("like", values.recipe, statistic), values.recipe, groups.recipe, at.site)
    return step("take", step("numpy.asarray", for_each_row), step("group_positions", groups.recipe, False))


def aggregate(groups: Groups, name: str, recipe: Step, call: Call) -> FrameState:
    """One row for each group. The keys identify its rows, as in a merge, and are no source of its values."""
    if name.startswith("agg"):
        call = call.given(
            *map(as_named, call.args),
            **{key: as_named(value) for key, value in call.kwargs.items()},
        )
        # Counts hold the places of what the script's own functions give.
        counted = {key: _as_counts(value) for key, value in call.kwargs.items()}
        recipe = same_call(".agg", call.given(*map(_as_counts, call.args), **counted), groups.recipe)
    state, how = groups.state, call.get(0, "func") if name.startswith("agg") else name
    counts: list[Lineage] = []
    averaged: list[Hashable] = []
    own_values: dict[Lineage, Step] = {}

    def reduced(source: FrameState, column: Hashable, reduction: Value) -> ColumnState:
        if not isinstance(reduction, str):
            given, draws = source.column(column, call.site), call.evaluator.draws
            with call.watching() as seen:
                value = call.run(reduction, Frame(given))
            if isinstance(value, Unknown) and value.is_about_data:
                recipe = by_each_way(lambda: call.run(reduction, Frame(given)), call)
                value = replace(combined(recipe, seen), scalar=True)
            if not (isinstance(value, Statistic) and value.scalar):
                raise call.not_understood()
            lineage = coarse([given.only.lineage, *value.sources])
            is_exact = call.evaluator.draws == draws and not isinstance(how, list)
            own_values[lineage] = _of_each_group(value.recipe, given, groups, call) if is_exact else blocked(call.site)
            return ColumnState(lineage)
        averaged.extend([column] if reduction in ("mean", "median", "first", "last") else [])
        if reduction in ("first", "last"):
            chosen = Derived(Kind.CHECK, (source.column_state(column).lineage,), call.site, keeps_unit=True)
            return ColumnState(Derived(Kind.FILLED, (chosen, *state.rows.sort_keys)))
        lineage = coarse(groups.key_lineages if reduction == "size" else [source.column_state(column).lineage])
        counts.extend([lineage] if reduction in ("size", "count") else [])
        return ColumnState(lineage)

    series = False
    columns: dict[Hashable, ColumnState]
    if how == "size":
        columns, series = {"size": reduced(state, None, how)}, True
    elif isinstance(how, dict):
        is_nested = any(isinstance(each, list) for each in how.values())
        pairs = [(column, each) for column, reductions in how.items() for each in names_in(reductions)]
        columns = {pair if is_nested else pair[0]: reduced(state, *pair) for pair in pairs}
    elif isinstance(how, list) and groups.values(call).series:
        values = groups.values(call)
        columns = {each: reduced(values, values.name, each) for each in how}
    elif how is None:
        columns = {}
        for new, entry in call.kwargs.items():
            is_pair = isinstance(entry, tuple) and len(entry) == 2
            column, reduction = entry if is_pair else (groups.values(call).name, entry)
            columns[new] = ColumnState(Named(new, reduced(state, column, reduction).lineage))
    else:
        values = groups.values(call)
        columns, series = {column: reduced(values, column, how) for column in values.columns}, values.series
    for label, made in columns.items():
        if own := own_values.get(made.lineage.inner if isinstance(made.lineage, Named) else made.lineage):
            is_one_column = series and groups.as_index
            recipe = step("in_place_of", recipe, None if is_one_column else label, own, site=call.site)
    bypass = {recipe: _ungrouped(groups, averaged, series=series)} if averaged == list(columns) else {}
    return one_row_each(
        groups, columns, recipe, call, series=series, is_last=how == "last", bypass=bypass, counts=tuple(counts)
    )


def one_row_each(
    groups: Groups,
    columns: Mapping[Hashable, ColumnState],
    recipe: Step,
    call: Call,
    *,
    series: bool = False,
    is_last: bool = False,
    **details: Any,
) -> FrameState:
    """The table that has these columns for each group. `details` are those of the filter that stands for it."""
    state, positions = groups.state, step("group_positions", groups.recipe, is_last)
    # Each cell counts once however many rows it has, so a row's weight depends on the keys.
    collapsed = incidental(
        coarse(groups.key_lineages),
        call,
        presumed=True,
        evidence=step("loses_rows", positions, state.recipe),
        applies_to=tuple(column.lineage for column in (*groups.keys.values(), *columns.values())),
        fix="fit the rows themselves, or weight each cell by its number of rows",
        **{"counts": (), **details},
    )
    rows = RowState(
        filters=state.rows.filters, index=groups.keys if groups.as_index else {}, is_grouped=groups.as_index
    )
    # A row with a gap in a key is in no group.
    named_keys = {name: key for name, key in groups.keys.items() if name in groups.by_name}
    gaps = gaps_dropped(state, named_keys if groups.options.get("dropna", True) else {}, state, call, {})
    lost = (replace(each, applies_to=collapsed.applies_to, incidental=True) for each in gaps)
    rows = recounted(rows, state, positions).passing([collapsed, *lost])
    if not groups.as_index:
        columns, series = {**groups.keys, **columns}, False
    return FrameState(columns, recipe, rows, state.origin, series=series, joined=((state, positions),))


def _ungrouped(groups: Groups, names: list[Hashable], *, series: bool) -> Step:
    """The rows themselves, in the shape of a table of their means."""
    keys = list(groups.keys)
    table = step("columns", groups.state.recipe, list(dict.fromkeys([*keys, *names])))
    if not groups.as_index:
        return table
    table = step(".set_index", table, keys)
    return step("column", table, names[0], None) if series else table
