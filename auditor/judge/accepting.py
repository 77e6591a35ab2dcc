"""Applying acceptances to findings, and keeping track of those that match none."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product, starmap
from pathlib import Path

from auditor import rules
from auditor.errors import place
from auditor.judge.directives import Directive
from auditor.model.places import Place, Source
from auditor.model.spec import ModelSpec
from auditor.names import listed
from auditor.results import PRIMARY, SKIP, Acceptance, Finding, ModelResult
from auditor.rules import unused_acceptance


class Ledger:
    """The acceptances and skips of an audit, and what became of each."""

    def __init__(self) -> None:
        self.seen: dict[Acceptance, None] = {}
        self._used: set[Acceptance] = set()
        self._refused: dict[Acceptance, dict[Place, None]] = {}

    def expect(self, acceptances: Iterable[Acceptance]) -> None:
        """Note acceptances that ought to match a finding."""
        self.seen |= dict.fromkeys(acceptances)

    def read(self, directives: Sequence[Directive], fits: Sequence[ModelSpec], script: Source) -> None:
        """A module's comments may be meant for another script, so only the script's own can be found unused."""
        self.expect(each.acceptance for each in directives if each.comment.source is script)
        self.match(SKIP, directives, fits)

    def match(self, code: str, directives: Sequence[Directive], fits: Sequence[ModelSpec]) -> None:
        """Note which of the comments of this kind, which is about whole fits, cover one of these."""
        alike = [each for each in directives if each.acceptance.code == code]
        for directive, fit in product(alike, fits):
            if directive.covers(fit):
                self._use([directive.acceptance])
            elif directive.comment.is_on(fit) and not any(other.covers(fit) for other in alike):
                self._refuse(directive, fit)

    def _refuse(self, directive: Directive, fit: ModelSpec) -> None:
        self._refused.setdefault(directive.acceptance, {})[directive.scope.caller(fit)] = None

    def _use(self, acceptances: Iterable[Acceptance]) -> None:
        used = list(acceptances)
        self.expect(used)
        self._used.update(used)

    def applied(
        self, model: ModelResult, fit: ModelSpec, directives: Iterable[Directive], configured: Iterable[Acceptance]
    ) -> ModelResult:
        """The model, with each finding that an acceptance covers marked as accepted."""
        general = [each for each in configured if _is_for(each, model)]
        near = [each for each in directives if _stands_at(each, model.findings, fit)]
        offered = [*general, *(each.acceptance for each in near)]
        self.expect(offered)
        # What was not looked for cannot be said to be gone.
        self._use(each for each in offered if each.code in rules.CODES and not _was_checked(each.code, model))
        findings = [self._covered(finding, fit, general, near) for finding in model.findings]
        return replace(model, findings=rules.in_order(findings))

    def _covered(self, finding: Finding, fit: ModelSpec, general: list[Acceptance], near: list[Directive]) -> Finding:
        near = [each for each in near if each.acceptance.code == finding.code and _stands_at(each, [finding], fit)]
        same_code = [each for each in general if each.code == finding.code]
        same_code += [each.acceptance for each in near if each.scope.covers_finding(fit, finding)]
        if not any(_names_all_of(each, finding) for each in same_code):
            for directive in near:
                if _names_all_of(directive.acceptance, finding):
                    self._refuse(directive, fit)
            return finding
        matching = [each for each in same_code if not each.variables or set(finding.variables) & set(each.variables)]
        self._use(matching)
        return replace(finding, severity="accepted", reason=matching[0].reason)

    def warnings(self) -> tuple[Finding, ...]:
        """One for each acceptance or skip that does not cover a call, or that matches nothing."""
        unused = (each for each in self.seen if each not in self._used and each not in self._refused)
        return (*starmap(_not_on_the_call, self._refused.items()), *map(unused_acceptance.finding, unused))


def _not_on_the_call(acceptance: Acceptance, callers: Iterable[Place]) -> Finding:
    what = {SKIP: "skip", PRIMARY: "`# audit: primary`"}.get(acceptance.code, f"acceptance of {acceptance.code}")
    message = (
        f"this {what} is inside a shared function, so it does not cover {listed(starmap(place, callers))}; "
        "it belongs on the call that it is meant for"
    )
    return replace(unused_acceptance.finding(acceptance), message=message, fix="move it to that call")


def _stands_at(directive: Directive, findings: Iterable[Finding], fit: ModelSpec) -> bool:
    """Whether the comment is on the fit, on its features, or on the line of a finding that it names."""
    places = [factor.place for factor in (*fit.factors, *fit.instruments)]
    places += [Place(each.file, each.line) for each in findings if each.code == directive.acceptance.code]
    return directive.comment.is_on(fit) or not directive.comment.literal.isdisjoint(places)


def _names_all_of(acceptance: Acceptance, finding: Finding) -> bool:
    return not acceptance.variables or set(finding.variables) <= set(acceptance.variables)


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
