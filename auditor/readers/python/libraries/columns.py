"""From the frames that a fit is given to the columns of its `ModelSpec`."""

from dataclasses import replace

from auditor.model.lineage import Derived, Kind, Lineage, Named, Raw, coarse
from auditor.model.places import Place, where_named
from auditor.model.recipe import blocked, step
from auditor.model.spec import Column
from auditor.readers.python.frames.combining import side_by_side
from auditor.readers.python.frames.frame import sourceless
from auditor.readers.python.frames.indexing import index_of
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.operations import Call

CONSTANT = "const"


def as_column(series: FrameState, name: str, place: Place) -> Column:
    """A series as the judge and the fits see it."""
    return Column(
        name,
        series.only.lineage,
        series.recipe,
        place,
        origin=series.origin,
        filters=series.rows.filters,
        missing_when=series.only.missing_when,
        unknown=series.rows.unknown,
        expression=series.made_at.brief if series.made_at else None,
        history=series.snapshots,
    )


def plain_column(series: FrameState, call: Call) -> Column:
    """A series that is handed to a fit as it is, under its own name."""
    lineage, name = series.only.lineage, series.name
    if isinstance(lineage, Derived) and not lineage.has_sources and isinstance(name, str) and name != CONSTANT:
        # A simulated array that never joined a frame goes by the name of its variable.
        origin = series.origin or call.context.origin("the arrays made by the file", blocked(call.site), call.site)
        lineage.alias = lineage.alias or Raw(name, origin)
    return as_column(series, str(name), where_named(str(name), name) or call.site.place)


def each_series(state: FrameState, call: Call) -> list[FrameState]:
    """A matrix's columns."""
    if state.series:
        return [state]
    whole = state.listed()
    return [whole.column(name, call.site) for name in whole.columns]


def index_level(data: FrameState, level: int, call: Call) -> FrameState:
    """One level of a panel's index, as a series."""
    name, column = list(data.rows.index.items())[level]
    return replace(index_of(data, call), columns={name: column}, recipe=step("index", data.recipe, name))


def constant(name: str) -> Lineage:
    """The lineage of a column of ones that a library names. Unlike a simulated array, it is no variable."""
    return Named(name, coarse(()))


def ones_beside(state: FrameState) -> FrameState:
    """A column of ones, as long as `state`."""
    return replace(sourceless(step("like", step("row_numbers", state.recipe), 1.0), CONSTANT), array=False)


def with_constant(state: FrameState, call: Call, *, first: bool) -> FrameState:
    """A matrix with a column of ones before or after its own."""
    recipe = step("add_constant", state.recipe, first, site=call.site)
    if state.hidden_by and state.array:
        return state
    parts = [ones_beside(state), state] if first else [state, ones_beside(state)]
    return replace(side_by_side(parts, recipe, call), array=state.array)


def droppable(column: Column) -> Column:
    """A column that the fit is free to shrink away. It does its harm, and blocks nothing."""
    return replace(column, lineage=Derived(Kind.DROPPABLE, (column.lineage,)))


def fingerprint(column: Column) -> tuple[str, frozenset[str], frozenset[Kind]]:
    """What two columns share if they were made in the same kind of way from the same sources."""
    seen: set[Lineage] = set()
    pending = [column.lineage]
    while pending:
        if (lineage := pending.pop()) not in seen:
            seen.add(lineage)
            pending += lineage.parts
    sources = frozenset(each.name for each in seen if isinstance(each, Raw))
    return column.name, sources, frozenset(each.kind for each in seen if isinstance(each, Derived))
