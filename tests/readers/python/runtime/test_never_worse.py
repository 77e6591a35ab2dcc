"""`--run` keeps all that reading finds. A run is slow, so each script here makes several fits."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from pytest import approx
from support.study import HEADER
from support.trial import errors_of

import auditor

SOUND = "smf.ols(BASE, df).fit()"


def assert_numbers_are_the_scripts(models, fits):
    written = [(model.fit.as_written.coefficient, model.fit.as_written.n) for model in models]
    assert written == [approx((fit.params["training"], fit.nobs)) for fit in fits]


@pytest.mark.slow
def test_workers_and_loops_that_are_read_once(study):
    code = """
        from concurrent.futures import ThreadPoolExecutor
        from joblib import Parallel, delayed
        def fit(rows, more=""):
            return smf.ols(BASE + more, rows).fit()
        def draw(seed):
            return fit(df.sample(frac=1, replace=True, random_state=seed)).params.training
        Parallel(n_jobs=2)(delayed(draw)(seed) for seed in range(2))
        fits = []
        for more in ("", " + hours"):
            draws = [fit(df.sample(frac=1, replace=True), more) for _ in range(15)]
            fits.append(fit(df, more))
    """
    models = study.audit(code, run=True).models
    assert [model.verdict for model in models] == ["valid", "valid"]
    assert_numbers_are_the_scripts(models, study.execute()["fits"])


def test_a_table_from_a_database_is_followed_like_a_file(study, workers):
    with closing(sqlite3.connect("workers.db")) as database:
        workers.to_sql("workers", database, index=False)
    code = """
        import sqlite3
        df = pd.read_sql("select * from workers", sqlite3.connect(os.environ.get("DB", "workers.db"))).dropna()
        def fit(rows):
            X = pd.get_dummies(rows[["training", "age", "tenure", "region", "sex"]], drop_first=True, dtype=float)
            return sm.OLS(rows.wage, sm.add_constant(X)).fit()
        rich = fit(df[df.wage > 25])
        fits = [rich, fit(df), fit(df.sample(500, random_state=np.random.default_rng(1)))]
    """
    models = study.audit(code, run=True).models
    assert list(map(errors_of, models)) == [["selection"], [], []]
    assert_numbers_are_the_scripts(models, fits := study.execute()["fits"])
    assert models[0].fit.recommended.n == fits[1].nobs


def test_later_steps_go_on_from_a_table_that_replay_cannot_make(study):
    code = """
        spread = df.groupby("plant").age.apply(lambda ages: ages.max() - ages.min()).rename("spread").reset_index()
        fits = [smf.ols(BASE + " + spread", df.merge(spread, on="plant")).fit()]
    """
    models = study.audit(code, run=True).models
    assert list(map(errors_of, models)) == [[]]
    assert_numbers_are_the_scripts(models, study.execute()["fits"])


HIDDEN = {
    "return d.copy()": [],
    "return d.sort_values('age').reset_index(drop=True)": [],
    "return d.dropna()": [],
    "return d.assign(age=(d.age - 40) / 10, tenure=d.tenure.fillna(0), sex=d.sex == 'F')": [],
    "return d.assign(hours=d.skill)": [],
    "return d.assign(age=d.age // 20)": ["coarsened"],
    "return d.assign(tenure=d.tenure.fillna(d.wage))": ["unreadable"],
    "d['age'] = d.age + d.skill; return d": ["unreadable"],
    "return d.assign(wage=d.wage.where(d.wage > 25))": ["unreadable"],
    "return d[d.wage > 25]": ["unreadable"],
}


def test_a_step_out_of_sight_is_judged_by_what_it_did(study, tmp_path, monkeypatch):
    package = tmp_path / ".site"
    package.mkdir()
    (package / "lab.py").write_text("".join(f"def step{n}(d): {body}\n" for n, body in enumerate(HIDDEN)))
    monkeypatch.setenv("PYTHONPATH", str(package))
    monkeypatch.syspath_prepend(package)
    monkeypatch.delitem(sys.modules, "lab", raising=False)
    fits = "".join(f"fits.append(smf.ols(BASE, lab.step{n}(df.copy())).fit())\n" for n in range(len(HIDDEN)))
    models = study.audit(f"import lab\nfits = []\n{fits}", run=True).models
    assert dict(zip(HIDDEN, map(errors_of, models), strict=True)) == HIDDEN
    assert_numbers_are_the_scripts(models[:6], study.execute()["fits"][:6])
    assert "changes the values of tenure" in models[6].findings[0].message
    assert not any("--run" in finding.fix for model in models for finding in model.findings)


def test_the_fits_before_a_crash_keep_their_verdicts(study):
    result = study.audit('smf.ols(BASE + " + skill", df).fit()\nopen("absent/table.tex", "w")', run=True)
    assert [model.verdict for model in result.models] == ["invalid", "unknown"]
    assert "the script itself failed (FileNotFoundError)" in str(result) and "--run" not in str(result)


@pytest.mark.parametrize("is_exported", [False, True])
def test_a_notebook_runs_as_it_is_read(study, workers, is_exported):
    study.write("df = df[df.wage > 25]", "select_rows.py", header="")
    cells = [(1, HEADER), (2, "import google_colab\nprint(1)"), (4, f"%%time\n{SOUND}"), (3, "%run -i select_rows.py")]
    listed = [{"cell_type": "code", "execution_count": count, "source": code} for count, code in cells]
    Path("model.ipynb").write_text(json.dumps({"cells": listed}))
    study.write(
        f"get_ipython().system('exit 1')\nget_ipython().run_line_magic('run', '-i select_rows.py')\n"
        f"get_ipython().run_cell_magic('time', '', {SOUND!r})"
    )
    (model,) = auditor.audit("model.py" if is_exported else "model.ipynb", dag="dag.dot", run=True).models
    assert errors_of(model) == ["selection"]
    assert model.fit.as_written.n == len(workers.query("wage > 25").dropna(subset="tenure"))
