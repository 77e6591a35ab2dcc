"""A step that may lose a confounder is checked on the data, wherever in the script it stands."""

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.data import chunks

FIT = "\nsmf.ols(BASE, df).fit()"
SHARE = "df['age'] = df.age / 100\n"
LOSSES = {
    "mul": "df['age'] = df.age.mul(0)",
    "astype": SHARE + "df['age'] = df.age.astype(int)",
    "astype of the frame": SHARE + "df = df.astype({'age': 'int64'})",
    "an array's type": SHARE + "df['age'] = df.age.to_numpy(dtype=int)",
    "np.array's type": SHARE + "df['age'] = np.array(df.age, dtype=int)",
    "a constructor's type": "df['age'] = pd.Series(df.age, dtype=bool)",
    "round": SHARE + "df = df.round()",
    "the builtin": SHARE + "df['age'] = df.age.apply(lambda share: int(share))",
    "abs": "df['age'] = (df.age - 41).abs()",
    "a square": "df['age'] = (df.age - df.age.mean()) ** 2",
    "saturated": "df['age'] = np.tanh(df.age)",
    "itself taken away": "df['age'] = df.age - df.age",
    "a statistic that is zero": "df['age'] = df.age * df.training.min()",
    "scaled in each arm": "parts = [df[df.training == arm].copy() for arm in (0, 1)]\nparts[0]['age'] = parts[0].age - 30\ndf = pd.concat(parts)",
    "before a merge": "ages = df[['worker_id', 'age']].assign(age=lambda d: d.age.clip(upper=20))\ndf = df.drop(columns='age').merge(ages)",
    "in another table": "ages = pd.read_csv('workers.csv').set_index('worker_id').age.clip(upper=20)\ndf = pd.read_csv('no_age.csv')\ndf['age'] = df.worker_id.map(ages)",
    "another worker's": "df = df.drop(columns='age').merge(df.groupby('plant', as_index=False).age.first())",
    "after an unseeded sample": "df = df.sample(400)\ndf['age'] = df.age.clip(upper=20)",
    "beside what cannot be replayed": "df['x'] = np.random.randn(len(df))\ndf['age'] = df.age.clip(upper=20)",
    "polars": "import polars as pl\ndf = pl.read_csv('workers.csv').with_columns((pl.col('age') / 100).cast(pl.Int64)).to_pandas()",
    "polars' booleans": "import polars as pl\ndf = pl.read_csv('workers.csv').cast({'age': pl.Boolean}).to_pandas()",
}


def errors(model):
    return [(each.code, *each.variables) for each in model.findings if each.severity == "error"]


@pytest.mark.parametrize("code", LOSSES.values(), ids=LOSSES)
def test_a_loss_fails(study, workers, code):
    workers.drop(columns="age").to_csv("no_age.csv", index=False)
    assert errors(study.model(code + FIT, fit=False)) == [("coarsened", "age")]


@pytest.mark.parametrize(
    "name", ["astype", "astype of the frame", "the builtin", "before a merge", "in another table", "polars"]
)
def test_the_same_step_passes_where_it_loses_nothing(study, workers, name):
    workers.drop(columns="age").to_csv("no_age.csv", index=False)
    code = LOSSES[name].replace("/ 100", "/ 1").replace("upper=20", "upper=62")
    model = study.model(code + FIT, fit=False)
    assert (model.verdict, model.assumptions) == ("valid", ())


def test_without_a_table_the_verdict_stands_and_names_the_line(study, command):
    study.write(
        "df = pd.read_sql('', None)\ndf['hours'] = df.hours.round()\ndf['age'] = df.age.astype(int)\nsmf.ols(BASE + ' + hours', df)"
    )
    (model,) = auditor.audit("model.py", dag="dag.dot").models
    assert model.verdict == "valid" and len(model.assumptions) == 1 and "line 10" in model.assumptions[0]
    for shape in ("text", "markdown", "sarif", "github", "gitlab"):
        done = command("model.py", "--dag", "dag.dot", "--no-report", "--format", shape)
        assert done.status == 0 and "is taken to keep all of age" in done.out


def test_with_a_table_a_check_that_cannot_be_made_does_not_pass(study):
    model = study.model("df['age'] = df.age.apply(lambda age: age - age.mean()).round()" + FIT)
    assert model.verdict == "unknown" and "the terms are valid; line 8" in model.findings[0].message


@pytest.mark.parametrize(("cap", "verdict"), [(0.05, "invalid"), (0.95, "valid")])
def test_a_streamed_table_is_checked_on_a_sample(tmp_path, monkeypatch, cap, verdict):
    monkeypatch.setattr(chunks, "MAX_CELLS_AT_ONCE", 10_000)
    monkeypatch.setattr(pd, "read_parquet", None)
    monkeypatch.chdir(tmp_path)
    # Sorted, so that the first chunk alone would mislead.
    pd.DataFrame({"a": np.linspace(0, 1, 80_000), "x": np.arange(80_000) % 2, "y": 1.0}).to_parquet("big.parquet")
    (tmp_path / "model.py").write_text(
        "import pandas as pd, statsmodels.formula.api as smf\ndf = pd.read_parquet('big.parquet')\n"
        f"df['a'] = df.a.clip(upper={cap})\nsmf.ols('y ~ x + a', df)"
    )
    result = auditor.audit("model.py", dag="digraph { a -> {x y} x -> y }", exposure="x", outcome="y", fit=False)
    assert (result.models[0].verdict, result.models[0].assumptions) == (verdict, ())
