from auditor.model.places import Place
from auditor.names import listed
from auditor.results import PRIMARY, SKIP, Acceptance, Finding
from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Warning.** An acceptance matches no finding, or a `# audit: skip` or `# audit: primary` stands at no fit.

The fault may have been mended, or the comment may be in the wrong place. Left there, it would let the fault
come back unseen.

**Fix.** Delete it, or move it to the fit. An acceptance may also stand at the formula or the feature list.
"""


def finding(acceptance: Acceptance) -> Finding:
    """For an acceptance, a skip or a mark of a primary fit that matched nothing."""
    names = f" for {listed(acceptance.variables)}" if acceptance.variables else ""
    message = f"the acceptance of {acceptance.code}{names} matches no finding"
    fix = "delete it"
    if acceptance.code == SKIP:
        message = "this skip stands at no fit"
    if acceptance.code == PRIMARY:
        message = "this `# audit: primary` stands at no fit that is audited, so it has no effect"
        fix = "put it on the call that fits the model, or on the line above"
    return RULE.finding_at(Place(acceptance.file, acceptance.line), acceptance.variables, message, fix)


RULE = Rule(
    code="unused-acceptance",
    severity="warning",
    stage="audit",
    documentation=_DOCUMENTATION,
)
