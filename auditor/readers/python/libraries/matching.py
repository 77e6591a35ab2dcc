"""The rows that a library keeps when it matches the arms."""

from collections.abc import Sequence

from auditor.model.lineage import Derived, Filter, Kind
from auditor.model.recipe import blocked, step
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.rows import keep_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call


def matched_rows(
    table: FrameState, treatment: FrameState, keys: Sequence[FrameState], call: Call, *, with_replacement: bool = True
) -> Frame:
    """The table's matched rows. Nearest neighbours stand in for the library's own choice, which is not replayed."""
    nearest = step(
        "treated_and_nearest_rows", treatment.recipe, [each.recipe for each in keys], with_replacement, site=call.site
    )
    positions = blocked(call.site, stand_in=nearest)
    test = Derived(Kind.MATCH, tuple(each.only.lineage for each in (treatment, *keys)), call.site)
    condition = Filter(test, call.site.brief, call.site, explicit=False)
    return Frame(keep_rows(table, positions, [condition], call, order=object()))
