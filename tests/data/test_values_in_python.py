"""Python's own collections of a column's values, and functions that each group goes through in its own way."""

import pytest
from support.pricing import assert_priced
from support.trial import Trial, errors_of

FIT = '\nfitted = smf.ols("y ~ x + a", df).fit()'
WITH_V = '\nfitted = smf.ols("y ~ x + a + v", df).fit()'
BY_SIGN = "def f(values):\n    if values.mean() > 0:\n        return values{}\n    return values.min()\n"
SHUFFLED = "df = df.sample(frac=1, random_state=0)\n"


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.mark.parametrize(
    "code",
    [
        "df = df[df.g.isin(df.g.unique().tolist()[:5] + [19])]",
        "df = df[df.g.isin(set(df.g) - {3})]",
        "df = df[df.g.isin(set(df[df.b > 1].g).intersection(df[df.b < -1].g))]",
        "df = df[df.t < len(set(df.w))]",
        "if 3 in df.g.unique():\n    df = df[df.g != 3]",
        "if 33 in df.g.values:\n    df = df[df.g != 3]",
        'df = df.groupby("g").filter(lambda rows: rows.b.mean() > -0.2 and rows.w.sum() > 27)',
        """
def is_kept(rows):
    if rows.w.iloc[0] == 1:
        return True
    first = rows.b[rows.b > 1.5].max()
    if pd.isna(first):
        return False
    return rows.b.iloc[20] > 0 if len(rows) > 20 else first < 2
df = df.groupby("g").filter(is_kept)""",
        BY_SIGN.format(".max()") + 'df = df.groupby("g").agg(y=("y", "mean"), x=("x", "mean"), a=("a", f))',
        'df = df.groupby("g").apply(lambda rows: rows.nlargest(5, "b"), include_groups=False).reset_index()',
        SHUFFLED + 'df = df.groupby("g", group_keys=False).apply(lambda rows: rows.sort_values("t").head(8))',
    ],
)
def test_the_rows_are_the_scripts_own(trial, code):
    assert_priced(trial, code + FIT)


@pytest.mark.parametrize(
    "code",
    [
        'df["v"] = df.g.map(dict(zip(df.g, df.b)))',
        'df["v"] = df.w.map({1: df.b.max(), 2: df.b.min(), 3: 0, 4: 1})',
        BY_SIGN.format(" - values.max()") + 'df["v"] = df.groupby("g").b.transform(f)',
        'df["v"] = df.groupby("g").b.transform(lambda b: (b - b.mean()) / b.std() if b.std() > 1 else 0)',
        SHUFFLED + 'df["v"] = df.groupby(df.g.where(df.g > 1)).b.transform(lambda b: (b - b.min()) / b.abs().sum())',
        'df = df.set_index("t")\ndf["v"] = df.b.where(df.w > 1).groupby(df.g).transform(lambda b: b.fillna(b.mean()))',
        SHUFFLED + 'df["v"] = df.groupby("g").b.apply(lambda b: b.cumsum()).reset_index(level=0, drop=True)',
    ],
)
def test_the_column_is_the_scripts_own(trial, code):
    assert assert_priced(trial, code + WITH_V).verdict == "valid"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("df = df[df.g.isin(set(df.g) - set(df[df.y == df.y.max()].g))].assign(v=df.b)", "selection"),
        ('df["v"] = df.g.map(dict(zip(df.g, df.m)))', "mediator"),
    ],
)
def test_a_collection_keeps_its_past(trial, code, error):
    assert error in errors_of(trial.model(code + WITH_V, fit=False))
