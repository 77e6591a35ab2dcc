"""Matching as people write it by hand. Each script is really run: the right ones give 2, and the wrong ones do not."""

import gc
import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import auditor
from auditor.data.made_up import MadeUpReplay

DAG = "digraph { t [role=exposure] y [role=outcome] age -> {t y} t -> dose -> y noise }"
HEADER = """\
import numpy as np, pandas as pd, statsmodels.formula.api as smf
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin
from sklearn.neighbors import BallTree, NearestNeighbors
df = pd.read_csv("data.csv")
df["ps"] = smf.logit("t ~ age", df).fit(disp=0).predict(df)
a, b = df[df.t == 1].copy(), df[df.t == 0].copy()
left, right, gaps, used = [], [], [], set()
"""
NEIGHBOURS = 'far, at = NearestNeighbors(n_neighbors=5).fit(b[["KEY"]]).kneighbors(a[["KEY"]])\n'
BY_LABELS = "\neffect = df.loc[left].y.mean() - df.loc[right].y.mean()"
ROWS = "for i, row in a.iterrows():\n    "
DISTANCE = ROWS + "d = (b.KEY - row.KEY).abs()\n    "
NOTED = "left.append(i); right.append(j)"
FORMS = {
    "labels": DISTANCE + "j = d.idxmin()\n    " + NOTED + BY_LABELS,
    "differences": DISTANCE + 'gaps.append(row.y - b.loc[d.idxmin(), "y"])\neffect = np.mean(gaps)',
    "a total": "total = n = 0\n"
    + DISTANCE
    + "if d.min() > 0.1:\n        continue\n    total += row.y - b.y.iloc[d.argmin()]\n    n += 1\neffect = total / n",
    "without replacement": ROWS
    + "if b.empty:\n        break\n    d = abs(b.KEY - row.KEY)\n    j = d.idxmin()\n"
    + f"    if d[j] <= 0.05:\n        {NOTED}\n        b = b.drop(j)\n"
    + 'effect = smf.ols("y ~ t", df.loc[left + right]).fit().params["t"]',
    "a set of those used": ROWS
    + "free = b[~b.index.isin(used)]\n    near = free[(free.KEY - row.KEY).abs() < 0.05]\n    if len(near) > 0:\n"
    + "        j = (near.KEY - row.KEY).abs().idxmin()\n        used.add(j)\n        left.extend([i, j])\n"
    + 'effect = smf.ols("y ~ t", df.loc[left]).fit().params["t"]',
    "a column of distances": ROWS
    + 'b["d"] = np.abs(b.KEY - row.KEY)\n    right.append(b.nsmallest(1, "d"))\n'
    + "effect = a.y.mean() - pd.concat(right).y.mean()",
    "rows": DISTANCE + "right.append(b.loc[d.idxmin()])\neffect = a.y.mean() - pd.DataFrame(right).y.mean()",
    "three neighbours": DISTANCE
    + 'gaps.append(row.y - b.loc[d.nsmallest(3).index, "y"].mean())\neffect = sum(gaps) / len(gaps)',
    "records": DISTANCE
    + 'gaps.append({"own": row.y, "other": b.y[d.idxmin()]})\npairs = pd.DataFrame(gaps)\n'
    + "effect = (pairs.own - pairs.other).mean()",
    "arrays": "p, q = a.KEY.values, b.KEY.values\nfor i in range(len(p)):\n    right.append(np.argmin((q - p[i]) ** 2))\n"
    + "effect = a.y.mean() - b.y.values[right].mean()",
    "apply": "def match(row):\n    return b.loc[(b.KEY - row.KEY).abs().idxmin()]\n"
    + "effect = a.y.mean() - a.apply(match, axis=1).y.mean()",
    "apply to a column": 'a["other"] = a.KEY.apply(lambda p: b.y[(b.KEY - p).abs().idxmin()])\n'
    + "effect = (a.y - a.other).mean()",
    "pairs of neighbours": NEIGHBOURS
    + "pairs = [(i, j[0]) for i, j in enumerate(at) if far[i][0] < 0.05]\n"
    + "effect = a.iloc[[p[0] for p in pairs]].y.mean() - b.iloc[[j for _, j in pairs]].y.mean()",
    "the first unused neighbour": NEIGHBOURS
    + "for i in range(len(a)):\n    for d, j in zip(far[i], at[i]):\n        if j not in used and d < 0.05:\n"
    + "            used.add(j); left.append(a.index[i]); right.append(b.index[j])\n            break"
    + BY_LABELS,
    "neighbours in each turn": 'nn = NearestNeighbors(n_neighbors=1).fit(b[["KEY"]].values)\n'
    + ROWS
    + "_, at = nn.kneighbors([[row.KEY]])\n    j = b.index[at[0][0]]\n    "
    + NOTED
    + BY_LABELS,
    "a table of labels": DISTANCE
    + 'gaps.append((i, d.idxmin()))\npairs = pd.DataFrame(gaps, columns=["own", "other"])\n'
    + 'effect = smf.ols("y ~ t", pd.concat([df.loc[pairs.own], df.loc[pairs.other]])).fit().params["t"]',
    "the best row of a shrinking pool": ROWS
    + 'b["d"] = abs(b.KEY - row.KEY)\n    best = b.loc[b.d.idxmin()]\n    if best["d"] <= 0.05:\n'
    + "        left.append(row); right.append(best)\n        b = b.drop(best.name)\n"
    + "m = pd.concat([pd.DataFrame(left), pd.DataFrame(right)])\neffect = m[m.t == 1].y.mean() - m[m.t == 0].y.mean()",
    "cells": DISTANCE + 'a.loc[i, "other"] = b.y[d.idxmin()]\neffect = (a.y - a.other).mean()',
    "cells within a caliper": DISTANCE
    + 'if d.min() < 0.05:\n        df.loc[i, "other"] = d.idxmin()\nm = df.dropna(subset=["other"])\n'
    + "effect = m.y.mean() - df.loc[m.other.astype(int)].y.mean()",
    "argsort": DISTANCE + "gaps.append(row.y - b.iloc[d.argsort()[:1]].y.values[0])\neffect = np.mean(gaps)",
    "joined to the treated": DISTANCE
    + 'right.append(d.idxmin())\neffect = smf.ols("y ~ t", df.loc[list(a.index) + right]).fit().params["t"]',
    "distances in each turn": "def match(row):\n"
    + '    return b.iloc[pairwise_distances(row[["KEY"]].values.reshape(1, -1), b[["KEY"]].values).argmin()]\n'
    + "effect = a.y.mean() - a.apply(match, axis=1).y.mean()",
    "a dict": "matches = {}\n"
    + DISTANCE
    + "matches[i] = d.idxmin()\nleft, right = list(matches.keys()), list(matches.values())"
    + BY_LABELS,
    "a tree": '_, at = cKDTree(b[["KEY"]]).query(a[["KEY"]])\neffect = a.y.mean() - b.y.iloc[at].mean()',
    "a ball tree": '_, at = BallTree(b[["KEY"]]).query(a[["KEY"]], k=1)\neffect = a.y.mean() - b.y.iloc[at[:, 0]].mean()',
    "cdist": 'at = cdist(a[["KEY"]], b[["KEY"]]).argmin(axis=1)\neffect = a.y.mean() - b.y.iloc[at].mean()',
    "rows of distances": 'D = pairwise_distances(a[["KEY"]], b[["KEY"]])\nright = [np.argmin(d) for d in D]\n'
    + "effect = a.y.mean() - b.y.iloc[right].mean()",
    "argmin in one call": 'at = pairwise_distances_argmin(a[["KEY"]], b[["KEY"]])\n'
    + "effect = a.y.mean() - b.y.iloc[at].mean()",
    "merge_asof": 'm = pd.merge_asof(a.sort_values("KEY"), b.sort_values("KEY"), on="KEY", direction="nearest")\n'
    + "effect = (m.y_x - m.y_y).mean()",
}
LABELS = FORMS["labels"].replace("KEY", "ps")
WRONG = {
    "the farthest": LABELS.replace("idxmin", "idxmax"),
    "no absolute value": LABELS.replace(".abs()", ""),
    "the match is ignored": LABELS.replace("df.loc[right]", "b"),
    "the row is its own match": LABELS.replace("(b.ps", "(df.ps"),
    "two different columns": LABELS.replace("row.ps", "row.noise"),
    "positions as labels": LABELS.replace("idxmin", "argmin"),
    "the first turn's match": "j = None\n" + LABELS.replace("j = d", "if j is None: j = d"),
    "pairs chosen by outcome": LABELS.replace(NOTED, f"if row.y > b.y[j] + 2.5: {NOTED}"),
    "all the treated against some matches": "b = b.head(200)\n"
    + FORMS["the first unused neighbour"].replace("KEY", "ps").replace("=5", "=1").replace("df.loc[left]", "a"),
    "all the treated against the matches within a caliper": DISTANCE.replace("KEY", "ps")
    + "if d.min() < 0.0005:\n        right.append(d.idxmin())\neffect = a.y.mean() - b.loc[right].y.mean()",
    "all the treated against the neighbours within a caliper": NEIGHBOURS.replace("KEY", "ps")
    + "effect = a.y.mean() - b.y.iloc[at[far[:, 0] < 0.0005, 0]].mean()",
    "the least differences": FORMS["differences"]
    .replace("KEY", "ps")
    .replace("effect = np.mean(gaps)", "gaps.sort()\neffect = np.mean(gaps[:20])"),
    "a dict that is overwritten": FORMS["a dict"]
    .replace("KEY", "ps")
    .replace("left, right =", "matches.update({i: b.index[0] for i in a.index})\nleft, right ="),
    "many neighbours": FORMS["three neighbours"].replace("KEY", "ps").replace("(3)", "(700)"),
    "positions in a shrinking pool": "pool = b.sort_values('ps')\nwhole = pool.copy()\n"
    + ROWS
    + "j = (pool.ps - row.ps).abs().argmin()\n    right.append(j)\n    pool = pool.drop(pool.index[j])\n"
    + "effect = a.y.mean() - whole.y.iloc[right].mean() ",
    "a pool that is used up": "b = b.head(len(a))\n" + LABELS.replace(NOTED, NOTED + "\n    b = b.drop(j)"),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    random, rows = np.random.default_rng(2), 1000
    table = pd.DataFrame({"age": random.uniform(-1.7, 1.7, rows), "noise": random.normal(size=rows)})
    table["t"] = (table.age + random.logistic(size=rows) > 1.8).astype(int)
    table["dose"] = table.t + 0.4 * random.normal(size=rows)
    table["y"] = 3 + 2 * table.dose + 3 * table.age + 0.1 * random.normal(size=rows)
    path = tmp_path_factory.mktemp("matching")
    table.to_csv(path / "data.csv", index=False)
    return path


@pytest.fixture
def audit(folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(code, fit=False):
        (folder / "model.py").write_text(HEADER + code)
        return auditor.audit("model.py", dag=DAG, fit=fit)

    return run


def is_right():
    return abs(runpy.run_path("model.py")["effect"] - 2) < 0.3


def findings(result):
    return [
        (model.line, each.message) for model in result.models for each in model.findings if each.severity == "error"
    ]


@pytest.mark.parametrize("code", FORMS.values(), ids=FORMS)
def test_matching_on_the_score_passes(audit, code):
    result = audit(code.replace("KEY", "ps"))
    assert findings(result) == [] and result.passed and is_right()


@pytest.mark.parametrize("key", ["noise", "y", "dose"])
@pytest.mark.parametrize("form", ["labels", "without replacement", "apply to a column", "records", "cdist"])
def test_matching_on_anything_else_does_not(audit, form, key):
    assert not audit(FORMS[form].replace("KEY", key)).passed and not is_right()


@pytest.mark.parametrize("code", WRONG.values(), ids=WRONG)
def test_a_wrong_match_does_not_pass(audit, code):
    assert not audit(code).passed and not is_right()


BY_AGE = FORMS["a set of those used"].replace("KEY", "age")
BEYOND_REPLAY = NEIGHBOURS.replace("KEY", "ps") + "effect = a.y.mean() - b.y.loc[at[:, 0]].mean()"


@pytest.mark.parametrize(
    ("code", "verdict"),
    [(LABELS, "valid"), (BY_AGE, "valid"), (WRONG["the farthest"], "unknown"), (BEYOND_REPLAY, "unknown")],
)
def test_a_regression_on_the_whole_study_gives_the_numbers(audit, code, verdict):
    model = audit(code, fit=True).models[0]
    data = pd.read_csv("data.csv")
    fitted = smf.ols("y ~ t * age" if "each arm" in model.fit.stand_in else "y ~ t + age", data).fit()
    treated = data[data.t == 1]
    real = (fitted.predict(treated) - fitted.predict(treated.assign(t=0))).mean()
    assert model.verdict == verdict and model.fit.proposed.estimate == pytest.approx(real)


def test_there_are_no_numbers_for_rows_in_doubt(audit):
    code = "import tidy\na = tidy.rows(a)\n" + BEYOND_REPLAY
    assert not any(model.fit for model in audit(code, fit=True).models if model.line > 10)


def test_a_fit_on_rows_matched_by_the_script_claims_no_coefficient_as_its_own(audit):
    code = 'b["noise"] = b.noise.round(1)\n' + NEIGHBOURS.replace("KEY", "noise")
    model = audit(code + 'print(smf.ols("y ~ t", pd.concat([a, b.iloc[at[:, 0]]])).fit().params)', fit=True).models[-1]
    assert model.verdict == "invalid" and model.fit.as_written.coefficient is None


def test_an_audit_leaves_none_of_its_tables_in_memory(audit):
    def replays():
        gc.collect()
        return sum(type(each) is MadeUpReplay for each in gc.get_objects())

    before = replays()
    has_passed = audit(LABELS).passed
    assert has_passed and replays() <= before
