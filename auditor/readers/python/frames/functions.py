"""numpy's, scipy's and pandas' functions of columns."""

import math
from dataclasses import replace

from auditor.model.operations import Shape, names_of, operation
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.elementwise import computed, missing_test, possible_gaps
from auditor.readers.python.frames.frame import Frame, as_state, same_call, spread_arguments
from auditor.readers.python.frames.missing import where
from auditor.readers.python.frames.summaries import across_columns, combined, is_across_columns, summary
from auditor.readers.python.interpreter.operations import CONSTANTS, Call
from auditor.readers.python.interpreter.values import Library, Value, contents

CONSTANTS |= dict.fromkeys(("numpy.nan", "numpy.NaN", "pandas.NA", "pandas.NaT"), math.nan)
CONSTANTS |= {"numpy.inf": math.inf, "numpy.pi": math.pi, "numpy.e": math.e, "numpy.newaxis": None}
_FUNCTION = r"(numpy|pandas|scipy|datetime)\..*"


@listed_function(*(name for name in names_of(Shape.VALUES, _FUNCTION) if not name.endswith("array")))
def _by_its_row(call: Call) -> Value:
    recipe, operands = same_call(call.name, call), spread_arguments(call)
    if call.last_name in ("to_numeric", "to_datetime") and call.raw(None, "errors") == "ignore":
        call.context.pandas.removed_in(3)
        options = {name: value for name, value in call.kwargs.items() if name not in ("errors", "arg")}
        recipe = same_call("if_possible", call.given(call.last_name, call.raw(0, "arg"), **options))
    if not any(isinstance(operand, Frame) for operand in operands):
        return combined(recipe, call.known(operands))
    result = computed(call.name, recipe, operands, call)
    if call.raw(None, "errors") == "coerce":
        # Words such as "n/a" were gaps already, and "1,200" was not.
        result = possible_gaps(as_state(call.raw(0, "arg"), call), result, call, test="blanks_numbers")
    return Frame(result)


@listed_function(*names_of(Shape.VALUES, r"math\..*"))
def _math(call: Call) -> Value:
    row = operation(call.name)
    assert row is not None
    return call.run(Library(next(name for name in row.names if name.startswith("numpy"))), *call.args)


@listed_function("numpy.where")
def _where(call: Call) -> Value:
    if len(call.args) == 1:
        return (_by_its_row(replace(call, name="numpy.flatnonzero")),)
    test, if_true, if_false = call.raw(0), call.raw(1), call.raw(2)
    return Frame(where(test, if_true, if_false, same_call("numpy.where", call), call))


@listed_function("pandas.isna", "pandas.isnull", "pandas.notna", "pandas.notnull", "numpy.isnan", "numpy.isfinite")
def _is_missing(call: Call) -> Value:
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
