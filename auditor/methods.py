"""Each estimator as a plain function on a table. With no DAG to say, a result's `justified` is None.

`data` is whatever `audit(data=...)` takes. Covariates are column names or formula terms, such as "I(age**2)".
Every function also takes `cluster=`, `weights=`, `frequency_weights=`, `family=` and `seed=`, and raises `AuditError`
where it cannot be fitted.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, TypedDict, Unpack

from auditor import estimators
from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import Tuning
from auditor.estimators.shared.identification import DoesNotApply
from auditor.fitting.plan import Plan, require_columns
from auditor.graph.dag import Dag, Variable
from auditor.judge.available_columns import AvailableColumns
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.question import ColumnMatcher
from auditor.model.spec import Role
from auditor.readers.python.proposals import from_formula
from auditor.request import confounder_gap_in, require_choices, require_tuning
from auditor.results.common import Estimand, Measure
from auditor.results.numbers import MethodResult
from auditor.stats.families import Family

Names = str | Sequence[str]


class _TuningOptions(TypedDict, total=False):
    seed: int
    learner: object
    folds: int | Sequence[Hashable]
    repeats: int
    bootstrap: int | None
    progress: Callable[[float], None]


class Options(_TuningOptions, total=False):
    """The keywords that the functions share."""

    cluster: str | None
    weights: str | None
    frequency_weights: str | None
    family: Family | None
    estimand: Estimand
    measure: Measure
    confounder_gap: float | Sequence[float] | None
    population_data: object
    selected_share: float | None


def bma(data: object, outcome: str, exposure: str, candidates: Names, **options: Unpack[Options]) -> MethodResult:
    """Bayesian model averaging over linear models of the outcome."""
    return _run("bma", data, outcome, exposure, candidates, {}, **options)


def bac(data: object, outcome: str, exposure: str, candidates: Names, **options: Unpack[Options]) -> MethodResult:
    """Bayesian adjustment for confounding. The estimate is at ω = ∞, and `details["by_omega"]` has the others."""
    return _run("bac", data, outcome, exposure, candidates, {}, **options)


def pds(data: object, outcome: str, exposure: str, candidates: Names, **options: Unpack[Options]) -> MethodResult:
    """Post-double-selection."""
    return _run("pds", data, outcome, exposure, candidates, {}, **options)


def oal(data: object, outcome: str, exposure: str, candidates: Names, **options: Unpack[Options]) -> MethodResult:
    """The outcome-adaptive lasso. With `bootstrap=`, the error allows for the selection."""
    return _run("oal", data, outcome, exposure, candidates, {}, **options)


def dml(data: object, outcome: str, exposure: str, covariates: Names, **options: Unpack[Options]) -> MethodResult:
    """Double machine learning in the partially linear model. Takes `learner=`, `folds=` and `repeats=`."""
    return _run("dml", data, outcome, exposure, covariates, {}, **options)


def aipw(data: object, outcome: str, exposure: str, covariates: Names, **options: Unpack[Options]) -> MethodResult:
    """Cross-fitted augmented weighting. Takes `estimand=`, `measure=`, `learner=`, `folds=` and `repeats=`."""
    return _run("aipw", data, outcome, exposure, covariates, {}, **options)


def ipw(data: object, outcome: str, exposure: str, covariates: Names, **options: Unpack[Options]) -> MethodResult:
    """Inverse probability weighting. Takes `estimand=` and `measure=`."""
    return _run("ipw", data, outcome, exposure, covariates, {}, **options)


def matching(data: object, outcome: str, exposure: str, covariates: Names, **options: Unpack[Options]) -> MethodResult:
    """Nearest-neighbour matching on the propensity. Takes `estimand=`."""
    return _run("matching", data, outcome, exposure, covariates, {}, **options)


def subclassification(
    data: object, outcome: str, exposure: str, covariates: Names, **options: Unpack[Options]
) -> MethodResult:
    """Ten strata of the propensity. Takes `estimand=`."""
    return _run("subclassification", data, outcome, exposure, covariates, {}, **options)


def sensitivity(
    data: object, outcome: str, exposure: str, covariates: Names, **options: Unpack[Options]
) -> MethodResult:
    """The robustness value and the E-value. Takes `estimand=`, `measure=` and `confounder_gap=`."""
    return _run("sensitivity", data, outcome, exposure, covariates, {}, **options)


def heckman(
    data: object,
    outcome: str,
    exposure: str,
    covariates: Names,
    *,
    selection: str,
    causes: Names,
    **options: Unpack[Options],
) -> MethodResult:
    """Heckman's two steps. `selection` is a 0/1 column, and `causes` are all the columns that predict it."""
    roles = {"selection": selection, "selection_causes": causes}
    return _run("heckman", data, outcome, exposure, covariates, roles, **options)


def ipsw(
    data: object,
    outcome: str,
    exposure: str,
    covariates: Names,
    *,
    selection: str,
    causes: Names,
    **options: Unpack[Options],
) -> MethodResult:
    """Weighting by the inverse probability of selection."""
    roles = {"selection": selection, "selection_causes": causes}
    return _run("ipsw", data, outcome, exposure, covariates, roles, **options)


def control_function(
    data: object,
    outcome: str,
    exposure: str,
    covariates: Names,
    *,
    selection: str,
    causes: Names,
    **options: Unpack[Options],
) -> MethodResult:
    """A cubic in the chance of selection, as a control. Takes `learner=` and `bootstrap=`."""
    if set(_listed(causes)) <= {exposure, *_listed(covariates)}:
        raise AuditError("a control function needs a cause of selection that is not among the covariates.")
    roles = {"selection": selection, "selection_causes": causes}
    return _run("control-function", data, outcome, exposure, covariates, roles, **options)


def iv(
    data: object, outcome: str, exposure: str, covariates: Names = (), *, instruments: Names, **options: Unpack[Options]
) -> MethodResult:
    """Two-stage least squares, with the first-stage F and the Anderson-Rubin interval."""
    return _run("iv", data, outcome, exposure, covariates, {"instruments": instruments}, **options)


def frontdoor(
    data: object, outcome: str, exposure: str, *, mediators: Names, **options: Unpack[Options]
) -> MethodResult:
    """The linear front-door formula."""
    return _run("frontdoor", data, outcome, exposure, (), {"mediators": mediators}, **options)


def mediation(
    data: object, outcome: str, exposure: str, covariates: Names = (), *, mediators: Names, **options: Unpack[Options]
) -> MethodResult:
    """Natural direct and indirect effects. A product of the exposure and a mediator goes among the `covariates`."""
    return _run("mediation", data, outcome, exposure, covariates, {"mediators": mediators}, **options)


def proximal(
    data: object,
    outcome: str,
    exposure: str,
    covariates: Names = (),
    *,
    exposure_proxies: Names,
    outcome_proxies: Names,
    **options: Unpack[Options],
) -> MethodResult:
    """Two-stage least squares with two kinds of proxy of a hidden confounder."""
    roles = {"exposure_proxies": exposure_proxies, "outcome_proxies": outcome_proxies}
    return _run("proximal", data, outcome, exposure, covariates, roles, **options)


def did(
    data: object,
    outcome: str,
    exposure: str,
    covariates: Names = (),
    *,
    unit: str,
    time: str,
    **options: Unpack[Options],
) -> MethodResult:
    """Difference in differences by imputation, for a 0/1 exposure that stays on once begun."""
    return _run("did", data, outcome, exposure, covariates, {"unit": unit, "time": time}, **options)


def dowhy(data: object, outcome: str, exposure: str, *, dag: object, **options: Any) -> MethodResult:
    """DoWhy's identification, estimate and refuters. This one needs a DAG."""
    from auditor.api import audit

    result = audit([], dag=dag, data=data, outcome=outcome, exposure=exposure, methods="dowhy", **options)
    if reason := result.models[0].methods_skipped.get("dowhy"):
        raise AuditError(f"dowhy does not apply. {reason}")
    found = result.models[0].methods["dowhy"]
    if found.failure:
        raise AuditError(f"{found.failure}. {found.why}".strip())
    return found


def _listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _run(
    name: str,
    data: object,
    outcome: str,
    exposure: str,
    covariates: Names,
    roles: dict[str, Names],
    *,
    cluster: str | None = None,
    weights: str | None = None,
    frequency_weights: str | None = None,
    family: Family | None = None,
    estimand: Estimand = "ate",
    measure: Measure = "difference",
    confounder_gap: float | Sequence[float] | None = None,
    population_data: object = None,
    selected_share: float | None = None,
    **tuning: Unpack[_TuningOptions],
) -> MethodResult:
    settings = Tuning(**tuning)
    require_tuning(settings.bootstrap, population_data, selected_share, settings.folds, settings.repeats)
    require_choices(family=family, estimand=estimand, measure=measure)
    if weights and frequency_weights:
        raise AuditError("give weights= or frequency_weights=, and not both.")
    inputs = {role: frozenset(_listed(names)) for role, names in roles.items()}
    expected = frozenset({outcome, exposure, *_listed(covariates)}).union(*inputs.values())
    table = Table(data, expected)
    header = table.header()
    left, *right = (f"`{term}`" if term in header else term for term in (outcome, exposure, *_listed(covariates)))
    reading = from_formula(f"{left} ~ {' + '.join(right)}", table)
    (fit,) = reading.models
    unit, time = (min(inputs.get(role, ()), default=None) for role in ("unit", "time"))
    dag = Dag(dict.fromkeys(header, Variable()), frozenset(), unit=unit, time=time)
    resolver = ColumnResolver(ColumnMatcher(dag), [exposure])
    require_columns(fit, resolver)
    available = AvailableColumns(fit, resolver, may_load=True)
    for column in sorted(frozenset[str]().union(*(inputs[role] for role in inputs if role != "selection"))):
        available.named(column, categorical=False)
    if cluster:
        fit = fit.with_role(Role.CLUSTERS, available.named(cluster, categorical=True))
    if weighted_by := weights or frequency_weights:
        fit = fit.with_role(Role.WEIGHTS, available.named(weighted_by, categorical=False))
        fit = replace(fit, traits=replace(fit.traits, has_counts=bool(frequency_weights)))
    assert fit.response is not None
    plan = Plan(
        fit, fit.response, (exposure,), resolver, available, list(fit.terms), None, measure=measure, estimand=estimand
    )
    nodes = frozenset[str]().union(*map(plan.nodes, fit.terms)) - {exposure}
    population = None if population_data is None else Table(population_data, expected)
    context = EstimationContext(
        plan,
        reading.data.replay,
        family,
        settings,
        confounder_gap=confounder_gap_in(confounder_gap),
        population=population,
        selected_share=selected_share,
    )
    try:
        result = estimators.named(name).run(context, {"covariates": nodes, "candidates": nodes, **inputs})
    except DoesNotApply as reason:
        raise AuditError(f"{name} does not apply. {reason}") from None
    return replace(result, justified=None, why="", warnings=(*result.warnings, *filter(None, [result.why])))
