"""Tables that a loop over groups or a cross merge puts together."""

import pytest
from pytest import approx
from support.trial import Trial, errors_of, outcome_of

FIT = '\nfitted = smf.ols("y ~ x + a + c", df).fit()'
STEPS = {
    "groups in a comprehension": 'df = pd.concat([rows.assign(c=rows.{0} / rows.{0}.std()) for _, rows in df.groupby("w")], ignore_index=True)',
    "groups in a loop": 'parts = []\nfor key, rows in df.groupby("w"):\n    rows = rows.sort_values("t").copy()\n    rows["c"] = rows.{0}.cumsum()\n    parts.append(rows)\ndf = pd.concat(parts)',
    "groups put back by label": 'df["c"] = pd.concat(rows.{0} - rows.{0}.mean() for _, rows in df.groupby("w"))',
    "a cross merge": 'df = df.merge(pd.DataFrame({{"k": [1, 2]}}), how="cross")\ndf["c"] = df.{0}',
}  # fmt: skip


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_the_refit_is_the_scripts_own_and_a_mediator_is_traced(tmp_path, step):
    trial, code = Trial(tmp_path), step.format("b") + FIT
    model, real = trial.model(code), trial.execute(code)["fitted"]
    assert outcome_of(model) == ("valid", [])
    assert (model.fit.as_written.coefficient, model.fit.as_written.n) == approx((real.params["x"], real.nobs))
    assert "mediator" in errors_of(trial.model(step.format("m") + FIT, fit=False))


@pytest.mark.parametrize(("column", "outcome"), [("b", ("valid", [])), ("y", ("invalid", ["selection"]))])
def test_rows_that_each_turn_chooses(tmp_path, column, outcome):
    code = f'smf.ols("y ~ x + a", pd.concat([rows[rows.{column} > 0] for _, rows in df.groupby("g")]))'
    assert outcome_of(Trial(tmp_path).model(code, fit=False)) == outcome
