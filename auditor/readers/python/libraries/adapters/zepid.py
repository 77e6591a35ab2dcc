"""zEpid. Its estimators take a table and the names of two columns, and then the right side of each model's formula."""

from dataclasses import replace

from auditor.model.lineage import Unreadable, coarse
from auditor.model.recipe import blocked
from auditor.model.spec import ModelSpec, Role, Traits
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import record_fit
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.libraries import meanings, propensity
from auditor.readers.python.libraries.adapter import Adapter
from auditor.readers.python.libraries.estimators import nuisance_learner
from auditor.readers.python.libraries.formulas import PATSY, FormulaReader
from auditor.readers.python.libraries.predictions import predictions
from auditor.readers.python.libraries.procedures import CONSTRUCTOR, Procedure, ProcedureClass
from auditor.readers.python.libraries.signature import Arguments, FitData, Meaning, Reach, Signature, meaning


@meaning(Reach.TERMS)
def _complete_rows(spec: ModelSpec, table: Value, arguments: Arguments) -> ModelSpec:
    """Every estimator drops the rows with a gap in any column, whether or not a model uses it."""
    call = arguments.call
    arguments.data.table = as_state(ops.call_method(Frame(as_state(table, call)), "dropna", call.given()), call)
    return spec


def _with_formula(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
    reader = FormulaReader(text, PATSY, arguments, one_sided=True)
    return reader.with_right_side(replace(spec, terms=(), has_formula=True))


@meaning(Reach.TERMS)
def _outcome_model(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
    spec = _with_formula(spec, text, arguments)
    used = {name for column in spec.factors for name in propensity.sources(column)}
    if not all(propensity.sources(each) <= used for each in spec.columns(Role.TREATMENTS)):
        raise Unreadable("leaves the exposure out of its model of the outcome")
    return spec


@meaning(Reach.TERMS)
def _exposure_model(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
    return replace(spec, propensity=_with_formula(propensity.model_of_treatment(spec), text, arguments))


@meaning(Reach.TERMS)
def _numerator(spec: ModelSpec, text: Value, arguments: Arguments) -> ModelSpec:
    """The weights do not balance what their numerator holds."""
    assert spec.propensity is not None
    unbalanced = {name for each in _with_formula(spec, text, arguments).factors for name in propensity.sources(each)}
    if not unbalanced:
        return spec
    kept = [each for each in spec.propensity.factors if unbalanced.isdisjoint(propensity.sources(each))]
    structural = arguments.data.steps.get("marginal_structural_model")
    kept += _with_formula(spec, structural.raw("model"), structural).factors if structural else ()
    return replace(spec, propensity=propensity.adjusting_only(spec.propensity, kept))


@meaning(Reach.ROWS)
def _no_assumed_confounding(spec: ModelSpec, alpha: Value, arguments: Arguments) -> ModelSpec:
    if not meanings.is_zero(alpha):
        raise Unreadable("assumes an amount of hidden confounding")
    return spec


def _scores(weighting: Procedure, at: Call) -> Value:
    """The weights' own model becomes a fit of the script's once the script takes them for its own use."""
    made = weighting.step(CONSTRUCTOR)
    step = weighting.step("regression_models" if weighting.kept("regression_models") else "treatment_model")
    table = as_state(made.raw("df"), at)
    given = replace(step, data=FitData(table))
    spec = ModelSpec(step.call.site, weighting.name).with_role(Role.TREATMENTS, given.column(made.get("treatment")))
    model = _DENOMINATOR.apply(spec, given)
    if doubt := weighting.doubt or model.unknown or _IPTW.signature.unlisted(made):
        raise Unreadable(doubt)
    assert model.propensity is not None
    identity = weighting.state.setdefault(f"identity of {id(step)}", object())
    fit = record_fit(replace(model.propensity, identity=identity), step.call, revises=True)
    return predictions(fit, table, at, keeps_labels=True)


def _weights(weighting: Procedure, at: Call) -> Value:
    made = weighting.step(CONSTRUCTOR)
    treatment = ops.item(made.raw("df"), made.get("treatment"), at)
    return propensity.balancing_weights(
        treatment, _scores(weighting, at), at, made.setting("standardize", "population")
    )


_SPLINE = Signature(
    "df var n_knots knots term restricted", consulted="df var n_knots restricted", harmless="knots term"
)


def _spline(call: Call) -> Frame:
    """Each column is zero below its knot, so it keeps only a part of the variable. The values are not replayed."""
    given = _SPLINE.checked(call)
    series = as_state(given.raw("df"), call).column(given.setting("var"), call.site)
    count = given.setting("n_knots", 3) - bool(given.setting("restricted"))
    part = series.only._replace(lineage=coarse([series.only.lineage]))
    columns = {f"spline{number}": part for number in range(count)}
    return Frame(series.then(blocked(call.site), columns=columns, series=False))


_STANDARDIZE = meanings.estimand_by({"exposed": "att", "unexposed": "atu"})


def _constructor(positional: str, harmless: str = "") -> Signature:
    exposure = positional.split()[0]
    aims = {"standardize": _STANDARDIZE} if "standardize" in positional else {}
    return Signature(
        f"df {positional}",
        {"df": _complete_rows, "outcome": meanings.response, exposure: meanings.treatments, **aims},
        harmless=f"{positional} {harmless}",
        weights=meanings.weights,
    )


def _formula(positional: str, meant: Meaning, **others: Meaning) -> Signature:
    """A method whose first argument is a model. The rest set bounds, distributions and what is printed."""
    first = positional.split()[0]
    learners = {name: nuisance_learner for name in ("custom_model", "estimator") if name in positional}
    return Signature(positional, {first: meant, **learners, **others}, harmless=f"{positional} print_results")


def _settings(positional: str = "") -> Signature:
    return Signature(positional, harmless=positional)


_DIAGNOSTICS = "run_diagnostics positivity standardized_mean_differences"
_LINEAR = Traits(linear=True)
_BY_RATIO = "model_denominator model_numerator stabilized bound print_results"
_DENOMINATOR = _formula(_BY_RATIO, _exposure_model, model_numerator=_numerator)
# Weights for a missing outcome change who the rows stand for, and adjust for nothing.
_MISSING, _MISSING_BY_LEARNER = _settings(_BY_RATIO), _settings("model custom_model bound print_results")

_IPTW = ProcedureClass(
    _constructor("treatment outcome weights standardize", "stabilized"),
    {"fit": _settings("continuous_distribution")},
    {
        "treatment_model": _DENOMINATOR,
        # Its name before release 0.8.
        "regression_models": _DENOMINATOR,
        "missing_model": _MISSING,
        "marginal_structural_model": _formula("model", _outcome_model),
    },
    _LINEAR,
    attributes={"iptw": _weights, "Weight": _weights, "ProbabilityDenominator": _scores},
    harmless=f"{_DIAGNOSTICS} standardized_difference",
)


def _doubly_robust(constructor: str, exposure: str, outcome: str, fit: str = "") -> ProcedureClass:
    steps = {
        "exposure_model": _formula(exposure, _exposure_model),
        "missing_model": _MISSING_BY_LEARNER,
        "outcome_model": _formula(outcome, _outcome_model),
    }
    signature = _constructor(f"exposure outcome {constructor}", "measure")
    return ProcedureClass(signature, {"fit": _settings(fit)}, steps, harmless=_DIAGNOSTICS)


_WITH_LEARNER = "model custom_model bound print_results"
_CROSS_FITTED = "covariates estimator bound", "covariates estimator", "n_splits n_partitions method random_state"

ADAPTER = Adapter(
    fits={
        "IPTW": _IPTW,
        "StochasticIPTW": ProcedureClass(
            _constructor("treatment outcome weights"),
            {"fit": _settings("p conditional")},
            {"treatment_model": _formula("model print_results", _exposure_model)},
            _LINEAR,
        ),
        "TimeFixedGFormula": ProcedureClass(
            _constructor("exposure outcome exposure_type outcome_type standardize weights"),
            {
                "fit": _settings("treatment predict_missing"),
                "fit_stochastic": _settings("p conditional samples predict_missing seed"),
            },
            {"outcome_model": _formula("model print_results", _outcome_model)},
            _LINEAR,
            harmless=_DIAGNOSTICS,
        ),
        "AIPTW": _doubly_robust(
            "weights alpha", _WITH_LEARNER, "model custom_model continuous_distribution print_results"
        ),
        "TMLE": _doubly_robust("alpha continuous_bound", _WITH_LEARNER, f"{_WITH_LEARNER} continuous_distribution"),
        "StochasticTMLE": _doubly_robust(
            "alpha continuous_bound verbose",
            "model custom_model bound",
            "model custom_model bound continuous_distribution",
            "p conditional samples seed",
        ),
        **dict.fromkeys(("SingleCrossfitAIPTW", "DoubleCrossfitAIPTW"), _doubly_robust("alpha", *_CROSS_FITTED)),
        **dict.fromkeys(
            ("SingleCrossfitTMLE", "DoubleCrossfitTMLE"), _doubly_robust("alpha continuous_bound", *_CROSS_FITTED)
        ),
        "GEstimationSNM": ProcedureClass(
            _constructor("exposure outcome weights"),
            {
                "fit": Signature(
                    "solver starting_value alpha_value tolerance verbose_solver maxiter",
                    harmless="solver starting_value tolerance verbose_solver maxiter",
                    alpha_value=_no_assumed_confounding,
                )
            },
            {
                "exposure_model": _formula("model print_results", _exposure_model),
                "missing_model": _MISSING,
                "structural_nested_model": _formula("model", _outcome_model),
            },
            _LINEAR,
            estimand=None,
        ),
    },
    helpers={"spline": _spline},
    harmless="""datasets graphics calc sensitivity_analysis superlearner causalgraph table1_generator
        create_spline_transform RiskRatio RiskDifference OddsRatio NNT IncidenceRateRatio IncidenceRateDifference
        Sensitivity Specificity Diagnostics""",
)
