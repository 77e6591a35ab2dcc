"""causalinference. Every estimate of a `CausalModel` adjusts for all of `X`, unless it is told `adj=0`."""

from auditor.model.lineage import Unreadable
from auditor.model.spec import Column, ModelSpec, Traits
from auditor.readers.python.interpreter.values import Value, contents
from auditor.readers.python.libraries import meanings, propensity
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.procedures import ProcedureClass
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning


def _in_score(spec: ModelSpec, steps: dict[str, Arguments]) -> list[Column]:
    """The covariates that the propensity score is sure to have. A stepwise search is free to drop the others."""
    columns = propensity.covariates(spec)
    if search := steps.get("est_propensity_s"):
        chosen = search.setting("lin_B", [])
    else:
        chosen = steps["est_propensity"].setting("lin", "all")
    return columns if chosen == "all" else [columns[each] for each in contents(chosen) if isinstance(each, int)]


def _without_regression(spec: ModelSpec, arguments: Arguments) -> ModelSpec:
    steps = arguments.data.steps
    if arguments.call.name == "est_via_ols" and arguments.setting("adj", 2) < 2:
        spec = meanings.with_traits(spec, estimand=None)
    if arguments.setting("adj", 1) != 0:
        return spec
    if arguments.call.name == "est_via_blocking":
        return propensity.adjusting_only(spec, _in_score(spec, steps))
    # Trimming selects on the covariates, which then do their harm and no good.
    is_trimmed = steps.keys() & {"trim", "trim_s"}
    return propensity.adjusting_only(spec, ()) if is_trimmed else propensity.treatments_alone(spec)


@meaning(Reach.ROWS)
def _distance(spec: ModelSpec, weights: Value, arguments: Arguments) -> ModelSpec:
    if not isinstance(weights, str):
        raise Unreadable("weights the covariates' distances, which may take one out")
    return spec


ADAPTER = Adapter(
    fits={
        "CausalModel": ProcedureClass(
            Signature("Y D X", Y=meanings.response, D=meanings.treatments, X=meanings.terms),
            {
                **dict.fromkeys(("est_via_ols", "est_via_blocking"), Signature("adj", consulted="adj")),
                "est_via_weighting": Signature(),
                "est_via_matching": Signature(
                    "weights matches bias_adj", harmless="matches bias_adj", weights=_distance
                ),
            },
            {
                "est_propensity": Signature("lin qua", consulted="lin", harmless="qua"),
                "est_propensity_s": Signature("lin_B C_lin C_qua", consulted="lin_B", harmless="C_lin C_qua"),
                **dict.fromkeys(("trim", "trim_s"), Signature()),
            },
            Traits(linear=True),
            finish=_without_regression,
            harmless="stratify stratify_s reset cutoff blocks",
        )
    },
    harmless="utils",
)
