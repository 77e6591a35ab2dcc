"""Saying a thing once: like findings as one, and the warnings about a DAG apart from its many models."""

import re
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from auditor.names import listed
from auditor.results import Audit, DagResult, Finding, ModelResult
from auditor.rules.undeclared_feature import named_at_once

_FEWEST_GROUPED = 3
_MOST_IN_MESSAGE, _MOST_IN_FIX = 12, 60
# Each of these is about a line of its own, which a group would hide.
_NEVER_GROUPED = ("unreadable", "unchecked")
_ABOUT_THE_DAG = ("no-causal-path", "dag-contradicted")


class Group(NamedTuple):
    """Findings of one kind and one standing, or a single finding."""

    findings: Sequence[Finding]

    @property
    def first(self) -> Finding:
        """It has the code, the severity and the reason of them all."""
        return self.findings[0]

    @property
    def message(self) -> str:
        """What they all say."""
        return f"{len(self.findings)} findings of this kind" if self.details else self._messages[0]

    @property
    def details(self) -> list[str]:
        """Their messages, where one sentence cannot hold them."""
        messages = self._messages
        return messages if len(messages) > 1 else []

    @property
    def fixes(self) -> list[str]:
        """In as few sentences as will hold them."""
        return _merged(((each.fix, each.variables) for each in self.findings), _MOST_IN_FIX)

    @property
    def _messages(self) -> list[str]:
        return _merged(((each.message, each.variables) for each in self.findings), _MOST_IN_MESSAGE)


def grouped(findings: Iterable[Finding]) -> list[Group]:
    """The findings in their order, with three or more of a kind as one group."""
    kinds: dict[Hashable, list[Finding]] = {}
    for position, each in enumerate(named_at_once(findings)):
        kind = position if each.code in _NEVER_GROUPED else (each.code, each.severity, each.fails, each.reason)
        kinds.setdefault(kind, []).append(each)
    groups: list[Group] = []
    for alike in kinds.values():
        groups += [Group(alike)] if len(alike) >= _FEWEST_GROUPED else [Group([each]) for each in alike]
    return groups


def _merged(sentences: Iterable[tuple[str, Sequence[str]]], most: int) -> list[str]:
    """Sentences that differ only in the variable that they are about become one."""
    frames: dict[tuple[str, str], dict[str, None]] = {}
    for text, variables in sentences:
        match = re.search(rf"(?<!\w){re.escape(variables[0])}(?!\w)", text) if len(variables) == 1 else None
        before, name, after = (text[: match.start()], match[0], text[match.end() :]) if match else (text, "", "")
        frames.setdefault((before, after), {})[name] = None
    return [
        f"{before}{'each of ' if len(names) > 1 else ''}{listed(names, most)}{after}"
        for (before, after), names in frames.items()
    ]


def dag_warnings(audit: Audit) -> list[tuple[DagResult, list[Finding]]]:
    """With several models, what they find to say of each DAG. A single model keeps these among its own findings."""
    found: dict[int, dict[Hashable, Finding]] = {}
    for model in audit.models:
        for each in model.findings:
            if _is_said_once(each, audit):
                found.setdefault(model.dag_index, {}).setdefault((each.code, each.variables, each.fix), each)
    return [(audit.dags[index], list(warnings.values())) for index, warnings in found.items()]


def without_dag_warnings(model: ModelResult, audit: Audit) -> ModelResult:
    """The model, less the findings that `dag_warnings` gives."""
    return replace(model, findings=tuple(each for each in model.findings if not _is_said_once(each, audit)))


def _is_said_once(finding: Finding, audit: Audit) -> bool:
    return finding.code in _ABOUT_THE_DAG and finding.severity == "warning" and len(audit.models) > 1
