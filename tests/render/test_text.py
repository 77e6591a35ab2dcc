"""The terminal's text takes its decisions from the result's data, whatever the words are."""

import re
from dataclasses import replace

from support.paths import EXAMPLES

from auditor import pipeline
from auditor.render.text import as_text
from auditor.request import Request
from auditor.results import Skipped


def retargeting():
    folder = EXAMPLES / "retargeting"
    return pipeline.run([Request(folder / "dag.dot", [folder / "model.py"], fit=False)]).audit


def test_only_the_status_the_codes_and_the_fix_are_coloured():
    audit = replace(retargeting(), skipped=(Skipped("model.py", 3, "known to  FAIL"),))
    coloured = as_text(audit, colour=True)
    codes = [f"{each.severity}[{each.code}]" for each in audit.models[0].findings]
    assert re.findall(r"\x1b\[1;\d+m(.*?)\x1b\[0m", coloured) == ["FAIL", *codes, "fix:"]
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == as_text(audit)


def test_a_missing_fit_is_explained_only_if_one_was_wanted():
    audit = retargeting()
    assert "no numbers" not in as_text(audit)
    wanted = replace(audit.models[0], fit_wanted=True, fit_skipped="--no-fit.csv is missing")
    assert "no numbers: --no-fit.csv is missing" in as_text(replace(audit, models=(wanted,)))


def test_a_fix_is_shown_unless_the_repair_has_it():
    audit = retargeting()
    (model,) = audit.models
    own = replace(model.findings[0], fix="add a constant", in_repair=False)
    assert f"      {model.findings[0].fix}\n" not in as_text(audit)
    assert "      add a constant\n" in as_text(replace(audit, models=(replace(model, findings=(own,)),)))
