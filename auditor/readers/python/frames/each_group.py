"""The script's own code for each group: a loop, or a function for `apply` or `filter`."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Lineage, Named, Raw, Unknown, coarse
from auditor.model.recipe import REDUCTIONS, Step, blocked, for_each_group, step, template_of
from auditor.readers.python.frames.aggregation import one_row_each
from auditor.readers.python.frames.each_way import by_each_way
from auditor.readers.python.frames.frame import (
    Frame,
    Parts,
    Record,
    Statistic,
    for_replay,
)
from auditor.readers.python.frames.groups import Groups, choose_columns, one_group
from auditor.readers.python.frames.rows import (
    gaps_dropped,
    keep_rows,
    selection,
)
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.frames.summaries import combined
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value


@ops.any_element.register
def _any_group(groups: Groups, at: Call) -> Value:
    positions = blocked(at.site, f"the loop over {at.site.brief}")
    positions = replace(positions, stand_in=step("one_group", groups.recipe, 0.5))
    return Statistic(blocked(at.site)), Frame(one_group(groups, positions, at))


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


def apply_to_groups(groups: Groups, call: Call) -> Value:
    """The script's own function of each group. Two groups stand for all, as they are all for the arms of a trial."""

    options = {name: value for name, value in call.kwargs.items() if name not in ("func", "include_groups")}
    given: list[FrameState] = []

    def of_group(place: float) -> Value:
        positions = blocked(call.site, stand_in=step("one_group", groups.recipe, place))
        seen.clear()
        given.append(one_group(groups, positions, call))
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
        return Frame(_as_pandas_joins(stacked, groups, followed, low.state, of_each, call))
    if isinstance(low, Record) and len(call.context.fits) == fits:
        columns = {name: _of_one_group(name, value, seen, given[-1], call) for name, value in low.entries.items()}
        return Frame(one_row_each(groups, columns, of_each(low.entries, "row_of_each"), call))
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
        by_group = one_row_each(groups, column, of_each(low, "value_of_each"), call, series=True)
        recipe = replace(by_group.recipe, stand_in=values)
    return replace(both, recipe=recipe, sources=sources, scalar=False, per_column=False, by_group=by_group)


def _as_pandas_joins(
    stacked: FrameState,
    groups: Groups,
    group: FrameState,
    result: FrameState,
    of_each: Callable[[Value, str], Step],
    call: Call,
) -> FrameState:
    """The groups' results with their exact values, in the order and under the labels that `apply` gives them."""
    has_keys, has_same_rows = groups.options.get("group_keys", True), stacked.positions is None
    before = {gap for column in group.columns.values() for gap in column.missing_when}
    if any(gap.bypass for column in result.columns.values() for gap in column.missing_when if gap not in before):
        return stacked
    if not has_keys and has_same_rows:
        return replace(stacked, recipe=replace(of_each(result, "in_first_order"), stand_in=stacked.recipe.stand_in))
    if has_keys and (call.context.pandas.is_before(2) or groups.keys.keys() & result.rows.index):
        return stacked
    whole = groups.chosen or groups.state
    places = _for_all_groups(groups, group, step("take", group.positions, result.places_in(group)), call)
    # A condition that is tested group by group cannot be lifted for the recommended model.
    filters = tuple(each if each in whole.rows.filters else replace(each, bypass={}) for each in stacked.rows.filters)
    rows = replace(stacked.rows, filters=filters, identity=object(), order=object(), labels=object())
    if has_keys:
        unnamed: dict[Hashable, ColumnState] = {f"level_{len(groups.keys)}": ColumnState(coarse(rows.sort_keys))}
        rows = replace(rows, index={**groups.keys, **(result.rows.index or unnamed)})
    recipe = of_each(result, "under_keys" if has_keys else "one_below_another")
    joined = replace(stacked, recipe=recipe, rows=rows, positions=step("joined_positions", places))
    if call.raw(None, "include_groups") is False and not result.series:
        keys = [name for name in groups.by_name if joined.has(name)]
        return joined.without(keys, Step(".drop", (recipe,), {"columns": keys}, call.site))
    return joined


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
        groups, table = choose_columns(groups, table.args[1], call), table.args[0]
    if table is not group.recipe or reduction not in REDUCTIONS or len(recipe.args) > 1:
        raise call.not_understood()
    return ops.call_method(groups, reduction, call.given(**recipe.kwargs))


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


def filter_groups(groups: Groups, test: Value, call: Call) -> FrameState:
    """The groups that pass a test, which may depend on any column that it looks at."""
    given, draws = step("value", groups.state.recipe), call.evaluator.draws

    def run() -> Value:
        return call.run(test, Frame(replace(groups.state, recipe=given)))

    with call.watching() as seen:
        verdict = run()
    if not isinstance(verdict, Statistic | bool) and not (isinstance(verdict, Unknown) and verdict.is_about_data):
        raise call.not_understood()
    positions = blocked(call.site)
    if call.evaluator.draws == draws and not groups.chosen:
        answer = step("truth", verdict.recipe if isinstance(verdict, Statistic) else by_each_way(run, call))
        passes = for_each_group(step("like", given, answer), given, groups.recipe, call.site)
        positions = step("numpy.flatnonzero", step(".eq", passes, True), site=call.site)
    lineage = coarse((*_summarised(seen, groups.state), *groups.key_lineages))
    evidence = step("loses_rows", positions, groups.state.recipe)
    return keep_rows(groups.state, positions, [Filter(lineage, call.site.brief, call.site, evidence=evidence)], call)
