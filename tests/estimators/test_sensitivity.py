"""Tipping points, against data in which the confounder is known; and the robustness value with clusters."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy import stats

import auditor
from auditor import AuditError, methods
from auditor.stats.sensitivity import tipping_point

DAG = "digraph { x [role=exposure]; y [role=outcome]; a -> {x y}; x -> y }"


def confounded(gap, rows=20_000):
    """The exposure does nothing. The hidden confounder adds 2 to `y`, and multiplies the risk of `event` by 1.8."""
    random = np.random.default_rng(0)
    a, x = random.normal(size=rows), np.arange(rows) % 2
    hidden = random.normal(gap[0] * x) if len(gap) == 1 else random.binomial(1, np.where(x, *gap))
    event = random.random(rows) < (0.1 if len(gap) == 1 else 0.4) * 1.8**hidden
    return pd.DataFrame({"a": a, "x": x, "y": a + 2 * hidden + random.normal(size=rows), "event": event * 1})


@pytest.mark.parametrize("gap", [(0.8,), (-0.8,), (0.7, 0.2), (0.1, 0.6)], ids=str)
@pytest.mark.parametrize(("outcome", "measure", "truth"), [("y", "difference", 2), ("event", "risk-ratio", 1.8)])
def test_the_tipping_point_is_the_effect_of_a_confounder_that_makes_the_whole_estimate(gap, outcome, measure, truth):
    found = methods.sensitivity(confounded(gap), outcome, "x", "a", confounder_gap=gap, measure=measure)
    point, none = found.details["tipping_point"], measure != "difference"
    assert point.estimate == approx(truth, rel=0.07)
    assert none < point.interval < point.estimate


def test_where_no_effect_is_needed_and_where_none_would_do():
    assert tipping_point((0.5,), "difference", 1, (-1, 3)).interval == 0
    assert tipping_point((0.4, 0.1), "risk-ratio", 0.1, (-0.1, 0.3)).interval == 1
    # A confounder that is twice as common among the exposed cannot triple their risk.
    assert tipping_point((0.4, 0.2), "risk-ratio", np.log(3), (0.5, 1.7)).estimate is None
    assert tipping_point((0.5,), "odds-ratio", 1, (0.5, 1.5)) is None


def test_the_gap_as_a_flag_and_in_the_configuration(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    confounded((0.7, 0.2), 500).to_csv("data.csv", index=False)
    (tmp_path / "dag.dot").write_text(DAG)
    settings = 'dag = "dag.dot"\ndata = "data.csv"\nfeatures = "a"\nno-report = true\nconfounder-gap = [0.7, 0.2]'
    (tmp_path / "pyproject.toml").write_text(f"[tool.auditor]\n{settings}\n")
    for flags, gap in (((), 0.5), (("--confounder-gap", "-0.25"), -0.25)):
        (model,) = json.loads(command(*flags, "--format=json").out)["models"]
        recommended, point = model["fit"]["recommended"], model["methods"]["sensitivity"]["tipping_point"]
        assert (point["estimate"], point["interval"]) == approx(
            (recommended["estimate"] / gap, recommended["ci"][0] / gap)
        )
    assert "present in 70% of the exposed and 20% of the others" in " ".join(command().out.split())
    assert command("--no-fit").status == 0
    assert "needs the fit" in command("--no-fit", "--confounder-gap", "1").err


@pytest.mark.parametrize("gap", [0, "wide", "nan", True, (0.3, 0.3), (30, 10), (0.1, 0.2, 0.3), ()], ids=str)
def test_a_gap_that_makes_no_sense_is_refused(gap):
    with pytest.raises(AuditError, match="the confounder gap cannot be"):
        auditor.audit(["a"], dag=DAG, confounder_gap=gap)


def schools(effect):
    random, school = np.random.default_rng(1), np.arange(600) % 30
    a, x = random.normal(size=600), school % 2
    return pd.DataFrame(
        {
            "school": school,
            "a": a,
            "x": x,
            "y": effect * x + a + random.normal(size=30)[school] + random.normal(size=600),
        }
    )


def test_the_robustness_value_brings_the_clustered_interval_to_zero():
    df = schools(effect=1.5)
    plain, clustered = (auditor.audit(["a"], dag=DAG, data=df, cluster=by).models[0].fit for by in (None, "school"))
    assert clustered.sensitivity.robustness_value == approx(plain.sensitivity.robustness_value)
    model, share = smf.ols("y ~ x + a", df), clustered.sensitivity.robustness_value_at_5_percent
    fit, error = model.fit(), model.fit(cov_type="cluster", cov_kwds={"groups": df.school}).bse.x
    # Cinelli and Hazlett's bias and adjusted error, for a confounder with that partial R² on both sides.
    adjusted = fit.params.x - fit.bse.x * np.sqrt(fit.df_resid * share**2 / (1 - share))
    assert adjusted == approx(stats.t.ppf(0.975, 29) * error * np.sqrt(fit.df_resid / (fit.df_resid - 1)))
    assert 0 < share < plain.sensitivity.robustness_value_at_5_percent


def test_the_report_counts_no_diagnostic_as_an_estimate():
    result = auditor.audit(["a"], dag=DAG, data=schools(effect=1.5), cluster="school", methods="sensitivity,ipw")
    page = result.to_html()
    assert "one of these methods is justified" in page and "That figure is approximate" in page
    assert str(result).count("justified") == 1


def test_a_fix_can_be_asked_for_with_a_gap(study):
    schools(effect=1).to_csv("schools.csv", index=False)
    model = study.model('smf.ols("y ~ x", pd.read_csv("schools.csv")).fit()', dag=DAG, confounder_gap=0.5, fix=True)
    assert model.verdict == "valid" and model.methods["sensitivity"].details["tipping_point"]
