"""statsmodels. Its constructors take any keyword, and drop without a word those that they do not use."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from auditor.model.lineage import Derived, Kind, Unreadable
from auditor.model.recipe import step
from auditor.model.spec import Likelihood, ModelSpec, Role, Term, Traits
from auditor.readers.python.frames.frame import Frame, as_state
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.interpreter.operations import Call, Handler
from auditor.readers.python.interpreter.values import Library, Output, Value
from auditor.readers.python.libraries import covariances, meanings
from auditor.readers.python.libraries.adapter import Adapter, deferred, unlisted_call
from auditor.readers.python.libraries.columns import fingerprint, with_constant
from auditor.readers.python.libraries.formulas import PATSY, FormulaReader, formula, with_random_slopes
from auditor.readers.python.libraries.meanings import is_zero, with_terms, with_traits, with_weights
from auditor.readers.python.libraries.models import Model, ModelClass
from auditor.readers.python.libraries.predictions import Form
from auditor.readers.python.libraries.signature import Arguments, Meaning, Reach, Signature, meaning, unread
from auditor.records import record
from auditor.stats.families import Family

# Each family, the regression nearest to it, its usual link, and the name of its further parameter.
_FAMILIES: dict[str, tuple[Family, str, str]] = {
    "Gaussian": ("gaussian", "Identity", ""),
    "Binomial": ("binomial", "Logit", ""),
    "Poisson": ("poisson", "Log", ""),
    "Gamma": ("poisson", "InversePower", ""),
    "InverseGaussian": ("poisson", "InverseSquared", ""),
    "NegativeBinomial": ("poisson", "Log", "alpha"),
    "Tweedie": ("poisson", "Log", "var_power"),
}
_LINKS = {name.lower(): name for name in ("Identity", "Logit", "Log", "Probit", "CLogLog", "LogLog", "InversePower")}


@record
class _GlmFamily:
    nearest: Family
    is_known: bool
    likelihood: Likelihood | None
    """None if the nearest regression is this very model."""


def _new_family(call: Call) -> _GlmFamily:
    nearest, usual_link, parameter = _FAMILIES[call.last_name]
    given, value = call.raw(0, "link"), call.raw(1, parameter) if parameter else None
    name = given.name.rpartition(".")[2].lower() if isinstance(given, Library) else ""
    link = usual_link if given is None else _LINKS.get(name)
    if link is None or not isinstance(value, int | float | None):
        return _GlmFamily(nearest, is_known=False, likelihood=None)
    is_exact = call.last_name.lower() == nearest and link == usual_link
    likelihood = Likelihood("GLM", link, call.last_name, () if value is None else ((parameter, value),))
    return _GlmFamily(nearest, is_known=True, likelihood=None if is_exact else likelihood)


def _new_link(call: Call) -> Library:
    return Library(call.name)


@meaning(Reach.NUMBERS)
def _family(spec: ModelSpec, family: Value, arguments: Arguments) -> ModelSpec:
    if not isinstance(family, _GlmFamily):
        return with_traits(spec, family=None, refittable=False)
    return with_traits(
        spec,
        family=family.nearest,
        refittable=spec.traits.refittable and family.is_known,
        likelihood=family.likelihood,
        first_level_is_event=family.nearest == "binomial" and "formula" in arguments.values,
    )


@meaning(Reach.NUMBERS)
def _ties(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    return with_traits(spec, ties=arguments.plain(name).lower())


@meaning(Reach.NUMBERS)
def _variance_form(spec: ModelSpec, name: Value, arguments: Arguments) -> ModelSpec:
    options = (("loglike_method", arguments.plain(name)),)
    return with_traits(spec, likelihood=Likelihood("NegativeBinomial", "Log", options=options))


@meaning(Reach.ROWS)
def _subset(spec: ModelSpec, rows: Value, arguments: Arguments) -> ModelSpec:
    assert arguments.data.table is not None
    arguments.data.table = choose_rows(arguments.data.table, rows, "loc", arguments.call)
    return spec


@meaning(Reach.TERMS)
def _drop_cols(spec: ModelSpec, names: Any, arguments: Arguments) -> ModelSpec:
    """These are columns of the design matrix, in which only a term of plain numbers goes by its own name."""
    names = set(arguments.plain(names))

    def label(term: Term) -> str:
        return ":".join(column.name for column in term)

    def has_levels(term: Term) -> bool:
        return any(
            each.has_levels or (each.origin and each.origin.shows(step("has_levels", each.recipe))) for each in term
        )

    if not names <= {"Intercept", *map(label, spec.terms)}:
        raise Unreadable("drops a column of the design matrix that is not a whole term")
    kept = tuple(term for term in spec.terms if label(term) not in names or has_levels(term))
    return replace(spec, terms=kept, intercept=spec.intercept and "Intercept" not in names)


@meaning(Reach.ROWS)
def _error_variances(spec: ModelSpec, sigma: Value, arguments: Arguments) -> ModelSpec:
    if isinstance(sigma, int | float):
        return spec
    column = arguments.column(sigma)
    inverse = Derived(Kind.ONE_TO_ONE, (column.lineage,))
    return with_weights(spec, replace(column, lineage=inverse, recipe=step("operator.truediv", 1, column.recipe)))


@meaning(Reach.TERMS)
def _first_stage(spec: ModelSpec, matrix: Value, arguments: Arguments) -> ModelSpec:
    """It holds the instruments and the exogenous terms. If it holds every term, the fit is plain least squares."""
    first_stage = {fingerprint(column): column for column in arguments.columns(matrix)}
    second_stage = {fingerprint(column): column for column in spec.factors}
    endogenous = [column for key, column in second_stage.items() if key not in first_stage]
    instruments = [column for key, column in first_stage.items() if key not in second_stage]
    return (
        spec.with_role(Role.ENDOGENOUS, *endogenous).with_role(Role.INSTRUMENTS, *instruments) if endogenous else spec
    )


@meaning(Reach.TERMS)
def _random_groups(spec: ModelSpec, groups: Value, arguments: Arguments) -> ModelSpec:
    """The groups have a random intercept, unless the random effects are spelled out without one."""
    if (slopes := arguments.raw("re_formula")) is not None:
        has_intercept = FormulaReader(slopes, PATSY, arguments, one_sided=True).formula.intercept
    elif (slopes := arguments.raw("exog_re")) is not None:
        has_intercept = any(column.name == "const" for column in arguments.columns(slopes))
    else:
        has_intercept = arguments.raw("vc_formula") is None
    columns = arguments.columns(groups, categorical=True)
    return with_terms(spec, columns if has_intercept else (), Role.RANDOM_INTERCEPTS).with_role(Role.CLUSTERS, *columns)


@meaning(Reach.TERMS)
def _random_formulas(spec: ModelSpec, formulas: Value, arguments: Arguments) -> ModelSpec:
    """A category among the random effects is a further set of random intercepts."""
    for text in formulas.values() if isinstance(formulas, Mapping) else [formulas]:
        reader = FormulaReader(text, PATSY, arguments, one_sided=True)
        terms = reader.terms(reader.formula.terms)
        intercepts = [term for term in terms if isinstance(formulas, Mapping) and all(each.has_levels for each in term)]
        groups = (*spec.columns(Role.RANDOM_INTERCEPTS), *(column for term in intercepts for column in term))
        spec = spec.with_role(Role.RANDOM_INTERCEPTS, *groups)
        spec = with_random_slopes(replace(spec, terms=(*spec.terms, *intercepts)), terms)
    return spec


@meaning(Reach.TERMS)
def _random_slopes(spec: ModelSpec, matrix: Value, arguments: Arguments) -> ModelSpec:
    return with_random_slopes(spec, [arguments.columns(matrix)])


@meaning(Reach.INTERVAL)
def _covariance_options(spec: ModelSpec, options: Any, arguments: Arguments) -> ModelSpec:
    groups = arguments.call.known(options).get("groups")
    is_clustered = groups is not None and arguments.setting("cov_type", "").lower() == "cluster"
    return meanings.clusters.effect(spec, groups, arguments) if is_clustered else spec


@meaning(Reach.ROWS)
def _elastic_net(spec: ModelSpec, alpha: Value, arguments: Arguments) -> ModelSpec:
    is_ridge = is_zero(arguments.raw("L1_wt")) and arguments.raw("method", "elastic_net") == "elastic_net"
    ridge = replace(meanings.ridge_of(alpha), per_row=True, has_intercept=True)
    if not isinstance(alpha, list | tuple):
        ridge = meanings.with_l1_share(ridge, arguments.raw("L1_wt", 1))
    elif ridge.highest < math.inf:
        ridge = replace(ridge, lowest=1, highest=1, by_column=tuple(alpha))
    return with_traits(
        spec, refittable=False, penalised=not (is_ridge or is_zero(alpha)), ridge=None if is_zero(alpha) else ridge
    )


_OPTIMISER = """start_params method maxiter full_output disp callback retall skip_hessian fargs tol gtol xtol ftol pgtol
    atol rtol maxfun niter factr m epsilon norm ridge_factor warn_convergence optim_hessian min_method wls_method
    attach_wls"""
_WEIGHTS = "weights freq_weights var_weights sample_weight"
# A class that has no use for one of these takes it all the same.
_SWALLOWED = f"{_WEIGHTS} offset exposure family groups cov_type cov_kwds"
_COVARIANCE = "cov_type use_t"


def _fit(positional: str, harmless: str = "", overall: Meaning | None = None, **meant: Meaning) -> Signature:
    harmless = f"{positional} {_OPTIMISER} {_COVARIANCE} {harmless}"
    return Signature(
        positional, meant, harmless=harmless, ignored=_WEIGHTS, overall=overall, cov_kwds=_covariance_options
    )


_CONSTRAINTS = unread(Reach.TERMS, "constrains the coefficients, which may take a feature out")
_PENALTY = "cnvrg_tol zero_tol refit opt_method profile_scale check_step"
_LEAST_SQUARES = {
    "fit": _fit("method cov_type cov_kwds use_t", overall=covariances.least_squares),
    "fit_regularized": _fit("method alpha L1_wt start_params profile_scale refit", _PENALTY, alpha=_elastic_net),
    "get_robustcov_results": Signature(
        "cov_type use_t",
        harmless=f"{_COVARIANCE} maxlags kernel use_correction df_correction time scale",
        otherwise=Reach.INTERVAL,
        overall=covariances.revised_least_squares,
        groups=meanings.clusters,
    ),
}
_LIKELIHOOD = {
    "fit": _fit("start_params method maxiter full_output disp callback", overall=covariances.likelihood),
    # This penalty is always L1, whatever `L1_wt` says.
    "fit_regularized": _fit(
        "start_params method maxiter full_output disp callback alpha trim_mode auto_trim_tol size_trim_tol qc_tol",
        "L1_wt acc qc_verbose",
        alpha=meanings.l1_strength,
    ),
    "fit_constrained": _fit("constraints start_params", constraints=_CONSTRAINTS),
}
_PENALISED = {"fit_regularized": _fit("method alpha start_params refit", f"{_PENALTY} L1_wt", alpha=_elastic_net)}
_GLM = {
    **_LIKELIHOOD,
    "fit": _fit(
        "start_params maxiter method tol scale cov_type cov_kwds use_t full_output disp max_start_irls",
        overall=covariances.likelihood,
    ),
    "fit_regularized": _fit("method alpha start_params refit opt_method", f"{_PENALTY} L1_wt", alpha=_elastic_net),
}
_NEGATIVE_BINOMIAL = {
    **_LIKELIHOOD,
    "fit": _fit(
        "start_params method maxiter full_output disp callback cov_type cov_kwds use_t optim_kwds_prelim",
        overall=covariances.likelihood,
    ),
}
_CONDITIONAL = {
    **_PENALISED,
    "fit": _fit("start_params method maxiter full_output disp fargs callback retall skip_hessian"),
}
_MIXED = {
    "fit": _fit(
        "start_params reml niter_sa do_cg fe_pen cov_pen free full_output method",
        fe_pen=unread(Reach.ROWS, "penalises the fixed effects in a way that is not read"),
        free=_CONSTRAINTS,
    ),
    "fit_regularized": _fit("start_params method alpha ceps ptol maxit", alpha=meanings.l1_strength),
}
_GEE = {
    **_LIKELIHOOD,
    "fit": _fit("maxiter ctol start_params params_niter first_dep_update cov_type ddof_scale scaling_factor scale"),
    "fit_regularized": _fit(
        "pen_wt scad_param maxiter ddof_scale update_assoc ctol ztol eps scale", pen_wt=meanings.l1_strength
    ),
}


def _model(
    names: str,
    traits: Traits,
    methods: Mapping[str, Signature],
    positional: str,
    *,
    in_formula: str = "formula data subset drop_cols",
    harmless: str = "",
    ignored: str = "",
    fitted_values: Form = Form.MEAN,
    intercept: bool = False,
    **options: Meaning,
) -> dict[str, Handler]:
    """A class, its `from_formula` and, if a second name is given, the formula function of that name."""
    name, *short = names.split()
    # The family decides whether two columns are one outcome.
    first = {"family": options.pop("family")} if "family" in options else {}
    harmless, ignored = f"missing hasconst check_rank eval_env {harmless}", f"{_SWALLOWED} {ignored}"
    matrix = {**first, "endog": meanings.response, "exog": meanings.terms, **options}
    rows = {"data": meanings.table} | ({} if "subset" in ignored.split() else {"subset": _subset})
    by_formula = {**first, **rows, "formula": formula(PATSY), "drop_cols": _drop_cols, **options}

    def reader(order: str, meant: Mapping[str, Meaning]) -> ModelClass:
        signature = Signature(order, meant, harmless=harmless, ignored=ignored)
        return ModelClass(
            signature,
            traits,
            methods,
            harmless_methods="loglike score hessian information",
            fitted_values=fitted_values,
            intercept=intercept,
        )

    from_formula = reader(in_formula, by_formula)
    return {
        name: reader(f"endog exog {positional}", matrix),
        **dict.fromkeys([f"{name}.from_formula", *short], from_formula),
    }


def _regression(family: Family | None, *, refittable: bool = False) -> Traits:
    return Traits(family, linear=True, refittable=refittable)


_OLS, _LINEAR, _COUNTS = _regression("gaussian", refittable=True), _regression("gaussian"), _regression("poisson")
_RATES: dict[str, Any] = {"offset": meanings.offset, "exposure": meanings.log_offset}


@meaning(Reach.TERMS)
def _second_equation(spec: ModelSpec, matrix: Value, arguments: Arguments) -> ModelSpec:
    """What only the model of the zeros has does its harm, and adjusts the counts for nothing."""
    return with_random_slopes(spec, [arguments.columns(matrix)])


def _counts(name: str, positional: str, **options: Any) -> dict[str, Handler]:
    fit = _fit("start_params method maxiter full_output disp callback", "use_transparams optim_kwds_prelim")
    return _model(name, _COUNTS, {**_LIKELIHOOD, "fit": fit}, positional, harmless="p inflation", **_RATES, **options)


@meaning(Reach.NUMBERS)
def _trend(spec: ModelSpec, trend: Value, arguments: Arguments) -> ModelSpec:
    return replace(spec, intercept=spec.intercept or "c" in arguments.plain(trend))


@meaning(Reach.NUMBERS)
def _order(spec: ModelSpec, order: Any, arguments: Arguments) -> ModelSpec:
    """Differencing takes a constant out."""
    return replace(spec, intercept=spec.intercept or arguments.plain(order)[1] > 0)


_TIME_SERIES = Signature(
    "endog exog order seasonal_order trend",
    harmless="""measurement_error mle_regression simple_differencing enforce_stationarity enforce_invertibility
        hamilton_representation concentrate_scale trend_offset use_exact_diffuse dates freq missing
        validate_specification validate_exog""",
    endog=meanings.response,
    exog=meanings.terms,
    trend=_trend,
    order=_order,
    seasonal_order=_order,
)
_STATE_SPACE = """start_params transformed includes_fixed return_params optim_score optim_complex_step flags low_memory
    method_kwargs gls gls_kwargs"""


def _series_with_terms(call: Call) -> Value:
    """A regression whose errors follow an ARIMA model. With no `exog`, it only forecasts."""
    if call.raw(1, "exog") is None:
        return Output()
    has_constant = call.last_name == "ARIMA" and call.raw(4, "trend") is None
    methods = {"fit": _fit("start_params", _STATE_SPACE)}
    return ModelClass(_TIME_SERIES, _LINEAR, methods, intercept=has_constant)(call)


_MODELS = {
    **_model("OLS ols", _OLS, _LEAST_SQUARES, "missing hasconst"),
    **_model(
        "WLS wls",
        _OLS,
        _LEAST_SQUARES,
        "weights missing hasconst",
        weights=meanings.weights,
    ),
    **_model("GLS gls", _OLS, _LEAST_SQUARES, "sigma missing hasconst", sigma=_error_variances),
    **_model(
        "GLSAR glsar",
        _LINEAR,
        {**_LEAST_SQUARES, "iterative_fit": _fit("maxiter rtol")},
        "rho missing hasconst",
        harmless="rho",
    ),
    **_model(
        "GLM glm",
        _OLS,
        _GLM,
        "family offset exposure freq_weights var_weights missing",
        family=_family,
        var_weights=meanings.weights,
        freq_weights=meanings.frequency_weights,
        **_RATES,
    ),
    **_model(
        "Logit logit",
        _regression("binomial", refittable=True),
        _LIKELIHOOD,
        "offset check_rank",
        fitted_values=Form.LINK,
        offset=meanings.offset,
    ),
    **_model(
        "Probit probit",
        Traits("binomial", linear=True, refittable=True, likelihood=Likelihood("Probit", "Probit")),
        _LIKELIHOOD,
        "offset check_rank",
        fitted_values=Form.LINK,
        offset=meanings.offset,
    ),
    **_model(
        "Poisson poisson",
        _regression("poisson", refittable=True),
        _LIKELIHOOD,
        "offset exposure missing check_rank",
        **_RATES,
    ),
    **_model(
        "NegativeBinomial negativebinomial",
        Traits("poisson", linear=True, refittable=True, likelihood=Likelihood("NegativeBinomial", "Log")),
        _NEGATIVE_BINOMIAL,
        "loglike_method offset exposure missing check_rank",
        loglike_method=_variance_form,
        **_RATES,
    ),
    **_counts("NegativeBinomialP", "p offset exposure missing check_rank"),
    **_counts("GeneralizedPoisson", "p offset exposure missing check_rank"),
    **_counts("ZeroInflatedPoisson", "exog_infl offset exposure inflation missing", exog_infl=_second_equation),
    **_counts(
        "ZeroInflatedNegativeBinomialP", "exog_infl offset exposure inflation p missing", exog_infl=_second_equation
    ),
    **_model(
        "BetaModel",
        _LINEAR,
        {"fit": _fit("start_params maxiter disp method")},
        "exog_precision link link_precision",
        in_formula="formula data exog_precision_formula",
        harmless="exog_precision exog_precision_formula link link_precision",
    ),
    **dict.fromkeys(("SARIMAX", "ARIMA"), _series_with_terms),
    **_model("MNLogit mnlogit", _regression(None), _LIKELIHOOD, "check_rank"),
    **_model(
        "OrderedModel",
        _regression(None),
        {"fit": _fit("start_params method maxiter full_output disp callback retall")},
        "offset distr",
        harmless="distr",
        intercept=True,
        offset=meanings.offset,
    ),
    **_model(
        "ConditionalLogit conditional_logit",
        _regression("binomial"),
        _CONDITIONAL,
        "missing",
        groups=meanings.strata,
        offset=meanings.offset,
    ),
    **_model(
        "ConditionalPoisson conditional_poisson",
        _COUNTS,
        _CONDITIONAL,
        "missing",
        groups=meanings.strata,
        offset=meanings.offset,
    ),
    **_model(
        "RLM rlm",
        _LINEAR,
        {"fit": _fit("maxiter tol scale_est cov update_scale conv start_params start_scale")},
        "M missing",
        harmless="M",
    ),
    **_model(
        "QuantReg quantreg",
        replace(_LINEAR, is_of_quantile=True),
        {"fit": _fit("q vcov kernel bandwidth max_iter p_tol")},
        "",
    ),
    **_model(
        "MixedLM mixedlm",
        _LINEAR,
        _MIXED,
        "groups exog_re exog_vc use_sqrt missing",
        in_formula="formula data re_formula vc_formula subset use_sparse missing",
        harmless="use_sqrt use_sparse",
        ignored="subset",
        groups=_random_groups,
        re_formula=_random_formulas,
        vc_formula=_random_formulas,
        exog_re=_random_slopes,
        exog_vc=unread(Reach.TERMS, "has variance components that are not read; give them as vc_formula"),
    ),
    **_model(
        "GEE gee",
        _LINEAR,
        _GEE,
        "groups time family cov_struct missing offset exposure dep_data constraint update_dep weights",
        in_formula="formula groups data subset time offset exposure",
        harmless="time cov_struct dep_data update_dep",
        family=_family,
        groups=meanings.clusters,
        weights=meanings.weights,
        constraint=_CONSTRAINTS,
        **_RATES,
    ),
    **_model(
        "PHReg phreg",
        Traits(linear=True, refittable=True, censored=True, ties="breslow", is_at_risk_on_entry=True),
        {**_PENALISED, "fit": _fit("groups", overall=covariances.proportional_hazards, groups=meanings.clusters)},
        "status entry strata offset ties missing",
        in_formula="formula data status entry strata offset subset ties missing",
        status=meanings.event,
        entry=meanings.entry,
        ties=_ties,
        strata=meanings.strata,
        offset=meanings.offset,
    ),
    **_model(
        "IV2SLS", _OLS, {"fit": _fit("", overall=covariances.least_squares)}, "instrument", instrument=_first_stage
    ),
}


def _add_constant(call: Call) -> Frame:
    return Frame(with_constant(as_state(call.raw(0, "data"), call), call, first=call.get(1, "prepend", default=True)))


def _mediation(call: Call) -> Value:
    """It fits the two models that it is given, and each is judged where the script makes it."""
    models = [each for each in (call.raw(0, "outcome_model"), call.raw(1, "mediator_model")) if isinstance(each, Model)]
    if len(models) < 2:
        return unlisted_call(call)
    call.context.usage.consulted.update(each.spec.identity for each in models)
    return Output()


ADAPTER = Adapter(
    fits={
        **_MODELS,
        "TreatmentEffect": deferred("treatment_effect", "TREATMENT_EFFECT"),
        "MICE": deferred("imputers", "mice"),
        "Mediation": _mediation,
        "OaxacaBlinder": unlisted_call,
    },
    helpers={
        "add_constant": _add_constant,
        "MICEData": deferred("imputers", "mice_data"),
        "load_pandas": deferred("bundled", "load_pandas"),
        **{f"{module}.{name}": _new_family for module in ("families", "family") for name in _FAMILIES},
        **{f"links.{name}": _new_link for name in (*_LINKS, *_LINKS.values(), "NegativeBinomial")},
    },
    harmless="""stats graphics tools datasets iolib distributions stattools seasonal filters survfunc SurvfuncRight
        survdiff qqplot qqline qqplot_2samples ProbPlot lowess KDEUnivariate KDEMultivariate PCA Factor
        load acf pacf ccf adfuller kpss coint seasonal_decompose scale""",
)
