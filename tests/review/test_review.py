"""Adopting the auditor in a real git repository: configuration, acceptances, --base and --init-dag."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.paths import ROOT
from support.repository import commit, git
from support.study import DAG, HEADER

import auditor

CONFIGURATION = '[tool.auditor]\ndag = "dag.dot"\nno-report = true\n\n[[tool.auditor.models]]\npath = "model.py"\n'
MODEL = """\
FEATURES = [
    "age",
    "region",
    "sex",
    "tenure",
]
smf.ols("wage ~ training + " + " + ".join(FEATURES), df).fit()
"""


@pytest.fixture
def repository(study):
    git("init", "-q")
    Path(".gitignore").write_text("*.csv\n")
    Path("pyproject.toml").write_text(CONFIGURATION)
    study.write(MODEL)
    commit()
    return study


def edit(name, old, new):
    text = Path(name).read_text()
    assert old in text
    Path(name).write_text(text.replace(old, new))


def result(command, *arguments):
    done = command(*arguments, "--format", "json")
    return done.status, json.loads(done.out)


def test_the_whole_loop(repository, command):
    assert command().status == 0
    edit("model.py", '    "sex",\n', '    "sex",\n    "skill",\n')
    commit()
    done = command("--base", "HEAD~", "--format", "github")
    assert done.status == 1 and done.out.startswith("::error file=model.py,line=12,col=6,endColumn=11,title=mediator::")
    (change,) = result(command, "--base", "HEAD~")[1]["changes"]["models"]
    assert (change["added"], change["verdict_before"], change["verdict_after"]) == (["skill"], "valid", "invalid")
    assert change["estimate_before"] - change["estimate_after"] > 0.5
    assert command("--base", "HEAD").status == 0 and git("status", "--porcelain") == ""

    edit("dag.dot", "skill -> wage", "skill")
    done = command("--base", "HEAD")
    assert done.status == 0 and "only because the DAG" in done.out and "removes skill -> wage" in done.out
    git("checkout", "dag.dot")

    assert command("--fix").status == 0 and git("diff", "HEAD~") == ""
    assert "only because" not in command("--base", "HEAD").out
    commit()

    edit("dag.dot", "worker_id", "worker_id; drive [role=latent]; drive -> {training wage}")
    assert command("--base", "HEAD").status == 1
    commit()
    edit("model.py", "FEATURES = [", "# audit: accept[unmeasured-confounding] drive cannot be measured\nFEATURES = [")
    status, found = result(command, "--base", "HEAD")
    assert (status, found["models"][0]["verdict"], found["models"][0]["findings"][0]["severity"]) == (
        0,
        "unidentified",
        "accepted",
    )
    assert found["changes"]["models"][0]["improved_only_by"] == ["acceptance"]
    assert found["changes"]["new_acceptances"][0]["reason"] == "drive cannot be measured"


def test_adoption_fails_nothing_that_was_there(study, command):
    git("init", "-q")
    os.rename("dag.dot", "../dag.dot")
    study.write('smf.ols(BASE + " + skill", df)\nsmf.ols(os.environ["F"], df)')
    commit()
    os.rename("../dag.dot", "dag.dot")
    Path("pyproject.toml").write_text(CONFIGURATION)
    assert command().status == 2
    done = command("--base", "HEAD")
    assert done.status == 0 and "The DAG is new" in done.out
    edit("model.py", "+ skill", "+ skill + promoted")
    assert command("--base", "HEAD").status == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "said"),
    [
        ("pyproject.toml", "no-report", 'effect = "direct"\nno-report', "only because the DAG or the question"),
        ("model.py", "df).fit()", "df).fit()  # audit: skip it is fine", "newly skipped: it is fine"),
        ("pyproject.toml", '"model.py"', '"other.py"', "no longer audited"),
    ],
)
def test_other_easy_ways_to_pass_are_called_out(repository, command, name, old, new, said):
    repository.write("smf.ols(BASE + ' + skill' * 0, df)", "other.py")
    edit("model.py", '"sex",', '"sex", "skill",')
    commit()
    edit(name, old, new)
    for kind in ("text", "markdown", "github"):
        done = command("--base", "HEAD", "--format", kind)
        assert done.status == 0 and said in done.out.replace("`", "")


def test_base_from_a_subfolder_with_absolute_paths_and_from_python(repository, command, monkeypatch):
    edit("model.py", '"sex",', '"sex", "skill",')
    commit()
    assert auditor.audit(Path("model.py").absolute(), dag=DAG, base="HEAD").passed
    assert not auditor.audit("model.py", dag="dag.dot", base="HEAD~").passed
    Path("notes").mkdir()
    monkeypatch.chdir("notes")
    assert [command("--base", base).status for base in ("HEAD", "HEAD~", "nowhere")] == [0, 1, 2]


def test_several_dags_and_one_bad_file(repository, command):
    Path("other.dot").write_text(DAG.replace("skill -> wage", "skill"))
    Path("broken.dot").write_text("digraph { a -> }")
    repository.write('smf.ols(BASE + " + skill", df)', "more/one.py")
    repository.write("def helper(): pass", "more/helpers.py")
    entries = [("more/*.py", "other.dot"), ("model.py", "broken.dot"), ("absent.py", "dag.dot")]
    Path("pyproject.toml").write_text(
        CONFIGURATION + "".join(f'[[tool.auditor.models]]\npath = "{path}"\ndag = "{dag}"\n' for path, dag in entries)
    )
    status, found = result(command, "--no-fit")
    assert [(each["file"], each["verdict"], each["dag_index"]) for each in found["models"]] == [
        ("model.py", "valid", 0),
        ("more/one.py", "valid", 1),
    ]
    assert (status, found["passed"], [each["file"] for each in found["errors"]]) == (
        2,
        False,
        ["absent.py", "broken.dot"],
    )
    assert command("more/one.py").status == 0 and command("more/one.py", "--dag", "dag.dot").status == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('exposur = "x"', "pyproject.toml:7: 'exposur' is not a key here. Did you mean 'exposure'?"),
        ('base = "HEAD"', "only the command line"),
        ('[[tool.auditor.models]]\npath = ["model.py", "modls/*.py"]', "modls/*.py matches no model file"),
        ("run = true", "only the command line"),
        ('seed = "one"', "seed must be a whole number"),
        ('effect = "indirect"', "total or direct"),
        ('dag = "/etc/passwd"', "outside the project"),
        ('data = ".git/config"', "outside the project"),
        ('[[tool.auditor.accept]]\ncode = "mediator"', "pyproject.toml:7: accepting mediator needs a reason"),
        ("path =", "not valid TOML"),
    ],
)
def test_a_bad_configuration(repository, command, line, message):
    Path("pyproject.toml").write_text(f"{CONFIGURATION}{line}\n")
    done = command()
    assert done.status == 2 and message in done.err


def severities(study, code, **options):
    found = study.audit(code, fit=False, **options)
    return [
        {each.variables: each.severity for each in model.findings if each.severity != "note"} for model in found.models
    ], found


@pytest.mark.parametrize(
    ("comment", "skill", "promoted"),
    [
        ("accept[mediator] wanted", "accepted", "error"),
        ("accept[mediator: skill] wanted  # audit: accept[collider] too", "accepted", "accepted"),
        ("accept[mediator: hours] wanted", "error", "error"),
    ],
)
def test_an_acceptance_covers_only_its_code_and_variables(study, comment, skill, promoted):
    code = f'smf.ols(BASE + " + skill + promoted", df)  # audit: {comment}\nsmf.ols(BASE + " + skill", df)'
    (first, second), found = severities(study, code)
    assert first == {("skill",): skill, ("promoted",): promoted} and second == {("skill",): "error"}
    assert [(each.code, each.line) for each in found.findings] == [("unused-acceptance", 8)] * (skill == "error")


def test_an_acceptance_in_a_list_of_formulas_is_for_its_own(study):
    code = 'for f in [\n  "wage ~ training + skill",  # audit: accept[mediator] wanted\n  "wage ~ training + age + skill",\n]:\n  smf.ols(f, df)'
    assert [each["skill",] for each in severities(study, code)[0]] == ["accepted", "error"]


def test_an_accepted_unknown_model_passes_unless_it_has_another_fault(study):
    accept = [{"code": "undeclared-feature", "variables": ["extra"], "reason": "a batch number"}]
    for formula, passes in (("BASE", True), ("BASE + ' + skill'", False), ("'wage ~ training'", False)):
        found = study.audit(f"smf.ols({formula} + ' + extra', df)", fit=False, accept=accept)
        assert (found.passed, found.models[0].verdict) == (passes, "unknown")
    assert study.audit('smf.ols(os.environ["F"], df)  # audit: accept[unreadable] reviewed by the team').passed


@pytest.mark.parametrize(
    ("comment", "message"),
    [
        ("accept[mediator]", "needs a reason"),
        ("accept[mediatr] why", "'mediator'"),
        ("acept[mediator] why", "'accept'"),
        ("accept[mediator]  # noqa: E501", "needs a reason"),
        ("skip", "reason"),
    ],
)
def test_a_bad_comment(study, comment, message):
    with pytest.raises(auditor.AuditError, match=f"model.py:8: .*{message}"):
        study.audit(f"smf.ols(BASE, df)  # audit: {comment}")


def test_acceptances_in_the_configuration(repository, command):
    entry = '[[tool.auditor.accept]]\ncode = "{}"\npath = "model.py"\nreason = "known"\n'
    Path("pyproject.toml").write_text(
        CONFIGURATION + entry.format("mediator") + entry.format("collider") + entry.format("poor-overlap")
    )
    edit("model.py", '"sex",', '"sex", "skill",')
    status, found = result(command, "--no-fit")
    assert status == 0 and [(each["file"], each["line"]) for each in found["findings"]] == [("pyproject.toml", 11)]
    repository.write('smf.ols(BASE + " + skill", df)', "other.py")
    assert command("other.py").status == 1


def test_a_starter_dag_cannot_pass_until_it_is_decided(study, command):
    study.write(
        'df["log hours"] = np.log(df.hours)\nsmf.ols("wage ~ training + age + Q(\'log hours\')", df[df.sex == "F"])'
    )
    assert command("model.py", "--init-dag", "dag.dot").status == 2 and Path("dag.dot").read_text() == DAG
    assert command("model.py", "--init-dag", "new.dot", "--exposure", "training").status == 0
    for name in ("age", "hours", "sex", "other_cause"):
        done = command("model.py", "--dag", "new.dot")
        line = int(re.search(r"new.dot:(\d+): this variable is still undecided", done.err)[1])
        assert done.status == 2 and Path("new.dot").read_text().split("\n")[line - 1].split()[0] == name
        edit("new.dot", f"  {name} [role=undecided]\n  //", "  //" if name == "other_cause" else " ")
    assert command("model.py", "--dag", "new.dot", "--no-report").status == 0


def test_raise_if_failed(study):
    study.audit("smf.ols(BASE, df)").raise_if_failed()
    with pytest.raises(AssertionError, match=r"error\[mediator\]  skill"):
        study.audit('smf.ols(BASE + " + skill", df)').raise_if_failed()


def test_the_actions_audit_step_in_a_shallow_clone(repository, tmp_path):
    import yaml

    base = git("rev-parse", "HEAD").strip()
    commit()
    edit("model.py", '"sex",', '"sex", "skill",')
    commit()
    git("clone", "-q", "--depth=1", repository.folder.as_uri(), str(tmp_path / "checkout"))
    (tmp_path / "auditor").symlink_to(sys.prefix)
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1]
    inputs = {"MODELS": "model.py\n", "DAG": "", "BASE": base, "FIT": "true"}
    runner = {
        "RUNNER_TEMP": tmp_path,
        "GITHUB_STEP_SUMMARY": tmp_path / "summary",
        "GITHUB_OUTPUT": tmp_path / "output",
    }
    done = subprocess.run(
        ["bash", "-eo", "pipefail", "-c", step["run"]],
        cwd=tmp_path / "checkout",
        env=os.environ | inputs | runner,
        capture_output=True,
        text=True,
    )
    assert set(inputs) == set(step["env"]) and done.returncode == 1 and done.stdout.startswith("::error file=model.py")
    assert "gains `skill`" in (tmp_path / "summary").read_text() and (tmp_path / "output").read_text() == "status=1\n"
    assert (tmp_path / "causal-audit.html").exists()


FAULTY = 'smf.ols(BASE + " + skill", df)'


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (f"{FAULTY}\nsmf.ols(BASE, df)", f"{FAULTY}\n{FAULTY}", 1),
        (f"{FAULTY}  # audit: accept[mediator] wanted", f"{FAULTY}  # audit: accept[mediator] wanted\n{FAULTY}", 1),
        (
            'smf.ols(os.environ["F"], df)\nsmf.ols(BASE, df)',
            'smf.ols(os.environ["F"], df)\nsmf.ols(os.environ["G"], df)',
            2,
        ),
        ("smf.ols(BASE, df[df.wage > 20])", "smf.ols(BASE, df[(df.wage > 20) & (df.wage < 32)])", 1),
        (f"{FAULTY}\nsmf.ols(BASE, df)", f"smf.ols(BASE, df)\n\n{FAULTY}", 0),
    ],
)
def test_an_old_finding_excuses_only_itself(repository, command, before, after, status):
    repository.write(before)
    commit()
    repository.write(after)
    assert command("--base", "HEAD", "--no-fit").status == status


def test_a_fault_that_arrives_with_its_own_dag_edit_is_called_out(repository, command):
    os.rename("dag.dot", "real.dot")
    os.symlink("real.dot", "dag.dot")
    commit()
    edit("model.py", '"sex",', '"sex", "skill",')
    edit("real.dot", "skill -> wage", "skill")
    assert "only because the DAG" in command("--base", "HEAD", "--no-fit").out


def test_a_configuration_with_only_a_dag_checks_every_model(repository, command):
    Path("pyproject.toml").write_text('[tool.auditor]\ndag = "dag.dot"')
    repository.write(FAULTY, "more/one.py")
    assert command("--no-fit", "--no-report").status == 1


def test_where_a_comment_counts(study):
    assert not study.audit(f"# smf.ols(BASE, df)  # audit: skip crude\n{FAULTY}", fit=False).passed
    assert study.audit(
        f"# audit: accept[mediator, collider] wanted\nfit = (\n  {FAULTY}\n  .fit()\n)", fit=False
    ).passed
    cells = [{"cell_type": "code", "source": code} for code in (HEADER + "# audit: skip scratch", FAULTY)]
    Path("model.ipynb").write_text(json.dumps({"cells": cells}))
    assert not auditor.audit("model.ipynb", dag="dag.dot", fit=False).passed
