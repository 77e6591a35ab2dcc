"""polars, read by translating each call to its pandas counterpart. Its frames are traced, never replayed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from auditor.model.lineage import ColumnState, Unknown, coarse
from auditor.model.recipe import REDUCTIONS, blocked, step
from auditor.readers.python.frames.frame import Frame, Statistic, as_state, for_replay, stored
from auditor.readers.python.frames.loading import load
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import Library, contents

_EXPRESSION_METHODS = {
    "is_in": "isin",
    "is_between": "between",
    "is_null": "isna",
    "is_not_null": "notna",
    "cast": "copy",
    "fill_null": "fillna",
    "fill_nan": "fillna",
    "replace_strict": "map",
    "map_elements": "apply",
    **{name: name for name in ("abs", "clip", "round", "pow", "rank", "shift", "replace", "eq", "ne", *REDUCTIONS)},
    **{name: name for name in ("lt", "le", "gt", "ge", "add", "sub", "mul", "truediv")},
}
_EXPRESSION_FUNCTIONS = {"log", "log1p", "log10", "exp", "sqrt", "floor", "ceil", "sign"}
_FRAME_METHODS = {
    **dict.fromkeys(("lazy", "collect", "clone", "rechunk", "cast"), "copy"),
    "fill_null": "fillna",
    "fill_nan": "fillna",
    "limit": "head",
    **{name: name for name in ("head", "tail", "sample", "write_csv", "write_parquet", "describe", "glimpse")},
}


class PolarsFrame(Frame):
    pass


@dataclass(frozen=True, eq=False)
class Expression:
    values: Callable[[FrameState, Call], list[tuple[Any, Any]]]
    """Each column that it makes of a frame, with its name."""
    branches: tuple[Any, ...] = ()
    """The conditions and values of an unfinished when/then chain."""


def _polars(state: FrameState, call: Call) -> PolarsFrame:
    return PolarsFrame(replace(state, recipe=blocked(call.site, "polars", stand_in=state.recipe)))


@function("polars.read_csv", "polars.scan_csv", "polars.read_parquet", "polars.scan_parquet")
def _read(call: Call) -> Any:
    if call.kwargs.keys() & {"new_columns", "has_header", "skip_rows", "null_values", "with_column_names", "**"}:
        raise call.not_understood()
    names = {"separator": "sep", "columns": "usecols", "source": "path"}
    options = {names[name]: value for name, value in call.kwargs.items() if name in names}
    reader = f"pandas.read_{call.last_name.split('_')[1]}"
    return _polars(load(replace(call.given(*call.args, **options), name=reader)), call)


@function("polars.from_pandas", "polars.DataFrame", "polars.LazyFrame")
def _from_other(call: Call) -> Any:
    return _polars(as_state(call.run(Library("pandas.DataFrame"), call.raw(0, "data")), call), call)


def _columns(value: Any, state: FrameState, call: Call) -> list[tuple[Any, Any]]:
    """What a name, an expression or a list of them makes of a frame."""
    if isinstance(value, Expression):
        return value.values(state, call)
    if isinstance(call.known(value), list | tuple):
        return [column for part in value for column in _columns(part, state, call)]
    if not isinstance(value, str):
        return [(value.state.name if isinstance(value, Frame) else "literal", value)]
    if value == "*":
        return _columns(list(state.listed().columns), state, call)
    if value.startswith("^"):
        raise call.not_understood()
    return [(value, Frame(state.column(value, call.site)))]


def _single(value: Any, state: FrameState, call: Call) -> Any:
    if not isinstance(value, Expression):
        return value
    ((_, only),) = value.values(state, call)
    return only


def _mapped(source: Expression, at: Call, change: Callable[[Any, Callable[[Any], Any]], Any]) -> Expression:
    """`change` gets each column, and a way to evaluate other expressions on the same frame."""

    def values(state: FrameState, call: Call) -> list[tuple[Any, Any]]:
        return [
            (name, change(value, lambda other: _single(other, state, at))) for name, value in source.values(state, at)
        ]

    return Expression(values)


@function("polars.col", "polars.all")
def _col(call: Call) -> Any:
    return Expression(lambda state, _: _columns(call.args or "*", state, call))


@function("polars.exclude")
def _exclude(call: Call) -> Any:
    return _expression_method(_col(call.given()), "exclude", call)


@function("polars.lit")
def _literal(call: Call) -> Any:
    return Expression(lambda state, _: [("literal", call.raw(0))])


@function("polars.when")
def _when(call: Call) -> Any:
    return _chain(call.args[:1]) if len(call.args) == 1 and not call.kwargs else call.unknown()


def _chain(branches: tuple[Any, ...]) -> Expression:
    def values(state: FrameState, call: Call) -> list[tuple[Any, Any]]:
        parts = [_columns(part, state, call)[0] for part in branches]
        result = parts.pop()[1] if len(parts) % 2 else math.nan
        for (_, test), (_, value) in reversed(list(zip(parts[::2], parts[1::2], strict=True))):
            result = call.run(Library("numpy.where"), test, value, result)
        return [(parts[1][0], result)]

    return Expression(values, branches)


@ops.operate.register
def _operate(expression: Expression, name: str, operands: tuple[Any, ...], at: Call) -> Any:
    def apply(value: Any, single: Callable[[Any], Any]) -> Any:
        return apply_operator(name, tuple(value if part is expression else single(part) for part in operands), at)

    return _mapped(expression, at, apply)


@ops.attribute.register
def _namespace(expression: Expression, name: str, at: Call) -> Any:
    if name not in ("str", "dt"):
        raise at.not_understood()
    return _mapped(expression, at, lambda value, _: ops.attribute(value, name, at))


@ops.call_method.register
def _expression_method(expression: Expression, name: str, call: Call) -> Any:
    if name in ("when", "then", "otherwise") and len(call.args) == 1:
        return _chain((*expression.branches, call.args[0]))
    if name == "alias":
        return Expression(lambda state, _: [(call.get(0), value) for _, value in expression.values(state, call)])
    if name == "exclude":
        unwanted = {part for part in contents(call.known(call.args)) if isinstance(part, str)}
        return Expression(
            lambda state, _: [entry for entry in expression.values(state, call) if entry[0] not in unwanted]
        )
    if name == "over":
        return Expression(lambda state, _: _over(expression, state, call))

    def apply(value: Any, single: Callable[[Any], Any]) -> Any:
        args = [single(part) for part in call.args]
        if name in _EXPRESSION_FUNCTIONS:
            return call.run(Library(f"numpy.{name}"), value)
        if name in ("cut", "qcut"):
            return call.run(Library("pandas.qcut"), value, *args)
        if name == "not_":
            return apply_operator("invert", (value,), call)
        if isinstance(value, Frame | Statistic):
            extra = [single(part) for part in call.kwargs.values() if isinstance(part, Expression)]
            return ops.call_method(value, _EXPRESSION_METHODS[name], call.given(*args, *extra))
        return ops.call_method(
            value, {"to_lowercase": "lower", "total_days": "days"}.get(name, name), call.given(*args)
        )

    return _mapped(expression, call, apply)


def _over(expression: Expression, state: FrameState, call: Call) -> list[tuple[Any, Any]]:
    keys = [stored(key, state.rows, call).lineage for _, key in _columns(call.args, state, call)]
    results = []
    for name, value in expression.values(state, call):
        sources = value.sources if isinstance(value, Statistic) else (stored(value, state.rows, call).lineage,)
        columns = {name: ColumnState(coarse((*sources, *keys)))}
        results.append((name, Frame(state.then(state.recipe, columns=columns, series=True, unlisted=None))))
    return results


@ops.call_method.register
def _frame_method(frame: PolarsFrame, name: str, call: Call) -> Any:
    if name == "pipe":
        return call.run(call.raw(0), frame, *call.args[1:], **call.kwargs)
    if name == "to_pandas":
        return Frame(frame.state)
    result = call.evaluator.attempt(call, _translated, frame.state, name, call)
    if isinstance(result, Unknown):
        result = frame.state.invalidated(result)
        if name in ("insert_column", "replace_column", "drop_in_place", "extend", "hstack", "vstack"):
            frame.become(result, call)
    if isinstance(result, Frame) and not result.state.series and not result.state.array:
        result = result.state
    return _polars(result, call) if isinstance(result, FrameState) else result


def _translated(state: FrameState, name: str, call: Call) -> Any:
    def pandas(method: str, *args: Any, **kwargs: Any) -> Any:
        return ops.call_method(Frame(state), method, call.given(*args, **kwargs))

    def names() -> list[Any]:
        return [key for key, _ in _columns(call.args or call.get(None, "subset", "by") or [], state, call)]

    if name in ("select", "with_columns"):
        made = dict(_columns(call.args, state, call))
        made |= {key: _columns(value, state, call)[0][1] for key, value in call.kwargs.items()}
        traces = {key: stored(value, state.rows, call) for key, value in made.items()}
        recipe = state.recipe
        for key, value in made.items():
            recipe = step("assign", recipe, key, for_replay(value, call), site=call.site)
        wider = state.with_columns(traces, recipe)
        unchanged = {key: trace for key, trace in traces.items() if getattr(trace.lineage, "name", None) == key}
        wider = replace(wider, columns={**wider.columns, **unchanged})
        return wider if name == "with_columns" else wider.select(made, call.site)
    if name == "filter":
        if call.kwargs:
            raise call.not_understood()
        for _, mask in _columns(call.args, state, call):
            state = choose_rows(state, call.known(mask), "loc", call)
        return state
    match name:
        case "drop":
            return pandas("drop", columns=names())
        case "drop_nulls" | "drop_nans":
            return pandas("dropna", subset=names() or None)
        case "rename":
            return pandas("rename", columns=call.raw(0, "mapping"))
        case "sort":
            return pandas("sort_values", names())
        case "unique":
            return pandas("drop_duplicates", names() or None)
        case "join":
            return pandas(
                "merge",
                call.raw(0, "other"),
                on=call.raw(1, "on"),
                how=call.raw(2, "how", default="inner"),
                suffixes=("", "_right"),
            )
        case "get_column" | "to_series":
            return Frame(
                state.column(call.get(0) if name == "get_column" else next(iter(state.listed().columns)), call.site)
            )
        case "to_dummies":
            return call.run(
                Library("pandas.get_dummies"),
                Frame(state),
                columns=names() or call.get(None, "columns"),
                drop_first=call.get(None, "drop_first"),
            )
        case "to_numpy":
            return pandas("to_numpy")
    if any(isinstance(part, Expression) for part in contents((call.args, call.kwargs))):
        raise call.not_understood()
    return pandas(_FRAME_METHODS[name], *call.args, **call.kwargs)
