"""Where a script's data and code come from: simulations, absent files, modules, and callers out of sight."""

import pytest
from support.trial import DAG, Trial, outcome_of

import auditor

FIT = '\nsmf.ols("y ~ x + {}", df).fit()'


@pytest.fixture
def trial(tmp_path):
    return Trial(tmp_path)


def audit(folder, code, name="model.py"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(code)
    return auditor.audit(folder / name, dag=DAG, fit=False)


IMPORTS = "import os, numpy as np, pandas as pd, statsmodels.formula.api as smf\n"
SOURCES = {
    "simulated column by column": """df = pd.DataFrame({"z": np.random.normal(size=99)})
for name, cause in ("az", "xa", "mx", "ym"):
    df[name] = df[cause] + np.random.normal(size=99)""",
    "simulated row by row": """rows = []
for i in range(1000):
    a = np.random.normal()
    rows.append({"a": a, "x": int(a > np.random.normal()), "m": a, "y": a})
df = pd.DataFrame(rows)""",
    "behind a guard": 'if not os.path.exists("absent.csv"):\n    raise SystemExit\ndf = pd.read_csv("absent.csv")',
    "from either of two files": 'try:\n    df = pd.read_parquet("one.parquet")\nexcept Exception:\n    df = pd.read_csv("two.csv")',
    "from globbed files": 'import glob\ndf = pd.concat(map(pd.read_csv, glob.glob("part*.csv")))',
    "after an import by name": '__import__("math")\ndf = pd.read_csv("absent.csv")',
}


@pytest.mark.parametrize("code", SOURCES.values(), ids=SOURCES)
def test_columns_are_taken_by_name(tmp_path, code):
    verdicts = [outcome_of(audit(tmp_path, IMPORTS + code + FIT.format(terms)).models[0]) for terms in ("a", "a + m")]
    assert verdicts == [("valid", []), ("invalid", ["mediator"])]


def test_a_table_that_is_rebuilt_from_another_stays_in_doubt(trial):
    code = "df = pd.DataFrame([row for _, row in df.iterrows() if row.y > 0])"
    assert trial.model(code + FIT.format("a")).verdict == "unknown"


def test_records_that_are_filtered_on_the_way_stay_in_doubt(tmp_path):
    code = 'import csv\ndf = pd.DataFrame([row for row in csv.DictReader(open("absent.csv")) if row["y"] > 0])'
    assert not audit(tmp_path, IMPORTS + code + FIT.format("a")).passed


def test_a_script_that_goes_on_without_a_file_is_read_without_it(trial):
    code = 'import os\nterms = "b"\nif os.path.exists("absent.csv"):\n    terms = "a"\nelse:\n    print("no controls")'
    assert trial.model(code + '\nsmf.ols("y ~ x + " + terms, df)', fit=False).verdict == "invalid"


def test_noise_does_not_hide_a_mediator_in_a_real_table(trial):
    code = 'df["c"] = df.m + np.random.normal(size=len(df))'
    assert outcome_of(trial.model(code + FIT.format("a + c"), fit=False)) == ("invalid", ["mediator"])


def test_a_module_is_found_from_the_projects_root(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "settings.py").write_text('CONTROLS = "a + m"')
    code = IMPORTS + 'from settings import CONTROLS\nsmf.ols("y ~ x + " + CONTROLS, pd.read_csv("absent.csv"))'
    assert outcome_of(audit(tmp_path, code, "analysis/model.py").models[0]) == ("invalid", ["mediator"])


def test_the_usual_aliases_may_come_from_a_module_out_of_sight(tmp_path):
    code = 'from helpers import *\ndf = pd.read_csv("absent.csv")' + FIT.format("a + m")
    assert outcome_of(audit(tmp_path, code).models[0]) == ("invalid", ["mediator"])


FUNCTIONS = IMPORTS + 'def estimate(df, controls="{}"):{}\n    return smf.ols("y ~ x + " + controls, df{}).fit()'


def test_a_file_of_functions_is_judged_by_name(tmp_path):
    def model(controls="a", comment="", rows=""):
        return audit(tmp_path, FUNCTIONS.format(controls, comment, rows)).models[0]

    accept = "  # audit: accept[unreadable] it is given the whole table"
    assert "the terms are valid; line 2 is not checked: nothing here calls" in model().findings[0].message
    assert outcome_of(model("a + m")) == ("invalid", ["mediator"])
    assert model(comment=accept).passed and not model(comment=accept, rows="[df.y > 0]").passed


def test_a_file_of_functions_is_read_as_each_script_calls_it(trial, tmp_path):
    for name, controls in (("first", "a"), ("second", "a + m"), ("test_it", "b")):
        call = f'estimate(pd.read_csv("trial.csv"), "{controls}")\nsmf.ols("y ~ x", pd.read_csv("trial.csv"))'
        (tmp_path / f"{name}.py").write_text(f"{IMPORTS}from model import estimate\n{call}")
    models = audit(tmp_path, FUNCTIONS.format("z", "", "")).models
    assert list(map(outcome_of, models)) == [("valid", []), ("invalid", ["mediator"])]
    assert "second.py calls it" in models[1].assumptions[0]


def test_in_a_folder_a_file_of_functions_is_passed_over(trial, tmp_path):
    trial.audit(FIT.format("a"))
    (tmp_path / "helpers.py").write_text(FUNCTIONS.format("m", "", ""))
    assert auditor.audit(tmp_path, dag=DAG, fit=False).passed
