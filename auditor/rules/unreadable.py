import re
from collections.abc import Iterable

from auditor.lines import line_text
from auditor.model.lineage import Presumption, Unknown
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
SCRIPT_FAILED = "the script itself failed"
# A run shows values and tables. It does not show what an estimator, or an argument of one, means.
_SHOWN_BY_A_RUN = (
    r"^(is out of sight|is not understood|is not defined|comes from|can change|has no default|reads a file|loops over)"
    r"|^(depends on|needs the|counts columns|picks columns|uses values|may lose|may select|has an argument that is not)"
    r"|only running|not spelled out|(setting|parameters) .*out of sight|cannot be read:|clause may change"
)


def finding(unknown: Unknown, was_run: bool) -> Finding:
    """For a model whose terms could not be read, at the step that was not understood."""
    unknown = unknown.root or unknown
    fix = _with_run("state the model with --features or --formula", unknown, was_run)
    fix = "mend the file" if not unknown.site.source.text or unknown.reason.startswith(SCRIPT_FAILED) else fix
    return RULE.finding_at(unknown.site.place, (), f"cannot tell what is fitted: {unknown.reason}", fix)


def unchecked_steps(steps: Iterable[Unknown], *, was_run: bool, are_terms_valid: bool) -> list[Finding]:
    """For a model whose terms were judged by name, one finding at each line that was not understood."""
    found: dict[Place, Finding] = {}
    steps = sorted(steps, key=lambda step: not isinstance(step, Presumption))
    terms = "presumed terms" if any(isinstance(step, Presumption) for step in steps) else "terms"
    for step in steps:
        place = step.site.place
        message = f"{line_text(place.line)} is not checked: {step.reason}" if place.line else step.reason
        if step.root and step.root.site.place.file == place.file and step.root.site.place.line != place.line:
            message += f" (see {line_text(step.root.site.place.line)})"
        message = f"the {terms} are valid; {message}" if are_terms_valid else message
        fix = _with_run("mark that line `# audit: accept[unreadable] REASON` if it is harmless", step, was_run)
        found.setdefault(place, RULE.finding_at(place, (), message, fix))
    return list(found.values())


def _with_run(fix: str, unknown: Unknown, was_run: bool) -> str:
    # The quoted code may hold any words.
    cause = (unknown.root or unknown).reason.rpartition("` ")[2]
    return f"execute the file with --run, or {fix}" if not was_run and re.search(_SHOWN_BY_A_RUN, cause) else fix


def _summary(labels: Labels) -> str:
    return "Part of what it does cannot be told from its code."


RULE = Rule(
    code="unreadable",
    severity="error",
    stage="read",
    documentation=_DOCUMENTATION,
    summary=_summary,
)
