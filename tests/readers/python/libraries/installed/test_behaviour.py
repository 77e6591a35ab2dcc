"""Scripts that are really run in the installed libraries, held against what reading them gives."""

import pytest
from pytest import approx
from support.trial import DAG, errors_of, outcome_of

import auditor

PYFIXEST = "import pyfixest as pf\n"
PANEL = 'import linearmodels as lm\npanel = df.set_index(["g", "t"], drop=False)\n'
LEARNER = "from sklearn.linear_model import LinearRegression as Line, LogisticRegression as Logit\n"
DOUBLEML = f"{LEARNER}import doubleml as dml\nnp.random.seed(0)\n"
PLR = "\nfitted = dml.DoubleMLPLR(data, Line(), Line(), n_folds=2).fit()\neffect = fitted.coef[0]"
ECONML = f"{LEARNER}from econml import dml, grf, metalearners\n"
DOWHY = """import dowhy
model = dowhy.CausalModel(df, "x", "y", common_causes=["a"], effect_modifiers=["b"], instruments=["z"])
effect = model.estimate_effect(model.identify_effect(), {}).value"""
TREES = 'X = df[["x", "a", "m"]]\n'
CATBOOST = (
    f"{TREES}import catboost as cb\nquiet = dict(iterations=20, verbose=0, allow_writing_files=False, thread_count=1)\n"
)

SAME_NUMBER = {
    "fixed effects": PYFIXEST + 'fitted = pf.feols("y ~ x + a | g + t", df, {"CRV1": "g+t"})',
    "singletons, in turn": PYFIXEST + 'fitted = pf.feols("y ~ x + a | g^w + t", df.head(90))',
    "singletons kept": PYFIXEST + 'fitted = pf.feols("y ~ x + a | g^w", df, fixef_rm="none")',
    "weights by position": PYFIXEST + 'fitted = pf.feols("y ~ x + a", df, "iid", None, "w")',
    "no intercept": PYFIXEST + 'fitted = pf.feols("y ~ x + a", df, drop_intercept=True)',
    "an offset": PYFIXEST + 'fitted = pf.fepois("y ~ x + a", df, offset="b")',
    "a logit": PYFIXEST + 'df["y"] = (df.y > 3) * 1\nfitted = pf.feglm("y ~ x + a", df, "logit")',
    "a base level": PYFIXEST + 'fitted = pf.feols("y ~ C(x, contr.treatment(base=1)) + a", df)',
    "scale divides by n - 1": PYFIXEST + 'fitted = pf.feols("y ~ scale(x) + a", df)',
    "nesting": PYFIXEST + 'fitted = pf.feols("y ~ x + a + b %in% C(w)", df)',
    "slopes by level": PYFIXEST + 'fitted = pf.feols("y ~ x + a + i(w, b)", df)',
    "varying slopes": PYFIXEST + 'fitted = pf.feols("y ~ x + a | g[b] + t", df)',
    "absorbed levels": PANEL + 'fitted = lm.iv.AbsorbingLS(df.y, df[["x", "a"]], absorb=df[["g"]].astype("category")).fit()',
    "no plus before the brackets": PANEL + 'fitted = lm.IV2SLS.from_formula("y ~ 1 + a [x ~ z]", df).fit()',
    "entity and time effects": PANEL + 'fitted = lm.PanelOLS.from_formula("y ~ x + a + EntityEffects + TimeEffects", panel).fit()',
    "effects by keyword": PANEL + 'fitted = lm.PanelOLS(panel.y, panel[["x", "a"]], entity_effects=True, weights=panel.w).fit()',
    "effects that pooling drops": PANEL + 'fitted = lm.PooledOLS.from_formula("y ~ 1 + x + a + EntityEffects", panel).fit()',
    "an implied intercept": PANEL + 'fitted = lm.IV2SLS.from_formula("y ~ x + a", df).fit()',
    "no implied intercept": PANEL + 'fitted = lm.PooledOLS.from_formula("y ~ x + a", panel).fit()',
    "caret is a power": PANEL + 'fitted = lm.IV2SLS.from_formula("y ~ 1 + x + (a + b)^2", df).fit()',
}  # fmt: skip
WITHOUT_INTERCEPT = {SAME_NUMBER["no intercept"], SAME_NUMBER["no implied intercept"]}


@pytest.mark.parametrize("code", SAME_NUMBER.values(), ids=SAME_NUMBER)
def test_the_refit_gives_the_scripts_own_coefficient(trial, code):
    model, real = trial.model(code), trial.execute(code)["fitted"]
    coefficients, rows = (real.coef(), real._N) if hasattr(real, "coef") else (real.params, real.nobs)
    (name,) = [name for name in coefficients.index if "x" in name]
    errors = {finding.code for finding in model.findings if finding.fails}
    assert errors == ({"no-intercept"} if code in WITHOUT_INTERCEPT else set())
    assert (model.fit.as_written.coefficient, model.fit.as_written.n) == approx((coefficients[name], rows), rel=1e-5)


USES = {
    "treatments together": DOUBLEML + 'data = dml.DoubleMLData(df, "y", ["x", "a"], ["b"])' + PLR,
    "treatments apart": DOUBLEML + 'data = dml.DoubleMLData(df, "y", ["x", "a"], ["b"], use_other_treat_as_covariate=False)' + PLR,
    "controls set later": DOUBLEML + 'data = dml.DoubleMLData(df, "y", "x", ["a"])\ndata.x_cols = ["b", "m"]' + PLR,
    "every other column": DOUBLEML + 'data = dml.DoubleMLData(df[["y", "x", "a", "m", "z"]], "y", "x", z_cols=None)' + PLR,
    "arrays": DOUBLEML + 'data = dml.DoubleMLData.from_arrays(df[["a", "m"]].values, df.y.values, df.x.values)' + PLR,
    "modifiers and controls": ECONML + 'X = df[["b"]]\neffect = dml.LinearDML(model_y=Line(), model_t=Line(), random_state=0).fit(df.y, df.x, X=X, W=df[["a"]]).ate(X)',
    "a forest's order": ECONML + 'X = df[["a", "b"]]\neffect = grf.CausalForest(8, random_state=0, n_jobs=1).fit(X, df.x, df.y).predict(X).mean()',
    "a metalearner": ECONML + 'X = df[["a", "m"]]\neffect = metalearners.TLearner(models=Line()).fit(df.y, df.x, X=X).ate(X)',
    "a regression with modifiers": DOWHY.format('"backdoor.linear_regression"'),
    "modifiers of the estimate": DOWHY.format('"backdoor.linear_regression", effect_modifiers=["m"]'),
    "weighting": DOWHY.format('"backdoor.propensity_score_weighting"'),
    "an instrument alone": DOWHY.format('"iv.instrumental_variable"'),
    "ignored by name": CATBOOST + 'effect = cb.CatBoostRegressor(ignored_features=["m"], **quiet).fit(X, df.y).predict(X)',
    "ignored by position": CATBOOST + "effect = cb.train(cb.Pool(X, df.y), dict(ignored_features=[1], **quiet)).predict(X)",
    "LightGBM's own interface": TREES + 'import lightgbm as lgb\neffect = lgb.train({"verbose": -1, "num_threads": 1}, lgb.Dataset(X, df.y), 9).predict(X)',
    "XGBoost's own interface": TREES + 'import xgboost as xgb\nD = xgb.DMatrix(X, df.y, base_margin=df.b)\neffect = xgb.train({"nthread": 1}, D).predict(D)',
    "a quantile": PYFIXEST + 'effect = pf.quantreg("y ~ x + a + m", df, seed=1).coef()["x"]',
}  # fmt: skip


@pytest.mark.parametrize("code", USES.values(), ids=USES)
def test_the_features_are_the_columns_that_move_the_estimate(trial, code):
    model = trial.model(code, fit=False)
    assert {*model.features, *model.instruments} == trial.columns_that_matter(code)


@pytest.mark.parametrize(
    "formula",
    [
        "x + scale(a) + (1|g)",
        "x + a + (m|g)",
        "x + a + (0 + m|g)",
        "x + a*m - m:a - m",
        "x + a + offset(b)",
        "x + a + T(w, 2)",
    ],
)
def test_bambis_formulas(trial, formula):
    code = f'import bambi\nfitted = bambi.Model("y ~ {formula}", df)'
    real = trial.execute(code)["fitted"]
    used = set(real.components["mu"].design.model.var_names) - {"x", "y", ""}
    # Groups with no random intercept only carry a slope.
    expected = used - {"g"} if "0 +" in formula else used
    assert set(trial.model(code, fit=False).features) == expected
    assert set(auditor.audit(real, dag=DAG, fit=False).models[0].features) == expected


WEIGHTED = "weight=(df.y > 1) * 1.0"
FAULTS = {
    "a pool's weights": (CATBOOST + f'cb.CatBoostRegressor(**quiet).fit(cb.Pool(df[["x", "a"]], df.y, {WEIGHTED}))', ["selection"]),
    "weights set later": ('import xgboost as xgb\nD = xgb.DMatrix(df[["x", "a"]], df.y)\nD.set_weight(df.y + 1)\nxgb.train({}, D)', ["selection"]),
    "features kept from the trees": ('import lightgbm as lgb\nlgb.LGBMRegressor(interaction_constraints=[[0]], verbose=-1).fit(df[["x", "a"]], df.y)', ["unreadable"]),
    "levels merged": (PYFIXEST + 'df["a"] = df.a.rank().floordiv(61).astype(int)\npf.feols("y ~ x + i(a, bin={0: [0, 1]})", df)', ["coarsened"]),
    "a learner that is shown nothing": (DOUBLEML + 'from sklearn.dummy import DummyRegressor\ndml.DoubleMLPLR(dml.DoubleMLData(df, "y", "x", "a"), Line(), DummyRegressor()).fit()', ["fit-selected"]),
    "a lasso as a nuisance learner": (DOUBLEML + 'from sklearn.linear_model import Lasso\ndml.DoubleMLPLR(dml.DoubleMLData(df, "y", "x", "a"), Lasso(), Lasso()).fit()', []),
    "controls set after the model is made": (DOUBLEML + 'data = dml.DoubleMLData(df, "y", "x", "a")\nplr = dml.DoubleMLPLR(data, Line(), Line())\ndata.x_cols = ["a", "m"]\nplr.fit()', ["mediator"]),
    "a prior that is a lasso": ('import bambi\nbambi.Model("y ~ x + a", df, priors={"a": bambi.Prior("Laplace", mu=0, b=0.01)})', ["fit-selected"]),
    "scores in the table": ('df["propensity_score"] = 0.5\n' + DOWHY.format('"backdoor.propensity_score_weighting"'), ["unreadable"]),
    "target rows by a function": (DOWHY.format('"backdoor.linear_regression", target_units=lambda d: d.m > 0'), ["unreadable"]),
    "a fit for each level of a mediator": (PYFIXEST + 'df["m"] = (df.m > 0) * 1\npf.feols("y ~ x + a", df, split="m")', ["selection"]),
}  # fmt: skip


@pytest.mark.parametrize(("code", "errors"), FAULTS.values(), ids=FAULTS)
def test_faults_in_scripts_that_do_run(trial, code, errors):
    trial.execute(code)
    assert errors_of(trial.model(code, fit=False)) == errors


def test_an_exposure_that_is_only_a_control_is_not_audited(trial):
    with pytest.raises(auditor.AuditError, match="x is not among its treatments"):
        trial.audit(ECONML + 'dml.LinearDML().fit(df.y, df.b, W=df[["x", "a"]])')


@pytest.mark.parametrize("formula", ["y + m ~ x + csw0(a, b)", "y ~ x + mvsw(a, b) | sw(g, t)"])
def test_pyfixest_makes_as_many_fits_as_are_read(trial, formula):
    code = f'{PYFIXEST}fitted = pf.feols("{formula}", df)'
    assert len(trial.audit(code, fit=False).models) == len(trial.execute(code)["fitted"].to_list())


SELECTED = ("invalid", ["fit-selected"])
ROUTES = {
    "pyfixest": (PYFIXEST + 'fitted = pf.feols("y ~ x + a + m | g", df, {"CRV1": "g"})', ("invalid", ["mediator"])),
    "linearmodels": (PANEL + 'fitted = lm.PanelOLS(panel.y, panel[["x", "b"]], entity_effects=True).fit()', ("invalid", ["open-backdoor"])),
    "instruments": (PANEL + 'fitted = lm.IV2SLS.from_formula("y ~ 1 + [x ~ z]", df).fit()', ("valid", [])),
    "DoubleML": (USES["treatments apart"], ("invalid", ["open-backdoor"])),
    "XGBoost": ('import xgboost\nfitted = xgboost.XGBRegressor(booster="gblinear", reg_alpha=1).fit(df[["x", "a"]], df.y)', SELECTED),
    "LightGBM": ('import lightgbm\nfitted = lightgbm.LGBMRegressor(reg_alpha=1, verbose=-1, n_jobs=1).fit(df[["x", "a"]], df.y)', ("valid", [])),
    "CatBoost": (CATBOOST + 'fitted = cb.CatBoostRegressor(ignored_features=["a", "m"], **quiet).fit(X, df.y)', ("invalid", ["open-backdoor"])),
}  # fmt: skip


@pytest.mark.parametrize(("code", "outcome"), ROUTES.values(), ids=ROUTES)
def test_a_script_a_run_and_an_object_agree(trial, code, outcome):
    data = {"data": trial.table} if "Regressor" in code else {}
    assert trial.each_route(code, **data) == [outcome] * 3


# linearmodels keeps only its matrices, in which a product of columns is just another name.
OBJECTS = {name: code for name, code in SAME_NUMBER.items() if name != "caret is a power"}


@pytest.mark.parametrize("code", OBJECTS.values(), ids=OBJECTS)
def test_a_fitted_object_gives_the_scripts_number(trial, code):
    real = trial.execute(code)
    data = real["panel"] if "weights=panel" in code else None
    script, fitted = trial.model(code), auditor.audit(real["fitted"], dag=DAG, data=data).models[0]
    assert outcome_of(fitted) == outcome_of(script), fitted.findings
    assert fitted.fit.as_written.coefficient == approx(script.fit.as_written.coefficient)
