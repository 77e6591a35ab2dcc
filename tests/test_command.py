"""The command: the worked examples, bad input, and unfriendly surroundings."""

import json
import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from support.paths import ROOT

from auditor import rules

AUDIT = [sys.executable, "-m", "auditor"]


def example(command, name):
    done = command(
        ROOT / f"dags/{name}/model.py", "--dag", ROOT / f"dags/{name}/dag.dot", "--no-report", "--format", "json"
    )
    assert done.status == 1
    return json.loads(done.out)["models"]


def test_retargeting(command):
    (model,) = example(command, "retargeting")
    errors = [(each["code"], each["variables"]) for each in model["findings"] if each["severity"] == "error"]
    assert errors == [
        ("mediator", ["site_engagement"]),
        ("collider", ["post_window_score"]),
        ("unmeasured-confounding", ["intent"]),
    ]
    assert (model["verdict"], model["recommended"], model["repair"]) == ("unidentified", ["prior_site_visits"], None)
    proposed, recommended = model["fit"]["proposed"], model["fit"]["recommended"]
    assert (proposed["estimate"], recommended["estimate"]) == approx((0.01, 2.28), abs=0.1)
    assert (proposed["r2"], recommended["r2"]) == approx((0.895, 0.66), abs=0.015)


def test_the_weak_confounder(command):
    (model,) = example(command, "weak-confounder")
    fit = model["fit"]
    assert (fit["proposed"]["estimate"], fit["recommended"]["estimate"]) == approx((0.17080, 0.14435), abs=1e-5)
    assert (fit["proposed"]["bic"], fit["recommended"]["bic"]) == approx((2902.1, 2907.6), abs=0.06)
    assert (fit["covariates"]["U2"]["t_outcome"], fit["covariates"]["U2"]["t_exposure"]) == approx(
        (1.2, 31.4), abs=0.05
    )
    assert [each["code"] for each in model["findings"]] == ["open-backdoor", "weak-confounder"]


def test_nhefs(command):
    textbook, shortcut = example(command, "nhefs")
    assert (textbook["verdict"], textbook["fit"]["proposed"]["estimate"]) == ("valid", approx(3.5174, abs=1e-4))
    assert (
        shortcut["verdict"] == "invalid" and "age" in shortcut["repair"]["add"] and shortcut["fit"]["bias"]["ci"][1] < 0
    )


def test_a_quick_pass_imports_no_heavy_library(study):
    study.write("smf.ols(BASE, df[df.age > 20]).fit()")
    code = "import sys; from auditor.cli import main; status = main(sys.argv[1:]); print(status, *sys.modules)"
    printed = subprocess.check_output(
        [sys.executable, "-c", code, "model.py", "--dag", "dag.dot", "--no-fit", "--no-report"], text=True
    )
    status, *modules = printed.splitlines()[-1].split()
    assert status == "0" and not {"numpy", "pandas", "networkx", "statsmodels", "dowhy", "jinja2", "rich"} & set(
        modules
    )


BAD_INPUT = {
    "a missing model": ("", ["modle.py"], "modle.py: there is no such model file. Did you mean 'model.py'?"),
    "a syntax error": ("smf.ols(BASE,, df)", ["model.py"], "model.py:8: "),
    "no fit": ("print(df)", ["model.py"], "model.py: no fit found"),
    "a missing column": (
        'smf.ols(BASE + " + plant_size", df)',
        ["model.py"],
        "model.py:8: workers.csv has no column 'plant_size'",
    ),
    "an undeclared feature": ("", ["--features", "age,tenur"], "did you mean tenure"),
    "a misspelled exposure": ("", ["--exposure", "trainig"], "Did you mean 'training'?"),
    "a misspelled method": ("", ["--features", "age", "--methods", "dlm"], "Did you mean 'dml'?"),
    "methods without data": ("", ["--features", "age", "--methods", "dml"], "no data"),
    "two kinds of model": ("", ["model.py", "--features", "age"], "in one way"),
    "a missing table": ("", ["--features", "age", "--data", "worker.csv"], "Did you mean 'workers.csv'?"),
    "a report over an input": ("smf.ols(BASE, df)", ["model.py", "--report", "dag.dot"], "would overwrite"),
    "a report under a file": (
        "smf.ols(BASE, df)",
        ["model.py", "--report", "dag.dot/report.html"],
        "cannot write the report",
    ),
}


@pytest.mark.parametrize(("code", "arguments", "message"), BAD_INPUT.values(), ids=BAD_INPUT)
def test_bad_input_gets_one_message(study, command, code, arguments, message):
    study.write(code)
    done = command(*arguments, "--dag", "dag.dot")
    assert done.status == 2 and message in done.err and done.err.count("\n") == 1


def test_a_failed_write_keeps_the_old_report(study, command, monkeypatch):
    study.write("smf.ols(BASE, df)")
    assert command("model.py", "--dag", "dag.dot").status == 0
    before = Path("reports/model.html").read_bytes()

    def half_written(path, content):
        path.open("wb").write(content[:10])
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "write_bytes", half_written)
    assert "Permission denied" in command("model.py", "--dag", "dag.dot", "--no-fit").err
    assert Path("reports/model.html").read_bytes() == before and os.listdir("reports") == ["model.html"]


def test_advice_without_a_model(study, command):
    done = command("--dag", "dag.dot")
    adjust, never = done.out.split("Never adjust for:")
    assert done.status == 0 and "tenure" in adjust and "skill" in never and not Path("reports").exists()


def test_the_page_of_findings_is_what_explain_prints(command):
    assert (ROOT / "docs/findings.md").read_text(encoding="utf-8") == rules.manual()
    assert command("--explain", "mediator").out in rules.manual()


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_a_console_without_arrows(study, encoding):
    arguments = [*AUDIT, "--dag", "dag.dot", "--features", "skill", "--no-report"]
    done = subprocess.run(arguments, capture_output=True, env=os.environ | {"PYTHONIOENCODING": encoding})
    assert (done.returncode, done.stderr) == (1, b"") and b"training -> skill -> wage" in done.stdout


def test_a_closed_pipe(study):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run(
        [*AUDIT, "--dag", "dag.dot", "--features", "skill", "--no-report"], stdout=writer, stderr=subprocess.PIPE
    )
    assert (done.returncode, done.stderr) == (1, b"")


def test_slow_work_shows_progress_and_ctrl_c_ends_it(study):
    study.write("import time\nopen('started', 'w').write(str(os.getpid()))\ntime.sleep(60)\nsmf.ols(BASE, df)")
    ours, theirs = pty.openpty()
    arguments = [*AUDIT, "model.py", "--dag", "dag.dot", "--run"]
    process = subprocess.Popen(arguments, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    shown = b""
    # A terminal that nobody reads fills up, and blocks the command.
    while not (b"model.py" in shown and Path("started").exists() and Path("started").read_text()):
        shown += os.read(ours, 65536)
    process.send_signal(signal.SIGINT)
    assert process.wait(20) == 130 and b"Traceback" not in os.read(ours, 65536)
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("started").read_text()), 0)
