from collections.abc import Iterable

from auditor.graph.walk import Path
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.context import RuleContext
from auditor.rules.rule import Labels, Rule

_DOCUMENTATION = """
**Error.** The effects within the levels of the `--by` variable would be biased. The verdict on the features stays
as it is.

Comparing within a level holds that variable fixed. If the exposure changes it, a level has different people under
each exposure. If it is a collider, holding it fixed opens a path.

    reminder -> opened_app -> spend
    audit model.py --by opened_app

**Fix.** Split by something that was settled before the exposure. If the message names features, add those.
"""

_WAY_OUT = "split by a variable that is settled before the exposure"


def after_exposure(context: RuleContext, node: str, path: Path) -> Finding:
    """For a variable that the exposure changes."""
    message = f"the exposure changes {node}, so each of its levels holds different people with and without the exposure"
    return RULE.finding(context, [node], message, _WAY_OUT, path)


def beyond_repair(context: RuleContext, node: str, path: Path | None) -> Finding:
    """For a variable that no valid set holds."""
    message = f"comparing within the levels of {node} opens a path that nothing measured can close"
    return RULE.finding(context, [node], message, f"leave out --by {node}", path)


def needs_more(
    context: RuleContext, node: str, path: Path | None, add: Iterable[str], remove: Iterable[str]
) -> Finding:
    """For valid features that are no longer so beside the variable."""
    edits = (f"{verb} {names}" for verb, names in (("add", listed(add)), ("remove", listed(remove))) if names)
    message = f"comparing within the levels of {node} opens a path that the features leave open"
    return RULE.finding(context, [node], message, f"for these subgroups, {' and '.join(edits)}", path)


def _summary(labels: Labels) -> str:
    return f"Its effects within the groups of {labels.variables} would be biased: they do not compare like with like."


RULE = Rule(code="invalid-subgroup", severity="error", stage="form", documentation=_DOCUMENTATION, summary=_summary)
