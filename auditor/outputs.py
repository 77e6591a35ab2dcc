"""Which files an output may go to. Every output is cleared here before it is written."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from auditor.data.table import TABLE_FILE
from auditor.errors import AuditError
from auditor.files import LARGEST_SOURCE
from auditor.readers.python.discovery import model_files
from auditor.records import record
from auditor.request import Request
from auditor.writing import append, write_whole

_CODE = {".py", ".pyw", ".pyi", ".pyx", ".ipynb", ".r", ".rmd", ".qmd", ".do", ".sas", ".jl", ".sql", ".sh"}
_DAGS_AND_SETTINGS = {
    *(".dot", ".gv", ".dag", ".dagitty", ".gml", ".mmd", ".mermaid"),
    *(".toml", ".yaml", ".yml", ".json", ".ini", ".cfg"),
}
_OTHER_TABLES = {".xls", ".xlsm", ".ods", ".ipc", ".pkl", ".pickle", ".sav", ".sas7bdat", ".npy", ".db", ".sqlite"}
_START = 100_000


@record
class Output:
    """A kind of file that the auditor writes."""

    name: str
    option: str
    mark: bytes | None = None
    """What shows that a file holds an earlier output of this kind."""
    replaces: tuple[str, ...] | None = None
    """The suffixes of the files that it may replace. None if it is appended."""

    def require_free(self, path: Path, inputs: Iterable[Path]) -> None:
        """Raise if the path is, under any name, one of the `inputs` or something else of the user's."""
        try:
            what = self._occupant(path, list(inputs))
        except OSError as error:
            raise self._cannot_write(path, error) from None
        if what:
            verb = "be appended to" if self.replaces is None else "overwrite"
            raise AuditError(f"{self.name} would {verb} {what}. Give {self.option} a file of its own.", str(path))

    def write(self, path: Path, text: str, inputs: Iterable[Path]) -> None:
        """Write or append the text, if the path is free for it."""
        self.require_free(path, inputs)
        try:
            (append if self.replaces is None else write_whole)(path, text.encode(errors="replace"))
        except OSError as error:
            raise self._cannot_write(path, error) from None

    def _cannot_write(self, path: Path, error: OSError) -> AuditError:
        return AuditError(f"cannot write {self.name}: {error.strerror}. Give {self.option} another file.", str(path))

    def _occupant(self, path: Path, inputs: list[Path]) -> str | None:
        real = Path(os.path.realpath(path))
        suffixes = {path.suffix.lower(), real.suffix.lower()}
        if any(_is_part_of(real, each) for each in inputs):
            return "an input of the audit"
        if suffixes & _CODE:
            return "a script or a notebook"
        if not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(_START)
        if start.startswith(b"#!"):
            return "a script"
        if self.mark and self.mark in start:
            return None
        # An audit that stops early, or cannot follow a loader, does not know all of its inputs.
        if (
            suffixes & (_DAGS_AND_SETTINGS | _OTHER_TABLES)
            or TABLE_FILE.search(path.name)
            or TABLE_FILE.search(real.name)
        ):
            return "a table, a DAG or settings"
        if path.stat().st_nlink > 1:
            return "a file that has a second name (a hard link)"
        if not start:
            return None
        if self.replaces is not None and not suffixes <= set(self.replaces):
            return "a file of another kind"
        script = next((each for each in inputs if _quotes(each, {path.name, real.name})), None)
        return f"a file that {script} names" if script else None


REPORT = Output("the report", "--report", b"<title>Audit: ", replaces=(".html", ".htm"))
SUMMARY = Output("the summary", "--summary", b"## Causal audit: ")
STARTER_DAG = Output("the starter DAG", "--init-dag", replaces=())


def named_inputs(requests: Iterable[Request]) -> Iterator[Path]:
    """The files that the requests name, whether or not an audit comes to read them."""
    for request in requests:
        yield from (path for path, _ in model_files(map(Path, request.paths)))
        for value in (request.dag, request.data, request.population_data):
            if isinstance(value, str | os.PathLike) and os.path.lexists(value):
                yield Path(value)


def _is_part_of(real: Path, source: Path) -> bool:
    """Whether a path is this file, or lies in this folder of Parquet."""
    with suppress(OSError):
        if real.samefile(source):
            return True
    return os.path.isdir(source) and real.is_relative_to(os.path.realpath(source))


def _quotes(script: Path, names: set[str]) -> bool:
    """Whether a string in the script ends in one of these file names."""
    if script.suffix.lower() not in _CODE or not script.is_file() or script.stat().st_size > LARGEST_SOURCE:
        return False
    choices = b"|".join(re.escape(os.fsencode(name)) for name in names)
    return bool(re.search(rb"""["'/\\](?:%s)\\?["']""" % choices, script.read_bytes()))
