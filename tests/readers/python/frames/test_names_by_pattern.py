"""Columns that are picked by name from a transformer's result, or by a pattern from a table that is out of reach."""

import pytest
from pytest import approx
from support.trial import Trial, errors_of, outcome_of


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


SCALED = """
import sklearn
from sklearn.preprocessing import StandardScaler
{}
    X = StandardScaler(with_std=False).fit_transform(df[["x", "a", "m"]])
fitted = sm.OLS(df.y, sm.add_constant(X[["x", "a"]])).fit()
"""


def test_transformers_give_frames_once_the_library_is_told_to(trial):
    import sklearn

    code = SCALED.format('sklearn.set_config(transform_output="pandas")\nif True:')
    with sklearn.config_context():
        real = trial.execute(code)["fitted"]
    model = trial.model(code)
    assert (model.verdict, model.features) == ("valid", ("a",))
    assert model.fit.as_written.coefficient == approx(real.params["x"])


def test_names_on_what_was_taken_for_an_array_keep_no_column(trial):
    model = trial.model(SCALED.format('with sklearn.config_context(transform_output="pandas"):'), fit=False)
    assert outcome_of(model) == ("unknown", ["unreadable"])


DUMMIES = 'df = pd.get_dummies(pd.read_csv("absent.csv"), columns=["a", "m"], drop_first=True)\n'
PICKS = [
    '[c for c in df.columns if c.startswith("{}_")]',
    '[c for c in df.columns if c.startswith("{}")]',
    '[c for c in df.columns.tolist() if "{}_" in c]',
    '[c for c in df.columns if c.startswith(("a_", "{}_"))]',
    'list(df.filter(like="{}_").columns)',
    'df.filter(regex="^{}_").columns.tolist()',
]
FITS = [
    'smf.ols("y ~ x + " + " + ".join(names), df)',
    'smf.ols("y ~ " + " + ".join([f"Q(\'{c}\')" for c in names] + ["x"]), df)',
    'sm.OLS(df.y, sm.add_constant(df[["x"] + names]))',
]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("pick", PICKS)
def test_a_pattern_picks_a_whole_set_of_dummies(trial, pick, fit):
    model = trial.model(f"{DUMMIES}names = {pick.format('a')}\n{fit}", fit=False)
    assert (model.verdict, model.features) == ("valid", ("a",))
    assert any(each.line == 4 and "but its dummies" in each.message for each in model.findings)
    assert "mediator" in errors_of(trial.model(f"{DUMMIES}names = {pick.format('m')}\n{fit}", fit=False))


@pytest.mark.parametrize(
    "pick",
    [
        '[c for c in df.columns if c.startswith("a_")][:2]',
        '[c for c in df.columns if c.startswith("a_") and c != "a_2"]',
        '[c for c in df.columns if c.startswith("a_") or "b" in c]',
        '[c for c in df.columns if not c.startswith("m_")]',
        '[c for c in df.filter(like="a_").columns if c not in ["a_2"]]',
        'list(df.filter(like="a_").columns[:1])',
        '[c for c in df.rename(columns={"a_2": "second"}).columns if c.startswith("a_")]',
    ],
)
def test_a_part_of_a_set_or_more_than_it_is_not_read(trial, pick):
    model = trial.model(f"{DUMMIES}names = {pick}\n{FITS[0]}", fit=False)
    assert outcome_of(model) == ("unknown", ["unreadable"])
