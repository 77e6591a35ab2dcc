"""Calling the script's own functions, and its classes and their instances."""

import ast
from dataclasses import KW_ONLY, replace

from auditor.model.lineage import Unknown, Unreadable
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.external_calls import external_call
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.statements import run_block
from auditor.readers.python.interpreter.values import (
    CONTAINERS,
    MISSING,
    Class,
    Function,
    Instance,
    Library,
    Native,
    OutOfBudget,
    Partial,
    Scope,
    Value,
    contents,
)
from auditor.records import record

DEEPEST_CALL = 25
_DEEPEST_UNSURE_RECURSION = 2


@ops.invoke.register
def _call_function(callee: Function, call: Call) -> Value:
    evaluator = call.evaluator
    depth = sum(each.node is callee.node for each in evaluator.functions)
    if depth < _DEEPEST_UNSURE_RECURSION or not evaluator.undo_log.is_unsure:
        return _followed(callee, call)
    # Where it ends is not known. One more call, with any arguments, stands for all the deeper ones.
    unknown = call.unknown("calls itself to a depth that is not known")
    ops.invalidate((call.args, call.kwargs), unknown, call)
    if depth == _DEEPEST_UNSURE_RECURSION:
        evaluator.repeatedly(lambda: _followed(callee, call.given(**{"**": unknown})), unknown)
    return unknown


def _followed(callee: Function, call: Call) -> Value:
    evaluator = call.evaluator
    if len(evaluator.calls) >= DEEPEST_CALL:
        raise OutOfBudget
    if callee.wrapped:
        ops.invalidate((call.args, call.kwargs), callee.wrapped, call)
    scope = Scope(callee.scope.source, callee.scope, bound_arguments(callee, call))
    if callee.owner and call.args:
        scope.names["<method>"] = (callee.owner, call.args[0])
    evaluator.callbacks.called.add(callee.node)
    evaluator.calls.append(call.site)
    evaluator.functions.append(callee)
    try:
        if isinstance(callee.node, ast.Lambda):
            return evaluator.evaluate(callee.node.body, scope)
        exits = run_block(callee.node.body, evaluator.at(callee.node, scope))
    finally:
        evaluator.calls.pop()
        evaluator.functions.pop()
    if "<yielded>" in scope.names:
        return scope.names["<yielded>"]
    unknown = next(filter(None, (end.unknown for end in exits)), None) or call.unknown()
    result = evaluator.undo_log.merged([end.value for end in exits] or [None], unknown)
    return ops.invalidated(result, callee.wrapped) if callee.wrapped else result


def bound_arguments(callee: Function, call: Call) -> dict[str, Value]:
    """The value of each parameter."""
    signature = callee.node.args
    positional = [arg.arg for arg in (*signature.posonlyargs, *signature.args)]
    names = [*positional, *(arg.arg for arg in signature.kwonlyargs)]
    given = dict(zip(positional, call.args, strict=False)) | call.kwargs
    absent = call.unknown("is called without all its arguments")
    bound = {name: given.get(name, given.get("**", callee.defaults.get(name, absent))) for name in names}
    if signature.vararg:
        bound[signature.vararg.arg] = given.get("**", call.args[len(positional) :])
    if signature.kwarg:
        rest = {name: value for name, value in call.kwargs.items() if name not in names}
        bound[signature.kwarg.arg] = given.get("**", rest)
    return bound


@ops.invoke.register
def _call_partial(callee: Partial, call: Call) -> Value:
    return ops.invoke(callee.function, call.given(*callee.args, *call.args, **callee.kwargs | call.kwargs))


@function("functools.partial")
def _partial(call: Call) -> Value:
    return Partial(call.args[0], call.args[1:], call.kwargs)


@ops.invoke.register
def _instantiate(callee: Class, call: Call) -> Value:
    instance = Instance({}, tuple(callee.lineage()))
    if _inherited(instance.classes, "__init__") is not MISSING:
        ops.call_method(instance, "__init__", call)
        return instance
    fields = _fields(instance)
    given = dict(zip(fields, call.args, strict=False)) | call.kwargs
    for name in fields:
        default = _inherited(instance.classes, name)
        if name not in given:
            given[name] = given.get("**") or (call.run(default) if isinstance(default, Native) else default)
    instance.attributes |= {name: value for name, value in given.items() if value is not MISSING}
    if _inherited(instance.classes, "__post_init__") is not MISSING:
        ops.call_method(instance, "__post_init__", call.given())
    return instance


def _fields(instance: Instance) -> list[str]:
    return list(dict.fromkeys(name for kind in reversed(instance.classes) for name in kind.fields))


def _inherited(classes: tuple[Class, ...], name: str) -> Value:
    return next((kind.attributes[name] for kind in classes if name in kind.attributes), MISSING)


def _outside_bases(instance: Instance) -> list[str]:
    return [base.name for kind in instance.classes for base in kind.bases if isinstance(base, Library)]


@ops.attribute.register
def _instance_attribute(owner: Instance, name: str, at: Call) -> Value:
    if owner.attributes.get(name, MISSING) is not MISSING:
        return owner.attributes[name]
    member = _inherited(owner.classes, name)
    if member is MISSING and name == "__dict__":
        return owner.attributes
    if member is MISSING:
        raise Unreadable("is not defined in any file that was read")
    return _bound(member, owner, at)


def _bound(member: Value, owner: Class | Instance, at: Call) -> Value:
    if not isinstance(member, Function) or member.binding == "staticmethod":
        return member
    if member.binding == "classmethod":
        return Partial(member, (owner if isinstance(owner, Class) else owner.classes[0],))
    if isinstance(owner, Class):
        return member
    return at.run(member, owner) if member.binding == "property" else Partial(member, (owner,))


@record
class _EnumMember(Unknown):
    """Only its name and its value are known, since how it prints depends on the release of Python."""

    _: KW_ONLY
    parts_by_name: dict[str, Value]


@ops.attribute.register
def _part_of_member(member: _EnumMember, name: str, at: Call) -> Value:
    return member.parts_by_name.get(name, member.passed_on())


@ops.attribute.register
def _class_attribute(owner: Class, name: str, at: Call) -> Value:
    member = _inherited(tuple(owner.lineage()), name)
    is_enum = any(getattr(base, "name", "").startswith("enum.") for base in owner.bases)
    if (
        is_enum
        and isinstance(member, str)
        and not any(isinstance(each, Function) for each in owner.attributes.values())
    ):
        return _EnumMember(at.unknown().reason, at.site, parts_by_name={"name": name, "value": member})
    if member is MISSING or is_enum:
        raise at.not_understood()
    return _bound(member, owner, at)


@ops.set_attribute.register(Class)
@ops.set_attribute.register(Instance)
def _set_attribute(owner: Class | Instance, name: str, new: Value, at: Call) -> None:
    if isinstance(owner, Instance) and isinstance(_inherited(owner.classes, name), Function):
        raise at.not_understood()
    at.evaluator.undo_log.write(owner.attributes, name, new)


@ops.call_method.register
def _call_own_method(owner: Instance, name: str, call: Call) -> Value:
    member = call.evaluator.attempt(call, ops.attribute, owner, name, call)
    if isinstance(member, Unknown) and (bases := _outside_bases(owner)):
        return external_call(f"{bases[0]}.{name}", call, method=name)
    return ops.invoke(member, call)


@ops.invoke.register
def _call_instance(callee: Instance, call: Call) -> Value:
    return ops.call_method(callee, "__call__", call)


@ops.elements.register
def _named_tuple_elements(value: Instance, at: Call) -> list[Value]:
    if "typing.NamedTuple" not in _outside_bases(value):
        raise at.not_understood()
    return [value.attributes[name] for name in _fields(value)]


@ops.truth.register(Function)
@ops.truth.register(Class)
@ops.truth.register(Partial)
@ops.truth.register(Instance)
def _is_true(value: Value, at: Call) -> bool:
    if any(_inherited(getattr(value, "classes", ()), name) is not MISSING for name in ("__bool__", "__len__")):
        raise at.not_understood()
    return True


@ops.invalidate.register
def _invalidate_instance(value: Instance, unknown: Unknown, at: Call) -> None:
    """Its attributes may have changed. Its methods are still followed, since they may make a fit."""
    undo_log = at.evaluator.undo_log
    for part in list(contents(value)):
        if isinstance(part, Instance):
            undo_log.invalidate_attributes(part, unknown)
        elif isinstance(part, list | set | dict):
            undo_log.invalidate(part, unknown)
        elif not isinstance(part, CONTAINERS):
            ops.invalidate(part, unknown, at)


@function("builtins.super")
def _super(call: Call) -> Value:
    if not isinstance(method := call.scope.find("<method>"), tuple) or not isinstance(method[1], Instance):
        raise call.not_understood()
    owner, instance = method
    above = instance.classes[instance.classes.index(owner) + 1 :]
    members = {name: value for kind in reversed(above) for name, value in kind.attributes.items()}
    methods = {name: Partial(value, (instance,)) for name, value in members.items() if isinstance(value, Function)}
    return Instance({"__init__": Native(lambda _: None), **methods})


def _binding(kind: str) -> None:
    def decorate(call: Call) -> Function:
        if not isinstance(method := call.raw(0), Function):
            raise call.not_understood()
        return replace(method, binding=kind.split(".")[1].removeprefix("cached_"))

    function(kind)(decorate)


for _kind in ("builtins.property", "functools.cached_property", "builtins.staticmethod", "builtins.classmethod"):
    _binding(_kind)


@function("dataclasses.field", "pydantic.Field")
def _field(call: Call) -> Value:
    if "default_factory" in call.kwargs:
        return Native(lambda at: at.run(call.kwargs["default_factory"]))
    return call.raw(0, "default", default=MISSING)


@function("dataclasses.replace")
def _replace(call: Call) -> Value:
    if not isinstance(original := call.get(0), Instance):
        raise call.not_understood()
    return Instance(original.attributes | call.kwargs, original.classes)


@function("types.SimpleNamespace", "argparse.Namespace", "sklearn.*.Bunch")
def _namespace(call: Call) -> Value:
    return Instance(dict(call.kwargs))


@function("collections.namedtuple")
def _named_tuple(call: Call) -> Value:
    names = call.get(1, "field_names")
    fields = (
        names.replace(",", " ").split()
        if isinstance(names, str)
        else [str(name) for name in call.names(1, "field_names")]
    )
    return Class(call.text(0), [Library("typing.NamedTuple")], {}, fields)


@function("builtins.getattr")
def _getattr(call: Call) -> Value:
    owner, name = call.raw(0), call.text(1)
    if isinstance(owner, Instance) and len(call.args) == 3 and not _outside_bases(owner):
        absent = name not in owner.attributes and _inherited(owner.classes, name) is MISSING
        if absent and call.evaluator.undo_log.current(owner.attributes) is owner.attributes:
            return call.args[2]
    return ops.attribute(owner, name, call)
