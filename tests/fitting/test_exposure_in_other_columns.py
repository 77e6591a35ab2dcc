"""An exposure that the script lags, demeans or multiplies before the fit."""

import pytest
from support.pricing import assert_priced
from support.trial import Trial


@pytest.mark.parametrize(
    "code",
    [
        'df["x"] = df.groupby("g").x.shift(1)',
        'df[["y", "x", "a"]] = df.groupby("g")[["y", "x", "a"]].diff()',
        'for name in "yxa":\n    df[name] = df[name] - df.groupby("g")[name].transform("mean")',
        'df["y"] = df.y / df.w',
    ],
)
def test_the_scripts_own_number_is_given_without_a_pass(tmp_path, code):
    model = assert_priced(Trial(tmp_path), code + '\nfitted = smf.ols("y ~ x + a", df).fit()')
    assert not model.passed and model.fit.recommended is None


@pytest.mark.parametrize(("values", "is_compared"), [("df.x * (df.t > 5)", True), ("df.x - df.w", False)])
def test_it_is_fitted_on_that_columns_scale(tmp_path, values, is_compared):
    trial, code = Trial(tmp_path), f'df["k"] = {values}\nfitted = smf.ols("y ~ k + a + C(t)", df).fit()'
    fit, real = trial.model(code).fit, trial.execute(code)["fitted"].params["k"]
    assert (fit.as_written.term, fit.as_written.coefficient) == ("k", pytest.approx(real))
    assert fit.proposed.estimate == pytest.approx(real) and bool(fit.recommended) == is_compared


def test_an_exposure_that_fixed_effects_absorb_has_no_robustness_value(tmp_path):
    trial = Trial(tmp_path)
    trial.table["x"] = trial.table.g % 2
    trial.table.to_csv(tmp_path / "trial.csv", index=False)
    fit = trial.model('smf.ols("y ~ x:b + a + C(g)", df).fit()').fit
    assert fit.recommended and fit.sensitivity is None
