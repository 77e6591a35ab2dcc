"""Reaching variables and modules by their names as strings."""

from dataclasses import dataclass
from typing import NoReturn

from auditor.model.lineage import Unknown, Unreadable
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.modules import imported
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.values import MISSING, Scope, Value


@dataclass(eq=False, repr=False)
class Variables:
    """What `globals()` or `locals()` gives. Any use but with one known name can change any variable."""

    scope: Scope
    call: Call

    def lookup(self, name: Value) -> Value:
        """A variable's value, or MISSING."""
        return self.scope.names.get(name, MISSING) if isinstance(name, str) else self.used_whole()

    def used_whole(self) -> Unknown:
        """Note a use that is not followed."""
        self.call.evaluator.callbacks.note_lookup_by_name(self.call.site)
        self.call.context.unknown = self.call.unknown("can change any variable")
        return self.call.context.unknown


@function("builtins.globals", "builtins.locals")
def _variables(call: Call) -> Value:
    return Variables(list(call.scope.chain())[-1] if call.last_name == "globals" else call.scope, call)


@ops.operate.register
def _is_defined(variables: Variables, name: str, operands: tuple[Value, ...], at: Call) -> Value:
    if name != "contains" or not isinstance(operands[1], str):
        return variables.used_whole()
    value = variables.lookup(operands[1])
    # With an import out of sight, a name can come from elsewhere.
    return at.unknown() if value is MISSING and variables.scope.find("*") is not MISSING else value is not MISSING


@ops.item.register
def _variable(variables: Variables, name: Value, at: Call) -> Value:
    value = variables.lookup(name)
    return at.unknown("is not defined in any file that was read") if value is MISSING else value


@ops.set_item.register
def _set_variable(variables: Variables, name: Value, new: Value, at: Call) -> None:
    if isinstance(name, str) and variables.scope.parent is None:
        at.evaluator.undo_log.write(variables.scope.names, name, new)
    else:
        variables.used_whole()


@ops.call_method.register
def _method(variables: Variables, name: str, call: Call) -> Value:
    value = variables.lookup(call.raw(0)) if name == "get" else variables.used_whole()
    return call.raw(1) if value is MISSING else value


def _refuse(variables: Variables, *_: Value) -> NoReturn:
    raise Unreadable(variables.used_whole())


ops.attribute.register(Variables, _refuse)
ops.elements.register(Variables, _refuse)


@ops.invalidated.register
def _handed_out_of_sight(variables: Variables, unknown: Unknown) -> Value:
    return variables.used_whole()


@function("builtins.__import__", "importlib.import_module")
def _import_by_name(call: Call) -> Value:
    name = call.raw(0, "name")
    if not isinstance(name, str) or name.startswith(".") or len(call.args) + len(call.kwargs) > 1:
        call.context.unknown = call.unknown("can change any variable")
        return call.context.unknown
    return imported(name.split("."), call)[0 if call.last_name == "__import__" else -1]
