"""`# audit: primary` excuses the file's other fits of the same question, and nothing else."""

import json
from pathlib import Path

import pytest
from support.repository import commit, git

AUDIT = ("model.py", "--dag", "dag.dot", "--no-fit", "--no-report")
GOOD, CRUDE = "smf.ols(BASE, df).fit()", "smf.ols('wage ~ training', df).fit()"
MARK = "  # audit: primary"
HELPER = "def fit(formula):\n    return smf.ols(formula, df).fit()"

# The code, its exit status, and a part of what is printed.
CASES = {
    "no mark": (f"{CRUDE}\n{GOOD}", 1, "1 of 2 models passed"),
    "on the valid fit": (f"{CRUDE}\n{GOOD}{MARK}", 0, "1 secondary fit is not counted, and would not pass"),
    "above it, with a reason": (f"{CRUDE}\n# audit: primary as registered\n{GOOD}", 0, "SECONDARY"),
    "on its last step": (f"{CRUDE}\nmodel = smf.ols(BASE, df)\nmodel.fit(){MARK}", 0, "(primary)"),
    "above it and on it": (f"{CRUDE}\n{MARK.strip()}\n{GOOD}{MARK}", 0, "(primary)"),
    "on the faulty fit": (f"{CRUDE}{MARK}\n{GOOD}", 1, "0 of 1 model passed"),
    "on an unreadable fit": (f"smf.ols(os.environ['F'], df){MARK}\n{GOOD}", 2, "UNKNOWN"),
    "beside a fit of another outcome": (f"smf.ols('promoted ~ training', df)\n{GOOD}{MARK}", 1, "FAIL"),
    "beside a fit of who knows what": (f"smf.ols(os.environ['F'], df)\n{GOOD}{MARK}", 2, "UNKNOWN"),
    "beside an undeclared column": (f"smf.ols(BASE + '+ clinic', df)\n{GOOD}{MARK}", 0, "SECONDARY"),
    "on no fit": (f"{CRUDE}\n{GOOD}\nprint(1){MARK}", 1, "stands at no fit that is audited"),
    "on a skipped fit": (f"{CRUDE}\n{GOOD}{MARK}  # audit: skip old", 1, "stands at no fit that is audited"),
    "on a balance check": (f"{CRUDE}\nsmf.ols('age ~ training', df){MARK}", 1, "stands at no fit that is audited"),
    "in a string": (f"{CRUDE}\n{GOOD}; note = '{MARK}'", 1, "1 of 2 models passed"),
    "twice": (f"{CRUDE}\n{GOOD}{MARK}\n{GOOD}{MARK}", 2, "on line 9 and line 10 marks fits of the effect of training"),
    "in a loop": (f"for more in ['', '+ skill']:\n    smf.ols(BASE + more, df){MARK}", 2, "marks 2 fits"),
    "in a loop over outcomes": (
        f"{CRUDE}\nfor y in ['wage', 'skill']:\n    smf.ols(y + BASE[4:], df){MARK}",
        0,
        "2 of 2 models passed",
    ),
    "in a shared function": (f"{HELPER}{MARK}\nfit('wage ~ training')\nfit(BASE)", 1, "it belongs on the call"),
    "on a call of it": (f"{HELPER}\nfit('wage ~ training')\nfit(BASE){MARK}", 0, "SECONDARY"),
    "misspelled": (f"{CRUDE}\n{GOOD}  # audit: primry", 2, "Did you mean 'primary'?"),
    "with brackets": (f"{CRUDE}\n{GOOD}{MARK}[wage]", 2, "takes no brackets"),
}


@pytest.mark.parametrize(("code", "status", "said"), CASES.values(), ids=CASES)
def test_what_a_mark_excuses(study, command, code, status, said):
    study.write(code)
    done = command(*AUDIT)
    assert done.status == status and said in done.out + done.err, done


def test_a_mark_counts_in_a_notebook_and_in_a_run(study, command):
    script = Path(study.write(f"{CRUDE}\n{GOOD}{MARK}")).read_text()
    cells = [{"cell_type": "code", "source": part} for part in script.partition(CRUDE)]
    Path("model.ipynb").write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}))
    for done in (command("model.ipynb", *AUDIT[1:]), command(*AUDIT, "--run")):
        assert done.status == 0 and "SECONDARY" in done.out, done


def test_another_file_is_not_excused(study, command):
    study.write(GOOD + MARK)
    assert command(study.write(CRUDE, "other.py"), *AUDIT).status == 1


def test_every_format_shows_the_secondary_fault_and_none_fails(study, command):
    study.write(f"smf.ols(BASE + '+ skill', df)\n{GOOD}{MARK}")
    shown = {kind: command(*AUDIT, "--format", kind).out for kind in ("text", "markdown", "json", "sarif", "gitlab")}
    assert shown["text"].startswith("model.py:9") and "error[mediator]" in shown["text"]
    assert "audit: passed" in shown["markdown"] and "**mediator**, not counted" in shown["markdown"]
    models = json.loads(shown["json"])["models"]
    assert [(each["verdict"], each["primary"], each["secondary"]) for each in models] == [
        ("invalid", False, True),
        ("valid", True, False),
    ]
    worst = json.loads(shown["sarif"])["runs"][0]["results"][0]
    assert (worst["ruleId"], worst["level"]) == ("mediator", "warning") and "primary" in worst["message"]["text"]
    assert json.loads(shown["gitlab"])[0]["severity"] == "minor"
    assert command(*AUDIT, "--format", "github").out.startswith("::warning")


def test_a_secondary_fit_is_not_rewritten(study, command):
    study.write(f"{CRUDE}\n{GOOD}{MARK}")
    assert "training" not in command(*AUDIT, "--diff").out


@pytest.mark.parametrize(
    ("before", "after", "status", "is_called_out"),
    [
        (f"a = {CRUDE}\nb = {GOOD}", f"a = {CRUDE}\nb = {GOOD}{MARK}", 0, True),
        (f"b = {GOOD}", f"a = {CRUDE}\nb = {GOOD}{MARK}", 0, True),
        (f"a = {CRUDE}\nb = {GOOD}{MARK}", f"\na = {CRUDE}\nb = {GOOD}{MARK}", 0, False),
        (f"a = {CRUDE}\nb = {GOOD}{MARK}", f"a = {CRUDE}{MARK}\nb = {GOOD}", 1, True),
        (f"a = {CRUDE}\nb = {GOOD}{MARK}", f"a = {CRUDE}\nb = {GOOD}", 1, False),
        (f"a = {CRUDE}\nb = {GOOD}{MARK}", f"a = {CRUDE}", 1, False),
        (f"a = {GOOD}{MARK}\nb = {GOOD}", f"a = {CRUDE}\nb = {GOOD}{MARK}", 0, True),
    ],
    ids=["new", "with a new fault", "old", "moved to a fault", "removed", "removed with its fit", "moved from a fault"],
)
def test_against_a_base(study, command, before, after, status, is_called_out):
    git("init", "-q", "-b", "main")
    study.write(before)
    commit()
    study.write(after)
    done = command(*AUDIT, "--base", "HEAD", "--format", "github")
    assert (done.status, "newly marked as primary" in done.out) == (status, is_called_out), done.out
