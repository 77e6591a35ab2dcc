"""The part of a study design that needs the data."""

from collections.abc import Sequence
from dataclasses import replace

from auditor import rules
from auditor.data.replay import Replay
from auditor.judge.verdict import Judgement
from auditor.records import record
from auditor.results import ModelResult
from auditor.results.common import Estimand
from auditor.results.design import DesignCheck
from auditor.rules.rule import Rule


@record
class DesignChecks:
    """One model's rows, as its design looks at them. They can warn, and never change a verdict."""

    judgement: Judgement
    replay: Replay

    @property
    def estimand(self) -> Estimand | None:
        """Whose effect the design gives, if it settles that. It is asked before the fits are made."""
        return None

    def added_to(self, result: ModelResult) -> ModelResult:
        """The fitted result, with the design's `checks`, its `plot` and any `alternative` estimate."""
        return result

    def with_checks(self, result: ModelResult, checks: Sequence[tuple[DesignCheck, Rule, str]]) -> ModelResult:
        """The result with these checks. One that fails is also a warning of its rule, with that fix."""
        binding = self.judgement.binding
        warnings = (
            rule.finding_at(binding.fit.site.place, binding.exposures, _as_clause(check.message), fix)
            for check, rule, fix in checks
            if check.passed is False
        )
        return replace(
            result,
            checks=(*result.checks, *(check for check, _, _ in checks)),
            findings=rules.in_order([*result.findings, *warnings]),
        )


def _as_clause(sentence: str) -> str:
    return sentence[0].lower() + sentence[1:].removesuffix(".")
