"""Findings as a flat list at places in the repository, which every code review format starts from."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from auditor.errors import AuditError
from auditor.files import read_text, repository_of
from auditor.lines import CellLine, line_text
from auditor.render.changes import callouts
from auditor.render.grouping import dag_warnings, without_dag_warnings
from auditor.render.wording import path_text
from auditor.results import Audit, Finding

CHANGED = "changed-assumptions"
_ASSUMED = "design-assumptions"
_NOT_COUNTED = "This does not fail the audit, because another fit is marked as primary."


@dataclass(frozen=True)
class Note:
    """A finding, with its place in the repository and its whole text."""

    finding: Finding
    level: str
    """error, warning or note. Only what fails the audit is an error."""
    text: str
    path: str
    """From the repository's root."""
    line: int
    columns: tuple[int, int]
    """From 1, the second one past the end."""
    fingerprint: str


def notes(audit: Audit) -> list[Note]:
    """The worst first."""
    root, seen, found = repository_of(Path.cwd()) or Path.cwd(), Counter[str](), []
    lines_of: dict[str, list[str]] = {}
    for finding, subject, text in _findings(audit):
        file, line = finding.file or audit.dag.file or "pyproject.toml", finding.line or 1
        path = Path(os.path.relpath(os.path.realpath(file), root.resolve())).as_posix()
        # Never the line or an estimate: a finding must stay itself when code moves.
        identity = "\0".join([finding.code, path, subject, *finding.variables])
        seen[identity] += 1
        fingerprint = hashlib.sha256(f"{identity}\0{seen[identity]}".encode(errors="replace")).hexdigest()[:32]
        level = "error" if finding.fails else "warning" if finding.severity in ("error", "warning") else "note"
        if file not in lines_of:
            lines_of[file] = _lines(file)
        found.append(
            Note(
                finding,
                level,
                f"In {line_text(line)}: {text}" if isinstance(line, CellLine) else text,
                path,
                line,
                _columns("".join(lines_of[file][line - 1 : line]), finding),
                fingerprint,
            )
        )
    return sorted(found, key=lambda note: ("error", "warning", "note").index(note.level))


def _findings(audit: Audit) -> Iterator[tuple[Finding, str, str]]:
    for problem in audit.errors:
        yield (
            Finding("unreadable", "error", (), problem.message, "", file=problem.file, line=problem.line),
            "",
            problem.message,
        )
    for file, line, sentence in callouts(audit.changes) if audit.changes else ():
        yield Finding(CHANGED, "warning", (), sentence, "", file=file, line=line), sentence, sentence
    for model in audit.models:
        dag = audit.dag_of(model)
        for finding in without_dag_warnings(model, audit).findings:
            message = f"[{model.label}] {finding.message}." if model.label else f"{finding.message}."
            parts = [message, f"Path: {path_text(finding, dag.latent)}." if finding.path else ""]
            parts.append(f"Accepted: {finding.reason}" if finding.reason else f"Fix: {finding.fix}.")
            parts.append("This is not new." if finding.new is False and finding.severity == "error" else "")
            parts.append(_NOT_COUNTED if finding.secondary and finding.severity == "error" else "")
            yield replace(finding, file=finding.file or dag.file), model.outcome, " ".join(filter(None, parts))
        if model.design_assumptions:
            text = f"The verdict assumes, besides the DAG: {' '.join(model.design_assumptions)}"
            yield Finding(_ASSUMED, "note", (), text, "", file=model.file, line=model.line), model.outcome, text
    for dag, warnings in dag_warnings(audit):
        yield from ((each, dag.outcome, f"{each.message}. Fix: {each.fix}.") for each in warnings)
    yield from ((finding, finding.message, f"{finding.message}. Fix: {finding.fix}.") for finding in audit.findings)


def _lines(file: str) -> list[str]:
    try:
        return read_text(Path(file), "model").split("\n")
    except AuditError:
        return []


def _columns(line: str, finding: Finding) -> tuple[int, int]:
    for name in finding.variables:
        if match := re.search(rf"(?<!\w){re.escape(name)}(?!\w)", line):
            return match.start() + 1, match.end() + 1
    return 1, len(line) + 1
