"""`# audit: primary`: of a file's fits of one question, the one that can fail the audit."""

from collections.abc import Sequence
from dataclasses import replace

from auditor.errors import AuditError
from auditor.judge.binding import Binding, exposures_in
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.directives import Directive
from auditor.lines import line_text
from auditor.names import listed
from auditor.results import ModelResult, Purpose


def with_primary(
    results: Sequence[ModelResult], bindings: Sequence[Binding], asked: Sequence[Directive], resolver: ColumnResolver
) -> list[ModelResult]:
    """The results of one file, with the marked fits as primary and the other fits of their questions as secondary."""
    marks = [next((each for each in asked if each.makes_primary(binding.fit)), None) for binding in bindings]
    marked: dict[tuple[tuple[str, ...], str, Purpose | None], list[Directive]] = {}
    for result, mark in zip(results, marks, strict=True):
        if mark:
            marked.setdefault((result.exposure, result.outcome, result.purpose), []).append(mark)
    for (exposures, outcome, _), own in marked.items():
        if len(own) > 1:
            raise _several(own, f"the effect of {listed(exposures)} on {outcome}")

    def ranked(result: ModelResult, binding: Binding, mark: Directive | None) -> ModelResult:
        if mark:
            return replace(result, primary=True)
        is_rivalled = (result.exposure, result.outcome, result.purpose) in marked
        if not is_rivalled or not _question_is_read(binding, resolver):
            return result
        findings = tuple(replace(each, secondary=True) for each in result.findings)
        return replace(result, secondary=True, findings=findings)

    return list(map(ranked, results, bindings, marks))


def _question_is_read(binding: Binding, resolver: ColumnResolver) -> bool:
    """A fit that cannot be read is only presumed to ask the DAG's question, which is no ground to excuse it."""
    fit = binding.fit
    if not binding.unknown:
        return True
    has_outcome = fit.response is not None and resolver.of_factor(fit.response).node == binding.outcome
    return has_outcome and bool(exposures_in(fit, resolver))


def _several(marks: Sequence[Directive], effect: str) -> AuditError:
    places = list(dict.fromkeys(each.comment.place for each in marks))
    if len(places) == 1:
        problem = f"this `# audit: primary` marks {len(marks)} fits of {effect}"
        way_out = "Make that one on a line of its own, outside any loop, and put the comment there."
    else:
        problem = f"`# audit: primary` on {listed(line_text(each.line) for each in places)} marks fits of {effect}"
        way_out = "Keep the comment on the fit whose estimate you report."
    return AuditError(f"{problem}, and only one can be primary. {way_out}", *places[-1])
