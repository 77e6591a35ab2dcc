"""Words that several formats share."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from typing import TYPE_CHECKING, Literal

from auditor.errors import place
from auditor.names import listed
from auditor.results import Audit, Finding, ModelResult, Repair

if TYPE_CHECKING:
    from auditor.results.numbers import Comparison, FitResult, MethodResult

Status = Literal["PASS", "FAIL", "UNKNOWN", "ACCEPTED", "NOT NEW", "SECONDARY"]

_ARROWS = {"->": "→", "<-": "←", "<->": "↔"}
_LONGEST_PATH = 14


def path_text(finding: Finding, latent: Collection[str]) -> str:
    """Square brackets mark what is held fixed at a collider, and round ones what is not measured."""
    links = ("", *finding.links, "")
    steps, hidden, held = [], set(latent), set(finding.held)
    for position, node in enumerate(finding.path):
        is_collider = links[position].endswith(">") and links[position + 1].startswith("<")
        name = f"({node})" if node in hidden else f"[{node}]" if node in held and is_collider else node
        steps.append(f"{_ARROWS[links[position]]} {name}" if position else name)
    if len(steps) > _LONGEST_PATH:
        steps[_LONGEST_PATH // 2 : -_LONGEST_PATH // 2 + 1] = ["..."]
    return " ".join(steps)


def steps(finding: Finding) -> list[tuple[str, str]]:
    """Each node of its path, after the arrow that leads there. With no path, its variables."""
    if not finding.path:
        return [("", name) for name in finding.variables[:_LONGEST_PATH]]
    found = list(zip(("", *(_ARROWS[link] for link in finding.links)), finding.path, strict=True))
    if len(found) > 2 * _LONGEST_PATH:
        found[_LONGEST_PATH:-_LONGEST_PATH] = [(found[_LONGEST_PATH][0], "…")]
    return found


def edits_text(fix: Repair | None, features: Collection[str] = (), most: int = 12) -> str:
    """A node that has to be added although it is among the `features` is there only in part."""
    if fix is None:
        return ""
    filters = tuple(f"`{text}`" for text in fix.drop_filters)
    edits = (
        ("remove", fix.remove),
        ("add", [name for name in fix.add if name not in features]),
        ("adjust fully for", [name for name in fix.add if name in features]),
        ("drop", filters),
    )
    text = "; ".join(f"{verb} {listed(names, most, last=',').replace(' , ', ', ')}" for verb, names in edits if names)
    return text if fix.smallest else f"{text} (a smaller repair may exist)"


def model_place(model: ModelResult) -> str:
    """Where the model is fitted, with what tells it from the others of its line."""
    return " ".join(filter(None, (place(model.file, model.line), model.label and f"[{model.label}]")))


def passed_over_text(audit: Audit) -> str:
    """The files of the folders that gave no model, in a sentence. Empty if there are none."""
    count = len(audit.passed_over)
    which = "1 file was" if count == 1 else f"{count:,} files were"
    return f"{which} passed over, with no fit that is read: {listed(audit.passed_over, most=6)}" if count else ""


def question_text(model: ModelResult) -> str:
    """The model's question as a formula."""
    purpose = {"mediator": " (mediator)", "outcome": " (direct)", "total": " (total)"}.get(model.purpose or "", "")
    return f"{model.outcome} ~ {' + '.join(model.exposure)}{purpose}"


def fits_better_answers_worse(model: ModelResult, comparison: Comparison) -> bool:
    """Whether a model with faulty features has a lower BIC than the recommended one, and a clearly other answer."""
    proposed, recommended, bias = comparison.proposed, comparison.recommended, comparison.bias
    if model.verdict == "valid" or not recommended or not bias or proposed.n != recommended.n:
        return False
    is_at_fault = bool(model.fix and (model.fix.add or model.fix.remove))
    return is_at_fault and proposed.bic < recommended.bic and bias.ci[0] * bias.ci[1] > 0


def subgroup_test_text(fit: FitResult) -> str:
    """Whether the subgroups' effects differ, and on what scale. Empty if that was not tested."""
    if (test := fit.by_test) is None:
        return ""
    finding = (
        "The effects differ by more than chance suggests"
        if test.p < 0.05
        else "The data do not show that the effects differ"
    )
    scale = "differences" if fit.measure == "difference" else f"{fit.measure.replace('-', ' ')}s"
    return f"{finding}, as {scale} ({'p < 0.001' if test.p < 0.001 else f'p = {test.p:.2g}'})."


def status(model: ModelResult) -> Status:
    """A model can pass without being valid: its faults were accepted or are not new, or another fit is primary."""
    if not model.passed:
        return "UNKNOWN" if model.verdict == "unknown" else "FAIL"
    if model.secondary and (model.verdict != "valid" or any(each.severity == "error" for each in model.findings)):
        return "SECONDARY"
    if model.verdict == "valid":
        return "PASS"
    return "NOT NEW" if any(finding.severity == "error" for finding in model.findings) else "ACCEPTED"


def tally(audit: Audit) -> str:
    """How many models passed, in a sentence."""
    counted = [model for model in audit.models if not model.secondary]
    passed = [model for model in counted if model.passed]
    excused = sum(model.verdict != "valid" for model in passed)
    text = f"{len(passed)} of {len(counted)} {'model' if len(counted) == 1 else 'models'} passed"
    text += f", {excused} with faults that are accepted or not new" if excused else ""
    text += f"; {len(audit.errors)} more could not be audited." if audit.errors else "."
    if secondary := [status(model) for model in audit.models if model.secondary]:
        faulty = secondary.count("SECONDARY")
        if len(secondary) == 1:
            return f"{text} 1 secondary fit is not counted{', and would not pass' if faulty else ''}."
        text += f" {len(secondary)} secondary fits are not counted" + (f"; {faulty} would not pass." if faulty else ".")
    return text


def primary_first(models: Sequence[ModelResult]) -> list[ModelResult]:
    """The models in their order, except that a primary fit comes before the other fits of its question."""
    starts: dict[Hashable, int] = {}
    for position, model in enumerate(models):
        if model.primary or model.secondary:
            starts.setdefault(question_of(model), position)
    ranks = [
        (starts[question_of(model)] if model.primary or model.secondary else position, not model.primary, position)
        for position, model in enumerate(models)
    ]
    return [models[position] for *_, position in sorted(ranks)]


def question_of(model: ModelResult) -> Hashable:
    """What a file's fits of one question have in common."""
    return model.file, model.dag_index, model.exposure, model.outcome, model.purpose


def method_rows(model: ModelResult) -> list[tuple[str, MethodResult]]:
    """The further methods by name: the justified ones first, and those that failed last."""
    rows = {**model.methods, **model.chosen_by_fit}.items()
    return sorted(rows, key=lambda row: (row[1].failure is not None, not row[1].justified))
