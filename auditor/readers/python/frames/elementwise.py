"""Row-by-row computation: operators, tests and conversions."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Kind, coarse
from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.frame import Frame, Statistic, for_replay, lineages, method, same_method, stored
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import without_in_place
from auditor.readers.python.interpreter.values import MISSING, Library, is_plain

_KEEPS_INFORMATION = {"add", "sub", "mul", "truediv", "neg", "pos", "invert", "float", "str"}
_MAY_KEEP_INFORMATION = {"pow", "abs", "round"}
_OPERATORS = (
    _KEEPS_INFORMATION
    | _MAY_KEEP_INFORMATION
    | {"floordiv", "mod", "and_", "or_", "xor", "eq", "ne", "lt", "le", "gt", "ge"}
)
_TESTS = {"eq": Kind.EQUALS, "ne": Kind.DIFFERS}


def derive(kind: Kind, recipe: Step, operands: Sequence[Any], at: Call, *, keeps_unit: bool = False) -> FrameState:
    """The result of a row-by-row operation."""
    states = [operand.state for operand in operands if isinstance(operand, Frame)]
    model = next((state for state in states if not state.series), states[0])
    if not model.series:
        model = model.listed()
    rows, positions = model.rows, None
    for other in states:
        if other.rows.identity is not rows.identity and (other.origin or other.rows.filters):
            rows = replace(rows, identity=object(), filters=rows.filters + other.rows.beyond(rows))
            positions = step("by_label", model.recipe, recipe, site=at.site)
        rows = replace(rows, unknown=rows.unknown or other.rows.unknown)
    varying = [index for index, operand in enumerate(operands) if not _is_constant(operand)]
    if kind is Kind.ONE_TO_ONE and len(varying) > 1:
        kind = Kind.CHECK

    def part_for(operand: Any, name: Any, position: int) -> ColumnState:
        if isinstance(operand, Frame) and not operand.state.series:
            other = operand.state.listed()
            return list(other.columns.values())[position] if other.array else other.column_state(name)
        # A frame's summary has one value for each column, not for each row.
        return (
            ColumnState(coarse(()))
            if isinstance(operand, Statistic) and not model.series
            else stored(operand, rows, at)
        )

    columns = {}
    for position, name in enumerate(model.columns):
        parts = [part_for(operands[index], name, position) for index in varying]
        lineage = Derived(kind, tuple(part.lineage for part in parts), at.site, keeps_unit)
        # An array made from a named one is another variable.
        columns[None if model.array and model.series else name] = ColumnState(
            lineage, tuple(gap for part in parts for gap in part.missing_when)
        )
    origin = model.origin or next((state.origin for state in states if state.origin), None)
    array = all(state.array for state in states)
    return model.then(recipe, columns=columns, rows=rows, positions=positions, origin=origin, array=array)


def _is_constant(operand: Any) -> bool:
    if isinstance(operand, Statistic):
        return operand.scalar
    return isinstance(operand, Library) or is_plain(operand)


@ops.operate.register
def _operate(value: Frame, name: str, operands: tuple[Any, ...], at: Call) -> Any:
    if name == "where":
        return at.run(Library("numpy.where"), *operands)
    if name == "contains" and value is operands[0] and not value.state.series:
        present = value.state.has(at.known(operands[1]))
        return MISSING if present is None or value.state.rows.unknown else present
    if name == "len":
        return Statistic(Step("len", (value.state.recipe,), site=at.site, factual=True))
    if name in ("list", "set", "tuple"):
        return Frame(as_array(value.state, at)) if value.state.series else MISSING
    in_place, name = name != without_in_place(name) and name != "int", without_in_place(name)
    if name == "matmul":
        inputs = [part for operand in operands if isinstance(operand, Frame) for part in lineages(operand.state, at)]
        recipe = step("operator.matmul", *for_replay(operands, at), site=at.site)
        return Frame(value.state.then(recipe, columns={None: ColumnState(coarse(inputs))}, series=True, unlisted=None))
    if name not in _OPERATORS:
        return MISSING
    result = operator_result(name, operands, at)
    if in_place and value is operands[0]:
        # Other names for this very object change with it. A column just taken from a frame has none.
        at.evaluator.undo_log.write(vars(value), "state", result)
    return Frame(result)


def operator_result(name: str, operands: Sequence[Any], at: Call) -> FrameState:
    is_builtin = name in ("float", "str", "round")
    recipe = (
        blocked(at.site) if is_builtin else step(f"operator.{name}", *for_replay(tuple(operands), at), site=at.site)
    )
    kind = Kind.ONE_TO_ONE if name in _KEEPS_INFORMATION else Kind.COARSE
    if name in _TESTS and sum(not _is_constant(operand) for operand in operands) == 1:
        kind = _TESTS[name]
    elif name in ("lt", "le", "gt", "ge"):
        kind = Kind.THRESHOLD
    elif name in _MAY_KEEP_INFORMATION or (name in ("mul", "truediv") and _may_be_zero(name, operands)):
        kind = Kind.CHECK
    result = derive(kind, recipe, operands, at)
    if name in ("and_", "or_", "invert") and all(isinstance(operand, Frame) for operand in operands):
        return replace(result, logic=(name, tuple(operand.state for operand in operands)))
    return result


def _may_be_zero(name: str, operands: Sequence[Any]) -> bool:
    return any(
        (isinstance(operand, int | float) and operand == 0) or (name == "mul" and isinstance(operand, Statistic))
        for operand in operands
    )


@method("round", "add", "sub", "subtract", "mul", "multiply", "div", "divide", "truediv", "pow", "abs", "clip", "rank")
@method("radd", "rsub", "rmul", "rdiv", "rtruediv")
def _transform(state: FrameState, call: Call) -> Any:
    return derive(Kind.CHECK, same_method(state, call), _operands(state, call), call)


@method("floordiv", "mod", "shift", "diff", "pct_change", "cumsum", "cummax", "cummin", "cumprod", "duplicated")
def _coarsen(state: FrameState, call: Call) -> Any:
    if call.name == "duplicated" and not state.series:
        keys = tuple(state.column_state(name).lineage for name in names_in(call.get(0, "subset") or []))
        columns = {None: ColumnState(coarse(state.rows.sort_keys + (keys if len(keys) == 1 else ())))}
        return state.then(same_method(state, call), columns=columns, series=True, unlisted=None)
    return derive(Kind.COARSE, same_method(state, call), _operands(state, call), call)


def _operands(state: FrameState, call: Call) -> list[Any]:
    return [Frame(state), *call.args, *call.kwargs.values()]


def names_in(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple | set) else [value]


@method("eq", "ne", "lt", "le", "gt", "ge")
def _compare(state: FrameState, call: Call) -> Any:
    return replace(
        operator_result(call.name, [Frame(state), call.raw(0, "other")], call), recipe=same_method(state, call)
    )


@method("between")
def _between(state: FrameState, call: Call) -> Any:
    operands = [Frame(state), call.raw(0, "left"), call.raw(1, "right")]
    return derive(Kind.COARSE, same_method(state, call), operands, call)


@method("isin")
def is_in(state: FrameState, call: Call) -> FrameState:
    values = call.raw(0, "values")
    recipe = same_method(state, call)
    if isinstance(values, Frame):
        # Keys taken from filtered rows carry those filters, whatever the key is.
        tests = [condition.test for condition in values.state.rows.beyond(state.rows)]
        tests += [values.state.rows.unknown] if values.state.rows.unknown else []
        return state.then(recipe, columns={state.name: ColumnState(coarse(tests or [state.only.lineage]))})
    kind = Kind.EQUALS if isinstance(values, list | tuple | set) and len(values) == 1 else Kind.COARSE
    return derive(kind, recipe, [Frame(state), values], call)


@method("isna", "isnull", "notna", "notnull")
def missing_test(state: FrameState, call: Call, recipe: Step | None = None) -> FrameState:
    result = derive(Kind.COARSE, recipe or same_method(state, call), [Frame(state)], call)
    columns = {
        name: ColumnState(coarse([trace.lineage, *(gap.test for gap in trace.missing_when)]))
        for name, trace in result.columns.items()
    }
    is_missing = call.last_name in ("isna", "isnull", "isnan", "is_null")
    return replace(result, columns=columns, logic=("isna" if is_missing else "notna", (state,)))


@method("copy", "infer_objects", "convert_dtypes")
def _unchanged(state: FrameState, call: Call) -> Any:
    return replace(state.then(same_method(state, call)), logic=state.logic, made_at=state.made_at)


@method("astype")
def _convert(state: FrameState, call: Call) -> Any:
    dtype = str(getattr(call.raw(0, "dtype"), "name", call.raw(0, "dtype")))
    if dtype.endswith("bool") and state.series and not state.logic:
        return derive(Kind.COARSE, same_method(state, call), [Frame(state)], call)
    if ("int" in dtype.lower() or "bool" in dtype.lower()) and not state.logic:
        return derive(Kind.CHECK, same_method(state, call), [Frame(state)], call, keeps_unit=True)
    return _unchanged(state, call)


@method("to_numpy", "tolist", "to_list")
def as_array(state: FrameState, call: Call) -> FrameState:
    array = step("numpy.asarray", state.recipe, site=call.site)
    return replace(
        (state if state.series else state.listed()).then(array, array=True), logic=state.logic, made_at=state.made_at
    )


@method("ravel", "flatten", "squeeze", "reshape")
def _reshape(state: FrameState, call: Call) -> Any:
    single = state.listed()
    if len(single.columns) != 1:
        raise call.not_understood()
    shape = call.get(0) if len(call.args) == 1 else call.args
    is_matrix = call.name == "reshape" and isinstance(shape, tuple | list) and len(shape) == 2
    return single.then(same_method(state, call), series=not is_matrix)


@method("to_frame")
def _to_frame(state: FrameState, call: Call) -> Any:
    name = call.get(0, "name", default=state.name)
    return replace(state.renamed({state.name: name}, same_method(state, call)), series=False)
