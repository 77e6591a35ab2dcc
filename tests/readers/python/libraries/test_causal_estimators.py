"""The libraries of causal estimators, read without them. `installed/` runs the same scripts."""

import pytest
from support.causal_scripts import SCRIPTS
from support.trial import errors_of


@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_an_estimator_is_one_model(trial, script):
    model = trial.model(script.code, fit=False)
    found = model.features, model.propensity_features, errors_of(model)
    assert tuple(map(" ".join, found)) == (script.features, script.propensity, script.errors)


def test_a_regression_on_both_models_terms_stands_in(trial):
    fit = trial.model(SCRIPTS["one right model of two"].code).fit
    real = trial.execute("""fitted = smf.ols("y ~ x * (b + a)", df).fit()
effect = (fitted.predict(df.assign(x=1)) - fitted.predict(df.assign(x=0))).mean()""")
    assert fit.proposed.estimate == pytest.approx(real["effect"])
    assert fit.as_written.coefficient is None and fit.stand_in.endswith("stands in for AIPTW")


STUDY = 'from causalinference import CausalModel\nstudy = CausalModel(df.y.values, df.x.values, df[["a"]].values)\n'
IPW = 'from causallib.estimation import IPW\nfrom sklearn.svm import SVC\nX = df[["a"]]\nipw = IPW(SVC())\n'
IPTW = 'from zepid.causal.ipw import IPTW\nw = IPTW(df, "x", "y")\nw.marginal_structural_model("x")\nw.treatment_model("a")\n'
NEVER_PASS = {
    "a method that is not known": STUDY + "study.prune()\nstudy.est_via_ols()",
    "an attribute that is not known": STUDY + "study.raw_data = None\nstudy.est_via_ols()",
    "an argument that is not known": STUDY + "study.est_via_ols(subset=1)",
    "an estimator handed out of sight": STUDY + "import house\nhouse.tune(study)\nstudy.est_via_ols()",
    "a score without the confounder": STUDY + "study.est_propensity([])\nstudy.stratify()\nstudy.est_via_blocking(0)",
    "a step under a condition": IPTW + 'import os\nif os.getenv("ALL"): w.treatment_model("a + m")\nw.fit()',
    "a second model": IPTW + 'w.fit()\nw.treatment_model("a + m")\nw.fit()',
    "gaps in a column that no model has": f'df["b"] = df.b.where(df.y > 2)\n{IPTW}w.fit()',
    "weights of the script's own": IPW + "ipw.fit(X, df.x).estimate_population_outcome(X, df.x, df.y, w=df.w)",
    "scores that reach no estimate": IPW + "ipw.fit(X, df.x)",
    "scores learned on rows chosen by the outcome": IPW + "ipw.fit(X[df.y > 2], df.x[df.y > 2]).estimate_population_outcome(X, df.x, df.y)",
    "residuals on a constant": 'from causalml.inference.meta import XGBRRegressor\nXGBRRegressor().fit(df[["a"]], df.x, df.y, p=np.full(240, 0.5))',
}  # fmt: skip


@pytest.mark.parametrize("code", NEVER_PASS.values(), ids=NEVER_PASS)
def test_what_could_undo_the_adjustment_does_not_pass(trial, code):
    assert not trial.audit(code, fit=False).passed


PASS = [STUDY + "study.est_via_ols()", IPTW + "w.fit()", IPW + "ipw.fit(X, df.x).estimate_population_outcome(X, df.x, df.y, ipw.compute_weights(X, df.x))"]  # fmt: skip


@pytest.mark.parametrize("code", PASS)
def test_the_same_scripts_pass_without_the_fault(trial, code):
    assert trial.model(code, fit=False).passed
