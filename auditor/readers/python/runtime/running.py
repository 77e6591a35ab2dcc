"""`--run`: execute the file in a subprocess, then read it again with the record at hand."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.readers.python.interpreter.evaluator import Evaluator
from auditor.readers.python.libraries.registry import PACKAGES, adapter_for
from auditor.readers.python.reading import read_model
from auditor.readers.python.runtime import recorder
from auditor.readers.python.runtime.trace import RunTrace, real_path
from auditor.readers.reading import Reading

_FIT_METHODS = {"fit", "partial_fit"}


def read_with_run(first: Reading, data: Table | None, python: str | None, timeout: float) -> Reading:
    """The script read again, with what a run of it showed."""
    traces: list[RunTrace] = []
    with tempfile.TemporaryDirectory() as folder:
        record = _record(first, Path(folder), python, timeout)

        def prepare(evaluator: Evaluator) -> None:
            traces.append(RunTrace(record["observations"], uses_tables=data is None))
            evaluator.run_trace = traces[-1]

        reading = read_model(first.source, data, prepare, record["pandas"])
    overlooked = traces[-1].overlooked(record["fit_calls"], reading.modules)
    return replace(reading, models=(*reading.models, *overlooked))


def _record(reading: Reading, folder: Path, python: str | None, timeout: float) -> Any:
    sources = {real_path(module): module for module in reading.modules}
    names = {name.rpartition(".")[2] for package in PACKAGES for name in adapter_for(package).fits}
    job = {
        "entry": real_path(reading.source),
        "sources": {path: module.text for path, module in sources.items()},
        "fit_names": sorted(names | _FIT_METHODS),
    }
    (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
    status = _execute(reading, folder, python, timeout)
    if not (folder / "record.json").exists():
        last_words = (folder / "stderr").read_text(errors="replace").strip().split("\n")[-1]
        raise AuditError(
            f"the script itself ended abruptly, with status {status}.", reading.source.name, excerpt=last_words
        )
    record = json.loads((folder / "record.json").read_text(encoding="utf-8"))
    if record["failure"]:
        path, line, cause = record["failure"]
        message = (
            f"the script itself failed ({cause.partition(':')[0]}). Mend it, or choose its interpreter with --python."
        )
        raise AuditError(message, sources[path].name, sources[path].file_line(line), excerpt=cause)
    return record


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
