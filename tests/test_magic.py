"""`%audit` in a real IPython shell. The truth is what the shell's own fits gave."""

import json
import os
import sqlite3
import sys
from contextlib import closing

import pytest
from IPython.core.interactiveshell import InteractiveShell
from pytest import approx
from support.study import DAG, HEADER
from support.trial import errors_of
from traitlets.config import Config

FIT = "fit = smf.ols(BASE, df).fit()"
SELECT = "df = df[df.wage > 25]"
LOAD = "%load_ext auditor"
FROM_DATABASE = (
    "import sqlite3\ndf = pd.read_sql('select * from workers', sqlite3.connect(os.path.realpath(os.environ['DB'])))"
)


class Notebook:
    def __init__(self, shell):
        self.shell, self.names = shell, shell.user_ns

    def run(self, *cells, cell_id=None):
        return [self.shell.run_cell(cell, store_history=True, cell_id=cell_id) for cell in cells][-1]

    def audit(self, options=""):
        done = self.run(LOAD, f"result = %audit --dag dag.dot {options}")
        done.raise_error()
        return self.names["result"]

    def assert_is_own(self, model):
        fit = self.names["fit"]
        assert (model.fit.as_written.coefficient, model.fit.as_written.n) == approx((fit.params["training"], fit.nobs))


@pytest.fixture(params=["loaded first", "loaded last"])
def notebook(study, workers, request, monkeypatch, tmp_path):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setenv("DB", "workers.db")
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    with closing(sqlite3.connect("workers.db")) as database:
        workers.to_sql("workers", database, index=False)
    notebook = Notebook(InteractiveShell.instance(config=Config(HistoryManager={"enabled": False})))
    notebook.is_logged = request.param == "loaded first"
    notebook.run(*[LOAD] * notebook.is_logged, HEADER)
    yield notebook
    InteractiveShell.clear_instance()


CASES = {
    "a derived column": (["df['tenure'] = df.skill * 2", FIT], ["mediator", "open-backdoor"]),
    "a filter after the fit": ([FIT, SELECT], []),
    "a cell run twice": (["df['wage'] = df.wage * 2", "df['wage'] = df.wage * 2", FIT], []),
    "a change in place later": ([FIT, "df.loc[df.age > 40, 'wage'] = 0\ndf.dropna(inplace=True)"], []),
    "a raise before a filter": ([f"\nx = 1\n1 / 0\n{SELECT}", FIT], []),
    "a raise after a filter": ([f"{SELECT}\n1 / 0", FIT], ["selection"]),
    "a raise before a repair": (["BASE += ' + skill'", "typo\nBASE = BASE[:-8]", FIT], ["mediator"]),
    "a filter that raised": (["df = df[df.wagee > 25]", FIT], []),
    "a fit that raised": (["smf.ols(BASE + ' + typo', df).fit()", FIT], []),
    "a syntax error": ([f"{SELECT}\nprint(", FIT], []),
    "magics": (["%%capture\n" + SELECT, f"%time {FIT}"], ["selection"]),
    "an unseeded sample": (["df = df.sample(400)", FIT], []),
    "a database": ([FROM_DATABASE, "df['age'] = np.log(df.age)", FIT, "df['extra'] = 1"], []),
    "pasted prompts": ([f">>> {SELECT}\n>>> df.head?", FIT], ["selection"]),
    "a file that is gone": ([FIT, "os.remove('workers.csv')"], []),
    "a file that was rewritten": ([FIT, "!head -300 workers.csv > few && mv few workers.csv"], []),
}


@pytest.mark.parametrize(("cells", "errors"), CASES.values(), ids=CASES)
def test_the_verdict_and_the_numbers_are_those_of_the_cells_as_run(notebook, cells, errors):
    notebook.run(*cells)
    (model,) = notebook.audit().models
    assert errors_of(model) == errors
    notebook.assert_is_own(model)


@pytest.mark.parametrize("change", ["df['wage'] = 0", "df.fillna(0, inplace=True)", "df = df.head(50)", "del df"])
def test_a_table_that_memory_has_lost_gives_no_other_number(notebook, change):
    notebook.run(FROM_DATABASE, FIT, change)
    (model,) = notebook.audit().models
    assert model.verdict == "valid" and bool(model.fit) == notebook.is_logged
    if model.fit:
        notebook.assert_is_own(model)
    assert "--run" not in str(model.fit_skipped)


def test_a_column_that_was_overwritten_later_still_chooses_the_rows(notebook):
    notebook.run(FROM_DATABASE, "fit = smf.ols(BASE, df.dropna()).fit()", "df['hours'] = 0")
    (model,) = notebook.audit().models
    assert bool(model.fit) == notebook.is_logged
    if model.fit:
        notebook.assert_is_own(model)


def test_a_column_that_was_overwritten_later_is_still_a_feature(notebook):
    columns = "training, age, tenure, wage, skill"
    with closing(sqlite3.connect("workers.db")) as database:
        database.execute(f"create view few as select {columns} from workers where tenure is not null")
    notebook.run(FROM_DATABASE.replace("workers", "few"), "sm.OLS(df.wage, sm.add_constant(df.drop(columns='wage')))")
    notebook.run("df['skill'] = 0")
    (model,) = notebook.audit().models
    assert model.verdict == "unknown" or "skill" in model.features


def test_the_arrays_of_an_unseeded_split(notebook):
    notebook.run(
        "from sklearn.linear_model import LinearRegression\nfrom sklearn.model_selection import train_test_split",
        "X, _, y, _ = train_test_split(df[['training', 'age']].values, df.wage.values)",
        "line = LinearRegression().fit(X, y)",
    )
    (model,) = notebook.audit().models
    assert model.fit.as_written.coefficient == approx(notebook.names["line"].coef_[0])


def test_a_table_and_a_dag_that_no_cell_made(notebook, workers):
    notebook.shell.push({"staff": workers.iloc[100:], "graph": DAG})
    notebook.run("fit = smf.ols(BASE, staff[staff.age > 30]).fit()", LOAD)
    (model,) = notebook.run("%audit --dag graph").result.models
    notebook.assert_is_own(model)
    assert model.fit.source == "staff"


def test_a_change_that_no_cell_made_does_not_pass(notebook):
    os.utime("workers.csv", (0, 0))
    notebook.run("df.shape")
    notebook.names["df"]["age"] = notebook.names["df"].skill
    notebook.run(FIT)
    assert not notebook.audit().passed


def test_only_the_last_run_of_a_cell_counts(notebook):
    notebook.run(LOAD)
    notebook.run(wrong := "fit = smf.ols(BASE + ' + skill', df).fit()", cell_id="a")
    notebook.run(f"{wrong}  # audit: accept[mediator] for now", cell_id="a")
    notebook.run(FIT, cell_id="a")
    assert notebook.audit().passed and not notebook.names["result"].findings
    count = notebook.run(wrong, FIT).execution_count
    assert f"cell In[{count - 1}], line 1" in str(notebook.audit()) and not notebook.names["result"].passed
    assert notebook.audit(f"--since {count}").passed


def test_the_running_cell_counts_as_far_as_the_magic(notebook, capsys):
    notebook.run(LOAD)
    capsys.readouterr()
    notebook.run(f"{FIT}\n%audit --dag dag.dot --format json\n{SELECT}\n{FIT}")
    assert [model["verdict"] for model in json.loads(capsys.readouterr().out)["models"]] == ["valid"]


@pytest.mark.parametrize(
    ("line", "message"),
    [("", "name the DAG"), ("--dag dag.dot", "no fit found"), ("--dag dag.dot --fix", "--fix is for")],
)
def test_bad_input_is_one_line(notebook, capsys, line, message):
    assert not notebook.run(LOAD, f"%audit {line}").success
    assert message in (shown := capsys.readouterr().err) and shown.count("\n") == 1
