"""Columns that the script builds under the names of the DAG's nodes."""

import pytest
from support.trial import DAG, HEADER, Trial, errors_of, outcome_of

import auditor


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


def audited(trial, code, *lines):
    """The one model of a script, under the trial's DAG with these further lines."""
    trial.audit(f'{code}\nsmf.ols("y ~ x + a", df).fit()  # audit: skip only sets the file up', fit=False)
    (model,) = auditor.audit(trial.path, dag=DAG.replace("t\n}", "t\n" + "\n".join(lines) + "}"), fit=False).models
    return model


LAGGED = 'df["before"] = {}\nsmf.ols("y ~ x + a + before", df).fit()'


@pytest.mark.parametrize("lag", ["df.y.shift(1)", "df.y.shift(periods=2).fillna(0)", 'df.groupby("g").y.shift()'])
def test_a_lagged_outcome_is_not_the_outcome(trial, lag):
    assert outcome_of(audited(trial, LAGGED.format(lag))) == ("unknown", ["undeclared-feature"])
    declared = audited(trial, LAGGED.format(lag), "before -> {x y}")
    assert declared.features == ("a", "before")
    assert declared.findings[0].message.startswith("the terms are valid")


@pytest.mark.parametrize(
    "values", ["df.y.shift(-1)", "df.y.shift(0)", "df.y.shift(1) + df.y", "df.y.rolling(2).mean()"]
)
def test_what_holds_the_outcome_or_its_future_is_no_lag(trial, values):
    assert audited(trial, LAGGED.format(values), "before -> {x y}").verdict == "invalid"


def test_an_exposure_that_the_script_overwrites_is_audited_and_does_not_pass(trial):
    code = 'df["x"] = (df.w > 2).astype(int)\nsmf.ols("y ~ x + {}", df).fit()'
    assert outcome_of(trial.model(code.format("a"), fit=False)) == ("unknown", ["unreadable"])
    assert outcome_of(trial.model(code.format("a + m"), fit=False)) == ("invalid", ["mediator"])


def test_an_outcome_less_its_groups_means_has_its_terms_judged(trial):
    code = 'df["y"] = df.y - df.groupby("g").y.transform("mean")\nsmf.ols("y ~ x + a + m", df).fit()'
    model = trial.model(code)
    assert (model.verdict, errors_of(model)) == ("unknown", ["mediator", "unreadable"])
    assert (model.fit.scale, model.fit.recommended) == ("y, as transformed", None)


def test_a_column_is_traced_through_other_columns_that_the_script_builds(trial):
    code = 'df["half"] = df.b + df.{}\ndf["total"] = df.half * 2\nsmf.ols("y ~ x + a + total", df).fit()'
    lines = "{b w} -> {half total}", "total -> {x y}"
    assert audited(trial, code.format("w"), *lines).verdict == "valid"
    assert audited(trial, code.format("m"), *lines).verdict == "invalid"


STACKED = """
first, second = df[df.w < 4].copy(), {}.copy()
first["site"], second["site"] = "north", "south"
smf.ols("y ~ x + a + site", pd.concat([first, second])).fit()
"""


def test_labels_of_stacked_tables_are_a_variable_of_their_own(trial):
    trial.table.to_csv(trial.path.with_name("other.csv"), index=False)
    assert audited(trial, STACKED.format('pd.read_csv("other.csv")'), "site -> {x y}").verdict == "valid"
    assert audited(trial, STACKED.format("df[df.w >= 4]"), "site -> {x y}").verdict == "unknown"
    assert audited(trial, STACKED.format("df[df.m > 0]"), "site -> {x y}").verdict == "invalid"


def test_scores_beside_a_crude_estimate_alone_are_not_passed_over(trial):
    code = 'smf.logit("x ~ a", df).fit().predict()\nsmf.ols("y ~ x{}", df).fit()'
    assert [each.verdict for each in trial.audit(code.format(""), fit=False).models] == ["unknown", "invalid"]
    assert [each.verdict for each in trial.audit(code.format(" + a"), fit=False).models] == ["valid"]


def test_an_instrument_that_is_made_from_the_exposure_is_not_judged(trial):
    code = """
        from linearmodels.iv import IV2SLS
        df["peers"] = df.groupby("g").x.transform("sum") - df.x
        IV2SLS.from_formula("y ~ 1 + a + [x ~ peers]", df).fit()
    """
    assert outcome_of(trial.model(code, fit=False)) == ("unknown", ["unreadable"])


def test_melted_columns_that_the_dag_lacks_are_one_variable(trial):
    code = """
wide = pd.read_csv("absent.csv")
long = wide.melt(id_vars=["y", "x"], value_vars=["a_2020", "{}"], value_name="a")
smf.ols("y ~ x + a", long).fit()
"""
    assert trial.model(code.format("a_2021"), fit=False).verdict == "valid"
    assert "mediator" in errors_of(trial.model(code.format("m"), fit=False))


def test_a_placebo_beside_the_real_fit_is_skipped(trial):
    fit = 'smf.ols("y ~ x + a", df).fit()\n'
    audit = trial.audit(f'{fit}df["x"] = np.random.binomial(1, 0.5, len(df))\n{fit}', fit=False)
    assert audit.passed and "placebo" in audit.skipped[0].reason


def test_a_check_of_randomisation_needs_no_estimate(trial):
    code = 'smf.logit("x ~ b", df).fit().predict()\nsmf.ols("y ~ x", df).fit()'
    assert [each.verdict for each in trial.audit(code, fit=False).models] == ["invalid"]


def test_what_is_built_from_a_built_exposure_is_no_confounder(trial):
    code = """
df["x"] = (df.a + df.z > 0).astype(int)
df["score"] = df.x + df.a
smf.ols("y ~ x + a + score", df).fit()
"""
    trial.table.drop(columns="x").to_csv(trial.path.with_name("trial.csv"), index=False)
    trial.path.write_text(f'{HEADER}df = pd.read_csv("trial.csv")' + code)
    dag = DAG.replace("t\n}", "{a z} -> score -> y}")
    built = auditor.audit(trial.path, dag=dag, fit=False).models[0]
    assert built.verdict == "invalid"


@pytest.mark.parametrize(
    "within",
    [
        'df[["y", "x"]] - df.groupby("a")[["y", "x"]].transform("mean")',
        'pd.DataFrame(pyhdfe.create(df[["a"]].values).residualize(df[["y", "x"]].values), columns=["y", "x"])',
    ],
    ids=["by hand", "pyhdfe"],
)
def test_fixed_effects_that_are_taken_out_raise_no_false_alarm(trial, within):
    model = trial.model(f'import pyhdfe\nsmf.ols("y ~ x", {within}).fit()', fit=False)
    assert (model.features, outcome_of(model)) == (("a",), ("unknown", ["unreadable"]))


def test_an_undeclared_source_of_a_declared_column_is_named_as_one(trial):
    code = 'df = pd.read_csv("absent.csv")\ndf["a"] = df.p / df.q\nsmf.ols("y ~ x + a", df).fit()'
    model = trial.model(code)
    assert (model.verdict, model.features) == ("unknown", ("a",))
    assert "a source of a" in model.findings[0].message


def test_gaps_from_a_columns_own_sources_are_no_further_source_once_filled(trial):
    code = """
df = pd.read_csv("absent.csv")
df["total"] = pd.to_numeric(df.b, errors="coerce") + df.w
df["filled"] = df.total.fillna({})
smf.ols("y ~ x + a + filled", df).fit()
"""
    assert audited(trial, code.format(0), "{b w} -> total -> y").features == ("a", "total")
    assert audited(trial, code.format("df.m"), "{b w} -> total -> y").verdict == "invalid"
