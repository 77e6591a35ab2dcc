"""SARIF 2.1.0, with all that GitHub's code scanning requires."""

import json
import re
from urllib.parse import quote

from auditor import rules
from auditor.render.notes import Note, notes
from auditor.results import Audit
from auditor.version import __version__

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_MAX_RESULTS = 5000


def render(audit: Audit) -> str:
    """The findings as one SARIF run."""
    driver = {"name": "dag-auditor", "version": __version__, "rules": list(map(_rule, rules.CODES))}
    run = {
        "tool": {"driver": driver},
        "columnKind": "unicodeCodePoints",
        "invocations": [{"executionSuccessful": audit.exit_code != 2}],
        "results": list(map(_result, notes(audit)[:_MAX_RESULTS])),
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2)


def _rule(code: str) -> dict[str, object]:
    text = rules.named(code).documentation.strip()
    first = " ".join(re.sub(r"^\*\*.*?\*\*", "", text.split("\n\n")[0]).split())
    return {
        "id": code,
        "shortDescription": {"text": first.split(". ")[0].rstrip(".") + "."},
        "fullDescription": {"text": first},
        "help": {"text": text, "markdown": text},
    }


def _result(note: Note) -> dict[str, object]:
    finding = note.finding
    region = {
        "startLine": note.line,
        "endLine": note.line,
        "startColumn": note.columns[0],
        "endColumn": note.columns[1],
    }
    # In a message, braces are placeholders and square brackets make links.
    text = re.sub(r"[\\\[\]]", r"\\\g<0>", note.text).replace("{", "{{").replace("}", "}}")
    result: dict[str, object] = {
        "ruleId": finding.code,
        "level": note.level,
        "message": {"text": text},
        "locations": [
            {
                "physicalLocation": {
                    "artifactLocation": {"uri": quote(note.path, errors="surrogateescape")},
                    "region": region,
                }
            }
        ],
        "partialFingerprints": {"primaryLocationLineHash": f"{note.fingerprint[:16]}:1"},
    }
    if finding.reason:
        result["suppressions"] = [{"kind": "inSource", "justification": finding.reason}]
    if finding.new is not None:
        result["baselineState"] = "new" if finding.new else "unchanged"
    return result
