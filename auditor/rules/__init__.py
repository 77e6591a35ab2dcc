"""One finding a file: its test, its message and its documentation."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from auditor.errors import AuditError
from auditor.names import did_you_mean
from auditor.results import Finding
from auditor.rules.context import RuleContext

if TYPE_CHECKING:
    from auditor.results.numbers import FitResult

ABOUT_THE_AUDIT = ("unused-acceptance", "changed-assumptions")
# In the order in which findings are shown.
CODES = (
    "unreadable",
    "undeclared-feature",
    "latent-feature",
    "mediator",
    "collider",
    "selection",
    "open-backdoor",
    "open-indirect-path",
    "coarsened",
    "fit-selected",
    "invalid-instrument",
    "reverse-causation",
    "unmeasured-confounding",
    "instrument",
    "no-causal-path",
    "dag-contradicted",
    "poor-overlap",
    "weak-confounder",
    "precision",
    *ABOUT_THE_AUDIT,
)


def rule(code: str) -> Any:
    return import_module(f"{__name__}.{code.replace('-', '_')}")


def findings(case: RuleContext) -> list[Finding]:
    """What the graph alone says of a model that could be read."""
    checks = (getattr(rule(code), "check", None) for code in CODES)
    return list(dict.fromkeys(finding for check in checks if check for finding in check(case)))


def fit_findings(case: RuleContext, fit: FitResult) -> list[Finding]:
    """What the numbers add. None of these is an error: no statistic overrides the graph."""
    checks = (getattr(rule(code), "check_fit", None) for code in CODES)
    return [finding for check in checks if check for finding in check(case, fit)]


def in_order(found: list[Finding]) -> tuple[Finding, ...]:
    severities = ("error", "accepted", "warning", "note")
    return tuple(sorted(found, key=lambda finding: (severities.index(finding.severity), CODES.index(finding.code))))


def explain(code: str) -> str:
    """A finding's documentation, in Markdown."""
    if code not in CODES:
        raise AuditError(f"'{code}' is not a finding.{did_you_mean(code, CODES)} The codes are: {', '.join(CODES)}.")
    return f"## {code}\n\n{rule(code).DOCUMENTATION.strip()}\n"


def manual() -> str:
    """The page docs/findings.md."""
    introduction = "# Findings\n\n`audit --explain CODE` prints the same text. Only an error fails an audit.\n"
    return "\n".join([introduction, *map(explain, CODES)])
