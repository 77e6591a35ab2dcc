"""Matrices that are made from a formula by a call of their own, as `patsy.dmatrices` makes them."""

import ast
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from auditor.model.lineage import ColumnState, Derived, Dummy, Kind, Lineage, Unreadable
from auditor.model.recipe import Step, blocked, step
from auditor.model.spec import Column, Term
from auditor.readers.python.frames.elementwise import as_array
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.rows import row_numbers
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Library, Output, Value
from auditor.readers.python.libraries.columns import constant
from auditor.readers.python.libraries.formulas import PATSY, Dialect, FormulaReader
from auditor.readers.python.libraries.signature import Arguments, FitData

INTERCEPT = "Intercept"
_DESCRIPTIONS = ("design_info", "model_spec")


@dataclass(frozen=True)
class Design:
    """One side of a formula, with the levels and the knots that it learned from a table."""

    text: str
    dialect: Dialect
    is_left: bool
    learned: Step
    names: tuple[Hashable, ...] | None


@dataclass(eq=False, repr=False)
class Matrix(Frame):
    """A frame that remembers its formula."""

    design: Design | None = None


def matrices(source: Value, data: Value, dialect: Dialect, call: Call, *, as_arrays: bool) -> list[Matrix]:
    """The matrix of each side that a formula has, or of an earlier design, on the rows that are complete for all."""
    earlier = source if isinstance(source, Design) else None
    text = earlier.text if earlier else call.given(source).text(0)
    table = as_state(call.run(Library("pandas.DataFrame"), data) if isinstance(data, dict) else data, call)
    has_left = bool(text.partition("~")[1] and text.partition("~")[0].strip())
    reader = FormulaReader(text, dialect, Arguments(call, {}, FitData(table)), one_sided=not has_left)
    formula = reader.formula
    if formula.groups or formula.endogenous:
        raise Unreadable("has a formula of several parts")
    sides = {True: reader.terms(formula.targets)} if has_left and (not earlier or earlier.is_left) else {}
    if not (earlier and earlier.is_left):
        sides[False] = [*([()] if formula.intercept else []), *reader.terms(formula.terms)]
    factors = {_label(column): column for terms in sides.values() for term in terms for column in term}
    rows = _complete_rows(table, factors, call)
    made = []
    for is_left, terms in sides.items():
        values = {_label(column): step("take", column.recipe, rows.positions) for term in terms for column in term}
        labels = [list(map(_label, term)) for term in terms]
        learned = Step("learn_design", (values, labels, dialect is not PATSY), site=call.site, factual=True)
        if earlier:
            learned = earlier.learned
        state = _matrix(
            rows, terms, learned, step("apply_design", learned, row_numbers(rows), values, site=call.site), call
        )
        design = Design(text, dialect, is_left, learned, None if state.ragged else tuple(state.columns))
        made.append(Matrix(as_array(state, call) if as_arrays else state, design=design))
    return made


def _label(column: Column) -> str:
    """A factor as the libraries spell it in a column's name."""
    return column.name if "`" in column.name or '"' in column.name else ast.unparse(ast.parse(column.name))


def _complete_rows(table: FrameState, factors: dict[str, Column], call: Call) -> FrameState:
    """The table's rows without those on which a factor has a gap."""
    columns: dict[Hashable, ColumnState] = {
        name: ColumnState(
            column.unknown if column.unknown and not table.rows.unknown else column.lineage, column.missing_when
        )
        for name, column in factors.items()
    }
    recipes = {name: column.recipe for name, column in factors.items()}
    rows = table.rows.passing(each for column in factors.values() for each in column.filters)
    recipe = step("first_columns", row_numbers(table), recipes, site=call.site)
    state = table.then(recipe, columns=columns, rows=rows, unlisted=None, hidden_by=None, ragged=False)
    return as_state(ops.call_method(Frame(state), "dropna", call.given()), call)


def _matrix(rows: FrameState, terms: Sequence[Term], learned: Step, recipe: Step, call: Call) -> FrameState:
    """With the real names of its columns where the table is at hand, and otherwise with one entry for each term."""
    is_recoded = any(column.is_recoded for term in terms for column in term)
    real = None if is_recoded else call.context.view.peek(learned)
    lineages = {_label(column): rows.columns[_label(column)].lineage for term in terms for column in term}
    found = _by_term(terms, lineages) if real is None else _by_column(real, lineages, call)
    columns: dict[Hashable, ColumnState] = {name: ColumnState(lineage) for name, lineage in found}
    if is_recoded:
        recipe = blocked(call.site, "a matrix with contrasts")
    return rows.then(recipe, columns=columns, ragged=real is None)


def _product(lineages: Sequence[Lineage]) -> Lineage:
    if len(lineages) == 1:
        return lineages[0]
    return Derived(Kind.ONE_TO_ONE, tuple(lineages), is_product=True) if lineages else constant(INTERCEPT)


def _by_term(terms: Sequence[Term], lineages: dict[str, Lineage]) -> Iterator[tuple[str, Lineage]]:
    for term in terms:
        names = list(map(_label, term))
        if len(term) == 1 and term[0].has_levels:
            yield f"{names[0]}*", Dummy(lineages[names[0]], None, None, spare=int(() not in terms))
        else:
            yield ":".join(names) or INTERCEPT, _product([lineages[name] for name in names])


def _by_column(design: Any, lineages: dict[str, Lineage], call: Call) -> Iterator[tuple[str, Lineage]]:
    for term, span in design.term_slices.items():
        names, lineage = design.column_names[span], _product([lineages[each.name()] for each in term.factors])
        levels = design.factor_infos[term.factors[0]].categories if len(term.factors) == 1 else None
        for name in names:
            if levels is not None:
                yield name, Dummy(lineage, name, len(levels))
            elif len(term.factors) == 1 and len(names) > 1:
                # Some of a spline's columns may not keep what all of them do.
                yield name, Derived(Kind.CHECK, (lineage,), call.site)
            else:
                yield name, lineage


@ops.attribute.register
def _matrix_attribute(matrix: Matrix, name: str, at: Call) -> Value:
    if name in _DESCRIPTIONS:
        return matrix.design
    return ops.attribute.dispatch(Frame)(matrix, name, at)


@ops.attribute.register
def _design_attribute(design: Design, name: str, at: Call) -> Value:
    if name == "get_model_matrix":
        return ops.bound_method(design, name)
    if name != "column_names":
        return Output()
    return at.unknown("needs the table's levels") if design.names is None else Labels(design.names)


@ops.call_method.register
def _design_method(design: Design, name: str, call: Call) -> Value:
    if name != "get_model_matrix" or len(call.args) + len(call.kwargs) != 1:
        raise call.not_understood()
    return matrices(design, call.raw(0, "data"), design.dialect, call, as_arrays=False)[0]
