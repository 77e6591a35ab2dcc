"""GitLab's Code Quality report."""

import json

from auditor.render.notes import notes
from auditor.results import Audit

_SEVERITIES = {"error": "major", "warning": "minor", "note": "info"}


def render(audit: Audit) -> str:
    """The findings as a Code Quality report."""
    items = [
        {
            "description": note.text,
            "check_name": note.finding.code,
            "fingerprint": note.fingerprint,
            "severity": _SEVERITIES[note.level],
            "location": {"path": note.path, "lines": {"begin": note.line}},
        }
        for note in notes(audit)
    ]
    return json.dumps(items, indent=2)
