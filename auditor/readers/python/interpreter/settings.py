"""Where scripts keep their settings: files, JSON, YAML and TOML files, and argparse defaults."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath

from auditor.errors import AuditError
from auditor.files import read_text, shown
from auditor.model.lineage import Unreadable
from auditor.model.places import Site, Source, Text, located
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.paths import path_in
from auditor.readers.python.interpreter.values import Halt, Instance, Output, Value
from auditor.records import record

_LARGEST_SETTINGS = 2_000_000


@record
class OpenFile:
    """A file that the script opens for reading."""

    path: PurePath
    is_packed: bool = False
    member: str | None = None
    """The file's name in the archive at `path`."""

    def text(self, call: Call) -> Text:
        context = call.context
        if self.is_packed:
            raise Unreadable("reads a compressed file")
        if any(path in context.written for path in context.candidates(str(self.path))):
            raise Unreadable("reads a file that the script writes")
        try:
            path = context.locate(str(self.path))
            if not context.is_in_project(path):
                raise Unreadable("reads a file that is hidden or outside the project")
            text = read_text(path, "settings", _LARGEST_SETTINGS)
        except AuditError as error:
            raise Unreadable(f"cannot be read: {str(error).rstrip('.')}") from None
        context.settings.append(path)
        return located(text, [(text, Site(Source(Path(shown(path)), text)))])


@function("builtins.open", "io.open", "gzip.open", "bz2.open", "lzma.open", "zipfile.ZipFile")
def _open(call: Call) -> Value:
    path = path_in(call.raw(0, "file", "filename"), call)
    if set(call.text(1, "mode", default="r")) & set("wax+"):
        call.context.written |= dict.fromkeys(call.context.candidates(path))
        return Output()
    return OpenFile(path, is_packed=call.name.startswith(("gzip", "bz2", "lzma", "zipfile")))


@ops.call_method.register
def _file_method(file: OpenFile, name: str, call: Call) -> Value:
    if name == "open" and file.is_packed:
        return replace(file, member=call.text(0, "name"))
    if name == "readlines":
        return ops.elements(file, call)
    return file.text(call) if name == "read" and not call.args else call.unknown()


@ops.elements.register
def _file_lines(file: OpenFile, at: Call) -> list[Value]:
    text = file.text(at)
    return [located(line, text.pieces) for line in text.splitlines(keepends=True)]


@function("json.load", "json.loads", "tomllib.load", "tomllib.loads", "tomli.load", "tomli.loads")
@function("toml.load", "toml.loads", "yaml.safe_load", "yaml.load", "yaml.full_load")
def _parse_settings(call: Call) -> Value:
    source = call.get(0)
    if call.name == "toml.load" and not isinstance(source, OpenFile):
        source = OpenFile(path_in(source, call))
    text = source.text(call) if isinstance(source, OpenFile) else call.text(0)
    if call.name.startswith("json"):
        settings = json.loads(text)
    elif call.name.startswith("yaml"):
        import yaml

        try:
            settings = yaml.safe_load(str(text))
        except yaml.YAMLError:
            raise Unreadable("reads a file that is not plain YAML") from None
    else:
        import tomllib

        settings = tomllib.loads(text)
    return _with_place(settings, text, call)


def _with_place(value: Value, text: Value, call: Call) -> Value:
    call.evaluator.spend()
    if isinstance(value, dict):
        return {key: _with_place(part, text, call) for key, part in value.items()}
    if isinstance(value, list):
        return [_with_place(part, text, call) for part in value]
    if isinstance(value, int | float | None):
        return value
    return located(str(value), getattr(text, "pieces", ()))


@dataclass(eq=False, repr=False)
class ArgumentParser:
    """argparse's parser, of which only the defaults matter."""

    defaults: dict[str, Value] = field(default_factory=dict)


@function("argparse.ArgumentParser")
def _argument_parser(call: Call) -> Value:
    return ArgumentParser()


@ops.call_method.register
def _parser_method(parser: ArgumentParser, name: str, call: Call) -> Value:
    if name == "add_argument":
        flags = [call.text(position) for position in range(len(call.args))]
        flag = next((flag for flag in flags if flag.startswith("--")), flags[0])
        destination = call.text(None, "dest", default=flag.lstrip("-").replace("-", "_"))
        parser.defaults.setdefault(destination, _default(flag, call))
    elif name == "set_defaults":
        parser.defaults |= call.kwargs
    elif name in ("parse_args", "parse_known_args") and not call.raw(0, "args"):
        arguments = Instance(dict(parser.defaults))
        return arguments if name == "parse_args" else (arguments, [])
    elif name in ("error", "exit"):
        raise Halt
    elif name not in ("add_argument_group", "add_mutually_exclusive_group", "print_help"):
        raise call.not_understood()
    return parser


def _default(flag: str, call: Call) -> Value:
    is_optional = flag.startswith("-") or call.raw(None, "nargs") in ("?", "*")
    if not is_optional or call.raw(None, "required"):
        return call.unknown("has no default")
    default = call.raw(
        None, "default", default={"store_true": False, "store_false": True}.get(str(call.raw(None, "action")))
    )
    convert = call.raw(None, "type")
    return call.run(convert, default) if convert and isinstance(default, str) else default
