"""`--run`, and models that have been fitted already."""

import sys
import venv

import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import auditor

FROM_ENVIRONMENT = 'fit = smf.ols(BASE + os.environ["MORE"], df[df.age > 25].sample(400, replace=True, random_state=1)).fit()\nprint("chatter")'


def test_a_run_settles_what_reading_cannot(study, monkeypatch, capfd):
    monkeypatch.setenv("MORE", " + skill")
    assert study.model(FROM_ENVIRONMENT).verdict == "unknown"
    model = study.model(FROM_ENVIRONMENT, run=True)
    assert capfd.readouterr() == ("", "")
    real = study.execute()["fit"]
    assert (model.repair.remove, model.filters) == (("skill",), ("age",))
    assert (model.fit.as_written.coefficient, model.fit.as_written.n) == approx((real.params.training, real.nobs))


def test_a_run_keeps_what_reading_found(study):
    code = 'df["tenure"] = df.skill\ndf = df[df.wage > float(os.environ.get("LEAST", 25))]\nsmf.ols(BASE, df).fit()'
    assert {"mediator", "selection"} <= {finding.code for finding in study.model(code, run=True).findings}


def test_a_run_in_an_interpreter_without_the_auditor(study, tmp_path):
    venv.create(tmp_path / "theirs")
    python = tmp_path / "theirs" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    with pytest.raises(auditor.AuditError, match=r"model.py:2: the script itself failed \(ModuleNotFoundError\)"):
        study.audit("smf.ols(BASE, df).fit()", python=python)


@pytest.mark.parametrize(
    ("code", "cause"),
    [("1 / 0", r"model.py:8: the script itself failed \(ZeroDivisionError"), ("os._exit(3)", "status 3")],
)
def test_a_crash_is_the_scripts_own(study, code, cause):
    with pytest.raises(auditor.AuditError, match=cause):
        study.audit(f"{code}\nsmf.ols(BASE, df).fit()", run=True)


@pytest.mark.slow
def test_a_time_out_is_the_scripts_own(study):
    with pytest.raises(auditor.AuditError, match="did not finish in 1 seconds"):
        study.audit("while True:\n    pass", run=True, timeout=1)


def audited(fitted, **options):
    return auditor.audit(fitted, dag="dag.dot", **options).models[0]


def test_a_fitted_formula_model(study, workers):
    rows = workers.dropna()
    fitted = smf.ols("wage ~ training + age + C(region) + sex + tenure + skill", rows)
    fitted = fitted.fit(cov_type="cluster", cov_kwds={"groups": rows.plant})
    model = audited(fitted)
    assert model.repair.remove == ("skill",)
    assert (model.fit.proposed.estimate, model.fit.proposed.se) == approx((fitted.params.training, fitted.bse.training))


def test_a_fitted_logit_of_arrays_takes_the_other_columns_from_data(study, workers):
    rows = workers.dropna()
    fitted = sm.Logit(rows.promoted, sm.add_constant(rows[["training", "age"]])).fit(disp=False)
    model = audited(fitted, data=workers)
    assert (model.outcome, model.verdict, model.fit.family) == ("promoted", "invalid", "binomial")
    assert model.fit.as_written.coefficient == approx(fitted.params.training)
    with pytest.raises(auditor.AuditError, match="does not hold the rows"):
        audited(fitted, data=workers.assign(age=workers.age + 1))


def test_fitted_scikit_learn_models(study, workers):
    rows = workers.dropna().assign(sex=lambda df: df.sex == "F", region=lambda df: df.region == "north")
    features = rows[["training", "age", "region", "sex", "tenure"]]
    linear = LinearRegression().fit(features, rows.wage)
    assert audited(linear, data=rows).fit.as_written.coefficient == approx(linear.coef_[0])
    forest = audited(RandomForestRegressor(3).fit(features, rows.wage), data=rows)
    assert forest.verdict == "valid" and "stands in for RandomForestRegressor" in forest.fit.stand_in
    lasso = audited(make_pipeline(StandardScaler(), Lasso()).fit(features, rows.wage), data=rows)
    assert {finding.code for finding in lasso.findings if finding.severity == "error"} == {"fit-selected"}
