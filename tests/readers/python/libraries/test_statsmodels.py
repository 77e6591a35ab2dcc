"""statsmodels' arguments mean what the real library does with them."""

import pytest
from pytest import approx
from support.trial import DAG, errors_of, outcome_of

import auditor

X = 'X = sm.add_constant(df[["x", "a"]])\n'
POISSON = "family=sm.families.Poisson()"
SAME_NUMBER = {
    "weights that OLS ignores": 'smf.ols("y ~ x + a", df, weights=df.w).fit()',
    "weights that GLM ignores": 'smf.glm("y ~ x + a", df, weights=df.w).fit()',
    "weights by position": "sm.WLS(df.y, X, df.w).fit()",
    "one weight for all": "sm.WLS(df.y, X, weights=2.0).fit()",
    "variances": "sm.GLS(df.y, X, sigma=df.w).fit()",
    "subset by position": 'smf.glm("y ~ x + a", df, df.b > 0).fit()',
    "drop_cols by position": 'smf.ols("y ~ x + a + m", df, None, ["m"]).fit()',
    "drop_cols of a category, which drops nothing": 'smf.ols("y ~ x + a + g", df.astype({"g": "category"}), drop_cols=["g"]).fit()',
    "offset by position": "sm.GLM(df.y, X, sm.families.Poisson(), np.log(df.w)).fit()",
    "offset and exposure": f'smf.glm("y ~ x + a", df, {POISSON}, offset=df.b, exposure=df.w).fit()',
    "offset of a linear model": 'smf.glm("y ~ x + a", df, offset=df.b).fit()',
    "offset without an intercept": 'smf.poisson("y ~ 0 + x + a", df, exposure=df.w).fit(disp=0)',
    "offset of a logit": 'smf.logit("I((y > 3) * 1) ~ x + a", df, offset=df.b).fit(disp=0)',
    "a named link": "sm.GLM(df.y, X, family=sm.families.Poisson(sm.families.links.Log())).fit()",
    "successes and failures": 'smf.glm("y + w ~ x + a", df, family=sm.families.Binomial()).fit()',
    "the same in a matrix": 'sm.GLM(df[["y", "w"]], X, family=sm.families.Binomial()).fit()',
    "caret is xor": 'smf.ols("y ~ x + a + w^2", df).fit()',
    "bar is or": 'smf.ols("y ~ x + a + (w|t)", df).fit()',
    "plus minus one keeps the intercept": 'smf.ols("y ~ x + a + -1", df).fit()',
    "scale divides by n": 'smf.ols("y ~ scale(x) + a", df).fit()',
    "standardize with options": 'smf.ols("y ~ standardize(x, False, ddof=1) + a", df).fit()',
    "a reference level": 'smf.ols("y ~ C(x, Treatment(reference=1)) + a", df).fit()',
}


@pytest.mark.parametrize("code", SAME_NUMBER.values(), ids=SAME_NUMBER)
def test_the_refit_gives_the_scripts_own_coefficient(trial, code):
    model, real = trial.model(f"{X}fitted = {code}"), trial.execute(f"{X}fitted = {code}")["fitted"]
    (name,) = [name for name in real.params.index if "x" in name]
    assert errors_of(model) == (["no-intercept"] if "~ 0 +" in code else []), model.findings
    assert (model.fit.as_written.coefficient, model.fit.as_written.n) == approx((real.params[name], real.nobs))


def test_the_parts_of_the_bias_add_up_beside_an_offset(trial):
    bias = trial.model('smf.glm("y ~ x", df, offset=-df.a)').fit.bias
    assert abs(bias.estimate) > 0.05 and sum(bias.by_variable.values()) == approx(bias.estimate)


USES = {
    "random slope": 'smf.mixedlm("y ~ x + a", df, groups=df.g, re_formula="~m").fit()',
    "variance component": 'smf.mixedlm("y ~ x + a", df, groups="g", re_formula="1", vc_formula={"v": "0 + m"}).fit()',
    "subset that MixedLM ignores": 'smf.mixedlm("y ~ x + a", df, groups="g", subset=df.b > 0).fit()',
    "strata": 'smf.phreg("y ~ x + a", df, strata=df.w.values).fit()',
    "conditional groups": 'smf.conditional_poisson("y ~ 0 + x + a", df, groups=df.g).fit(disp=0)',
}


@pytest.mark.parametrize("code", USES.values(), ids=USES)
def test_the_features_are_the_columns_that_move_the_estimate(trial, code):
    code = f"effect = np.asarray({code}.params)[:2]"
    assert set(trial.model(code, fit=False).features) == trial.columns_that_matter(code)


FAULTS = {
    "a random slope alone does not adjust": ('smf.mixedlm("y ~ x", df, groups="g", re_formula="~a")', ["fit-selected"]),
    "L1 whatever L1_wt says": ('smf.poisson("y ~ x + a", df).fit_regularized(alpha=9, L1_wt=0)', ["fit-selected"]),
    "alpha by position": ('smf.ols("y ~ x + a", df).fit_regularized("elastic_net", 1)', ["fit-selected"]),
    "no alpha": ('smf.ols("y ~ x + a", df).fit_regularized()', []),
    "constraints": ('smf.glm("y ~ x + a", df).fit_constrained("a = 0")', ["unreadable"]),
    "an unlisted argument": ('smf.ols("y ~ x + a", df, novel=df.m)', ["unreadable"]),
    "an unlisted argument beside a mediator": ('smf.ols("y ~ x + a + m", df, novel=1)', ["mediator"]),
    "an unlisted method": ('smf.ols("y ~ x + a", df).fit_anew()', ["unreadable"]),
    "an attribute set later": ('model = smf.ols("y ~ x + a", df)\nmodel.exog = df[["x"]]\nmodel.fit()', ["unreadable"]),
    "a result handed out of sight": (
        'import house\nr = smf.ols("y ~ x + a", df).fit()\nhouse.show(r)\nr.get_robustcov_results()',
        [],
    ),
    "unknown covariance options": ('import house\nsmf.ols("y ~ x + a", df).fit(**house.options())', []),
    "its own instrument": (
        'from statsmodels.sandbox.regression.gmm import IV2SLS\nIV2SLS(df.y, df[["x"]], df[["x", "z"]])',
        ["no-intercept", "open-backdoor"],
    ),
    "contrasts of its own": ('smf.ols("y ~ x + a + C(w, [[0], [0], [1], [1]])", df)', ["unreadable"]),
}


@pytest.mark.parametrize(("code", "errors"), FAULTS.values(), ids=FAULTS)
def test_faults(trial, code, errors):
    assert errors_of(trial.model(code, fit=False)) == errors


def test_one_model_fitted_in_two_ways_is_two_fits(trial):
    code = """
        model = smf.ols("y ~ x + a", df)
        model.fit_regularized(alpha=1)
        model.fit()
        model.fit(cov_type="HC1")
    """
    assert [outcome_of(model) for model in trial.audit(code).models] == [("invalid", ["fit-selected"]), ("valid", [])]


def test_a_cox_model_is_compared_by_its_risks(trial):
    code = 'smf.phreg("y ~ x + a", df, status=df.w > 1).fit()'
    model = trial.model(code, data=trial.table)
    assert (model.verdict, model.fit.family) == ("valid", "cox")
    with pytest.raises(auditor.AuditError, match="censored"):
        trial.audit(code, methods=["dml"])


ROUTES = {
    "lasso": ('smf.ols("y ~ x + a", df).fit_regularized(alpha=0.01)', "invalid"),
    "random slope": ('smf.mixedlm("y ~ x + a", df, groups=df.g, re_formula="~m").fit()', "invalid"),
}


@pytest.mark.parametrize(("code", "verdict"), ROUTES.values(), ids=ROUTES)
def test_a_script_a_run_and_an_object_agree(trial, code, verdict):
    script, run, fitted = trial.each_route(f"fitted = {code}")
    assert script == run == fitted and script[0] == verdict


OBJECTS = {
    **SAME_NUMBER,
    **USES,
    "ridge": 'smf.ols("y ~ x + a", df).fit_regularized(alpha=0.01, L1_wt=0)',
    "ridge of a GLM": 'smf.glm("y ~ x + a", df).fit_regularized(alpha=0.01, L1_wt=0)',
    "lasso, refitted": 'smf.ols("y ~ x + a", df).fit_regularized(alpha=0.01, refit=True)',
    "L1 of a count model": 'smf.poisson("y ~ x + a", df).fit_regularized(alpha=1, disp=0)',
    "constraints": 'smf.glm("y ~ x + a", df).fit_constrained("a = 0")',
    "a confounder dropped": 'smf.ols("y ~ x + a", df, drop_cols=["a"]).fit()',
    "weights by a mediator": 'smf.wls("y ~ x + a", df.assign(m=df.m.abs()), weights=df.m.abs()).fit()',
    "GEE": 'smf.gee("y ~ x + a", "g", df, family=sm.families.Poisson()).fit()',
    "quantiles": 'smf.quantreg("y ~ x + a", df).fit(q=0.3)',
}
# An object keeps the values of an offset, and not the column that they were made from.
del OBJECTS["offset by position"], OBJECTS["variance component"]


@pytest.mark.parametrize("code", OBJECTS.values(), ids=OBJECTS)
def test_a_fitted_object_is_read_as_its_script_is(trial, code):
    code = f"{X}fitted = {code}"
    real = trial.execute(code)["fitted"]
    script, fitted = trial.model(code), auditor.audit(real, dag=DAG, data=trial.table).models[0]
    assert outcome_of(fitted) == outcome_of(script), fitted.findings
    if script.fit and script.fit.as_written.coefficient is not None:
        assert fitted.fit.as_written.coefficient == approx(script.fit.as_written.coefficient)


@pytest.mark.parametrize("term", ["factor(w)", "C(w, contrast=Sum)", "C(w, contr.sum)", "i(w, ref=2)", "T(w)", "(1|w)"])
def test_a_stated_formula_takes_every_librarys_spelling(trial, term):
    fit = auditor.audit(f"y ~ x + a + {term}", dag=DAG, data=trial.table).models[0].fit
    assert fit.as_written.coefficient == approx(
        trial.execute('r = smf.ols("y ~ x + a + C(w)", df).fit()')["r"].params.x
    )


MATRIX = 'sm.add_constant(df[["x", "a"]])'
BEYOND_THE_MATRIX = {
    "a model of the zeros": (f'sm.ZeroInflatedPoisson(df.y, {MATRIX}, sm.add_constant(df.m)).fit(disp=0)', ["mediator"]),
    "differences in place of a constant": ('sm.tsa.SARIMAX(df.y, df[["x", "a"]], (0, 1, 0)).fit(disp=0)', []),
    "a constant of its own": ('sm.tsa.ARIMA(df.y, df[["x", "a"]]).fit()', []),
}  # fmt: skip


@pytest.mark.parametrize(("code", "errors"), BEYOND_THE_MATRIX.values(), ids=BEYOND_THE_MATRIX)
def test_a_script_and_its_object_show_what_lies_beyond_the_matrix(trial, code, errors):
    fitted = trial.execute(f"fitted = {code}")["fitted"]
    models = trial.model(code, fit=False), auditor.audit(fitted, dag=DAG, fit=False).models[0]
    assert [errors_of(model) for model in models] == [errors, errors]
