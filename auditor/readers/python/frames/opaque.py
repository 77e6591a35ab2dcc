"""What came from out of sight becomes a starting point the first time that it is used as a frame."""

from auditor.model.lineage import Unknown
from auditor.readers.python.frames.databases import on_connection
from auditor.readers.python.frames.frame import METHODS, as_state
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Opaque, Value

# What libraries call the table inside the object that they return.
_HOLDS_A_TABLE = {"data", "frame", "df", "dataframe", "exog", "table"}


@ops.attribute.register
def _opaque_attribute(value: Opaque, name: str, at: Call) -> Value:
    if value.frame is None and name in _HOLDS_A_TABLE:
        return value.members.setdefault(name, Opaque(f"{value.name}.{name}"))
    as_state(value, at)
    return ops.attribute(value.frame, name, at)


@ops.call_method.register
def _opaque_method(value: Opaque, name: str, call: Call) -> Value:
    if value.frame is None and (result := on_connection(value, name, call)):
        return result
    if value.frame is None and (name not in METHODS or name == "get"):
        return external_call(f"{value.name}.{name}", call, method=name)
    as_state(value, call)
    return ops.call_method(value.frame, name, call)


@ops.item.register
def _opaque_item(value: Opaque, key: Value, at: Call) -> Value:
    if value.frame is None and (isinstance(key, int | tuple)):
        return Opaque(value.name)
    as_state(value, at)
    return ops.item(value.frame, key, at)


@ops.set_item.register
def _set_opaque_item(value: Opaque, key: Value, new: Value, at: Call) -> None:
    as_state(value, at)
    ops.set_item(value.frame, key, new, at)


@ops.set_attribute.register
def _set_opaque_attribute(value: Opaque, name: str, new: Value, at: Call) -> None:
    as_state(value, at)
    ops.set_attribute(value.frame, name, new, at)


@ops.invalidate.register
def _invalidate_opaque(value: Opaque, unknown: Unknown, at: Call) -> None:
    if value.frame is not None:
        ops.invalidate(value.frame, unknown, at)


@ops.invalidated.register
def _invalidated_opaque(value: Opaque, unknown: Unknown) -> Value:
    return ops.invalidated(value.frame, unknown)


@ops.any_element.register
def _any_opaque_element(value: Opaque, at: Call) -> Value:
    return Opaque(value.name)
