"""statsmodels' `TreatmentEffect`, which is made of a model of the outcome and one of the treatment."""

from dataclasses import replace

from auditor.model.lineage import Unreadable
from auditor.model.spec import ModelSpec, Role, Traits
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import meanings, propensity
from auditor.readers.python.libraries.models import Model
from auditor.readers.python.libraries.procedures import CONSTRUCTOR, ProcedureClass
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning


@meaning(Reach.TERMS)
def _model_of_each_arm(spec: ModelSpec, model: Value, arguments: Arguments) -> ModelSpec:
    """Only its matrices are kept. Each arm is fitted to them anew, with no weights or offsets."""
    if not isinstance(arguments.call.known(model), Model):
        raise Unreadable("is given a model of the outcome that is not read")
    assert isinstance(model, Model)
    if model.spec.unknown:
        raise Unreadable(model.spec.unknown)
    terms = tuple(term for term in model.spec.terms if term[0] not in model.spec.columns(Role.OFFSETS))
    arguments.data.response = model.arguments.data.response
    return replace(spec, response=model.spec.response, terms=terms, intercept=model.spec.intercept)


def _by_method(spec: ModelSpec, arguments: Arguments) -> ModelSpec:
    """`ra` uses only the model of the outcome, and `ipw` only that of the treatment."""
    if arguments.call.name == "ra":
        return spec
    selection = arguments.data.steps[CONSTRUCTOR].get("results_select")
    if not isinstance(selection, Model):
        raise Unreadable("is given a model of the treatment that is not read")
    spec = propensity.with_propensity(spec, selection.spec)
    return propensity.treatments_alone(spec) if arguments.call.name == "ipw" else spec


_GROUPS = meanings.estimand_by({1: "att", "treated": "att", 0: "atu", "untreated": "atu", "control": "atu"})


@meaning(Reach.ROWS)
def _effect_group(spec: ModelSpec, group: Value, arguments: Arguments) -> ModelSpec:
    return (_GROUPS if isinstance(group, str | int) else meanings.weights).effect(spec, group, arguments)


_FOR_A_GROUP = Signature("return_results effect_group disp", harmless="return_results disp", effect_group=_effect_group)
TREATMENT_EFFECT = ProcedureClass(
    Signature(
        "model treatment results_select _cov_type",
        harmless="_cov_type",
        consulted="results_select",
        model=_model_of_each_arm,
        treatment=meanings.treatments,
    ),
    {
        **dict.fromkeys(("ipw", "ra", "ipw_ra"), _FOR_A_GROUP),
        **dict.fromkeys(("aipw", "aipw_wls"), Signature("return_results disp", harmless="return_results disp")),
    },
    traits=Traits(linear=True),
    finish=_by_method,
)
