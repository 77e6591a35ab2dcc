"""`--run`: execute the file in a subprocess, then read it again with the record at hand."""

import ast
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.model.lineage import Unknown
from auditor.model.places import Site
from auditor.model.recipe import Step, steps_behind
from auditor.model.spec import ModelSpec
from auditor.readers.python.cells import Order, cells_of, order_as_run
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.calls import Call, Magics
from auditor.readers.python.interpreter.evaluator import Evaluator
from auditor.readers.python.interpreter.magics import AS_TYPED
from auditor.readers.python.interpreter.modules import parse
from auditor.readers.python.interpreter.values import Opaque, Value
from auditor.readers.python.libraries.registry import PACKAGES, adapter_for
from auditor.readers.python.reading import read_model
from auditor.readers.python.runtime import recorder
from auditor.readers.python.runtime.pooling import pooled
from auditor.readers.python.runtime.trace import NOT_REPLAYED, Record, RunTrace, key_of, real_path
from auditor.readers.reading import Reading

_FIT_METHODS = {"fit", "partial_fit"}
_DISPENSABLE = (ast.Expr, ast.Import, ast.ImportFrom, ast.Raise)


class _Survey:
    """Notes the expressions at which reading loses sight of a table, so that a run saves the tables there."""

    def __init__(self) -> None:
        self.unread: set[str | None] = set()
        self.magics = Magics()
        self._steps: set[Step] = set()

    def prepare(self, evaluator: Evaluator) -> None:
        evaluator.run_trace, evaluator.magics = self, self.magics

    def saw(self, node: ast.AST, at: Call) -> bool:
        return True

    def correct(self, value: Value, at: Call) -> Value:
        if isinstance(value, Unknown | Opaque) or (isinstance(value, Frame) and self._is_lost(value.state)):
            self.unread.add(key_of(at.site))
        return value

    def _is_lost(self, state: FrameState) -> bool:
        """Whether this is the first table to rest on some step that cannot be replayed."""
        new = steps_behind([state.recipe], self._steps)
        self._steps.update(new)
        return state.recipe.operation in NOT_REPLAYED or any(each.operation in NOT_REPLAYED for each in new)


def read_with_run(first: Reading, data: Table | None, python: str | None, timeout: float) -> Reading:
    """The script read again, with what a run of it showed. A notebook's cells run in the order of `first`."""
    order = order_as_run(first.source.execution_counts) if first.is_as_run else None
    with tempfile.TemporaryDirectory() as folder:
        found = _record(first, _job(first, data, order), Path(folder), python, timeout)
        record = Record(found["observations"], found["counts"], found["fit_calls"])
        reading = record.read(
            lambda trace: read_model(first.source, data, trace.prepare, found["pandas"], order),
            lambda: RunTrace(record, uses_tables=data is None),
        )
    reading = replace(reading, is_as_run=first.is_as_run)
    if reading.usage.has_imputations:
        reading.usage.pooled.update((fit.identity, pooled(fit, record)) for fit in reading.models)
    if not found["failure"]:
        return reading
    path, line, cause = found["failure"]
    source = next(module for module in first.modules if real_path(module) == path)
    failed = f"the script itself failed ({cause.partition(':')[0]})"
    if not record.fit_calls:
        message = f"{failed}. Mend it, or choose its interpreter with --python."
        raise AuditError(message, source.name, source.file_line(line), excerpt=cause)
    site = Site(source, ast.Pass(lineno=line, end_lineno=line, col_offset=0, end_col_offset=0))
    rest = ModelSpec(site, "an estimator", unknown=Unknown(f"{failed}, and the rest of it did not run", site))
    return replace(reading, models=(*reading.models, rest))


def _job(first: Reading, data: Table | None, order: Order) -> dict[str, object]:
    survey, source = _Survey(), first.source
    read_model(source, data, survey.prepare, order=order)
    names = {name.rpartition(".")[2] for package in PACKAGES for name in adapter_for(package).fits}
    cells = cells_of(source, parse(source))
    in_order = [cells[position] for position in order or source.cell_order or range(len(cells))]
    is_notebook = len(cells) > 1 or bool(survey.magics.code or survey.magics.files)
    return {
        "entry": real_path(source),
        "sources": {real_path(module): module.text for module in first.modules},
        "cells": [
            ([each.lineno for each in cell], _dispensable_from(cell) if is_notebook else None) for cell in in_order
        ],
        "is_notebook": is_notebook or "get_ipython()." in source.text,
        "as_typed": AS_TYPED,
        "magics": survey.magics.code,
        "files_run": {typed: (real_path(file), is_shared) for typed, (file, is_shared) in survey.magics.files.items()},
        "wants_fits": first.usage.has_imputations,
        "fit_names": sorted(names | _FIT_METHODS),
        "unread": sorted(filter(None, survey.unread)),
    }


def _dispensable_from(cell: list[ast.stmt]) -> int | None:
    """The line from which a cell only imports, shows or stops."""
    last = list(takewhile(lambda each: isinstance(each, _DISPENSABLE), reversed(cell)))
    return last[-1].lineno if last else None


def _record(reading: Reading, job: dict[str, object], folder: Path, python: str | None, timeout: float) -> Any:
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
    status = _execute(reading, folder, python, timeout)
    if not (folder / "record.json").exists():
        last_words = (folder / "stderr").read_text(errors="replace").strip().split("\n")[-1]
        raise AuditError(
            f"the script itself ended abruptly, with status {status}.", reading.source.name, excerpt=last_words
        )
    return json.loads((folder / "record.json").read_text(encoding="utf-8"))


def _execute(reading: Reading, folder: Path, python: str | None, timeout: float) -> int:
    interpreter = shutil.which(python) if python else sys.executable
    if interpreter is None:
        raise AuditError("there is no such interpreter. Check --python.", python)
    # Beside its siblings in the package, the script's imports could find one of those.
    script = shutil.copy(recorder.__file__, folder)
    with (folder / "stderr").open("wb") as errors:
        process = subprocess.Popen(
            [os.path.abspath(interpreter), "-B", script, str(folder)],
            cwd=reading.working_folder or Path(real_path(reading.source)).parent,
            env={"MPLBACKEND": "Agg"} | dict(os.environ),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
        )
    try:
        return process.wait(timeout)
    except subprocess.TimeoutExpired:
        message = f"the script itself did not finish in {timeout:g} seconds. Allow it more with --timeout."
        raise AuditError(message, reading.source.name) from None
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL) if hasattr(os, "killpg") else process.kill()
            process.wait()
