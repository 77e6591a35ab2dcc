"""Whether values land on the rows that they came from, as they do not after a stray sort or a reset index."""

from auditor.model.lineage import ColumnState, Derived, Filter, Kind, Raw, Unknown, coarse
from auditor.model.recipe import Step, step
from auditor.readers.python.frames.rows import ANY_COLUMN, incidental
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call


def _check(values: FrameState, onto: FrameState, *, by_position: bool) -> Step | None:
    """The test of whether they are misplaced, where the two may have parted ways."""
    by_position = by_position or values.array or onto.array
    if values.rows.order == onto.rows.order if by_position else values.rows.labels is onto.rows.labels:
        return None
    (first, own), (other_first, others) = (list(state.history())[-1] for state in (values, onto))
    if first is not other_first or not (own or others):
        return None
    places = [state.places_in(first) for state in (values, onto)]
    return step("is_misplaced", *places, *(() if by_position else (values.recipe, onto.recipe)))


def misplaced(values: FrameState, onto: FrameState, at: Call, by_position: bool = False) -> Unknown | None:
    """Why the values cannot be taken to be beside their own rows, where a table is at hand to show."""
    if values.rows.fold is not onto.rows.fold and (by_position or values.array or onto.array):
        return at.unknown("puts the values of a fold beside other rows")
    check, view = _check(values, onto, by_position=by_position), at.context.view
    if check is None or (onto.origin and onto.origin.header is None):
        return None
    answer = view.shows_each([check], onto.origin, on_more_rows=False)[0] if onto.origin else view.fact(check)
    if answer is None and onto.origin and len(check.args) == 2:
        return at.unknown("puts values beside rows whose order cannot be replayed")
    if answer is None and onto.origin:
        answer = view.roughly(check)
    return at.unknown("puts values beside other rows than their own") if answer else None


def placed(trace: ColumnState, values: FrameState, onto: FrameState, at: Call) -> ColumnState:
    """A column of `values` once it is beside the rows of `onto`. Without a table, that step is named as unchecked."""
    if unknown := misplaced(values, onto, at):
        return trace._replace(lineage=Derived(Kind.FILLED, (trace.lineage, unknown)))
    return trace._replace(missing_when=(*trace.missing_when, *unchecked_placing(values, onto, at)))


def unchecked_placing(
    values: FrameState, onto: FrameState, at: Call, *, by_position: bool = False
) -> tuple[Filter, ...]:
    """Where values may be misplaced and there is no table, a step that the verdict names as taken on trust."""
    check = _check(values, onto, by_position=by_position)
    if check is None or onto.origin is None or onto.origin.header is not None:
        return ()
    return (incidental(coarse([Raw(ANY_COLUMN, onto.origin)]), at, evidence=check),)
