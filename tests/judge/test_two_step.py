"""Estimates that a script puts together itself. Each is really run: the right ones give 2, and the wrong ones do not."""

import runpy
import textwrap
import warnings

import numpy as np
import pandas as pd
import pytest

import auditor

DAG = "digraph { t [role=exposure] y [role=outcome] {age site} -> {t y} z -> t -> y {t y} -> score }"
HEADER = """\
import numpy as np, pandas as pd, statsmodels.api as sm, statsmodels.formula.api as smf
from scipy.special import expit, logit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor, NearestNeighbors
df = pd.read_csv("data.csv")
"""
PS = 'model = smf.logit("t ~ age + site", df).fit(disp=0)\ndf["ps"] = model.predict(df)\n'
ARMS = "a, b = df[df.t == 1], df[df.t == 0]\n"
W = 'df["w"] = df.t / df.ps + (1 - df.t) / (1 - df.ps)\n'
WLS = 'effect = smf.wls("y ~ t", df, weights=df.w).fit().params["t"]'
M = 'm1, m0 = (smf.ols("y ~ age + site", df[df.t == arm]).fit() for arm in (1, 0))\n'
STRATA = 'df["s"] = pd.qcut(df.ps, {}, labels=False)\n'
RESIDUALS = 'ry, rt = (smf.ols(f"{name} ~ age + site", df).fit().resid for name in "yt")\n'
BY_LABELS = (
    PS
    + ARMS
    + '_, at = NearestNeighbors(n_neighbors=1).fit(b[["ps"]]).kneighbors(a[["ps"]])\neffect = a.y.mean() - df.loc[{}].y.mean()'
)

RIGHT = {
    "weights by rows": PS + 'df["w"] = df.apply(lambda r: 1 / r.ps if r.t == 1 else 1 / (1 - r.ps), axis=1)\n' + WLS,
    "weights by loc": PS + 'df.loc[df.t == 1, "w"] = 1 / df.ps\ndf.loc[df.t == 0, "w"] = 1 / (1 - df.ps)\n' + WLS,
    "weights for the unexposed": PS + 'df["w"] = np.where(df.t, (1 - df.ps) / df.ps, 1)\n' + WLS,
    "weights trimmed at a quantile": PS + W + 'df["w"] = df.w.clip(upper=df.w.quantile(0.995))\n' + WLS,
    "log odds turned back": PS + 'df["ps"] = expit(model.fittedvalues)\n' + W + WLS,
    "the first class, used as such": 'X = df[["age", "site"]]\nq = LogisticRegression().fit(X, df.t).predict_proba(X)[:, 0]\ndf["w"] = np.where(df.t, 1 / (1 - q), 1 / q)\n'
    + WLS,
    "an exposure in words": 'df["t"] = df.t.map({1: "drug", 0: "control"})\nX = df[["age", "site"]]\np = LogisticRegression().fit(X, df.t).predict_proba(X)[:, 1]\nw = np.where(df.t == "drug", 1 / p, 1 / (1 - p))\neffect = smf.wls("y ~ t", df, weights=w).fit().params.iloc[1]',
    "a numerator model": PS
    + 'top = smf.logit("t ~ 1", df).fit(disp=0).predict(df)\ndf["w"] = np.where(df.t, top / df.ps, (1 - top) / (1 - df.ps))\n'
    + WLS,
    "sums over the rows": PS + ARMS + "effect = ((a.y / a.ps).sum() - (b.y / (1 - b.ps)).sum()) / len(df)",
    "in percent, with an interval": PS
    + "psi = df.y * (df.t - df.ps) / df.ps / (1 - df.ps)\neffect = psi.mean()\nprint(round(100 * effect), effect - 1.96 * psi.std() / np.sqrt(len(df)))",
    "sums by group": PS
    + W
    + 'df["wy"] = df.w * df.y\nsums = df.groupby("t")[["wy", "w"]].sum()\nmeans = sums.wy / sums.w\neffect = means[1] - means[0]',
    "weighted means by apply": PS
    + W
    + 'means = df.groupby("t").apply(lambda g: np.average(g.y, weights=g.w))\neffect = means[1] - means[0]',
    "strata by pivot_table": PS
    + STRATA.format(10)
    + 'cells = df.pivot_table("y", index="s", columns="t")\neffect = (cells[1] - cells[0]).mean()',
    "a crude difference beside it": PS + W + ARMS + 'print("naive", a.y.mean() - b.y.mean())\n' + WLS,
    "balance beside it": PS
    + W
    + ARMS
    + "print(np.average(a.age, weights=a.w) - np.average(b.age, weights=b.w))\n"
    + WLS,
    "the log odds as a covariate": PS + 'effect = smf.ols("y ~ t + logit(ps)", df).fit().params["t"]',
    "a spline of the score": PS + 'effect = smf.ols("y ~ t + bs(ps, df=4)", df).fit().params["t"]',
    "strata in a loop": PS
    + STRATA.format(10)
    + "parts = []\nfor k in range(10):\n    g = df[df.s == k]\n    parts.append(g[g.t == 1].y.mean() - g[g.t == 0].y.mean())\neffect = np.mean(parts)",
    "strata by groupby": PS
    + STRATA.format(10)
    + 'parts = []\nfor _, g in df.groupby("s"):\n    parts.append(g[g.t == 1].y.mean() - g[g.t == 0].y.mean())\neffect = np.mean(parts)',
    "strata by apply": PS
    + STRATA.format(10)
    + 'effect = df.groupby("s").apply(lambda g: g.y[g.t == 1].mean() - g.y[g.t == 0].mean()).mean()',
    "matching by distances": PS
    + ARMS
    + "nearest = np.abs(a.ps.values[:, None] - b.ps.values[None, :]).argmin(axis=1)\neffect = (a.y.values - b.y.values[nearest]).mean()",
    "matching by labels": BY_LABELS.format("b.index.values[at.ravel()]"),
    "matching within a caliper": PS
    + ARMS
    + 'far, at = NearestNeighbors(n_neighbors=1).fit(b[["ps"]]).kneighbors(a[["ps"]])\nok = far[:, 0] < 0.01\neffect = a.y[ok].mean() - b.y.iloc[at[:, 0][ok]].mean()',
    "matching by a learner": PS
    + ARMS
    + 'effect = (a.y - KNeighborsRegressor(1).fit(b[["ps"]], b.y).predict(a[["ps"]])).mean()',
    "matching on the covariates": ARMS
    + 'at = NearestNeighbors(n_neighbors=1).fit(b[["age", "site"]]).kneighbors(a[["age", "site"]])[1]\neffect = smf.ols("y ~ t", pd.concat([a, b.iloc[at.ravel()]])).fit().params["t"]',
    "one arm's model for the other": ARMS + 'effect = (a.y - smf.ols("y ~ age + site", b).fit().predict(a)).mean()',
    "effects for each row": M + 'df["cate"] = m1.predict(df) - m0.predict(df)\neffect = df.describe().cate["mean"]',
    "doubly robust, with poor outcome models": PS
    + M.replace("age + site", "site")
    + "u, v = m1.predict(df), m0.predict(df)\neffect = (u - v + df.t * (df.y - u) / df.ps - (1 - df.t) * (df.y - v) / (1 - df.ps)).mean()",
    "doubly robust, with a poor score": PS.replace("age + site", "site")
    + M
    + "u, v = m1.predict(df), m0.predict(df)\neffect = (u - v + df.t * (df.y - u) / df.ps - (1 - df.t) * (df.y - v) / (1 - df.ps)).mean()",
    "an X-learner": PS
    + M
    + ARMS
    + 'df["d"] = np.where(df.t, df.y - m0.predict(df), m1.predict(df) - df.y)\nx1, x0 = (smf.ols("d ~ age + site", df[df.t == arm]).fit().predict(df) for arm in (1, 0))\neffect = (df.ps * x0 + (1 - df.ps) * x1).mean()',
    "each site's share as its score": 'df["ps"] = df.groupby("site").t.transform("mean")\n'
    + W
    + WLS.replace("~ t", "~ t + age"),
    "only the exposure's residuals": RESIDUALS + 'effect = smf.ols("y ~ rt", df).fit().params["rt"]',
    "residuals through polyfit": RESIDUALS + "effect = np.polyfit(rt, ry, 1)[0]",
    "two stages": 'df["hat"] = smf.ols("t ~ z + age", df).fit().fittedvalues\neffect = smf.ols("y ~ hat + age", df).fit().params["hat"]',
    "a control function": 'df["v"] = smf.ols("t ~ z + age", df).fit().resid\neffect = smf.ols("y ~ t + v + age", df).fit().params["t"]',
    "scores for a plot only": PS
    + 'df.groupby("t").ps.describe()\neffect = smf.ols("y ~ t + age + site", df).fit().params["t"]',
}
WRONG = {
    "scores never used": PS + ARMS + "effect = a.y.mean() - b.y.mean()",
    "means by arm": 'means = df.groupby("t").y.mean()\neffect = means.loc[1] - means.loc[0]',
    "a crude difference after a sound fit": 'print(smf.ols("y ~ t + age + site", df).fit().params["t"])\n'
    + ARMS
    + "effect = a.y.mean() - b.y.mean()",
    "a fit that no one looks at": 'check = smf.ols("y ~ t + age + site", df).fit()\n'
    + ARMS
    + "effect = a.y.mean() - b.y.mean()",
    "a slope by hand": 'check = smf.ols("y ~ t + age + site", df).fit()\neffect = np.cov(df.t, df.y)[0, 1] / df.t.var()',
    "weights not inverted, by apply": PS
    + 'df["w"] = np.where(df.t, df.ps, 1 - df.ps)\neffect = df.groupby("t").apply(lambda g: np.average(g.y, weights=g.w)).diff().iloc[1]',
    "scores at one age": PS + 'df["ps"] = model.predict(df.assign(age=0))\n' + W + WLS,
    "scores from unscaled columns": 'X = df[["age", "site"]]\ndf["ps"] = LogisticRegression().fit(X * 9, df.t).predict_proba(X)[:, 1]\n'
    + W
    + WLS,
    "one arm weighted": PS + 'df["w"] = np.where(df.t, 1 / df.ps, 1)\n' + WLS,
    "roots of the weights": PS + W + 'df["w"] = np.sqrt(df.w)\n' + WLS,
    "weights squared": PS + W + 'df["w"] = df.w**2\n' + WLS,
    "log odds as the score": PS + 'df["ps"] = model.fittedvalues.clip(0.1, 0.9)\n' + W + WLS,
    "the arms' own sizes": PS + ARMS + "effect = (a.y / a.ps).mean() - (b.y / (1 - b.ps)).mean()",
    "weights that ols ignores": PS + W + WLS.replace("wls", "ols"),
    "trimming and nothing more": PS + 'effect = smf.ols("y ~ t", df[df.ps.between(0.1, 0.9)]).fit().params["t"]',
    "two strata": PS + STRATA.format(2) + 'effect = smf.ols("y ~ t + C(s)", df).fit().params["t"]',
    "the farthest match": PS
    + ARMS
    + "at = np.abs(a.ps.values[:, None] - b.ps.values[None, :]).argmax(axis=1)\neffect = (a.y.values - b.y.values[at]).mean()",
    "each arm predicts its own rows": M + ARMS + "effect = m1.predict(a).mean() - m0.predict(b).mean()",
    "one arm's model lacks a confounder": ARMS
    + 'effect = (smf.ols("y ~ age + site", a).fit().predict(df) - smf.ols("y ~ site", b).fit().predict(df)).mean()',
    "standardised over different rows": ARMS
    + 'm = smf.ols("y ~ t + age + site", df).fit()\neffect = m.predict(a).mean() - m.predict(b).mean()',
    "only the outcome's residuals": RESIDUALS + 'effect = smf.ols("ry ~ t", df).fit().params["t"]',
    "a collider in the outcome's residuals": RESIDUALS
    + 'ry = smf.ols("y ~ age + site + score", df).fit().resid\neffect = (rt * ry).sum() / (rt * rt).sum()',
    "a second stage without its controls": 'df["hat"] = smf.ols("t ~ z + age", df).fit().fittedvalues\neffect = smf.ols("y ~ hat", df).fit().params["hat"]',
    "weighted means after a filter": PS
    + W
    + "df = df[df.y > 4]\n"
    + ARMS
    + "effect = np.average(a.y, weights=a.w) - np.average(b.y, weights=b.w)",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random, rows = np.random.default_rng(4), 6000
    table = pd.DataFrame(
        {"age": random.uniform(-1.7, 1.7, rows), "site": random.integers(0, 2, rows), "z": random.normal(size=rows)}
    )
    table["t"] = (1.2 * table.age + table.site + 0.8 * table.z + random.logistic(size=rows) > 0.9).astype(int)
    table["y"] = 3 + 2 * table.t + 2 * table.age + table.site + 0.5 * random.normal(size=rows)
    table["score"] = table.t + table.y + 0.5 * random.normal(size=rows)
    path = tmp_path_factory.mktemp("two_step")
    table.to_csv(path / "data.csv", index=False)
    return path


@pytest.fixture
def audit(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(code, header=HEADER, dag=DAG, **options):
        (folder / "model.py").write_text(header + textwrap.dedent(code))
        return auditor.audit("model.py", dag=dag, fit=False, **options)

    return run


def printed():
    with warnings.catch_warnings(action="ignore"):
        return runpy.run_path("model.py")["effect"]


def errors(result):
    return [each.message for model in result.models for each in model.findings if each.severity == "error"]


@pytest.mark.parametrize("code", RIGHT.values(), ids=RIGHT)
def test_a_right_estimate_passes(audit, code):
    result = audit(code)
    assert errors(result) == [] and result.passed
    assert printed() == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("code", WRONG.values(), ids=WRONG)
def test_a_wrong_estimate_fails_with_a_path(audit, code):
    result = audit(code)
    assert any(model.verdict == "invalid" and model.findings[0].path for model in result.models), errors(result)
    assert abs(printed() - 2) > 0.3


@pytest.mark.parametrize(("weights", "passes"), [(W, True), ('df["w"] = np.where(df.t, df.ps, 1 - df.ps)\n', False)])
def test_no_table_is_needed(audit, weights, passes):
    assert audit(PS + weights + WLS, HEADER.replace("data.csv", "absent.csv")).passed == passes


def test_scores_that_reach_no_estimate_do_not_pass(audit):
    (model,) = audit(PS + 'df.to_csv("scores.csv")').models
    assert model.verdict == "unknown" and "reach no estimate" in model.findings[0].message


def test_scores_that_go_out_of_sight_are_not_passed_over(audit):
    result = audit(PS + 'print(smf.ols("y ~ t + age + site", df).fit().params)\nimport matching\nmatching.effect(df)')
    assert [model.verdict for model in result.models] == ["unknown", "valid"]


def test_positions_that_are_taken_for_labels_are_not_passed_over(audit):
    code = BY_LABELS.format("at.ravel()") + '\nsmf.ols("y ~ t + age + site", df).fit()'
    assert [model.passed for model in audit(code).models] == [True, False]


@pytest.mark.parametrize(
    ("first", "second"), [("Lasso(0.05)", "LinearRegression()"), ("LinearRegression()", "Lasso(0.05)")]
)
def test_a_penalty_in_either_of_two_stages_does_not_pass(audit, first, second):
    code = f"""from sklearn.linear_model import Lasso
df["hat"] = {first}.fit(df[["z"]], df.t).predict(df[["z"]])
effect = {second}.fit(df[["hat"]], df.y).coef_[0]"""
    assert not audit(code).passed and abs(printed() - 2) > 0.3


def test_a_skip_on_the_estimate_covers_its_parts(audit):
    result = audit(PS + W + WLS.replace("df.w", "df.ps") + "  # audit: skip shown as a warning\n" + WLS)
    assert [model.verdict for model in result.models] == ["valid"]


@pytest.mark.parametrize(
    ("name", "passes"), [("weights by loc", True), ("two stages", True), ("one arm weighted", False)]
)
def test_a_run_gives_the_same_verdict(audit, name, passes):
    assert {model.verdict for model in audit((RIGHT | WRONG)[name], run=True).models} == {
        "valid" if passes else "invalid"
    }


@pytest.mark.parametrize(
    ("weights", "passes"), [("1 / p", True), ("p.mean() / p", True), ("p", False), ("1 / (1 - p)", False)]
)
def test_weights_for_selection_have_to_be_inverted(audit, weights, passes):
    dag = "digraph { t [role=exposure] y [role=outcome] site [role=selection] t -> y age -> {y site} }"
    code = f'p = smf.logit("site ~ age", df).fit().predict(df)\nsmf.wls("y ~ t + age", df, weights={weights}).fit()'
    assert audit(code, dag=dag).passed == passes


def test_a_loop_over_resamples_is_tried_for_its_first_turn_and_once_for_the_rest(audit, monkeypatch):
    from auditor.judge.two_step.probe import Probe

    trials, real = [], Probe.is_unbiased
    monkeypatch.setattr(Probe, "is_unbiased", lambda *args: trials.append(1) or real(*args))
    body = textwrap.indent("df = whole.sample(frac=1, replace=True, random_state=seed)\n" + PS + W + WLS, "    ")
    assert audit(f"whole = df\nfor seed in range(2000):\n{body}").passed and len(trials) == 2


@pytest.mark.parametrize(
    "code",
    [
        'm = smf.ols("y ~ t + age + site", df).fit()\na = b = df\na["t"] = 1\nb["t"] = 0\neffect = (m.predict(a) - m.predict(b)).mean()',
        'df["t"] = df.t.shift()\neffect = smf.ols("y ~ t + age + site", df).fit().params["t"]',
        'df["y"] = df.y.shift()\neffect = smf.ols("y ~ t + age + site", df).fit().params["t"]',
    ],
)
def test_an_estimate_that_cannot_see_the_effect_does_not_pass(audit, code):
    assert not audit(code).passed and abs(printed()) < 0.3
