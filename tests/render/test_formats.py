"""The formats for code review, on names and reasons that try to be markup."""

import json
import re
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from markdown_it import MarkdownIt
from support.paths import ROOT

NAME = "<b>@all `x` |,%0A ##[error] {0} [a](b)"
REASON = "see ::error::<img src=x> ``` @team"
FILE = "a b,é#.py"
SCHEMA = ROOT.parent / "shared/sarif-2.1.0.schema.json"


@pytest.fixture
def rendered(study, command):
    Path("dag.dot").write_text(
        f'digraph {{ x [role=exposure]; y [role=outcome]; x -> {{"{NAME}" end}} -> y -> c; x -> c }}'
    )
    code = f'sm.OLS(df.y, sm.add_constant(df[[\n  "x", "c",\n  "é" and "{NAME}", "end"]]))  # audit: accept[collider] {REASON}'

    def run(kind, above=""):
        study.write(above + code, FILE)
        done = command(FILE, "--dag", "dag.dot", "--no-fit", "--no-report", "--format", kind)
        assert done.status == 1
        return done.out

    return run


def test_github(rendered):
    first, *others, last = rendered("github").splitlines()
    place, message = re.fullmatch(r"::error (.*?)::(.*)", first).groups()
    assert dict(map(unquote, each.split("=")) for each in place.split(",")) == {
        "file": FILE,
        "line": "10",
        "col": "12",
        "endColumn": str(12 + len(NAME)),
        "title": "mediator",
    }
    assert unquote(message).startswith(NAME.replace("##[", "## ["))
    assert [line.split()[0] for line in others] == ["::error", "::notice"] and last == "0 of 1 model passed."


def test_text_cannot_command_a_runner(rendered):
    assert not re.search(r"(?m)^\s*::|##\[", rendered("text"))


def test_gitlab_fingerprints_survive_a_move(rendered):
    items, moved = (json.loads(rendered("gitlab", above)) for above in ("", "\n\n"))
    assert [(each["severity"], each["location"]["path"], each["location"]["lines"]["begin"]) for each in items] == [
        ("major", FILE, 10),
        ("major", FILE, 10),
        ("info", FILE, 9),
    ]
    assert [each["fingerprint"] for each in items] == [each["fingerprint"] for each in moved] and len(
        {each["fingerprint"] for each in items}
    ) == 3


def test_sarif_has_what_github_requires(rendered):
    (run,) = json.loads(rendered("sarif"))["runs"]
    described = {
        rule["id"]
        for rule in run["tool"]["driver"]["rules"]
        if rule["help"]["text"] and 0 < len(rule["fullDescription"]["text"]) <= 1024
    }
    for result in run["results"]:
        place = result["locations"][0]["physicalLocation"]
        assert (
            result["ruleId"] in described
            and result["partialFingerprints"]
            and place["artifactLocation"]["uri"] == "a%20b%2C%C3%A9%23.py"
        )
        assert set(place["region"]) == {"startLine", "endLine", "startColumn", "endColumn"}
    assert (
        "{{0}} \\[a\\]" in run["results"][0]["message"]["text"]
        and run["results"][2]["suppressions"][0]["justification"] == REASON
    )


@pytest.mark.skipif(not SCHEMA.exists(), reason="the OASIS schema is not beside the project")
def test_sarif_validates(rendered):
    validator = jsonschema.Draft4Validator(json.loads(SCHEMA.read_bytes()), format_checker=jsonschema.FormatChecker())
    assert list(validator.iter_errors(json.loads(rendered("sarif")))) == []


def test_markdown_keeps_names_in_code(rendered):
    tokens = MarkdownIt().parse(rendered("markdown"))
    inline = [child for token in tokens for child in token.children or ()]
    assert {each.content for each in inline if each.type.startswith("html")} == {"<br>"}
    assert not any("@" in each.content for each in inline if each.type == "text")
    assert REASON in [each.content for each in inline if each.type == "code_inline"]
    (diagram,) = (token.content for token in tokens if token.info == "mermaid")
    assert all(
        re.fullmatch(r'flowchart LR|  n\d --> n\d|  n\d\(?\["[\w #;]*"\]\)?', line) for line in diagram.splitlines()
    )


def test_markdown_is_cut_between_findings(study, command):
    study.write('for _ in "x" * 300:\n    smf.ols("wage ~ training + skill", df)')
    text = command("model.py", "--dag", "dag.dot", "--no-fit", "--no-report", "--format", "markdown").out
    assert 60_000 < len(text.encode()) <= 65_000 and text.count("```") % 2 == 0 and "more entries are left out" in text
