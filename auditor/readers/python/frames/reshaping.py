"""From wide tables to long ones, and back."""

from collections.abc import Hashable
from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Kind, Named, Raw, coarse
from auditor.model.recipe import Step, step
from auditor.model.sources import DataSource
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.frame import Frame, as_state, method, same_method
from auditor.readers.python.frames.state import FrameState, RowState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value


@listed_function("pandas.melt", "pandas.pivot", "pandas.pivot_table")
def _as_method(call: Call) -> Value:
    options = {name: value for name, value in call.kwargs.items() if name not in ("frame", "data")}
    table = Frame(as_state(call.raw(0, "frame", "data"), call))
    return ops.call_method(table, call.last_name, call.given(*call.args[1:], **options))


@method("melt")
def _melt(state: FrameState, call: Call) -> FrameState:
    """Every row is repeated equally often, so none is selected."""
    kept, stacked = call.names(0, "id_vars"), call.names(1, "value_vars")
    stacked = stacked or [name for name in state.listed().columns if name not in kept]
    label, value = call.text(2, "var_name", default="variable"), call.text(3, "value_name", default="value")
    parts = [state.column_state(name) for name in stacked]
    if state.origin is None:
        raise call.not_understood()
    lineage = Named(value, Derived(Kind.ONE_TO_ONE, tuple(part.lineage for part in parts)), is_melted=True)
    columns = {name: state.column_state(name) for name in kept}
    columns[label] = ColumnState(Raw(label, state.origin))
    columns[value] = ColumnState(lineage, tuple(gap for part in parts for gap in part.missing_when))
    positions = step("joined_positions", [step("row_numbers", state.recipe)] * len(stacked))
    rows = RowState(filters=state.rows.filters)
    return state.then(
        same_method(state, call), columns=columns, rows=rows, positions=positions, unlisted=None, hidden_by=None
    )


@method("pivot")
def _pivot(state: FrameState, call: Call) -> FrameState:
    index = {name: state.column_state(name) for name in call.names(None, "index")}
    rows = RowState(filters=state.rows.filters, index=index or state.rows.index)
    return widened(state.column_state(call.text(None, "values")), rows, same_method(state, call), call)


def widened(values: ColumnState, rows: RowState, recipe: Step, at: Call) -> FrameState:
    """A table that has a column for each level of some key, all filled from these values."""

    def of_level(name: Hashable, _: ColumnState) -> ColumnState:
        return values._replace(lineage=Named(str(name), coarse([values.lineage])))

    origin = DataSource(at.context.view, "the reshaped table", recipe, at.site)
    return FrameState({}, recipe, replace(rows, identity=object()), origin, unlisted={}, unlisted_steps=(of_level,))
