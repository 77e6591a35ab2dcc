"""Paths as scripts spell them: `pathlib`, `os.path` and the working folder."""

import os
import re
from pathlib import Path, PurePath

from auditor.files import repository_of
from auditor.model.lineage import Unreadable
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import CONSTANTS, Call, function
from auditor.readers.python.interpreter.plain import require_plain
from auditor.readers.python.interpreter.values import Library, Value

_PARTS = {"parent", "name", "stem", "suffix", "suffixes", "parts"}
_METHODS = {"joinpath", "with_name", "with_suffix", "with_stem", "as_posix", "relative_to", "is_absolute"}
_FUNCTIONS = ("join", "dirname", "basename", "normpath", "split", "splitext", "expanduser", "isabs")

CONSTANTS |= {
    f"{module}.{name}": value
    for module in ("os", "os.path")
    for name, value in {"pardir": "..", "curdir": ".", "sep": "/", "extsep": "."}.items()
}


def path_in(value: Value, call: Call) -> Path:
    """An argument that has to be a path."""
    if not isinstance(call.known(value), str | PurePath):
        raise call.not_understood()
    return Path(str(value))


@function(*(f"pathlib.{name}" for name in ("Path", "PurePath", "PosixPath", "WindowsPath", "PureWindowsPath")))
def _path(call: Call) -> Value:
    require_plain(call.args, call)
    return call.really(Path, *(part.replace("\\", "/") if isinstance(part, str) else part for part in call.args))


@function("pathlib.Path.home")
def _home(call: Call) -> Value:
    return Path("~")


@function("pathlib.Path.cwd", "os.getcwd")
def _working_folder(call: Call) -> Value:
    folder = call.context.absolute(Path())
    return folder if call.last_name == "cwd" else str(folder)


@function("pyprojroot.*.here")
def _in_repository(call: Call) -> Value:
    if (root := repository_of(call.context.folders[0])) is None:
        raise Unreadable("depends on the file system")
    return root / path_in(call.raw(0, default=""), call)


@function(*(f"os.path.{name}" for name in _FUNCTIONS))
def _path_function(call: Call) -> Value:
    require_plain(call.args, call)
    return call.really(getattr(os.path, call.last_name), *call.args)


@function("os.fspath")
def _as_text(call: Call) -> Value:
    return str(path_in(call.raw(0), call))


@function("os.path.abspath", "os.path.realpath")
def _absolute(call: Call) -> Value:
    return str(call.context.absolute(path_in(call.raw(0), call)))


@function("os.path.exists", "os.path.isfile", "os.path.isdir")
def _exists(call: Call) -> Value:
    context, path = call.context, path_in(call.raw(0), call)
    if any(each in context.written or os.path.exists(each) for each in context.candidates(path)):
        return True
    if not path.is_absolute() and not any(map(os.path.isdir, context.folders)):
        raise Unreadable("depends on a working folder that is not on this computer")
    context.missing_files += 1
    return False


@function("glob.glob", "glob.iglob")
def _glob(call: Call) -> Value:
    return _matching(path_in(call.raw(0, "pathname"), call), call)


def _matching(pattern: Path, call: Call) -> list[str]:
    """The project's files that match. Where none does, the pattern stands for the files that are absent."""
    context = call.context
    if len(call.args) + len(call.kwargs) > 1 or re.search(r"[*?\[]", str(pattern.parent)) or "**" in pattern.name:
        return [str(pattern)]
    folder = next((each for each in context.candidates(pattern.parent) if context.is_in_project(each)), None)
    written = (each for each in context.written if each.parent == folder and each.match(pattern.name))
    found = {*folder.glob(pattern.name), *written} if folder else ()
    return sorted(str(pattern.with_name(each.name)) for each in found) or [str(pattern)]


@function("os.listdir")
def _list_folder(call: Call) -> Value:
    return _names_in(path_in(call.raw(0, "path", default="."), call), call)


def _names_in(folder: PurePath, call: Call) -> list[str]:
    names = [Path(each).name for each in _matching(Path(folder, "*"), call.given())]
    if names == ["*"]:
        raise Unreadable("lists a folder that is not in the project")
    return names


@function("os.chdir")
def _change_folder(call: Call) -> None:
    folder = call.raw(0, "path")
    call.context.folders = call.context.candidates(folder if isinstance(folder, str | PurePath) else "<a folder>")


@function("sys.path.insert", "sys.path.append")
def _extend_import_path(call: Call) -> None:
    call.evaluator.import_folders += call.context.candidates(path_in(call.args[-1], call))


@ops.attribute.register
def _path_attribute(path: PurePath, name: str, at: Call) -> Value:
    if name == "parents":
        return list(path.parents)
    return getattr(path, name) if name in _PARTS else ops.bound_method(path, name)


@ops.call_method.register
def _path_method(path: PurePath, name: str, call: Call) -> Value:
    if name in _METHODS:
        require_plain(call.args, call)
        # pathlib takes no subclass of `str` for a name.
        return call.really(getattr(path, name), *(str(part) if isinstance(part, str) else part for part in call.args))
    if name in ("cwd", "home"):
        return call.run(Library(f"pathlib.Path.{name}"))
    if name == "expanduser":
        return path
    if name in ("resolve", "absolute"):
        return call.context.absolute(path)
    if name in ("exists", "is_file", "is_dir"):
        return _exists(call.given(path))
    if name == "glob":
        return list(map(Path, _matching(Path(path, call.text(0, "pattern")), call)))
    if name == "iterdir":
        return [path / each for each in _names_in(path, call)]
    if name == "open":
        return call.run(Library("builtins.open"), path, *call.args, **call.kwargs)
    if name in ("read_text", "read_bytes"):
        return ops.call_method(call.run(Library("builtins.open"), path), "read", call.given())
    if name in ("write_text", "write_bytes"):
        return call.run(Library("builtins.open"), path, "w")
    raise Unreadable("depends on the file system")
