"""`rolling`, `expanding` and `ewm`, whose statistics have a value for each row."""

from dataclasses import replace

from auditor.model.lineage import ColumnState, Derived, Kind, Lineage
from auditor.model.recipe import Step, blocked
from auditor.readers.python.frames.arguments import unread_column
from auditor.readers.python.frames.frame import Frame, method, same_call, same_method
from auditor.readers.python.frames.replayed_calls import replayed_method
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, contents, is_plain
from auditor.records import record

WINDOWS = ("rolling", "expanding", "ewm")
_STATISTICS = ("mean", "sum", "std", "var", "median", "min", "max", "count", "quantile", "skew", "sem")


@record
class Window:
    """The rows around each row."""

    values: FrameState
    recipe: Step

    keys: tuple[Lineage, ...] = ()
    """Those of the groups that it stays within."""


@method(*WINDOWS)
def _window(state: FrameState, call: Call) -> Window:
    return Window(state if state.series else state.listed(), same_method(state, call))


@ops.call_method.register
def _statistic(window: Window, name: str, call: Call) -> Value:
    values = window.values
    if name not in _STATISTICS or not is_plain((call.args, call.kwargs)) or "engine" in call.kwargs:
        unknown = call.unknown()
        if not window.keys and (shown := replayed_method(values, unknown, replace(call, name=name), window.recipe)):
            return shown
        column = unread_column([Frame(values), *contents((call.args, call.kwargs))], unknown, call)
        external_call(f"pandas.{name}", call)
        return Frame(column or replace(values.invalidated(unknown), recipe=blocked(call.site)))
    columns = {
        label: ColumnState(Derived(Kind.SHIFTED, (column.lineage, *window.keys), call.site), column.missing_when)
        for label, column in values.columns.items()
    }
    return Frame(values.then(same_call(f".{name}", call, window.recipe), columns=columns))
