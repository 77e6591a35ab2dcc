"""numpy's and pandas' functions of columns, and the random draws of files that simulate their data."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from auditor.model.lineage import ColumnState, Kind, Unknown, has_sources
from auditor.model.recipe import (
    ARRAY_MAKERS,
    COARSE_FUNCTIONS,
    DISTRIBUTIONS,
    LOSSLESS_FUNCTIONS,
    SUMMARY_FUNCTIONS,
    Step,
    blocked,
)
from auditor.readers.python.frames.elementwise import derive, missing_test
from auditor.readers.python.frames.frame import Frame, Statistic, as_state, lineages, same_call, sourceless
from auditor.readers.python.frames.missing import possible_gaps, where
from auditor.readers.python.frames.summaries import combined
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import CONSTANTS, Call, function
from auditor.readers.python.interpreter.values import contents

CONSTANTS |= dict.fromkeys(("numpy.nan", "numpy.NaN", "pandas.NA", "pandas.NaT"), math.nan)
CONSTANTS |= {"numpy.inf": math.inf, "numpy.pi": math.pi, "numpy.e": math.e, "numpy.newaxis": None}
_PARTLY_DEFINED = ("cut", "log", "log1p", "log2", "log10", "sqrt", "logit")


def _operands(call: Call) -> list[Any]:
    """The arguments, with lists of columns (as in `np.select`) spread out."""
    arguments = [*call.args, *call.kwargs.values()]
    holds_columns = [any(isinstance(part, Frame) for part in contents(value)) for value in arguments]
    return [
        part
        for value, spread in zip(arguments, holds_columns, strict=True)
        for part in (value if spread and isinstance(value, list | tuple) else [value])
    ]


@function(*LOSSLESS_FUNCTIONS, *COARSE_FUNCTIONS)
def _row_by_row(call: Call) -> Any:
    if "out" in call.kwargs or call.kwargs.get("retbins"):
        ops.invalidate(call.kwargs.get("out"), call.unknown(), call)
        raise call.not_understood()
    recipe, operands = same_call(call.name, call), _operands(call)
    if not any(isinstance(operand, Frame) for operand in operands):
        return combined(recipe, call.known(operands))
    kind = Kind.ONE_TO_ONE if call.last_name in ("log", "log1p", "log2", "log10", "sqrt") else Kind.CHECK
    kind = kind if call.name in LOSSLESS_FUNCTIONS else Kind.COARSE
    result = derive(kind, recipe, operands, call)
    if call.last_name in _PARTLY_DEFINED and isinstance(operands[0], Frame):
        result = possible_gaps(operands[0].state, result, call)
    return Frame(result)


@function("math.log", "math.log1p", "math.log10", "math.exp", "math.sqrt", "math.floor", "math.ceil")
def _math(call: Call) -> Any:
    if len(call.args) != 1:
        raise call.not_understood()
    return _row_by_row(replace(call, name=f"numpy.{call.last_name}"))


@function("numpy.where")
def _where(call: Call) -> Any:
    if len(call.args) == 1:
        return (_row_by_row(replace(call, name="numpy.flatnonzero")),)
    test, if_true, if_false = call.args
    return Frame(where(test, if_true, if_false, same_call("numpy.where", call), call))


@function("pandas.isna", "pandas.isnull", "pandas.notna", "pandas.notnull", "numpy.isnan", "numpy.isfinite")
def _is_missing(call: Call) -> Any:
    return Frame(missing_test(as_state(call.raw(0), call), call, same_call(call.name, call)))


@function(*SUMMARY_FUNCTIONS)
def _summarise(call: Call) -> Any:
    data = call.get(0)
    if isinstance(data, Frame) and not data.state.series and call.get(1, "axis") == 1:
        return ops.call_method(data, call.last_name, call.given(axis=1))
    recipe = same_call(call.name, call, factual=True)
    if isinstance(data, Frame):
        return Statistic(recipe, lineages(data.state, call))
    if any(isinstance(part, Frame) for part in contents(data)):
        raise call.not_understood()
    return combined(recipe, call.known(_operands(call)))


@function(*ARRAY_MAKERS)
def _make_array(call: Call) -> Any:
    return Frame(sourceless(same_call(call.name, call)))


@dataclass(eq=False)
class Generator:
    state: dict[str, Step | None] = field(default_factory=dict)
    """Under "last", its seeding or its latest draw, which the next draw must follow; None if not known."""


@function("numpy.random.default_rng", "numpy.random.RandomState", "numpy.random.seed")
def _seed(call: Call) -> Any:
    seed = call.raw(0, "seed")
    seeded = Step("generator", (call.last_name, seed), site=call.site) if isinstance(seed, int) else None
    if call.last_name != "seed":
        return Generator({"last": seeded})
    call.evaluator.undo_log.write(call.context.random_state, "last", seeded)
    return None


@function(*(f"numpy.random.{name}" for name in DISTRIBUTIONS))
def _global_draw(call: Call) -> Any:
    return _draw(Generator(call.context.random_state), call.last_name, call)


@ops.call_method.register
def _draw(generator: Generator, name: str, call: Call) -> Any:
    last = generator.state["last"]
    if name not in DISTRIBUTIONS:
        ops.invalidate((generator, *call.args), call.unknown(), call)
        raise call.not_understood()
    drawn = same_call("draw", call, last, name) if isinstance(last, Step) else None
    call.evaluator.undo_log.write(generator.state, "last", drawn)
    recipe = Step("drawn", (drawn,), site=call.site) if drawn else blocked(call.site, "a draw with no known seed")
    operands = _operands(call)
    if any(isinstance(operand, Frame) for operand in operands):
        result = derive(Kind.COARSE, recipe, operands, call)
        if name == "permutation" and result.series and has_sources(result.only.lineage):
            result = replace(result, columns={result.name: ColumnState(call.unknown("shuffles a column's values"))})
        return Frame(
            replace(result, array=True, positions=None if name not in ("choice", "permutation") else blocked(call.site))
        )
    return Frame(sourceless(recipe))


@ops.invalidate.register
def _invalidate_generator(generator: Generator, unknown: Unknown, at: Call) -> None:
    at.evaluator.undo_log.write(generator.state, "last", None)
