"""A thing is said once, and the JSON still has a record of each."""

import json
from pathlib import Path

import pytest
from support.study import DAG

import auditor

NAMES = [f"c{number}" for number in range(9)]
CONFOUNDED = f"digraph {{ x [role=exposure]; y [role=outcome]; {{a {' '.join(NAMES)}}} -> {{x y}}; x -> y }}"


def test_like_findings_are_one_entry_that_names_them_all():
    result = auditor.audit([], dag=CONFOUNDED, fit=False)
    text, page = str(result), result.to_html()
    assert text.count("error[open-backdoor]") == page.count("Error: open-backdoor") == 1
    assert f"without each of a, {', '.join(NAMES[:-1])} and c8, a non-causal path stays open" in text
    assert text.count("←") == 3 and "7 more" in text and page.count('class="path"') == 10
    assert len(result.to_dict()["models"][0]["findings"]) == 10


def test_an_accepted_finding_is_not_grouped_with_those_that_fail(study):
    code = "smf.ols('y ~ x', pd.read_csv('absent.csv'))  # audit: accept[open-backdoor: c3] it is slight"
    lines = str(study.audit(code, dag=CONFOUNDED, fit=False)).splitlines()
    assert [("c3" in line, line.split("[")[0].strip()) for line in lines if "[open-backdoor]" in line] == [
        (False, "error"),
        (True, "accepted"),
    ]


@pytest.mark.parametrize("kind", ["text", "markdown", "github", "gitlab"])
def test_a_warning_about_the_dag_is_given_once(study, command, kind):
    Path("dag.dot").write_text(DAG.replace("-> skill -> wage", "").replace("{training hours", "{hours"))
    study.write("smf.ols(BASE, df)\nsmf.ols(BASE + ' + hours', df)\nsmf.ols(BASE + ' + hired', df)")
    audit = ("model.py", "--dag", "dag.dot", "--no-fit", "--format")
    warning = "is an arrow missing?"
    assert command(*audit, kind).out.count(warning) == Path("reports/model.html").read_text().count(warning) == 1
    models = json.loads(command(*audit, "json", "--no-report").out)["models"]
    assert all("no-causal-path" in [each["code"] for each in model["findings"]] for model in models)
