"""Reductions: statistics of a column, sums across columns, and groups."""

from dataclasses import dataclass, replace
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Lineage, Named, Unknown, Unreadable, coarse
from auditor.model.recipe import REDUCTIONS, Step, blocked, step
from auditor.readers.python.frames.elementwise import names_in
from auditor.readers.python.frames.frame import Frame, Statistic, for_replay, lineages, method, same_call, same_method
from auditor.readers.python.frames.mapping import apply_function
from auditor.readers.python.frames.rows import by_order, keep_rows
from auditor.readers.python.frames.state import FrameState, RowState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import without_in_place
from auditor.readers.python.interpreter.values import MISSING, Function, Output, is_plain

_WITHIN_GROUPS = {"shift", "diff", "cumsum", "cummax", "cummin", "pct_change", "rank", "ffill", "bfill"}


def summary(state: FrameState, recipe: Step, call: Call, scalar: bool) -> Statistic:
    # Only the summary of a series can be looked up row by row, so only that needs its sources.
    sources = lineages(state, call) if state.series else (call.unknown("summarises a whole frame"),)
    return Statistic(replace(recipe, factual=True), sources, scalar)


@method(*REDUCTIONS - {"first", "last", "size"}, "idxmax", "idxmin", "argmax", "argmin", "item")
def _reduce(state: FrameState, call: Call) -> Any:
    recipe = same_method(state, call)
    if state.series or call.get(1 if call.name == "quantile" else 0, "axis") not in (1, "columns"):
        return summary(state, recipe, call, scalar=state.series or state.array)
    whole = state.listed()
    gaps = tuple(gap for trace in whole.columns.values() for gap in trace.missing_when)
    operator = whole.logic[0] if whole.logic else None
    logic = whole.logic if (operator, call.name) in (("notna", "all"), ("isna", "any")) else None
    return whole.then(
        recipe, columns={None: ColumnState(coarse(lineages(whole, call)), gaps)}, series=True, logic=logic
    )


@method("describe", "corr", "corrwith", "cov", "value_counts", "mode", "agg", "aggregate")
def _tabulate(state: FrameState, call: Call) -> Any:
    if call.get(None, "axis") in (1, "columns"):
        raise call.not_understood()
    return summary(state, same_method(state, call), call, scalar=False)


@method("unique")
def _unique(state: FrameState, call: Call) -> Any:
    unique = keep_rows(state, blocked(call.site), [], call)
    return replace(unique, recipe=same_method(state, call), logic=("unique", ()))


@method("to_dict")
def _to_dict(state: FrameState, call: Call) -> Any:
    if not state.series:
        raise call.not_understood()
    return state


@method("argsort")
def _argsort(state: FrameState, call: Call) -> Any:
    return state.then(same_method(state, call), columns={None: ColumnState(coarse([state.only.lineage]))})


@method("plot", "hist", "boxplot", "info", "to_string", "to_markdown", "to_html", "to_latex", "glimpse")
def _show(state: FrameState, call: Call) -> Any:
    return Output()


@method("to_csv", "to_parquet", "to_feather", "to_pickle", "to_excel", "to_stata", "to_json")
@method("write_csv", "write_parquet")
def _write(state: FrameState, call: Call) -> Any:
    path = call.raw(0, "path", "path_or_buf")
    if path is not None and is_plain(path):
        call.context.written |= dict.fromkeys(call.context.candidates(path), state)
    return Output()


@ops.operate.register
def _operate_on_statistic(value: Statistic, name: str, operands: tuple[Any, ...], at: Call) -> Any:
    if any(isinstance(operand, Frame) for operand in operands) or name in ("where", "contains"):
        return MISSING
    is_builtin = name in ("int", "float", "round", "min", "max", "len", "list")
    operation = f"builtins.{name}" if is_builtin else f"operator.{without_in_place(name)}"
    return combined(step(operation, *for_replay(at.known(operands), at), site=at.site), operands)


def combined(recipe: Step, operands: Any) -> Statistic:
    parts = [operand for operand in operands if isinstance(operand, Statistic)]
    sources = tuple(source for part in parts for source in part.sources)
    return Statistic(recipe, sources, all(part.scalar for part in parts))


@ops.item.register
def _statistic_item(value: Statistic, key: Any, at: Call) -> Any:
    recipe = step("operator.getitem", value.recipe, for_replay(key, at), site=at.site)
    if isinstance(key, Frame):
        return at.unknown()
    return replace(value, recipe=recipe, scalar=value.scalar or isinstance(key, int | float | str))


@ops.attribute.register
def _statistic_attribute(value: Statistic, name: str, at: Call) -> Any:
    return replace(value, recipe=step(f"@{name}", value.recipe, site=at.site))


@ops.call_method.register
def _statistic_method(value: Statistic, name: str, call: Call) -> Any:
    if any(isinstance(part, Frame) for part in (*call.args, *call.kwargs.values())):
        raise call.not_understood()
    return replace(value, recipe=same_call(f".{name}", call, value), scalar=value.scalar or name in REDUCTIONS)


@ops.elements.register
def _statistic_elements(value: Statistic, at: Call) -> list[Any]:
    raise Unreadable("depends on the values in the data")


@ops.unpacked.register
def _unpacked_statistic(value: Statistic, position: int, at: Call) -> Any:
    members = step("builtins.list", value.recipe, site=at.site)
    return Statistic(step("operator.getitem", members, position, site=at.site), value.sources)


@ops.any_element.register
def _any_statistic(value: Statistic, at: Call) -> Any:
    return Statistic(blocked(at.site), value.sources)


@dataclass(frozen=True, eq=False)
class Groups:
    state: FrameState
    keys: dict[Any, ColumnState]
    recipe: Step
    as_index: bool
    chosen: FrameState | None = None
    """The column or columns picked after `groupby`."""

    @property
    def key_lineages(self) -> tuple[Lineage, ...]:
        return tuple(trace.lineage for trace in self.keys.values())

    def values(self, at: Call) -> FrameState:
        if self.chosen or self.state.series:
            return self.chosen or self.state
        whole = self.state.listed()
        return whole.select([name for name in whole.columns if name not in self.keys], at.site)


@method("groupby")
def _groupby(state: FrameState, call: Call) -> Any:
    keys = {}
    for key in names_in(call.get(0, "by")):
        if isinstance(key, Frame):
            keys[key.state.name] = key.state.only
        else:
            keys[key] = state.rows.index.get(key) or state.column_state(key)
    return Groups(state, keys, same_method(state, call), call.get(None, "as_index", default=True))


@ops.item.register
def _choose(groups: Groups, key: Any, at: Call) -> Any:
    chosen = ops.item(Frame(groups.state), at.known(key), at).state
    return replace(groups, chosen=chosen, recipe=step("operator.getitem", groups.recipe, key, site=at.site))


@ops.attribute.register
def _choose_by_attribute(groups: Groups, name: str, at: Call) -> Any:
    return _choose(groups, name, at)


@ops.any_element.register
def _any_group(groups: Groups, at: Call) -> Any:
    positions = blocked(at.site, f"the loop over {at.site.brief}")
    return Statistic(positions), Frame(_one_group(groups, positions, at))


def _one_group(groups: Groups, positions: Step, at: Call) -> FrameState:
    filters = [
        Filter(Derived(Kind.EQUALS, (trace.lineage,)), f"one group of {name}", at.site)
        for name, trace in groups.keys.items()
    ]
    return keep_rows(groups.chosen or groups.state, positions, filters, at)


@ops.call_method.register
def _group_method(groups: Groups, name: str, call: Call) -> Any:
    result = call.evaluator.attempt(call, _grouped, groups, name, replace(call, name=name))
    return Frame(groups.state.invalidated(result) if isinstance(result, Unknown) else result)


def _grouped(groups: Groups, name: str, call: Call) -> FrameState:
    state, first = groups.state, call.raw(0, "func")
    recipe = same_call(f".{name}", call, groups.recipe)
    if name in ("head", "tail", "nth"):
        positions = step("by_label", state.recipe, recipe, site=call.site)
        return by_order(groups.chosen or state, positions, call)
    if name == "get_group":
        return _one_group(groups, step("by_label", state.recipe, recipe, site=call.site), call)
    if name == "filter":
        return _filter_groups(groups, first, call)
    if name == "apply" and isinstance(first, Function):
        # Any fit inside is of one group's rows.
        group = Frame(_one_group(groups, blocked(call.site), call))
        call.evaluator.repeatedly(lambda: call.run(first, group, *call.args[1:]), call.unknown())
    elif name in ("cumcount", "ngroup"):
        keys = groups.key_lineages if name == "ngroup" else state.rows.sort_keys
        return state.then(recipe, columns={None: ColumnState(coarse(keys))}, series=True, unlisted=None)
    elif name == "transform" or name in _WITHIN_GROUPS:
        values = groups.values(call)
        if isinstance(first, Function):
            values, recipe = apply_function(values, first, call.given()), blocked(call.site)
        columns = {}
        for key, trace in values.columns.items():
            only_fills = (
                isinstance(first, Function) and isinstance(trace.lineage, Derived) and trace.lineage.kind is Kind.FILLED
            )
            columns[key] = ColumnState(
                Derived(Kind.FILLED if only_fills else Kind.COARSE, (trace.lineage, *groups.key_lineages))
            )
        return values.then(recipe, columns=columns)
    elif name in REDUCTIONS or name in ("agg", "aggregate"):
        return _aggregate(groups, name, recipe, call)
    raise call.not_understood()


def _filter_groups(groups: Groups, test: Any, call: Call) -> FrameState:
    verdict = call.run(test, Frame(groups.state))
    if not isinstance(verdict, Statistic):
        raise call.not_understood()
    positions = blocked(call.site)
    lineage = coarse((*verdict.sources, *groups.key_lineages))
    return keep_rows(groups.state, positions, [Filter(lineage, call.site.brief, call.site)], call)


def _aggregate(groups: Groups, name: str, recipe: Step, call: Call) -> FrameState:
    """One row for each group. The keys identify its rows, as in a merge, and are no source of its values."""
    state, how = groups.state, call.get(0, "func") if name.startswith("agg") else name

    def reduced(source: FrameState, column: Any, reduction: Any) -> ColumnState:
        if not isinstance(reduction, str):
            raise call.not_understood()
        lineage = source.column_state(column).lineage
        if reduction in ("first", "last"):
            chosen = Derived(Kind.CHECK, (lineage,), call.site, keeps_unit=True)
            return ColumnState(Derived(Kind.FILLED, (chosen, *state.rows.sort_keys)))
        return ColumnState(coarse(groups.key_lineages if reduction == "size" else [lineage]))

    series = False
    if how == "size":
        columns, series = {"size": ColumnState(coarse(groups.key_lineages))}, True
    elif isinstance(how, dict):
        columns = {column: reduced(state, column, reduction) for column, reduction in how.items()}
    elif how is None:
        columns = {}
        for new, entry in call.kwargs.items():
            column, reduction = entry if isinstance(entry, tuple) else (groups.values(call).name, entry)
            columns[new] = ColumnState(Named(new, reduced(state, column, reduction).lineage))
    else:
        values = groups.values(call)
        columns, series = {column: reduced(values, column, how) for column in values.columns}, values.series
    rows = RowState(
        filters=state.rows.filters, index=groups.keys if groups.as_index else {}, unknown=state.rows.unknown
    )
    if not groups.as_index:
        columns, series = groups.keys | columns, False
    positions = step("group_positions", groups.recipe, how == "last")
    return FrameState(columns, recipe, rows, state.origin, series=series, joined=((state, positions),))
