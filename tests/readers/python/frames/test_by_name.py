"""Tables whose header is out of reach, or that could not be read at all, have their columns taken by name."""

import pytest
from support.trial import Trial, outcome_of

ELSEWHERE = 'import os\ndf = pd.read_csv(os.environ["TABLE"]{})\n'
FIT = '\nsmf.ols("y ~ x + {}", df).fit()'
STEPS = {
    "a constant": "df = sm.add_constant(df)",
    "dummies of another column": 'df = pd.get_dummies(df, columns=["g"])',
    "dummies beside it": 'df = pd.concat([df, pd.get_dummies(df.g, prefix="g")], axis=1)',
    "a new first column": 'df.insert(0, "one", 1)',
    "a recoding": 'df = df.replace({"yes": 1, "no": 0})',
    "rounding": "df = df.round(3)",
    "tidy names": 'df.columns = df.columns.str.strip().str.lower().str.replace(" ", "_")',
    "tidy names, one by one": "df.columns = [name.lower() for name in df.columns]",
    "tidy names, by rename": "df = df.rename(columns=str.lower)",
    "two labelled parts": 'df = pd.concat([df.assign(part=1), pd.read_csv("more.csv").assign(part=2)])',
    "an index and back": 'df = df.set_index("t").reset_index()',
    "a guard": 'if "a" not in df.columns:\n    raise ValueError',
    "a column that may fail": 'try:\n    df["c"] = df.b / df.w\nexcept TypeError:\n    pass',
    "a load that may fail": 'try:\n    df = pd.read_csv("more.csv")\nexcept Exception:\n    df = None',
}


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_step_needs_no_header(trial, step):
    code = ELSEWHERE.format(", index_col=0") + step
    assert outcome_of(trial.model(code + FIT.format("a"))) == ("valid", [])
    assert outcome_of(trial.model(code + FIT.format("a + m"))) == ("invalid", ["mediator"])


NEVER_PASS = {
    "names that are swapped": 'df.columns = df.columns.str.replace("m", "a")',
    "names in another order": "df.columns = sorted(df.columns)",
    "another table's names": 'df.columns = pd.read_csv("more.csv").columns',
    "a confounder that may be overwritten": 'if os.environ.get("MODE"):\n    df["a"] = df.m',
    "rows that may be filtered": 'if os.environ.get("MODE"):\n    df = df[df.y > 0]',
    "gaps that may be made": 'if os.environ.get("MODE"):\n    df["c"] = df.y.where(df.y > 0)\ndf = df.dropna()',
    "a fallback": 'try:\n    df = df.copy()\nexcept Exception:\n    df = None\nif df is None:\n    df = pd.read_csv("more.csv").query("y > 0")',
    "a part with the mediator under the confounder's name": 'more = pd.read_csv("more.csv")\ndf = pd.concat([df, more.assign(a=more.m)])',
}


@pytest.mark.parametrize("step", NEVER_PASS.values(), ids=NEVER_PASS)
def test_a_step_that_may_do_harm_does_not_pass(trial, step):
    assert not trial.model(ELSEWHERE.format("") + step + FIT.format("a")).passed


def test_a_step_on_every_column_is_named_among_the_assumptions(trial):
    (assumption,) = trial.model(ELSEWHERE.format("") + "df = df.astype(int)" + FIT.format("a")).assumptions
    assert "`df.astype(int)` is taken to keep all of a" in assumption


def test_a_column_that_is_looked_for_is_taken_to_be_there(trial):
    code = (
        'controls = [name for name in ["a", "b"] if name in df.columns]\nsmf.ols("y ~ x + " + "+".join(controls), df)'
    )
    model = trial.model(ELSEWHERE.format("") + code)
    assert (model.verdict, model.features) == ("valid", ("a", "b"))
    assert "the table is taken to have a and b" in model.assumptions[0]
    assert trial.model(code.replace('"b"', '"absent"')).assumptions == ()


def test_dummies_are_told_from_declared_columns_of_the_same_prefix(trial):
    code = ELSEWHERE.format("") + 'df = pd.get_dummies(df, columns=["a"], prefix="", prefix_sep="m")'
    model = trial.model(code + FIT.format("m1 + m2"))
    assert (model.verdict, model.features) == ("valid", ("a",))
    assert "is taken to keep all of a" in model.assumptions[0]
    assert outcome_of(trial.model(code + FIT.format("m1 + m2 + m"))) == ("invalid", ["mediator"])


@pytest.mark.parametrize("fit", ['smf.ols("y ~ x + {}", df)', 'sm.OLS(df["y"], sm.add_constant(df[["x", "a", "{}"]]))'])
def test_terms_on_a_table_that_is_not_known_are_judged_by_name(trial, fit):
    code = "import os\ndf = {'old': df}[os.environ['WHICH']]\n"
    assert outcome_of(trial.model(code + fit.format("a + m" if "smf" in fit else "m"))) == ("invalid", ["mediator"])
    finding = trial.model(code + fit.format("a" if "smf" in fit else "b")).findings[0]
    assert "the terms are valid; line 4 is not checked" in finding.message


BY_GROUP = {
    "a number": 'df.groupby("g").{0}.apply(lambda v: v.max() - v.min()).rename("s").reset_index()',
    "a record": 'df.groupby("g").apply(lambda rows: pd.Series({{"s": rows.{0}.mean()}})).reset_index()',
    "a record of some rows": 'df.groupby("g").apply(lambda rows: pd.Series({{"s": rows[rows.{0} > 0].b.mean()}})).reset_index()',
    "a function in agg": 'df.groupby("g").agg(s=("{0}", lambda v: v.max() - v.min())).reset_index()',
    "numpy's mean": 'df.groupby("g").agg(s=("{0}", np.mean)).reset_index()',
}


@pytest.mark.parametrize("table", BY_GROUP.values(), ids=BY_GROUP)
def test_a_figure_for_each_group_has_its_sources(trial, table):
    code = f'df = df.merge({table}, on="g")' + FIT.format("a + s")
    assert outcome_of(trial.model(code.format("b"), fit=False)) == ("valid", [])
    assert outcome_of(trial.model(code.format("m"), fit=False)) == ("invalid", ["mediator"])
