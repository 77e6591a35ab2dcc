"""`groupby`, and what is done with its groups."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Lineage, Named, Raw, Unknown, coarse
from auditor.model.operations import operation
from auditor.model.recipe import REDUCTIONS, Step, blocked, for_each_group, step, template_of
from auditor.readers.python.frames.arguments import listed_call
from auditor.readers.python.frames.frame import (
    Frame,
    Parts,
    Record,
    Statistic,
    as_state,
    for_replay,
    method,
    same_call,
    same_method,
)
from auditor.readers.python.frames.indexing import index_of
from auditor.readers.python.frames.mapping import apply_function
from auditor.readers.python.frames.older_pandas import modernised
from auditor.readers.python.frames.rows import (
    by_order,
    gaps_dropped,
    incidental,
    keep_rows,
    recounted,
    row_numbers,
    selection,
)
from auditor.readers.python.frames.state import FrameState, RowState
from auditor.readers.python.frames.summaries import combined
from auditor.readers.python.frames.windows import WINDOWS, Window
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Function, Library, Value, names_in
from auditor.records import record

_WITHIN_GROUPS = {"shift", "diff", "cumsum", "cummax", "cummin", "cumprod", "pct_change", "rank", "ffill", "bfill"}
_NAMED_REDUCTIONS = {f"numpy.{name}": name for name in ("mean", "sum", "min", "max")} | {
    "builtins.sum": "sum",
    "builtins.min": "min",
    "builtins.max": "max",
    "builtins.len": "size",
}


@record
class Groups:
    """What `groupby` gives."""

    state: FrameState
    keys: dict[Hashable, ColumnState]
    recipe: Step
    as_index: bool
    chosen: FrameState | None = None
    """The column or columns picked after `groupby`."""
    by_name: tuple[Hashable, ...] = ()
    """The keys that are columns of the frame."""

    @property
    def key_lineages(self) -> tuple[Lineage, ...]:
        return tuple(trace.lineage for trace in self.keys.values())

    @property
    def options(self) -> Mapping[str, Any]:
        """The keywords that `groupby` was given."""
        recipe = self.recipe
        while recipe.operation == "operator.getitem":
            recipe = recipe.args[0]
        return recipe.kwargs

    def values(self, at: Call) -> FrameState:
        if self.chosen or self.state.series:
            return self.chosen or self.state
        whole = self.state.listed()
        return whole.select([name for name in whole.columns if name not in self.keys], at.site)


@method("groupby")
def _groupby(state: FrameState, call: Call) -> Groups:
    keys, levels = {}, list(state.rows.index)
    by = [levels[each] if isinstance(each, int) else each for each in call.names(None, "level")] or names_in(
        call.get(0, "by")
    )
    for key in by:
        if isinstance(key, Frame):
            keys[key.state.name] = key.state.only
        elif not isinstance(key, str | int):
            raise call.not_understood()
        else:
            keys[key] = state.rows.index.get(key) or state.column_state(key)
    by_name = tuple(key for key in by if key in keys and key not in state.rows.index)
    return Groups(state, keys, same_method(state, call), call.get(None, "as_index", default=True), by_name=by_name)


@ops.item.register
def _choose(groups: Groups, key: Value, at: Call) -> Groups:
    chosen = as_state(ops.item(Frame(groups.state), at.plain(key), at), at)
    return replace(groups, chosen=chosen, recipe=step("operator.getitem", groups.recipe, key, site=at.site))


@ops.attribute.register
def _choose_by_attribute(groups: Groups, name: str, at: Call) -> Value:
    return _choose(groups, name, at)


@ops.any_element.register
def _any_group(groups: Groups, at: Call) -> Value:
    positions = blocked(at.site, f"the loop over {at.site.brief}")
    positions = replace(positions, stand_in=step("one_group", groups.recipe, 0.5))
    return Statistic(blocked(at.site)), Frame(_one_group(groups, positions, at))


@ops.gatherer.register
def _gatherer(groups: Groups, at: Call) -> ops.Gatherer:
    def gather(element: Value, make_entry: Callable[[], Value]) -> Parts | None:
        assert isinstance(element, tuple)
        group, fits, draws = element[1].state, len(at.context.fits), at.evaluator.draws
        with at.watching() as seen:
            entry = make_entry()
        if not isinstance(entry, Frame) or len(at.context.fits) > fits or at.evaluator.draws > draws:
            return None
        whole = at.evaluator.attempt(at, _group_by_group, groups, group, entry.state, _summarised(seen, group), at)
        return None if isinstance(whole, Unknown) else Parts("loops over the data", at.site, whole=[whole])

    return gather


def _group_by_group(
    groups: Groups, group: FrameState, result: FrameState, summarised: list[Lineage], at: Call
) -> FrameState:
    """What a loop makes of each group, with one group below the other."""
    state, positions = groups.chosen or groups.state, None
    if result.rows.index != group.rows.index or result.rows.labels is not group.rows.labels:
        raise at.not_understood()
    if is_exact := _descends(result, group) and _has_no_condition(result, group):
        places = step("take", group.positions, result.places_in(group))
        positions = step("joined_positions", _for_all_groups(groups, group, places, at))
    whole = _stacked_again(groups, group, result, summarised, at, positions or blocked(at.site))
    named_keys = {name: key for name, key in groups.keys.items() if name in groups.by_name}
    gaps = gaps_dropped(state, named_keys if groups.options.get("dropna", True) else {}, state, at, {})
    rows = replace(whole.rows.passing(gaps), order=object(), sort_keys=(*groups.key_lineages, *result.rows.sort_keys))
    recipe = step("pandas.concat", _for_all_groups(groups, group, result.recipe, at), site=at.site)
    return replace(whole, rows=rows, recipe=replace(recipe, stand_in=state.recipe) if is_exact else whole.recipe)


def _descends(result: FrameState, group: FrameState) -> bool:
    return any(earlier is group for earlier, _ in result.history())


def _has_no_condition(result: FrameState, group: FrameState) -> bool:
    """A condition that is tested group by group could not be lifted for the recommended model."""
    before = {gap for column in group.columns.values() for gap in column.missing_when}
    gaps = (gap for column in result.columns.values() for gap in column.missing_when if gap not in before)
    return not result.rows.beyond(group.rows) and not any(gap.bypass for gap in gaps)


def _for_all_groups(groups: Groups, group: FrameState, result: object, at: Call) -> Step:
    """The list of every group's result, from the recipe for the one group that was followed."""
    assert group.positions is not None
    template = template_of(step("value", result), group.positions)
    return step("each_result", template, groups.recipe, *template.inputs[1:], site=at.site)


def _one_group(groups: Groups, positions: Step, at: Call) -> FrameState:
    filters = [
        Filter(Derived(Kind.EQUALS, (trace.lineage,)), f"one group of {name}", at.site)
        for name, trace in groups.keys.items()
    ]
    return keep_rows(groups.chosen or groups.state, positions, filters, at)


@ops.call_method.register
def _group_method(groups: Groups, name: str, call: Call) -> Value:
    call = modernised(replace(call, name=name), on_table=not (groups.chosen or groups.state).series)
    values = groups.chosen or groups.state
    if operation(f".groupby.{call.name}") is None:
        return Frame(values.invalidated(call.unknown(call.not_understood().cause)))

    def result(call: Call) -> Value:
        if call.name in WINDOWS:
            return _window_in_groups(groups, call)
        return _applied(groups, call) if call.name == "apply" else Frame(_grouped(groups, call.name, call))

    return listed_call(f".groupby.{call.name}", result, call, groups.state)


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
        call = call.given(first := _by_name(first))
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
        return _one_group(groups, step("by_label", state.recipe, recipe, site=call.site), call)
    if name == "filter":
        return _filter_groups(groups, first, call)
    if name in ("cumcount", "ngroup"):
        keys = groups.key_lineages if name == "ngroup" else state.rows.sort_keys
        return state.then(recipe, columns={None: ColumnState(coarse(keys))}, series=True, unlisted=None)
    if name == "transform" or name in _WITHIN_GROUPS:
        values = groups.values(call)
        if isinstance(first, Function):
            given, draws = step("value", values.recipe), call.evaluator.draws
            values = apply_function(replace(values, recipe=given), first, call.given(), whole_column=True)
            recipe = for_each_group(values.recipe, given, groups.recipe, call.site)
            is_exact = call.evaluator.draws == draws and len(call.args) + len(call.kwargs) == 1
            recipe = replace(recipe if is_exact else blocked(call.site), stand_in=values.recipe)
        columns = {}
        for key, trace in values.columns.items():
            only_fills = (
                isinstance(first, Function) and isinstance(trace.lineage, Derived) and trace.lineage.kind is Kind.FILLED
            )
            columns[key] = ColumnState(
                Derived(Kind.FILLED if only_fills else Kind.COARSE, (trace.lineage, *groups.key_lineages))
            )
        return values.then(recipe, columns=columns)
    if name in REDUCTIONS or name in ("agg", "aggregate"):
        return _aggregate(groups, name, recipe, call)
    raise call.not_understood()


def _applied(groups: Groups, call: Call) -> Value:
    """The script's own function of each group. Two groups stand for all, as they are all for the arms of a trial."""

    options = {name: value for name, value in call.kwargs.items() if name not in ("func", "include_groups")}
    given: list[FrameState] = []

    def of_group(place: float) -> Value:
        positions = blocked(call.site, stand_in=step("one_group", groups.recipe, place))
        seen.clear()
        given.append(_one_group(groups, positions, call))
        return call.run(call.raw(0, "func"), Frame(given[-1]), *call.args[1:], **options)

    fits, draws = len(call.context.fits), call.evaluator.draws
    # Any fit inside is of one group's rows.
    with call.watching() as seen:
        low = call.evaluator.repeatedly(lambda: of_group(0.25), call.unknown())[0]
    summarised, followed = _summarised(seen, given[-1]), given[-1]

    def of_each(value: Value, joined_by: str) -> Step:
        if call.evaluator.draws > draws or not groups.as_index:
            return blocked(call.site)
        results = _for_all_groups(groups, followed, for_replay(value, call), call)
        return step(joined_by, groups.recipe, results, site=call.site)

    if isinstance(low, Frame) and len(call.context.fits) == fits:
        stacked = _stacked_again(groups, given[-1], low.state, summarised, call)
        # With `group_keys`, the order and the labels depend on the release of pandas.
        is_in_place = stacked.positions is None and groups.options.get("group_keys") is False
        if is_in_place and _has_no_condition(low.state, followed):
            stacked = replace(stacked, recipe=replace(of_each(low, "in_first_order"), stand_in=stacked.recipe.stand_in))
        return Frame(stacked)
    if isinstance(low, Record) and len(call.context.fits) == fits:
        columns = {name: _of_one_group(name, value, seen, given[-1], call) for name, value in low.entries.items()}
        return Frame(_one_row_each(groups, columns, of_each(low.entries, "row_of_each"), call))
    if not isinstance(low, Statistic) or len(call.context.fits) > fits:
        raise call.not_understood()
    if low.per_column and not low.scalar:
        return _reduced_by_column(groups, low.recipe, given[-1], call)
    both = combined(blocked(call.site), [low, high := of_group(0.75)])
    values = step("by_group", groups.recipe, {0.25: low.recipe, 0.75: for_replay(high, call)})
    recipe = blocked(call.site, stand_in=values)
    sources = (*both.sources, *groups.key_lineages)
    column = {groups.chosen and groups.chosen.name: ColumnState(coarse((*summarised, *groups.key_lineages)))}
    by_group = None
    if low.scalar:
        by_group = _one_row_each(groups, column, of_each(low, "value_of_each"), call, series=True)
        recipe = replace(by_group.recipe, stand_in=values)
    return replace(both, recipe=recipe, sources=sources, scalar=False, per_column=False, by_group=by_group)


def _stacked_again(
    groups: Groups,
    group: FrameState,
    result: FrameState,
    summarised: list[Lineage],
    call: Call,
    positions: Step | None = None,
) -> FrameState:
    """What a function makes of each group's rows, for all the groups."""
    whole = groups.chosen or groups.state
    if result.array or result.rows.is_grouped or not _descends(result, group):
        raise call.not_understood()
    columns = {
        name: trace if _is_untouched(name, trace, group) else _within_groups(trace, (*summarised, *groups.key_lineages))
        for name, trace in result.columns.items()
    }
    rows = whole.rows.passing(result.rows.beyond(group.rows))
    rows = replace(rows, identity=object()) if positions else rows
    if result.rows.identity is not group.rows.identity:
        # How many rows a group keeps may depend on its size.
        positions = positions or blocked(call.site)
        thinned = selection(
            [coarse(summarised)], whole, positions, call, explicit=False, incidental=True, keys=groups.key_lineages
        )
        rows = replace(rows.passing(thinned), identity=object())
    recipe = blocked(call.site, stand_in=whole.recipe)
    changes = {"series": result.series, "unlisted": result.unlisted, "hidden_by": result.hidden_by}
    return whole.then(recipe, columns=columns, rows=rows, positions=positions, **changes)


def _is_untouched(name: Hashable, trace: ColumnState, group: FrameState) -> bool:
    return trace == group.columns.get(name) or isinstance(trace.lineage, Raw)


def _within_groups(trace: ColumnState, sources: tuple[Lineage, ...]) -> ColumnState:
    """A column that each group has made with its own statistics, and that so has these further sources."""
    lineage = trace.lineage
    if isinstance(lineage, Named):
        return trace._replace(
            lineage=replace(lineage, inner=_within_groups(ColumnState(lineage.inner), sources).lineage)
        )
    only_fills = isinstance(lineage, Derived) and lineage.kind is Kind.FILLED
    return trace._replace(lineage=Derived(Kind.FILLED if only_fills else Kind.COARSE, (lineage, *sources)))


def _of_one_group(name: Hashable, value: Value, seen: list[Value], group: FrameState, call: Call) -> ColumnState:
    """One entry of the row that a function gives for a group. A count does not say which rows it is of."""
    if not isinstance(value, Statistic):
        return ColumnState(Named(str(name), call.unknown()))
    return ColumnState(Named(str(name), coarse(_summarised([value] if value.of else [value, *seen], group))))


def _reduced_by_column(groups: Groups, recipe: Step, group: FrameState, call: Call) -> Value:
    """A function such as `lambda rows: rows[names].mean()` does what the groups' own method does."""
    table, reduction = recipe.args[0], recipe.operation.removeprefix(".")
    if isinstance(table, Step) and table.operation == "columns":
        groups, table = _choose(groups, table.args[1], call), table.args[0]
    if table is not group.recipe or reduction not in REDUCTIONS or len(recipe.args) > 1:
        raise call.not_understood()
    return ops.call_method(groups, reduction, call.given(**recipe.kwargs))


@method("pivot_table")
def _pivot_table(state: FrameState, call: Call) -> Value:
    keys = [*call.names(None, "index"), *call.names(None, "columns")]
    groups = _choose(_groupby(state, replace(call.given(keys), name="groupby")), call.text(0, "values"), call)
    cells = ops.call_method(groups, call.text(3, "aggfunc", default="mean"), call.given())
    if len(call.names(None, "columns")) != 1:
        raise call.not_understood()
    return ops.call_method(cells, "unstack", call.given())


def _summarised(values: Iterable[Value], group: FrameState) -> list[Lineage]:
    """All that the statistics among these values depend on. In each group they are another number."""
    values = list(values)
    statistics = [each for each in values if isinstance(each, Statistic)]
    tables = [
        *(part for each in statistics for part in each.of),
        *(each.state for each in values if isinstance(each, Frame)),
    ]
    conditions = (each.test for table in tables for each in table.rows.beyond(group.rows))
    columns = (column.lineage for each in statistics for part in each.of for column in part.columns.values())
    sources = (source for each in statistics for source in each.sources)
    return list(dict.fromkeys((*sources, *columns, *conditions))) if statistics else []


def _filter_groups(groups: Groups, test: Value, call: Call) -> FrameState:
    """The groups that pass a test, which may depend on any column that it looks at."""
    given, draws = step("value", groups.state.recipe), call.evaluator.draws
    with call.watching() as seen:
        verdict = call.run(test, Frame(replace(groups.state, recipe=given)))
    if not isinstance(verdict, Statistic | bool) and not (isinstance(verdict, Unknown) and verdict.is_about_data):
        raise call.not_understood()
    positions = blocked(call.site)
    if isinstance(verdict, Statistic) and call.evaluator.draws == draws and not groups.chosen:
        passes = for_each_group(step("like", given, step("truth", verdict.recipe)), given, groups.recipe, call.site)
        positions = step("numpy.flatnonzero", step(".eq", passes, True), site=call.site)
    lineage = coarse((*_summarised(seen, groups.state), *groups.key_lineages))
    evidence = step("loses_rows", positions, groups.state.recipe)
    return keep_rows(groups.state, positions, [Filter(lineage, call.site.brief, call.site, evidence=evidence)], call)


def _by_name(reductions: Value) -> Value:
    """`"mean"` for `np.mean`, and so on, wherever they stand in the argument of `agg`."""
    match reductions:
        case Library(name=name) if name in _NAMED_REDUCTIONS:
            return _NAMED_REDUCTIONS[name]
        case dict():
            return {column: _by_name(reduction) for column, reduction in reductions.items()}
        case tuple() | list():
            return type(reductions)(map(_by_name, reductions))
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


def _aggregate(groups: Groups, name: str, recipe: Step, call: Call) -> FrameState:
    """One row for each group. The keys identify its rows, as in a merge, and are no source of its values."""
    if name.startswith("agg"):
        call = call.given(*map(_by_name, call.args), **{key: _by_name(value) for key, value in call.kwargs.items()})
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
            value = call.run(reduction, Frame(given))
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
    return _one_row_each(
        groups, columns, recipe, call, series=series, is_last=how == "last", bypass=bypass, counts=tuple(counts)
    )


def _one_row_each(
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
