"""A fit's own form, on simulated data whose true effect is 2. Each script is really run."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.study import Study

import auditor
from auditor.data import chunks
from auditor.fitting import refit
from auditor.judge import screens

DAG = """digraph {
  x [role=exposure]
  y [role=outcome]
  {age clinic grade} -> {x y}
  {score months} -> y
  x -> y
}"""
HEADER = """\
import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf
from sklearn.linear_model import *
from sklearn.preprocessing import MinMaxScaler
df = pd.read_csv("data.csv")
F = "y ~ x + age + C(clinic) + grade"
def matrix(**options):
    return pd.get_dummies(df[["x", "age", "clinic", "grade"]], columns=["clinic", "grade"], dtype=float, **options)
"""
ROWS = 1500


def simulated(clinics=20, rows=ROWS):
    random = np.random.default_rng(3)
    clinic, level = random.integers(clinics, size=rows), random.integers(3, size=rows)
    age, score, quality = random.integers(20, 70, rows), random.normal(size=rows), random.normal(size=clinics)[clinic]
    x = (quality + (age - 45) / 15 + level - 1 + random.logistic(size=rows) > 0).astype(int)
    y = 20 + 2 * x + 0.2 * age + 2 * quality + 2 * level + score + random.normal(size=rows)
    grade = np.array(["low", "mid", "high"])[level]
    return pd.DataFrame({"x": x, "y": y, "age": age, "clinic": clinic + 101, "grade": grade, "score": score}).assign(
        months=random.uniform(1, 9, rows)
    )


@pytest.fixture
def clinics(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("dag.dot").write_text(DAG)
    simulated().to_csv("data.csv", index=False)
    return Study(tmp_path)


def audited(study, code, **options):
    (model,) = auditor.audit(study.write(code, header=HEADER), dag="dag.dot", **options).models
    return model


def errors(model):
    return [(each.code, *each.variables) for each in model.findings if each.fails]


def by_formula(formula, before=""):
    return f'{before}\neffect = smf.ols({formula}, df).fit().params["x"]'


SCALED = "X = MinMaxScaler().fit_transform(matrix())\n"
SCORES = "df['grade'] = df.grade.map({{'low': {}, 'mid': {}, 'high': {}}})"
SLOPE = '"y ~ x + age + clinic + grade"'
BY_FORMULA = 'smf.logit("x ~ age + {} + grade", df).fit(disp=0).predict(df)'
WEIGHTED = """p = {}
w = df.x * (1 - p) + (1 - df.x) * p
effect = smf.wls("y ~ x", df, weights=w).fit().params["x"]"""
BY_ARM = """X = matrix(drop_first=True).drop(columns="x"){}
means = [sm.OLS(df.y[df.x == arm], X[df.x == arm]).fit().predict(X).mean() for arm in (0, 1)]
effect = means[1] - means[0]"""
RESIDUALS = """X = matrix().drop(columns="x")
X["age"] = X.age / {0}
y, x = (each - Ridge().fit(X, each).predict(X) for each in (df.y, df.x))
effect = (x * y).sum() / (x * x).sum()"""
RIDGE_BY_ARM = """X = matrix().drop(columns="x")
X["age"] = X.age / {0}
means = [Ridge().fit(X[df.x == arm], df.y[df.x == arm]).predict(X).mean() for arm in (0, 1)]
effect = means[1] - means[0]"""
SCORE = f"df['p'] = {BY_FORMULA.format('C(clinic)')}\n"
WEIGHTED_RIDGE = (
    SCORE + "w = df.x * (1 - df.p) + (1 - df.x) * df.p\neffect = Ridge({}).fit(df[['x']], df.y, w).coef_[0]"
)
STRATA = (
    SCORE
    + "df['s'] = pd.qcut(df.p, 5, labels=False)\nX = pd.get_dummies(df[['x', 's']], columns=['s'], drop_first={})\n"
    "effect = LinearRegression(fit_intercept=False).fit(X, df.y).coef_[0]"
)
WRONG = {
    "a ridge in each arm that shrinks a column": (RIDGE_BY_ARM.format(2000), ("constrained", "age")),
    "a ridge in the second arm alone": (
        RIDGE_BY_ARM.format(2000).replace("Ridge()", "(Ridge() if arm else LinearRegression())"),
        ("constrained", "age"),
    ),
    "a heavy ridge on residuals from two light ones": (
        RESIDUALS.format(1).replace("(x * y).sum() / (x * x).sum()", "Ridge(3000).fit(x.to_frame(), y).coef_[0]"),
        ("constrained", "x"),
    ),
    "a heavy ridge on weighted rows": (WEIGHTED_RIDGE.format(3000), ("constrained", "x")),
    "all strata but one, and no intercept": (STRATA.format(True), ("no-intercept",)),
    "no constant": ("effect = sm.OLS(df.y, matrix(drop_first=True)).fit().params['x']", ("no-intercept",)),
    "no intercept": (
        "effect = LinearRegression(fit_intercept=False).fit(matrix(drop_first=True), df.y).coef_[0]",
        ("no-intercept",),
    ),
    "both dummies": (
        "X = sm.add_constant(pd.get_dummies(matrix(drop_first=True), columns=['x'], dtype=float))\n"
        "effect = sm.OLS(df.y, X).fit().params['x_1']",
        ("collinear-exposure", "x"),
    ),
    "the square of an indicator": (by_formula('F + " + I(x ** 2)"'), ("collinear-exposure", "x")),
    "an identifier": (by_formula(SLOPE), ("coarsened", "clinic")),
    "a scaled identifier": (by_formula(SLOPE, "df['clinic'] = df.clinic / df.clinic.std()"), ("coarsened", "clinic")),
    "scores out of order": (by_formula("F", SCORES.format(1, 0, 2)), ("coarsened", "grade")),
    "codes": (by_formula("F", "df['grade'] = df.grade.astype('category').cat.codes"), ("coarsened", "grade")),
    "an identifier in a propensity model": (WEIGHTED.format(BY_FORMULA.format("clinic")), ("coarsened", "clinic")),
    "residuals from two ridges that shrink a column": (RESIDUALS.format(2000), ("constrained", "age")),
    "arms with no constant": (BY_ARM.format(""), ("no-intercept",)),
    "an offset": (
        'effect = smf.glm("y ~ x + C(clinic) + grade", df, offset=df.age).fit().params["x"]',
        ("constrained", "age"),
    ),
    "a control made from the exposure": (
        by_formula('F + " + points"', "df['points'] = df.score + 3 * df.x"),
        ("collider", "score"),
    ),
    "that control beside its source": (
        by_formula('F + " + score + points"', "df['points'] = df.score + 3 * df.x"),
        ("collinear-exposure", "x"),
    ),
}
RIGHT = {
    "a light ridge in each arm": RIDGE_BY_ARM.format(1),
    "a light ridge on weighted rows": WEIGHTED_RIDGE.format(0.1),
    "dummies that span a constant": "effect = sm.OLS(df.y, matrix()).fit().params['x']",
    "a column of ones": "effect = sm.OLS(df.y, matrix(drop_first=True).assign(one=1)).fit().params['x']",
    "centred columns": "X = matrix(drop_first=True)\neffect = sm.OLS(df.y, X - X.mean()).fit().params['x']",
    "levels with no intercept": by_formula('F + " - 1"'),
    "scores in order": by_formula("F", SCORES.format(0, 1, 2)),
    "a light ridge": SCALED + "effect = Ridge(alpha=0.1).fit(X, df.y).coef_[0]",
    "a tuned ridge": SCALED + "effect = RidgeCV(alphas=np.logspace(-3, 5)).fit(X, df.y).coef_[0]",
    "large groups": 'effect = smf.mixedlm("y ~ x + age + grade", df, groups=df.clinic).fit().params["x"]',
    "the right offset": 'effect = smf.glm("y ~ x + C(clinic) + grade", df, offset=df.age / 5).fit().params["x"]',
    "levels in a propensity model": WEIGHTED.format(BY_FORMULA.format("C(clinic)")),
    "categories in a propensity model": "df['clinic'] = df.clinic.astype('category')\n"
    + WEIGHTED.format(BY_FORMULA.format("clinic")),
    "residuals from two ridges": RESIDUALS.format(1),
    "arms with a constant": BY_ARM.format(".assign(one=1)"),
    "a product": by_formula('F + " + both"', "df['both'] = df.x * df.score"),
    "a product by a test": by_formula('F + " + both"', "df['both'] = np.where(df.x == 1, df.score, 0)"),
    "no gap to fill": by_formula("F", "df['y'] = df.y.fillna(df.y.mean())"),
}


@pytest.mark.parametrize(("code", "error"), WRONG.values(), ids=WRONG)
def test_a_wrong_estimate_fails(clinics, code, error):
    model = audited(clinics, code, fit=False)
    assert (model.verdict, errors(model)) == ("invalid", [error])
    assert errors(audited(clinics, code)) == [error]
    assert abs(clinics.execute()["effect"] - 2) > 0.3


@pytest.mark.parametrize("code", RIGHT.values(), ids=RIGHT)
def test_a_right_estimate_passes(clinics, code):
    model = audited(clinics, code, fit=False)
    assert (model.verdict, model.assumptions) == ("valid", ())
    assert clinics.execute()["effect"] == pytest.approx(2, abs=0.2)


PENALISED = {
    "ridge": SCALED + "effect = Ridge(alpha=60).fit(X, df.y).coef_[0]",
    "per row": "effect = ElasticNet(alpha=0.1, l1_ratio=0, tol=1e-10).fit(matrix(), df.y).coef_[0]",
    "with its constant": "X = sm.add_constant(matrix(drop_first=True))\n"
    "effect = np.asarray(sm.OLS(df.y, X).fit_regularized(alpha=0.05, L1_wt=0).params)[1]",
    "a logit": "df['y'] = df.y > df.y.median()\nX = matrix()\nfit = LogisticRegression(C=0.002, tol=1e-9, max_iter=9999).fit(X, df.y)\n"
    "effect = (fit.predict_proba(X.assign(x=1)) - fit.predict_proba(X.assign(x=0)))[:, 1].mean()",
    "small groups": 'effect = smf.mixedlm("y ~ x + age + grade", df, groups=df.clinic).fit().params["x"]',
}


@pytest.mark.parametrize("name", PENALISED)
def test_the_estimate_under_a_penalty_is_the_library_s(clinics, monkeypatch, name):
    if name == "small groups":
        simulated(clinics=500).to_csv("data.csv", index=False)
    shifts, shift = [], refit.Refit.shift
    monkeypatch.setattr(refit.Refit, "shift", lambda *a, **k: shifts.append(shift(*a, **k)) or shifts[-1])
    model = audited(clinics, PENALISED[name], fit=False)
    assert shifts[0].written == pytest.approx(clinics.execute()["effect"], rel=2e-3)
    assert {code for code, *_ in errors(model)} == {"constrained"}


@pytest.mark.parametrize(
    ("learner", "fails"),
    [("Ridge(500)", True), ("Lasso(0.5)", True), ("ElasticNet(0.2)", True), ("Lasso(9)", True), ("Lasso(0.01)", False)],
)
def test_a_penalty_on_the_exposure_alone(clinics, learner, fails):
    Path("dag.dot").write_text("digraph { x [role=exposure]; y [role=outcome]; x -> y }")
    model = audited(clinics, f"effect = {learner}.fit(df[['x']], df.y).coef_[0]")
    assert errors(model) == ([("constrained", "x")] if fails else [])
    assert not fails or f"the estimate is {clinics.execute()['effect']:.2f}," in model.findings[0].message


def test_with_no_table_one_slope_for_a_column_named_as_an_identifier_is_an_assumption(clinics):
    Path("data.csv").unlink()
    Path("dag.dot").write_text(DAG.replace("clinic", "clinic_id"))
    (assumption,) = audited(clinics, by_formula(SLOPE.replace("clinic", "clinic_id"))).assumptions
    assert "one slope over the numbers of clinic_id" in assumption


FILLINGS = (
    "df['y'] = df.y.fillna(df.y.median())",
    "df = df.fillna(df.mean(numeric_only=True))",
    "df = df.fillna({'y': df.y.mean()})",
    "df['y'] = df.y.ffill()",
    "df['y'] = df.y.fillna(df.groupby('grade').y.transform('mean'))",
    "df['y'] = df.groupby('grade').y.transform(lambda each: each.fillna(each.mean()))",
    "df.loc[df.y.isna(), 'y'] = df.y.mean()",
    "df['y'] = np.where(df.y.isna(), df.y.mean(), df.y)",
    "from sklearn.impute import SimpleImputer\ndf[['y', 'age']] = SimpleImputer().fit_transform(df[['y', 'age']])",
)


@pytest.mark.parametrize("filling", [*FILLINGS, "df['age'] = df.age.fillna(df.age.mean())", "df = df.fillna(0)"])
def test_an_outcome_filled_with_a_statistic_fails(clinics, filling):
    table = simulated()
    table.assign(y=table.y.where(table.index % 2 == 0)).to_csv("data.csv", index=False)
    model = audited(clinics, by_formula("F", filling), fit=False)
    assert errors(model) == ([("imputed-outcome", "y")] if filling in FILLINGS else [])


def test_a_filled_outcome_fails_in_weighted_means(clinics):
    table = simulated()
    table.assign(y=table.y.where(table.index % 2 == 0)).to_csv("data.csv", index=False)
    means = "effect = (df.y * (df.x - p) / (p * (1 - p))).mean()"
    model = audited(clinics, f"p = {BY_FORMULA.format('C(clinic)')}\n{FILLINGS[0]}\n{means}", fit=False)
    assert errors(model) == [("imputed-outcome", "y")]


@pytest.mark.parametrize("fit", [True, False])
def test_an_exposure_that_never_varies_within_a_group_fails(clinics, fit):
    table = simulated()
    table.assign(x=table.clinic % 2).to_csv("data.csv", index=False)
    (finding,) = [each for each in audited(clinics, by_formula("F"), fit=fit).findings if each.fails]
    assert finding.code == "collinear-exposure" and "holds clinic fixed" in finding.message


def test_an_exposure_that_is_a_sum_of_other_columns_fails(clinics):
    table = simulated()
    table.assign(x=table.age + 3 * table.score).to_csv("data.csv", index=False)
    for fit in (True, False):
        assert errors(audited(clinics, by_formula('F + " + score"'), fit=fit)) == [("collinear-exposure", "x")]


def test_an_instrumented_fit_needs_a_constant(clinics):
    Path("dag.dot").write_text("digraph { x [role=exposure]; y [role=outcome]; months -> x -> y }")
    code = "from statsmodels.sandbox.regression.gmm import IV2SLS\nIV2SLS(df.y, {0}(df[['x']]), {0}(df[['months']]))"
    assert errors(audited(clinics, code.format(""))) == [("no-intercept",)]
    assert audited(clinics, code.format("sm.add_constant")).passed


IN_TWO_STAGES = {
    "IV2SLS(df.y, X[['const', 'x', 'clinic']], X[['const', 'z', 'clinic']]).fit()": False,
    "IV2SLS(df.y, D.drop(columns='z'), D.drop(columns='x')).fit()": True,
    "df['guess'] = smf.ols('x ~ z + C(clinic)', df).fit().predict(df)\nsmf.ols('y ~ guess + C(clinic)', df).fit()": True,
    "df['guess'] = smf.ols('x ~ z + clinic', df).fit().predict(df)\nsmf.ols('y ~ guess + clinic', df).fit()": False,
    "D['x'] = sm.OLS(df.x, D.drop(columns='x')).fit().predict()\nsm.OLS(df.y, D.drop(columns=['z', 'const'])).fit()": False,
}


@pytest.mark.parametrize(("code", "passes"), IN_TWO_STAGES.items())
def test_the_form_of_an_instrumented_fit(clinics, code, passes):
    Path("dag.dot").write_text("digraph { x [role=exposure]; y [role=outcome]; z -> x -> y; clinic -> {z y} }")
    random = np.random.default_rng(1)
    clinic, quality = random.integers(20, size=ROWS), random.normal(size=20)
    z = quality[clinic] + random.normal(size=ROWS)
    x = 3 + z + random.normal(size=ROWS)
    y = 20 + 2 * x + 2 * quality[clinic] + random.normal(size=ROWS)
    pd.DataFrame({"x": x, "y": y, "z": z, "clinic": clinic}).to_csv("data.csv", index=False)
    before = """from statsmodels.sandbox.regression.gmm import IV2SLS
X = sm.add_constant(df.drop(columns="y"))
D = pd.get_dummies(X, columns=["clinic"], drop_first=True, dtype=float)
"""
    model = audited(clinics, before + code, fit=False)
    assert (model.verdict, model.assumptions) == ("valid" if passes else "invalid", ())


@pytest.mark.parametrize("formula", ['"y ~ x"', SLOPE])
def test_the_recommended_model_has_a_term_for_each_level(clinics, formula):
    model = audited(clinics, by_formula(formula))
    clinics.write(by_formula('F + " + score + months"'), header=HEADER)
    assert model.fit.recommended.estimate == pytest.approx(clinics.execute()["effect"])


@pytest.mark.parametrize("is_sorted", [False, True])
def test_an_identifier_in_a_streamed_table_is_found(clinics, monkeypatch, is_sorted):
    monkeypatch.setattr(chunks, "MAX_CELLS_AT_ONCE", 1000)
    table = simulated(rows=20_000)
    (table.sort_values("clinic") if is_sorted else table).to_parquet("data.parquet", row_group_size=500, index=False)
    (model,) = auditor.audit("y ~ x + age + clinic + grade", dag="dag.dot", data="data.parquet").models
    assert errors(model) == [("coarsened", "clinic")]
    assert model.fit.recommended.estimate == pytest.approx(2, abs=0.06)


@pytest.mark.parametrize(
    "code",
    [
        "sm.OLS(df.y, df[['x', 'age', 'clinic', 'grade']])",
        "Ridge().fit(df[['x', 'age', 'clinic', 'grade']], df.y)",
        "smf.mixedlm('y ~ x + age + grade', df, groups=df.clinic)",
        f"{FILLINGS[0]}; smf.ols(F, df)",
    ],
)
def test_with_no_table_the_verdict_stands_and_says_what_it_assumes(clinics, code):
    Path("data.csv").unlink()
    model = audited(clinics, code)
    assert model.passed and [each.code for each in model.findings] == ["unchecked", "precision"]
    assert model.assumptions[0].startswith("On line 8,")


def test_a_fix_adds_an_identifier_as_levels(clinics, command):
    clinics.write(by_formula('"y ~ x + age + grade"'), header=HEADER)
    assert command("model.py", "--dag", "dag.dot", "--fix", "--no-report").status == 0
    assert clinics.execute()["effect"] == pytest.approx(2, abs=0.2)


def test_a_fitted_object_is_judged_on_its_form(clinics):
    clinics.write(
        "X = df[['x', 'age']]\nfits = [sm.OLS(df.y, each).fit() for each in (X, sm.add_constant(X))]", header=HEADER
    )
    Path("dag.dot").write_text("digraph { x [role=exposure]; y [role=outcome]; age -> {x y}; x -> y }")
    results = [auditor.audit(fit, dag="dag.dot") for fit in clinics.execute()["fits"]]
    assert [errors(result.models[0]) for result in results] == [[("no-intercept",)], []]
    assert "It has no intercept" in results[0].to_html()


def test_an_ordinary_model_is_judged_without_pandas(clinics):
    clinics.write(by_formula("F"), header=HEADER)
    code = "import sys, auditor; assert auditor.audit('model.py', dag='dag.dot', fit=False).passed; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "numpy"} & set(modules)


def test_labels_are_told_from_a_quantity_on_any_curve():
    random, found = np.random.default_rng(0), []
    for _ in range(40):
        numbers, noise = random.integers(20, 60, 1000), random.normal(size=1000)
        curve, labels = ((numbers - 35) / 10) ** 2 + noise, 0.5 * random.normal(size=60)[numbers] + noise
        found.append([screens.jumps_between_numbers(list(map(float, numbers)), list(y)) for y in (curve, labels)])
    for_curves, for_labels = np.sum(found, axis=0)
    assert for_curves <= 2 and for_labels == 40
