"""Instrumented fits get their own numbers, and estimates made by hand those of a regression."""

import textwrap

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.sandbox.regression.gmm import IV2SLS
from support.pricing import assert_priced
from support.trial import Trial, trial_table

TABLE = trial_table()
SCORE = 'df = df[df.b > -1].copy()\ndf["p"] = smf.logit("x ~ a + I(a**2)", df).fit().predict(df)\n'
WEIGHTS = 'df["ipw"] = df.x / df.p + (1 - df.x) / (1 - df.p)\n'
ARMS = """df = df[df.b > -1]
one, zero = (smf.ols("y ~ a + C(w)", df[df.x == arm]).fit() for arm in (1, 0))
effect = (one.predict(df) - zero.predict(df)).mean()"""
MATCHING = """from sklearn.neighbors import NearestNeighbors
treated, controls = df[df.x == 1], df[df.x == 0]
_, nearest = NearestNeighbors(n_neighbors=1).fit(controls[["p"]]).kneighbors(treated[["p"]])
matched = pd.concat([treated, controls.iloc[nearest.ravel()]])
smf.ols("y ~ x", matched).fit()"""


@pytest.mark.parametrize(
    ("code", "terms", "among"),
    [
        (SCORE + WEIGHTS + 'smf.wls("y ~ x", df, weights=df.ipw).fit()', "x * (a + I(a**2))", [0, 1]),
        (SCORE + 'smf.ols("y ~ x + p + t", df).fit()', "x + a + I(a**2) + t", [0, 1]),
        (SCORE + MATCHING, "x * (a + I(a**2))", [1]),
        (ARMS, "x * (a + C(w))", [0, 1]),
        ("df = df[df.b > -1]\neffect = df[df.x == 1].y.mean() - df[df.x == 0].y.mean()", "x", [0, 1]),
    ],
)
def test_a_regression_on_the_same_features_and_population_stands_in(tmp_path, code, terms, among):
    fit, rows = Trial(tmp_path).model(code).fit, TABLE[TABLE.b > -1]
    expected, group = smf.ols(f"y ~ {terms}", rows).fit(), rows[rows.x.isin(among)]
    effect = (expected.predict(group.assign(x=1)) - expected.predict(group.assign(x=0))).mean()
    assert "stands in for the script's" in fit.stand_in and fit.as_written.coefficient is None
    assert (fit.n, fit.proposed.estimate) == (expected.nobs, pytest.approx(effect))
    assert fit.recommended.n == fit.n


@pytest.mark.parametrize("cleaning", ["df = df.dropna()", "df = df[df.x.isin([0, 1])]"])
@pytest.mark.parametrize("estimate", [SCORE + WEIGHTS + 'smf.wls("y ~ x", df, weights=df.ipw).fit()', ARMS])
def test_cleaning_the_exposure_is_no_choice_of_an_arm(tmp_path, cleaning, estimate):
    trial = Trial(tmp_path)
    trial.table.loc[:9, "x"] = np.nan if "dropna" in cleaning else 2
    trial.table.to_csv(tmp_path / "trial.csv", index=False)
    assert trial.model(f"{cleaning}\n{estimate}").fit.n == (TABLE.b[10:] > -1).sum()


@pytest.mark.parametrize(
    "code",
    [
        SCORE + 'smf.wls("y ~ x", df, weights=df.p).fit()',
        "effect = df[(df.x == 1) & (df.b > 0)].y.mean() - df[(df.x == 0) & (df.b > 0)].y.mean()",
    ],
)
def test_none_stands_in_for_weights_that_do_not_adjust_or_on_another_population(tmp_path, code):
    assert Trial(tmp_path).model(code).fit is None


def by_statsmodels(instruments):
    regressors, given = (sm.add_constant(TABLE[names]) for names in (["x", "a"], [*instruments, "a"]))
    fitted = IV2SLS(TABLE.y, regressors, given).fit()
    projected = given.values @ np.linalg.lstsq(given.values, regressors.values)[0]
    shares = np.linalg.pinv(projected)[1] * fitted.resid
    return fitted.params["x"], np.sqrt(shares @ shares * 240 / 237)


@pytest.mark.parametrize("instruments", [["z"], ["z", "t"]])
def test_two_stage_least_squares_is_refitted(tmp_path, instruments):
    code = f"""from statsmodels.sandbox.regression.gmm import IV2SLS
IV2SLS(df.y, sm.add_constant(df[["x", "a"]]), sm.add_constant(df[{[*instruments, "a"]}])).fit()"""
    fit, (coefficient, error) = Trial(tmp_path).model(code).fit, by_statsmodels(instruments)
    assert (fit.as_written.coefficient, fit.proposed.se) == pytest.approx((coefficient, error))
    assert fit.stand_in is None and fit.recommended is None
    first = smf.ols(f"x ~ a + {'+'.join(instruments)}", TABLE).fit(cov_type="HC1")
    assert fit.first_stage_f == pytest.approx(first.f_test(", ".join(f"{each} = 0" for each in instruments)).fvalue)


def test_two_stages_by_hand(tmp_path):
    code = 'df["hat"] = smf.ols("x ~ z + a", df).fit().fittedvalues\nsmf.ols("y ~ hat + a", df).fit()'
    audit = Trial(tmp_path).audit(code)
    fit = audit.models[0].fit
    assert (fit.proposed.estimate, fit.proposed.se) == pytest.approx(by_statsmodels(["z"]))
    audit.to_html(tmp_path / "report.html")
    assert "two-stage least squares stands in" in (tmp_path / "report.html").read_text()
    assert audit.to_dict()["models"][0]["fit"]["proposed"]["bic"] is None


def test_least_squares_stands_in_for_a_logit_with_no_solution(tmp_path):
    code = 'df["y"] = (df.y > 14) * 1\nfitted = smf.{}("y ~ x + a + C(g)", df).fit()'
    trial = Trial(tmp_path)
    fit = trial.model(code.format("logit")).fit
    assert fit.stand_in.startswith("a linear regression") and fit.as_written.coefficient is None
    assert fit.proposed.estimate == pytest.approx(trial.execute(code.format("ols"))["fitted"].params["x"])


def test_rows_of_no_weight_count_only_as_the_script_counts_them(tmp_path):
    fit = assert_priced(Trial(tmp_path), 'fitted = smf.wls("y ~ x + a", df, weights=df.w - 1).fit()').fit
    assert fit.n == (TABLE.w > 1).sum() == 240 - fit.missing["a weight above zero"]


CHANCE = 'e = smf.logit("x ~ a", df).fit().predict(df)\n'
NEAREST = """
    from sklearn.neighbors import NearestNeighbors
    df["e"] = e
    treated, controls = df[df.x == 1], df[df.x == 0]
    far, at = NearestNeighbors(n_neighbors=1).fit(controls[["e"]]).kneighbors(treated[["e"]])
    close = far.ravel() < 0.05
    effect = treated.y[close].mean() - controls.y.iloc[at.ravel()[close]].mean()
    print(effect)"""


@pytest.mark.parametrize(
    ("code", "estimand"),
    [
        (CHANCE + 'smf.wls("y ~ x", df, weights=df.x / e + (1 - df.x) / (1 - e)).fit()', "ate"),
        (CHANCE + 'smf.wls("y ~ x", df, weights=np.where(df.x == 1, 1, e / (1 - e))).fit()', "att"),
        (CHANCE + "print((df.y * (df.x * (1 - e) / e - (1 - df.x))).sum() / (1 - df.x).sum())", "atu"),
        (CHANCE + textwrap.dedent(NEAREST), "att"),
    ],
)
def test_a_stand_in_aims_at_the_scripts_estimand(tmp_path, code, estimand):
    trial, random = Trial(tmp_path), np.random.default_rng(0)
    table = trial.table.assign(y=lambda rows: rows.x * (2 + 3 * rows.a) + rows.a + random.normal(0, 0.1, len(rows)))
    table.to_csv(tmp_path / "trial.csv", index=False)
    fit = trial.model(code).fit
    rows = table if estimand == "ate" else table[table.x == (estimand == "att")]
    assert (fit.estimand, "in each arm" in fit.stand_in) == (estimand, True)
    assert fit.proposed.estimate == pytest.approx((2 + 3 * rows.a).mean(), abs=0.05)
