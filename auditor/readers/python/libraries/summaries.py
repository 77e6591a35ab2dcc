"""Keeping a record of the numbers that a script computes from columns, among which may be an estimate."""

from auditor.model.lineage import Unknown
from auditor.model.recipe import Step
from auditor.model.spec import Summary
from auditor.readers.python.frames.frame import Frame, Statistic
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.libraries.columns import as_column

_MAX_SUMMARIES = 20_000


@ops.computed.register
def _computed_statistic(value: Statistic, at: Call) -> None:
    # One plain summary of one column cannot compare two arms.
    is_of_groups = any(state.rows.is_grouped for state in value.of)
    if len(value.of) > 1 or is_of_groups or (value.of and at.context.usage.predicted):
        _record(value.recipe, value.of, at, per_row=False)


@ops.computed.register
def _computed_frame(value: Frame, at: Call) -> None:
    state = value.state
    if not at.context.usage.predicted:
        return
    if state.hidden_by and not state.series:
        lineages = tuple(column.lineage for column in state.columns.values())
        at.context.usage.unread_tables.setdefault(_latest_unread(state, state.hidden_by), lineages)
    elif state.series and state.recipe.operation in ("operator.add", "operator.sub", "operator.truediv"):
        _record(state.recipe, (state,), at, per_row=True)


def _latest_unread(state: FrameState, otherwise: Unknown) -> Unknown:
    return next((each.test for each in reversed(state.rows.unread) if isinstance(each.test, Unknown)), otherwise)


def _record(recipe: Step, states: tuple[FrameState, ...], at: Call, *, per_row: bool) -> None:
    summaries = at.context.usage.summaries
    if recipe not in summaries and len(summaries) < _MAX_SUMMARIES:
        series = [state for state in states if len(state.columns) == 1 and state.unlisted is None]
        columns = tuple(as_column(state, str(state.name), at.site.place) for state in series)
        keys = tuple(key.lineage for state in series for key in state.rows.index.values() if state.rows.is_grouped)
        if columns:
            summaries[recipe] = Summary(recipe, columns, keys, (*at.evaluator.calls, at.site), per_row)
