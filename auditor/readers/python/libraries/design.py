"""From a fit's arguments, a formula or a matrix, to its target and terms."""

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from auditor.model.lineage import Derived, Kind, Raw, Unknown, Unreadable
from auditor.model.places import where_named
from auditor.model.recipe import Step, blocked, step
from auditor.readers.formula import Formula, FormulaTerm, has_dot, parse_formula
from auditor.readers.python.frames.alignment import misplaced
from auditor.readers.python.frames.elementwise import derive
from auditor.readers.python.frames.frame import Frame, as_state, same_call
from auditor.readers.python.frames.indexing import index_of
from auditor.readers.python.frames.snippets import evaluate_snippet, parse_snippet, real_name
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Instance, Library, Native, OutOfBudget
from auditor.readers.python.libraries.fit import Factor, Fit

MAX_FITS = 2000


def record(fit: Fit, call: Call, complete: Callable[[], None]) -> Fit:
    """Add a fit to those found. If `complete` cannot fill it in, it is kept as unreadable."""
    if len(call.context.fits) == MAX_FITS:
        raise OutOfBudget
    fit.sites += [*call.evaluator.calls, call.site]
    call.context.fits.append(fit)
    amend(fit, call, complete)
    if fit.target and not fit.unknown:
        differently_ordered = {factor.values.rows.order: factor.values for factor in fit.factors}.values()
        doubts = (misplaced(values, fit.target.values, call, by_position=True) for values in differently_ordered)
        fit.unknown = next(filter(None, doubts), None)
    return fit


def amend(fit: Fit, call: Call, change: Callable[[], None]) -> None:
    # After a run, the record shows what unseen code did.
    unseen = None if call.evaluator.run_trace else call.context.unknown
    fit.unknown = fit.unknown or unseen or call.evaluator.attempt(call, change)


def column_factor(column: FrameState, call: Call, categorical: bool = False) -> Factor:
    """A column that is handed to a fit as it is."""
    column = column.listed() if not column.series else column
    lineage = column.only.lineage
    if isinstance(lineage, Derived) and not lineage.has_sources and isinstance(column.name, str):
        # A simulated array that never joined a frame goes by the name of its variable.
        origin = column.origin or call.context.origin("the arrays made by the file", blocked(call.site), call.site)
        lineage.alias = lineage.alias or (Raw(column.name, origin) if column.name != "const" else None)
    name = str(column.name)
    return Factor(name, column, (column,), where_named(name, column.name) or call.site.place, categorical)


def one_column(value: Any, data: FrameState | None, call: Call, categorical: bool = False) -> Factor:
    """A column given by value, or by its name in `data`."""
    if isinstance(value, str) and data is not None:
        return column_factor(data.column(value, call.site), call, categorical)
    return column_factor(as_state(value, call), call, categorical)


def matrix_factors(value: Any, call: Call) -> list[Factor]:
    state = as_state(value, call)
    if state.series:
        return [column_factor(state, call)]
    whole = state.listed()
    return [column_factor(whole.column(name, call.site), call) for name in whole.columns]


def parsed(text: Any, data: FrameState, call: Call, implied_intercept: bool = True) -> Formula:
    if not isinstance(call.known(text), str):
        raise Unreadable("is given a formula that only running the file would show")
    every_column = [str(name) for name in data.listed().columns] if has_dot(text) else None
    return parse_formula(text, every_column, implied_intercept)


def fill_from_formula(fit: Fit, formula: Formula, text: str, data: FrameState, call: Call) -> None:
    reader = _FactorReader(data, text, call)

    def factors(terms: list[FormulaTerm]) -> list[Factor]:
        return [reader.factor(part) for term in terms for part in term]

    if len(formula.targets) != 1 or len(formula.targets[0]) != 1:
        raise Unreadable("has several outcomes")
    (fit.target,) = factors(formula.targets)
    fit.has_formula = True
    fit.intercept = formula.intercept or bool(formula.groups)
    fit.terms += [reader.term(term) for term in formula.terms]
    fit.terms += [tuple(reader.factor(part, categorical=True) for part in term) for term in formula.groups]
    fit.endogenous, fit.instruments = factors(formula.endogenous), factors(formula.instruments)


def index_factor(data: FrameState, level: int, call: Call) -> Factor:
    """A level of a panel's index, as fixed effects."""
    name, trace = list(data.rows.index.items())[level]
    index = index_of(data, call)
    return column_factor(replace(index, columns={name: trace}, recipe=step("index", data.recipe, name)), call, True)


class _FactorReader:
    """Evaluates a formula's Python expressions, with the frame's columns in scope."""

    def __init__(self, data: FrameState, text: str, call: Call) -> None:
        self.data, self.text, self.call = data, text, call
        self.columns: dict[str, FrameState] = {}
        self.factors: dict[tuple[str, bool], Factor] = {}

    def term(self, term: FormulaTerm) -> tuple[Factor, ...]:
        factors: list[Factor] = []
        for part in term:
            tree = parse_snippet(part)
            if isinstance(tree, ast.Call) and getattr(tree.func, "id", "") == "i" and len(tree.args) > 1:
                # pyfixest's i(group, x) is C(group):x.
                factors += [self.factor(ast.unparse(tree.args[0]), True), self.factor(ast.unparse(tree.args[1]))]
            else:
                factors.append(self.factor(part))
        return tuple(factors)

    def factor(self, code: str, categorical: bool = False) -> Factor:
        if (code, categorical) not in self.factors:
            self.factors[code, categorical] = self._read(code, categorical)
        return self.factors[code, categorical]

    def _read(self, code: str, categorical: bool) -> Factor:
        if code in ("EntityEffects", "FixedEffects", "TimeEffects"):
            return index_factor(self.data, int(code == "TimeEffects"), self.call)
        tree, inputs = parse_snippet(code), {}
        called = {
            part.func.id for part in ast.walk(tree) if isinstance(part, ast.Call) and isinstance(part.func, ast.Name)
        }

        def column(name: str) -> Frame:
            if name not in self.columns:
                self.columns[name] = self.data.column(name, self.call.site)
            inputs[name] = self.columns[name]
            return Frame(inputs[name])

        def resolve(name: str) -> Any:
            outside = self.call.scope.find(name)
            if name in called or name in _CODINGS:
                if name == "Q":
                    return Native(lambda call: column(call.get(0)))
                return _FUNCTIONS.get(name, MISSING) if isinstance(outside, Library) or outside is MISSING else outside
            if outside is MISSING:
                return Library("numpy") if name == "np" else column(name)
            present = self.data.has(name)
            is_data = isinstance(outside, Frame) or (isinstance(tree, ast.Name) and not isinstance(outside, Unknown))
            is_module = isinstance(outside, Library | Instance) and not isinstance(tree, ast.Name)
            if present is None and not is_module and not (isinstance(outside, Frame) and not outside.state.series):
                present = is_data or not isinstance(outside, int | float | list | tuple | dict)
            return column(name) if present else outside

        value = evaluate_snippet(tree, resolve, self.call)
        if isinstance(value, Unknown):
            raise Unreadable(value)
        state = as_state(value, self.call)
        if not state.series:
            raise Unreadable(f"has a term that is not one column: {code}")
        names = [real_name(part.id) for part in ast.walk(tree) if isinstance(part, ast.Name)]
        places = (where_named(name, self.text) for name in (*inputs, *names))
        place = next(filter(None, places), self.call.site.place)
        is_recoded = not (_CODINGS - {"Treatment"}).isdisjoint(names)
        return Factor(code, state, tuple(inputs.values()) or (state,), place, categorical, is_recoded)


def _categorical(call: Call) -> Any:
    column = call.get(0)
    coding = call.get(1, "contrast", "contrasts")
    reference = coding.get("reference") if isinstance(coding, dict) else call.get(None, "ref")
    recipe = same_call("categorical", call.given(column, reference, call.get(None, "levels")))
    return Frame(as_state(column, call).then(recipe))


def _stateful(name: str) -> Native:
    """A spline or a scaling learns from the column as observed, and applies that to any values."""

    def handler(call: Call) -> Any:
        column = call.get(0)
        learned = same_call("learn_basis", call, name, factual=True)
        recipe = Step("apply_basis", (learned, as_state(column, call).recipe), site=call.site)
        return Frame(derive(Kind.ONE_TO_ONE, recipe, [column], call))

    return Native(handler)


def _identity(call: Call) -> Any:
    return call.raw(0)


_CODINGS = {"Treatment", "Sum", "Helmert", "Poly", "Diff"}
_FUNCTIONS: dict[str, Any] = {
    **dict.fromkeys(("C", "i", "factor", "S", "T"), Native(_categorical)),
    **dict.fromkeys(("I", "offset"), Native(_identity)),
    **dict.fromkeys(_CODINGS, Native(lambda call: {"reference": call.get(0, "reference")})),
    **{name: _stateful(name) for name in ("bs", "cr", "cc", "poly", "center", "scale", "standardize")},
    **{name: Library(f"numpy.{name}") for name in ("log", "log10", "log2", "log1p", "exp", "sqrt")},
}
