"""A value that could not be read, used as a table. Its columns are taken by name, and stay in doubt."""

from dataclasses import KW_ONLY

from auditor.model.lineage import Unknown, Unreadable
from auditor.readers.python.frames.frame import Frame, as_state, unread_table
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Value
from auditor.records import record


@record
class UnreadEntry(Unknown):
    """`table[name]`, which is a column only if the script goes on to use it as one."""

    _: KW_ONLY
    table: Unknown
    name: str


@ops.item.register
def _entry(table: Unknown, key: Value, at: Call) -> Value:
    if isinstance(key, str) and not isinstance(table, UnreadEntry):
        return UnreadEntry(table.reason, table.site, table.may_be, table.root, table=table, name=key)
    if isinstance(key, list) and key and all(isinstance(name, str) for name in at.known(key)):
        return Frame(unread_table(table, at).select(key, at.site))
    raise Unreadable(table)


@ops.attribute.register
def _attribute(entry: UnreadEntry, name: str, at: Call) -> Value:
    return entry if name == "values" else entry.passed_on()


@as_state.register
def _as_column(entry: UnreadEntry, at: Call) -> FrameState:
    return unread_table(entry.table, at).column(entry.name, at.site)
