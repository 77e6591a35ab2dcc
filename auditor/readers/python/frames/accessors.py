"""The parts of a column behind `.str`, `.dt` and `.cat`."""

from dataclasses import replace

from auditor.model.operations import is_attribute, operation
from auditor.model.recipe import step
from auditor.readers.python.frames.arguments import listed_call, unread_column
from auditor.readers.python.frames.elementwise import computed
from auditor.readers.python.frames.frame import Frame, same_call
from auditor.readers.python.frames.older_pandas import modernised
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value, contents
from auditor.records import record


@record
class Accessor:
    """`.str`, `.dt` or `.cat` of a series."""

    state: FrameState
    name: str


@ops.attribute.register
def _attribute(accessor: Accessor, name: str, at: Call) -> Value:
    spelling = f".{accessor.name}.{name}"
    if operation(spelling) is None or not is_attribute(spelling):
        return _unread(accessor, at)
    recipe = step(f"@{name}", step(f"@{accessor.name}", accessor.state.recipe), site=at.site)
    return Frame(computed(spelling, recipe, [Frame(accessor.state)], at))


@ops.call_method.register
def _method(accessor: Accessor, name: str, call: Call) -> Value:
    spelling = f".{accessor.name}.{name}"
    if operation(spelling) is None:
        return _unread(accessor, call)

    def result(call: Call) -> Frame:
        recipe = same_call(f".{name}", call, step(f"@{accessor.name}", accessor.state.recipe))
        return Frame(computed(spelling, recipe, [Frame(accessor.state), *call.args, *call.kwargs.values()], call))

    return listed_call(spelling, result, modernised(replace(call, name=spelling)), accessor.state)


@ops.item.register
def _item(accessor: Accessor, key: Value, at: Call) -> Value:
    if isinstance(key, slice):
        return _method(accessor, "slice", at.given(key.start, key.stop, key.step))
    return _method(accessor, "get", at.given(key))


def _unread(accessor: Accessor, call: Call) -> Frame:
    unknown, arguments = call.unknown(), [Frame(accessor.state), *contents((call.args, call.kwargs))]
    return Frame(unread_column(arguments, unknown, call) or accessor.state.invalidated(unknown))
