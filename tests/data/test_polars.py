"""A polars script gets the numbers that real polars gives it, or none."""

import numpy as np
import pandas as pd
import pytest
from support.pricing import assert_priced
from support.trial import Trial

SCRIPT = """import polars as pl
from polars import col
table = pl.read_csv("gaps.csv"){}
fitted = smf.ols("y ~ x + a + b", table.to_pandas()).fit()
"""


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trial = Trial(tmp_path)
    table = trial.table.assign(z=np.tile(["v", "u", "NA", "", "u"], 48))
    table["t"] = table.t.where(table.index % 7 > 0).astype("Int64")
    table.to_csv("gaps.csv", index=False)
    pd.DataFrame({"g": range(15), "t": np.arange(15) ** 2}).to_csv("groups.csv", index=False)
    return trial


@pytest.mark.parametrize(
    "steps",
    [
        "",
        ".filter(col('t') != 3)",
        ".filter(~(col('t') > 3) | col('w').is_in([1, 2]), col('b') < 2)",
        ".filter(col('t').is_between(2, 8).not_())",
        ".with_columns(b=(col('t') > 5).cast(pl.Int8))",
        ".with_columns(b=col('t').cast(pl.Boolean).cast(pl.Float64))",
        ".with_columns(b=pl.when(col('t') < 4).then(col('b')).when(col('t') != 5).then(1).otherwise(0))",
        ".with_columns(b=pl.when(col('t') > 6).then(pl.lit('late')).when(col('t') > 1).then(pl.lit('early')))",
        ".with_columns(b=col('z'))",
        ".with_columns(b=col('z').str.to_uppercase().cast(pl.Categorical))",
        ".with_columns(b=col('w').cast(pl.String))",
        ".with_columns(b=col('w'), w=col('b')).with_columns(b=col('b').log() * col('w').round(1))",
        ".with_columns(b=col('t').fill_null(strategy='backward'))",
        ".with_columns(b=col('t').fill_null(strategy='max'))",
        ".with_columns(b=col('t').fill_null(col('t').median()))",
        ".with_columns(b=(col('b') - col('b').mean().over('g')) / col('b').std())",
        ".with_columns(b=col('t').map_elements(lambda v: 1 if v > 4 else 0, return_dtype=pl.Int64))",
        ".fill_null(0).drop_nulls().with_columns(b=col('t'))",
        ".sort('t', 'b', descending=[True, False]).head(100)",
        ".unique(['g', 'w'], keep='last')",
        ".filter(~col('z').str.starts_with('u'))",
        ".with_columns(b=col('z').str.contains('v|N').cast(pl.Int8))",
        ".group_by('g', 't').agg(col('y', 'x').mean(), a=(col('a') * col('w')).sum(), b=pl.len())",
        ".group_by(col('t') > 4, 'g').agg(col('y', 'x', 'a').median(), col('t').count().alias('b'))",
        ".drop('t').join(pl.read_csv('groups.csv'), on='g', how='left').with_columns(b=col('t'))",
        ".to_dummies('w').with_columns(b=col('w_2'))",
        "\ntable = table.filter(table['b'] > table['b'].mean())[['y', 'x', 'a', 'b']]",
        "\ntable = pl.scan_csv('gaps.csv', null_values='NA').drop_nulls().collect()",
    ],
)
def test_priced(trial, steps):
    assert_priced(trial, SCRIPT.format(steps))


@pytest.mark.parametrize(
    "steps",
    [
        ".with_columns(b=col('b').log().fill_null(0))",
        ".with_columns(b=col('t').fill_nan(0))",
        ".with_columns(b=col('t').fill_null(strategy='mean'))",
        ".with_columns(b=col('z').str.replace('A|u', 'v'))",
        ".filter(col('b') > col('b').quantile(0.3))",
        ".sample(100, seed=1)",
        "\ntable = table.filter(table['t'] != 3)",
    ],
)
def test_what_pandas_would_do_otherwise_gets_no_numbers(trial, steps):
    assert trial.model(SCRIPT.format(steps)).fit is None


def test_a_categorical_exposure_has_the_baseline_that_polars_gives_it(trial):
    code = SCRIPT.format(
        ".with_columns(x=pl.when(col('x') == {}).then(pl.lit('q')).otherwise(pl.lit('p')).cast(pl.Categorical))"
    )
    code = code.replace("{}", str(trial.table.x[0]))
    assert trial.model(code).fit.as_written.coefficient == pytest.approx(trial.execute(code)["fitted"].params.iloc[1])
