"""numpy's, scipy's and pandas' functions of columns."""

import math
from dataclasses import replace

from auditor.model.operations import Shape, names_of, operation
from auditor.model.recipe import Step, step
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.elementwise import as_array, computed, missing_test, possible_gaps
from auditor.readers.python.frames.frame import (
    Frame,
    Statistic,
    as_state,
    method,
    same_call,
    sourceless,
    spread_arguments,
)
from auditor.readers.python.frames.missing import where
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.frames.summaries import across_columns, combined, is_across_columns, summary
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import CONSTANTS, Call, function
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import Library, Value, contents

CONSTANTS |= dict.fromkeys(("numpy.nan", "numpy.NaN", "pandas.NA", "pandas.NaT"), math.nan)
CONSTANTS |= {"numpy.inf": math.inf, "numpy.pi": math.pi, "numpy.e": math.e, "numpy.newaxis": None}
_FUNCTION = r"(numpy|pandas|scipy|datetime)\..*"
_UNLIKE_NUMPYS = ("remainder", "isclose")
_FOLDS = ("add", "multiply", "maximum", "minimum", "fmax", "fmin", "logical_and", "logical_or")
# Unlike a ufunc, these drop a series' labels.
_GIVE_ARRAYS = ("scipy.stats.norm", "scipy.stats.logistic", "scipy.stats.boxcox", "scipy.stats.yeo", "numpy.isclose")


@listed_function(*(name for name in names_of(Shape.VALUES, _FUNCTION) if not name.endswith("array")))
def _by_its_row(call: Call) -> Value:
    recipe = same_call(call.name, call)
    if call.last_name == "to_datetime" and isinstance(parts := call.raw(0, "arg"), Frame) and not parts.state.series:
        raise call.not_understood()
    if call.last_name in ("to_numeric", "to_datetime") and call.raw(None, "errors") == "ignore":
        call.context.pandas.removed_in(3)
        options = {name: value for name, value in call.kwargs.items() if name not in ("errors", "arg")}
        recipe = same_call("if_possible", call.given(call.last_name, call.raw(0, "arg"), **options))
    return _result(recipe, call)


def _result(recipe: Step, call: Call) -> Value:
    operands = spread_arguments(call)
    if not any(isinstance(operand, Frame) for operand in operands):
        return combined(recipe, call.known(operands))
    result = computed(call.name, recipe, operands, call)
    if call.raw(None, "errors") == "coerce":
        # Words such as "n/a" were gaps already, and "1,200" was not.
        result = possible_gaps(as_state(call.raw(0, "arg"), call), result, call, test="blanks_numbers")
    return Frame(replace(result, array=True) if call.name.startswith(_GIVE_ARRAYS) else result)


@function(*(f"math.{name}" for name in dir(math) if operation(f"numpy.{name}") and name not in _UNLIKE_NUMPYS))
def _math(call: Call) -> Value:
    if call.last_name == "log" and len(call.args) == 2:
        return apply_operator("truediv", tuple(_math(call.given(part)) for part in call.args), call)
    return call.run(Library(f"numpy.{call.last_name}"), *call.args, **call.kwargs)


@listed_function("numpy.divmod", "numpy.modf", "numpy.frexp")
def _with_two_results(call: Call) -> Value:
    return tuple(_one_result(position, call) for position in range(2))


@listed_function("scipy.stats.boxcox", "scipy.stats.yeojohnson")
def _power_transform(call: Call) -> Value:
    """With no exponent given, the one that was found comes back too."""
    if call.raw(1, "lmbda") is not None:
        return _by_its_row(call)
    exponent = step("operator.getitem", same_call(call.name, call), 1, site=call.site)
    return _one_result(0, call), summary(as_state(call.raw(0, "x"), call), exponent, call, scalar=True)


@listed_function("pandas.factorize")
def _factorize(call: Call) -> Value:
    codes = as_state(_one_result(0, call), call)
    levels = step("operator.getitem", same_call(call.name, call), 1, site=call.site)
    return Frame(replace(codes, array=True)), summary(as_state(call.raw(0, "values"), call), levels, call, scalar=False)


@method("factorize")
def _factorize_column(state: FrameState, call: Call) -> Value:
    return call.run(Library("pandas.factorize"), Frame(state), *call.args, **call.kwargs)


@function(*(name for name in names_of(Shape.ANY, r"pandas\..*") if name != "pandas.merge_asof"))
def _only_computing(call: Call) -> Value:
    return external_call(call.name, call)


@listed_function("pandas.date_range", "pandas.period_range")
def _range_of_dates(call: Call) -> Value:
    return Frame(replace(sourceless(same_call(call.name, call)), logic=("dates", ())))


@listed_function("pandas.DatetimeIndex")
def _index_of_dates(call: Call) -> Value:
    dates = _by_its_row(call)
    if not isinstance(dates, Frame):
        return dates
    return Frame(replace(as_array(dates.state, call), logic=("dates", ())))


def _one_result(position: int, call: Call) -> Value:
    return _result(step("operator.getitem", same_call(call.name, call), position, site=call.site), call)


@function(*(f"numpy.{name}.reduce" for name in _FOLDS))
def _fold(call: Call) -> Value:
    """A function of two columns, over a list of several."""
    if len(call.args) != 1 or call.kwargs not in ({}, {"axis": 0}) or not isinstance(call.args[0], list | tuple):
        return external_call(call.name, call)
    return call.run(Library("functools.reduce"), Library(call.name.removesuffix(".reduce")), call.args[0])


@listed_function("numpy.where")
def _where(call: Call) -> Value:
    if len(call.args) == 1:
        return (_by_its_row(replace(call, name="numpy.flatnonzero")),)
    test, if_true, if_false = call.raw(0), call.raw(1), call.raw(2)
    return Frame(where(test, if_true, if_false, same_call("numpy.where", call), call))


@listed_function("pandas.isna", "pandas.isnull", "pandas.notna", "pandas.notnull", "numpy.isnan", "numpy.isfinite")
def _is_missing(call: Call) -> Value:
    if isinstance(value := call.raw(0, "obj"), Statistic | str | int | float | None) and not getattr(
        value, "by_group", None
    ):
        return combined(same_call(call.name, call), [value])
    return Frame(missing_test(as_state(call.raw(0, "obj"), call), call, same_call(call.name, call)))


@listed_function(*names_of(Shape.SUMMARY, _FUNCTION))
def _summarise(call: Call) -> Value:
    data, recipe = call.get(0, "a", "m"), same_call(call.name, call)
    if isinstance(data, Frame):
        if is_across_columns(data.state, call):
            return Frame(across_columns(data.state, recipe, call))
        return summary(data.state, recipe, call, scalar=call.last_name != "cov")
    if any(isinstance(part, Frame) for part in contents(data)):
        raise call.not_understood()
    return combined(replace(recipe, factual=True), list(contents(call.known(spread_arguments(call)))))
