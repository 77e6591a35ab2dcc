"""Ratios, estimands, offsets and subgroups, against statsmodels, the bootstrap and known truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support.shop import Shop, customers

import auditor
from auditor.results.numbers import FOR_PRECISION

PLAIN = "digraph { x [role=exposure] y [role=outcome] a -> {x y} x -> y }"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"), customers(1500))


def fit_of(result):
    return result.models[0].fit


def means(fitted, rows):
    return [fitted.predict(rows.assign(coupon=level)).mean() for level in (0, 1)]


def log_ratio(measure, first, second):
    return np.log(second / first * ((1 - first) / (1 - second) if measure == "odds-ratio" else 1))


@pytest.mark.parametrize(("measure", "estimand"), [("risk-ratio", "ate"), ("odds-ratio", "att"), ("risk-ratio", "atu")])
def test_a_marginal_ratio_is_that_of_the_standardised_means(shop, measure, estimand):
    formula, table = "churned ~ coupon * age", shop.table[["churned", "coupon", "age"]]
    fit = fit_of(shop.audit(f'smf.logit("{formula}", df).fit()', outcome="churned", measure=measure, estimand=estimand))

    def standardised(rows):
        chosen = rows if estimand == "ate" else rows[rows.coupon == (estimand == "att")]
        return means(smf.logit(formula, rows).fit(disp=0), chosen)

    assert fit.proposed.means == pytest.approx(standardised(table))
    assert np.log(fit.proposed.ratio) == pytest.approx(log_ratio(measure, *standardised(table)))
    draws = [log_ratio(measure, *standardised(table.sample(frac=1, replace=True, random_state=n))) for n in range(80)]
    assert np.diff(np.log(fit.proposed.ratio_ci))[0] / 3.92 == pytest.approx(np.std(draws), rel=0.2)
    assert fit.bias.ratio == pytest.approx(fit.proposed.ratio / fit.recommended.ratio)


def test_the_ratio_for_a_unit_of_a_numeric_exposure_is_a_poisson_models_own(shop):
    code = 'smf.poisson("visits ~ price + age", df).fit()'
    fit = fit_of(shop.audit(code, "price", "visits", measure="risk-ratio"))
    own = smf.poisson("visits ~ price + age", shop.table).fit(disp=0, cov_type="HC0")
    assert (fit.measure, fit.proposed.means) == ("rate-ratio", None)
    assert np.log([fit.proposed.ratio, *fit.proposed.ratio_ci]) == pytest.approx(
        [own.params["price"], *own.conf_int().loc["price"]], abs=1e-4
    )


@pytest.mark.parametrize(
    ("exposure", "options", "message"),
    [
        ("coupon", {"measure": "odds-ratio"}, "needs a 0/1 outcome"),
        ("coupon", {"measure": "risk-ratio"}, "or a count"),
        ("price", {"estimand": "att"}, "one exposure with two levels"),
        ("coupon", {"by": "age"}, "at most 20 levels"),
        ("coupon", {"by": "regoin"}, "Did you mean"),
        ("coupon", {"by": "coupon"}, "other than the exposure"),
    ],
)
def test_an_option_that_does_not_fit_the_data_is_refused(shop, exposure, options, message):
    with pytest.raises(auditor.AuditError, match=message):
        shop.audit(f'smf.ols("spend ~ {exposure} + age", df).fit()', exposure, **options)


def test_every_model_keeps_the_offset(shop):
    fit = fit_of(shop.audit('smf.poisson("visits ~ coupon", df, exposure=df.months).fit()', outcome="visits"))
    formula = "visits ~ coupon + age + price + plan + region"
    own = smf.glm(formula, shop.table, family=sm.families.Poisson(), exposure=shop.table.months).fit()
    counts = [own.predict(shop.table.assign(coupon=each), exposure=shop.table.months).mean() for each in (0, 1)]
    assert fit.recommended.means == pytest.approx(counts)
    assert fit.recommended.rate_difference == pytest.approx((counts[1] - counts[0]) / shop.table.months.mean())
    assert not any("offset" in note for note in fit.notes)


def test_an_offset_whose_free_slope_is_not_one_is_noted(shop):
    code = 'smf.poisson("visits ~ coupon + age", df, offset=2 * np.log(df.months)).fit()'
    assert any("Left free, that is 0.5" in note for note in fit_of(shop.audit(code, outcome="visits")).notes)


@pytest.mark.parametrize("family", ["Gaussian", "Binomial"])
def test_frequency_weights_give_what_the_repeated_rows_do(shop, family):
    coarse = 'df["age"] = df.age // 10\n'
    cells = 'df = df.groupby(["churned", "coupon", "age"]).size().reset_index(name="n")\n'
    call = f'smf.glm("churned ~ coupon + age", df, family=sm.families.{family}(){{}}).fit()'
    dag = "digraph { {age coupon} -> churned }"
    whole = fit_of(shop.audit(coarse + call.format(""), outcome="churned", dag=dag))
    counted = fit_of(shop.audit(coarse + cells + call.format(", freq_weights=df.n"), outcome="churned", dag=dag))
    for each in ("proposed", "as_written"):
        assert getattr(counted, each).ci == pytest.approx(getattr(whole, each).ci)


def test_cells_of_means_do_not_pass_for_alike_cases(shop):
    code = """
        cells = df.groupby(["coupon", "region", "plan"], as_index=False).agg(spend=("spend", "mean"), n=("spend", "size"))
        smf.{}("spend ~ coupon + region + plan", cells, {}=cells.n).fit()"""
    dag = "digraph { {region plan coupon} -> spend }"
    counted, weighted = (
        fit_of(shop.audit(code.format(*how), dag=dag)) for how in (("glm", "freq_weights"), ("wls", "weights"))
    )
    assert counted.proposed.ci == pytest.approx(weighted.proposed.ci)


@pytest.mark.parametrize("exposed", [1, 3])
def test_an_arm_of_a_few_rows_gets_an_interval_that_covers(exposed):
    random, covered = np.random.default_rng(1), 0
    for _ in range(60):
        table = pd.DataFrame({"a": random.normal(size=80), "x": 1 * (np.arange(80) < exposed)})
        table["y"] = table.x + table.a + random.normal(size=80)
        low, high = fit_of(auditor.audit(["a"], dag=PLAIN, data=table)).proposed.ci
        covered += low < 1 < high
    assert covered >= 53


def test_a_level_with_no_events_costs_a_logit_nothing(shop):
    table = shop.table.assign(region=np.where(shop.table.index < 6, "isle", shop.table.region))
    table.loc[table.region == "isle", "churned"] = 0
    dag = "digraph { coupon [role=exposure] churned [role=outcome] {age region} -> {coupon churned} coupon -> churned }"
    fit = fit_of(auditor.audit("churned ~ coupon + age + region", dag=dag, data=table, family="binomial"))
    rest = table[table.region != "isle"]
    own = smf.logit("churned ~ coupon + age + region", rest).fit(disp=0)
    assert fit.as_written.coefficient == pytest.approx(own.params["coupon"])
    assert fit.proposed.estimate == pytest.approx(np.diff(means(own, rest))[0] * len(rest) / len(table))
    assert fit.covariates["region"].t_outcome is None


def test_the_bias_is_split_over_what_the_fix_changes():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(3000, 4)), columns=["x", "p", "m", "y"])
    table["m"] += table.x + table.p
    table["y"] += table.x + table.m + 2 * table.p
    dag = "digraph { x [role=exposure] y [role=outcome] {x p} -> {m y} m -> y }"
    bias = fit_of(auditor.audit(["m"], dag=dag, data=table)).bias
    crude, held = (smf.ols(formula, table).fit().params["x"] for formula in ("y ~ x", "y ~ x + m"))
    assert bias.by_variable["p"] < -0.8
    assert bias.by_change == pytest.approx({"m": held - crude, FOR_PRECISION: bias.estimate - (held - crude)})


def test_subgroups_are_one_fit_in_each_level(shop):
    fit = fit_of(shop.audit('smf.ols("spend ~ coupon + age", df).fit()', by="region"))
    apart = {
        name: smf.ols("spend ~ coupon + age + price + plan", rows).fit(cov_type="HC1")
        for name, rows in shop.table.groupby("region")
    }
    assert list(fit.by) == list(apart)
    for name, own in apart.items():
        level = fit.by[name]
        assert (level.n, level.recommended.estimate) == pytest.approx((own.nobs, own.params["coupon"]))
        assert level.recommended.se == pytest.approx(own.bse["coupon"], rel=0.01)
    effects, errors = (np.array([getattr(own, part)["coupon"] for own in apart.values()]) for part in ("params", "bse"))
    cochran = (((effects - np.average(effects, weights=errors**-2)) / errors) ** 2).sum()
    assert (fit.by_test.statistic, fit.by_test.df) == pytest.approx((cochran, 2), rel=0.01)


def test_a_script_that_crosses_the_exposure_keeps_its_own_terms(shop):
    formula = "spend ~ coupon * region + age"
    fit, own = fit_of(shop.audit(f'smf.ols("{formula}", df).fit()', by="region")), smf.ols(formula, shop.table).fit()
    assert fit.by["west"].proposed.estimate == pytest.approx(own.params["coupon"] + own.params["coupon:region[T.west]"])


def test_a_level_that_lacks_an_arm_has_no_numbers_and_leaves_the_test(shop):
    table = shop.table[(shop.table.region != "east") | (shop.table.coupon == 0)]
    fit = fit_of(shop.audit('smf.ols("spend ~ coupon + age", df).fit()', by="region", data=table))
    assert (fit.by["east"].proposed, fit.by_test.df) == (None, 1)
    assert fit.by_test.estimate == pytest.approx(
        fit.by["west"].recommended.estimate - fit.by["north"].recommended.estimate
    )


@pytest.mark.parametrize(
    ("edges", "has_numbers", "fix"),
    [
        ("coupon -> region", False, "before the exposure"),
        ("{u v} -> region  u -> coupon  v -> spend  u [role=latent] v [role=latent]", False, "leave out --by"),
        ("{u noise} -> region  u -> coupon  noise -> spend  u [role=latent]", True, "add noise"),
    ],
)
def test_the_dag_says_which_subgroups_are_allowed(shop, edges, has_numbers, fix):
    dag = f"digraph {{ age -> {{coupon spend}} coupon -> spend  {edges} }}"
    (model,) = shop.audit('smf.ols("spend ~ coupon + age", df).fit()', dag=dag, by="region").models
    (finding,) = (each for each in model.findings if each.fails)
    assert (model.verdict, model.passed, finding.code) == ("valid", False, "invalid-subgroup")
    assert "region" in finding.path and fix in finding.fix
    assert (model.fit.by is not None) == has_numbers


def test_subgroups_keep_a_stand_ins_fit_in_each_arm(shop):
    code = 'from econml.metalearners import TLearner\nTLearner(models=None).fit(df.spend, df.coupon, X=df[["age"]])'
    fit, west = fit_of(shop.audit(code, by="region", estimand="att")), shop.table[shop.table.region == "west"]
    expected = means(smf.ols("spend ~ coupon * age", west).fit(), west[west.coupon == 1])
    assert fit.by["west"].proposed.means == pytest.approx(expected)


def test_no_method_is_surer_of_one_exposed_row_than_the_regression(shop):
    table = shop.table.assign(coupon=(shop.table.index == 0) * 1)
    (model,) = shop.audit('smf.ols("spend ~ coupon + age", df).fit()', data=table, methods=["pds"]).models
    assert model.methods["pds"].se >= model.fit.recommended.se > 4
