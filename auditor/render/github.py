"""GitHub Actions' workflow commands, which become annotations."""

from auditor.render.notes import notes
from auditor.render.wording import tally
from auditor.results import Audit

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_LONGEST_MESSAGE = 2000


def render(audit: Audit) -> str:
    """An annotation for each finding, and then the tally."""
    lines = []
    for note in notes(audit):
        place = f"file={_property(note.path)},line={note.line},col={note.columns[0]},endColumn={note.columns[1]}"
        message = _message(note.text[:_LONGEST_MESSAGE])
        lines.append(f"::{_COMMANDS[note.level]} {place},title={_property(note.finding.code)}::{message}")
    return "\n".join([*lines, tally(audit)])


def _message(text: str) -> str:
    # The runner takes ##[ for a command anywhere in a line.
    escaped = text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A").replace("##[", "## [")
    return "".join(letter if letter.isprintable() else " " for letter in escaped)


def _property(text: str) -> str:
    return _message(text).replace(":", "%3A").replace(",", "%2C")
