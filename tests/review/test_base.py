"""With --base, an old finding excuses only itself, and the base is where the branch began."""

import json
from pathlib import Path

import pytest
from support.repository import commit, git
from support.study import DAG

AUDIT = ("model.py", "--dag", "dag.dot", "--no-fit", "--no-report", "--base")
GOOD, CRUDE = "smf.ols(BASE, df).fit()", "smf.ols('wage ~ training + region + sex + tenure', df).fit()"
UNDECLARED = "smf.ols('wage ~ training + age + region + sex + tenure + clinic', df)"
UNREADABLE = "F = ['age', 'region']\nprint(df.shape)\nsmf.ols('wage ~ training + ' + '+'.join(F) + os.environ['F'], df)"
LONG = "df.wage + 0 * df.wage + 0 * df.wage + 0 * df.wage + 0 * df.wage"

# The code at the base, an edit of it, and whether that must fail.
EDITS = {
    "an undeclared column, and a confounder goes": (UNDECLARED, " + age", "", True),
    "an undeclared column, and a harmless one comes": (UNDECLARED, " + age", " + age + hours", False),
    "an undeclared column beside an old fault": (UNDECLARED.replace(" + age", ""), "sex", "sex + hours", False),
    "an undeclared column goes, and an old fault shows": (UNDECLARED.replace(" + age", ""), " + clinic", "", False),
    "an undeclared column becomes a filter": (UNDECLARED, "df)", "df[df.clinic > 3])", True),
    "an undeclared filter changes": ("smf.ols(BASE, df[df.clinic > 3])", "3", "4", True),
    "an unreadable model's list changes": (UNREADABLE, "'age', ", "", True),
    "an unreadable model's list is altered": (UNREADABLE, "print", "F.remove('age')\nprint", True),
    "an unreadable model's rows change": (UNREADABLE, "print", "df = df[df.wage > 26]\nprint", True),
    "an unreadable model's surroundings change": (UNREADABLE, "print(df.shape)", "# now\nn = len(df)\nprint(n)", False),
    "a threshold moves": ("smf.ols(BASE, df[df.wage > 0])", "0", "26", True),
    "in a constant": ("CUT = 0\nsmf.ols(BASE, df[df.wage > CUT])", "0", "26", True),
    "in a column": ("df['kept'] = df.wage > 0\nsmf.ols(BASE, df[df.kept])", "0", "26", True),
    "in a query": ("smf.ols(BASE, df.query('wage > 0'))", "0", "26", True),
    "at the end of a long condition": (f"smf.ols(BASE, df[{LONG} > 1])", "1", "26", True),
    "in a count of rows": ("smf.ols(BASE, df.nlargest(500, 'wage'))", "500", "50", True),
    "a filter is turned round": ("smf.ols(BASE, df[(df.wage > 26)])", "[(", "[~(", True),
    "a filter is respelled": ("df['k'] = 1\nsmf.ols(BASE, df[df.wage > 0])", "df.wage > 0", "df['wage']>0", False),
    "a filter gets a harmless neighbour": (
        "smf.ols(BASE, df[df.wage > 0])",
        "smf",
        "df['k'] = 1\ndf = df[df.age > 20]\nsmf",
        False,
    ),
    "the crude fit goes, and the main one becomes it": (
        f"crude = {CRUDE}\nmain = {GOOD}",
        None,
        f"main = {CRUDE}",
        True,
    ),
    "with other options": (f"crude = {CRUDE}\nmain = {GOOD}", None, f"main = {CRUDE[:-1]}cov_type='HC1')", True),
    "under a third name": (f"crude = {CRUDE}\nmain = {GOOD}", None, f"final = {CRUDE}", True),
    "told apart by labels": (f"print('crude', {CRUDE})\nprint('main', {GOOD})", None, f"print('main', {CRUDE})", True),
    "told apart by nothing": (f"{CRUDE}\n{GOOD}", None, CRUDE.replace("sex", "sex + hours"), True),
    "the two swap faults": (f"crude = {CRUDE}\nmain = {GOOD}", None, f"crude = {GOOD}\nmain = {CRUDE}", True),
    "the main fit goes, and the crude one stays": (f"crude = {CRUDE}\nmain = {GOOD}", None, f"crude = {CRUDE}", False),
    "one of two like fits goes": (f"{CRUDE}\n{CRUDE}", None, CRUDE, False),
    "a fit is renamed": (f"crude = {CRUDE}\nmain = {GOOD}", "crude", "rough", False),
    "a faulty fit gains a harmless feature": (f"{CRUDE}\n{GOOD}", "sex", "sex + hours", False),
    "a fit moves into a function": (f"fit = {CRUDE}", None, f"def main():\n    return {CRUDE}\nmain()", False),
}


@pytest.fixture
def repository(study, workers):
    git("init", "-q", "-b", "main")
    workers.assign(clinic=workers.plant).to_csv("workers.csv", index=False)
    return study


@pytest.mark.parametrize(("code", "old", "new", "fails"), EDITS.values(), ids=EDITS)
def test_what_counts_as_new(repository, command, code, old, new, fails):
    repository.write(code)
    commit()
    assert command(*AUDIT, "HEAD").status == 0
    repository.write(code.replace(old, new) if old else new)
    done = command(*AUDIT, "HEAD")
    assert bool(done.status) == fails, done.out


def test_the_fault_behind_an_old_unknown_is_named(repository, command):
    repository.write(UNDECLARED)
    commit()
    repository.write(UNDECLARED.replace(" + age", ""))
    (model,) = json.loads(command(*AUDIT, "HEAD", "--format", "json").out)["models"]
    assert {(each["code"], *each["variables"], each["new"]) for each in model["findings"]} == {
        ("undeclared-feature", "clinic", False),
        ("open-backdoor", "age", True),
    }


@pytest.fixture
def branch(repository):
    """A branch that leaves a fault alone, which main has since mended. Gives the commit where they part."""
    repository.write(CRUDE)
    commit()
    start = git("rev-parse", "HEAD").strip()
    repository.write(GOOD)
    commit()
    git("checkout", "-q", "-b", "topic", start)
    Path("notes.txt").write_text("Unrelated")
    commit()
    commit()
    return start


def test_a_fix_on_main_does_not_fail_a_branch(branch, command):
    done = command(*AUDIT, "main", "--format", "json")
    assert done.status == 0 and json.loads(done.out)["changes"]["commit"] == branch


def test_a_shallow_clone_is_told_what_to_fetch(branch, command, tmp_path, monkeypatch):
    git("clone", "-q", "--depth=1", "--no-single-branch", Path.cwd().as_uri(), str(tmp_path / "clone"))
    parent = git("rev-parse", "HEAD~").strip()
    monkeypatch.chdir(tmp_path / "clone")
    done = command(*AUDIT, "origin/main")
    assert done.status == 2 and "git fetch --unshallow" in done.err
    git("fetch", "-q", "--depth=1", "origin", parent)
    assert command(*AUDIT, parent).status == 0
    git("fetch", "-q", "--unshallow")
    assert command(*AUDIT, "origin/main").status == 0


def test_a_dag_in_a_submodule_is_read_at_its_recorded_commit(repository, command, tmp_path):
    shared = tmp_path / "shared"
    git("init", "-q", str(shared))
    (shared / "dag.dot").write_text(DAG)
    git("-C", str(shared), "add", "-A")
    git("-C", str(shared), "commit", "-qm", "A DAG")
    git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(shared), "graphs")
    repository.write(GOOD)
    commit()
    arguments = ("model.py", "--dag", "graphs/dag.dot", *AUDIT[3:], "HEAD")
    assert "no model, DAG or acceptance has changed" in command(*arguments).out

    Path("graphs/dag.dot").write_text(DAG.replace("worker_id", "hours -> training"))
    git("-C", "graphs", "commit", "-qam", "A confounder")
    done = command(*arguments)
    assert done.status == 1 and "adds hours -> training" in done.out

    git("update-index", "--cacheinfo", f"160000,{'1' * 40},graphs")
    git("commit", "-qm", "A commit that was never fetched")
    assert "graphs: the base's commit 111111111111 is not in this clone" in command(*arguments).err
