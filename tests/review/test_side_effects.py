"""--fix makes an edit only if the script still runs and still shows the effect. Running it is the judge."""

import runpy
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

DAG = "digraph { x [role=exposure]; y [role=outcome]; a -> {x y}; x -> {m y}; m -> y; z -> y; g }"
HEADER = """\
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split
df = pd.read_csv("data.csv")
"""
OLS = "X = sm.add_constant(df[F])\nfit = sm.OLS(df.y, X).fit()\n"
LEARNER = "fit = LinearRegression()\nfit.fit(df[F], df.y)\n"
FORMULA = "fit = smf.ols(F, df).fit()\n"
BY_NAME = "effect = fit.params['x']"
# The list as it is, and as it should be.
ADD = "['x']", "['x', 'a']"
REMOVE_FIRST = "['m', 'x', 'a']", "['x', 'a']"
REMOVE_LAST = "['a', 'x', 'm']", "['a', 'x']"
ADD_TERM = "'y ~ x'", "'y ~ x + a'"
REMOVE_TERM = "'y ~ a + m + x'", "'y ~ a + x'"
KINDS_OF_A = {
    "numbers": lambda a: a,
    "gaps": lambda a: a.mask(a.index % 50 == 0),
    "infinite": lambda a: a.mask(a.index == 3, np.inf),
    "words": lambda a: a.map({0: "no", 1: "much"}),
    "flags": lambda a: a > 0,
}

CASES = [
    (ADD, OLS + BY_NAME, "numbers"),
    (ADD, OLS + "effect = fit.params.iloc[1]", "numbers"),
    (ADD, OLS + "effect = fit.params.iloc[-1]", "numbers"),
    (ADD, OLS + "b = fit.params.values\nk = -1\neffect = b[k]", "numbers"),
    (ADD, OLS + "effect = fit.params.iloc[len(F)]", "numbers"),
    (ADD, OLS + "_, effect = fit.params", "numbers"),
    (ADD, OLS + "*_, effect = fit.params.tolist()", "numbers"),
    (ADD, OLS + "effect = fit.params.tail(1).sum()", "numbers"),
    (ADD, OLS + "effect = fit.params @ [0, 1]", "numbers"),
    (ADD, OLS + "effect = fit.t_test([0, 1]).effect[0]", "numbers"),
    (ADD, OLS + "effect = fit.t_test('x = 0').effect[0]", "numbers"),
    (ADD, OLS + "effect = fit.conf_int().iloc[-1].mean()", "numbers"),
    (ADD, OLS + "effect = float(fit.summary().tables[1].data[-1][1])", "numbers"),
    (ADD, OLS + "effect = np.diff(fit.predict([[1, 0], [1, 1]]))[0]", "numbers"),
    (ADD, OLS + "effect = (fit.predict(X.assign(x=1)) - fit.predict(X.assign(x=0))).mean()", "numbers"),
    (ADD, OLS + "fit.summary(xname=['const', 'x'])\n" + BY_NAME, "numbers"),
    (ADD, OLS + "def last(model):\n    return model.params.iloc[-1]\neffect = last(fit)", "numbers"),
    (ADD, OLS + "fits = {'main': fit}\neffect = fits['main'].params.iloc[-1]", "numbers"),
    (ADD, OLS + "fits = []\nfits.append(fit)\nfor each in fits:\n    effect = each.params.iloc[-1]", "numbers"),
    (
        ADD,
        OLS + "other = sm.OLS(df.y, df[['z']]).fit()\nprint(other.params.iloc[-1], df.iloc[-1])\n" + BY_NAME,
        "numbers",
    ),
    (ADD, OLS + "print(fit.summary().tables[1], fit.params.round(2), f'{fit.rsquared:.2f}')\n" + BY_NAME, "numbers"),
    (ADD, OLS + "low, high = fit.conf_int().loc['x']\nNAME = 'x'\neffect = fit.params[NAME]", "numbers"),
    (ADD, OLS + "for name, value in fit.params.items():\n    print(f'{name}: {value:.2f}')\n" + BY_NAME, "numbers"),
    (ADD, OLS.replace("df[F]", "df[F], prepend=False") + "effect = fit.params.iloc[-2]", "numbers"),
    (
        ADD,
        "def run(names):\n    return sm.OLS(df.y, sm.add_constant(df[names])).fit()\neffect = run(F).params.iloc[-1]",
        "numbers",
    ),
    (ADD, OLS + BY_NAME, "gaps"),
    (ADD, OLS + BY_NAME, "infinite"),
    (ADD, OLS + BY_NAME, "words"),
    (REMOVE_LAST, "df[F] = df[F] - df[F].mean()\n" + OLS + "print(df['m'].mean())\n" + BY_NAME, "numbers"),
    (ADD, "df = df.dropna(subset=F)\n" + OLS + BY_NAME, "gaps"),
    (ADD, OLS.replace("X)", "X, missing='drop')") + BY_NAME, "gaps"),
    (ADD, "df = df[['x', 'y']]\n" + OLS + BY_NAME, "numbers"),
    (ADD, LEARNER + "effect = fit.coef_[0]", "flags"),
    (ADD, LEARNER + "effect = fit.coef_[0]", "gaps"),
    (ADD, LEARNER + "effect = fit.coef_[-1]", "numbers"),
    (ADD, LEARNER + "effect = pd.Series(fit.coef_, index=['x'])['x']", "numbers"),
    (
        ADD,
        "X, T, y, t = train_test_split(df[F], df.y, random_state=0)\nfit = LinearRegression().fit(X, y)\nprint(fit.score(T, t))\neffect = fit.coef_[0]",
        "numbers",
    ),
    (REMOVE_FIRST, LEARNER + "effect = fit.coef_[1]", "numbers"),
    (REMOVE_FIRST, LEARNER + "effect = fit.coef_[-2]", "numbers"),
    (REMOVE_FIRST, LEARNER + "effect = fit.coef_[F.index('x')]", "numbers"),
    (REMOVE_FIRST, LEARNER + "effect = dict(zip(F, fit.coef_))['x']", "numbers"),
    (REMOVE_FIRST, LEARNER + "effect = dict(zip(['one', 'x', 'two'], fit.coef_))['x']", "numbers"),
    (
        REMOVE_FIRST,
        LEARNER + "table = pd.DataFrame({'name': F, 'b': fit.coef_})\neffect = table.set_index('name').b['x']",
        "numbers",
    ),
    (REMOVE_FIRST, OLS + "effect = fit.params[F[1]]", "numbers"),
    (
        REMOVE_FIRST,
        OLS
        + "on, off = X.to_numpy(copy=True), X.to_numpy(copy=True)\non[:, 2] = 1\noff[:, 2] = 0\neffect = (fit.predict(on) - fit.predict(off)).mean()",
        "numbers",
    ),
    (REMOVE_LAST, OLS + "effect = fit.params.iloc[2]", "numbers"),
    (REMOVE_LAST, OLS + "print(fit.pvalues['m'])\n" + BY_NAME, "numbers"),
    (REMOVE_LAST, OLS + "print(fit.params.m)\n" + BY_NAME, "numbers"),
    (REMOVE_LAST, OLS + "print(X['m'].mean())\n" + BY_NAME, "numbers"),
    (REMOVE_LAST, OLS + "print(fit.params.drop('m'))\n" + BY_NAME, "numbers"),
    (REMOVE_LAST, OLS + "for name in ('x', 'm'):\n    print(fit.bse[name])\n" + BY_NAME, "numbers"),
    (REMOVE_LAST, OLS + "print(df['m'].mean(), 'm', fit.params[F])\n" + BY_NAME, "numbers"),
    (ADD_TERM, FORMULA + "effect = fit.params.iloc[1]", "numbers"),
    (ADD_TERM, FORMULA + "effect = fit.params.iloc[1]", "words"),
    (ADD_TERM, FORMULA + BY_NAME, "words"),
    (ADD_TERM, FORMULA + BY_NAME, "gaps"),
    (ADD_TERM, FORMULA + "df['p'] = fit.predict()\n" + BY_NAME, "gaps"),
    (ADD_TERM, FORMULA + "df['p'] = fit.predict()\n" + BY_NAME, "numbers"),
    (ADD_TERM, FORMULA.replace("fit()", "fit(cov_type='cluster', cov_kwds={'groups': df.g})") + BY_NAME, "gaps"),
    (ADD_TERM, FORMULA + "effect = fit.predict(pd.DataFrame({'x': [0, 1]})).diff()[1]", "numbers"),
    (
        ADD_TERM,
        FORMULA + "on = df.assign(x=1)\neffect = (fit.predict(on) - fit.predict(df.assign(x=0))).mean()",
        "numbers",
    ),
    (REMOVE_TERM, FORMULA + "effect = fit.params.iloc[3]", "numbers"),
    (REMOVE_TERM, FORMULA + "effect = fit.params.iloc[-1]", "numbers"),
    (REMOVE_TERM, FORMULA + "print(fit.f_test('m = x'))\n" + BY_NAME, "numbers"),
]


def shows_the_effect(code):
    """Whether the script runs, and its `effect` is the true total effect."""
    Path("trial.py").write_text(code)
    try:
        with warnings.catch_warnings(action="ignore"):
            return abs(runpy.run_path("trial.py")["effect"] - 3) < 0.15
    except Exception:
        return False


@pytest.mark.parametrize(("literals", "code", "kind"), CASES)
def test_an_edit_is_made_exactly_when_it_is_safe(tmp_path, monkeypatch, command, literals, code, kind):
    monkeypatch.chdir(tmp_path)
    random, rows = np.random.default_rng(0), 400
    table = pd.DataFrame({"a": random.integers(0, 2, rows), "z": random.normal(size=rows), "g": np.arange(rows) % 40})
    table["x"] = table.a + random.normal(size=rows)
    table["m"] = table.x + random.normal(size=rows) / 4
    table["y"] = 2 * table.x + table.m + 7 * table.a + random.normal(size=rows) / 4
    table.assign(a=KINDS_OF_A[kind](table.a)).to_csv("data.csv", index=False)
    Path("dag.dot").write_text(DAG)
    before, after = (f"{HEADER}F = {literal}\n{code}\n" for literal in literals)
    Path("model.py").write_text(before)
    done = command("model.py", "--dag", "dag.dot", "--fix", "--no-fit", "--no-report")
    if shows_the_effect(after):
        assert (done.status, Path("model.py").read_text()) == (0, after), done.err
    else:
        assert (done.status, Path("model.py").read_text()) == (1, before) and "by hand" in done.err


def test_a_module_that_reads_by_position_is_named(study, command):
    study.write("def show(fit):\n    print(fit.params.iloc[-1])", "helpers.py", header="")
    study.write("import helpers\nhelpers.show(smf.ols('wage ~ training + age + region + sex', df).fit())")
    done = command("model.py", "--dag", "dag.dot", "--fix", "--no-fit", "--no-report")
    assert "add tenure, by hand: helpers.py:2 reads a coefficient by its position." in done.err
