"""--fix changes the literal and nothing else, or leaves the file alone."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support.study import HEADER

FIX = ("--dag", "dag.dot", "--fix", "--no-report", "--no-fit")
FROM_LIST = "\nsmf.ols(f\"wage ~ training + {' + '.join(F)}\", df)"
ALL = '"age", "region", "sex", "tenure"'
TERMS = "age + region + sex + tenure"

FIXED = {
    "last in a list": (f'F = [{ALL}, "skill"]  # keep{FROM_LIST}', f"F = [{ALL}]  # keep{FROM_LIST}"),
    "first in a tuple": (f'F = ("skill", {ALL}){FROM_LIST}', f"F = ({ALL}){FROM_LIST}"),
    "one to a line": (
        f"F = [\n  'age',  # née\n  'skill',\n  'promoted', # why\n  'region',\n  'sex'  # last\n]{FROM_LIST}",
        f"F = [\n  'age',  # née\n  # why\n  'region',\n  'sex',  # last\n  'tenure'\n]{FROM_LIST}",
    ),
    "an empty list": ('F = []\nsmf.ols(" + ".join(["wage ~ training", *F]), df)', None),
    "a matrix": (
        'sm.OLS(df.wage, df[["training", "skill", "age", "region", "sex"]], missing="drop")',
        'sm.OLS(df.wage, df[["training", "age", "region", "sex", "tenure"]], missing="drop")',
    ),
    "a formula": (
        "smf.ols('wage ~ skill + training + age + region + sex', df)",
        f"smf.ols('wage ~ training + {TERMS}', df)",
    ),
    "before a minus": (
        f'smf.ols("wage ~ skill - 1 + training + {TERMS} + promoted - hours", df)',
        f'smf.ols("wage ~ - 1 + training + {TERMS} - hours", df)',
    ),
    "terms made of it": (
        f'smf.ols("wage ~ training * skill + {TERMS} + I(skill**2) + age:(skill + sex) + age*(promoted + sex) - 1", df)',
        None,
    ),
    "a formula over several lines": (
        'smf.ols(\n  "wage ~ training + np.log(skill)"  # one\n  " + age + region"\n  " + sex",\n  df)',
        'smf.ols(\n  "wage ~ training"  # one\n  " + age + region"\n  " + sex + tenure",\n  df)',
    ),
    "a derived column": (
        f'df["ratio"] = df.skill / df.age\nF = [{ALL}, "ratio"]{FROM_LIST}',
        f'df["ratio"] = df.skill / df.age\nF = [{ALL}]{FROM_LIST}',
    ),
    "a list that two faulty models share": (f'F = [{ALL}, "skill"]{FROM_LIST * 2}', f"F = [{ALL}]{FROM_LIST * 2}"),
    "an accepted fault stays": (
        f'F = [{ALL}, "skill", "promoted"]  # audit: accept[mediator] wanted{FROM_LIST}',
        f'F = [{ALL}, "skill"]  # audit: accept[mediator] wanted{FROM_LIST}',
    ),
}


@pytest.mark.parametrize(("before", "after"), FIXED.values(), ids=FIXED)
def test_fixed(study, command, before, after):
    study.write(before)
    done = command("model.py", *FIX)
    assert done.status == 0 and "fixed: model.py" in done.err
    assert after is None or Path("model.py").read_text(encoding="utf-8") == HEADER + after


LEFT = {
    "computed": 'F = [c for c in df.columns if c not in ("wage", "training", "promoted")]' + FROM_LIST,
    "shared with another question": f'F = [{ALL}, "skill"]{FROM_LIST}\nsm.OLS(df.wage, df[F])  # audit: skip a forecast',
    "shared with an accepted model": f'F = [{ALL}, "skill"]{FROM_LIST}{FROM_LIST}  # audit: accept[mediator] the direct effect',
    "the frame's own columns": f'df = df[["wage", "training", {ALL}, "skill"]]\nsm.OLS(df.wage, df.drop(columns="wage"))',
    "shared with an unreadable fit": 'F = BASE + " + skill"\nsmf.ols(F, df)\nsmf.ols(F + os.environ["E"], df)  # audit: skip it varies',
    "not in the table": 'smf.ols("wage ~ training", pd.read_csv("narrow.csv"))',
    "a filter": "smf.ols(BASE, df[df.wage > 25])",
    "text for a matrix": 'sm.OLS(df.wage, df[["training", "age", "tenure"]])',
    "in another file": "from shared import F" + FROM_LIST,
}


@pytest.mark.parametrize("code", LEFT.values(), ids=LEFT)
def test_left_alone(study, command, code):
    study.write(f'F = [{ALL}, "skill"]', "shared.py", header="")
    study.write("wage,training\n30,1\n", "narrow.csv", header="")
    study.write(code)
    done = command("model.py", *FIX)
    assert done.status == 1 and "by hand" in done.err and Path("model.py").read_text() == HEADER + code


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("cp1252", "\n"), ("utf-16", "\r\n")])
def test_encoding_line_ends_and_mode_are_kept(study, command, encoding, newline):
    def saved(names):
        lines = "".join(f'    "{name}",\n' for name in names)
        return f"# café\n{HEADER}F = [\n{lines}]{FROM_LIST}".replace("\n", newline).encode(encoding)

    path = Path("model.py")
    path.write_bytes(saved(["skill", "age", "region", "sex"]))
    path.chmod(0o751)
    assert command("model.py", *FIX).status == 0
    assert path.read_bytes() == saved(["age", "region", "sex", "tenure"]) and path.stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize("indent", [1, None])
@pytest.mark.parametrize("as_lines", [True, False])
def test_a_notebook(study, command, indent, as_lines):
    def saved(names):
        codes = [
            "%%bash\nls\nls",
            HEADER,
            "F = [\n" + "".join(f'    "{name}",\n' for name in names) + "]",
            f"%time m = {FROM_LIST[1:]}",
        ]
        cells = [
            {"cell_type": "code", "outputs": [{"source": "é"}], "source": code.splitlines(True) if as_lines else code}
            for code in codes
        ]
        return json.dumps(
            {"cells": [{"cell_type": "markdown", "source": ["skill"]}, *cells]}, indent=indent, ensure_ascii=False
        )

    Path("model.ipynb").write_text(saved(["age", "skill", "region", "sex"]), encoding="utf-8")
    assert command("model.ipynb", *FIX).status == 0
    assert Path("model.ipynb").read_text(encoding="utf-8") == saved(["age", "region", "sex", "tenure"])


def test_diff_changes_nothing_and_git_can_apply_it(study, command):
    before, after = FIXED["last in a list"]
    study.write(before)
    done = command("model.py", "--dag", "dag.dot", "--diff")
    assert done.status == 1 and Path("model.py").read_text() == HEADER + before
    subprocess.run(["git", "apply"], input=done.out, text=True, check=True)
    assert Path("model.py").read_text() == HEADER + after


def test_a_diff_leaves_out_a_secret_near_the_edit(study, command):
    before, after = FIXED["last in a list"]
    secret = 'URL = "mysql://ana:Zq7xKv@db.example/x"\n\n'
    study.write(secret + before + "\n")
    done = command("model.py", "--dag", "dag.dot", "--diff")
    subprocess.run(["git", "apply"], input=done.out, text=True, check=True)
    assert "Zq7xKv" not in done.out and Path("model.py").read_text() == HEADER + secret + after + "\n"
    study.write(secret.strip() + "; " + before)
    assert "ana:***@" in command("model.py", "--dag", "dag.dot", "--diff").out


def test_the_file_stays_the_same_file(study, command):
    before, after = FIXED["last in a list"]
    os.link(study.write(before), "twin.py")
    if os.geteuid() == 0:
        os.chown("model.py", 1234, 1234)
    old = os.stat("model.py")
    assert command("model.py", *FIX).status == 0 and Path("twin.py").read_text() == HEADER + after
    assert os.stat("model.py")[:6] == old[:6]


def test_a_failed_write_leaves_the_script_as_it_was(study, command, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    before, _ = FIXED["last in a list"]
    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in command(study.write(before), *FIX).err and Path("model.py").read_text() == HEADER + before
