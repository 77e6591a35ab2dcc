"""A column that cannot be replayed costs only the fits that depend on it."""

import pytest
from support.pricing import assert_priced
from support.trial import Trial

SCRIPT = """
df["noise"] = np.random.default_rng().normal(size=len(df))
{}
fitted = smf.ols("y ~ x + a", df).fit()
"""


@pytest.mark.parametrize(
    "steps",
    [
        "",
        "df = df[df.b > 0].copy().reset_index(drop=True)",
        "df = df.dropna(subset=['a']).sort_values('b').head(100)",
        "df = pd.concat([df[df.b > 1], df[df.b < 0]])",
        "df = df.merge(pd.DataFrame({'g': [1, 2, 3, 4], 'k': [1, 2, 3, 4]}), on='g', how='left')",
        "df = pd.get_dummies(df, columns=['w']).rename(columns={'noise': 'other'})",
        "df = df.drop(columns='noise').dropna()",
        "df['a'] = df.a - df.groupby('g').a.transform('mean').mean()",
    ],
)
def test_a_fit_that_never_looks_at_the_column_is_priced(tmp_path, steps):
    assert_priced(Trial(tmp_path), SCRIPT.format(steps))


@pytest.mark.parametrize(
    "steps",
    [
        "df = df.dropna()",
        "df = df.drop_duplicates()",
        "df = df[df.noise > 0]",
        "df = df.sort_values('noise').head(100)",
        "df['a'] = df.a + df.noise",
        "df['a'] = df[['a', 'noise']].mean(axis=1, numeric_only=True)",
        "df['a'] = df[['a', 'noise']].values.sum(axis=1)",
        "df['a'] = df[['a', 'noise']].select_dtypes('number').sum(axis=1)",
        "df['a'] = df.groupby('noise').a.transform('mean')",
    ],
)
def test_a_fit_that_depends_on_the_column_is_not(tmp_path, steps):
    assert Trial(tmp_path).model(SCRIPT.format(steps)).fit is None


def test_a_step_that_is_in_doubt_and_can_be_replayed_keeps_its_numbers(tmp_path):
    trial, code = Trial(tmp_path), SCRIPT.format("df['y'] = df.y.shift()")
    assert assert_priced(trial, code).verdict == "unknown"
    trial.audit(code).to_html(tmp_path / "report.html")
