from collections.abc import Iterable

from auditor.lines import line_text
from auditor.model.places import Place
from auditor.names import listed
from auditor.results import Finding
from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Warning.** The verdict rests on something that could not be checked, and lists it among its `assumptions`.

Either a variable that has to be adjusted for passes through a step that may lose it, and no table is at hand to show
whether it does. `astype(int)` leaves whole years of age as they are, and turns every share between 0 and 1 into 0.
Rounding, caps and lookups are alike. The verdict takes the variable to be intact.

    df = pd.read_sql(query, connection)
    df["share"] = df.share.astype(int)

Or a `dropna`, a merge or a logarithm would bias the effect if it lost or repeated rows, and no table shows whether it
does. The verdict takes it to keep each row once.

Or the script asks whether the table has a column, and there is no table to ask. The verdict takes it to have it.

Or only the data could show whether a fit's form matters: a missing intercept, a penalty, a random intercept, an
offset, or a filled outcome.

Or the project pins no release of pandas, and the verdict differs between releases. Or a notebook's cells were run
out of order, and the verdict differs from that of a run from the top. The stricter one is given.

Or no DAG was named, and the graph that the script gives to DoWhy is taken to be right.

**Fix.** Give the table with `--data`, name the DAG with `--dag`, or pin pandas in `requirements.txt` or
`pyproject.toml`.
"""


def finding(node: str, code: str, place: Place) -> Finding:
    """For a needed node, at the step that may have lost it."""
    message = f"`{code}` is taken to keep all of {node}, since there is no table to check it on"
    return RULE.finding_at(place, (node,), message, "give the table with --data")


def rows_finding(code: str, place: Place) -> Finding:
    """For a step that would bias the effect if it lost, repeated or misplaced rows."""
    message = f"`{code}` is taken to lose, repeat or misplace no row, since there is no table to check it on"
    return RULE.finding_at(place, (), message, "give the table with --data")


def columns_finding(names: Iterable[str], place: Place) -> Finding:
    """For a test of whether a table has some columns."""
    message = f"the table is taken to have {listed(list(names))}, since its columns cannot be listed"
    return RULE.finding_at(place, (), message, "give the table with --data")


def release_finding(release: str, code: str, place: Place) -> Finding:
    """For a step whose meaning depends on a release that is not known."""
    message = f"`{code}` is read as {release} runs it, which gives the stricter verdict, since no release is pinned"
    return RULE.finding_at(place, (), message, "pin the release in requirements.txt or pyproject.toml")


def form_finding(claim: str, place: Place, nodes: Iterable[str], *, has_table: bool) -> Finding:
    """For a fit whose form only a refit could judge."""
    if has_table:
        return RULE.finding_at(place, nodes, f"{claim}, since the fit cannot be made again", "try --run")
    message = f"{claim}, since there is no table to check it on"
    return RULE.finding_at(place, nodes, message, "give the table with --data")


def order_finding(place: Place) -> Finding:
    """For a notebook that fails as it was run, and does better from the top."""
    message = (
        "the cells are read in the order of their execution counts, which gives a stricter verdict than the page's"
    )
    return RULE.finding_at(place, (), message, "put the cells in order, restart the kernel and run them all")


def own_graph_finding(place: Place) -> Finding:
    """For an audit that is given no DAG."""
    message = "the DAG is the graph that the script gives to DoWhy, in which a node with no column counts as latent"
    return RULE.finding_at(place, (), message, "to hold the script to another DAG, name it with --dag")


def assumption(found: Finding) -> str:
    """The finding as a sentence that names its line."""
    return f"On {line_text(found.line)}, {found.message}." if found.line else f"{found.message}."


RULE = Rule(code="unchecked", severity="warning", stage="read", documentation=_DOCUMENTATION)
