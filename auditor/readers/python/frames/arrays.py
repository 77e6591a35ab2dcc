"""Making numpy arrays of columns."""

from dataclasses import dataclass, replace

from auditor.model.lineage import Unknown
from auditor.model.recipe import step
from auditor.readers.python.frames.arguments import listed_function
from auditor.readers.python.frames.combining import side_by_side
from auditor.readers.python.frames.elementwise import as_array, converted
from auditor.readers.python.frames.frame import (
    Frame,
    as_state,
    method,
    same_call,
    sourceless,
)
from auditor.readers.python.frames.labels import Labels
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.plain import apply_operator
from auditor.readers.python.interpreter.values import Library, Value, is_plain, names_in


@listed_function("numpy.column_stack", "numpy.hstack")
def _column_stack(call: Call) -> Value:
    states = [as_state(part, call) for part in ops.elements(call.raw(0), call)]
    if call.last_name == "hstack" and all(state.series for state in states):
        raise call.not_understood()
    recipe = step("numpy.column_stack", [state.recipe for state in states], site=call.site)
    whole = side_by_side(states, recipe, call)
    if not whole.ragged:
        return Frame(replace(whole, array=True))
    parts = [state if state.series else state.listed() for state in states]
    blocks = [
        part.recipe if part.series else part.column(name, call.site).recipe for part in parts for name in part.columns
    ]
    return Frame(
        replace(
            whole, recipe=step("blocks", dict(zip(whole.columns, blocks, strict=True)), site=call.site), positions=None
        )
    )


@dataclass(eq=False, repr=False)
class _ColumnsAsRows(Frame):
    """An array whose rows are columns of data. Only its transpose is understood."""

    transposed: FrameState | None = None
    as_made: FrameState | None = None


@ops.attribute.register
def _transpose(array: _ColumnsAsRows, name: str, at: Call) -> Value:
    if name == "T" and array.transposed and array.state is array.as_made:
        return Frame(array.transposed, (array,))
    return ops.attribute.dispatch(Frame)(array, name, at)


def _are_columns(parts: Value, call: Call) -> bool:
    parts = call.evaluator.undo_log.current(parts)
    if not isinstance(parts, list | tuple):
        return False
    return len(parts) > 1 and all(isinstance(part, Frame) and part.state.series for part in parts)


def _as_rows(columns: list[Frame], call: Call) -> Frame:
    transposed = as_state(call.run(Library("numpy.column_stack"), columns), call)
    state = transposed.invalidated(call.unknown())
    return _ColumnsAsRows(state, transposed=transposed, as_made=state)


@function("numpy.vstack", "numpy.stack")
def _stack(call: Call) -> Value:
    parts, axis = call.raw(0, "tup", "arrays"), call.raw(1, "axis", default=0)
    if not _are_columns(parts, call) or call.kwargs.keys() - {"axis"} or call.args[2:] or axis not in (0, 1, -1):
        return external_call(call.name, call)
    return call.run(Library("numpy.column_stack"), parts) if axis else _as_rows(parts, call)


@ops.item.register
def _columns_side_by_side(library: Library, key: Value, at: Call) -> Value:
    if library.name != "numpy.c_":
        raise at.not_understood()
    return at.run(Library("numpy.column_stack"), names_in(key))


@function("numpy.dot", "numpy.matmul")
def _dot(call: Call) -> Value:
    """A matrix product, unless it starts from one column, when it may be a mere number."""
    first = call.raw(0)
    is_matrix = isinstance(first, Unknown) or (isinstance(first, Frame) and not first.state.series)
    if len(call.args) != 2 or call.kwargs or not is_matrix:
        return external_call(call.name, call)
    return apply_operator("matmul", call.args, call)


@method("dot")
def _dot_method(state: FrameState, call: Call) -> Value:
    return _dot(replace(call.given(Frame(state), *call.args, **call.kwargs), name="numpy.dot"))


@function("numpy.append", "numpy.concatenate")
def _joined_end_to_end(call: Call) -> Value:
    parts = list(call.args) if call.last_name == "append" else ops.elements(call.raw(0), call)
    names = [name for part in parts for name in names_in(part)]
    if names and not call.kwargs and all(isinstance(name, str) for name in call.known(names)):
        return Labels(names)
    tables = [part for part in parts if isinstance(part, Frame)]
    if call.last_name == "concatenate" and len(tables) == len(parts) and call.raw(1, "axis") == 1:
        return call.run(Library("numpy.column_stack"), parts)
    return external_call(call.name, call)


@listed_function("numpy.array", "numpy.asarray")
def _array(call: Call) -> Value:
    data = call.get(0, "a")
    if isinstance(data, list) and data and all(isinstance(part, str) for part in data):
        return Labels(data)
    if _are_columns(data, call) and call.raw(1, "dtype") is None:
        return _as_rows(data, call)
    if is_plain(data):
        return Frame(sourceless(same_call("numpy.asarray", call)))
    return Frame(as_array(converted(as_state(data, call), call.get(1, "dtype"), call), call))
