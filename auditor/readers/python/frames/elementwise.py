"""Row-by-row computation: operators, tests and conversions."""

import re
from collections.abc import Sequence
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Lineage, coarse, deliberate, filled
from auditor.model.operations import Operation, Shape, names_of, operation
from auditor.model.recipe import Step, blocked, step
from auditor.readers.python.frames.collections_of_values import are_collections, combined_collections, has_value, paired
from auditor.readers.python.frames.frame import Frame, Statistic, for_replay, lineages, method, same_method, stored
from auditor.readers.python.frames.replayed_calls import as_held
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.frames.unlisted import has_column
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.builtin_functions import ARRAY_TYPES
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.plain import without_in_place
from auditor.readers.python.interpreter.values import MISSING, Library, Value, is_plain, names_in

_LOSSLESS_TYPE = r"(?i)float(32|64)?|double|str|string|object|o|category|(datetime|timedelta)64\[[nu]s.*"
# Added to a constant this large, a number loses its digits.
_SWAMPS = 1e12
_MULTIPLICATION = operation("operator.mul")
_PRODUCTS = [operation(f"operator.{name}") for name in ("mul", "truediv", "and_")]


def derive(kind: Kind, recipe: Step, operands: Sequence[Value], at: Call, *, keeps_unit: bool = False) -> FrameState:
    """The result of a row-by-row operation."""
    states = [operand.state for operand in operands if isinstance(operand, Frame)]
    if not states:
        raise at.not_understood()
    model = next((state for state in states if not state.series), states[0])
    varying = [operand for operand in operands if not _is_constant(operand)]
    if not model.series:
        model = model.listed() if len(varying) > 1 or model.hidden_by else model.listed_if_possible()
    if model.unlisted is not None:
        return model.with_each_column(
            lambda _, trace: trace._replace(lineage=Derived(kind, (trace.lineage,), at.site, keeps_unit)), recipe
        )
    rows, positions = model.rows, None
    for other in states:
        if other.rows.identity is not rows.identity and (other.origin or other.rows.filters):
            rows = replace(rows, identity=object())
            positions = step("by_label", model.recipe, recipe, site=at.site)
        if other.rows is not rows:
            rows = rows.passing(other.rows.filters)
    if kind is Kind.ONE_TO_ONE and len(varying) > 1:
        kind = Kind.CHECK

    def part_for(operand: Value, name: object, position: int) -> ColumnState:
        if isinstance(operand, Frame) and not operand.state.series:
            other = operand.state.listed()
            return list(other.columns.values())[position] if other.array else other.column_state(name)
        if isinstance(operand, Statistic) and not model.series and operand.per_column:
            return ColumnState(coarse(()))
        return stored(operand, rows, at)

    columns = {}
    for position, name in enumerate(model.columns):
        parts = [part_for(operand, name, position) for operand in varying]
        lineage = Derived(kind, tuple(part.lineage for part in parts), at.site, keeps_unit)
        # An array made from a named one is another variable.
        columns[None if model.array and model.series else name] = ColumnState(
            lineage, tuple(gap for part in parts for gap in part.missing_when)
        )
    origin = model.origin or next((state.origin for state in states if state.origin), None)
    array = all(state.array for state in states)
    return model.then(recipe, columns=columns, rows=rows, positions=positions, origin=origin, array=array)


def _is_constant(operand: Value) -> bool:
    if isinstance(operand, Statistic):
        return operand.scalar
    if isinstance(operand, list | tuple) or (isinstance(operand, dict) and is_plain(list(operand))):
        parts = operand.values() if isinstance(operand, dict) else operand
        return all(part.scalar if isinstance(part, Statistic) else is_plain(part) for part in parts)
    return isinstance(operand, Library) or is_plain(operand)


def computed(name: str, recipe: Step, operands: Sequence[Value], at: Call) -> FrameState:
    """The result of a listed operation on values, as its row in the table describes it."""
    row = operation(name)
    assert row is not None
    result = derive(_information(row, operands), recipe, operands, at)
    if row in _PRODUCTS:
        mark_as_product(result, divides=row is operation("operator.truediv"))
    mark_if_lag(result)
    first = next(operand.state for operand in operands if isinstance(operand, Frame))
    is_whole_power = row is operation("operator.pow") and isinstance(operands[-1], int)
    return possible_gaps(first, result, at) if row.may_make_missing and not is_whole_power else result


def mark_as_product(result: FrameState, *, divides: bool = False) -> None:
    """Note that the step which has just made these columns multiplies its inputs."""
    for column in result.columns.values():
        if isinstance(column.lineage, Derived):
            column.lineage.is_product, column.lineage.divides = True, divides


def mark_if_lag(result: FrameState, within: tuple[Lineage, ...] = ()) -> None:
    """Note it if the step which has just made these columns is a `shift`, and whether that looks back."""
    recipe = result.recipe
    periods = next(iter(recipe.args[1:]), recipe.kwargs.get("periods", 1)) if recipe.operation == ".shift" else None
    for column in result.columns.values() if periods is not None else ():
        if isinstance(column.lineage, Derived):
            column.lineage.shift, column.lineage.within, column.lineage.site = recipe, within, recipe.site
            column.lineage.is_lag = isinstance(periods, int) and periods > 0


def _information(row: Operation, operands: Sequence[Value]) -> Kind:
    if row.information in (Kind.EQUALS, Kind.DIFFERS) and sum(not _is_constant(each) for each in operands) > 1:
        return Kind.COARSE
    if row.information is Kind.ONE_TO_ONE and any(_may_erase(row, each) for each in operands):
        return Kind.CHECK
    return row.information


def _may_erase(row: Operation, operand: Value) -> bool:
    """Whether arithmetic with this constant could give every row the same value, or each its own order."""
    if isinstance(operand, int | float):
        return not abs(operand) < _SWAMPS or (operand == 0 and row in (_MULTIPLICATION, operation("operator.truediv")))
    return isinstance(operand, list | tuple | range) or (isinstance(operand, Statistic) and row is _MULTIPLICATION)


def kind_of_lookup(values: Sequence[Value]) -> Kind:
    """Three or more levels as numbers share one slope in a linear model, so those need a check."""
    if len(set(map(repr, values))) < len(values):
        return Kind.COARSE
    return Kind.ONE_TO_ONE if len(values) <= 2 or all(isinstance(value, str) for value in values) else Kind.CHECK


def possible_gaps(before: FrameState, after: FrameState, call: Call, test: str = "makes_gaps") -> FrameState:
    """A lookup, a set of bins or a logarithm leaves gaps only if the data has values that it does not cover."""
    columns = {}
    for name, column in after.columns.items():
        old, new = (state if state.series else state.listed().column(name, call.site) for state in (before, after))
        evidence = step(test, old.recipe, new.recipe)
        gap = Filter(
            coarse([old.only.lineage]), call.site.brief, call.site, explicit=False, evidence=evidence, presumed=False
        )
        columns[name] = column._replace(missing_when=(*column.missing_when, gap))
    return replace(after, columns=columns)


@ops.operate.register
def _operate(value: Frame, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    state = value.state
    if name == "add" and lists_labels(state) and type(operands[1]) in Frame.__subclasses__():
        # A list of matches knows how to join itself to these.
        return MISSING
    if name == "where":
        return at.run(Library("numpy.where"), *operands)
    if name == "contains" and value is operands[0] and not state.series:
        return has_column(state, at.plain(operands[1]), at)
    if name == "contains" and value is operands[0]:
        return has_value(state, as_held(state), operands[1], at)
    if name == "zip":
        return paired(operands, at)
    if name in ("isinstance", "hasattr"):
        return _of_its_type(value, name, operands[1])
    if name == "sorted":
        return _sorted(state, at) if state.series else MISSING
    if name == "len":
        return Statistic(Step("len", (state.recipe,), site=at.site, factual=True))
    if name in ("list", "set", "tuple"):
        return Frame(_as_collection(state, "as_set" if name == "set" else "as_list", at)) if state.series else MISSING
    if name in ("int", "float", "str", "bool"):
        # As in a function that is applied to each value.
        return Frame(converted(state, Library(f"builtins.{name}"), at)) if state.series else MISSING
    if name in ("min", "max") and len(operands) == 1 and state.series:
        # Python's own passes over no gap, and a gap at the start wins.
        recipe = Step(f"builtins.{name}", (state.recipe,), site=at.site, factual=True)
        return Statistic(recipe, (state.only.lineage,), of=(state,)) if not state.rows.unknown else MISSING
    if name in ("round", "min", "max") and (name == "round" or len(operands) == 2):
        return at.run(Library("numpy." + {"min": "minimum", "max": "maximum"}.get(name, name)), *operands)
    in_place, name = name != without_in_place(name), without_in_place(name)
    recipe = step(f"operator.{name}", *for_replay(operands, at), site=at.site)
    if name == "matmul":
        return _matrix_product(state, recipe, operands, at)
    if operation(recipe.operation) is None:
        return MISSING
    if are_collections(operands):
        return combined_collections(name, operands, at)
    result = computed(recipe.operation, recipe, operands, at)
    masks = tuple(operand.state for operand in operands if isinstance(operand, Frame))
    if name in ("and_", "or_", "invert") and len(masks) == len(operands):
        result = replace(result, logic=(name, masks))
    if in_place and value is operands[0]:
        # Other names for this very object change with it.
        value.become(result, at)
    return Frame(result)


def _matrix_product(state: FrameState, recipe: Step, operands: tuple[Value, ...], at: Call) -> Value:
    """A column that is made from all the others. A fit's coefficients know better what it is."""
    if (
        isinstance(operands[1], Statistic)
        and (known := ops.operate(operands[1], "matmul", operands, at)) is not MISSING
    ):
        return known
    factors = tuple(operand.state for operand in operands if isinstance(operand, Frame))
    columns = {None: ColumnState(coarse(part for each in factors for part in lineages(each, at)))}
    logic = ("matmul", factors) if len(factors) == 2 else None
    return Frame(state.then(recipe, columns=columns, series=True, unlisted=None, logic=logic))


def lists_labels(state: FrameState) -> bool:
    """Whether it was made by `list(frame.index)`, or the like."""
    return state.array and state.earlier is not None and state.earlier.logic == ("index", ())


def _of_its_type(value: Frame, question: str, subject: Value) -> Value:
    """`isinstance` and `hasattr`, for what is known to be pandas' or numpy's."""
    state = value.state
    if type(value) is not Frame or state.rows.unknown:
        return MISSING
    if question == "hasattr":
        answers = {"to_pandas": False, "toarray": MISSING, "shape": True, "values": not state.array}
        return (answers | dict.fromkeys(("iloc", "loc", "index"), not state.array)).get(str(subject), MISSING)
    own = ARRAY_TYPES[2 if state.array else state.series]
    names = [each.name if isinstance(each, Library) else "" for each in names_in(subject)]
    if state.array and "builtins.list" in names:
        return MISSING
    return own in names if all(each in ARRAY_TYPES or each.startswith("builtins.") for each in names) else MISSING


def _sorted(state: FrameState, at: Call) -> Value:
    """A column's distinct values in order."""
    if state.logic != ("unique", ()):
        return MISSING
    return Frame(replace(state, recipe=step("as_list", step("in_order", state.recipe, site=at.site)), array=True))


def _operands(state: FrameState, call: Call) -> list[Value]:
    return [
        Frame(state),
        *call.args,
        *(value for name, value in call.kwargs.items() if name not in ("axis", "inplace")),
    ]


@method(*(name[1:] for name in names_of(Shape.VALUES, r"\.\w+")))
def _by_its_row(state: FrameState, call: Call) -> FrameState:
    return computed(f".{call.name}", same_method(state, call), _operands(state, call), call)


@method("duplicated")
def _duplicated(state: FrameState, call: Call) -> FrameState:
    if state.series:
        return _by_its_row(state, call)
    subset = call.names(0, "subset")
    keys = tuple(state.column_state(name).lineage for name in subset)
    logic = ("duplicated", (state, state.select(subset, call.site) if subset else state))
    columns = {None: ColumnState(coarse(state.rows.sort_keys + (keys if len(keys) == 1 else ())))}
    return state.then(same_method(state, call), columns=columns, series=True, unlisted=None, logic=logic)


@method("isin")
def _is_in(state: FrameState, call: Call) -> FrameState:
    values = call.raw(0, "values")
    recipe = same_method(state, call)
    if isinstance(values, Frame):
        # Keys taken from filtered rows carry those filters, whatever the key is.
        tests = [condition.test for condition in deliberate(values.state.rows.beyond(state.rows))]
        is_match = not tests and state.series and values.state.series and _is_from_elsewhere(values.state, state)
        columns = {state.name: ColumnState(coarse(tests or _in_either(state, values.state)))}
        return state.then(recipe, columns=columns, logic=("isin", (state, values.state)) if is_match else None)
    kind = Kind.EQUALS if isinstance(values, list | tuple | set) and len(values) == 1 else Kind.COARSE
    return derive(kind, recipe, [Frame(state), values], call)


def _is_from_elsewhere(values: FrameState, state: FrameState) -> bool:
    return values.origin is not None and values.origin is not state.origin


def _in_either(state: FrameState, values: FrameState) -> list[Lineage]:
    """A key, and the columns whose gaps kept some keys out of `values`."""
    return [state.only.lineage, *(each.test for each in values.rows.beyond(state.rows) if each.unless_fitted)]


@method("isna", "isnull", "notna", "notnull")
def missing_test(state: FrameState, call: Call, recipe: Step | None = None) -> FrameState:
    """Whether each value is missing, which depends on the conditions behind its gaps too."""
    result = derive(Kind.COARSE, recipe or same_method(state, call), [Frame(state)], call)
    columns = {
        name: ColumnState(coarse([column.lineage, *(gap.test for gap in deliberate(column.missing_when))]))
        for name, column in result.columns.items()
    }
    is_missing = call.last_name in ("isna", "isnull", "isnan")
    return replace(result, columns=columns, logic=("isna" if is_missing else "notna", (state,)))


@method("copy", "infer_objects", "convert_dtypes")
def _same_values(state: FrameState, call: Call) -> FrameState:
    return _unchanged(state, same_method(state, call))


def _unchanged(state: FrameState, recipe: Step) -> FrameState:
    return replace(state.then(recipe), logic=state.logic, made_at=state.made_at)


@method("astype")
def _as_type(state: FrameState, call: Call) -> FrameState:
    types = call.get(0, "dtype")
    if not isinstance(types, dict):
        return converted(state, types, call)
    for name, dtype in types.items():
        column = converted(state.column(name, call.site), dtype, call)
        recipe = step("assign", state.recipe, name, column.recipe, site=call.site)
        state = state.then(recipe, columns={**state.columns, name: column.only})
    return state


def converted(state: FrameState, dtype: Value, call: Call) -> FrameState:
    """The values as another type. Whole numbers, and yes or no, cannot hold every value."""
    if dtype is None:
        return state
    name = dtype.name.rpartition(".")[2] if isinstance(dtype, Library) else str(dtype)
    recipe = step(".astype", state.recipe, for_replay(dtype, call), site=call.site)
    if name == "str" and call.context.pandas.is_before(3, call.site):
        return _with_gaps_as_text(state, step("as_text", state.recipe, site=call.site))
    if re.fullmatch(_LOSSLESS_TYPE, name) or state.logic:
        return _unchanged(state, recipe)
    kind = Kind.DIFFERS if name.lower().startswith("bool") else Kind.CHECK
    return derive(kind, recipe, [Frame(state)], call, keeps_unit=True)


def _with_gaps_as_text(state: FrameState, recipe: Step) -> FrameState:
    columns = {name: filled(column) if column.missing_when else column for name, column in state.columns.items()}
    return state.then(recipe, columns=columns)


@method("to_numpy", "tolist", "to_list")
def _to_array(state: FrameState, call: Call) -> FrameState:
    if call.name != "to_numpy" and state.series:
        return _as_collection(state, "as_list", call)
    return as_array(converted(state, call.get(0, "dtype"), call), call)


def _as_collection(state: FrameState, kind: str, call: Call) -> FrameState:
    values = replace(as_array(state, call), recipe=step(kind, state.recipe, site=call.site))
    if kind == "as_list":
        return values
    rows = replace(values.rows, identity=object())
    return replace(values, rows=rows, positions=blocked(call.site), logic=values.logic or ("unique", ()))


def as_array(state: FrameState, call: Call) -> FrameState:
    """The same values without their labels."""
    whole = state if state.series else state.listed()
    return replace(_unchanged(whole, step("numpy.asarray", state.recipe, site=call.site)), array=True)


@method("ravel", "flatten", "squeeze", "reshape")
def _reshape(state: FrameState, call: Call) -> FrameState:
    single = state if state.series else state.listed()
    shape = call.get(0) if len(call.args) == 1 else call.args
    is_matrix = isinstance(shape, tuple | list) and len(shape) == 2
    if len(single.columns) != 1 or (is_matrix and shape[1] not in (1, -1)):
        raise call.not_understood()
    return single.then(same_method(state, call), series=not is_matrix)


@method("to_frame")
def _to_frame(state: FrameState, call: Call) -> FrameState:
    name = call.plain(call.raw(0, "name", default=state.name))
    return replace(state.renamed({state.name: name}, same_method(state, call)), series=False)
