"""Times to an event, against statsmodels' Cox model, the bootstrap and a known truth."""

import textwrap
import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import auditor

DAG = """digraph {
  x [role=exposure]  death [role=outcome, time="t", event="d"]
  {a g} -> {x death}  x -> m -> death  x -> death
}"""
HEADER = 'import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf\ndf = pd.read_csv("t.csv")\n'
COX = 'smf.phreg("t ~ x + a{}", df, status=df.d{}).fit({})'


def hazard(table, x):
    return 0.05 * np.exp(0.5 * table.a + 0.4 * table.g - 0.7 * x)


def cohort(rows=400, seed=0):
    """Times are whole numbers, so that many are tied."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"a": random.normal(size=rows), "g": random.integers(0, 3, rows), "site": np.arange(rows) // 8}
    )
    table["x"] = (table.a + 0.5 * table.g + random.logistic(size=rows) > 0.5) * 1
    table["m"] = table.x + random.normal(size=rows)
    death, lost = random.exponential(1 / hazard(table, table.x)), random.uniform(5, 30, rows)
    table["t"], table["d"] = np.ceil(np.minimum(death, lost) * 4) / 4, (death < lost) * 1
    return table.assign(start=np.floor(table.t * random.random(rows) * 2) / 4 * (random.random(rows) < 0.4))


TABLE = cohort()


@pytest.fixture
def audit(tmp_path):
    def run(code, table=TABLE, dag=DAG, **options):
        table.to_csv(tmp_path / "t.csv", index=False)
        (tmp_path / "model.py").write_text(HEADER + textwrap.dedent(code))
        return auditor.audit(tmp_path / "model.py", dag=dag, **options)

    return run


def really(code):
    with warnings.catch_warnings(action="ignore"):
        return eval(code, {"df": TABLE, "smf": smf, "sm": sm, "np": np})


@pytest.mark.parametrize(
    "code",
    [
        COX.format(" + g", "", ""),
        COX.format(" + C(g)", ', ties="efron"', ""),
        COX.format("", ", strata=df.g.values", ""),
        COX.format(" + g", ", entry=df.start.values", ""),
        COX.format("", ", offset=0.4 * df.g.values", ""),
        COX.format(" + g", "", "groups=df.site.values"),
        'sm.PHReg(df.t, df[["x", "a", "g"]], df.d).fit()',
    ],
)
def test_the_hazard_ratio_is_what_statsmodels_prints(audit, code):
    own, real = audit(code).models[0].fit.as_written, really(code)
    at = real.model.exog_names.index("x")
    assert (own.measure, own.n) == ("hazard-ratio", 400)
    assert [own.coefficient, own.se, *own.ci] == pytest.approx(
        [real.params[at], real.bse[at], *real.conf_int()[at]], rel=1e-5
    )


def risks(table, horizon):
    """Breslow's baseline within each stratum, by its definition."""
    fitted = smf.phreg("t ~ x + a", table, status=table.d.values, strata=table.g.values).fit()
    relative = np.exp(table[["x", "a"]] @ fitted.params).to_numpy()
    t, g = table.t.to_numpy(), table.g.to_numpy()
    jumps = (table.d.to_numpy() * (t <= horizon)) / (
        ((t[None, :] >= t[:, None]) & (g[None, :] == g[:, None])) @ relative
    )
    baseline = np.bincount(g, jumps)[g]
    return [np.mean(1 - np.exp(-baseline * np.exp(x * fitted.params[0] + table.a * fitted.params[1]))) for x in (0, 1)]


def test_the_risks_are_standardised_and_their_error_is_the_bootstraps(audit):
    fit = audit(COX.format("", ", strata=df.g.values", ""), horizon=10).models[0].fit
    assert fit.proposed.means == pytest.approx(risks(TABLE, 10))
    assert (fit.curves.baseline[-1], fit.curves.treated[-1]) == pytest.approx(fit.proposed.means)
    draws = [
        np.diff(risks(TABLE.sample(frac=1, replace=True, random_state=n, ignore_index=True), 10)) for n in range(60)
    ]
    assert fit.proposed.se == pytest.approx(np.std(draws), rel=0.2)


@pytest.mark.parametrize(
    ("code", "family", "measure"),
    [
        (COX.format(" + g", "", ""), "cox", "hazard-ratio"),
        ('smf.poisson("d ~ x + a + g", df, exposure=df.t).fit()', "poisson", "rate-ratio"),
    ],
)
def test_the_difference_in_risk_is_the_true_one(audit, code, family, measure):
    table = cohort(20_000)
    (model,) = audit(code, table, horizon=10, by="g").models
    for level, rows in [(model.fit, table), *((model.fit.by[str(g)], rows) for g, rows in table.groupby("g"))]:
        true = np.diff([np.mean(1 - np.exp(-10 * hazard(rows, x))) for x in (0, 1)])[0]
        assert level.recommended.estimate == pytest.approx(true, abs=3 * level.recommended.se)
    assert (model.passed, model.fit.family, model.fit.as_written.measure, model.fit.stand_in) == (
        True,
        family,
        measure,
        None,
    )
    assert any("follow-up ends" in each for each in model.assumptions)


def test_the_default_horizon_leaves_a_tenth_of_each_arm(audit):
    horizon = audit(COX.format(" + g", "", "")).models[0].fit.horizon
    followed, beyond = ((test).groupby(TABLE.x).mean().min() for test in (TABLE.t >= horizon, TABLE.t > horizon))
    assert beyond < 0.1 <= followed


@pytest.mark.parametrize(
    ("code", "severity"),
    [
        ('smf.ols("t ~ x + a + g", df).fit()', "error"),
        ('smf.ols("np.log(t) ~ x + a + g", df).fit()', "error"),
        ('smf.phreg("t ~ x + a + g", df).fit()', "error"),
        ('smf.logit("d ~ x + a + g", df).fit(disp=0)', "warning"),
    ],
)
def test_a_fit_that_ignores_censoring_is_compared_by_a_cox_model(audit, code, severity):
    (model,), real = audit(code, horizon=10).models, really(code)
    right = (
        audit(COX.format(" + g", ', ties="breslow"' if "phreg" in code else ', ties="efron"', ""), horizon=10)
        .models[0]
        .fit
    )
    assert [(each.code, each.severity) for each in model.findings] == [("censoring-ignored", severity)]
    assert (model.verdict, model.passed) == ("valid", severity == "warning")
    assert model.fit.stand_in.startswith("a Cox model") and model.fit.proposed.ci == pytest.approx(right.proposed.ci)
    assert model.fit.as_written.coefficient == pytest.approx(
        np.asarray(real.params)[real.model.exog_names.index("x")], rel=1e-5
    )


def test_a_logit_passes_where_everyone_is_followed_to_the_end(audit):
    table = TABLE.assign(t=np.where(TABLE.d == 1, TABLE.t, 40))
    (model,) = audit('smf.logit("d ~ x + a + g", df).fit()', table).models
    assert (model.findings, model.fit.family, model.fit.horizon) == ((), "binomial", None)


def test_the_report_draws_the_risk_in_each_arm(audit):
    page = audit(COX.format("", "", ""), horizon=10).to_html()
    assert "multiplies the hazard of “death”" in page and "The risk over time" in page
    assert "lowers the chance of “death” within 10 units of “t”" in page


def test_a_list_of_features_gets_a_cox_model():
    (model,) = auditor.audit(["a", "g", "m"], dag=DAG, data=TABLE).models
    assert [each.code for each in model.findings if each.fails] == ["mediator"]
    assert (model.fit.family, model.fit.stand_in) == ("cox", None)


@pytest.mark.parametrize(
    ("code", "dag", "message"),
    [
        (COX.format(" + g", "", ""), DAG, "no later than"),
        ('smf.ols("m ~ x + a", df).fit()', DAG, "needs a time to an event"),
    ],
)
def test_a_horizon_that_does_not_fit_is_refused(audit, code, dag, message):
    with pytest.raises(auditor.AuditError, match=message):
        audit(code, dag=dag, horizon=500)


def test_a_dag_without_the_marks_is_told_to_add_them(audit):
    (finding,) = audit(COX.format(" + g", "", ""), dag=DAG.replace(', time="t", event="d"', "")).models[0].findings
    assert finding.code == "undeclared-feature" and 'time="t"' in finding.fix


@pytest.mark.parametrize(("strength", "codes"), [(0.001, []), (1, ["constrained"])])
def test_a_penalty_fails_only_if_it_moves_the_estimate(audit, strength, codes):
    code = (
        f'from lifelines import CoxPHFitter\nCoxPHFitter(penalizer={strength}).fit(df, "t", "d", formula="x + a + g")'
    )
    assert [each.code for each in audit(code, fit=False).models[0].findings] == codes
