"""Every figure of the two fits, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import sensemakr
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats
from support.tables import DAG, table

import auditor


def fit_of(formula, df, **options):
    return auditor.audit(formula, dag=DAG, data=df, **options).models[0].fit


@pytest.mark.parametrize("exposure", ["binary", "number"])
@pytest.mark.parametrize("options", [{}, {"cluster": "site"}, {"weights": "w"}, {"cluster": "site", "weights": "w"}])
def test_linear_fits(exposure, options):
    df = table(exposure=exposure)
    fit = fit_of("y ~ x + z + m + I(a**2)", df, **options)
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": df.site}} if "cluster" in options else {"cov_type": "HC1"}
    for mine, formula in ((fit.proposed, "y ~ x + z + m + I(a**2)"), (fit.recommended, "y ~ x + I(a**2) + a + b + g")):
        theirs = smf.wls(formula, df, weights=df.w if "weights" in options else 1).fit(use_t=True, **errors)
        assert (mine.estimate, mine.se, mine.r2, mine.bic) == approx(
            (theirs.params.x, theirs.bse.x, theirs.rsquared, theirs.bic)
        )
        assert mine.ci == approx(tuple(theirs.conf_int().loc["x"]))
    assert sum(fit.bias.by_variable.values()) == approx(fit.proposed.estimate - fit.recommended.estimate)


def standardised(results, df, low, high):
    """G-computation, with its influence function by numerical differentiation."""
    model = results.model

    def effects(coefficients):
        at = type(results._results)(model, coefficients, results.normalized_cov_params, 1)
        return np.asarray(at.predict(df.assign(x=high)) - at.predict(df.assign(x=low))) / np.asarray(high - low)

    beta = results.params.to_numpy()
    gradient = [(effects(beta + step) - effects(beta - step)).mean() / 2e-5 for step in np.eye(len(beta)) * 1e-5]
    through = model.score_obs(beta, scale=1) @ np.linalg.inv(-model.hessian(beta, scale=1) / len(df)) @ gradient
    return effects(beta).mean(), through + effects(beta) - effects(beta).mean()


@pytest.mark.parametrize("exposure", ["binary", "number"])
@pytest.mark.parametrize(("outcome", "family"), [("number", "Gaussian"), ("binary", "Binomial"), ("count", "Poisson")])
def test_g_computation_and_the_error_of_the_bias(exposure, outcome, family):
    df = table(exposure=exposure, outcome=outcome)
    term = "x" if exposure == "binary" else "np.log(x)"
    fit = fit_of(f"y ~ {term} * a + m", df, family=family.lower())
    ends = (0, 1) if exposure == "binary" else (df.x * (1 - 1e-4), df.x * (1 + 1e-4))
    influences = []
    for mine, rest in ((fit.proposed, "m"), (fit.recommended, "b + g")):
        theirs = smf.glm(f"y ~ {term} * a + {rest}", df, family=getattr(sm.families, family)()).fit(tol=1e-12)
        estimate, influence = standardised(theirs, df, *ends)
        influences.append(influence)
        assert mine.estimate == approx(estimate, rel=1e-6)
        assert mine.se == approx(np.sqrt(influence @ influence / 900 / theirs.df_resid), rel=1e-4)
        assert mine.bic == approx(theirs.bic_llf)
    difference = influences[0] - influences[1]
    assert fit.bias.se == approx(np.sqrt(difference @ difference / 900 / (900 - 9)), rel=1e-4)
    assert sum(fit.bias.by_variable.values()) == approx(fit.bias.estimate)


@pytest.mark.parametrize("levels", [4, 250])
def test_the_split_is_gelbachs(levels):
    df = table(3000, levels=levels)
    parts = fit_of("y ~ x + a + m", df).bias.by_variable
    union = smf.ols("y ~ x + a + m + b + g", df).fit()
    dummies = [position for position, name in enumerate(union.model.exog_names) if name.startswith("g[")]
    df["of_g"] = union.model.exog[:, dummies] @ union.params.iloc[dummies]
    expected = {
        "b": union.params.b * smf.ols("b ~ x + a + m", df).fit().params.x,
        "g": smf.ols("of_g ~ x + a + m", df).fit().params.x,
        "m": -union.params.m * smf.ols("m ~ x + a + b + g", df).fit().params.x,
    }
    assert parts == approx(expected)


@pytest.mark.parametrize("exposure", ["binary", "number"])
def test_t_statistics(exposure):
    df = table(exposure=exposure)
    found = fit_of("y ~ x + z + c", df).covariates
    for rest, names in (("a + b + g + z", "abz"), ("a + b + g + z + c", "c")):
        outcome = smf.ols(f"y ~ x + {rest}", df).fit(cov_type="HC1")
        if exposure == "binary":
            logit = smf.logit(f"x ~ {rest}", df).fit(cov_type="HC0", disp=False)
            on_exposure = logit.tvalues * np.sqrt(logit.df_resid / len(df))
        else:
            on_exposure = smf.ols(f"x ~ {rest}", df).fit(cov_type="HC1").tvalues
        for name in names:
            assert (found[name].t_outcome, found[name].t_exposure) == approx(
                (outcome.tvalues[name], on_exposure[name]), rel=1e-5
            )
    joint = smf.ols("y ~ x + a + b + g + z", df).fit(cov_type="HC1").wald_test_terms(scalar=True).table.loc["g"]
    assert (found["g"].wald_outcome, found["g"].t_outcome) == approx(
        (joint.statistic, stats.norm.isf(joint.pvalue / 2))
    )


@pytest.mark.parametrize("outcome", ["number", "count"])
def test_a_category_with_many_levels_is_absorbed(outcome):
    df = table(4000, exposure="number", outcome=outcome, levels=210)
    family = sm.families.Poisson() if outcome == "count" else sm.families.Gaussian()
    fit = fit_of("y ~ x + a + b + g", df, family=type(family).__name__.lower())
    theirs = smf.glm("y ~ x + a + b + g", df, family=family).fit(cov_type="HC0")
    assert (fit.as_written.coefficient, fit.proposed.bic) == approx((theirs.params.x, theirs.bic_llf))
    assert fit.covariates["a"].t_outcome == approx(theirs.tvalues.a * np.sqrt(theirs.df_resid / len(df)), rel=1e-5)
    if outcome == "number":
        assert fit.proposed.se == approx(theirs.bse.x * np.sqrt(len(df) / theirs.df_resid))
        joint = smf.ols("y ~ x + a + b + g", df).fit().wald_test_terms(scalar=True).table.loc["g"]
        assert (fit.covariates["g"].wald_outcome, fit.covariates["g"].columns) == approx((209 * joint.statistic, 209))


def test_a_categorical_exposure_has_every_contrast():
    df = table(exposure="levels")
    df["x"] = np.array(["low", "mid", "top"])[df.x]
    fit, theirs = fit_of("y ~ x + a + g", df), smf.ols("y ~ x + a + g", df).fit(cov_type="HC1")
    assert [each.contrast for each in fit.contrasts] == ["mid against low", "top against low"]
    for each, name in zip(fit.contrasts, ("x[T.mid]", "x[T.top]"), strict=True):
        assert (each.proposed.estimate, each.proposed.se) == approx((theirs.params[name], theirs.bse[name]))


def test_an_interaction_made_beforehand_moves_with_the_exposure(study, workers):
    code = 'df["both"] = df.training * df.age\nsmf.ols(BASE + " + both", df)'
    same = study.model('smf.ols(BASE + " + training:age", df)').fit.proposed
    found = study.model(code).fit.proposed
    assert (found.estimate, found.se) == approx((same.estimate, same.se))


def test_both_fits_use_the_rows_complete_for_both():
    df = table()
    df.loc[:49, "b"], df.loc[40:59, "a"] = np.nan, np.nan
    fit = fit_of("y ~ x + a", df)
    assert (fit.n, fit.as_written.n, fit.rows_dropped, fit.missing) == (840, 880, 60, {"a": 20, "b": 50})
    assert fit.proposed.estimate == approx(smf.ols("y ~ x + a", df.dropna()).fit().params.x)
    assert fit.as_written.coefficient == approx(smf.ols("y ~ x + a", df).fit().params.x)


def test_a_biasing_filter_is_left_out_of_the_recommended_fit(study, workers):
    fit = study.model("smf.ols(BASE, df[(df.wage > 28) & (df.age > 25)])").fit
    rows = workers[workers.age > 25].dropna()
    formula = "wage ~ training + age + C(region) + sex + tenure"
    assert fit.proposed.estimate == approx(smf.ols(formula, rows[rows.wage > 28]).fit().params.training)
    rows = rows.assign(days=pd.to_datetime(rows.hired).astype("int64") / 1e14)
    assert fit.recommended.estimate == approx(smf.ols(formula + " + hours + days + plant", rows).fit().params.training)
    assert sum(fit.bias.by_variable.values()) == approx(fit.bias.estimate) and "df.wage > 28" in fit.bias.by_variable


def test_a_year_and_its_square():
    df = table()
    df["a"] = (2015 + 2 * df.a).round().astype("int16")
    exact = smf.ols("y ~ x + d + I(d**2) + g", df.assign(d=df.a - 2015.0)).fit(cov_type="HC1")
    fit = fit_of("y ~ x + a + I(a**2) + g", df)
    assert (fit.proposed.estimate, fit.proposed.se, fit.proposed.r2) == approx(
        (exact.params.x, exact.bse.x, exact.rsquared)
    )


def test_a_collinear_term_is_dropped_with_a_note():
    df = table()
    fit = fit_of("y ~ x + a + I(2 * a) + g", df)
    assert fit.proposed.se == approx(smf.ols("y ~ x + a + g", df).fit(cov_type="HC1").bse.x)
    assert fit.notes == ("Dropped as constant or collinear: I(2*a).",)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda df: df.assign(x=1), "same value"),
        (lambda df: df.head(5), "too few"),
        (lambda df: df.assign(y=(df.a > 0) * 1), "separation"),
        (lambda df: df.assign(b=np.nan), "b is missing in 900"),
        (lambda df: df.assign(a=df.a.mask(df.index == 3, np.inf)), "infinite"),
    ],
)
def test_what_cannot_be_fitted_is_refused(change, cause):
    with pytest.raises(auditor.AuditError, match=cause):
        fit_of("y ~ x + a + g", change(table()))


def test_sensitivity_matches_the_published_darfur_figures():
    df = sensemakr.load_darfur()
    controls = ["age", "farmer_dar", "herder_dar", "pastvoted", "hhsize_darfur", "female", "village"]
    dag = f"digraph {{ {{{' '.join(controls)}}} -> {{directlyharmed peacefactor}}; directlyharmed -> peacefactor }}"
    found = (
        auditor.audit(controls, dag=dag, data=df, exposure="directlyharmed", outcome="peacefactor")
        .models[0]
        .fit.sensitivity
    )
    assert (found.robustness_value, found.robustness_value_at_5_percent) == approx((0.13878, 0.07626), abs=1e-5)
    female = next(each for each in found.benchmarks if (each.variable, each.times) == ("female", 1))
    assert (female.r2_exposure, female.r2_outcome, female.estimate) == approx((0.00916, 0.12464, 0.0752), abs=5e-5)


def test_the_e_value_and_the_overlap():
    df = table(outcome="binary")
    fit = fit_of("y ~ x + a + b + g", df)
    risk = smf.logit("y ~ x + a + b + g", df).fit(disp=False)
    ratio = risk.predict(df.assign(x=1)).mean() / risk.predict(df.assign(x=0)).mean()
    assert (fit.e_value.risk_ratio, fit.e_value.estimate) == approx((ratio, ratio + np.sqrt(ratio * (ratio - 1))))
    score = smf.logit("x ~ a + b + g", df).fit(disp=False).predict()
    treated, others = df.x == 1, df.x == 0
    weights = np.where(treated, 1 / score, 1 / (1 - score))
    assert fit.overlap.exposed.effective_n == approx(weights[treated].sum() ** 2 / (weights[treated] ** 2).sum())
    assert fit.overlap.unexposed.range == approx((score[others].min(), score[others].max()))
    spread = np.sqrt((df.a[treated].var() + df.a[others].var()) / 2)
    after = np.average(df.a[treated], weights=weights[treated]) - np.average(df.a[others], weights=weights[others])
    balance = fit.overlap.balance["a"]
    assert (balance.before, balance.after) == approx(
        ((df.a[treated].mean() - df.a[others].mean()) / spread, after / spread)
    )


LINEAR = """digraph { x [role=exposure]; y [role=outcome]; a -> x [coef=1]; a -> y [coef=0.5]; x -> y [coef=0.3]
  b -> y [coef=1]; z -> x [coef=1]; x -> m [coef=0.5]; m -> y [coef=0.6] }"""


@pytest.mark.slow
def test_intervals_cover_and_a_true_dag_rarely_raises_an_alarm():
    implied = auditor.audit(["b", "m"], dag=LINEAR, fit=False).models[0].implied_bias
    models = [
        auditor.audit(["b", "m"], dag=LINEAR, data=auditor.simulate(LINEAR, 400, seed)).models[0] for seed in range(500)
    ]
    assert implied.true_effect == approx(0.6)
    assert 0.93 <= np.mean([each.fit.recommended.ci[0] < 0.6 < each.fit.recommended.ci[1] for each in models]) <= 0.97
    assert (
        0.93 <= np.mean([each.fit.bias.ci[0] < implied.proposed_bias < each.fit.bias.ci[1] for each in models]) <= 0.97
    )
    assert all(each.fit.dag_tests.tests for each in models)
    assert np.mean([any(finding.code == "dag-contradicted" for finding in each.findings) for each in models]) <= 0.07


@pytest.mark.parametrize(("strength", "rows", "is_flagged"), [(0.5, 2000, True), (0.02, 400_000, False)])
def test_a_missing_arrow_is_found_unless_it_is_a_trifle(strength, rows, is_flagged):
    df = auditor.simulate(LINEAR.replace("}", f"z -> y [coef={strength}] }}"), rows, seed=1)
    findings = auditor.audit(["a"], dag=LINEAR, data=df).models[0].findings
    assert [each.variables for each in findings if each.code == "dag-contradicted"] == [("y", "z")] * is_flagged


def test_amplification_is_priced_without_data():
    dag = "digraph { h [role=latent]; edge [coef=1]; h -> {x y}; z -> x; x -> y [coef=0.1] }"
    implied = auditor.audit(["z"], dag=dag, exposure="x", outcome="y").models[0].implied_bias
    assert (implied.true_effect, implied.proposed, implied.recommended) == approx((0.1, 0.6, 0.1 + 1 / 3))
    assert list(auditor.simulate(dag, 5)) == ["x", "y", "z"]
