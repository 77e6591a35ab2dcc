"""Least squares by matrix algebra: `lstsq(X, y)`, `solve(X.T @ X, X.T @ y)`, `inv(X.T @ X) @ X.T @ y` and the like."""

import ast
from dataclasses import KW_ONLY, replace

from auditor.model.lineage import Derived, Unknown
from auditor.model.recipe import Step
from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.frames.frame import Frame, Statistic
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.external_calls import unknown_fit
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import MISSING, Value
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.adapter import if_given_data
from auditor.readers.python.libraries.models import Model, ModelClass, fitted_quantity
from auditor.readers.python.libraries.predictions import predictions
from auditor.readers.python.libraries.signature import Signature
from auditor.records import record

_LEAST_SQUARES = ModelClass(
    Signature("a b rcond", harmless="rcond cond check_finite lapack_driver", b=meanings.response, a=meanings.terms),
    Traits("gaussian", linear=True, refittable=True),
    is_fitted=True,
    name="least squares",
)


@record
class Coefficients(Statistic):
    """What a fit gives. Times a matrix, they are its predictions."""

    _: KW_ONLY
    model: Model
    as_made: Step
    """Their recipe, which a part of them or a function of them does not share."""


@record
class Inverse(Unknown):
    """The inverse of `X.T @ X`, on its way to being multiplied by `X.T` and then by an outcome."""

    _: KW_ONLY
    design: FrameState
    lacks_transpose: bool
    unread: ModelSpec | None
    """The fit that is reported if it never gets there."""


def lstsq(call: Call) -> Value:
    """The coefficients, with the sum of squares, the rank and the singular values."""
    return _fit(call), *(fitted_quantity(call) for _ in range(3))


def inverse(call: Call) -> Value:
    """`inv` or `pinv`. Of a matrix that has been fitted, it is for the coefficients' covariance."""
    matrix = call.raw(0, "a")
    if not (isinstance(matrix, Frame) and matrix.state.origin):
        return if_given_data(unknown_fit)(call)
    design = _design_in(matrix.state)
    # In a loop, `pinv(X)` projects each of a table's columns, and an estimate from them all takes minutes to judge.
    is_of_design = call.last_name == "pinv" and not (matrix.state.logic or matrix.state.series or call.evaluator.turns)
    if design is None and not is_of_design:
        return unknown_fit(call)
    is_fitted = design and any(_is_fitted_on(each, design) for each in call.context.fits)
    unknown = call.unknown("comes from a fitted model") if is_fitted else unknown_fit(call)
    unread = None if is_fitted else call.context.fits[-1]
    return Inverse(
        unknown.reason, unknown.site, design=design or matrix.state, lacks_transpose=bool(design), unread=unread
    )


def solve(call: Call) -> Value:
    """`solve(a, b)` is `inv(a) @ b`."""
    return _times(inverse(call), call.raw(1, "b"), call)


def _fit(call: Call) -> Value:
    model, values = _LEAST_SQUARES(call), fitted_quantity(call)
    assert isinstance(model, Model)
    call.context.usage.consulted.add(model.spec.identity)
    return Coefficients(values.recipe, values.sources, scalar=False, model=model, as_made=values.recipe)


def _factors(state: FrameState) -> list[FrameState]:
    """The matrices whose product it is."""
    if state.logic and state.logic[0] == "matmul":
        return [each for part in state.logic[1] for each in _factors(part)]
    return [state]


def _is_transpose(state: FrameState, original: FrameState) -> bool:
    match state.made_at and state.made_at.node:
        case ast.Attribute(attr="T") | ast.Call(func=ast.Attribute(attr="transpose"), keywords=[]):
            return state.earlier is original
    return False


def _design_in(product: FrameState) -> FrameState | None:
    """The `X` of `X.T @ X`."""
    match _factors(product):
        case [left, right] if _is_transpose(left, right):
            return right
    return None


def _is_fitted_on(fit: ModelSpec, design: FrameState) -> bool:
    return bool(fit.factors) and all(each.recipe.args[:1] == (design.recipe,) for each in fit.factors)


def _is_one_column(state: FrameState) -> bool:
    """What a step that is not understood makes of a column may be a matrix, as `diag` makes one."""
    lineages = [each.lineage for each in state.columns.values()]
    return len(lineages) == 1 and not (isinstance(lineages[0], Derived) and lineages[0].unknown)


def _times(left: Value, right: Value, at: Call) -> Value:
    if not isinstance(left, Inverse):
        return left
    factors = _factors(right.state) if isinstance(right, Frame) else []
    if left.lacks_transpose:
        if not (factors and _is_transpose(factors.pop(0), left.design)):
            return left.passed_on()
        if not factors:
            return replace(left, lacks_transpose=False)
    if len(factors) != 1 or not _is_one_column(factors[0]):
        return left.passed_on()
    if left.unread in at.context.fits:
        at.context.fits.remove(left.unread)
    return _fit(at.given(Frame(left.design), Frame(factors[0])))


@ops.operate.register
def _multiply(value: Inverse, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    return _times(value, operands[1], at) if name == "matmul" and value is operands[0] else MISSING


@ops.call_method.register
def _dot(value: Inverse, name: str, call: Call) -> Value:
    if name == "dot":
        return apply_operator("matmul", (value, *call.args), call)
    return ops.call_method(value.passed_on(), name, call)


@ops.operate.register
def _predict(value: Coefficients, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    rows, design = operands[0], value.model.arguments.raw("a")
    is_whole = name == "matmul" and value.recipe is value.as_made
    if is_whole and isinstance(rows, Frame) and isinstance(design, Frame) and not rows.state.logic:
        return predictions(value.model.spec, rows.state, at, keeps_labels=True, fitted_on=design.state)
    return ops.operate.dispatch(Statistic)(value, name, operands, at)
