from auditor.names import listed
from auditor.results import SKIP, Acceptance, Finding

DOCUMENTATION = """
**Warning.** An acceptance matches no finding, or a `# audit: skip` stands at no fit.

The fault may have been mended, or the comment may be in the wrong place. Left there, it would let the fault
come back unseen.

**Fix.** Delete it, or move it to the fit. An acceptance may also stand at the formula or the feature list.
"""


def finding(acceptance: Acceptance) -> Finding:
    names = f" for {listed(acceptance.variables)}" if acceptance.variables else ""
    message = f"the acceptance of {acceptance.code}{names} matches no finding"
    if acceptance.code == SKIP:
        message = "this skip stands at no fit"
    return Finding(
        "unused-acceptance",
        "warning",
        acceptance.variables,
        message,
        "delete it",
        file=acceptance.file,
        line=acceptance.line,
    )
