"""Where scripts keep their settings: paths, JSON, YAML and TOML files, and argparse defaults."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from auditor.errors import AuditError
from auditor.files import read_text, shown
from auditor.model.lineage import Unreadable
from auditor.model.places import Site, Source, Text, located
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call, function
from auditor.readers.python.interpreter.plain import require_plain
from auditor.readers.python.interpreter.values import Halt, Instance, Output, Value

_LARGEST_SETTINGS = 2_000_000
_PATH_PARTS = {"parent", "name", "stem", "suffix", "parts"}
_PATH_METHODS = {"joinpath", "with_name", "with_suffix", "with_stem", "as_posix"}


def _path_in(value: Value, call: Call) -> Path:
    if not isinstance(call.known(value), str | PurePath):
        raise call.not_understood()
    return Path(str(value))


@function("pathlib.Path", "pathlib.PurePath")
def _path(call: Call) -> Value:
    require_plain(call.args, call)
    return call.really(Path, *call.args)


@function("pathlib.Path.cwd", "os.getcwd")
def _working_folder(call: Call) -> Value:
    # Left relative, since the script could be run from either of the world's folders.
    return Path() if call.last_name == "cwd" else "."


@function(*(f"os.path.{name}" for name in ("join", "dirname", "basename", "normpath", "splitext", "expanduser")))
def _path_function(call: Call) -> Value:
    require_plain(call.args, call)
    return call.really(getattr(os.path, call.last_name), *call.args)


@function("os.path.abspath", "os.path.realpath", "os.fspath")
def _absolute(call: Call) -> Value:
    return os.path.normpath(_path_in(call.raw(0), call))


@function("os.path.exists", "os.path.isfile", "os.path.isdir")
def _exists(call: Call) -> Value:
    candidates = call.context.candidates(_path_in(call.raw(0), call))
    return any(path in call.context.written or os.path.exists(path) for path in candidates)


@function("os.chdir")
def _change_folder(call: Call) -> None:
    if unknown := call.evaluator.undo_log.unknown_in(call.args):
        call.context.unknown = unknown
    else:
        call.context.folders = call.context.candidates(_path_in(call.raw(0), call))


@function("sys.path.insert", "sys.path.append")
def _extend_import_path(call: Call) -> None:
    call.evaluator.import_folders += call.context.candidates(_path_in(call.args[-1], call))


@ops.attribute.register
def _path_attribute(path: PurePath, name: str, at: Call) -> Value:
    if name in ("parent", "parents") and not path.is_absolute():
        above = [Path(os.path.normpath(path.joinpath(*[".."] * levels))) for levels in range(1, 9)]
        return above if name == "parents" else above[0]
    if name == "parents":
        return list(path.parents)
    return getattr(path, name) if name in _PATH_PARTS else ops.bound_method(path, name)


@ops.call_method.register
def _path_method(path: PurePath, name: str, call: Call) -> Value:
    if name in _PATH_METHODS:
        require_plain(call.args, call)
        return call.really(getattr(path, name), *call.args)
    if name in ("resolve", "absolute", "expanduser"):
        return Path(os.path.normpath(path))
    if name in ("exists", "is_file", "is_dir"):
        return _exists(call.given(path))
    if name == "open":
        return _open(call.given(path, *call.args, **call.kwargs))
    if name in ("read_text", "read_bytes"):
        return OpenFile(path).text(call)
    if name in ("write_text", "write_bytes"):
        return _open(call.given(path, "w"))
    raise Unreadable("depends on the file system")


@dataclass(frozen=True)
class OpenFile:
    """A file that the script opens for reading."""

    path: PurePath

    def text(self, call: Call) -> Text:
        context = call.context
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


@function("builtins.open", "io.open")
def _open(call: Call) -> Value:
    path = _path_in(call.raw(0, "file"), call)
    if set(call.text(1, "mode", default="r")) & set("wax+"):
        call.context.written |= dict.fromkeys(call.context.candidates(path))
        return Output()
    return OpenFile(path)


@ops.call_method.register
def _file_method(file: OpenFile, name: str, call: Call) -> Value:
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
        source = OpenFile(_path_in(source, call))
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


@dataclass(eq=False)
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
