"""The file behind a loader's first argument: the one that it names, or the project's own of the same name."""

import ast
from pathlib import Path, PurePath

from auditor.data.table import TABLE_FILE
from auditor.errors import AuditError
from auditor.files import is_lfs_pointer, shown
from auditor.model.recipe import Step, blocked
from auditor.model.sources import DataSource
from auditor.names import listed
from auditor.readers.python.frames.frame import for_replay
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.settings import OpenFile
from auditor.readers.python.interpreter.values import Value

# Options that leave the first line as the header, and its names as they are.
_KEEPS_HEADER = {
    *("sep", "delimiter", "parse_dates", "dtype", "na_values", "keep_default_na", "low_memory"),
    *("decimal", "thousands", "nrows"),
}
# Calls whose last argument ends with the name of the table that comes out of them.
_PASSES_ON = {"join", "joinpath", "Path", "str", "BytesIO", "StringIO", "urlopen"}
_LONGEST_TRAIL = 12


def table_in(file: Value, options: dict[str, Value], call: Call) -> DataSource:
    """The starting point for a call of one of pandas' readers."""
    context, site = call.context, call.site
    address, member = (file.path, file.member) if isinstance(file, OpenFile) else (file, None)
    is_spelled = isinstance(address, str | PurePath)
    if is_spelled and "://" not in str(address):
        try:
            return _stored(context.locate(str(address)), member, options, call)
        except AuditError as error:
            if any(path.exists() for path in context.candidates(str(address))):
                return context.origin(str(address), _absent(error.message, call), site)
    # A run shows what the script itself loads.
    address = None if call.evaluator.run_trace else str(address) if is_spelled else _end_of_path(call)
    return _by_name(address, member, options, call) if address else context.origin("the data", blocked(site), site)


def _absent(reason: str, call: Call, name: str = "FILE") -> Step:
    return Step("absent", (reason, name), site=call.site)


def _stored(path: Path, member: str | None, options: dict[str, Value], call: Call, **details: str) -> DataSource:
    context, site = call.context, call.site
    if not context.is_in_project(path) and not TABLE_FILE.search(path.resolve().name):
        return context.origin(shown(path), blocked(site), site)
    if is_lfs_pointer(path):
        return context.origin(shown(path), _absent(f"Git LFS has not fetched {shown(path)}", call), site)
    recipe = Step(
        call.name, ((path.absolute(), member) if member else path.absolute(),), for_replay(options, call), site
    )
    separator = options.get("sep", options.get("delimiter", "\t" if call.last_name == "read_table" else ","))
    is_text = call.last_name in ("read_csv", "read_table") and path.suffix in (".csv", ".tsv", ".txt")
    is_simple = is_text and options.keys() <= _KEEPS_HEADER and len(str(separator)) == 1
    return context.origin(shown(path), recipe, site, path=path, separator=separator if is_simple else None, **details)


def _by_name(address: str, member: str | None, options: dict[str, Value], call: Call) -> DataSource:
    from auditor.data.namesakes import spelled_path

    context, name = call.context, spelled_path(address).name
    # A URL's query may hold a token.
    address = address.partition("?")[0]
    is_wanted = call.last_name != "read_pickle" and not context.is_given_next
    found = context.namesakes.of(address) if is_wanted else []
    if found and len(found) == 1 and found[0] not in context.written:
        is_unpacked = found[0].name.casefold() != name.casefold()
        return _stored(found[0], name if is_unpacked else member, options, call, in_place_of=address)
    reason = f"{address} {'is not downloaded' if '://' in address else 'does not exist'}"
    if found is None:
        reason += ", and the project has too many files to search for it"
    elif len(found) > 1:
        reason += f", and the project has several tables of that name: {listed(map(shown, found))}"
    return context.origin(address, _absent(reason, call, name if TABLE_FILE.search(name) else "FILE"), call.site)


def _end_of_path(call: Call) -> str | None:
    """The file's name in a path whose folder is not known, or in a download or an upload."""
    node = call.site.node
    node = node.args[0] if isinstance(node, ast.Call) and node.args else None
    for _ in range(_LONGEST_TRAIL):
        match node:
            case ast.Name(id=name) if not isinstance(call.scope.find(name), str | PurePath):
                node = _only_value_of(name, call)
            case ast.Name() | ast.Constant():
                text = str(call.evaluator.evaluate(node, call.scope))
                return text.lstrip("/\\") if TABLE_FILE.search(text.partition("?")[0]) else None
            case ast.BinOp(op=ast.Add() | ast.Div(), right=node) | ast.JoinedStr(values=[*_, node]):
                pass
            case ast.FormattedValue(value=node) | ast.Attribute(value=node, attr="text" | "content"):
                pass
            case ast.Subscript(slice=ast.Constant() as node):
                pass
            case ast.Call(func=ast.Attribute(value=ast.Name("requests"), attr="get"), args=[node, *_]):
                pass
            case ast.Call(func=ast.Attribute(value=node, attr="decode" | "read")):
                pass
            case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name), args=[*_, node]) if name in _PASSES_ON:
                pass
            case _:
                break
    return None


def _only_value_of(name: str, call: Call) -> ast.expr | None:
    """What the file assigns to a variable that it binds once."""
    try:
        nodes = list(ast.walk(ast.parse(call.site.source.text)))
    except SyntaxError:
        return None
    targets = [
        node for node in nodes if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)
    ]
    if len(targets) != 1 or any(isinstance(node, ast.arg) and node.arg == name for node in nodes):
        return None
    return next((node.value for node in nodes if isinstance(node, ast.Assign) and node.targets == targets), None)
