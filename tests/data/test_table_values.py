"""Scripts that loop over the table's values, or name things by them. A further reading gives their numbers."""

import pytest
from support.pricing import assert_priced
from support.trial import DAG, Trial

import auditor

FIT = '\nfitted = smf.ols("y ~ x + a", df).fit()'
WITH_V = '\nfitted = smf.ols("y ~ x + a + v", df).fit()'
SCRIPTS = {
    "dummies of an event study": """
periods = [t for t in sorted(df.t.unique()) if t != 0]
for t in periods:
    df[f"t{t}"] = (df.t == t).astype(int)
fitted = smf.ols("y ~ x + a + " + " + ".join(f"t{t}" for t in periods), df).fit()""",
    "a range between statistics": """
for t in range(df.t.min() + 1, int(df.t.max())):
    df["t" + str(t)] = df.t >= t
fitted = smf.ols("y ~ x + a + t2 + t7", df).fit()""",
    "a function that makes the dummies": """
def with_dummies(table):
    table, names = table.copy(), []
    for t in sorted(table.t.unique())[1:]:
        table[f"t{t}"] = table.t == t
        names.append(f"t{t}")
    return table, names
def fit(rows, controls):
    return smf.ols("y ~ x + a + " + " + ".join(controls), rows).fit()
fitted = fit(*with_dummies(df))""",
    "a row for each group": """
rows = []
for g, part in df.groupby("g"):
    if part.b.mean() > -0.3:
        rows.append({"g": g, "y": part.y.mean(), "x": part.x.mean(), "a": part.a.median()})
df = pd.DataFrame(rows)"""
    + FIT,
    "a date for each group": """
first = {}
for g in df.g.unique():
    high = df[(df.g == g) & (df.b > 1.5)]
    if len(high):
        first[g] = high.t.min()
df = df[df.g.isin(first.keys())].copy()
df["v"] = df.t - df.g.map(first)"""
    + WITH_V,
    "the rows of a small table": """
df["v"] = 0
for _, row in df.drop_duplicates("g").iterrows():
    df.loc[(df.g == row.g) & (df.t >= row["w"] * 2), "v"] = 1"""
    + WITH_V,
    "rows that depend on earlier turns": """
df = df.head(40).assign(v=df.b)
for label, row in df.iterrows():
    df.loc[label, "v"] = row.b * df.v.mean()"""
    + WITH_V,
    "codes for levels": 'df["v"] = df.w.map({w: code for code, w in enumerate(df.w.unique())})' + WITH_V,
    "a statistic in a query": 'df = df.query(f"t < {df.t.max() - 2}")' + FIT,
    "a try that goes through": "try:\n    df = df[df.b > -1]\nexcept Exception as error:\n    print(error)" + FIT,
}


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.mark.parametrize("code", SCRIPTS.values(), ids=SCRIPTS)
def test_the_numbers_are_exact_and_the_doubt_stays(trial, code):
    model = assert_priced(trial, code)
    assert (model.verdict, model.fit.recommended) == ("unknown", None)


def test_a_verdict_is_kept_with_its_recommended_fit(trial):
    code = 'of_group = df.groupby("g").b.max().to_dict()\ndf["v"] = df.g.apply(lambda g: of_group[g])' + WITH_V
    assert assert_priced(trial, code).verdict == trial.model(code, fit=False).verdict == "valid"


def test_a_fit_of_each_group_has_the_numbers_of_the_first(trial):
    model = assert_priced(trial, 'fitted, *_ = [smf.ols("y ~ x + a", part).fit() for w, part in df.groupby("w")]')
    assert model.fit.notes[0].startswith("The script makes this fit 4 times")


@pytest.mark.parametrize("failing", ['df["none"]', 'df.g.astype(str).add("x").astype(float)'])
def test_a_try_that_fails_on_the_table_gets_no_numbers(trial, failing):
    code = f"try:\n    k = {failing}\n    df = df[df.b > -1]\nexcept Exception:\n    pass" + FIT
    assert trial.execute(code)["fitted"].nobs == len(trial.table)
    assert trial.model(code).fit is None


def test_an_undeclared_column_does_not_cost_the_numbers(trial):
    trial.table["v"] = trial.table.b**2
    trial.table.to_csv(trial.path.with_name("trial.csv"), index=False)
    model = assert_priced(trial, WITH_V)
    assert (model.verdict, model.fit.recommended) == ("unknown", None)


def test_no_fit_of_a_module_is_lost_when_a_further_reading_stops_early(trial, monkeypatch):
    monkeypatch.setattr("auditor.readers.python.presumed.values._MOST_STEPS", 3000)
    monkeypatch.chdir(trial.path.parent)
    trial.path.write_text("""import statsmodels.formula.api as smf
def run(df):
    smf.ols("y ~ x + " + " + ".join(f"I(w == {w})" for w in df.w.unique()), df).fit()
    [letter.upper() for letter in "ab" * 2000]
    smf.ols("y ~ x + m", df).fit()
""")
    trial.path.with_name("main.py").write_text('import pandas, model\nmodel.run(pandas.read_csv("trial.csv"))')
    models = auditor.audit(trial.path, dag=DAG, fit=False).models
    assert sorted(each.features for each in models) == [("m",), ("w",)]
