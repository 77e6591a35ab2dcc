"""polars, read by translating each call to its pandas counterpart. That serves checks on the data, and not the fits."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

from auditor.model.lineage import ColumnState, Kind, coarse
from auditor.model.operations import operation
from auditor.model.recipe import blocked, step
from auditor.readers.python.frames.arguments import listed_call, listed_function, unread_column
from auditor.readers.python.frames.elementwise import converted, derive
from auditor.readers.python.frames.frame import METHODS, Frame, Statistic, as_state, for_replay, stored
from auditor.readers.python.frames.loading import load
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import Library, Value, contents

_LOADER_OPTIONS = {"separator": "sep", "columns": "usecols", "n_rows": "nrows"}
_ACCESSOR_METHODS = {"to_lowercase": "lower", "to_uppercase": "upper", "strip_chars": "strip"}
_KEEPS_VALUES = ("Float64", "Float32", "String", "Utf8", "Categorical", "float", "str")
_SHOWS = ("write_csv", "write_parquet", "glimpse", "describe")
_MUTATORS = ("insert_column", "replace_column", "drop_in_place", "extend", "hstack", "vstack")

Columns = list[tuple[Hashable, Value]]


class PolarsFrame(Frame):
    """A DataFrame or a LazyFrame."""


@dataclass(frozen=True, eq=False)
class Expression:
    """One of polars' expressions, which has no values until it meets a frame."""

    values: Callable[[FrameState], Columns]
    """Each column that it makes of a frame, with its name."""
    branches: tuple[Value, ...] = ()
    """The conditions and values of an unfinished when/then chain."""


def _polars(state: FrameState, call: Call) -> PolarsFrame:
    return PolarsFrame(replace(state, recipe=blocked(call.site, "polars", stand_in=state.recipe)))


@listed_function("polars.read_csv", "polars.scan_csv", "polars.read_parquet", "polars.scan_parquet")
def _read(call: Call) -> Value:
    reader = f"pandas.read_{call.last_name.split('_')[1]}"
    names = _LOADER_OPTIONS if reader.endswith("csv") else {"columns": "columns"}
    options = {names[name]: value for name, value in call.kwargs.items() if name in names}
    return _polars(load(replace(call.given(call.raw(0, "source"), **options), name=reader)), call)


@function("polars.from_pandas", "polars.DataFrame", "polars.LazyFrame")
def _from_other(call: Call) -> Value:
    state = as_state(call.run(Library("pandas.DataFrame"), call.raw(0, "data")), call)
    has_options = len(call.args) > 1 or call.kwargs.keys() - {"data"}
    return _polars(state.invalidated(call.unknown()) if has_options else state, call)


def _columns(value: Value, state: FrameState, call: Call) -> Columns:
    """What a name, an expression or a list of them makes of a frame."""
    if isinstance(value, Expression):
        return value.values(state)
    if isinstance(call.known(value), list | tuple):
        return [column for part in ops.elements(value, call) for column in _columns(part, state, call)]
    if isinstance(value, Library):
        raise call.not_understood()
    if not isinstance(value, str):
        return [(value.state.name if isinstance(value, Frame) else "literal", value)]
    is_pattern = value == "*" or value.startswith("^")
    names = [name for name in state.listed().columns if _matches(value, name, call)] if is_pattern else [value]
    return [(name, Frame(state.column(name, call.site))) for name in names]


def _matches(selector: str, name: Hashable, call: Call) -> bool:
    """Whether a selector picks a column. Between ^ and $ it is a regular expression."""
    if selector.startswith("^") and selector.endswith("$"):
        return ops.truth(call.run(Library("re.search"), selector, name), call)
    return selector in ("*", name)


def _single(value: Value, state: FrameState) -> Value:
    if not isinstance(value, Expression):
        return value
    ((_, only),) = value.values(state)
    return only


def _mapped(source: Expression, change: Callable[[Value, FrameState], Value]) -> Expression:
    """`change` gets each column, and the frame on which to evaluate other expressions."""
    return Expression(lambda state: [(name, change(value, state)) for name, value in source.values(state)])


@function("polars.col", "polars.all")
def _col(call: Call) -> Expression:
    if call.kwargs or (call.last_name == "all" and call.args):
        raise call.not_understood()
    return Expression(lambda state: _columns(call.args or "*", state, call))


@function("polars.exclude")
def _exclude(call: Call) -> Value:
    return ops.call_method(_col(call.given()), "exclude", call)


@function("polars.lit")
def _literal(call: Call) -> Expression:
    return Expression(lambda _: [("literal", call.raw(0, "value"))])


@function("polars.when")
def _when(call: Call) -> Value:
    return _chain(call.args, call) if len(call.args) == 1 and not call.kwargs else call.unknown()


def _chain(branches: tuple[Value, ...], call: Call) -> Expression:
    def values(state: FrameState) -> Columns:
        parts = [_columns(part, state, call)[0] for part in branches]
        result = parts.pop()[1] if len(parts) % 2 else math.nan
        for (_, test), (_, value) in reversed(list(zip(parts[::2], parts[1::2], strict=True))):
            result = call.run(Library("numpy.where"), test, value, result)
        return [(parts[1][0], result)]

    return Expression(values, branches)


@ops.operate.register
def _operate(expression: Expression, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    def apply(value: Value, state: FrameState) -> Value:
        values = tuple(value if part is expression else _single(part, state) for part in operands)
        return apply_operator(name, values, at)

    return _mapped(expression, apply)


@ops.attribute.register
def _namespace(expression: Expression, name: str, at: Call) -> Value:
    if name not in ("str", "dt"):
        raise at.not_understood()
    return _mapped(expression, lambda value, _: ops.attribute(value, name, at))


@ops.call_method.register
def _expression_method(expression: Expression, name: str, call: Call) -> Value:
    if name in ("when", "then", "otherwise", "alias", "exclude", "over") and (call.kwargs or not call.args):
        raise call.not_understood()
    if name in ("when", "then", "otherwise") and len(call.args) == 1:
        return _chain((*expression.branches, *call.args), call)
    if name == "alias":
        return Expression(lambda state: [(call.text(0), value) for _, value in expression.values(state)])
    if name == "exclude":
        selectors = [part for part in contents(call.plain(call.args)) if isinstance(part, str)]

        def is_kept(column: tuple[Hashable, Value]) -> bool:
            return not any(_matches(selector, column[0], call) for selector in selectors)

        return Expression(lambda state: list(filter(is_kept, expression.values(state))))
    if name == "over":
        return Expression(lambda state: _over(expression, state, call))

    def apply(value: Value, state: FrameState) -> Value:
        options = {key: _single(part, state) for key, part in call.kwargs.items()}
        return _on_column(value, name, call.given(*(_single(part, state) for part in call.args), **options))

    return _mapped(expression, apply)


def _on_column(value: Value, name: str, call: Call) -> Value:
    """An expression's method, on one of the columns that it has made."""
    if not isinstance(value, Frame):
        if isinstance(value, Statistic) or name not in ("year", "month", "day", "hour", "quarter", "total_days"):
            return ops.call_method(value, _ACCESSOR_METHODS.get(name, name), call)
        return ops.attribute(value, name.removeprefix("total_"), call)
    if operation(f"polars.Expr.{name}") is None:
        unknown = call.unknown()
        column = unread_column([value, *contents((call.args, call.kwargs))], unknown, call)
        return Frame(column or value.state.invalidated(unknown))
    return listed_call(f"polars.Expr.{name}", lambda call: _as_pandas(value, name, call), call, value.state)


def _as_pandas(column: Frame, name: str, call: Call) -> Value:
    row = operation(f"polars.Expr.{name}")
    assert row is not None
    args = [call.raw(None, parameter) for parameter in call.parameters]
    while args and args[-1] is None:
        args.pop()
    if name == "cast":
        return Frame(_cast(column.state, call.get(0, "dtype"), call))
    if name in ("cut", "qcut"):
        return Frame(derive(Kind.COARSE, blocked(call.site), [column, *call.args], call))
    if call.raw(None, "strategy") is not None:
        return ops.call_method(column, "ffill", call.given())
    spelling = f".{name}" if f".{name}" in row.names else row.names[0]
    if spelling.startswith("operator."):
        return apply_operator(spelling.removeprefix("operator."), (column, *args), call)
    if spelling.startswith("."):
        return ops.call_method(column, spelling[1:], call.given(*args))
    return call.run(Library(spelling), column, *args)


def _cast(state: FrameState, dtype: Value, call: Call) -> FrameState:
    name = dtype.name.rpartition(".")[2] if isinstance(dtype, Library) else ""
    if name in _KEEPS_VALUES:
        return converted(state, "float" if name.lower().startswith("float") else "category", call)
    if name in ("Boolean", "bool"):
        return converted(state, "bool", call)
    is_whole = name.lower().startswith(("int", "uint"))
    recipe = step("numpy.trunc", step(".astype", state.recipe, "float")) if is_whole else blocked(call.site)
    return derive(Kind.CHECK, recipe, [Frame(state)], call, keeps_unit=True)


def _over(expression: Expression, state: FrameState, call: Call) -> Columns:
    keys = [stored(key, state.rows, call).lineage for _, key in _columns(call.args, state, call)]
    results: Columns = []
    for name, value in expression.values(state):
        sources = value.sources if isinstance(value, Statistic) else (stored(value, state.rows, call).lineage,)
        columns = {name: ColumnState(coarse((*sources, *keys)))}
        results.append((name, Frame(state.then(blocked(call.site), columns=columns, series=True, unlisted=None))))
    return results


@ops.call_method.register
def _frame_method(frame: PolarsFrame, name: str, call: Call) -> Value:
    state = frame.state
    if name == "pipe":
        return call.run(call.raw(0), frame, *call.args[1:], **call.kwargs)
    if name in _SHOWS:
        return METHODS[name](state, replace(call, name=name))
    if operation(f"polars.DataFrame.{name}") is None:
        result: Value = Frame(state.invalidated(call.unknown()))
    else:
        result = listed_call(f"polars.DataFrame.{name}", lambda call: _translated(state, name, call), call, state)
    if name in _MUTATORS:
        frame.become(as_state(result, call), call)
    is_table = isinstance(result, Frame) and not (result.state.series or result.state.array)
    return _polars(as_state(result, call), call) if is_table and name != "to_pandas" else result


def _with_columns(state: FrameState, made: dict[Hashable, Value], call: Call) -> FrameState:
    recipe, columns = state.recipe, {name: stored(value, state.rows, call) for name, value in made.items()}
    for name, value in made.items():
        recipe = step("assign", recipe, name, for_replay(value, call), site=call.site)
    wider = state.with_columns(columns, recipe)
    unchanged = {name: each for name, each in columns.items() if getattr(each.lineage, "name", None) == name}
    return replace(wider, columns={**wider.columns, **unchanged})


def _translated(state: FrameState, name: str, call: Call) -> Value:
    def pandas(method: str, *args: Value, **kwargs: Value) -> Value:
        return ops.call_method(Frame(state), method, call.given(*args, **kwargs))

    def names() -> list[Hashable]:
        return [key for key, _ in _columns(call.args or call.get(None, "subset", "by", "columns") or [], state, call)]

    match name:
        case "select" | "with_columns":
            made = dict(_columns(call.args, state, call))
            made |= {key: _columns(value, state, call)[0][1] for key, value in call.kwargs.items()}
            wider = _with_columns(state, made, call)
            return Frame(wider if name == "with_columns" else wider.select(made, call.site))
        case "cast":
            types = call.get(0, "dtypes")
            types = types if isinstance(types, dict) else dict.fromkeys(state.listed().columns, types)
            cast = {key: Frame(_cast(state.column(call.plain(key), call.site), types[key], call)) for key in types}
            return Frame(_with_columns(state, dict(cast), call))
        case "filter":
            for _, mask in _columns(call.args, state, call):
                state = choose_rows(state, call.known(mask), "loc", call)
            return Frame(state)
        case "sort":
            keys = [
                stored(key, state.rows, call).lineage
                for _, key in _columns(call.args or call.raw(0, "by"), state, call)
            ]
            ordered = as_state(pandas("sort_values", names()), call)
            return Frame(replace(ordered, rows=replace(ordered.rows, sort_keys=tuple(keys))))
        case "join":
            keys_by_side = {key: call.kwargs[key] for key in ("left_on", "right_on") if key in call.kwargs}
            how, suffix = call.text(2, "how", default="inner"), call.text(None, "suffix", default="_right")
            how, on = "outer" if how == "full" else how, call.raw(1, "on")
            return pandas("merge", call.raw(0, "other"), how, on, suffixes=("", suffix), **keys_by_side)
        case "to_dummies":
            separator, drop_first = call.text(None, "separator", default="_"), call.raw(None, "drop_first")
            options = {"columns": names() or list(state.listed().columns), "drop_first": drop_first}
            return call.run(Library("pandas.get_dummies"), Frame(state), prefix_sep=separator, **options)
        case "get_column":
            return Frame(state.column(call.text(0, "name"), call.site))
        case "to_series":
            return ops.item(Frame(state), ops.item(list(state.listed().columns), call.raw(0, "index") or 0, call), call)
        case "drop":
            return pandas("drop", columns=names())
        case "drop_nulls" | "drop_nans":
            return pandas("dropna", subset=names() or None)
        case "rename":
            return pandas("rename", columns=call.raw(0, "mapping"))
        case "unique":
            return pandas("drop_duplicates", names() or None)
        case "fill_null" | "fill_nan":
            return pandas("fillna", _single(call.raw(0, "value"), state))
        case "head" | "limit" | "tail":
            return pandas("tail" if name == "tail" else "head", call.raw(0, "n", default=5))
        case "sample" | "to_numpy":
            return pandas(name)
    return Frame(state)
