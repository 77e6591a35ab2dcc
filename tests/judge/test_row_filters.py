"""Steps that lose, repeat or collapse rows. Each script is really run, on data whose true effect is known."""

import runpy
import sqlite3
import subprocess
import sys
import textwrap
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.data import chunks

EFFECT = 2
DAG = """digraph {
  treat [role=exposure]  y [role=outcome]
  {age site} -> {treat y}  treat -> y  hours -> y
  {treat y} -> score -> {rating amount renewed}
}"""
HEADER = """\
import sqlite3
import numpy as np, pandas as pd, statsmodels.formula.api as smf
df, FORMULA = pd.read_csv("people.csv"), "y ~ treat + age + site"
"""
FIT = "\nfit = smf.ols(FORMULA, df).fit()\n"


@pytest.fixture(scope="module")
def tables():
    random, rows = np.random.default_rng(3), 3000
    people = pd.DataFrame({"id": np.arange(rows), "age": random.integers(20, 70, rows)})
    people["site"], people["clinic"] = random.choice(["a", "b", "c"], rows), random.integers(0, 40, rows)
    common = (people.age - 45) / 15 + (people.site == "a")
    people["treat"] = (common + random.logistic(size=rows) > 0).astype(int)
    hours = random.normal(size=rows)
    people["y"] = (20 + EFFECT * people.treat + common + hours + random.normal(0, 3, rows)).round(3)
    people["hours"] = np.where(random.random(rows) < 0.1, np.nan, hours)
    people["score"] = people.y + 3 * people.treat + random.normal(size=rows)
    people["renewed"] = (people.score > people.score.median()).astype(int)
    people["rating"] = np.where(people.renewed, random.integers(1, 6, rows), np.nan)
    orders = people.loc[people.index.repeat(1 + 9 * people.renewed), ["id"]].assign(amount=5.0)
    return {
        "people": people,
        "ratings": people[["id", "rating"]].dropna(),
        "orders": orders,
        "ages": people[["id", "age"]].assign(nickname="x").sample(frac=0.9, random_state=0),
        "sites": pd.DataFrame({"site": ["a", "b", "z"], "manager": ["P", "Q", "R"]}),
    }


@pytest.fixture
def script(tmp_path, monkeypatch, tables):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("study.db")) as connection:
        for name, table in tables.items():
            table.to_csv(f"{name}.csv", index=False)
            table.to_sql(name, connection, index=False)
        connection.execute("create view high as select * from people where y > 21")
    tables["people"].to_parquet("people.parquet")
    tables["people"].to_json("people.json")
    tables["people"].to_pickle("people.pkl")

    def audit(code, **options):
        code = textwrap.dedent(code)
        (tmp_path / "model.py").write_text(HEADER + code + ("" if "fit =" in code else FIT))
        (model,) = auditor.audit("model.py", dag=DAG, **options).models
        return model

    return audit


def printed():
    return runpy.run_path("model.py")["fit"].params["treat"]


def errors(model):
    return {(finding.code, *finding.variables) for finding in model.findings if finding.severity == "error"}


def query(text):
    return f'df = pd.read_sql("""{text}""", sqlite3.connect("study.db"))'


BARE = 'df = df[["id", "age", "site", "treat", "y"]]\n'
RATINGS, ORDERS = 'pd.read_csv("ratings.csv")', 'pd.read_csv("orders.csv")'
CELLS = 'df.groupby(["clinic", "renewed", "treat", "age", "site"], as_index=False)'

BIASED = {
    "dropna": ("df = df.dropna()", "rating"),
    "dropna after read_json": ('df = pd.read_json("people.json").dropna()', "rating"),
    "a subset": ('df = df.dropna(subset=["rating", "age"])', "rating"),
    "a threshold of values": ('df = df.drop(columns="hours").dropna(thresh=9)', "rating"),
    "a mask of gaps": ("df = df[df.rating.notna()]", "rating"),
    "a mask of whole rows": ("df = df[~df.isna().any(axis=1)]", "rating"),
    "dummies, then dropna": ('df = pd.get_dummies(df, columns=["clinic"]).dropna()', "rating"),
    "an inner merge": (f'{BARE}df = df.merge({RATINGS}, on="id")', "rating"),
    "the outcome on the right": (f'{BARE}df = pd.merge({RATINGS}, df, "left", "id")', "rating"),
    "a left merge, then dropna": (f'{BARE}df = df.merge({RATINGS}, how="left").dropna()', "rating"),
    "a join": (f'{BARE}df = df.set_index("id").join({RATINGS}.set_index("id"), how="inner")', "rating"),
    "an indicator": (
        f'{BARE}df = df.merge({RATINGS}, how="left", indicator=True).query("_merge == \'both\'")',
        "rating",
    ),
    "keys from another table": (f"df = df[df.id.isin({RATINGS}.id)]", "rating"),
    "a merge that repeats": (f'df = df.merge({ORDERS}, on="id", how="left")', "amount"),
    "counts from another table": (f'{BARE}df = df.merge({RATINGS}.groupby("id", as_index=False).size())', "rating"),
    "the first rows of each group": ('df = df.groupby(["renewed", "treat", "site"]).head(100)', "renewed"),
    "a mask of duplicates": ('df = df[~df.duplicated(["renewed", "treat", "site", "age"])]', "renewed"),
    "a part stacked on again": ("df = pd.concat([df, *(df[df.renewed == 1] for _ in range(9))])", "renewed"),
    "coarse duplicates": (
        'df["y"] = df.y // 8 * 8\ndf = df[["y", "treat", "site"]].drop_duplicates()\nFORMULA = "y ~ treat + site"',
        "y",
    ),
    "a filter while loading": (
        'df = pd.read_parquet("people.parquet", filters=[("y", ">", 21), ("age", "!=", 30)])',
        "y",
    ),
    "a branch that is taken": ("if df.rating.isna().any():\n    df = df.dropna()", "rating"),
}


@pytest.mark.parametrize(("code", "culprit"), BIASED.values(), ids=BIASED)
def test_a_step_that_biases_fails_and_the_recommended_model_does_without_it(script, code, culprit):
    model = script(code)
    assert abs(printed() - EFFECT) > 0.6
    assert (model.verdict, ("selection", culprit) in errors(model)) == ("invalid", True)
    assert model.fit.as_written.coefficient == pytest.approx(printed())
    assert model.fit.recommended.estimate == pytest.approx(EFFECT, abs=0.35)


SOUND = {
    "gaps in a cause of the outcome": 'df = df.drop(columns="rating").dropna()',
    "gaps in a confounder": 'df = df.drop(columns="age").merge(pd.read_csv("ages.csv"), how="left").dropna(subset="age")',
    "no gaps in a collider": 'df = df.dropna(subset=["score"])',
    "wholly empty rows": 'df = df.dropna(how="all")',
    "a lookup that lacks some people": 'df = df.drop(columns="age").merge(pd.read_csv("ages.csv"), on="id")',
    "a lookup that lacks a site": 'df = df.merge(pd.read_csv("sites.csv"), on="site")',
    "a left merge": f'{BARE}df = df.merge({RATINGS}, on="id", how="left")',
    "an inner merge that keeps each row": f'df = df.merge({ORDERS}.groupby("id", as_index=False).sum(), on="id")',
    "repeats that are dropped again": f'df = df.merge({ORDERS}, on="id").drop_duplicates("id")',
    "repeats that are summed up": f"""
        df = df.merge({ORDERS}, on="id").groupby(["id", "treat", "age", "site"], as_index=False).y.mean()
    """,
    "means by a collider beside the rows": 'df = df.merge(df.groupby("renewed", as_index=False).hours.mean(), on="renewed")',
    "a merge with a part of itself": 'df = df.merge(df.loc[df.age > 30, ["id", "score"]], on="id")',
    "copies of some records": "df = pd.concat([df, df.head(300)]).drop_duplicates()",
    "copies with no identifier": 'df = pd.concat([df, df.head(300)])[["y", "treat", "age", "site"]].drop_duplicates()',
    "repeats that are masked again": f'df = df.merge({ORDERS}, on="id")\ndf = df[~df.duplicated("id")]',
    "a code for gaps that no row has": 'df = pd.read_csv("people.csv", na_values={"y": [-999]})',
    "a branch on a type": 'if df.age.dtype == "object":\n    df["age"] = df.score',
    "parts stacked again": "df = pd.concat([df[df.y > 20], df[df.y <= 20]])",
    "a sanity filter": "df = df[(df.y > -100) & (df.clinic >= 0)]",
    "a code that no row has": "df = df.replace(-999, np.nan)",
    "a mask that blanks nothing": 'df.loc[df.y < -100, "y"] = np.nan',
    "cells weighted by their counts": f"""
        cells = {CELLS}.agg(y=("y", "mean"), n=("y", "size"))
        fit = smf.wls(FORMULA, cells, weights=cells.n).fit()
    """,
    "a branch that is not taken": "if df.y.isna().sum() > 0:\n    df = df[df.y > 20]",
    "a branch that fills": 'if df.hours.isna().any():\n    df["hours"] = df.hours.fillna(0)\n    FORMULA += " + hours"',
}


@pytest.mark.parametrize("code", SOUND.values(), ids=SOUND)
def test_a_step_that_does_no_harm_passes(script, code):
    model = script(code)
    assert printed() == pytest.approx(EFFECT, abs=0.35)
    assert (model.verdict, model.assumptions) == ("valid", ()), model.findings
    assert model.fit.as_written.coefficient == pytest.approx(printed())


def test_means_by_a_collider(script):
    model = script('df = df.groupby(["renewed", "treat", "age", "site"]).y.mean().reset_index()')
    assert printed() < EFFECT - 0.6
    assert (errors(model), model.filters) == ({("selection", "renewed")}, ())
    assert model.fit.recommended.estimate == pytest.approx(EFFECT, abs=0.35)


@pytest.mark.parametrize(
    "code",
    [
        f'{BARE}df = pd.concat([df.set_index("id"), {RATINGS}.set_index("id")], axis=1, join="inner")',
        """
        cells = df.groupby(["rating", "treat", "site", "age"], as_index=False).agg(y=("y", "mean"), n=("y", "size"))
        fit = smf.wls(FORMULA, cells, weights=cells.n).fit()
        """,
    ],
)
def test_rows_that_lack_a_label_or_a_key(script, code):
    assert errors(script(code)) == {("selection", "rating")}
    assert printed() < EFFECT - 1


def test_counts_do_not_undo_an_aggregation_that_averages_the_exposure(script):
    model = script("""
        cells = df.groupby(["renewed", "age", "site"], as_index=False).agg(y=("y", "mean"), treat=("treat", "mean"), n=("y", "size"))
        fit = smf.wls(FORMULA, cells, weights=cells.n).fit()
    """)
    assert abs(printed() - EFFECT) > 1
    assert ("selection", "renewed") in errors(model)


def test_numbers_that_a_conversion_blanks(script, tables):
    people = tables["people"]
    people.assign(y=(people.y * 45).map("{:,.0f}".format)).to_csv("people.csv", index=False)
    assert errors(script('df["y"] = pd.to_numeric(df.y, errors="coerce")')) == {("selection", "y")}
    assert printed() / 45 < EFFECT - 0.6
    people.assign(y=people.y.astype(str).where(people.id % 9 > 0, "refused")).to_csv("people.csv", index=False)
    assert script('df["y"] = pd.to_numeric(df.y, errors="coerce")').verdict == "valid"


def test_gaps_where_the_outcome_has_them_too_select_nothing(script, tables):
    people = tables["people"].drop(columns="rating")
    people.loc[::7, ["y", "score"]] = np.nan
    people.to_csv("people.csv", index=False)
    assert script("df = df.dropna()").verdict == script("df = df[df.y > -100]").verdict == "valid"


def test_gaps_in_a_column_that_the_dag_lacks(script, tables):
    tables["people"].rename(columns={"rating": "stars"}).to_csv("people.csv", index=False)
    assert errors(script("df = df.dropna()")) == {("undeclared-feature", "stars")}


@pytest.mark.parametrize(
    "code",
    [
        "df = df.dropna()",
        f"df = df[['id', 'y', 'treat', 'age', 'site']].merge({RATINGS}, on='id')",
        "df['y'] = np.log(df.y - 20)",
        "df['age'] = df.age.sort_values().values",
        "import statsmodels.api as sm; df = pd.get_dummies(df[['y', 'treat', 'age', 'site']], columns=['site']); "
        "fit = sm.OLS(df.y.sort_values().values, df.drop(columns='y'))",
    ],
)
def test_without_a_table_the_step_is_named_as_unchecked(script, code):
    assert not script(code).passed
    model = script(f'df = pd.read_pickle("people.pkl")\n{code}')
    assert model.verdict == "valid"
    assert {each.split(",")[0] for each in model.assumptions if "misplace no row" in each} == {"On line 5"}


def test_without_a_table_a_branch_passes_only_if_both_ways_do(script):
    start = 'df = pd.read_pickle("people.pkl")\nif df.age.isna().any():\n    '
    assert script(start + 'df["age"] = df.age.fillna(df.age.median())').verdict == "valid"
    assert script(start + 'df = df.dropna(subset="age")').verdict == "valid"
    assert errors(script(start + "df = df[df.y > 20]")) == {("selection", "y")}
    assert not script(start + 'df["age"] = df.hours').passed
    assert not script(start + 'df = df[df.site == "a"]\nFORMULA = "y ~ treat + age"').passed


@pytest.mark.parametrize(
    ("code", "verdict"), [("df[df.y > -100].dropna(subset='score')", "valid"), ("df.dropna()", "invalid")]
)
def test_a_large_table_is_checked_a_chunk_at_a_time(script, monkeypatch, code, verdict):
    monkeypatch.setattr(chunks, "MAX_CELLS_AT_ONCE", 1000)
    monkeypatch.setattr(chunks, "_CELLS_IN_A_CHUNK", 1000)
    monkeypatch.setattr(pd, "read_parquet", None)
    assert script(f'df = pd.read_parquet("people.parquet")\ndf = {code}', fit=False).verdict == verdict


def test_steps_that_cannot_matter_load_no_table(script):
    script(
        "if df.empty:\n    raise ValueError\ndf = df[df.hours > 0].dropna(subset=['y', 'hours']).drop_duplicates('id')"
    )
    code = (
        f"import sys, auditor; print(auditor.audit('model.py', dag={DAG!r}, fit=False).passed, 'pandas' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "True False\n"


def test_a_control_under_a_declared_name_hides_no_other_column(script, tables):
    tables["people"].rename(columns={"age": "q1", "score": "q2"}).to_csv("people.csv", index=False)
    assert script('df["age"] = df.q1 * 12').verdict == "valid"
    assert errors(script('df["age"] = df.q1 + 10 * df.q2')) == {
        ("undeclared-feature", "q1"),
        ("undeclared-feature", "q2"),
    }
    assert abs(printed() - EFFECT) > 1
    assert script('df = df.rename(columns={"q1": "age"})\ndf["age"] = df.age.clip(upper=22)').verdict == "invalid"


BIASED_QUERIES = {
    "select p.* from people p left join ratings r on p.id = r.id where r.id is not null": "rating",
    "select * from high": "y",
    "select * from people where age > 20 and Y > 21": "y",
    "select * from people where rating is not null": "rating",
    "select p.* from people p join ratings r on p.id = r.id": "rating",
    "select p.* from people p, ratings r where r.id = p.id": "rating",
    "select y, treat, age, site from people left join orders using (id)": "amount",
    "select * from people where id in (select id from ratings)": "rating",
    "select * from people where id in (select id from people where score > 23)": "score",
    "with best as (select * from people order by score desc limit 1500) select * from best": "score",
    "select avg(y) as y, treat, age, site from people group by renewed, treat, 3, site": "renewed",
    "select avg(y) y, treat, age, site from people group by id, treat, age, site having max(score) > 23": "score",
    "select * from people where cast(y as text) like '1%'": "y",
    "select * from people where renewed = 0 union all select * from people where renewed = 0 and age > 50": "renewed",
}


@pytest.mark.parametrize(("text", "culprit"), BIASED_QUERIES.items())
def test_a_query_that_selects(script, text, culprit):
    assert errors(script(query(text))) == {("selection", culprit)}
    assert printed() < EFFECT - 0.25


@pytest.mark.parametrize(
    "text",
    [
        "people",
        "SELECT * FROM people WHERE age BETWEEN 25 AND 65 AND site IN ('a', 'b') AND y IS NOT NULL; -- adults",
        "select * from people where y > -100",
        "select y, treat, a.age, site from people p inner join ages a on a.id = p.id",
        "select distinct id, y, treat, age / 10.0 as age, lower(trim(coalesce(site, 'a'))) as site from people order by y",
        "select y, case when treat = 1 then 1 else 0 end as treat, age, site from people limit 2500",
    ],
)
def test_a_query_that_does_no_harm(script, text):
    model = script(query(text))
    assert (model.verdict, model.assumptions) == ("valid", ()), model.findings
    if text != "people":
        assert printed() == pytest.approx(EFFECT, abs=0.35)


@pytest.mark.parametrize("column", ["score", "age / 40", "age + score"])
def test_a_column_that_a_query_computes(script, column):
    assert script(query(f"select y, treat, site, {column} as age from people")).verdict == "invalid"


def test_the_levels_of_a_querys_column_are_known(script):
    model = script(f"""
        import statsmodels.api as sm
        {query("select * from people where age > 25")}
        df["site"] = df.site.str.strip()
        X = pd.get_dummies(df[["treat", "site", "age"]], drop_first=True, dtype=float).to_numpy()
        fit = sm.OLS(df.y, sm.add_constant(X)).fit()
    """)
    assert (model.verdict, model.features) == ("valid", ("age", "site"))


def test_a_query_on_a_database_out_of_reach(script, tables):
    elsewhere = 'df = pd.read_sql("{}", None)'
    assert errors(script(elsewhere.format("select * from t where y > %(low)s"))) == {("selection", "y")}
    assert len(script(elsewhere.format("select * from t join u on t.id = u.id")).assumptions) == 1
    assert errors(script(elsewhere.format("select from where ("))) == {("unreadable",)}
    assert errors(script('import duckdb\ndf = duckdb.sql("select * from df where y > 21").df()')) == {
        ("selection", "y")
    }
    # The result has only rows that pass, which does not show that no row failed.
    result = tables["people"].query("y > 21")
    assert errors(script(elsewhere.format("select * from t where y > 21"), data=result)) == {("selection", "y")}
    model = script(elsewhere.format("select y, treat, years as age, site from t"), data=tables["people"])
    assert (model.verdict, model.fit.n) == ("valid", 3000)
