from collections.abc import Iterable

from auditor.model.sources import DataSource
from auditor.results import Finding
from auditor.rules.rule import Rule

_DOCUMENTATION = """
**Warning.** The script loads a table from a URL or from a path that is not on this computer, and the project's one file
of that name was read in its place.

    df = pd.read_csv("/content/drive/MyDrive/orders.csv")

The numbers, and the checks on the data, are those of that file. Nothing shows that it is the same table.

**Fix.** Load the project's file in the script, or give the right table with `--data`.
"""


def findings(origins: Iterable[DataSource]) -> list[Finding]:
    """One for each table that was found by its name."""
    fix = "load that file in the script, or give the right table with --data"
    return [
        RULE.finding_at(each.site.place, (), f"{each.name} is read in place of {each.in_place_of}", fix)
        for each in origins
        if each.in_place_of
    ]


RULE = Rule(code="substitute-table", severity="warning", stage="read", documentation=_DOCUMENTATION)
