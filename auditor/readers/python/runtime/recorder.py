"""Runs a model file and records what its expressions evaluate to, for `--run`.

This is a script for the user's own interpreter, where the auditor is not installed. It imports nothing of
the auditor's and no other library, and keeps to the syntax of older Pythons.
"""

from __future__ import annotations

import ast
import builtins
import json
import os
import sys
import traceback
import types
from importlib.machinery import SourceFileLoader
from typing import Any

MAX_OBSERVATIONS = 2000
_LARGEST_PLAIN = 5000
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

    def __init__(self, file: str) -> None:
        self.file = file

    def _wrapped(self, helper: str, node: Any, key: str, *extra: str) -> Any:
        arguments = [node, *map(ast.Constant, (key, *extra))]
        return ast.copy_location(ast.Call(ast.Name(helper, ast.Load()), arguments, []), node)

    def visit(self, node: Any, call: str = "") -> Any:
        if isinstance(node, ast.Call):
            key = site_key(self.file, node)
            # Its own parts are watched, but a method is looked up and called as one.
            callee = self.generic_visit(node.func) if isinstance(node.func, ast.Attribute) else self.visit(node.func)
            node.func = self._wrapped("_audit_callee", callee, key)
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


class _Recorder:
    def __init__(self, folder: str, fit_names: list[str]) -> None:
        self.folder = folder
        self.fit_names = set(fit_names)
        self.observations: dict[str, list[dict[str, Any]]] = {}
        self.is_fit: dict[str, bool] = {}
        self.fit_calls: dict[str, bool] = {}
        self.tables = 0

    def callee(self, function: Any, key: str) -> Any:
        self.is_fit[key] = isinstance(name := getattr(function, "__name__", None), str) and name in self.fit_names
        return function

    def value(self, value: Any, key: str, call: str = "") -> Any:
        seen = self.observations.setdefault(key, [])
        if len(seen) < MAX_OBSERVATIONS:
            try:
                seen.append(self._describe(value, call))
            except Exception:
                seen.append({})
        return value

    def _describe(self, value: Any, call: str) -> dict[str, Any]:
        plain = _plain(value, [_LARGEST_PLAIN])
        library, kind = type(value).__module__.split(".")[0], type(value).__name__
        if (
            library not in ("pandas", "polars", "numpy")
            or kind not in ("DataFrame", "Series", "ndarray")
            or not value.shape
        ):
            return {} if plain is _NOT_PLAIN else {"plain": plain}
        found: dict[str, Any] = {"shape": list(value.shape)}
        if plain is not _NOT_PLAIN:
            found["plain"] = plain
        if kind == "DataFrame":
            found["columns"] = [name if isinstance(name, int) else str(name) for name in value.columns]
        if self.is_fit.get(call):
            self.fit_calls[call] = True
            found["table"] = self._save(value, kind)
        return found

    def _save(self, value: Any, kind: str) -> dict[str, Any]:
        import numpy

        if kind == "DataFrame":
            columns = [value[name] for name in value.columns]
        else:
            columns = [value] if len(value.shape) == 1 else list(value.T)
        arrays, levels = zip(*map(_encoded, columns))  # noqa: B905
        self.tables += 1
        file = os.path.join(self.folder, f"{self.tables}.npz")
        numpy.savez(file, *arrays)
        return {"file": file, "kind": kind, "levels": levels}


def _encoded(column: Any) -> tuple[Any, list[Any] | None]:
    """An array that numpy can save without pickling, and the values that its codes stand for, if it has codes."""
    import numpy

    array = numpy.asarray(column)
    if array.dtype.kind in "biufmM" and not hasattr(getattr(column, "dtype", None), "categories"):
        return array, None
    order = (
        [_cell(level) for level in getattr(getattr(column, "dtype", None), "categories", ())]
        if hasattr(column, "iloc")
        else []
    )
    codes = {level: code for code, level in enumerate(order)}
    coded = [codes.setdefault(_cell(cell), len(codes)) for cell in array]
    return numpy.array(coded, dtype=int), [bool(order), *codes]


def _cell(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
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


def _compiled(file: str, text: str) -> Any:
    tree = _Instrumenter(file).visit(ast.parse(text, file))
    return compile(ast.fix_missing_locations(tree), file, "exec", dont_inherit=True)


def main(folder: str) -> None:
    """Run the job in a folder, and leave the record there."""
    with open(os.path.join(folder, "job.json"), encoding="utf-8") as file:
        job = json.load(file)
    entry, sources = job["entry"], job["sources"]
    recorder = _Recorder(folder, job["fit_names"])
    vars(builtins).update(_audit_value=recorder.value, _audit_callee=recorder.callee)
    if entry.endswith(".ipynb"):
        vars(builtins).update(display=print)
    usual_code = SourceFileLoader.get_code

    def get_code(loader: Any, name: str) -> Any:
        path = os.path.realpath(loader.path)
        return _compiled(path, sources[path]) if path in sources else usual_code(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    sys.argv[:], sys.path[0] = [entry], os.path.dirname(entry)
    module = types.ModuleType("__main__")
    module.__file__ = entry
    own_module, sys.modules["__main__"] = sys.modules["__main__"], module
    failure = None
    try:
        exec(_compiled(entry, sources[entry]), vars(module))
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in sources]
            place = (frames[-1].filename, frames[-1].lineno) if frames else (entry, 1)
            failure = [*place, f"{type(error).__name__}: {error}"]
    sys.modules["__main__"] = own_module
    pandas = int(sys.modules["pandas"].__version__.split(".")[0]) if "pandas" in sys.modules else None
    with open(os.path.join(folder, "record.json"), "w", encoding="utf-8") as file:
        json.dump(
            {
                "observations": recorder.observations,
                "fit_calls": list(recorder.fit_calls),
                "failure": failure,
                "pandas": pandas,
            },
            file,
        )


if __name__ == "__main__":
    main(sys.argv[1])
