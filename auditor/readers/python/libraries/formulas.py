"""From a formula to a model's terms. Its factors are evaluated as Python, with the table's columns in scope."""

import ast
import itertools
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from auditor.model.lineage import Kind, Unknown, Unreadable
from auditor.model.places import where_named
from auditor.model.recipe import Step, step
from auditor.model.spec import Column, ModelSpec, Role, Term
from auditor.readers.formula import Formula, FormulaTerm, Grammar, parse_formula
from auditor.readers.python.frames.elementwise import derive
from auditor.readers.python.frames.frame import Frame, as_state, for_replay, same_call
from auditor.readers.python.frames.snippets import evaluate_snippet, parse_snippet, real_name
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Instance, Library, Native, SeveralNames, Value
from auditor.readers.python.libraries.columns import as_column, droppable
from auditor.readers.python.libraries.meanings import with_response, with_terms, with_traits
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning
from auditor.records import record

_WIDEST_FACTOR = 20
_FORMULA_PACKAGES = ("patsy", "formulaic", "formulae")


@record
class Dialect:
    """One library's formulas."""

    grammar: Grammar
    names: Mapping[str, Value]
    """The functions that a formula has without an import."""
    reserved: Mapping[str, Meaning] = field(default_factory=dict)
    """Terms that are options of the model."""
    group_roles: tuple[Role, ...] = ()
    drops_nan_text: bool = False
    """Whether the word "nan" is a gap to it."""
    has_boolean_levels: bool = False


@dataclass(eq=False, repr=False)
class Recoded(Frame):
    """Categories that are coded in another way than against a baseline."""


@dataclass(eq=False, repr=False)
class Offset(Frame):
    """A term whose coefficient is one."""


@record
class Product:
    """A call that stands for an interaction."""

    factors: tuple[Value, ...]
    is_whole: bool
    """False if some of the product's columns are left out."""


def formula(dialect: Dialect) -> Meaning:
    """A formula, which gives the outcome and the terms."""

    @meaning(Reach.TERMS)
    def read(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
        reader = FormulaReader(text, dialect, arguments)
        return reader.with_right_side(reader.with_left_side(spec))

    return read


class FormulaReader:
    """One formula, on the table that the fit's arguments have given."""

    def __init__(self, text: Value, dialect: Dialect, arguments: Arguments, *, one_sided: bool = False) -> None:
        self._call, self._dialect, self._arguments = arguments.call, dialect, arguments
        self._text = self._call.known(text)
        if arguments.data.table is None:
            raise Unreadable("is given no table")
        if not isinstance(self._text, str):
            raise Unreadable("is given a formula that only running the file would show")
        self._table = table = arguments.data.table
        whole = f"_ ~ {self._text.strip().removeprefix('~')}" if one_sided else self._text
        for name in table.columns if table.ragged else ():
            if isinstance(name, SeveralNames) and name != "*":
                whole = re.sub(rf"""(?<![\w`"']){re.escape(name)}""", lambda found: f"`{found[0]}`", whole)
        self.formula: Formula = parse_formula(whole, dialect.grammar, lambda: list(map(str, table.listed().columns)))
        self._columns: dict[str, FrameState] = {}
        self._factors: dict[str, list[Term]] = {}
        self._offsets: list[Column] = []
        self._is_whole = True

    def with_left_side(self, spec: ModelSpec) -> ModelSpec:
        """The model with the formula's outcome."""
        self._arguments.data.response = self._table
        if any(len(term) != 1 for term in self.formula.targets):
            raise Unreadable("has several outcomes")
        return with_response(replace(spec, has_formula=True), self._flat(self.formula.targets))

    def with_right_side(self, spec: ModelSpec) -> ModelSpec:
        """The model with the formula's terms, groups and instruments."""
        formula, reserved = self.formula, self._dialect.reserved
        options = [term for term in formula.terms if len(term) == 1 and term[0] in reserved]
        fixed = self.terms([term for term in formula.terms if term not in options])
        groups = [tuple(replace(column, categorical=True) for column in term) for term in self.terms(formula.groups)]
        spec = replace(spec, terms=(*spec.terms, *fixed, *groups), intercept=formula.intercept or bool(groups))
        spec = with_random_slopes(spec, self.terms(formula.random_slopes))
        roles = {
            Role.ENDOGENOUS: self._flat(formula.endogenous),
            Role.INSTRUMENTS: self._flat(formula.instruments),
            Role.OFFSETS: self._offsets,
            **{role: [column for term in groups for column in term] for role in self._dialect.group_roles},
        }
        products = {Role.ENDOGENOUS: formula.endogenous, Role.INSTRUMENTS: formula.instruments}
        spec = replace(spec, products={role: tuple(self.terms(terms)) for role, terms in products.items()})
        for role, columns in roles.items():
            spec = spec.with_role(role, *spec.columns(role), *columns)
        for (name,) in options:
            spec = reserved[name].effect(spec, True, self._arguments)
        return spec if self._is_whole else with_traits(spec, refittable=False)

    def terms(self, terms: Sequence[FormulaTerm]) -> list[Term]:
        """Some of the formula's terms, evaluated."""
        factors = [list(map(self._factor, term)) for term in terms]
        self._call.evaluator.spend(sum(math.prod(map(len, each)) - 1 for each in factors))
        return [sum(parts, ()) for each in factors for parts in itertools.product(*each)]

    def _flat(self, terms: Sequence[FormulaTerm]) -> list[Column]:
        return [column for term in self.terms(terms) for column in term]

    def _factor(self, code: str) -> list[Term]:
        """One term, or one for each column of a matrix."""
        if code not in self._factors:
            tree = parse_snippet(code)
            inputs: dict[str, FrameState] = {}
            value = evaluate_snippet(tree, self._resolver(tree, inputs), self._call)
            if isinstance(value, Product):
                self._is_whole &= value.is_whole
                assert isinstance(tree, ast.Call)
                parts = zip(value.factors, map(ast.unparse, tree.args or ()), strict=True)
                self._factors[code] = [tuple(self._column(part, text, inputs) for part, text in parts)]
            elif type(value) is Frame and not (value.state.series or value.state.hidden_by or value.state.ragged):
                matrix = value.state.listed()
                if len(matrix.columns) > _WIDEST_FACTOR:
                    raise Unreadable(f"has a term with more than {_WIDEST_FACTOR} columns: {code}")
                columns = (
                    self._column(Frame(matrix.column(name, self._call.site)), code, inputs) for name in matrix.columns
                )
                self._factors[code] = [(replace(each, name=f"{code}[{place}]"),) for place, each in enumerate(columns)]
            else:
                self._factors[code] = [(self._column(value, code, inputs),)]
        return self._factors[code]

    def _column(self, value: Value, code: str, inputs: Mapping[str, FrameState]) -> Column:
        state = as_state(value, self._call)
        if not state.series:
            raise Unreadable(f"has a term that is not one column: {code}")
        names = [real_name(part.id) for part in ast.walk(parse_snippet(code)) if isinstance(part, ast.Name)]
        used = {name: series for name, series in inputs.items() if name in names or name in code}
        places = (where_named(name, self._text) for name in (*used, *names))
        place = next(filter(None, places), self._call.site.place)
        column = replace(
            as_column(state, code, place),
            inputs=tuple(as_column(each, str(each.name), place) for each in used.values() or [state]),
            is_recoded=isinstance(value, Recoded),
            has_boolean_levels=self._dialect.has_boolean_levels,
            categorical=self._is_held_as_objects(state),
        )
        column = self._arguments.beside_response(column, state)
        if isinstance(value, Offset):
            self._offsets.append(column)
        return column

    def _with_gaps(self, series: FrameState) -> FrameState:
        """Before pandas 3, `astype(str)` spells a gap as "nan", which a formula may take for a gap again."""
        pandas = self._call.context.pandas
        if not (self._dialect.drops_nan_text and pandas.matters_at and pandas.is_before(3)):
            return series
        return series.then(step("nan_text_as_gaps", series.recipe, site=self._call.site), made_at=series.made_at)

    def _is_held_as_objects(self, series: FrameState) -> bool:
        """From pandas 3, numbers that `replace` put in place of words are objects, which a formula takes as levels."""
        context = self._call.context
        if not context.pandas.matters_at or context.pandas.is_before(3):
            return False
        return bool(context.view.peek(step("has_objects_as_levels", series.recipe)))

    def _resolver(self, tree: ast.expr, inputs: dict[str, FrameState]) -> Callable[[str], Value]:
        """What each name in one factor means. The table's columns that it reads are put in `inputs`."""
        nodes = list(ast.walk(tree))
        owners = [node.func for node in nodes if isinstance(node, ast.Call)]
        called = {node.id for node in owners if isinstance(node, ast.Name)}
        is_bare = isinstance(tree, ast.Name)

        def column(name: str) -> Frame:
            if name not in self._columns:
                self._columns[name] = self._with_gaps(self._table.column(name, self._call.site))
            inputs[name] = self._columns[name]
            return Frame(inputs[name])

        def resolve(name: str) -> Value:
            outside, built_in = self._call.scope.find(name), self._dialect.names.get(name, MISSING)
            if isinstance(outside, Library) and outside.package in _FORMULA_PACKAGES and built_in is not MISSING:
                outside = MISSING
            if name in called or (isinstance(built_in, _Namespace | _CodingClass) and not is_bare):
                if name == "Q":
                    return Native(lambda call: column(call.get(0)))
                return built_in if outside is MISSING else outside
            if outside is MISSING:
                return Library("numpy") if name == "np" else column(name)
            return column(name) if self._is_column(name, outside, is_bare=is_bare) else outside

        return resolve

    def _is_column(self, name: str, outside: Value, *, is_bare: bool) -> bool:
        """A column hides a variable of its name. Without a header, the variable's kind suggests which is meant."""
        present = self._table.has(name)
        if present is not None:
            return present
        if isinstance(outside, Frame):
            return outside.state.series
        if isinstance(outside, Library | Instance):
            return is_bare
        return is_bare or isinstance(outside, Unknown) or not isinstance(outside, int | float | list | tuple | dict)


def with_random_slopes(spec: ModelSpec, slopes: Sequence[Term]) -> ModelSpec:
    """Slopes that vary around zero are shrunk towards it, so they count only beside a fixed one."""
    fixed = {column.name for column in spec.factors}
    return with_terms(
        spec, {each.name: droppable(each) for term in slopes for each in term if each.name not in fixed}.values()
    )


def formula_function(signature: Signature, effect: Callable[[Arguments], Value]) -> Native:
    """A function that formulas have. An argument that it does not list makes its term unknown."""
    return Native(lambda call: effect(signature.checked(call)))


def _takes(parameters: str, also: str = "") -> Signature:
    return Signature(parameters, consulted=f"{parameters} {also}")


@record
class _Coding:
    reference: Value = None
    is_recoded: bool = False


@record
class _CodingClass:
    """A way to code levels, which a formula may name or call."""

    baseline: str | None = None
    """The parameter that names the baseline, for a coding that has one."""


@ops.invoke.register
def _call_coding(coding: _CodingClass, call: Call) -> _Coding:
    return _Coding(call.get(0, coding.baseline)) if coding.baseline else _Coding(is_recoded=True)


@record
class _Namespace:
    members: Mapping[str, Value]


@ops.attribute.register
def _member(namespace: _Namespace, name: str, at: Call) -> Value:
    return namespace.members[name]


def categories(values: Value, call: Call, reference: Value = None, levels: Value = None) -> FrameState:
    """A column as categories, with the reference level first."""
    state = as_state(values, call)
    recipe = same_call("categorical", call.given(values, reference, levels))
    if levels is not None and state.origin and state.origin.shows(step("makes_gaps", state.recipe, recipe)):
        raise Unreadable("lists only some of the column's levels")
    return state.then(recipe)


def _coded(arguments: Arguments, coding: Value) -> Frame:
    coding = arguments.call.run(coding) if isinstance(coding, _CodingClass) else coding or _Coding()
    if not isinstance(coding, _Coding):
        raise Unreadable("has contrasts that may merge levels")
    state = categories(arguments.get("data"), arguments.call, coding.reference, arguments.get("levels"))
    return Recoded(state) if coding.is_recoded else Frame(state)


def _basis(name: str, parameters: str, renamed: Mapping[str, str] = {}, **defaults: Value) -> Native:
    """A spline or a scaling, as formulaic computes it: learned from the column as observed, then applied."""

    def effect(arguments: Arguments) -> Frame:
        call, values = arguments.call, arguments.get("x")
        given = {renamed.get(key, key): arguments.get(key) for key in arguments.values if key != "x"}
        recipe = as_state(values, call).recipe
        learned = Step("learn_basis", (name, recipe), for_replay(defaults | given, call), call.site, factual=True)
        kind = Kind.COARSE if given.get("degree") == 0 else Kind.ONE_TO_ONE
        return Frame(derive(kind, step("apply_basis", learned, recipe, site=call.site), [values], call))

    return formula_function(_takes(f"x {parameters}"), effect)


def _patsy_scale(arguments: Arguments) -> Value:
    """patsy divides by the spread about the mean even if it does not centre, where formulaic takes that about zero."""
    call, values = arguments.call, arguments.get("x")
    if arguments.get("center", True) or not arguments.get("rescale", True):
        return _STANDARDIZE.handler(call)
    spread = ops.call_method(values, "std", call.given(ddof=arguments.get("ddof", 0)))
    return ops.call_method(values, "div", call.given(spread))


def _contrasts(arguments: Arguments) -> Frame:
    return _coded(arguments, arguments.get("contrast") or arguments.get("contrasts"))


def _treatment(arguments: Arguments) -> Frame:
    return _coded(arguments, _Coding(arguments.get("ref")))


def _binned(values: Value, bins: Any, arguments: Arguments) -> Value:
    if bins is None:
        return values
    merged = {old: new for new, olds in bins.items() for old in olds}
    return ops.call_method(values, "replace", arguments.call.given(merged))


def _interaction(arguments: Arguments) -> Value:
    """`i(group)` is `C(group)`, and `i(group, x)` is `C(group):x`, less the reference level's column."""
    reference, other = arguments.get("ref"), arguments.get("var2")
    group = _binned(arguments.get("data"), arguments.get("bin"), arguments)
    group = Frame(categories(group, arguments.call, reference))
    if other is None:
        return group
    other = _binned(other, arguments.get("bin2"), arguments)
    if arguments.get("ref2") is not None or arguments.get("bin2") is not None:
        other = Frame(categories(other, arguments.call, arguments.get("ref2")))
    return Product((group, other), is_whole=reference is None and arguments.get("ref2") is None)


_PATSY_CODINGS = {
    "Treatment": _CodingClass("reference"),
    **dict.fromkeys(("Sum", "Helmert", "Poly", "Diff"), _CodingClass()),
}
_STANDARDIZE = _basis("scale", "center rescale ddof", {"rescale": "scale"}, ddof=0)
_PATSY_SCALE = formula_function(_takes("x center rescale ddof"), _patsy_scale)
_CUBIC = "df knots lower_bound upper_bound constraints"
_SHARED: dict[str, Value] = {
    **_PATSY_CODINGS,
    "I": formula_function(_takes("x"), lambda arguments: arguments.raw("x")),
    "C": formula_function(_takes("data contrast levels", "contrasts"), _contrasts),
    "center": _basis("center", ""),
    "standardize": _PATSY_SCALE,
    "scale": _PATSY_SCALE,
    "bs": _basis("bs", "df knots degree include_intercept lower_bound upper_bound"),
    "cr": _basis("cr", _CUBIC),
    "cc": _basis("cc", _CUBIC),
    "poly": _basis("poly", "degree raw"),
    **{name: Library(f"numpy.{name}") for name in ("log", "log10", "log2", "log1p", "exp", "sqrt")},
}

PATSY = Dialect(Grammar(adds_negatives=False), _SHARED, drops_nan_text=True, has_boolean_levels=True)
FORMULAIC = Dialect(
    Grammar(frozenset({"^", "%in%"})),
    {
        **_SHARED,
        "contr": _Namespace(
            {
                "treatment": _CodingClass("base"),
                **dict.fromkeys(("sum", "helmert", "poly", "diff", "SAS"), _CodingClass()),
            }
        ),
        "scale": _basis("scale", "center scale ddof"),
        "standardize": _STANDARDIZE,
        "cs": _basis("cr", _CUBIC),
    },
)
FIXEST = Dialect(
    Grammar(FORMULAIC.grammar.operators | {"|"}),
    {
        **FORMULAIC.names,
        "i": formula_function(Signature("data var2", consulted="data var2 ref ref2 bin bin2"), _interaction),
    },
    group_roles=(Role.ABSORBED, Role.WITHOUT_SINGLETONS),
)
FORMULAE = Dialect(
    Grammar(frozenset({"|"}), sorts_factors=False),
    {
        **_SHARED,
        "T": formula_function(_takes("data ref levels"), _treatment),
        "S": formula_function(
            _takes("data omit levels"), lambda arguments: _coded(arguments, _Coding(is_recoded=True))
        ),
        "bs": _basis("bs", "df knots degree intercept lower_bound upper_bound", {"intercept": "include_intercept"}),
        "offset": formula_function(_takes("x"), lambda arguments: Offset(as_state(arguments.raw("x"), arguments.call))),
    },
    group_roles=(Role.RANDOM_INTERCEPTS,),
)
