"""No output harms a file of the user's, and no report outlives its audit."""

import os
import time
from pathlib import Path

import pytest
from support.study import DAG

import auditor

AUDIT = ("model.py", "--dag", "dag.txt", "--no-fit")
CODE = """\
import helpers
plants = pd.read_csv("plants.txt")
notes = pd.read_html("notes.html")
smf.ols(BASE, df)
"""
PRECIOUS = ["model.py", "other.py", "empty.py", "other.ipynb", "helpers.py", "launch", "dag.txt", "pyproject.toml"]
PRECIOUS += ["workers.csv", "plants.csv", "plants.txt", "notes.html"]


@pytest.fixture
def project(study):
    study.write(CODE)
    files = {"other.py": "x = 1", "empty.py": "", "other.ipynb": "{}", "helpers.py": "y = 1", "launch": "#!/bin/sh"}
    files |= {"dag.txt": DAG, "pyproject.toml": "[tool.auditor]", "plants.txt": "a\n1", "notes.html": "<table>"}
    for name, text in files.items():
        Path(name).write_text(text)
    return study


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("name", PRECIOUS)
def test_no_output_goes_to_a_users_file(project, command, name, link):
    for option, target in (("--report", "out.html"), ("--summary", "out.md"), ("--init-dag", "out.dot")):
        if link:
            link(name, target)
        target = target if link else name
        before = contents()
        done = command(*AUDIT, option, target)
        assert done.status == 2 and done.err.startswith(f"error: {target}: ") and contents() == before
        command(*AUDIT, "--exposure", "nothing", option, target)
        assert contents() == before


@pytest.mark.parametrize("name", PRECIOUS)
def test_nor_from_python(project, name, monkeypatch, tmp_path):
    result, before = auditor.audit("model.py", dag="dag.txt", fit=False), contents()
    with pytest.raises(auditor.AuditError, match="would overwrite"):
        result.to_html(name)
    assert contents() == before


def test_nor_through_the_configuration(project, command):
    Path("dag.html").write_text(DAG)
    Path("pyproject.toml").write_text('[tool.auditor]\npath = "model.py"\ndag = "dag.html"\nreport = "dag.html"')
    assert command().status == 2 and Path("dag.html").read_text() == DAG
    Path("pyproject.toml").write_text('[tool.auditor]\nseed = "one"\ndag = "dag.html"\nreport = "dag.html"')
    assert command().status == 2 and Path("dag.html").read_text() == DAG


def test_nor_into_a_folder_of_parquet(project, command, workers):
    Path("parts").mkdir()
    workers.to_parquet("parts/0.parquet")
    assert command(*AUDIT, "--data", "parts", "--report", "parts/r.html").status == 2
    assert os.listdir("parts") == ["0.parquet"]


def test_outputs_go_where_they_did_before(project, command):
    Path("page.html").write_text("old")
    Path("comment.md").write_text("Hello\n")
    for report in ("page.html", "report.out", "report.out"):
        assert command(*AUDIT, "--report", report, "--summary", "comment.md").status == 0
        assert Path(report).read_text().startswith("<!doctype")
    assert Path("comment.md").read_text().count("## Causal audit") == 3
    assert command(*AUDIT, "--summary", os.devnull).status == 0


FAILURES = {
    "a broken DAG": ({"dag.txt": "digraph { a -> }"}, (), "syntax error"),
    "a broken script": ({"model.py": "smf.ols(,"}, (), "syntax error"),
    "a script that is gone": ({"model.py": None}, (), "no such model file"),
    "a broken configuration": ({"pyproject.toml": "[tool.auditor"}, (), "not valid TOML"),
    "a wrong choice": ({}, ("--effect", "totl"), "invalid choice"),
    "a wrong flag": ({}, ("--no-fti",), "unrecognized"),
    "a missing value": ({}, ("--base",), "expected one argument"),
    "a second DAG": ({}, ("--dag", "dag.dot"), "given twice"),
    "no repository": ({}, ("--base", "HEAD"), "no repository"),
    "a refused summary": ({}, ("--summary", "workers.csv"), "would be appended"),
}


@pytest.mark.parametrize(("files", "arguments", "said"), FAILURES.values(), ids=FAILURES)
def test_a_failure_replaces_the_last_report(project, command, files, arguments, said):
    assert command(*AUDIT).status == 0
    for name, text in files.items():
        Path(name).unlink() if text is None else Path(name).write_text(text)
    done = command(*AUDIT, *arguments)
    page = Path("reports/model.html").read_text()
    assert done.status == 2 and said in done.err and said in page and "Passed" not in page


def test_a_failure_goes_to_the_configured_report(project, command):
    Path("pyproject.toml").write_text('[tool.auditor]\nreport = "site/a.html"\nseed = "one"')
    assert command().status == 2 and "whole number" in Path("site/a.html").read_text()


def test_a_failure_leaves_the_reports_that_it_would_not_have_written(project, command):
    assert command("modle.py", "--dag", "dag.txt").status == 2 and not Path("reports").exists()
    command(*AUDIT)
    command("--features", "age", "--dag", "dag.txt")
    before = contents()
    for arguments in (("model.py", "--no-report"), ("model.py", "--diff"), ()):
        assert command(*arguments, "--dag", "absent.dot").status == 2 and contents() == before


@pytest.mark.parametrize("dag", ["dag.txt", "absent.dot"])
def test_every_report_is_dated(project, command, monkeypatch, dag):
    def page():
        command("model.py", "--dag", dag, "--no-fit", "--report", "r.html")
        return Path("r.html").read_text()

    monkeypatch.delenv("SOURCE_DATE_EPOCH", raising=False)
    start, shown = time.gmtime(), page()
    assert any(time.strftime("Audited on %Y-%m-%d", day) in shown for day in (start, time.gmtime()))
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    assert "Audited on 2023-11-14 at 22:13 UTC" in page() and page() == page()


@pytest.mark.parametrize("option", ["--dag", "--features", "--exposure", "--data", "--methods", "--formula"])
def test_an_option_takes_one_value(study, command, option):
    done = command(option, "a", option, "b")
    assert done.status == 2 and f"{option} is given twice, as 'a' and as 'b'" in done.err
    assert command("--dag", "dag.dot", "--dag", "dag.dot").status == 0
