"""Methods that add, drop, rename or pick whole columns."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from auditor.model.lineage import ColumnState, Dummy, Lineage, Unreadable, ancestry, filled
from auditor.model.recipe import Step, blocked
from auditor.model.spec import Score
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.choosing_columns import with_some_columns
from auditor.readers.python.frames.frame import Frame, Statistic, as_state, for_replay, method, same_call, same_method
from auditor.readers.python.frames.indexing import assigned, relabelled
from auditor.readers.python.frames.rows import choose_rows, drop_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.frames.unlisted import has_column, names_with_dummies, tidied
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import MISSING, Function, Library, SeveralNames, Value, names_in

if TYPE_CHECKING:
    import pandas as pd


def _on_columns(call: Call, position: int | None = None) -> bool:
    return call.get(position, "axis") in (1, "columns")


@method("assign")
def _assign(state: FrameState, call: Call) -> Value:
    for name, value in call.kwargs.items():
        state = assigned(state, name, call.run(value, Frame(state)) if isinstance(value, Function) else value, call)
    return state


@method("insert")
def _insert(state: FrameState, call: Call) -> Value:
    position, name = call.get(0, "loc"), call.text(1, "column")
    whole = assigned(state.listed_if_possible(), name, call.raw(2, "value"), call)
    if whole.unlisted is not None or whole.hidden_by:
        return whole
    order = [other for other in whole.columns if other != name]
    if not isinstance(position, int):
        raise call.not_understood()
    order.insert(position, name)
    return whole.select(order, call.site)


@method("update")
def _update(state: FrameState, call: Call) -> Value:
    """Only the columns that both frames have are in doubt, since any of their cells may be replaced."""
    other = as_state(call.raw(0, "other"), call)
    names = list((other if other.series else other.listed()).columns)
    if state.series or other.array or any(state.has(name) is None for name in names):
        raise call.not_understood()
    for name in filter(state.has, names):
        state = assigned(state, name, call.unknown(), call)
    return state


@method("drop")
def _drop(state: FrameState, call: Call) -> Value:
    labels = call.raw(0, "labels")
    rows, columns = call.raw(None, "index"), call.raw(None, "columns")
    if labels is not None:
        rows, columns = (rows, labels) if _on_columns(call, 1) else (labels, columns)
    columns = ops.as_key(columns, call)
    if isinstance(columns, Statistic) or call.evaluator.undo_log.unknown_in(columns):
        state = with_some_columns(state, blocked(call.site), call)
    elif columns is not None:
        names = names_in(columns)
        if not all(isinstance(name, str | int) for name in names):
            raise call.not_understood()
        options = {"columns": names, "errors": call.get(None, "errors", default="raise")}
        state = state.without(names, Step(".drop", (state.recipe,), options, call.site))
    return state if rows is None else drop_rows(state, rows, call)


@method("rename")
def _rename(state: FrameState, call: Call) -> Value:
    if state.series:
        return state.renamed({state.name: call.text(0)}, same_method(state, call))
    new_names = call.get(0, "mapper") if _on_columns(call) else call.get(None, "columns")
    if (labels := call.raw(None, "index")) is not None:
        renamed = Step(".rename", (state.recipe,), {"index": for_replay(labels, call)}, call.site)
        state, new_names = state.then(renamed, rows=replace(state.rows, labels=object())), new_names or {}
    if new_names is None:
        raise call.not_understood()
    if not isinstance(new_names, dict):
        code = new_names.node if isinstance(new_names, Function) else call.site.node
        if isinstance(new_names, Function | Library) and (result := tidied(state, code, call)):
            return result
        new_names = {name: call.known(call.run(new_names, name)) for name in state.listed().columns}
    return state.renamed(
        call.plain(new_names), Step(".rename", (state.recipe,), {"columns": dict(new_names)}, call.site)
    )


@method("set_axis")
def _set_axis(state: FrameState, call: Call) -> Value:
    if not _on_columns(call, 1):
        raise call.not_understood()
    return relabelled(state, ops.elements(call.get(0, "labels"), call), call)


@method("add_prefix", "add_suffix")
def _add_affix(state: FrameState, call: Call) -> Value:
    affix = call.text(0, "prefix", "suffix")
    template = f"{affix}{{}}" if call.name == "add_prefix" else f"{{}}{affix}"
    return relabelled(state, [template.replace("{}", str(name)) for name in state.listed().columns], call)


@method("get")
def _get(state: FrameState, call: Call) -> Value:
    key = call.get(0, "key")
    has_default = isinstance(key, str) and not state.series and len(call.args) + len(call.kwargs) > 1
    if (is_there := has_column(state, key, call) if has_default else True) is MISSING:
        raise Unreadable("needs the list of columns, which an earlier step may have changed")
    return ops.item(Frame(state), key, call) if is_there else call.raw(1, "default")


@method("filter")
def _filter(state: FrameState, call: Call) -> Value:
    if call.get(None, "axis") in (0, "index") or state.series or len(call.args) > 1:
        raise call.not_understood()
    if (items := call.get(0, "items")) is not None:
        return state.select(
            [name for name in call.given(ops.elements(items, call)).names(0) if state.has(name) is not False], call.site
        )
    like = call.get(None, "like")
    start = call.text(None, "like", "regex").removeprefix("^")
    names = names_with_dummies(state, [start], call) or list(state.listed().columns)
    if like is not None:
        return state.select([name for name in names if call.text(None, "like") in str(name)], call.site)
    matches = call.known([call.run(Library("re.search"), call.get(None, "regex"), name) for name in names])
    return state.select([name for name, match in zip(names, matches, strict=True) if match], call.site)


@method("reindex")
def _reindex(state: FrameState, call: Call) -> Value:
    if _on_columns(call):
        return state.select(call.names(0, "labels"), call.site)
    if "columns" in call.kwargs:
        state = state.select(call.names(None, "columns"), call.site)
    return state if (labels := call.raw(0, "labels")) is None else choose_rows(state, labels, "loc", call)


def _layout(recipe: Step, state: FrameState, call: Call) -> "pd.DataFrame | None":
    """A frame with the columns that a step gives. Stand-ins will do, as for a query, if they make every column."""
    view = call.context.view
    real: pd.DataFrame | None = view.peek(recipe)
    if real is not None or not state.origin or state.origin.header is None:
        return real
    if any(isinstance(each, Score) for column in state.columns.values() for each in ancestry(column.lineage)):
        return None
    rough = view.by_stand_ins(state.recipe)
    is_whole = rough is not None and (state.series or list(getattr(rough, "columns", ())) == list(state.columns))
    return view.by_stand_ins(recipe) if is_whole else None


@method("select_dtypes")
def _select_dtypes(state: FrameState, call: Call) -> Value:
    if state.array:
        raise call.not_understood()
    whole = state.listed_if_possible()
    chosen = None if whole.hidden_by else _layout(same_method(whole, call), whole, call)
    return (
        with_some_columns(state, blocked(call.site), call)
        if chosen is None
        else state.select(chosen.columns, call.site)
    )


@method("keys")
def _keys(state: FrameState, call: Call) -> Value:
    return ops.attribute(Frame(state), "index" if state.series else "columns", call)


@method("items")
def _items(state: FrameState, call: Call) -> Value:
    if state.series:
        raise Unreadable("loops over the data")
    return [(name, Frame(state.column(name, call.site))) for name in state.listed().columns]


@function("pandas.*.is_numeric_dtype")
def _is_numeric(call: Call) -> Value:
    answer = call.context.view.peek(same_call("is_numeric", call))
    return call.unknown("needs the column's type") if answer is None else answer


@listed_function("pandas.get_dummies")
def _get_dummies(call: Call) -> Value:
    state = as_state(call.raw(0, "data"), call).listed_if_possible()
    recipe = same_call("pandas.get_dummies", call)
    expanded = [state.name] if state.series else call.names(None, "columns") or None
    real = _layout(recipe, state, call)
    if real is not None and expanded is None:
        expanded = [name for name in state.columns if name not in real.columns]
    prefixes = _dummy_prefixes(state, expanded or [], call)
    columns = {name: trace for name, trace in state.columns.items() if name not in prefixes}
    dropped = int(bool(call.plain(call.raw(None, "drop_first"))))
    if real is None:
        for name, prefix in prefixes.items():
            columns[SeveralNames(f"{prefix}*")] = ColumnState(
                Dummy(_with_gaps_shown(state, name), None, None, spare=1 - dropped, site=call.site)
            )
    else:
        owners = {
            dummy: max(
                (name for name in prefixes if str(dummy).startswith(prefixes[name])),
                key=lambda name: len(prefixes[name]),
            )
            for dummy in real.columns[len(columns) :]
        }
        for name in prefixes:
            own, inner = ([dummy for dummy, owner in owners.items() if owner == name], _with_gaps_shown(state, name))
            columns |= {dummy: ColumnState(Dummy(inner, str(dummy), len(own) + dropped)) for dummy in own}
    unlisted = state.without(prefixes, recipe).unlisted
    return Frame(state.then(recipe, columns=columns, unlisted=unlisted, series=False, array=False, ragged=real is None))


def _with_gaps_shown(state: FrameState, name: Hashable) -> Lineage:
    """Dummies turn a gap into a level of its own, so the condition behind it is in them."""
    trace = state.column_state(name)
    return filled(trace).lineage if trace.missing_when else trace.lineage


def _dummy_prefixes(state: FrameState, names: list[Hashable], call: Call) -> dict[Hashable, str]:
    prefix, separator = call.plain(call.raw(1, "prefix")), call.text(2, "prefix_sep", default="_")
    if isinstance(prefix, list):
        prefix = dict(zip(names, prefix, strict=True))
    if prefix is None and state.series:
        return {state.name: ""}
    prefixes = prefix if isinstance(prefix, dict) else {name: name if prefix is None else prefix for name in names}
    return {name: f"{prefixes.get(name)}{separator}" for name in names}
