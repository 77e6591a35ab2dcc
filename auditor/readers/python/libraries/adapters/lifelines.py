"""lifelines. With no formula, a regression has every column of its table that has no other part."""

from dataclasses import replace

from auditor.model.spec import ModelSpec, Traits
from auditor.readers.python.interpreter.values import Output, Value, names_in
from auditor.readers.python.libraries import covariances, meanings
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.formulas import FORMULAIC, FormulaReader
from auditor.readers.python.libraries.procedures import CONSTRUCTOR, ProcedureClass
from auditor.readers.python.libraries.signature import Arguments, Reach, Signature, meaning

_OTHER_PARTS = ("duration_col", "event_col", "weights_col", "cluster_col", "entry_col", "strata")
_SOLVER = "show_progress initial_point robust timeline fit_options batch_mode step_size"


def _with_terms(spec: ModelSpec, arguments: Arguments) -> ModelSpec:
    assert arguments.data.table is not None
    strata = arguments.get("strata") or arguments.data.steps[CONSTRUCTOR].get("strata", [])
    spec = meanings.strata.effect(spec, strata, arguments)
    if (text := arguments.raw("formula")) is not None:
        reader = FormulaReader(text, FORMULAIC, arguments, one_sided=True)
        return replace(reader.with_right_side(spec), intercept=True, has_formula=True)
    taken = {name for part in _OTHER_PARTS for name in names_in(arguments.get(part))}.union(names_in(strata))
    others = [name for name in arguments.data.table.listed().columns if name not in taken]
    return meanings.terms.effect(spec, others, arguments)


@meaning(Reach.ROWS)
def _l1_share(spec: ModelSpec, share: Value, arguments: Arguments) -> ModelSpec:
    return (
        spec if meanings.is_zero(arguments.raw("penalizer", 0)) else meanings.l1_strength.effect(spec, share, arguments)
    )


@meaning(Reach.NUMBERS)
def _baseline(spec: ModelSpec, method: Value, arguments: Arguments) -> ModelSpec:
    """A spline or a piecewise baseline makes it a parametric model."""
    return spec if arguments.plain(method) == "breslow" else meanings.with_traits(spec, refittable=False)


@meaning(Reach.NUMBERS)
def _penalizer(spec: ModelSpec, strength: Value, arguments: Arguments) -> ModelSpec:
    if meanings.is_zero(strength):
        return spec
    return meanings.with_traits(spec, refittable=False, ridge=replace(meanings.ridge_of(strength), per_row=True))


_COX = Traits(linear=True, refittable=True, censored=True, ties="efron")


def _regression(positional: str, fit: str, traits: Traits) -> ProcedureClass:
    options = {"baseline_estimation_method": _baseline} if traits.ties else {}
    return ProcedureClass(
        Signature(
            positional, options, consulted="strata", harmless=positional, penalizer=_penalizer, l1_ratio=_l1_share
        ),
        {
            "fit": Signature(
                f"df duration_col event_col {fit}",
                consulted="formula strata",
                harmless=f"ancillary fit_intercept {_SOLVER}",
                overall=covariances.proportional_hazards,
                df=meanings.table,
                duration_col=meanings.response,
                event_col=meanings.event,
                entry_col=meanings.entry,
                weights_col=meanings.weights,
                cluster_col=meanings.clusters,
            )
        },
        traits=traits,
        estimand=None,
        has_data=False,
        finish=_with_terms,
        harmless="""check_assumptions compute_residuals score log_likelihood_ratio_test predict_survival_function
            predict_median predict_expectation predict_percentile predict_partial_hazard predict_log_partial_hazard
            predict_cumulative_hazard predict_hazard""",
    )


ADAPTER = Adapter(
    fits={
        "CoxPHFitter": _regression(
            "baseline_estimation_method penalizer strata l1_ratio n_baseline_knots knots breakpoints alpha",
            "show_progress initial_point strata weights_col cluster_col robust batch_mode timeline formula entry_col",
            _COX,
        ),
        **dict.fromkeys(
            ("WeibullAFTFitter", "LogNormalAFTFitter", "LogLogisticAFTFitter"),
            _regression(
                "alpha penalizer l1_ratio fit_intercept model_ancillary",
                "ancillary fit_intercept show_progress",
                Traits(linear=True, censored=True),
            ),
        ),
    },
    helpers=dict.fromkeys(("KaplanMeierFitter", "NelsonAalenFitter", "AalenJohansenFitter"), lambda call: Output()),
    harmless="datasets plotting statistics utils calibration",
)
