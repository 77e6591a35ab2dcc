"""Replacing values: filling gaps, making them, and choosing between columns."""

import math
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Raw, coarse, filled, imputed
from auditor.model.recipe import Step, overruled, step
from auditor.readers.python.frames.elementwise import derive, mark_as_product
from auditor.readers.python.frames.frame import Frame, Statistic, method, same_method, stored
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Function, Value, contents, is_plain, names_in


@method("fillna", "combine_first", "ffill", "bfill", "interpolate")
def _fill_missing(state: FrameState, call: Call) -> FrameState:
    filling = call.raw(0, "value", "other")
    # A frame's unlisted columns have no gaps of the file's making, and a constant adds no source.
    is_listable = (
        not (state.series or state.hidden_by) and state.origin and _is_statistic(filling) and state.origin.header
    )
    whole = state.listed() if isinstance(filling, Frame) or is_listable else state
    by_column = filling if isinstance(filling, dict) and not state.series else None
    columns = dict(whole.columns)
    for name in by_column or whole.columns:
        part = by_column[name] if by_column else filling
        if isinstance(part, Frame) and not part.state.series:
            part = Frame(part.state.column(name, call.site))
        is_summary = isinstance(part, Statistic) and part.per_column and not state.series
        if whole.has(name) is not False:
            columns[name] = filled(whole.column_state(name), stored(None if is_summary else part, state.rows, call))
            if _is_statistic(part):
                before = state if state.series else whole.column(name, call.site)
                columns[name] = imputed(columns[name], before.recipe, call.site)
    return whole.then(same_method(state, call), columns=columns)


def _is_statistic(filling: Value) -> bool:
    """Whether gaps are filled from the data, as they are from the neighbouring rows when no filling is given."""
    if isinstance(filling, Frame):
        return filling.state.recipe.operation == ".transform"
    return filling is None or isinstance(filling, Statistic)


def is_nan(value: Value) -> bool:
    """Whether a constant stands for a gap."""
    return value is None or (isinstance(value, float) and value != value)


def where(test: Value, if_true: Value, if_false: Value, recipe: Step, at: Call) -> FrameState:
    """One of two values in each row."""
    result = derive(Kind.COARSE, recipe, [test, if_true, if_false], at)
    if not isinstance(test, Frame) or not result.series:
        return result
    mask = test.state
    for kept, other, keeps_when in ((if_true, if_false, True), (if_false, if_true, False)):
        trace = stored(kept, result.rows, at)
        if is_nan(other):
            gap = Filter(
                mask.only.lineage,
                (mask.made_at or at.site).brief,
                at.site,
                keeps_when,
                False,
                bypass=overruled(mask.recipe, keeps_when),
                evidence=step("makes_gaps", kept.state.recipe, recipe) if isinstance(kept, Frame) else None,
            )
            return replace(result, columns={result.name: trace._replace(missing_when=(*trace.missing_when, gap))})
        if isinstance(kept, Frame) and _tests_only(mask, trace):
            capped = trace._replace(lineage=Derived(Kind.CHECK, (trace.lineage,), at.site))
            column = filled(capped, stored(other, result.rows, at))
            if mask.logic and mask.logic[0] in ("isna", "notna") and _is_statistic(other):
                column = imputed(column, kept.state.recipe, at.site)
            return replace(result, columns={result.name: column})
        if isinstance(other, int | float) and other == 0:
            # The test times the value, as an interaction is sometimes spelled.
            mark_as_product(result)
    return result


def _tests_only(mask: FrameState, trace: ColumnState) -> bool:
    """Whether the mask looks at this one column, as it does to cap outliers or to fill gaps."""
    lineage = mask.only.lineage
    while isinstance(lineage, Derived) and len(lineage.inputs) == 1 and lineage is not trace.lineage:
        lineage = lineage.inputs[0]
    return lineage is trace.lineage or (isinstance(lineage, Raw) and vars(lineage) == vars(trace.lineage))


@method("where", "mask")
def _where_method(state: FrameState, call: Call) -> Value:
    test = call.raw(0, "cond")
    test = call.run(test, Frame(state)) if isinstance(test, Function) else test
    other = call.raw(1, "other")
    recipe = same_method(state, call.given(test, *([] if other is None else [other])))

    def chosen(kept: FrameState, test: Value, other: Value, recipe: Step) -> FrameState:
        if_true, if_false = (Frame(kept), other) if call.name == "where" else (other, Frame(kept))
        return where(test, if_true, if_false, recipe, call)

    if state.series:
        return chosen(state, test, other, recipe)

    def part(value: Value, name: Hashable) -> Value:
        is_table = isinstance(value, Frame) and not value.state.series
        return ops.item(value, name, call) if is_table else value

    whole, columns = state.listed(), {}
    for name in whole.columns:
        values = step("column", recipe, name, None)
        columns[name] = chosen(whole.column(name, call.site), part(test, name), part(other, name), values).only
    return whole.then(recipe, columns=columns)


@method("replace")
def _replace(state: FrameState, call: Call) -> Value:
    old, new = call.get(0, "to_replace"), call.get(1, "value", default=MISSING)
    if old is None or not all(isinstance(part, str | int | float | None) for part in names_in(_keys_of(old))):
        raise call.not_understood()
    recipe = same_method(state, call)
    if _may_change_type(old, new) and call.context.pandas.is_before(3, call.site):
        recipe = step(".infer_objects", recipe, site=call.site)
    by_column = isinstance(old, dict) and (new is not MISSING or any(isinstance(v, dict) for v in old.values()))
    if by_column and not state.series:
        tables = {name: _recoding(part, new) for name, part in old.items()}
    else:
        table = _recoding(old, new)
        # These only name what was unusable already.
        if all(is_nan(new) and (isinstance(old, str) or old in (math.inf, -math.inf)) for old, new in table.items()):
            return state.then(recipe)
        whole = state.listed() if state.hidden_by else state.listed_if_possible()
        return whole.with_each_column(partial(_recoded, state, table, recipe, call), recipe)
    recoded = {
        name: _recoded(state, table, recipe, call, name, state.column_state(name)) for name, table in tables.items()
    }
    return state.then(recipe, columns={**state.columns, **recoded})


def _keys_of(value: Value) -> Value:
    return list(value) if isinstance(value, dict) else value


def _may_change_type(old: Value, new: Value) -> bool:
    """Whether words may become numbers, after which pandas 2 holds them as numbers and pandas 3 as objects."""
    kinds = {isinstance(part, str) for part in contents((old, new)) if isinstance(part, str | int | float)}
    return kinds == {True, False}


def _recoding(old: Value, new: Value) -> dict[Hashable, Value]:
    if isinstance(old, dict):
        return old
    return dict(zip(names_in(old), new, strict=True)) if isinstance(new, list) else dict.fromkeys(names_in(old), new)


def _recoded(
    state: FrameState, table: dict[Hashable, Value], recipe: Step, call: Call, name: Hashable, trace: ColumnState
) -> ColumnState:
    if call.kwargs.get("regex") or not is_plain(table):
        sources = [stored(part, state.rows, call).lineage for part in contents(table) if isinstance(part, Frame)]
        return trace._replace(lineage=Derived(Kind.CHECK, (trace.lineage, *sources), call.site))
    kept = {old: new for old, new in table.items() if not is_nan(new)}
    kind = Kind.CHECK if len(call.really(set, kept.values())) == len(kept) else Kind.COARSE
    trace = trace._replace(lineage=Derived(kind, (trace.lineage,), call.site))
    if len(kept) == len(table):
        return trace
    bypass = {recipe: state.recipe}
    evidence = step("makes_gaps", *(step("column", table, name, None) for table in (state.recipe, recipe)))
    gap = Filter(coarse([trace.lineage]), call.site.brief, call.site, explicit=False, bypass=bypass, evidence=evidence)
    return trace._replace(missing_when=(*trace.missing_when, gap))
