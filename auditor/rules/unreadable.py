from auditor.model.lineage import Unknown
from auditor.results import Finding
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error; the verdict is `unknown`.** Reading the file does not settle the model's features or its rows.

They depend on the environment, on the data's values, or on a step that is out of sight or not understood.
A guess could let a wrong model pass, so the audit makes none.

    controls = os.environ["CONTROLS"].split(",")

**Fix.** If you trust the file, let the audit execute it with `--run`. Or state the model with `--features` or
`--formula`, or mark a fit that needs no audit with `# audit: skip REASON`.
"""


def finding(unknown: Unknown, was_run: bool) -> Finding:
    """For a model that could not be read, at the step that was not understood."""
    fix = "state the model with --features or --formula"
    fix = fix if was_run else f"execute the file with --run, or {fix}"
    fix = fix if unknown.site.source.text else "mend the file"
    return RULE.finding_at(unknown.site.place, (), f"cannot tell what is fitted: {unknown.reason}", fix)


def _summary(labels: Labels) -> str:
    return "What it fits cannot be told from its code."


RULE = Rule(
    code="unreadable",
    severity="error",
    stage="read",
    documentation=_DOCUMENTATION,
    summary=_summary,
)
