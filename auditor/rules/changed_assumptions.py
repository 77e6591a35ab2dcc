from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Warning, with `--base`.** The DAG or the question was edited, a finding was accepted, or a fit was skipped or made
primary, since the base revision.

The easiest way to pass an audit is to change what it checks against. That may be right, and it needs a
reviewer's eye. The JSON has these under `changes`.

**Fix.** Have someone who knows the subject confirm the change.
"""


RULE = Rule(
    code="changed-assumptions",
    severity="warning",
    stage="audit",
    documentation=_DOCUMENTATION,
)
