"""formulaic, called by itself."""

from dataclasses import dataclass

from auditor.model.lineage import Unreadable
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.formulas import FORMULAIC
from auditor.readers.python.libraries.matrices import Matrix, matrices
from auditor.readers.python.libraries.signature import Signature

_MODEL_MATRIX = Signature("spec data", consulted="spec data context output na_action")


class _Sides(tuple[Matrix, ...]):
    """The matrices of a formula with two sides."""


@dataclass(frozen=True)
class _Formula:
    text: Value


def _model_matrix(call: Call) -> Value:
    given = _MODEL_MATRIX.checked(call)
    if given.setting("na_action", "drop") not in ("drop", "raise") or given.setting("context", 0) != 0:
        raise Unreadable("finds its gaps or its names in a way that is not read")
    source = given.get("spec")
    source = source.design if isinstance(source, Matrix) else source.text if isinstance(source, _Formula) else source
    as_arrays = given.setting("output", "pandas") != "pandas"
    made = matrices(source, given.raw("data"), FORMULAIC, call, as_arrays=as_arrays)
    return made[0] if len(made) == 1 else _Sides(made)


def _new_formula(call: Call) -> _Formula:
    if len(call.args) != 1 or call.kwargs:
        raise call.not_understood()
    return _Formula(call.raw(0))


@ops.call_method.register
def _formula_method(formula: _Formula, name: str, call: Call) -> Value:
    if name != "get_model_matrix":
        raise call.not_understood()
    return _model_matrix(call.given(formula, *call.args, **call.kwargs))


@ops.attribute.register
def _side(sides: _Sides, name: str, at: Call) -> Value:
    return sides[("lhs", "rhs").index(name)]


ADAPTER = Adapter(helpers={"model_matrix": _model_matrix, "Formula": _new_formula})
