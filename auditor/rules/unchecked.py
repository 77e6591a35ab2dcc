from auditor.model.places import Place
from auditor.results import Finding
from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Warning.** A variable that has to be adjusted for passes through a step that may lose it, and no table is at hand to
show whether it does.

`astype(int)` leaves whole years of age as they are, and turns every share between 0 and 1 into 0. Rounding, caps and
lookups are alike. The verdict takes the variable to be intact, and lists that among its `assumptions`.

    df = pd.read_sql(query, connection)
    df["share"] = df.share.astype(int)

**Fix.** Give the table with `--data`, or leave the variable as it was.
"""


def finding(node: str, code: str, place: Place) -> Finding:
    """For a needed node, at the step that may have lost it."""
    message = f"`{code}` is taken to keep all of {node}, since there is no table to check it on"
    return RULE.finding_at(place, (node,), message, "give the table with --data")


def assumption(found: Finding) -> str:
    """The finding as a sentence that names its line."""
    return f"On line {found.line}, {found.message}." if found.line else f"{found.message}."


RULE = Rule(code="unchecked", severity="warning", stage="read", documentation=_DOCUMENTATION)
