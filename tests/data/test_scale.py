"""A table read in chunks, here or on a cluster, gives the figures of the same table in memory."""

import os
import subprocess
import sys

import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from pytest import approx
from support.tables import DAG, table

import auditor
from auditor.data import chunks

pytestmark = pytest.mark.slow


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "MAX_CELLS_AT_ONCE", 0)
    monkeypatch.setattr(chunks, "_CELLS_IN_A_CHUNK", 1)


@pytest.fixture
def never_whole(monkeypatch, small_chunks):
    monkeypatch.setattr(pd, "read_parquet", lambda *_, **__: pytest.fail("the whole table was loaded"))


def awkward(**options):
    """Sorted, so that no chunk has every level, and with one chunk that has no complete row."""
    df = table(5000, **options).sort_values(["g", "x"], ignore_index=True)
    df.loc[990:2010, "b"] = np.nan
    return df


def figures(result):
    fit = result.to_dict()["models"][0]["fit"]
    return dict(leaves(fit | {"source": None}))


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        yield path, value
        return
    for key, part in value.items() if isinstance(value, dict) else enumerate(value):
        if part is not None and not isinstance(part, str) and key != "dag_tests":
            yield from leaves(part, (*path, key))


@pytest.mark.parametrize(
    ("kind", "formula", "options"),
    [
        ({}, "y ~ x * a + m + g", {"cluster": "site"}),
        ({"exposure": "number"}, "y ~ np.log(x) + I(a**2) + c", {"weights": "w"}),
        ({"outcome": "binary"}, "y ~ x + z", {}),
        ({"outcome": "binary"}, "I(1 - y) ~ x * a", {"measure": "odds-ratio", "estimand": "att"}),
        ({}, "y ~ x + a + m", {"by": "g"}),
        ({"exposure": "levels"}, "y ~ C(x) + a", {}),
        ({"exposure": "number", "levels": 300}, "y ~ x + a", {}),
    ],
)
def test_parquet_in_chunks(tmp_path, never_whole, kind, formula, options):
    df = awkward(**kind)
    df.to_parquet(tmp_path / "data.parquet")
    streamed, whole = (
        auditor.audit(formula, dag=DAG, data=data, **options) for data in (tmp_path / "data.parquet", df)
    )
    assert figures(streamed) == approx(figures(whole), rel=1e-5)
    assert [each.p for each in streamed.models[0].fit.dag_tests.tests] == approx(
        [each.p for each in whole.models[0].fit.dag_tests.tests]
    )


SCRIPT = 'import pandas as pd, statsmodels.formula.api as smf\ndf = pd.read_parquet("data.parquet")\n{}\nfit = smf.ols("y ~ x + a + g", df).fit()'


@pytest.mark.parametrize(
    "steps",
    [
        'df = df[df.z > -1].dropna().reset_index(drop=True)\ndf["a"] = df.a.clip(-2, 2)',
        'df["a"] = df.a - df.a.mean() * df.a**2',
        "df = df.head(3000)",
        'df["a"] = df.a.rank()',
        "df = df[df.z > df.z.median()]",
    ],
)
def test_a_script_on_a_large_table_keeps_its_meaning(study, small_chunks, steps):
    awkward().to_parquet("data.parquet")
    study.write(SCRIPT.format(steps), header="")
    written, real = auditor.audit("model.py", dag=DAG).models[0].fit.as_written, study.execute()["fit"]
    assert (written.coefficient, written.n) == approx((real.params.x, real.nobs))


@pytest.mark.parametrize("errors", ['"HC3"', '"cluster", cov_kwds={"groups": df.site}'])
def test_the_scripts_own_interval_needs_no_more_memory(study, small_chunks, monkeypatch, errors):
    awkward().dropna().to_parquet("data.parquet")
    study.write(SCRIPT.format("").replace(".fit()", f".fit(cov_type={errors})"), header="")
    real = study.execute()["fit"]
    monkeypatch.setattr(pd, "read_parquet", lambda *_, **__: pytest.fail("the whole table was loaded"))
    assert auditor.audit("model.py", dag=DAG).models[0].fit.as_written.ci == approx(list(real.conf_int().loc["x"]))


def test_a_dask_frame():
    df = awkward(outcome="binary")
    spread = dask.dataframe.from_pandas(df, npartitions=5)
    assert figures(auditor.audit(["m"], dag=DAG, data=spread)) == approx(
        figures(auditor.audit(["m"], dag=DAG, data=df)), rel=1e-5
    )
    with pytest.raises(auditor.AuditError, match="all the rows in memory"):
        auditor.audit("y ~ x + bs(a, df=4)", dag=DAG, data=spread)


@pytest.mark.parametrize("kills_a_worker", [False, True])
def test_a_cluster_of_two_workers(tmp_path, monkeypatch, kills_a_worker):
    df = awkward(outcome="binary")
    dask.dataframe.from_pandas(df, npartitions=4).to_parquet(tmp_path / "data")
    expected = figures(auditor.audit(["a", "b", "g"], dag=DAG, data=df))
    passes, total = [], chunks.DaskChunks.total
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:

        def counted(*arguments):
            passes.append(None)
            if kills_a_worker and len(passes) == 4:
                os.kill(cluster.workers[0].pid, 9)
            return total(*arguments)

        monkeypatch.setattr(chunks.DaskChunks, "total", counted)
        found = auditor.audit(["a", "b", "g"], dag=DAG, data=tmp_path / "data", scheduler=cluster.scheduler_address)
        assert cluster.scheduler.n_tasks > len(passes) > 4
    assert figures(found) == approx(expected, rel=1e-5)


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_memory_does_not_grow_with_the_rows(tmp_path):
    names = [f"v{index}" for index in range(30)]
    dag = f"digraph {{ v0 [role=exposure]; v1 [role=outcome]; {{{' '.join(names[2:])}}} -> {{v0 v1}}; v0 -> v1 }}"
    (tmp_path / "data").mkdir()
    pd.DataFrame(np.random.default_rng(0).normal(size=(100_000, 30)), columns=names).to_parquet(tmp_path / "part")
    code = f"import auditor; auditor.audit(['v2'], dag={dag!r}, data='data'); print(open('/proc/self/status').read())"
    peaks = []
    for copies in (range(3), range(3, 20)):
        for copy in copies:
            os.link(tmp_path / "part", tmp_path / "data" / f"{copy}.parquet")
        status = subprocess.run(
            [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
        ).stdout
        peaks.append(int(status.split("VmHWM:")[1].split()[0]))
    assert peaks[1] < 1.3 * peaks[0]
