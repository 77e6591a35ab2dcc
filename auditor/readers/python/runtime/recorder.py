"""Runs a model file and records what its expressions evaluate to, for `--run`.

This is a script for the user's own interpreter, where the auditor is not installed. It imports nothing of
the auditor's and no other library, and keeps to the syntax of older Pythons.
"""

from __future__ import annotations

import ast
import builtins
import hashlib
import json
import math
import os
import re
import sys
import threading
import traceback
import types
from importlib.machinery import SourceFileLoader
from typing import Any

_MAX_OBSERVATIONS = 2000
_LARGEST_PLAIN = 5000
# What one expression may add to the record, however often a loop comes to it.
_PLAIN_PER_SITE = 50_000
_CELLS_PER_SITE = 20_000_000
_TABLES_PER_SITE = 200
_LIBRARIES = ("pandas", "polars", "numpy")
_KINDS = ("DataFrame", "Series", "ndarray")
_COMPILER = re.compile(r"'(n?jit|(gu)?vectorize|stencil|cfunc|numba)'")
_WATCHED = (
    *(ast.Name, ast.Call, ast.Subscript, ast.Attribute, ast.Compare, ast.BinOp, ast.BoolOp, ast.UnaryOp),
    *(ast.ListComp, ast.SetComp, ast.DictComp, ast.JoinedStr),
)
_NOT_PLAIN = object()


def site_key(file: str, node: Any) -> str:
    """The name under which the run and the reading both know an expression."""
    return f"{type(node).__name__}:{file}:{node.lineno}:{node.col_offset}:{node.end_lineno}:{node.end_col_offset}"


class _Instrumenter(ast.NodeTransformer):
    """Wraps expressions in calls that return them unchanged, and so add no frame that patsy could notice."""

    def __init__(self, file: str, left_alone: set[str]) -> None:
        self.file = file
        self.left_alone = left_alone

    def _wrapped(self, helper: str, node: Any, key: str, *extra: str) -> Any:
        arguments = [node, *map(ast.Constant, (key, *extra))]
        return ast.copy_location(ast.Call(ast.Name(helper, ast.Load()), arguments, []), node)

    def visit(self, node: Any, call: str = "") -> Any:
        if isinstance(node, ast.FunctionDef) and node.name in self.left_alone:
            return node
        if isinstance(node, ast.Call):
            key = site_key(self.file, node)
            # Its own parts are watched, but a method is looked up and called as one.
            if isinstance(node.func, ast.Attribute):
                node.func.value = self.visit(node.func.value, key)
            else:
                node.func = self.visit(node.func)
            node.func = self._wrapped("_audit_callee", node.func, key)
            node.args = [self.visit(argument, key) for argument in node.args]
            for keyword in node.keywords:
                keyword.value = self.visit(keyword.value, key)
        elif isinstance(node, ast.Dict):
            node.values = [self.visit(value, call) for value in node.values]
        elif isinstance(node, ast.ExceptHandler):
            self.generic_visit(node)
            mark = self._wrapped("_audit_value", ast.copy_location(ast.Constant(True), node), site_key(self.file, node))
            node.body.insert(0, ast.Expr(mark))
        elif (not isinstance(node, ast.JoinedStr) and not type(node).__name__.startswith("Match")) or type(
            node
        ).__name__ == "Match":
            annotations = {name: vars(node).pop(name) for name in ("annotation", "returns") if name in vars(node)}
            self.generic_visit(node)
            vars(node).update(annotations)
        if isinstance(node, _WATCHED) and not isinstance(getattr(node, "ctx", None), (ast.Store, ast.Del)):
            return self._wrapped("_audit_value", node, site_key(self.file, node), call)
        return node


class _Hook:
    """A method of the recorder that, sent to another process along with a function, does nothing there."""

    def __init__(self, method: Any) -> None:
        self._method = method

    def __call__(self, *arguments: Any) -> Any:
        return self._method(*arguments)

    def __reduce__(self) -> Any:
        return eval, ("lambda value, *rest: value",)


class _Recorder:
    def __init__(self, folder: str, fit_names: list[str], unread: list[str], wants_fits: bool = False) -> None:
        self.folder = folder
        self.fit_names = set(fit_names)
        self.unread = set(unread)
        self.wants_fits = wants_fits
        self.observations: dict[str, list[dict[str, Any]]] = {}
        self.counts: dict[str, int] = {}
        self.is_fit: dict[str, bool] = {}
        self.fit_calls: dict[str, bool] = {}
        self._plain_room: dict[str, int] = {}
        self._table_room: dict[str, int] = {}
        self._thread = (os.getpid(), threading.get_ident())

    def callee(self, function: Any, key: str) -> Any:
        self.is_fit[key] = isinstance(name := getattr(function, "__name__", None), str) and name in self.fit_names
        return function

    def value(self, value: Any, key: str, call: str = "") -> Any:
        count = self.counts[key] = self.counts.get(key, 0) + 1
        # Other threads come in no order, and a forked process leaves no record.
        if count <= _MAX_OBSERVATIONS and (os.getpid(), threading.get_ident()) == self._thread:
            seen = self.observations.setdefault(key, [])
            try:
                seen.append(self._describe(value, key, call))
            except Exception:
                seen.append({})
        return value

    def _describe(self, value: Any, key: str, call: str) -> dict[str, Any]:
        room = self._plain_room.get(key, _PLAIN_PER_SITE)
        budget = [min(room, _LARGEST_PLAIN)]
        plain = _plain(value, budget)
        self._plain_room[key] = room - min(room, _LARGEST_PLAIN) + budget[0]
        found: dict[str, Any] = {} if plain is _NOT_PLAIN else {"plain": plain}
        library, kind = type(value).__module__.split(".")[0], type(value).__name__
        if library == "statsmodels" and self.wants_fits and key.startswith("Call") and "Results" in kind:
            return {"fit": _coefficients(value)}
        if library not in _LIBRARIES or kind not in _KINDS or not value.shape:
            return found
        found["shape"] = list(value.shape)
        if kind == "DataFrame":
            found["columns"] = list(map(_label, value.columns))
        if self.is_fit.get(call):
            self.fit_calls[call] = found["is_fitted"] = True
        is_wanted = self.is_fit.get(call) or key in self.unread or call in self.unread
        if is_wanted and len(value.shape) <= 2 and self._table_room.setdefault(key, _CELLS_PER_SITE) > 0:
            self._table_room[key] -= max(math.prod(value.shape), _CELLS_PER_SITE // _TABLES_PER_SITE)
            found["table"] = self._save(value, library, kind)
        return found

    def _save(self, value: Any, library: str, kind: str) -> dict[str, Any]:
        if kind == "DataFrame":
            columns = [column for _, column in value.items()] if library == "pandas" else value.get_columns()
        else:
            columns = [value] if len(value.shape) == 1 else list(value.T)
        index = (
            [value.index.get_level_values(each) for each in range(value.index.nlevels)] if library == "pandas" else []
        )
        return {
            "kind": kind,
            "name": _label(value.name) if kind == "Series" else None,
            "files": list(map(self._save_column, columns)),
            "index": [(_label(level.name), self._save_column(level)) for level in index],
        }

    def _save_column(self, column: Any) -> str:
        """Under a digest of its values, so that it is written once however many tables have it."""
        import numpy

        array, coding = _encoded(column)
        text = json.dumps(coding)
        digest = hashlib.sha256(array.tobytes() + (text + array.dtype.str).encode()).hexdigest()
        file = os.path.join(self.folder, digest)
        if not os.path.exists(file + ".npy"):
            numpy.save(file + ".npy", array)
            with open(file + ".json", "w", encoding="utf-8") as levels:
                levels.write(text)
        return file + ".npy"


def _coefficients(results: Any) -> dict[str, Any]:
    """What pooling needs of a statsmodels result. That of `MICE` has the names itself, and the rows in its imputer."""
    model = results.model
    named = results if hasattr(results, "exog_names") else model
    return {
        "outcome": str(named.endog_names),
        "names": list(map(str, named.exog_names)),
        "values": list(map(float, results.params)),
        "errors": list(map(float, results.bse)),
        "rows": len(model.endog if named is model else model.data.data),
    }


def _encoded(column: Any) -> tuple[Any, dict[str, Any] | None]:
    """An array that numpy can save without pickling and, if it has codes, their levels. A gap has the code -1."""
    import numpy

    if hasattr(column.dtype, "ordered"):
        levels = list(map(_cell, column.dtype.categories))
        return column.array.codes, {"levels": levels, "is_categorical": True, "is_ordered": bool(column.dtype.ordered)}
    array = numpy.asarray(column)
    if array.dtype.kind in "biufmM":
        return array, None
    codes: dict[Any, int] = {None: -1}
    coded = [codes.setdefault(cell if type(cell) is str else _cell(cell), len(codes) - 1) for cell in array]
    return numpy.array(coded, dtype=int), {"levels": list(codes)[1:], "is_categorical": False}


def _label(name: Any) -> Any:
    return name if name is None or isinstance(name, int) else str(name)


def _cell(value: Any) -> Any:
    value = value.item() if getattr(value, "shape", None) == () else value
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return None
    return value if isinstance(value, (bool, int, float)) else str(value)


def _plain(value: Any, budget: list[int]) -> Any:
    """The value as JSON, if it is a small thing such as a setting or a list of names."""
    budget[0] -= 1
    kind = type(value).__name__
    if type(value).__module__ == "numpy" and getattr(value, "shape", None) == ():
        value = value.item()
    if isinstance(value, (str, os.PathLike)):
        return str(value) if len(str(value)) < 20 * _LARGEST_PLAIN else _NOT_PLAIN
    if value is None or isinstance(value, (bool, int, float)):
        return value
    is_names = kind in ("Index", "ndarray") and value.dtype.kind in "OUT" and len(value.shape) == 1
    if not (is_names or isinstance(value, (list, tuple, set, dict))) or len(value) > budget[0]:
        return _NOT_PLAIN
    parts = []
    for part in (
        value.values() if isinstance(value, dict) else sorted(value, key=str) if isinstance(value, set) else value
    ):
        parts.append(_plain(part, budget))
        if parts[-1] is _NOT_PLAIN:
            return _NOT_PLAIN
    if not isinstance(value, dict):
        return parts
    return dict(zip(value, parts)) if all(isinstance(key, str) for key in value) else _NOT_PLAIN  # noqa: B905


def _compiled(file: str, text: str, lines: list[int] | None = None) -> Any:
    """The file's code, or that of the statements which start on these lines."""
    tree = ast.parse(text, file)
    instrumenter = _Instrumenter(file, _names_of_compiled(tree))
    tree.body = [each for each in tree.body if lines is None or each.lineno in lines]
    return compile(ast.fix_missing_locations(instrumenter.visit(tree)), file, "exec", dont_inherit=True)


def _names_of_compiled(tree: ast.AST) -> set[str]:
    """The functions that numba or the like compiles. It could not compile the recorder's calls."""
    names: set[str] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and any(_COMPILER.search(ast.dump(each)) for each in node.decorator_list):
            names.add(node.name)
        elif isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Name):
            names.update([node.args[0].id] if _COMPILER.search(ast.dump(node.func)) else [])
    return names


class _Shell:
    """Stands for IPython. It runs the Python in a magic, and no shell command."""

    def __init__(self, job: dict[str, Any], names: dict[str, Any], hooks: dict[str, Any]) -> None:
        self._job, self._names, self._hooks = job, names, hooks

    def _run(self, typed: str) -> None:
        if typed in self._job["magics"]:
            exec(self._job["magics"][typed], self._names)
        elif typed in self._job["files_run"]:
            path, is_shared = self._job["files_run"][typed]
            names = self._names if is_shared else {"__name__": "__main__", "__file__": path, **self._hooks}
            exec(_compiled(path, self._job["sources"][path]), names)
            self._names.update({name: value for name, value in names.items() if not name.startswith("__")})
        elif typed.startswith("%run "):
            raise OSError("the file of %run must be in the project, and be given no arguments")

    def __getattr__(self, method: str) -> Any:
        return lambda *arguments, **options: self._run(self._job["as_typed"].get(method, "").format(*arguments))


def _run_cells(job: dict[str, Any], names: dict[str, Any]) -> list[Any] | None:
    """Returns the place and the cause of a failure. A cell may fail in the lines at its end that only show things."""
    entry, sources = job["entry"], job["sources"]
    for lines, dispensable_from in job["cells"]:
        try:
            exec(_compiled(entry, sources[entry], lines), names)
        except BaseException as error:
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in sources]
            is_dispensable = frames and dispensable_from and frames[0].lineno >= dispensable_from
            if not (is_dispensable or (isinstance(error, SystemExit) and not error.code)):
                place = (frames[-1].filename, frames[-1].lineno) if frames else (entry, 1)
                return [*place, f"{type(error).__name__}: {error}"]
    return None


def main(folder: str) -> None:
    """Run the job in a folder, and leave the record there."""
    with open(os.path.join(folder, "job.json"), encoding="utf-8") as file:
        job = json.load(file)
    entry, sources = job["entry"], job["sources"]
    recorder = _Recorder(folder, job["fit_names"], job["unread"], job["wants_fits"])
    # A function that goes to a worker takes its globals along, and not the builtins.
    hooks = {"_audit_value": _Hook(recorder.value), "_audit_callee": _Hook(recorder.callee)}
    module = types.ModuleType("__main__")
    vars(module).update(hooks, __file__=entry)
    if job["is_notebook"]:
        vars(builtins).update(display=print, get_ipython=lambda: _Shell(job, vars(module), hooks))
    usual = SourceFileLoader.exec_module

    def exec_module(loader: Any, imported: Any) -> None:
        if (path := os.path.realpath(loader.path)) not in sources:
            return usual(loader, imported)
        vars(imported).update(hooks)
        return exec(_compiled(path, sources[path]), vars(imported))

    SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign, assignment]
    sys.argv[:], sys.path[0] = [entry], os.path.dirname(entry)
    own_module, sys.modules["__main__"] = sys.modules["__main__"], module
    failure = _run_cells(job, vars(module))
    sys.modules["__main__"] = own_module
    pandas = int(sys.modules["pandas"].__version__.split(".")[0]) if "pandas" in sys.modules else None
    record = {"observations": recorder.observations, "counts": dict(recorder.counts), "failure": failure}
    with open(os.path.join(folder, "record.json"), "w", encoding="utf-8") as file:
        file.write(json.dumps({**record, "fit_calls": list(recorder.fit_calls), "pandas": pandas}))


if __name__ == "__main__":
    main(sys.argv[1])
