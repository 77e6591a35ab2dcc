"""Row weights in the further methods: against repeated rows, other libraries, and the estimates' own derivatives."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from linearmodels import IV2SLS
from pytest import approx
from scipy.special import expit, softmax
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import auditor
from auditor import AuditError, methods
from auditor.estimators.shared import cases

LEARNERS = (make_pipeline(StandardScaler(), LinearRegression()), LogisticRegression(C=1e9, tol=1e-10))
SELECTION = {"selection": "s", "causes": ["x", "a", "z"]}
CALLS = {
    **{
        name: partial(getattr(methods, name), covariates=["a", "b"])
        for name in ("ipw", "matching", "subclassification")
    },
    **{name: partial(getattr(methods, name), candidates=["a", "b", "z"]) for name in ("bma", "bac", "pds", "oal")},
    **{name: partial(getattr(methods, name), covariates=["a", "b"], learner=LEARNERS) for name in ("dml", "aipw")},
    "sensitivity": partial(methods.sensitivity, covariates=["a", "b"]),
    "iv": partial(methods.iv, covariates="a", instruments="z"),
    "frontdoor": partial(methods.frontdoor, mediators="m"),
    "proximal": partial(methods.proximal, exposure_proxies="p", outcome_proxies="q"),
    "ipsw": partial(methods.ipsw, covariates="a", **SELECTION),
    "heckman": partial(methods.heckman, covariates="a", **SELECTION, bootstrap=10),
    "control_function": partial(methods.control_function, covariates="a", **SELECTION, bootstrap=10, learner=LEARNERS),
}
CROSS_FITTED = ("dml", "aipw", "control_function")


def survey(rows=400):
    """The weights `w` depend on the outcome and the exposure, so that ignoring them changes every estimate."""
    random = np.random.default_rng(4)
    df = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "z"])
    df["x"] = random.binomial(1, expit(0.7 * df.a + df.z))
    df["m"] = df.x + random.normal(size=rows)
    df["p"], df["q"] = df.a.to_numpy() + random.normal(size=(2, rows))
    df["y"] = df.m + df.x * df.b + df.a + df.b + random.normal(size=rows)
    df["s"] = random.binomial(1, expit(1 + df.z + 0.5 * df.x))
    return df.assign(w=1 + (df.y > 1) * (1 + df.x) + random.integers(0, 2, rows), site=np.arange(rows) % 10)


def run(name, df, **options):
    if name in ("ipsw", "heckman", "control_function"):
        df = df.assign(y=df.y.where(df.s == 1))
    return CALLS[name](df, "y", "x", **options)


def repeated(df):
    return df.loc[df.index.repeat(df.w)].reset_index(drop=True)


@pytest.mark.parametrize("name", CALLS)
def test_frequency_weights_are_repeated_rows(name):
    df = survey()
    counted, copied = run(name, df, frequency_weights="w"), run(name, repeated(df))
    assert (counted.estimate, counted.se, *counted.ci) == approx((copied.estimate, copied.se, *copied.ci), rel=1e-6)
    assert counted.estimate != approx(run(name, df).estimate, rel=1e-3)


@pytest.mark.parametrize("name", sorted(CALLS.keys() - {"matching", "bma", "bac", "oal", "subclassification"}))
def test_sampling_weights_give_the_estimate_of_repeated_rows_on_any_scale(name):
    df = survey()
    weighted, copied = (
        run(name, table, **options, **({"folds": table.site.to_numpy() % 2} if name in CROSS_FITTED else {}))
        for table, options in ((df.assign(w=df.w / 700), {"weights": "w"}), (repeated(df), {}))
    )
    assert weighted.estimate == approx(copied.estimate, rel=1e-5)
    assert weighted.n < copied.n


@pytest.mark.parametrize("name", ["oal", "subclassification"])
def test_a_choice_that_depends_on_the_number_of_rows_comes_close(name):
    df = survey(1500)
    weighted, copied, plain = run(name, df, weights="w"), run(name, repeated(df)), run(name, df)
    assert weighted.estimate == approx(copied.estimate, abs=0.02) and abs(plain.estimate - copied.estimate) > 0.15
    assert weighted.se == approx(run("ipw", df, weights="w").se, rel=0.35)


@pytest.mark.parametrize("name", ["ipw", "iv", "frontdoor", "proximal", "ipsw", "pds"])
def test_the_error_is_that_of_the_infinitesimal_jackknife(name):
    df, step = survey(), 1e-4
    found = run(name, df, weights="w", cluster="site")
    nudged = [
        run(name, df.assign(w=df.w * (1 + step * (df.site == site))), weights="w", cluster="site") for site in range(10)
    ]
    slopes = (np.array([each.estimate for each in nudged]) - found.estimate) / step
    assert found.se == approx(np.sqrt(10 / 9 * slopes @ slopes), rel=0.01)


def test_weighted_two_stage_least_squares_agrees_with_linearmodels():
    df = survey()
    theirs = IV2SLS.from_formula("y ~ 1 + a + [x ~ z]", df, weights=df.w).fit(cov_type="robust", debiased=True)
    found = run("iv", df, weights="w")
    assert (found.estimate, found.se) == approx((theirs.params.x, theirs.std_errors.x))


def test_weighted_model_averaging_agrees_with_statsmodels():
    df = survey(120)
    subsets = ["", "+ a", "+ b", "+ z", "+ a + b", "+ a + z", "+ b + z", "+ a + b + z"]
    fits = [smf.wls(f"y ~ x {terms}", df, weights=df.w) for terms in subsets]
    shares = softmax([-fit.fit().bic / 2 for fit in fits])
    slopes, errors = np.array([(fit.fit().params.x, fit.fit().bse.x) for fit in fits]).T
    design_effect = (fits[-1].fit(cov_type="HC1").bse.x / errors[-1]) ** 2
    found = run("bma", df, weights="w")
    assert found.estimate == approx(shares @ slopes)
    assert found.se**2 == approx(shares @ (design_effect * errors**2 + (slopes - found.estimate) ** 2))


def test_weighted_heckman_is_two_weighted_steps():
    df = survey()
    probit = sm.families.Binomial(sm.families.links.Probit())
    index = norm.ppf(smf.glm("s ~ x + a + z", df, family=probit, var_weights=df.w).fit().fittedvalues)
    seen = df.assign(ratio=norm.pdf(index) / norm.cdf(index))[df.s == 1]
    found = run("heckman", df, weights="w")
    assert found.estimate == approx(smf.wls("y ~ x + a + ratio", seen, weights=seen.w).fit().params.x, rel=1e-5)
    by_rho = found.details["by_rho"]
    assert by_rho["0"] == approx(smf.wls("y ~ x + a", seen, weights=seen.w).fit().params.x)
    curve = np.interp(found.details["rho"], list(map(float, by_rho)), list(by_rho.values()))
    assert curve == approx(found.estimate, abs=0.003)


def test_a_scripts_weights_reach_the_methods_and_one_that_cannot_take_them_says_why(study):
    survey().to_csv("survey.csv", index=False)
    dag = "digraph { x [role=exposure]; y [role=outcome]; a -> {x y}; b -> y; x -> y; w }"
    start, options = 'df = pd.read_csv("survey.csv")\n', {"dag": dag, "methods": "ipw,matching,dowhy"}
    model = study.model(start + 'smf.wls("y ~ x + a + b", df, weights=df.w).fit()', **options)
    assert model.methods["ipw"].estimate == approx(run("ipw", survey(), weights="w").estimate)
    assert list(model.methods_skipped) == ["matching", "dowhy"] and "weight" in model.methods_skipped["matching"]
    options["methods"] = "matching"
    model = study.model(start + 'smf.glm("y ~ x + a + b", df, freq_weights=df.w).fit()', **options)
    assert model.methods["matching"].se == approx(run("matching", repeated(survey())).se)


def test_weights_that_a_method_cannot_use_are_refused(monkeypatch):
    df = survey()
    with pytest.raises(AuditError, match="KNeighborsRegressor takes none"):
        run("dml", df, weights="w", learner=KNeighborsRegressor())
    with pytest.raises(AuditError, match="for the unselected rows too"):
        run("ipsw", df.assign(w=df.w.where(df.s == 1)), weights="w")
    with pytest.raises(AuditError, match="the sample of the population has none"):
        run("ipsw", df[df.s == 1], weights="w", population_data=df, selected_share=0.7)
    with pytest.raises(AuditError, match="not both"):
        run("ipw", df, weights="w", frequency_weights="w")
    monkeypatch.setattr(cases, "MAX_CASES", 500)
    with pytest.raises(AuditError, match="can hold 500"):
        run("ipw", df, frequency_weights="w")


def test_uneven_sampling_weights_are_not_taken_for_poor_overlap():
    df = survey().assign(w=np.where(np.arange(400) % 40 < 2, 200, 1), x=np.arange(400) % 2, a=np.arange(400) // 200)
    dag = "digraph { x [role=exposure]; y [role=outcome]; a -> {x y}; x -> y }"
    (model,) = auditor.audit(["a"], dag=dag, data=df, weights="w").models
    assert model.fit.overlap.exposed.effective_n < 0.2 * 200 and not model.findings
