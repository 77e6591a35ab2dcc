"""Whether values land on the rows that they came from, as they do not after a stray sort or a reset index."""

from auditor.model.lineage import ColumnState, Derived, Kind, Unknown
from auditor.model.recipe import Step, step
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call


def misplaced(values: FrameState, onto: FrameState, at: Call, by_position: bool = False) -> Unknown | None:
    """Where the two may have parted ways, the data decides. Without data they are taken to agree."""
    by_position = by_position or values.array or onto.array
    if values.rows.order is onto.rows.order if by_position else values.rows.labels is onto.rows.labels:
        return None
    (first, own), (other_first, others) = (list(state.history())[-1] for state in (values, onto))
    if first is not other_first or not (own or others):
        return None
    places = [state.places_in(first) for state in (values, onto)]
    check = step("is_misplaced", values.recipe, onto.recipe, *places, by_position)
    return at.unknown("puts values beside other rows than their own") if _shows(check, first, at) else None


def _shows(check: Step, table: FrameState, at: Call) -> bool:
    view = at.context.view
    if (answer := view.peek(check)) is None and table.origin and table.origin.header is not None:
        answer = view.roughly(check)
    return bool(answer)


def placed(trace: ColumnState, values: FrameState, onto: FrameState, at: Call) -> ColumnState:
    unknown = misplaced(values, onto, at)
    return trace._replace(lineage=Derived(Kind.FILLED, (trace.lineage, unknown))) if unknown else trace
