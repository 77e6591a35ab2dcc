"""polars, read by translating each call to its pandas counterpart, with a step of its own where the two differ."""

import math
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace

from auditor.model.lineage import ColumnState, Kind, coarse
from auditor.model.operations import operation, replayed
from auditor.model.recipe import REDUCTIONS, Step, blocked, step, steps_behind
from auditor.readers.python.frames.accessors import Accessor
from auditor.readers.python.frames.arguments import listed_call, listed_function, unread_column
from auditor.readers.python.frames.elementwise import converted, derive
from auditor.readers.python.frames.frame import METHODS, Frame, Statistic, as_state, for_replay, stored
from auditor.readers.python.frames.loading import load
from auditor.readers.python.frames.missing import where
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import Library, Value, contents, is_plain
from auditor.records import record

_LOADER_OPTIONS = {"separator": "sep", "columns": "usecols", "n_rows": "nrows"}
_ACCESSOR_METHODS = {"to_lowercase": "lower", "to_uppercase": "upper", "strip_chars": "strip"}
_TEXT_TESTS = {"starts_with": "^{}", "ends_with": "{}$", "contains": "{}"}
_PARTS_OF_DATES = ("year", "month", "day", "hour", "quarter", "total_days")
_LOOK_AT_NULLS = ("is_null", "is_not_null", "fill_null", "shift", "cut", "qcut")
_SHOWS = ("write_csv", "write_parquet", "glimpse", "describe")
_MUTATORS = ("insert_column", "replace_column", "drop_in_place", "extend", "hstack", "vstack")

Columns = list[tuple[Hashable, Value]]


class PolarsFrame(Frame):
    """A DataFrame or a LazyFrame."""


class PolarsSeries(Frame):
    """A column that was taken out of one."""


@record
class Expression:
    """One of polars' expressions, which has no values until it meets a frame."""

    values: Callable[[FrameState], Columns]
    """Each column that it makes of a frame, with its name."""
    branches: tuple[Value, ...] = ()
    """The conditions and values of an unfinished when/then chain."""


def _with_recipe(value: Value, make: Callable[[Step], Step]) -> Value:
    """The same column or frame, with its values made in another way."""
    return Frame(replace(value.state, recipe=make(value.state.recipe))) if isinstance(value, Frame) else value


def _inexact(value: Value, call: Call) -> Value:
    """A result whose pandas counterpart serves checks on the data, and not the fits."""
    if isinstance(value, Statistic):
        return replace(value, recipe=blocked(call.site, stand_in=value.recipe))
    return _with_recipe(value, lambda recipe: blocked(call.site, stand_in=recipe))


def _checked(operation: str, recipe: Step, *args: object, at: Call) -> Step:
    """A step that fails where pandas would give other values. Checks on the data do without it."""
    return Step(operation, (recipe, *args), site=at.site, stand_in=recipe)


def _with_nulls(result: Value, operands: Sequence[Value], at: Call, *, may_add_gaps: bool = False) -> Value:
    columns = [each.state.recipe for each in operands if isinstance(each, Frame)]
    return _with_recipe(result, lambda recipe: _checked("with_nulls", recipe, columns, may_add_gaps, at=at))


@listed_function("polars.read_csv", "polars.scan_csv", "polars.read_parquet", "polars.scan_parquet")
def _read(call: Call) -> Value:
    reader = f"pandas.read_{call.last_name.split('_')[1]}"
    names = _LOADER_OPTIONS if reader.endswith("csv") else {"columns": "columns"}
    options = {names[name]: value for name, value in call.kwargs.items() if name in names}
    if reader.endswith("csv"):
        options |= {"keep_default_na": False, "na_values": ["", *call.names(None, "null_values")]}
    state = load(replace(call.given(call.raw(0, "source"), **options), name=reader))
    parquet = state.origin.path if state.origin and state.origin.recipe.operation == "pandas.read_parquet" else None
    table = Frame(state.then(_checked("polars_table", state.recipe, parquet, at=call)))
    return PolarsFrame(
        as_state(_inexact(table, call) if call.kwargs.keys() & {"n_rows"} - names.keys() else table, call)
    )


@function("polars.from_pandas", "polars.DataFrame", "polars.LazyFrame")
def _from_other(call: Call) -> Value:
    state = as_state(call.run(Library("pandas.DataFrame"), call.raw(0, "data")), call)
    has_options = len(call.args) > 1 or call.kwargs.keys() - {"data"}
    return PolarsFrame(state.invalidated(call.unknown()) if has_options else state)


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
            recipe = step("when", state.recipe, *for_replay((test, value, result), call), site=call.site)
            result = Frame(where(test, value, result, recipe, call))
        return [(parts[1][0], result)]

    return Expression(values, branches)


@ops.operate.register
def _operate(expression: Expression, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    def apply(value: Value, state: FrameState) -> Value:
        values = tuple(value if part is expression else _single(part, state) for part in operands)
        result = apply_operator(name, values, at)
        # pandas' own logic of three values is polars' too.
        return result if name in ("and_", "or_", "invert") else _with_nulls(result, values, at)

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
    if isinstance(value, Accessor):
        if name in _PARTS_OF_DATES:
            return ops.attribute(value, name.removeprefix("total_"), call)
        if name in _TEXT_TESTS and (pattern := _as_pattern(name, call)) is not None:
            return _with_nulls(ops.call_method(value, "contains", call.given(pattern)), [Frame(value.state)], call)
        result = ops.call_method(value, _ACCESSOR_METHODS.get(name, name), call)
        return result if name in _ACCESSOR_METHODS else _inexact(result, call)
    if not isinstance(value, Frame):
        return _inexact(ops.call_method(value, name, call), call)
    if operation(f"polars.Expr.{name}") is None:
        unknown = call.unknown()
        column = unread_column([value, *contents((call.args, call.kwargs))], unknown, call)
        return Frame(column or value.state.invalidated(unknown))
    return listed_call(f"polars.Expr.{name}", lambda call: _as_polars(value, name, call), call, value.state)


def _as_pattern(test: str, call: Call) -> str | None:
    """A test of text as a regular expression, unless Rust's syntax for those could mean another."""
    text = call.raw(0)
    if not isinstance(text, str) or len(call.args) > 1 or call.kwargs.keys() - {"literal"}:
        return None
    if test == "contains" and not call.plain(call.raw(None, "literal")):
        return text if re.fullmatch(r"[\w |^-]*", text) else None
    return _TEXT_TESTS[test].format(re.escape(text))


def _as_polars(column: Frame, name: str, call: Call) -> Value:
    if call.raw(None, "strategy") is not None:
        return _filled_by(column, call.text(None, "strategy"), call)
    result = _as_pandas(column, name, call)
    if name in ("quantile", "fill_nan"):
        return _inexact(result, call)
    if name in _LOOK_AT_NULLS:
        return result
    return _with_nulls(result, [column, *call.args], call, may_add_gaps=name in ("replace", "map_elements"))


def _filled_by(column: Frame, strategy: str, call: Call) -> Value:
    if strategy in ("forward", "backward"):
        return ops.call_method(column, f"{strategy[0]}fill", call.given())
    constants = {"zero": 0, "one": 1}
    filling = constants[strategy] if strategy in constants else ops.call_method(column, strategy, call.given())
    result = ops.call_method(column, "fillna", call.given(filling))
    # A column of whole numbers keeps its type, and pandas cannot tell whether it is one.
    return _inexact(result, call) if strategy == "mean" else result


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
    spelling = f".{name}" if f".{name}" in row.names else row.names[0]
    if spelling.startswith("operator."):
        return apply_operator(spelling.removeprefix("operator."), (column, *args), call)
    if spelling.startswith("."):
        return ops.call_method(column, spelling[1:], call.given(*args))
    return call.run(Library(spelling), column, *args)


def _cast(state: FrameState, dtype: Value, call: Call) -> FrameState:
    name = dtype.name.rpartition(".")[2] if isinstance(dtype, Library) else ""
    if name.lower().startswith("float"):
        return converted(state, "float32" if name == "Float32" else "float", call)
    if name in ("String", "Utf8", "str", "Categorical"):
        recipe = step("cast", state.recipe, "levels" if name == "Categorical" else "text", site=call.site)
        levels = converted(state, "category", call)
        return replace(levels, recipe=replace(recipe, stand_in=levels.recipe))
    if name in ("Boolean", "bool"):
        return as_state(_with_nulls(Frame(converted(state, "bool", call)), [Frame(state)], call), call)
    is_whole = name.lower().startswith(("int", "uint"))
    recipe = step("cast", state.recipe, "whole", site=call.site) if is_whole else blocked(call.site)
    return derive(Kind.CHECK, recipe, [Frame(state)], call, keeps_unit=True)


def _over(expression: Expression, state: FrameState, call: Call) -> Columns:
    groups = [key for _, key in _columns(call.args, state, call)]
    keys = [stored(key, state.rows, call).lineage for key in groups]
    results: Columns = []
    for name, value in expression.values(state):
        sources = value.sources if isinstance(value, Statistic) else (stored(value, state.rows, call).lineage,)
        columns = {name: ColumnState(coarse((*sources, *keys)))}
        recipe = blocked(call.site)
        if isinstance(value, Statistic) and _is_plain_summary(value.recipe):
            grouped = Step(".groupby", (value.recipe.args[0], for_replay(groups, call)), {"dropna": False}, call.site)
            recipe = step(".transform", grouped, value.recipe.operation[1:], site=call.site)
        results.append((name, Frame(state.then(recipe, columns=columns, series=True, unlisted=None))))
    return results


def _is_plain_summary(recipe: Step) -> bool:
    """Whether it is one reduction of a stored column, so that nothing else in it depends on the group."""
    return recipe.operation[1:] in REDUCTIONS and getattr(recipe.args[0], "operation", None) == "column"


@ops.item.register
def _frame_item(frame: PolarsFrame, key: Value, at: Call) -> Value:
    return _as_polars_data(ops.item(Frame(frame.state), key, at), at)


def _as_polars_data(value: Value, at: Call) -> Value:
    if not isinstance(value, Frame) or value.state.array:
        return value
    if not value.state.series:
        return PolarsFrame(value.state)
    # From here on it is read as pandas' series, which is the same unless it has gaps.
    return PolarsSeries(replace(value.state, recipe=_checked("without_nulls", value.state.recipe, at=at)))


@ops.call_method.register
def _series_method(series: PolarsSeries, name: str, call: Call) -> Value:
    column = Frame(series.state)
    if name == "to_pandas":
        return ops.call_method(column, "reset_index", call.given(drop=True))
    if operation(f"polars.Expr.{name}"):
        return _as_polars_data(_on_column(column, name, call), call)
    result = ops.call_method(column, name, call)
    return result if name in ("to_numpy", "to_list") else _inexact(result, call)


@ops.call_method.register
def _frame_method(frame: PolarsFrame, name: str, call: Call) -> Value:
    state = frame.state
    if name == "pipe":
        return call.run(call.raw(0), frame, *call.args[1:], **call.kwargs)
    if name in ("group_by", "groupby") and call.kwargs.keys() <= {"maintain_order"}:
        return _Grouped(state.invalidated(call.unknown()), table=state, keys=call.args)
    if name in _SHOWS:
        return METHODS[name](state, replace(call, name=name))
    if operation(f"polars.DataFrame.{name}") is None:
        result: Value = Frame(state.invalidated(call.unknown()))
    else:
        result = listed_call(f"polars.DataFrame.{name}", lambda call: _translated(state, name, call), call, state)
    if name in _MUTATORS:
        frame.become(as_state(result, call), call)
    return result if name == "to_pandas" else _as_polars_data(result, call)


@dataclass(eq=False, repr=False, kw_only=True)
class _Grouped(PolarsFrame):
    """What `group_by` gives. As anything but the subject of `agg`, it is a frame in doubt."""

    table: FrameState
    keys: tuple[Value, ...]


@ops.call_method.register
def _group_method(groups: _Grouped, name: str, call: Call) -> Value:
    cells = call.evaluator.attempt(call, _aggregated, groups, call) if name == "agg" else None
    return PolarsFrame(cells if isinstance(cells, FrameState) else groups.state)


def _aggregated(groups: _Grouped, call: Call) -> FrameState:
    """One row for each group, where each expression is one reduction of values that need no other row."""
    state = groups.table
    keys, made = dict(_columns(groups.keys, state, call)), dict(_columns(call.args, state, call))
    made |= {name: _columns(value, state, call)[0][1] for name, value in call.kwargs.items()}
    inputs, reductions = dict(keys), {}
    for name, value in made.items():
        if not isinstance(value, Statistic) or name in keys:
            raise call.not_understood()
        if value.recipe.operation == "len":
            reductions[str(name)] = (next(iter(keys)), "size")
            continue
        within = steps_behind([value.recipe.args[0]], ends=[state.recipe]) if len(value.of) == 1 else None
        if within is None or value.recipe.operation[1:] not in REDUCTIONS or not all(map(_is_of_one_row, within)):
            raise call.not_understood()
        inputs[f"{name} by row"] = Frame(value.of[0])
        reductions[str(name)] = (f"{name} by row", value.recipe.operation[1:])
    options = {"as_index": False, "sort": False, "dropna": False, "observed": True}
    grouped = ops.call_method(Frame(_with_columns(state, inputs, call)), "groupby", call.given(list(keys), **options))
    return as_state(ops.call_method(grouped, "agg", call.given(**reductions)), call)


def _is_of_one_row(recipe: Step) -> bool:
    row = replayed(recipe.operation)
    return row.row_wise if row else recipe.operation in ("column", "with_nulls", "when", "cast", "constant")


@function("polars.len")
def _count_rows(call: Call) -> Expression:
    return Expression(lambda state: [("len", call.run(Library("builtins.len"), Frame(state)))])


def _with_columns(state: FrameState, made: dict[Hashable, Value], call: Call) -> FrameState:
    recipe, columns = state.recipe, {name: stored(value, state.rows, call) for name, value in made.items()}
    for name, value in made.items():
        values = for_replay(value, call)
        if isinstance(value, Frame) and value.state.rows.identity is not state.rows.identity:
            values = step("numpy.asarray", values, site=call.site)
        recipe = step("assign", recipe, name, values, site=call.site)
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
            descending = call.plain(call.raw(None, "descending", default=False))
            ascending = [not each for each in descending] if isinstance(descending, list) else not descending
            gaps = "last" if call.plain(call.raw(None, "nulls_last")) else "first"
            result = pandas("sort_values", names(), ascending=ascending, kind="stable", na_position=gaps)
            ordered = as_state(result if is_plain((call.args, call.kwargs)) else _inexact(result, call), call)
            return Frame(replace(ordered, rows=replace(ordered.rows, sort_keys=tuple(keys))))
        case "join":
            keys_by_side = {key: call.kwargs[key] for key in ("left_on", "right_on") if key in call.kwargs}
            how, suffix = call.text(2, "how", default="inner"), call.text(None, "suffix", default="_right")
            how, on = "outer" if how == "full" else how, call.raw(1, "on")
            # In pandas a gap matches a gap.
            right = call.given(keys_by_side.get("right_on", on)).names(0)
            other = _with_recipe(call.raw(0, "other"), lambda recipe: _checked("without_nulls", recipe, right, at=call))
            joined = pandas("merge", other, how, on, suffixes=("", suffix), **keys_by_side)
            return joined if how in ("inner", "left") else _inexact(joined, call)
        case "to_dummies":
            separator, drop_first = call.text(None, "separator", default="_"), call.raw(None, "drop_first")
            coded = names() or list(state.listed().columns)
            recipe = _checked("without_nulls", state.recipe, coded, at=call)
            table = replace(state, recipe=_checked("led_by_lowest", recipe, coded, at=call) if drop_first else recipe)
            options = {"columns": coded, "drop_first": drop_first, "prefix_sep": separator}
            return call.run(Library("pandas.get_dummies"), Frame(table), **options)
        case "get_column":
            return Frame(state.column(call.text(0, "name"), call.site))
        case "to_series":
            return ops.item(Frame(state), ops.item(list(state.listed().columns), call.raw(0, "index") or 0, call), call)
        case "drop":
            return pandas("drop", columns=names())
        case "drop_nulls":
            return pandas("dropna", subset=names() or None)
        case "drop_nans":
            return _inexact(pandas("dropna", subset=names() or None), call)
        case "rename":
            return pandas("rename", columns=call.raw(0, "mapping"))
        case "unique":
            keep = {"last": "last", "none": False}.get(call.text(None, "keep", default="any"), "first")
            return pandas("drop_duplicates", names() or None, keep=keep)
        case "fill_null" | "fill_nan":
            result = pandas("fillna", value := _single(call.raw(0, "value"), state))
            if name == "fill_nan" or type(value) is bool or not isinstance(value, str | int | float):
                return _inexact(result, call)
            return _with_recipe(result, lambda _: step("fill_null", state.recipe, value, site=call.site))
        case "to_pandas":
            return pandas("reset_index", drop=True)
        case "head" | "limit" | "tail":
            return pandas("tail" if name == "tail" else "head", call.raw(0, "n", default=5))
        case "sample":
            return _inexact(pandas(name), call)
        case "to_numpy":
            return pandas(name)
    return Frame(state)
