"""The script's own number, against statsmodels itself."""

import numpy as np
import pytest
from support.printed import assert_as_printed
from support.trial import Trial

ROW = """
at = list(fitted.model.exog_names).index("x")
values = fitted.params, fitted.bse, *np.asarray(fitted.conf_int()).T
row = [*(np.asarray(each)[at] for each in values), len(fitted.model.endog)]
"""
OLS, COUNTS, EVENTS = 'smf.ols("y ~ x + a", df)', '"y ~ x + a", df', '"I((y > 3) * 1) ~ x + a", df'
BY_G = 'cov_type="cluster", cov_kwds={"groups": df.g'
FAMILIES = "family=sm.families"


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.mark.parametrize(
    ("fit", "measure"),
    [
        (f"{OLS}.fit()", "difference"),
        (f"{OLS}.fit(use_t=False)", "difference"),
        *((f'{OLS}.fit(cov_type="HC{kind}")', "difference") for kind in range(4)),
        (f'{OLS}.fit(cov_type="hc1", use_t=True)', "difference"),
        (f'{OLS}.fit(cov_type="HAC", cov_kwds={{"maxlags": 4}})', "difference"),
        (f'{OLS}.fit(cov_type="HAC", cov_kwds={{"maxlags": 2, "use_correction": True}})', "difference"),
        (f"{OLS}.fit({BY_G}}})", "difference"),
        (f'{OLS}.fit({BY_G}, "use_correction": False}}, use_t=True)', "difference"),
        (f"{OLS}.fit().get_robustcov_results()", "difference"),
        (f'{OLS}.fit().get_robustcov_results("cluster", groups=df.g)', "difference"),
        (f'smf.wls({COUNTS}, weights=df.w).fit(cov_type="HC3")', "difference"),
        (f"smf.wls({COUNTS}, weights=df.w).fit()", "difference"),
        (f'smf.wls({COUNTS}, weights=df.w * (df.w > 1)).fit(cov_type="HC1")', "difference"),
        ('smf.ols("y ~ x * a + C(g)", df).fit()', "difference"),
        ('smf.ols("y ~ x + C(1 * (b > 0)):a", df).fit()', "difference"),
        ('smf.ols("y ~ x + I(b > 0) / a", df).fit()', "difference"),
        (f"smf.glm({COUNTS}).fit()", "difference"),
        (f"smf.glm({COUNTS}, freq_weights=df.w).fit()", "difference"),
        (f'smf.glm({COUNTS}, freq_weights=df.w).fit(cov_type="HC0")', "difference"),
        (f"smf.glm({COUNTS}, var_weights=df.w).fit()", "difference"),
        (f"smf.logit({EVENTS}).fit(disp=0)", "odds-ratio"),
        (f'smf.logit({EVENTS}).fit(disp=0, cov_type="HC3")', "odds-ratio"),
        (f"smf.logit({EVENTS}).fit(disp=0, {BY_G}}})", "odds-ratio"),
        (f"smf.glm({EVENTS}, {FAMILIES}.Binomial(), freq_weights=df.w).fit()", "odds-ratio"),
        (f'smf.glm({EVENTS}, {FAMILIES}.Poisson()).fit(cov_type="HC1")', "risk-ratio"),
        (f"smf.poisson({COUNTS}, exposure=df.w).fit(disp=0)", "rate-ratio"),
        (f'smf.glm({COUNTS}, {FAMILIES}.Poisson()).fit(scale="X2")', "rate-ratio"),
        (f"smf.probit({EVENTS}).fit(disp=0)", None),
        (f"smf.glm({EVENTS}, {FAMILIES}.Binomial(sm.families.links.CLogLog())).fit({BY_G}}})", None),
        (
            f'smf.glm("I((y > 7) * 1) ~ x + I(a > 0)", df, {FAMILIES}.Binomial(sm.families.links.Log())).fit()',
            "risk-ratio",
        ),
        (f'smf.glm("I(y + 1) ~ x + a", df, {FAMILIES}.Gamma(link=sm.families.links.Log())).fit()', "rate-ratio"),
        (f"smf.glm({COUNTS}, {FAMILIES}.NegativeBinomial(alpha=0.4), exposure=df.w).fit()", "rate-ratio"),
        (f"smf.negativebinomial({COUNTS}).fit(disp=0, gtol=1e-8)", "rate-ratio"),
    ],
)
def test_the_row_is_what_statsmodels_prints(trial, fit, measure):
    own = assert_as_printed(trial, f"fitted = {fit}{ROW}").as_written
    assert own.measure == measure
    if measure not in ("difference", None):
        assert [own.ratio, *own.ratio_ci] == pytest.approx(np.exp([own.coefficient, *own.ci]))


def test_two_sets_of_clusters(trial):
    code = f'fitted = {OLS}.fit(cov_type="cluster", cov_kwds={{"groups": df[["g", "t"]]}}, use_t=True){ROW}'
    assert_as_printed(trial, code, from_object=False)


@pytest.mark.parametrize("options", [{"cluster": "g"}, {"weights": "w"}, {"family": "poisson"}, {"estimand": "att"}])
def test_no_flag_changes_it(trial, options):
    assert_as_printed(trial, f'fitted = {OLS}.fit(cov_type="HC1"){ROW}', **options)


def test_gaps_in_a_column_that_only_the_recommended_model_has_cost_it_no_rows(trial):
    trial.table.loc[:99, "b"] = np.nan
    trial.table.to_csv(trial.path.with_name("trial.csv"), index=False)
    fit = assert_as_printed(trial, f"fitted = {OLS}.fit({BY_G}}}){ROW}", from_object=False)
    assert (fit.as_written.n, fit.n) == (240, 140)


@pytest.mark.parametrize(
    "fit",
    [
        f'{OLS}.fit(cov_type="hac-panel", cov_kwds={{"groups": df.g, "maxlags": 2}})',
        f'{OLS}.fit(cov_type="fixed scale")',
        "LinearRegression().fit(df[['x', 'a']], df.y)",
    ],
)
def test_an_interval_that_is_not_reproduced_is_null(trial, fit):
    own = trial.model(f"from sklearn.linear_model import LinearRegression\n{fit}").fit.as_written
    assert own.coefficient == pytest.approx(trial.execute(f"fitted = {OLS}.fit()")["fitted"].params["x"])
    assert (own.se, own.ci) == (None, None)


def test_each_level_of_the_exposure_has_its_own_row(trial):
    trial.table["x"] = np.array(["none", "some", "much"])[trial.table.x + (trial.table.z > 1)]
    trial.table.to_csv(trial.path.with_name("trial.csv"), index=False)
    code = 'fitted = smf.ols("y ~ x + a", df).fit()'
    fitted, rows = trial.execute(code)["fitted"], [each.as_written for each in trial.model(code).fit.contrasts]
    names = ["x[T.none]", "x[T.some]"]
    assert [row.coefficient for row in rows] == pytest.approx(list(fitted.params[names]))
    assert np.array([row.ci for row in rows]) == pytest.approx(fitted.conf_int().loc[names].to_numpy())


def test_a_category_of_two_levels_serves_as_the_constant(trial):
    effect = trial.execute(f"fitted = {OLS}.fit()")["fitted"].params["x"]
    fit = trial.model('smf.ols("y ~ 0 + C(x) + a", df).fit()').fit
    assert (fit.proposed.estimate, fit.as_written.coefficient) == (pytest.approx(effect), None)


def test_it_names_what_the_exposure_is_multiplied_by(trial):
    assert trial.model('smf.ols("y ~ x * a + b", df).fit()').fit.as_written.interacts_with == ("a",)
