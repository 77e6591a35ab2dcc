"""The effect on the treated and on the untreated, and ratios, in the further methods."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from doubleml import DoubleMLData, DoubleMLIRM
from pytest import approx
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression, LogisticRegression

import auditor
from auditor import AuditError, methods

DAG = "digraph { x [role=exposure]; y [role=outcome]; a -> {x y}; x -> y }"
LEARNERS = (LinearRegression(), LogisticRegression(C=1e9, tol=1e-10))
BY_PROPENSITY = ("ipw", "aipw", "matching", "subclassification")


def cohort(rows=500):
    """The effect grows with `a`, and so does the chance of exposure."""
    random = np.random.default_rng(3)
    df = pd.DataFrame({"a": random.normal(size=rows), "site": np.arange(rows)})
    df["x"] = random.binomial(1, expit(0.8 * df.a))
    df["y"] = df.x * (1 + df.a) + df.a + random.normal(size=rows)
    return df.assign(event=(df.y > 0.5) * 1)


@pytest.mark.parametrize("estimand", ["ate", "att", "atu"])
@pytest.mark.parametrize("measure", ["risk-ratio", "odds-ratio"])
def test_ipw_is_the_solution_of_its_stacked_estimating_equations(estimand, measure):
    df = cohort()
    x, y, columns = df.x.to_numpy(), df.event.to_numpy(), np.column_stack([np.ones(len(df)), df.a])

    def equations(parameters):
        chance = expit(columns @ parameters[:2])
        tilt = {"ate": 1, "att": chance, "atu": 1 - chance}[estimand]
        arms = (1 - x) * tilt / (1 - chance) * (y - parameters[2]), x * tilt / chance * (y - parameters[3])
        return np.column_stack([columns * (x - chance)[:, None], *arms])

    found = methods.ipw(df, "event", "x", "a", estimand=estimand, measure=measure)
    solution = np.array([*smf.logit("x ~ a", df).fit(disp=False).params, *found.details["means"]])
    assert equations(solution).sum(axis=0) == approx(0, abs=1e-5)
    bread = np.linalg.inv(approx_fprime(solution, lambda each: equations(each).sum(axis=0)))
    covariance = bread @ equations(solution).T @ equations(solution) @ bread.T * 500 / 498
    link = np.log if measure == "risk-ratio" else logit

    def error_of(contrast):
        gradient = approx_fprime(solution, contrast)
        return np.sqrt(gradient @ covariance @ gradient)

    assert (found.estimate, found.se) == approx(
        (solution[3] - solution[2], error_of(lambda each: each[3] - each[2])), 1e-5
    )
    centre, error = link(solution[3]) - link(solution[2]), error_of(lambda each: link(each[3]) - link(each[2]))
    expected = np.exp([centre, *stats.t.interval(0.95, 498, centre, error)])
    assert (found.details["ratio"], *found.details["ratio_ci"]) == approx(expected, 1e-5)


def test_aipw_for_the_treated_agrees_with_doubleml():
    df, folds = cohort(), np.arange(500) % 2
    theirs = DoubleMLIRM(DoubleMLData(df, "y", "x", "a"), *LEARNERS, score="ATTE", draw_sample_splitting=False)
    theirs.set_sample_splitting([(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in (0, 1)])
    theirs.fit()
    mine = methods.aipw(df, "y", "x", "a", estimand="att", learner=LEARNERS, folds=folds)
    assert (mine.estimate, mine.se) == approx((theirs.coef[0], theirs.se[0]), rel=0.005)


def test_the_ratios_of_the_two_weighting_methods_agree():
    df, options = cohort(3000), {"estimand": "att", "measure": "risk-ratio"}
    plain, robust = (
        methods.ipw(df, "event", "x", "a", **options),
        methods.aipw(df, "event", "x", "a", learner=LEARNERS, **options),
    )
    assert robust.details["means"][1] == approx(df.event[df.x == 1].mean())
    assert robust.details["ratio_ci"] == approx(plain.details["ratio_ci"], rel=0.02)


def test_matching_and_strata_for_the_treated_by_brute_force():
    df = cohort(300)
    score, exposed, outcome = df.a.to_numpy(), df.x.to_numpy() == 1, df.y.to_numpy()
    gaps = np.abs(score[:, None] - score) + np.diag(np.full(300, np.inf))
    nearest_untreated = np.where(~exposed, gaps, np.inf).argmin(axis=1)
    effects, uses = (
        (outcome - outcome[nearest_untreated])[exposed],
        np.bincount(nearest_untreated[exposed], minlength=300),
    )
    noise = (outcome - outcome[nearest_untreated]) ** 2 / 2
    found = methods.matching(df, "y", "x", "a", estimand="att")
    assert found.estimate == approx(effects.mean())
    assert found.se == approx(np.sqrt(len(effects) * effects.var() + uses * (uses - 1) @ noise) / len(effects))
    cells = df.groupby([pd.qcut(score, 10, labels=False), "x"]).y.agg(["mean", "var", "size"]).unstack()
    shares = cells["size"][1] / exposed.sum()
    strata = methods.subclassification(df, "y", "x", "a", estimand="att")
    assert strata.estimate == approx(shares @ cells["mean"].diff(axis=1)[1])
    assert strata.se == approx(np.sqrt(shares**2 @ (cells["var"] / cells["size"]).sum(axis=1)))
    clustered = methods.matching(df, "y", "x", "a", estimand="att", cluster="site")
    assert clustered.se == approx(found.se, rel=0.15)


@pytest.mark.parametrize("name", BY_PROPENSITY)
def test_the_untreated_are_the_treated_with_the_arms_swapped(name):
    df, options = cohort(), {"learner": LEARNERS, "folds": np.arange(500) % 2}
    untreated = getattr(methods, name)(df, "y", "x", "a", estimand="atu", **options)
    swapped = getattr(methods, name)(df.assign(x=1 - df.x), "y", "x", "a", estimand="att", **options)
    assert (untreated.estimate, untreated.se) == approx((-swapped.estimate, swapped.se), rel=1e-5)
    assert untreated.ci[0] < 1 + df.a[df.x == 0].mean() < untreated.ci[1] and untreated.details["estimand"] == "atu"


def test_a_method_that_cannot_aim_at_one_arm_is_skipped():
    (model,) = auditor.audit(["a"], dag=DAG, data=cohort(), estimand="att", methods="ipw,dml,pds").models
    assert list(model.methods) == ["ipw"] and not model.chosen_by_fit
    assert list(model.methods_skipped) == ["dml", "pds"] and "on the treated" in model.methods_skipped["dml"]
    with pytest.raises(AuditError, match="on the treated"):
        methods.dml(cohort(), "y", "x", "a", estimand="att")
    with pytest.raises(AuditError, match="estimand='ATT' is not known"):
        methods.ipw(cohort(), "y", "x", "a", estimand="ATT")
    with pytest.raises(AuditError, match="odds"):
        methods.ipw(cohort(), "y", "x", "a", measure="odds-ratio")


def with_many_unlike_controls(is_separated):
    """Every treated row has untreated ones like it, but most untreated rows are like no treated one."""
    random = np.random.default_rng(0)
    a = np.repeat([0, 1], [200, 3000])
    x = np.where(a == 0, np.arange(3200) % 2, 0 if is_separated else np.arange(3200) % 1000 == 0)
    return pd.DataFrame({"a": a, "x": x, "y": x + a + random.normal(size=3200)})


@pytest.mark.parametrize("is_separated", [False, True])
def test_overlap_matters_only_for_the_rows_that_the_estimand_is_about(is_separated):
    df = with_many_unlike_controls(is_separated)
    found = {
        estimand: auditor.audit(["a"], dag=DAG, data=df, estimand=estimand, methods="ipw").models[0]
        for estimand in ("ate", "att", "atu")
    }
    warned = {name: any(each.code == "poor-overlap" for each in model.findings) for name, model in found.items()}
    assert warned == {"ate": True, "att": False, "atu": True}
    gaps = df.groupby(["a", "x"]).y.mean().unstack().diff(axis=1)[1].fillna(0)
    treated = found["att"].methods["ipw"]
    assert treated.justified and treated.estimate == approx(np.average(gaps, weights=df.groupby("a").x.sum()), 1e-3)
    assert treated.se == approx(np.sqrt(2 / 100), rel=0.15)


RECODINGS = {
    "a reversed exposure": 'df["holdout"] = 1 - df.x\nsmf.ols("y ~ holdout + a", df).fit()',
    "a reversed outcome": 'df["loss"] = -100 * df.y\nsmf.ols("loss ~ x + a", df).fit()',
    "a logged outcome": 'smf.ols("np.log(y + 10) ~ x + a", df).fit()',
    "a threshold of the outcome": 'df["low"] = (df.y < 0) * 1\nsmf.logit("low ~ x + a", df).fit()',
    "an exposure in other units": 'df["grams"] = 1000 * df.dose\nsmf.ols("y ~ grams + a", df).fit()',
    "a threshold of the exposure": 'df["light"] = (df.dose < 0) * 1\nsmf.ols("y ~ light + a", df).fit()',
}


@pytest.mark.parametrize("code", RECODINGS.values(), ids=RECODINGS)
def test_each_method_has_the_scale_and_the_direction_of_the_two_fits(study, code):
    random, exposure = np.random.default_rng(0), "dose" if "dose" in code else "x"
    df = pd.DataFrame({"a": random.normal(size=600)})
    df["dose"] = 0.5 * df.a + random.normal(size=600)
    df["x"] = (df.dose > 0) * 1
    df.assign(y=2 * df[exposure] + 0.5 * df.a + random.normal(size=600)).to_csv("cohort.csv", index=False)
    chosen = "bma,bac,pds,dml,aipw,oal,ipw,matching,subclassification,sensitivity"
    dag = DAG.replace("x [", f"{exposure} [").replace("{x y}; x", f"{{{exposure} y}}; {exposure}")
    model = study.model(f'df = pd.read_csv("cohort.csv")\n{code}', dag=dag, methods=chosen, learner=LEARNERS)
    found = {name: each.estimate for name, each in {**model.methods, **model.chosen_by_fit}.items() if each.ci}
    assert len(found) >= 7 and found == approx(dict.fromkeys(found, model.fit.recommended.estimate), rel=0.15)


@pytest.mark.parametrize(
    ("term", "sentence"), [("I(1 - x)", "means the lower value of “x”"), ("I(x == 1)", None), ("x", None)]
)
def test_the_report_says_whom_a_reversed_exposure_makes_the_exposed(term, sentence):
    page = auditor.audit(f"y ~ {term} + a", dag=DAG, data=cohort()).to_html()
    assert sentence in page if sentence else "Here “exposed”" not in page
