"""Fixtures that every folder of tests may use."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from support.study import DAG, Study

from auditor.cli import main


@pytest.fixture(scope="session")
def workers():
    random, rows = np.random.default_rng(5), 600
    table = pd.DataFrame({"worker_id": np.arange(rows) + 100, "age": random.integers(18, 65, rows)})
    table["region"] = random.choice(["east", "north", "west"], rows)
    table["sex"] = random.choice(["F", "M"], rows)
    table["tenure"] = (table.age / 5 + random.gamma(2, size=rows)).round(2)
    table["invited"] = random.integers(0, 2, rows)
    table["hours"] = random.normal(38, 4, rows).round(1)
    table["plant"] = random.integers(1, 41, rows)
    table["hired"] = (pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(0, 2500, rows), "D")).astype(str)
    common = 0.02 * table.age + 0.05 * table.tenure + 0.5 * (table.region == "north") + 0.4 * (table.sex == "F")
    table["training"] = (common + table.invited + random.logistic(size=rows) > 2.2).astype(int)
    table["skill"] = (5 + table.training + random.normal(size=rows)).round(3)
    table["wage"] = (
        10 + table.training + table.skill + 3 * common + 0.2 * table.hours + random.normal(size=rows)
    ).round(2)
    table["promoted"] = (table.training + table.wage + random.normal(size=rows) > 31).astype(int)
    table.loc[random.choice(rows, 25, replace=False), "tenure"] = np.nan
    table.loc[random.choice(rows, 10, replace=False), "hours"] = np.nan
    return table


@pytest.fixture
def study(tmp_path, monkeypatch, workers):
    folder = tmp_path / "study"
    folder.mkdir()
    monkeypatch.chdir(folder)
    (folder / "dag.dot").write_text(DAG)
    workers.to_csv("workers.csv", index=False)
    pd.DataFrame({"plant": range(1, 41), "plant_size": np.arange(40) % 7 * 50 + 20}).to_csv("plants.csv", index=False)
    return Study(folder)


@pytest.fixture
def command(capsys):
    """The `audit` command, in this process."""

    def run(*arguments):
        capsys.readouterr()
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert "unexpectedly" not in err
        return SimpleNamespace(status=status, out=out, err=err)

    return run
