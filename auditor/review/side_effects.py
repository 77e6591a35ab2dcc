"""What an edit of a model's features would do to the script, besides changing the model."""

import ast
import math
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING

from auditor.errors import place
from auditor.model.spec import Column, ModelSpec
from auditor.readers.reading import Reading
from auditor.review.dependents import ColumnChange, first_dependent
from auditor.review.syntax import Program, called

if TYPE_CHECKING:
    import pandas as pd


def side_effect(before: Reading, after: Reading) -> str | None:
    """Why the edited script might fail, or show another number as the effect. None if it is safe."""
    program = Program(before.modules)
    literals = _edited_literals(program, before, after.source.text)
    for old, new in zip(before.models, after.models, strict=False):
        if old.summary or columns_of(old) == columns_of(new):
            continue
        calls = [node for site in old.sites for node in program.at(site)]
        added = [each for each in new.factors if not _reads(each) <= columns_of(old)]
        if problem := next(filter(None, (_unfit(each, new, after, calls) for each in added)), None):
            return problem
        leading, trailing = _unmoved(old, new, before, after)
        change = ColumnChange(
            kept=columns_of(old) & columns_of(new),
            added=columns_of(new) - columns_of(old),
            removed=columns_of(old) - columns_of(new),
            leading=leading,
            trailing=trailing,
            has_formula=old.has_formula,
            drops_rows=any(_has_gaps(_values(each, after)) for each in added),
        )
        if dependent := first_dependent(program, change, literals, calls):
            return f"{place(*program.place(dependent[0]))} {dependent[1]}"
    return None


def columns_of(fit: ModelSpec) -> frozenset[str]:
    """The names of the table's columns that the fit's terms read."""
    return frozenset[str]().union(*map(_reads, fit.factors))


def _reads(factor: Column) -> set[str]:
    return {str(column.name) for column in factor.reads}


def _edited_literals(program: Program, before: Reading, edited: str) -> list[ast.expr]:
    """The innermost list around the first change or, if there is none, the string."""
    text = before.source.text
    differences = (index for index, (old, new) in enumerate(zip(text, edited, strict=False)) if old != new)
    lines = text[: next(differences, 0)].split("\n")
    point = len(lines), len(lines[-1].encode())
    around = [
        node
        for node in ast.walk(program.trees[before.source])
        if isinstance(node, ast.List | ast.Tuple | ast.Set | ast.Constant)
        and (node.lineno, node.col_offset) <= point < (node.end_lineno or 0, node.end_col_offset or 0)
    ]
    return list(around[-2:])


def _values(factor: Column, reading: Reading) -> "pd.DataFrame | None":
    """The factor on the fit's rows, if that can be had."""
    values = reading.data.peek(factor.recipe)
    if values is None:
        return None
    import pandas as pd

    return pd.DataFrame(values)


def _has_gaps(values: "pd.DataFrame | None") -> bool:
    return values is not None and bool(values.isna().any(axis=None))


def _holds(values: "pd.DataFrame | None", kinds: str) -> bool:
    return values is not None and all(each.kind in kinds for each in values.dtypes)


def _unfit(factor: Column, fit: ModelSpec, reading: Reading, calls: list[ast.expr]) -> str | None:
    """Why the estimator might not take this new column."""
    values = _values(factor, reading)
    made_by = [call for call in calls if isinstance(call, ast.Call)]
    missing = [ast.unparse(each.value) for call in made_by for each in call.keywords if each.arg == "missing"]
    drops_gaps = missing == ["'drop'"] or (fit.has_formula and not missing)
    if values is None:
        return None if drops_gaps else f"no data at hand shows that {factor.name} holds numbers and has no gaps"
    # scikit-learn converts a column of True and False, and some releases of statsmodels do not.
    converts = any(called(call) == "fit" and call.args for call in made_by)
    if not fit.has_formula and not _holds(values, "biuf" if converts else "iuf"):
        return f"{factor.name} does not hold numbers, so it has to be encoded first"
    if values.select_dtypes("number").abs().eq(math.inf).any(axis=None):
        return f"{factor.name} has infinite values"
    if _has_gaps(values) and not drops_gaps:
        return f"{factor.name} has gaps, which have to be dropped or filled first"
    return None


def _unmoved(old: ModelSpec, new: ModelSpec, before: Reading, after: Reading) -> tuple[float, int]:
    """At least how many coefficients keep their position from the start, and how many from the end."""
    if old.instruments or any(len(term) > 1 for term in (*old.terms, *new.terms)):
        return 0, 0
    leading = _common(old.factors, new.factors)
    trailing = _common(old.factors[::-1], new.factors[::-1])
    intercept = 0
    if old.has_formula:
        # A formula's categories are moved to the front, and pyfixest may absorb its intercept.
        def is_number(factor: Column, reading: Reading) -> bool:
            return not factor.has_levels and _holds(_values(factor, reading), "iuf")

        intercept = int(old.intercept and not any("pyfixest" in each.text for each in before.modules))
        changed = [(each, before) for each in old.factors[len(leading) : len(old.factors) - len(trailing)]]
        changed += [(each, after) for each in new.factors[len(leading) : len(new.factors) - len(trailing)]]
        if not all(is_number(*each) for each in changed):
            return intercept, 0
        trailing = [each for each in trailing if is_number(each, before)]
    return math.inf if len(leading) == len(old.factors) else intercept + len(leading), len(trailing)


def _common(old: Sequence[Column], new: Sequence[Column]) -> list[Column]:
    pairs = takewhile(lambda pair: pair[0].name == pair[1].name, zip(old, new, strict=False))
    return [first for first, _ in pairs]
