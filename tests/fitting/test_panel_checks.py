"""The numbers of a panel, against regressions on dummies and against pyfixest; and where its warnings are shown."""

import json

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support.panels import DAG, audit_panel, codes, panel_table

import auditor
from auditor import methods
from auditor.render import github, gitlab, markdown, sarif
from auditor.stats import two_way

TWO_WAY = 'smf.ols("y ~ x + w + C(store) + C(year)", df).fit()'


def unbalanced(**options):
    table = panel_table(starts=(3, 4, 6), growth=0.5, **options).sample(frac=0.85, random_state=0)
    return table.assign(size=1.0 + table.store % 3).reset_index(drop=True)


def did(table, **options):
    return methods.did(table, "y", "x", ["w"], unit="store", time="year", **options)


@pytest.mark.parametrize("solved_directly", [1000, 2])
@pytest.mark.parametrize("weights", [None, "size"])
def test_the_imputation_is_that_of_dummies_on_the_unexposed_rows(monkeypatch, weights, solved_directly):
    monkeypatch.setattr(two_way, "_MOST_SOLVED_DIRECTLY", solved_directly)
    table = unbalanced(never=0)
    unexposed = table[table.x == 0]
    exposed = table[(table.x == 1) & table.store.isin(unexposed.store) & table.year.isin(unexposed.year)]
    fit = smf.wls("y ~ w + C(store) + C(year)", unexposed, weights=unexposed[weights] if weights else 1.0).fit()
    result = did(table, weights=weights)
    gaps = exposed.y - fit.predict(exposed)
    assert result.estimate == pytest.approx(np.average(gaps, weights=exposed[weights] if weights else None))
    assert result.details["exposed_rows_dropped"] == table.x.sum() - len(exposed) > 0


def test_the_error_is_that_of_did2s():
    pyfixest = pytest.importorskip("pyfixest")
    table = panel_table(starts=(3, 4, 6), growth=0.5)
    fit = pyfixest.did2s(table, "y", "~ w | store + year", "~ x", treatment="x", cluster="store")
    result = did(table)
    assert (result.estimate, result.se) == pytest.approx((fit.coef()["x"], fit.se()["x"]), rel=1e-4)


def test_the_test_of_earlier_trends_and_the_negative_weights():
    table = panel_table(starts=(4, 6), never=0.15)
    unexposed = table[table.x == 0]
    adopts = unexposed.store.isin(table.store[table.x == 1])
    leads = {f"lead{lead}": (adopts & (unexposed.since == -lead)).astype(int) for lead in (1, 2, 3)}
    model = smf.ols("y ~ lead1 + lead2 + lead3 + w + C(store) + C(year)", unexposed.assign(**leads))
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": unexposed.store, "use_correction": False}, use_t=True)
    # The units are the clusters, so their dummies are not counted.
    correction = 60 / 59 * (len(unexposed) - 1) / (len(unexposed) - 4 - unexposed.year.nunique())
    test = fit.f_test(", ".join(leads), cov_p=fit.cov_params() * correction)
    left = smf.ols("x ~ w + C(store) + C(year)", table).fit().resid
    details = did(table).details
    assert details["pretrend_p"] == pytest.approx(test.pvalue)
    assert details["negative_share"] == (left[table.x == 1] < 0).mean()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda table: table.assign(x=table.x * (table.year < 2007)), "switches off"),
        (lambda table: table.assign(x=table.x * table.m), "not 0 or 1"),
    ],
)
def test_an_exposure_that_does_not_stay_on_is_refused_and_not_tested(tmp_path, change, reason):
    table = change(panel_table())
    with pytest.raises(auditor.AuditError, match=reason):
        did(table)
    (model,) = audit_panel(tmp_path, TWO_WAY, table=table).models
    assert model.fit.estimand == "ate"
    assert model.checks[-1].passed is None
    assert reason in model.checks[-1].message


def first_screen(result, folder):
    result.to_html(folder / "report.html")
    page = (folder / "report.html").read_text(encoding="utf-8")
    return page[page.index('<header class="first') :].partition("</header>")[0], page


def test_earlier_trends_that_differ_lead_the_report(tmp_path):
    result = audit_panel(tmp_path, TWO_WAY, table=panel_table(trend=0.6), methods="did")
    (model,) = result.models
    assert (model.verdict, codes(model), model.methods["did"].justified) == ("valid", ["design-contradicted"], False)
    screen, page = first_screen(result, tmp_path)
    assert "the data speak against its design" in screen
    assert "already moving apart" in screen
    assert "Periods since adoption" in page


def test_staggered_adoption_leads_the_report_with_the_better_figure(tmp_path):
    table = panel_table(starts=(2, 4, 6), growth=1.5, never=0.1)
    result = audit_panel(tmp_path, TWO_WAY, table=table)
    (model,) = result.models
    truth, (low, high) = table.true_effect[table.x == 1].mean(), model.alternative.ci
    assert codes(model) == ["staggered-adoption"]
    assert model.fit.proposed.ci[1] < low < truth < high
    assert "Go by the better estimate" in first_screen(result, tmp_path)[0]


def test_gaps_in_a_panel_are_not_taken_for_further_dates(tmp_path):
    (model,) = audit_panel(tmp_path, TWO_WAY, table=panel_table().sample(frac=0.6, random_state=0)).models
    assert [check.name for check in model.checks] == ["changing-units", "earlier-trends"]


def test_an_estimator_made_for_staggered_adoption_is_not_warned_of_it(tmp_path):
    code = 'pf.did2s(df, "y", "~ w | store + year", "~ x", treatment="x", cluster="store")'
    (model,) = audit_panel(tmp_path, code, table=panel_table(starts=(2, 4, 6), growth=1.5, never=0.1)).models
    assert (model.verdict, codes(model)) == ("valid", [])


def test_the_methods_that_need_overlap_do_not_run_on_unit_effects(tmp_path):
    (model,) = audit_panel(tmp_path, TWO_WAY, methods="ipw,aipw").models
    assert [(each.estimate, each.justified) for each in model.methods.values()] == [(None, False)] * 2


@pytest.mark.parametrize(("term", "never"), [("i(since, ref=-1)", -1000), ("i(since, adopts, ref=-1)", 0)])
def test_the_units_that_never_adopt_may_be_marked_in_any_way(tmp_path, term, never):
    dag = DAG.replace("x -> y", 'x -> y  x [event_time="since"]  adopts [constant_within=store]  adopts -> x')
    table = panel_table().assign(adopts=lambda table: table.groupby("store").x.transform("max"))
    truth = smf.ols("y ~ C(since, Treatment(-1)) + w + C(store) + C(year)", table).fit().params
    table = table.assign(since=table.since.where(table.adopts == 1, never)).drop(columns="x")
    (model,) = audit_panel(tmp_path, f'pf.feols("y ~ {term} + w | store + year", df)', dag, table).models
    assert (model.verdict, codes(model), model.checks[1].passed) == ("valid", [], True)
    assert model.fit.proposed.estimate == pytest.approx(truth["C(since, Treatment(-1))[T.0]"])


def test_refits_cluster_by_unit_and_the_scripts_own_interval_stays(tmp_path):
    (model,) = audit_panel(tmp_path, TWO_WAY).models
    own = smf.ols("y ~ x + w + C(store) + C(year)", panel_table())
    assert model.fit.as_written.se == pytest.approx(own.fit().bse["x"])
    clustered = own.fit(cov_type="cluster", cov_kwds={"groups": panel_table().store})
    assert model.fit.proposed.se == pytest.approx(clustered.bse["x"])
    assert audit_panel(tmp_path, TWO_WAY, table=panel_table(units=20)).models[0].fit.clusters is None


def test_did_is_not_justified_by_a_dag_that_effects_do_not_satisfy(tmp_path):
    dag = DAG.replace("x -> y", "x -> y  x -> y [dir=both]")
    assert audit_panel(tmp_path, TWO_WAY, dag, methods="did").models[0].methods["did"].justified is False


def test_every_format_states_the_assumptions(tmp_path):
    result = audit_panel(tmp_path, TWO_WAY, fit=False)
    audit = result._run.audit
    outputs = [str(result), json.dumps(result.to_dict()), first_screen(result, tmp_path)[0]]
    outputs += [each.render(audit) for each in (markdown, sarif, github, gitlab)]
    assert ["Parallel trends" in output for output in outputs] == [True] * 7
