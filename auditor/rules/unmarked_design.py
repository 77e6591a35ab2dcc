from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Warning; a note if the model passes.** The fit has the effects of what look like a panel's unit and period, and the
DAG does not mark them.

Without the marks, the effects are ordinary features. They hold no hidden cause fixed, no assumption is stated, and
earlier trends are not checked. The keys are guessed from their names, and the guess never bears on a verdict.

    state [role=unit]
    year [role=time]
    culture [role=latent, constant_within=state]

**Fix.** Add the lines that the message gives, where they are true. [Panels](panels.md) has all the marks.
"""

RULE = Rule(code="unmarked-design", severity="warning", stage="read", documentation=_DOCUMENTATION)
