"""The project's chores. Each sets up `.venv` first, so a fresh clone needs only Python and pip.

python dev.py demo             audit the retargeting example and write its report
python dev.py test             run the tests; further arguments go to pytest
python dev.py test-slow        run the tests of extreme inputs, large tables and long simulations
python dev.py test-libraries   install the modelling libraries, and test each adapter against its own
python dev.py lint             ruff, mypy and Import Linter
python dev.py reports          regenerate reports/ and docs/findings.md
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
# Each holds all that those before it do.
REQUIREMENTS = (".", ".[dev]", ".[dev,libraries]")
NEEDS = {
    "demo": ".",
    "reports": ".",
    "test": ".[dev]",
    "test-slow": ".[dev]",
    "lint": ".[dev]",
    "test-libraries": ".[dev,libraries]",
}
TESTS = {
    "test": ["-m", "not slow"],
    "test-slow": ["-m", "slow"],
    "test-libraries": ["tests/readers/python/libraries/installed"],
}
EXAMPLE_OPTIONS = {
    "retargeting": [],
    "weak-confounder": ["--methods", "bma,bac,pds,dml"],
    "instrument-amplification": ["--methods", "iv,bac"],
    "selection-bias": ["--methods", "heckman,ipsw,control-function"],
    "nhefs": ["--methods", "ipw,aipw,matching,subclassification"],
    "survival": ["--horizon", "120"],
    "panel": ["--methods", "did"],
}


def run(program: str, *arguments: str) -> int:
    """Run one of the environment's programs, and return its exit status."""
    return subprocess.run([PROGRAMS / program, *arguments], cwd=ROOT).returncode


def set_up(requirement: str) -> None:
    """Install the project into `.venv`, unless all that is required is there."""
    stamp, project = ENVIRONMENT / "installed", (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    enough = [project + each for each in REQUIREMENTS[REQUIREMENTS.index(requirement) :]]
    if stamp.exists() and stamp.read_text(encoding="utf-8") in enough:
        return
    print("Installing into .venv; the first time takes a few minutes.", file=sys.stderr, flush=True)
    if not PROGRAMS.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    if run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", requirement):
        sys.exit("The installation failed; pip's message is above.")
    stamp.write_text(project + requirement, encoding="utf-8")


def audit_example(name: str) -> int:
    """An example is meant to fail its audit, so only "could not audit" is a failure here."""
    files = [f"dags/{name}/model.py", "--dag", f"dags/{name}/dag.dot", "--report", f"reports/{name}.html"]
    return int(run("audit", *files, *EXAMPLE_OPTIONS[name]) not in (0, 1))


def main(chore: str = "", *arguments: str) -> int:
    """Do one chore, and return the exit status."""
    if chore not in NEEDS:
        sys.exit(__doc__)
    set_up(NEEDS[chore])
    if chore == "demo":
        return audit_example("retargeting")
    if chore in TESTS:
        return run("pytest", "--quiet", "--numprocesses=auto", "--maxprocesses=4", *TESTS[chore], *arguments)
    if chore == "lint":
        return max(run("ruff", "check"), run("ruff", "format", "--check"), run("mypy"), run("lint-imports"))
    write_manual = "from auditor import rules; open('docs/findings.md', 'wb').write(rules.manual().encode())"
    return max(run("python", "-c", write_manual), *map(audit_example, EXAMPLE_OPTIONS))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
