"""Command lines made with click, typer or fire. As with argparse, a command is read with its defaults."""

from dataclasses import replace

from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.operations import function
from auditor.readers.python.interpreter.values import MISSING, Class, Function, Instance, Native, Value, contents

# With one of these, the value need not be the default.
_OTHER_SOURCES = ("required", "prompt", "envvar", "callback", "default_factory", "flag_value", "parser")


def _default(value: Value, call: Call) -> Value:
    is_absent = value is MISSING or value is Ellipsis or isinstance(value, Function)
    return call.unknown("has no default") if is_absent or any(map(call.kwargs.get, _OTHER_SOURCES)) else value


@function("click.option", "click.argument")
def _click_parameter(call: Call) -> Value:
    flags = [call.text(position) for position in range(len(call.args))]
    flag = min(flags, key=lambda each: (not each.isidentifier(), not each.startswith("--")))
    name = flag if flag.isidentifier() else flag.split("/")[0].strip().lstrip("-").replace("-", "_").lower()
    if call.last_name == "argument":
        name, usual = name.lower(), MISSING
    elif call.kwargs.get("multiple"):
        usual = ()
    else:
        usual = False if call.kwargs.get("is_flag") or "/" in flag else None
    default = _default(call.raw(None, "default", default=usual), call)

    def decorate(use: Call) -> Value:
        command = use.raw(0)
        return (
            replace(command, defaults=command.defaults | {name: default}) if isinstance(command, Function) else command
        )

    return Native(decorate)


@function("typer.Option", "typer.Argument")
def _typer_parameter(call: Call) -> Value:
    return _default(call.raw(0, "default", default=MISSING), call)


@function("typer.run")
def _typer_run(call: Call) -> Value:
    return call.run(call.raw(0, "function"))


@function("fire.Fire")
def _fire(call: Call) -> None:
    callbacks, component = call.evaluator.callbacks, call.raw(0, "component")
    if component is None:
        callbacks.note_lookup_by_name(call.site)
    for part in contents(component):
        classes = part.lineage() if isinstance(part, Class) else part.classes if isinstance(part, Instance) else ()
        members = (member for each in classes for member in each.attributes.values())
        callbacks.hand_over((part, *members), call.site, takes_defaults=True)
