"""A fitted object gets the verdict of the script that made it. A library that is not installed is skipped."""

import pytest
from support.causal_scripts import SCRIPTS
from support.trial import DAG, errors_of

import auditor

# The variable that each script leaves its estimator in.
OBJECTS = {
    "weights, from the latest model": "w",
    "a modifier in the structural model": "w",
    "two plans": "g",
    "one right model of two": "e",
    "a mediator in the score alone": "e",
    "cross-fitted": "e",
    "g-estimation": "g",
    "four estimates of one study": "study",
    "no adjustment": "study",
    "blocks of a score": "study",
    "inverse weights": "e",
    "weights from a lasso": "e",
    "standardisation by a lasso": "e",
    "standardisation": "e",
    "some covariates for each model": "e",
    "a targeted step": "e",
    "nearest neighbours": "e",
    "every other column": "cox",
}
LEARNERS = "from sklearn.linear_model import LinearRegression as Line, LogisticRegression as Logit, Lasso\n"
META = f"{LEARNERS}from causalml.inference import meta\n"
DML = f"{LEARNERS}from econml import dml, dr, metalearners\n"
DOWHY = "import dowhy\nmodel = dowhy.CausalModel(df, 'x', 'y', {})\nfitted = model.estimate_effect(model.identify_effect(), {})"
EFFECT = """from statsmodels.treatment.treatment_effects import TreatmentEffect
choice = smf.probit("x ~ a + m", df).fit(disp=0)
fitted = TreatmentEffect(smf.ols("y ~ a + b", df), df.x.values, results_select=choice)"""
OTHERS = [
    ("causalml", f"{META}fitted = meta.BaseSRegressor(Line())\nfitted.fit(df[['a', 'm']], df.x, df.y)"),
    ("causalml", f"{META}fitted = meta.BaseTRegressor(Lasso())\nfitted.fit(df[['a', 'b']], df.x, df.y)"),
    ("causalml", f"{META}fitted = meta.BaseRRegressor(Line())\nfitted.fit(df[['a', 'b']], df.x, df.y)"),
    ("causalpy", f"{LEARNERS}import causalpy\nfitted = causalpy.PanelRegression(df, 'y ~ x + m', 'g', fe_method='demeaned', model=Line())"),
    ("econml", f"{DML}fitted = dml.LinearDML(model_y=Line(), model_t=Line()).fit(df.y, df.x, X=df[['a', 'b']])"),
    ("econml", f"{DML}fitted = dr.LinearDRLearner(model_propensity=Logit(), model_regression=Line()).fit(df.y, df.x, X=df[['b']], W=df[['a', 'm']], cache_values=True)"),
    ("dowhy", DOWHY.format("common_causes=['a', 'm']", "'backdoor.linear_regression'")),
    ("dowhy", DOWHY.format("common_causes=['a']", "'backdoor.propensity_score_weighting'")),
    ("dowhy", DOWHY.format("common_causes=['a']", "'backdoor.linear_regression'") + "\nfitted = model"),
    ("dowhy", DOWHY.format("common_causes=['a'], instruments=['z']", "'iv.instrumental_variable'")),
    ("dowhy", DOWHY.format("graph='digraph { b -> x; b -> y; x -> y; }'", "'backdoor.linear_regression'")),
    ("statsmodels", f"{EFFECT}.ra()"),
    ("statsmodels", f"{EFFECT}.aipw()"),
]  # fmt: skip
CASES = {name: (SCRIPTS[name].package, f"{SCRIPTS[name].code}\nfitted = {each}") for name, each in OBJECTS.items()}
CASES |= {f"{package} {number}": (package, code) for number, (package, code) in enumerate(OTHERS)}


def judged(result):
    return [(each.verdict, each.features, each.propensity_features, errors_of(each)) for each in result.models]


@pytest.mark.parametrize(("package", "code"), CASES.values(), ids=CASES)
def test_an_object_is_judged_like_its_script(trial, package, code):
    pytest.importorskip(package)
    fitted = trial.execute(code)["fitted"]
    assert judged(auditor.audit(fitted, dag=DAG, data=trial.table, fit=False)) == judged(trial.audit(code, fit=False))


@pytest.mark.parametrize(
    ("package", "code", "way_out"),
    [
        ("econml", f"{DML}fitted = dml.LinearDML(model_y=Line(), model_t=Line()).fit(df.y, df.x, X=df[['a']], W=df[['m']])", "cache_values"),
        ("econml", f"{DML}fitted = metalearners.TLearner(models=Line())\nfitted.fit(df.y, df.x, X=df[['a']].values)", "%audit"),
        ("causalml", f"{META}fitted = meta.BaseTRegressor(Line())\nfitted.fit(df[['a']].values, df.x, df.y)", "%audit"),
        ("zepid", SCRIPTS["a confounder in the numerator"].code + "\nfitted = w", "numerator"),
        ("causalinference", SCRIPTS["no adjustment"].code + "\nfitted = study", "data="),
    ],
)  # fmt: skip
def test_an_object_that_keeps_too_little_is_refused(trial, package, code, way_out):
    pytest.importorskip(package)
    with pytest.raises(auditor.AuditError, match=way_out):
        auditor.audit(trial.execute(code)["fitted"], dag=DAG)


def test_the_numbers_of_a_targeted_estimate_are_on_the_outcomes_own_scale(trial):
    pytest.importorskip("zepid")
    code = SCRIPTS["a mediator in the score alone"].code
    (model,) = auditor.audit(trial.execute(code)["e"], dag=DAG).models
    own = trial.model(code)
    assert (model.fit and model.fit.proposed.estimate) == pytest.approx(own.fit and own.fit.proposed.estimate)
