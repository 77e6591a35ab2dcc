"""Columns that are set side by side in a way that is not understood. The result is a matrix, and no single column."""

from collections.abc import Hashable
from dataclasses import replace
from functools import partial

from auditor.model.lineage import ColumnState, Unknown
from auditor.readers.python.frames import arrays, combining  # noqa: F401 (these register the handlers)
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.interpreter.operations import FUNCTIONS, Call, Handler
from auditor.readers.python.interpreter.values import Value, contents

_ALWAYS_SIDEWAYS = ("numpy.column_stack", "numpy.hstack")
_BY_AXIS = ("pandas.concat", "numpy.concatenate", "numpy.append", "numpy.stack")


def _with_every_part(handler: Handler, call: Call) -> Value:
    """Any other step that fails is taken for its first argument, which would leave one term of many."""
    result = handler(call)
    is_sideways = call.name in _ALWAYS_SIDEWAYS or any(
        isinstance(axis, int | str) and axis in (1, -1, "columns") for axis in (call.raw(None, "axis"), *call.args[1:])
    )
    if not (is_sideways and isinstance(result, Frame)):
        return result
    state = result.state
    causes = (each.unknown or each.test for each in state.rows.filters if each.site == call.site)
    unknown = next((each for each in causes if isinstance(each, Unknown)), None)
    parts = [each.state for each in contents((call.args, call.kwargs)) if isinstance(each, Frame)]
    if unknown is None or not (state.series or state.hidden_by) or any(each.unlisted is not None for each in parts):
        return result
    columns: dict[Hashable, ColumnState] = {}
    for name, column in (entry for part in parts for entry in part.columns.items()):
        columns.setdefault(len(columns) if name is None else name, column)
    rows = parts[0].rows.passing(each for part in parts for each in part.rows.filters)
    return Frame(replace(parts[0], columns=columns, rows=rows, series=False).invalidated(unknown))


FUNCTIONS.update({name: partial(_with_every_part, FUNCTIONS[name]) for name in (*_ALWAYS_SIDEWAYS, *_BY_AXIS)})
