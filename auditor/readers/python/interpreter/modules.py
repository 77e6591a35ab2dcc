"""Files as modules: the model file itself, and the modules beside it that it imports."""

import ast
import os
import sys
import warnings
from contextlib import suppress
from pathlib import Path

from auditor.errors import AuditError
from auditor.files import read_text, repository_of, shown
from auditor.model.places import Source
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.calls import Evaluation
from auditor.readers.python.interpreter.f_strings import with_older_f_strings
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import MISSING, Instance, Library, Scope, Value

LARGEST_MODULE = 2_000_000


def parse(source: Source) -> ast.Module:
    """The syntax tree. Raises for a file that is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source.text)
    except SyntaxError as error:
        if sys.version_info < (3, 12):
            with suppress(SyntaxError, RecursionError, MemoryError), warnings.catch_warnings(action="ignore"):
                return ast.parse(with_older_f_strings(source.text))
        message = (
            f"syntax error: {error.msg}. The file has to be valid Python {sys.version_info[0]}.{sys.version_info[1]}."
        )
        raise AuditError(message, source.name, source.file_line(error.lineno or 1)) from None
    except (RecursionError, MemoryError):
        raise AuditError("an expression is nested too deeply for Python. Split it up.", source.name) from None


def run_module(evaluator: Evaluation, source: Source, module: Instance, name: str) -> None:
    """Follow a file's statements, which fill the module's attributes."""
    tree = parse(source)
    evaluator.sources.append(source)
    module.attributes["__name__"] = name
    if source.path:
        module.attributes["__file__"] = str(source.path.absolute())
    evaluator.execute(tree.body, evaluator.at(tree, Scope(source, names=module.attributes)))


def run_import(node: ast.Import | ast.ImportFrom, at: Call) -> None:
    """Bind the names of an import: to a module of the project, which is read, or else to a `Library`."""

    def bind(name: str, value: Value) -> None:
        at.evaluator.assign(ast.Name(name), value, at.scope)

    if isinstance(node, ast.Import):
        for alias in node.names:
            chain = imported(alias.name.split("."), at)
            bind(alias.asname or alias.name.split(".")[0], chain[-1] if alias.asname else chain[0])
        return

    folders, parts = _search_path(at), node.module.split(".") if node.module else []
    if node.level and at.scope.source.path:
        folders = [at.scope.source.path.absolute().joinpath(*[".."] * node.level).resolve()]
    module = _import(parts, folders, at)[-1] if parts else Instance({})
    for alias in node.names:
        if isinstance(module, Instance) and alias.name == "*":
            for name, value in list(module.attributes.items()):
                if not name.startswith("_"):
                    bind(name, value)
        elif alias.name == "*":
            bind("*", module)
        elif isinstance(module, Instance) and module.attributes.get(alias.name, MISSING) is MISSING:
            bind(alias.asname or alias.name, _import([*parts, alias.name], folders, at)[-1])
        else:
            bind(alias.asname or alias.name, at.evaluator.attempt(at, ops.attribute, module, alias.name, at))


def imported(parts: list[str], at: Call) -> list[Value]:
    """Each package on the way to a module of this absolute name, and the module."""
    return _import(parts, _search_path(at), at)


def _search_path(at: Call) -> list[Path]:
    """Python's own, and then the project's folders from which the script may be run, or its package installed."""
    folders = at.evaluator.import_folders
    root = repository_of(folders[0])
    above = [each for each in folders[0].parents if root and each.is_relative_to(root)]
    return list(dict.fromkeys([*folders, *above, *([root / "src"] if root else [])]))


def _import(parts: list[str], folders: list[Path], at: Call) -> list[Value]:
    """Each package on the way to a module, and the module."""
    is_known = _is_known_package(parts[0])
    for folder in folders:
        # A folder without __init__.py loses to an installed package of its name.
        if is_known and not os.path.isfile(f"{folder}/{parts[0]}.py"):
            continue
        place = folder.joinpath(*parts)
        has_code = place.with_suffix(".py").is_file() or any(place.glob("*.py"))
        if has_code and at.context.is_in_project(place):
            chain = [_load(folder.joinpath(*parts[: end + 1]), at) for end in range(len(parts))]
            for package, name, module in zip(chain, parts[1:], chain[1:], strict=False):
                package.attributes.setdefault(name, module)
            return list(chain)
    return [Library(".".join(parts[: end + 1])) for end in range(len(parts))]


def _is_known_package(name: str) -> bool:
    if name in sys.stdlib_module_names or name in ops.DEFERRED:
        return True
    return f" {name}." in " ".join(["", *ops.FUNCTIONS])


def _load(place: Path, at: Call) -> Instance:
    modules = at.evaluator.modules
    if place not in modules:
        modules[place] = Instance({})
        for file in (place / "__init__.py", place.with_suffix(".py")):
            if file.is_file():
                path = Path(shown(file))
                known = next((each for each in at.evaluator.sources_read_before[1:] if each.path == path), None)
                source = known or Source(path, read_text(file, "Python", LARGEST_MODULE))
                run_module(at.evaluator, source, modules[place], place.name)
                break
    return modules[place]
