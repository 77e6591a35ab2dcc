"""The column that a function makes row by row: its lineage from the function's expression, and its recipe."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from auditor.model.lineage import ColumnState, Filter, Kind, Lineage, Unreadable, coarse
from auditor.model.operations import operation
from auditor.model.recipe import Step, blocked, step
from auditor.model.row_expression import ON_ONE_VALUE, RowExpression, expressions_in
from auditor.readers.python.frames.elementwise import computed, derive, kind_of_lookup, mark_as_product, missing_test
from auditor.readers.python.frames.frame import Frame, Statistic
from auditor.readers.python.frames.missing import is_nan, where
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.row_functions import Row, RowFunctions
from auditor.readers.python.interpreter.values import MISSING, Value, contents

_COMPARISONS = {f"operator.{name}" for name in ("eq", "ne", "lt", "le", "gt", "ge", "contains")}
_TESTS_FOR_GAPS = {"pandas.isna", "pandas.isnull", "pandas.notna", "pandas.notnull", "numpy.isnan"}


def each_row(
    how: str, sources: Sequence[FrameState], read: Callable[[RowFunctions, list[Value]], Value], at: Call
) -> FrameState | None:
    """The column, or None unless the function only computes. `read` is given a stand-in for each source's row."""
    model, inputs, fits = sources[0], _Inputs(at), len(at.context.fits)
    if any(each.rows.identity is not model.rows.identity or each.series != model.series for each in sources):
        return None
    functions, tracer = RowFunctions(at, inputs.statistic), _Tracer(inputs, at)
    try:
        arguments: list[Value] = [inputs.cell(each) if each.series else inputs.row(each) for each in sources]
        expression = functions.operand(read(functions, arguments))
        if not isinstance(expression, RowExpression) or not inputs.columns:
            return None
        traced = tracer.result(expression)
    except Unreadable:
        del at.context.fits[fits:]
        return None

    def recipe(overruled: tuple[RowExpression, bool] | None = None) -> Step:
        data = [each.recipe for each in sources] if how in ("loop", "zip", "vectorize") else model.recipe
        statistics = [each.recipe for each in inputs.statistics]
        table = data if model.series else (data, list(inputs.names))
        return step("each_row", expression, how, table, statistics, overruled, site=at.site)

    made = recipe()
    carried = tuple(dict.fromkeys(gap for column in inputs.columns for gap in column.only.missing_when))
    new = [gap for gap in traced.only.missing_when if gap not in carried]
    if tests := [*(gap.test for gap in new), *(gap.test for gap in tracer.gaps)]:
        first, *others = inputs.columns
        evidence = step("has_gaps", made) if others else step("makes_gaps", first.recipe, made)
        deliberate = [gap for gap in tracer.gaps if gap.is_by_value]
        bypass = {made: recipe((deliberate[0].condition, deliberate[0].keeps_when))} if len(deliberate) == 1 else {}
        gap = Filter(coarse(tests), at.site.brief, at.site, explicit=False, bypass=bypass, presumed=bool(deliberate))
        carried += (replace(gap, evidence=evidence),)
    is_array = how not in ("map", "map_present", "apply")
    columns = {model.name if model.series and not is_array else None: ColumnState(traced.only.lineage, carried)}
    return model.then(made, columns=columns, series=True, unlisted=None, hidden_by=None, array=is_array)


class _Inputs:
    """What a function reads, in the order of its expression's positions."""

    def __init__(self, at: Call) -> None:
        self._at = at
        self.columns: list[FrameState] = []
        self.statistics: list[Statistic] = []
        self.names: dict[Hashable, RowExpression] = {}

    def cell(self, column: FrameState) -> RowExpression:
        self.columns.append(column)
        return RowExpression("cell", (len(self.columns) - 1,))

    def row(self, table: FrameState) -> Row:
        def cell(name: Hashable) -> RowExpression:
            if name not in self.names:
                self.names[name] = self.cell(table.column(name, self._at.site))
            return self.names[name]

        return Row(cell, lambda: list(table.listed().columns))

    def statistic(self, value: Value) -> RowExpression:
        if not (isinstance(value, Statistic) and value.scalar):
            raise Unreadable("reads more than its row")
        self.statistics.append(value)
        return RowExpression("statistic", (len(self.statistics) - 1,))


class _Gap(NamedTuple):
    """A condition under which the function gives no value."""

    test: Lineage
    condition: RowExpression
    keeps_when: bool
    is_by_value: bool
    """Whether it sets some numbers aside, and not merely what was unusable already."""


class _Tracer:
    """Takes each operation for the same one on whole columns. Only the lineages of those are kept."""

    def __init__(self, inputs: _Inputs, at: Call) -> None:
        self._inputs, self._at = inputs, at
        self._values: dict[RowExpression, Value] = {}
        self._recipe = blocked(at.site)
        self._looked_at: set[RowExpression] = set()
        """The expressions that are not simply returned."""
        self.gaps: list[_Gap] = []

    def result(self, expression: RowExpression) -> FrameState:
        parts = expression.behind()
        for part in reversed(parts):
            is_last_choice = part.operation == "if" and part not in self._looked_at
            self._looked_at.update(expressions_in(part.args[:1]) if is_last_choice else part.parts)
        for part in parts:
            self._values[part] = self._traced(part, [self._value(each) for each in part.args])
        if isinstance(result := self._values[expression], Frame):
            return result.state
        return derive(Kind.COARSE, self._recipe, list(map(Frame, self._inputs.columns)), self._at)

    def _value(self, part: Value) -> Value:
        if isinstance(part, list | tuple):
            return [self._value(each) for each in part]
        return self._values[part] if isinstance(part, RowExpression) else part

    def _traced(self, expression: RowExpression, args: list[Value]) -> Value:
        name, at = expression.operation.replace("math.", "numpy."), self._at
        if name in ("cell", "statistic"):
            position = expression.args[0]
            return Frame(self._inputs.columns[position]) if name == "cell" else self._inputs.statistics[position]
        if name == "raise":
            return MISSING
        if name == "if":
            return self._choice(expression, *args)
        frames = [part for part in contents(args) if isinstance(part, Frame)]
        if not frames:
            return Statistic(self._recipe)
        if name in _TESTS_FOR_GAPS:
            return Frame(missing_test(frames[0].state, replace(at, name=name), self._recipe))
        if name in ("operator.getitem", ".get") and isinstance(table := args[0], dict):
            if name == ".get" and is_nan([*args, None][2]):
                self.gaps.append(_Gap(coarse([frames[0].state.only.lineage]), expression, True, is_by_value=False))
            kind = kind_of_lookup([*table.values(), *args[2:]]) if len(frames) == 1 else Kind.COARSE
            return Frame(derive(Kind.CHECK if args[2:] and kind is Kind.ONE_TO_ONE else kind, self._recipe, frames, at))
        if name not in ON_ONE_VALUE and operation(name) and all(frame in args for frame in frames):
            operands = [part for part in (*args, *expression.options.values()) if part is not MISSING]
            return Frame(computed(name, self._recipe, operands, at))
        if expression.options.get("errors") == "coerce":
            self.gaps.append(_Gap(coarse([frames[0].state.only.lineage]), expression, True, is_by_value=False))
        kind = ON_ONE_VALUE.get(name, Kind.COARSE)
        result = derive(kind, self._recipe, frames, at, keeps_unit=name in ("builtins.float", "builtins.int"))
        if name == "and":
            mark_as_product(result)
        return Frame(result)

    def _choice(self, expression: RowExpression, test: Value, if_true: Value, if_false: Value) -> Value:
        condition = expression.args[0]
        for kept, other, keeps_when in ((if_true, if_false, True), (if_false, if_true, False)):
            if other is MISSING:
                return kept
            if is_nan(other):
                if isinstance(test, Frame):
                    is_by_value = isinstance(kept, Frame) and _compares_numbers(condition) and not self._is_binned(kept)
                    self.gaps.append(_Gap(test.state.only.lineage, condition, keeps_when, is_by_value))
                    if expression in self._looked_at:
                        # The gap may yet become a value, which then tells of the test.
                        is_alone = isinstance(kept, Frame) and len(self._inputs.columns) == 1
                        kind, operands = (Kind.CHECK, [kept]) if is_alone else (Kind.COARSE, [test, kept])
                        return Frame(derive(kind, self._recipe, operands, self._at))
                return kept
        if not any(isinstance(part, Frame) for part in (test, if_true, if_false)):
            return Statistic(self._recipe)
        return Frame(where(test, if_true, if_false, self._recipe, self._at))

    @staticmethod
    def _is_binned(column: Frame) -> bool:
        """Bins that end in a gap are most often meant to cover every value."""
        return getattr(column.state.only.lineage, "kind", None) is Kind.COARSE


def _compares_numbers(condition: RowExpression) -> bool:
    comparisons = (each for each in condition.behind() if each.operation in _COMPARISONS)
    return any(not any(isinstance(part, str) for part in contents(each.args)) for each in comparisons)
