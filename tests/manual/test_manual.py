"""The manual's commands and snippets, run page by page in order, and its lists held against the code."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from support.paths import ROOT

import auditor
from auditor.estimators import METHODS
from auditor.flags import parser

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "dags/README.md"]
BLOCK = re.compile(r'(?ms)^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$')


def run_console(text, command):
    for line, expected in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", text):
        program, *arguments = shlex.split(line)
        if program == "git":
            subprocess.run([program, *arguments], check=True)
            continue
        done = command(*arguments)
        assert program == "audit" and done.status in (0, 1), done.err
        pattern = ".*".join(re.escape(part.strip(" ")) for part in re.split(r"\n?\.\.\.\n?", expected.rstrip()))
        assert re.search(pattern, done.err + done.out, re.DOTALL), f"{line}\n{done.err}{done.out}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_page_works(page, tmp_path, monkeypatch, command):
    shutil.copytree(ROOT / "dags", tmp_path / "dags")
    monkeypatch.chdir(tmp_path)
    for name in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{name}_NAME", "Reader")
        monkeypatch.setenv(f"GIT_{name}_EMAIL", "reader@example.org")
    text = page.read_text(encoding="utf-8")
    for language, title, body in BLOCK.findall(text):
        if title:
            Path(title).parent.mkdir(parents=True, exist_ok=True)
            Path(title).write_text(body, encoding="utf-8")
        if language == "console":
            run_console(body, command)
        elif language == "python":
            exec(body, {})
        elif language == "yaml":
            assert yaml.safe_load(body)
        elif language == "sh":
            # These set up an environment or take many minutes. CI runs the README's.
            assert all((ROOT / script).is_file() for script in re.findall(r"(?m)^python (\S+)", body))
    if Path(".github").exists() and shutil.which("actionlint"):
        subprocess.run(["actionlint", ".github/workflows/audit.yml"], check=True)
    for target, anchor in re.findall(r"\]\(([\w./-]+)(?:#([\w-]+))?\)", text):
        assert os.path.exists(page.parent / target)
        if anchor:
            assert f"#-{anchor}\n" in (page.parent / target).read_text(encoding="utf-8").lower().replace(" ", "-")


def test_the_reference_has_every_flag_key_and_method():
    reference = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    result = auditor.audit(ROOT / "dags/retargeting/model.py", dag=ROOT / "dags/retargeting/dag.dot").to_dict()
    model = result["models"][0]
    assert [
        key
        for part in (result, result["dag"], model, model["fit"], model["findings"][0])
        for key in part
        if f"`{key}`" not in reference
    ] == []
    assert [
        flag
        for flag in re.findall(r"(?<![\w-])--[\w-]+", parser().format_help())
        if flag not in reference and not flag.endswith("-")
    ] == []
    assert [name for name in METHODS if f"`{name}`" not in (ROOT / "docs/methods.md").read_text(encoding="utf-8")] == []
