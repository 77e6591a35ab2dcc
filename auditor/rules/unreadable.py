from collections.abc import Iterable

from auditor.lines import line_text
from auditor.model.lineage import Unknown
from auditor.model.places import Place
from auditor.results import Finding
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error; the verdict is `unknown`.** Reading the file does not settle the model's features or its rows.

They depend on the environment, on the data's values, or on a step that is out of sight or not understood.
A guess could let a wrong model pass, so the audit makes none.

    controls = os.environ["CONTROLS"].split(",")

Where the terms are spelled out, and a step before the fit may have changed the rows or the columns, the terms are
judged by name. If they fail, the model is `invalid`, and this is a warning beside the error.

    df = warehouse.clean(df)  # audit: accept[unreadable] drops test accounts only

**Fix.** If you trust the file, let the audit execute it with `--run`. If you know that a step is harmless, accept it on
its line. Or state the model with `--features` or `--formula`, or mark a fit that needs no audit with
`# audit: skip REASON`.
"""


def finding(unknown: Unknown, was_run: bool) -> Finding:
    """For a model whose terms could not be read, at the step that was not understood."""
    unknown = unknown.root or unknown
    fix = "state the model with --features or --formula"
    fix = fix if was_run else f"execute the file with --run, or {fix}"
    fix = fix if unknown.site.source.text else "mend the file"
    return RULE.finding_at(unknown.site.place, (), f"cannot tell what is fitted: {unknown.reason}", fix)


def unchecked_steps(steps: Iterable[Unknown], *, was_run: bool, are_terms_valid: bool) -> list[Finding]:
    """For a model whose terms were judged by name, one finding at each line that was not understood."""
    found: dict[Place, Finding] = {}
    for step in steps:
        place = step.site.place
        message = f"{line_text(place.line)} is not checked: {step.reason}" if place.line else step.reason
        message = f"the terms are valid; {message}" if are_terms_valid else message
        fix = "say there why it is harmless, with `# audit: accept[unreadable] REASON`"
        fix = fix if was_run else f"execute the file with --run, or {fix}"
        found.setdefault(place, RULE.finding_at(place, (), message, fix))
    return list(found.values())


def _summary(labels: Labels) -> str:
    return "Part of what it does cannot be told from its code."


RULE = Rule(
    code="unreadable",
    severity="error",
    stage="read",
    documentation=_DOCUMENTATION,
    summary=_summary,
)
