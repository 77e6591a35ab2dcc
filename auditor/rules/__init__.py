"""One finding a file. The file defines `RULE`, and is found by its name."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, get_args

from auditor.errors import AuditError
from auditor.extensions import names_in_package
from auditor.names import did_you_mean
from auditor.results import Finding, Severity
from auditor.rules.context import RuleContext
from auditor.rules.rule import Rule, Stage

if TYPE_CHECKING:
    from auditor.results.numbers import FitResult

# In which findings of one severity are shown. A rule that is not listed comes last.
_ORDER = (
    "unreadable",
    "undeclared-feature",
    "latent-feature",
    "absorbed-exposure",
    "mediator",
    "collider",
    "selection",
    "open-backdoor",
    "open-indirect-path",
    "coarsened",
    "constrained",
    "fit-selected",
    "no-intercept",
    "collinear-exposure",
    "imputed-outcome",
    "censoring-ignored",
    "invalid-instrument",
    "invalid-subgroup",
    "reverse-causation",
    "feedback",
    "unmeasured-confounding",
    "design-contradicted",
    "staggered-adoption",
    "instrument",
    "unmarked-design",
    "unchecked",
    "substitute-table",
    "no-causal-path",
    "dag-contradicted",
    "poor-overlap",
    "weak-instrument",
    "weak-confounder",
    "precision",
    "unused-acceptance",
    "changed-assumptions",
    "design-assumptions",
)
CODES = names_in_package(__file__, order=_ORDER, ignore=("advice", "context", "rule"))


def named(code: str) -> Rule:
    """The rule with one of the `CODES`."""
    rule: Rule = import_module(f"{__name__}.{code.replace('-', '_')}").RULE
    return rule


def findings(context: RuleContext) -> list[Finding]:
    """What the graph alone says of a model that could be read."""
    return _check("graph", context)


def fit_findings(context: RuleContext, fit: FitResult) -> list[Finding]:
    """What the numbers add."""
    return _check("fit", replace(context, fit=fit))


def _check(stage: Stage, context: RuleContext) -> list[Finding]:
    checks = (rule.check for rule in map(named, CODES) if rule.check and rule.stage == stage)
    return list(dict.fromkeys(finding for check in checks for finding in check(context)))


def in_order(found: Iterable[Finding]) -> tuple[Finding, ...]:
    """The worst first, and then in the order of `CODES`."""
    severities = get_args(Severity)
    return tuple(sorted(found, key=lambda finding: (severities.index(finding.severity), CODES.index(finding.code))))


def explain(code: str) -> str:
    """A finding's documentation, in Markdown."""
    if code not in CODES:
        raise AuditError(f"'{code}' is not a finding.{did_you_mean(code, CODES)} The codes are: {', '.join(CODES)}.")
    return f"## {code}\n\n{named(code).documentation.strip()}\n"


def manual() -> str:
    """The page docs/findings.md."""
    introduction = "# Findings\n\n`audit --explain CODE` prints the same text. Only an error fails an audit.\n"
    return "\n".join([introduction, *map(explain, CODES)])
