"""scikit-learn's parameters mean what the real library does with them."""

import pytest
from pytest import approx
from support.trial import DAG, errors_of, outcome_of

import auditor

IMPORTS = """\
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor, make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import BaggingRegressor, RandomForestClassifier, RandomForestRegressor, VotingRegressor
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Perceptron, QuantileRegressor, Ridge, SGDRegressor
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import Binarizer, OneHotEncoder, PolynomialFeatures, StandardScaler, scale
X, high = df[["x", "a"]], df.y > 3
"""
SAME_NUMBER = {
    "weights by position": "effect = LinearRegression().fit(X, df.y, df.w).coef_[0]",
    "weights for a step": "effect = make_pipeline(StandardScaler(), LinearRegression()).fit(X, df.y, linearregression__sample_weight=df.w)[-1].coef_[0]",
    "a transformed outcome": "effect = TransformedTargetRegressor(func=np.log1p, inverse_func=np.expm1).fit(X, df.y).regressor_.coef_[0]",
    "an attribute set later": "model = LinearRegression()\nmodel.fit_intercept = False\neffect = model.fit(X, df.y).coef_[0]",
    "a step's parameter set later": """model = make_pipeline(StandardScaler(), LinearRegression())
effect = model.set_params(standardscaler__with_std=False).fit(X, df.y)[-1].coef_[0]""",
    "the bias column of a polynomial": "effect = sm.OLS(df.y.values, PolynomialFeatures(interaction_only=True).fit_transform(X)).fit().params[1]",
    "a shorthand": "effect = LinearRegression().fit(scale(X), df.y).coef_[0]",
    "scipy's line": "from scipy import stats\neffect = stats.linregress(df.x, df.y).slope",
}


@pytest.mark.parametrize("code", SAME_NUMBER.values(), ids=SAME_NUMBER)
def test_the_refit_gives_the_scripts_own_coefficient(trial, code):
    assert trial.model(IMPORTS + code).fit.as_written.coefficient == approx(trial.execute(IMPORTS + code)["effect"])


SELECTED = ["fit-selected"]
ESTIMATORS = {
    "QuantileRegressor()": SELECTED,
    "QuantileRegressor(alpha=0)": [],
    "ElasticNet(0.01, l1_ratio=0)": [],
    "SGDRegressor(l1_ratio=0.5)": [],
    "SGDRegressor(penalty='elasticnet')": SELECTED,
    "LinearRegression(positive=True)": SELECTED,
    "BaggingRegressor(Lasso())": SELECTED,
    "BaggingRegressor(Ridge(), max_features=1)": SELECTED,
    "BaggingRegressor()": [],
    "VotingRegressor([('r', Ridge()), ('l', Lasso())])": SELECTED,
    "GridSearchCV(SGDRegressor(), {'penalty': ['l2', 'l1']}, cv=2)": SELECTED,
    "GridSearchCV(Ridge(), {'alpha': np.logspace(-2, 2, 3)}, cv=2)": [],
    "GridSearchCV(Pipeline([('last', Ridge())]), {'last': [Ridge(), Lasso()], 'last__alpha': [1, 2]}, cv=2)": SELECTED,
    "make_pipeline(make_column_transformer(('passthrough', ['x'])), Ridge())": ["open-backdoor"],
    "make_pipeline(Binarizer(), Ridge())": ["coarsened"],
}


@pytest.mark.parametrize(("estimator", "errors"), ESTIMATORS.items())
def test_a_script_and_its_fitted_object_agree(trial, estimator, errors):
    code = f"{IMPORTS}fitted = {estimator}.fit(X, df.y)"
    fitted = auditor.audit(trial.execute(code)["fitted"], dag=DAG, data=trial.table, fit=False).models[0]
    assert errors_of(trial.model(code, fit=False)) == errors_of(fitted) == errors


def test_a_run_agrees_too(trial):
    routes = trial.each_route(f"{IMPORTS}fitted = BaggingRegressor(Lasso()).fit(X, df.y)", data=trial.table)
    assert routes == [("invalid", SELECTED)] * 3


SCRIPTS = {
    "a penalty set on a step": ("p = make_pipeline(SGDRegressor())\np[-1].penalty = 'l1'\np.fit(X, df.y)", SELECTED),
    "a step swapped": ("Pipeline([('m', Ridge())]).set_params(m=Lasso()).fit(X, df.y)", SELECTED),
    "a step inserted": (
        "p = make_pipeline(Ridge())\np.steps.insert(0, ('b', Binarizer()))\np.fit(X, df.y)",
        ["coarsened"],
    ),
    "a penalty under an unknown condition": (
        "m = SGDRegressor()\nif np.random.rand() > 0.5:\n    m.set_params(penalty='l1')\nm.fit(X, df.y)",
        ["unreadable"],
    ),
    "weights by the outcome's class": (
        "LogisticRegression(C=1e6, class_weight='balanced').fit(X, high)",
        ["selection"],
    ),
    "weights for each fold": ("cross_val_score(Ridge(), X, df.y, params={'sample_weight': df.m.abs()})", ["selection"]),
    "a penalty from out of sight": ("import house\nSGDRegressor(penalty=house.PENALTY).fit(X, df.y)", ["unreadable"]),
    "an unlisted parameter": ("Ridge(novel=True).fit(X, df.y)", ["unreadable"]),
    "the best parameters of a search": (
        "search = GridSearchCV(RandomForestClassifier(), {'max_depth': [1, 2]}).fit(X, high)  # audit: skip tuning\n"
        "RandomForestClassifier(**search.best_params_).fit(X, high)",
        [],
    ),
    "features written over": (
        "X = X.to_numpy(copy=True)\nBinarizer(copy=False).fit_transform(X)\nRidge().fit(X, df.y)",
        ["unreadable"],
    ),
}


@pytest.mark.parametrize(("code", "errors"), SCRIPTS.values(), ids=SCRIPTS)
def test_scripts(trial, code, errors):
    assert errors_of(trial.model(IMPORTS + code, fit=False)) == errors


def test_class_weights_are_replayed(trial):
    code = f"{IMPORTS}effect = LogisticRegression(C=np.inf, tol=1e-10, class_weight={{1: 3}}).fit(X, high * 1)"
    real = trial.execute(code)["effect"]
    gain = [real.predict_proba(trial.table[["x", "a"]].assign(x=x))[:, 1] for x in (1, 0)]
    weights = 1 + 2 * (trial.table.y > 3)
    assert trial.model(code).fit.proposed.estimate == approx((gain[0] - gain[1]) @ weights / weights.sum(), rel=1e-4)


def test_an_older_releases_keyword_is_understood(trial):
    code = "coder = ColumnTransformer([('w', OneHotEncoder(drop='first', {}=False), ['w'])], remainder='passthrough')\n"
    code += "effect = make_pipeline(coder, LinearRegression()).fit(df[['w', 'x', 'a']], df.y)[-1].coef_[3]"
    model = trial.model(IMPORTS + code.format("sparse"))
    assert outcome_of(model) == ("valid", [])
    assert model.fit.as_written.coefficient == approx(trial.execute(IMPORTS + code.format("sparse_output"))["effect"])
