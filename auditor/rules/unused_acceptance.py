from auditor.model.places import Place
from auditor.names import listed
from auditor.results import SKIP, Acceptance, Finding
from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Warning.** An acceptance matches no finding, or a `# audit: skip` stands at no fit.

The fault may have been mended, or the comment may be in the wrong place. Left there, it would let the fault
come back unseen.

**Fix.** Delete it, or move it to the fit. An acceptance may also stand at the formula or the feature list.
"""


def finding(acceptance: Acceptance) -> Finding:
    """For an acceptance or a skip that matched nothing."""
    names = f" for {listed(acceptance.variables)}" if acceptance.variables else ""
    message = f"the acceptance of {acceptance.code}{names} matches no finding"
    if acceptance.code == SKIP:
        message = "this skip stands at no fit"
    return RULE.finding_at(Place(acceptance.file, acceptance.line), acceptance.variables, message, "delete it")


RULE = Rule(
    code="unused-acceptance",
    severity="warning",
    stage="audit",
    documentation=_DOCUMENTATION,
)
