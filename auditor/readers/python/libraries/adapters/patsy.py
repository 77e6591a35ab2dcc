"""patsy, called by itself."""

from auditor.model.lineage import Unreadable
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.formulas import PATSY
from auditor.readers.python.libraries.matrices import Matrix, matrices
from auditor.readers.python.libraries.signature import Arguments, Signature

_BY_FORMULA = Signature(
    "formula_like data eval_env NA_action return_type", consulted="formula_like data NA_action return_type eval_env"
)
_BY_DESIGN = Signature(
    "design_infos data NA_action return_type dtype",
    consulted="design_infos data NA_action return_type",
    harmless="dtype",
)


def _matrices(source: Value, given: Arguments) -> list[Matrix]:
    if given.setting("NA_action", "drop") not in ("drop", "raise") or given.setting("eval_env", 0) != 0:
        raise Unreadable("finds its gaps or its names in a way that is not read")
    as_arrays = given.setting("return_type") != "dataframe"
    return matrices(source, given.raw("data"), PATSY, given.call, as_arrays=as_arrays)


def _from_formula(call: Call) -> Value:
    given = _BY_FORMULA.checked(call)
    made = _matrices(given.get("formula_like"), given)
    return made[-1] if call.last_name == "dmatrix" else tuple(made)


def _from_designs(call: Call) -> Value:
    given = _BY_DESIGN.checked(call)
    return [_matrices(design, given)[0] for design in ops.elements(given.get("design_infos"), call)]


ADAPTER = Adapter(
    helpers={"dmatrices": _from_formula, "dmatrix": _from_formula, "build_design_matrices": _from_designs},
    harmless="bs cr cc contrasts",
)
