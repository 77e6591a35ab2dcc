"""Applying acceptances to findings, and keeping track of those that match none."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from auditor import rules
from auditor.judge.directives import Directive
from auditor.model.places import Place, Source
from auditor.model.spec import ModelSpec
from auditor.results import SKIP, Acceptance, Finding, ModelResult


class Ledger:
    def __init__(self) -> None:
        self.seen: dict[Acceptance, None] = {}
        self._used: set[Acceptance] = set()

    def expect(self, acceptances: Iterable[Acceptance]) -> None:
        self.seen |= dict.fromkeys(acceptances)

    def read(self, directives: Sequence[Directive], fits: Sequence[ModelSpec], script: Source) -> None:
        """A module's comments may be meant for another script, so only the script's own can be found unused."""
        self.expect(each.acceptance for each in directives if each.comment.source is script)
        skips = (each for each in directives if each.acceptance.code == SKIP)
        self._use(each.acceptance for each in skips if any(map(each.comment.is_on, fits)))

    def _use(self, acceptances: Iterable[Acceptance]) -> None:
        used = list(acceptances)
        self.expect(used)
        self._used.update(used)

    def applied(
        self, model: ModelResult, fit: ModelSpec, directives: Iterable[Directive], configured: Iterable[Acceptance]
    ) -> ModelResult:
        offered = [each for each in configured if _is_for(each, model)]
        places = {factor.place for factor in (*fit.factors, *fit.instruments)}
        for directive in directives:
            own_lines = (
                Place(each.file, each.line) for each in model.findings if each.code == directive.acceptance.code
            )
            if directive.comment.is_on(fit) or not directive.comment.literal.isdisjoint([*places, *own_lines]):
                offered.append(directive.acceptance)
        self.expect(offered)
        # What was not looked for cannot be said to be gone.
        self._use(each for each in offered if each.code != SKIP and not _was_checked(each.code, model))
        return replace(model, findings=rules.in_order([self._covered(finding, offered) for finding in model.findings]))

    def _covered(self, finding: Finding, offered: list[Acceptance]) -> Finding:
        names = set(finding.variables)
        same_code = [each for each in offered if each.code == finding.code]
        matching = [each for each in same_code if not each.variables or names.intersection(each.variables)]
        if not any(not each.variables or names <= set(each.variables) for each in matching):
            return finding
        self._use(matching)
        return replace(finding, severity="accepted", reason=matching[0].reason)

    @property
    def unused(self) -> list[Acceptance]:
        return [each for each in self.seen if each not in self._used]


def _is_for(acceptance: Acceptance, model: ModelResult) -> bool:
    if acceptance.outcome not in (None, model.outcome):
        return False
    if acceptance.paths is None or model.file is None:
        return acceptance.paths is None
    return any(Path(model.file).absolute().is_relative_to(Path(path).absolute()) for path in acceptance.paths)


def _was_checked(code: str, model: ModelResult) -> bool:
    stage = rules.named(code).stage
    if stage == "fit":
        return model.fit is not None
    return model.verdict != "unknown" or stage == "read"
