"""The search for each row's nearest neighbours, however a script spells it."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Kind, ancestry
from auditor.model.recipe import Step, blocked, step
from auditor.model.spec import Score
from auditor.readers.python.frames.frame import Frame, lineages
from auditor.readers.python.frames.rows import choose_rows
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value


def compared(known: FrameState, asked: FrameState, recipe: Step, at: Call) -> Frame:
    """An array with an entry for each row that is asked about, which comes of comparing it with the known rows."""
    lineage = Derived(Kind.MATCH, (*lineages(known, at), *lineages(asked, at)), at.site)
    return Frame(asked.then(recipe, columns={None: ColumnState(lineage)}, series=True, array=True, unlisted=None))


def nearest_rows(known: FrameState, asked: FrameState, count: Value, at: Call) -> tuple[Frame, Frame]:
    """For each row that is asked about, the distances to its nearest neighbours, and their positions."""
    found = step("nearest_rows", known.recipe, asked.recipe, count, site=at.site)
    distances, positions = (step("operator.getitem", found, part, site=at.site) for part in (0, 1))
    return compared(known, asked, distances, at), compared(known, asked, positions, at)


def nearest_row(known: FrameState, asked: FrameState, at: Call) -> tuple[Frame, Frame]:
    """The same for one neighbour. It only stands in for the script's choice, whose metric and ties may differ."""
    found = nearest_rows(known, asked, blocked(at.site, stand_in=step("value", 1)), at)
    distances, positions = (Frame(each.state.then(step(".ravel", each.state.recipe))) for each in found)
    return distances, positions


def paired(columns: Mapping[Hashable, FrameState], at: Call) -> FrameState:
    """A table of pairs, whose columns are of a row or of its match."""
    first, *_ = states = list(columns.values())
    recipe = step("frame", {name: step("numpy.asarray", each.recipe) for name, each in columns.items()}, site=at.site)
    rows = first.rows.passing(condition for each in states for condition in each.rows.filters)
    traces = {name: each.only for name, each in columns.items()}
    return first.then(recipe, columns=traces, series=False, array=False, rows=replace(rows, labels=object(), index={}))


def merged_on_score(call: Call) -> Value:
    """`merge_asof`. On a score it is matching. On anything else, such as a time, it is not followed."""
    is_listed = call.kwargs.keys() <= {"on", "direction", "suffixes"} and isinstance(call.kwargs.get("on"), str)
    tables = [each.state.listed_if_possible() for each in call.args if isinstance(each, Frame)]
    if not (is_listed and len(tables) == len(call.args) == 2 and all(each.unlisted is None for each in tables)):
        return external_call(call.name, call)
    (left, right), on = tables, call.text(None, "on")
    asked, known = (each.column(on, call.site) for each in tables)
    if not any(isinstance(each, Score) for each in ancestry(asked.only.lineage)):
        return external_call(call.name, call)
    matches = choose_rows(right, nearest_row(known, asked, call)[1], "iloc", call)
    matches = matches.select([name for name in matches.columns if name != on], call.site)
    shared = left.columns.keys() & matches.columns.keys()
    sides = zip((left, matches), call.names(None, "suffixes") or ("_x", "_y"), strict=True)
    columns = {
        f"{name}{suffix}" if name in shared else name: table.column(name, call.site)
        for table, suffix in sides
        for name in table.columns
    }
    return Frame(paired(columns, call))
