"""Steps on a table's shape, labels and groups: the refit gives what really running them does, and a slip fails."""

import pytest
from pytest import approx
from support.trial import Trial, errors_of, outcome_of

FIT = '\nfitted = smf.ols("y ~ x + a + c", df).fit()'
# Each makes a column `c` from the one that is put in.
STEPS = {
    "columns without gaps": 'df = df.assign(c=df.{0}, gaps=np.nan).dropna(axis=1).dropna()',
    "columns that vary": "df = df.assign(c=df.{0}, same=1)\ndf = df.loc[:, df.nunique() > 1]",
    "columns by their gaps": "df = df.assign(c=df.{0}, gaps=np.nan)\ndf = df.drop(columns=df.columns[df.isna().mean() > 0.5]).dropna()",
    "columns by their types": 'df = df.assign(c=df.{0}, word="w")\ndf = df[df.dtypes[df.dtypes != "str"].index]',
    "an index of values": 'df = df.set_index([df.{0}.rename("c"), "t"]).reset_index(level=0)',
    "a named axis": 'df = df.set_index("{0}").rename_axis("c").reset_index()',
    "new labels": 'df.index = df.{0}.rename("c")\ndf = df.reset_index()',
    "groups by level": 'df = df.set_index(["g", "t"])\ndf["c"] = df.groupby(level=0).{0}.transform("mean")',
    "several reductions": 'cells = df.groupby("g").agg({{"{0}": ["mean", "max"]}})\ncells.columns = ["c", "most"]\ndf = df.join(cells, on="g")',
    "a pivot": 'wide = df.pivot(index="g", columns="t", values="{0}").add_prefix("t")\ndf = df.merge(wide[["t3"]].rename(columns={{"t3": "c"}}).reset_index(), on="g")',
    "a melt": 'df = df.assign(u=df.{0}, v=df.{0} * 2).melt(["x", "y", "a"], ["u", "v"], value_name="c")',
    "codes in every column": 'df["c"] = df.{0}\ndf = df.mask(df == -99)',
    "one cell": 'df["c"] = df.{0}\ndf.loc[3, "c"] = 0.5',
    "a share of each group": 'df = df.assign(c=df.{0}).groupby("g").sample(frac=0.5, random_state=0)',
    "the first name that is there": 'df["c"] = df[next(name for name in ("absent", "{0}") if name in df.keys())]',
    "a default for an absent column": 'df["c"] = df.get("absent", df.{0})',
    "a variable by its name": 'values = df.{0}\ndf["c"] = globals()["values"] if "values" in globals() else df.y',
    "a moving mean": 'df["c"] = df.{0}.rolling(3, center=True).mean()',
    "a weighted spread": 'df["c"] = df.{0}.ewm(span=3).std()',
    "a window in a function of each group": 'df["c"] = df.groupby("w").{0}.transform(lambda values: values.expanding(2).max())',
    "a window in each group": 'df["c"] = df.groupby("w").{0}.rolling(2).sum().reset_index(level=0, drop=True)',
    "a part of a text": 'df["c"] = df.{0}.astype(str).str.extract(r"(\\d\\.[0-7])").astype(float)',
    "a named part of a text": 'df["c"] = df.{0}.astype(str).str.extract(r"(\\d)\\.(?P<tenths>\\d)")["tenths"].astype(int)',
    "a text split into columns": 'df[["c", "rest"]] = df.{0}.astype(str).str.split(".", expand=True)',
    "texts put together": 'df["c"] = (df.{0} > 0).astype(str).str.cat(df.w.astype(str), sep="_")',
    "a week": 'df["c"] = pd.to_datetime(df.{0} * 30, unit="D").dt.isocalendar().week.astype(int)',
    "an index of dates": 'df["c"] = pd.DatetimeIndex(pd.to_datetime(df.{0} * 30, unit="D")).month',
    "dates as labels": 'df = df.set_index(pd.to_datetime(df.{0} * 30, unit="D"))\ndf["c"] = df.index.month',
    "codes of levels": 'df["c"], levels = df.{0}.round().factorize()',
    "a function that adds to each group": 'df = df.groupby("w", group_keys=False).apply(lambda rows: rows.assign(c=rows.{0} / rows.{0}.std()))',
    "a function of each group's column": 'df["c"] = df.groupby("w", group_keys=False).{0}.apply(lambda values: values - values.median())',
    "a number for each group": 'df = df.join(df.groupby(["w", "g"]).apply(lambda rows: rows.{0}.max() - rows.{0}.mean()).rename("c"), on=["w", "g"])',
    "a record for each group": 'df = df.join(df.groupby("w").apply(lambda rows: pd.Series({{"c": rows.{0}.mean(), "n": len(rows)}})), on="w")',
    "rows turned into columns": 'df = pd.DataFrame(np.vstack([df.x, df.y, df.a, df.{0}]).T, columns=["x", "y", "a", "c"])',
    "an array of columns": 'df["c"] = np.array([df.y, df.{0}]).T[:, 1] + np.stack([df.b, df.y], axis=1)[:, 0]',
    "parts under keys": 'df = pd.concat({{"u": df[df.w > 2], "v": df[df.w <= 2]}}, names=["part"]).reset_index(level=0)\ndf["c"] = df.{0} * (df.part == "u")',
    "columns under keys": 'df = pd.concat([df.x, df.y, df.a, df.{0}], axis=1, keys=["x", "y", "a", "c"])',
    "a file in chunks": 'df = pd.concat(pd.read_csv("trial.csv", chunksize=50, converters={{"w": str}}))\ndf["c"] = df.{0} + (df.w == "1")',
    "an update of another column": 'df["c"] = df.{0}\ndf.update(df.y.rename("z").head(100))',
    "windows of several columns": 'df[["c", "d"]] = df[["{0}", "y"]].rolling(2).mean()',
    "a level dropped": 'df["c"] = df.groupby("w").{0}.ewm(alpha=0.5).mean().droplevel(0)',
    "a default for each key": 'from collections import defaultdict\nnames = defaultdict(list)\nnames["k"].append("{0}")\ndf["c"] = df[names["k"][0]]',
    "a function in a named aggregate": 'df = df.merge(df.groupby("t", as_index=False).agg(n=("y", "size"), c=("{0}", lambda values: (values > 0.5).mean())), on="t")',
    "a function in a dict of aggregates": 'df = df.join(df.assign(c=df.{0}).groupby("t").agg({{"c": lambda values: values[values > 0].sum()}}), on="t")',
    "a function as the aggregate": 'df["c"] = df.t.map(df.groupby("t").{0}.agg(lambda values: values.max() - values.min()))',
    "a transform by its name": 'df["c"] = df.groupby("g").{0}.transform("rank") + df.groupby("t").{0}.transform(np.mean)',
    "a count of letters": 'df["c"] = df.{0}.round(3).astype(str).str.removeprefix("-").str.count("1")',
    "a pool of threads": 'from concurrent.futures import ThreadPoolExecutor\nwith ThreadPoolExecutor() as pool:\n    (df["c"],) = pool.map(lambda name: df[name], ["{0}"])',
}  # fmt: skip


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Trial(tmp_path)


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_the_refit_is_the_scripts_own(trial, step):
    code = step.format("b") + FIT
    model, real = trial.model(code), trial.execute(code)["fitted"]
    assert outcome_of(model) == ("valid", [])
    assert (model.fit.as_written.coefficient, model.fit.as_written.n) == approx((real.params["x"], real.nobs))


@pytest.mark.parametrize("step", STEPS.values(), ids=STEPS)
def test_a_mediator_is_traced_through(trial, step):
    assert "mediator" in errors_of(trial.model(step.format("m") + FIT, fit=False))


SELECTIONS = {
    "a test of each group": 'df = df.groupby("g").filter(lambda rows: len(rows) > 2 and rows.{}.iloc[0] > 1)',
    "a test of some of a group's rows": 'df = df.groupby("g").filter(lambda rows: len(rows[rows.{} > 0]) % 2 == 1)',
    "the greatest of each group": 'df = df.loc[df.groupby(["g", "w"]).{}.idxmax()]',
    "a function of each group": 'df = df.groupby("g", group_keys=False).apply(lambda rows: rows[rows.{} > 0])',
}


@pytest.mark.parametrize("step", SELECTIONS.values(), ids=SELECTIONS)
def test_rows_that_groups_choose(trial, step):
    fit = '\nsmf.ols("y ~ x + a", df)'
    assert outcome_of(trial.model(step.format("b") + fit, fit=False)) == ("valid", [])
    assert outcome_of(trial.model(step.format("y") + fit, fit=False)) == ("invalid", ["selection"])


WITHIN_GROUPS = {
    "a mean for each row": 'df = df.groupby("g", group_keys=False).apply(lambda rows: rows.assign(c=rows.{}.mean()))',
    "a count of some rows": 'df = df.join(df.groupby("g").apply(lambda rows: len(rows[rows.{} > 0])).rename("c"), on="g")',
    "a count in a record": 'df = df.join(df.groupby("g").apply(lambda rows: pd.Series({{"c": len(rows[rows.{} > 0])}})), on="g")',
    "the first value": 'df["c"] = df.groupby("g").{}.transform(lambda values: values.iloc[0])',
    "a count in agg": 'df = df.join(df.groupby("g").agg(c=("{}", lambda values: len(values[values > 0]))), on="g")',
}


@pytest.mark.parametrize("step", WITHIN_GROUPS.values(), ids=WITHIN_GROUPS)
def test_a_statistic_of_each_group_does_the_harm_of_its_column(trial, step):
    assert outcome_of(trial.model(step.format("b") + FIT, fit=False)) == ("valid", [])
    assert outcome_of(trial.model(step.format("m") + FIT, fit=False)) == ("invalid", ["mediator"])


def test_a_confounder_that_each_group_centres_is_lost(trial):
    code = 'df = df.groupby("x", group_keys=False)[["x", "y", "a"]].apply(lambda rows: rows.assign(a=rows.a - rows.a.mean()))'
    assert trial.model(code + '\nsmf.ols("y ~ x + a", df)', fit=False).verdict == "invalid"


def test_constants_that_label_stacked_parts(trial):
    waves = 'df = pd.concat([df.assign({0}=0), df.assign({0}=1)])\nsmf.ols("y ~ x + a + t", df)'
    trial.table.drop(columns="t").to_csv(trial.path.with_name("trial.csv"), index=False)
    assert trial.model(waves.format("t"), fit=False).features == ("a", "t")
    assert trial.model(waves.format("a").replace(" + t", ""), fit=False).verdict == "invalid"
    by_outcome = "df = pd.concat([df[df.y > 3].assign(c=1), df[df.y <= 3].assign(c=0)])" + FIT
    assert trial.model(by_outcome, fit=False).verdict == "invalid"


def test_constants_that_label_parts_which_a_loop_stacks_one_by_one(trial):
    trial.table.drop(columns="t").to_csv(trial.path.with_name("trial.csv"), index=False)
    code = """
every = pd.DataFrame()
for wave in ["first", "second", "third"]:
    every = pd.concat([every, pd.read_csv("trial.csv").assign(t=wave)])
smf.ols("y ~ x + a + t", every)"""
    assert trial.model(code, fit=False).features == ("a", "t")
    assert trial.model(code.replace("t=wave", "t=1"), fit=False).features == ("a",)


def test_a_row_by_row_loop_costs_only_its_own_column(trial):
    loop = 'for i, row in df.iterrows():\n    df.loc[i, "{}"] = row.m + i\nsmf.ols("y ~ x + a", df)'
    assert [trial.model(loop.format(name), fit=False).verdict for name in "ca"] == ["valid", "unknown"]


def test_the_rows_with_each_groups_least_value_are_refitted(trial):
    code = 'df = df.loc[df.groupby(["w", "g"]).b.idxmin()]\nfitted = smf.ols("y ~ x + a", df).fit()'
    fit, real = trial.model(code).fit.as_written, trial.execute(code)["fitted"]
    assert (fit.coefficient, fit.n) == approx((real.params["x"], real.nobs))


@pytest.mark.parametrize(
    "step",
    [
        'df["a"] = df.a.rolling(3).mean()',
        'df["a"] = df.groupby("w").a.rolling(1).mean().to_numpy()',
        'df["a"] = df.a.astype(str).str.extract("(-?)")',
        'df.update(pd.DataFrame({"a": [0] * 240}))',
        'df = df[["x", "y"]].merge(df[["a"]], how="cross")',
        'df["a"] = np.vstack([df.a, df.b])[:, 0]',
    ],
)
def test_a_confounder_that_such_a_step_loses_does_not_pass(trial, step):
    assert not trial.model(step + '\nsmf.ols("y ~ x + a", df)', fit=False).passed


@pytest.mark.parametrize(
    ("inside", "after"),
    [
        ("if rows.y.mean() < 5: continue", ""),
        ("if rows.y.mean() < 5: break", ""),
        ("rows = rows.nlargest(9, 'y')", ""),
        ("rows['a'] = rows.a.mean()", ""),
        ("pass", "parts.append(df[df.y > 5])"),
        ("pass", "del parts[0]"),
        ("pass", "parts = parts[:2]"),
        ("pass", "parts += [df[df.y > 5]]"),
        ("pass", "parts[0]['a'] = 0"),
        ("pass", "for part in parts: part['a'] = 0"),
    ],
)
def test_groups_that_are_chosen_or_changed_do_not_pass(trial, inside, after):
    loop = f'parts = []\nfor key, rows in df.groupby("w"):\n    {inside}\n    parts.append(rows)\n{after}\n'
    assert not trial.model(loop + 'smf.ols("y ~ x + a", pd.concat(parts))', fit=False).passed
