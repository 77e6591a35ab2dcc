from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Note, in the formats for code review.** What the model's design takes for granted besides the DAG, such as parallel
trends in a panel.

A pass is a proof under the DAG and these sentences together. The other formats print them beside the verdict, and the
JSON has them under `assumptions`.

**Fix.** Have someone who knows the subject confirm them.
"""

RULE = Rule(code="design-assumptions", severity="note", stage="audit", documentation=_DOCUMENTATION)
