"""Calls that are not understood and only compute. Their numbers must be those of really running the script."""

import pandas as pd
import pytest
from support.pricing import assert_priced
from support.trial import Trial, errors_of

FIT = '\nfitted = smf.ols("y ~ x + a", df).fit()'
WITH_V = '\nfitted = smf.ols("y ~ x + a + v", df).fit()'
DATED = 'df["t"] = pd.Timestamp("2020-01-15") + df.t * np.timedelta64(31, "D")\n'
UNITS = 'units = df.groupby("g", as_index=False).agg(t=("w", "sum"), v=("b", "mean")).sort_values("t")\n'


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


@pytest.mark.parametrize(
    "code",
    [
        'df["v"] = np.interp(df.b, [-1, 0, 1], [0, 3, 4])',
        'df["v"] = np.unique(df.w * 3, return_inverse=True)[1]',
        'df["v"] = df[["b", "w"]].dot([1, 2])',
        'df["v"] = df.b / np.ptp(df.b) / df.iloc[0]["w"] / max(df.t)',
        'df["v"] = df.b.rolling(5).corr(df.w).fillna(0)',
        'df["v"] = np.tile(np.arange(12), 20)',
        'df["v"] = range(len(df))',
        'df["v"] = (df.w.astype(str) + "-" + df.t.astype(str)).str.partition("-")[0]',
        'df["v"] = pd.to_datetime(df.assign(year=2020, month=df.t + 1, day=1)[["year", "month", "day"]]).dt.dayofyear',
        'df["v"] = df.t >= sorted(df.t.unique())[-3]',
        'df["v"] = df.b\ndf.iloc[4, -1] = 1.0',
        "df = df.assign(v=df.b).sort_index(axis=1)",
        DATED + 'df["v"] = pd.PeriodIndex(df.t, freq="Q").to_timestamp().month',
        DATED + 'df = df.set_index("t")\ndf["v"] = df.index.to_period("Q").quarter',
        DATED + 'df["v"] = df.t.isin(pd.date_range("2020-01-01", periods=100))',
    ],
)
def test_a_column_from_such_a_call_leaves_no_doubt(trial, code):
    assert assert_priced(trial, code + WITH_V).verdict == "valid"


@pytest.mark.parametrize(
    "code",
    [
        DATED + 'df = df.set_index("t")[["y", "x", "a"]].resample("ME").mean()',
        DATED + 'df = df.groupby(["g", pd.Grouper(key="t", freq="QE")])[["y", "x", "a"]].mean().reset_index()',
        'df = df.set_index(["w", "t"]).xs(2, level="w")',
        'df = df.pivot_table(index=["g", "w"], values=["y", "x", "a"]).reset_index()',
        'df = df.set_index(["g", "t"]).stack().unstack()',
        "df = df.loc[df.index.repeat(df.w)]",
        "df = df.T.iloc[:, 40:].T",
        UNITS + 'df = pd.merge_asof(df.assign(t=df.t * 3).sort_values("t"), units, on="t", by="g", tolerance=9)',
    ],
)
def test_rows_in_doubt_have_their_own_numbers_and_no_recommendation(trial, code):
    model = assert_priced(trial, code + FIT)
    assert (model.verdict, model.fit.recommended) == ("unknown", None)


def test_a_column_has_all_of_the_calls_inputs_as_sources(trial):
    assert errors_of(assert_priced(trial, 'df["v"] = np.linalg.norm(df[["b", "m"]], axis=1)' + WITH_V)) == ["mediator"]


@pytest.mark.parametrize("code", ['df["a"] = np.roll(df.a, 1)', 'df["a"] = np.sort(df.a)', "df = df.shift(1, axis=1)"])
def test_exact_values_are_no_pass(trial, code):
    assert not trial.model(code + FIT).passed


def test_a_frequency_of_an_older_pandas(trial):
    code = DATED + 'df = df.set_index("t").groupby("g")[["y", "x", "a"]].resample("{}").mean()' + FIT
    written = trial.model(code.format("Q")).fit.as_written
    assert written.coefficient == pytest.approx(trial.execute(code.format("QE"))["fitted"].params["x"])


@pytest.mark.parametrize(
    "code",
    [
        'df = df.pivot_table(index="g", values=["y", "x", "a"], aggfunc="to_pickle")',
        DATED + 'df = df.set_index("t").resample("s").mean()',
        "df = df.loc[df.index.repeat(10**8)]",
        "df = df.sample(n=5, axis=1)",
    ],
)
def test_what_is_not_safe_or_not_repeatable_is_not_replayed(trial, code, monkeypatch):
    called = []
    monkeypatch.setattr(pd.api.typing.DataFrameGroupBy, "to_pickle", called.append, raising=False)
    model = trial.model(code + FIT)
    assert (model.fit, called) == (None, [])


@pytest.mark.parametrize(
    "code",
    [
        'df["v"] = preprocessing.QuantileTransformer(n_quantiles=50).fit_transform(df[["b"]])',
        'df["v"] = preprocessing.KBinsDiscretizer(3, encode="ordinal").fit_transform(df[["b"]])',
        'df["v"] = df.b.where(df.t > 0)\ndf[["v", "w"]] = impute.KNNImputer(n_neighbors=3).fit_transform(df[["v", "w"]])',
    ],
)
def test_transformers_are_replayed_by_their_own_classes(trial, code):
    assert_priced(trial, f"from sklearn import impute, preprocessing\n{code}{WITH_V}")
