"""A file that only defines functions is read through the project's scripts that call them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.errors import AuditError
from auditor.files import repository_of, shown
from auditor.model.places import Site, Source
from auditor.readers.python.discovery import model_files
from auditor.readers.python.model_file import read_source
from auditor.readers.python.reading import read_model
from auditor.readers.python.uncalled import call_functions
from auditor.readers.reading import Reading

if TYPE_CHECKING:
    from auditor.data.table import Table

MAX_SEARCHED, MAX_CALLERS = 2000, 20
_OF_TESTS = re.compile(r"(?i)tests?|test_.*|.*_test\.py|conftest\.py")


def readings_of_functions(module: Source, data: "Table | None", declared: Sequence[str] | None = None) -> list[Reading]:
    """Its fits as each caller makes them. With no caller, each function is taken to be given a table."""
    callers = list(islice(_importers(module), MAX_CALLERS + 1))
    readings = []
    for caller in callers if len(callers) <= MAX_CALLERS else ():
        with suppress(AuditError):
            readings.append(_within(module, read_model(caller, data, declared=declared)))
    found = [reading for reading in readings if reading.models]
    return found or [
        read_model(
            module, data, lambda evaluator: setattr(evaluator, "after_last_line", call_functions), declared=declared
        )
    ]


def _importers(module: Source) -> Iterator[Source]:
    assert module.path is not None
    path = module.path.absolute()
    root = repository_of(path.parent) or path.parent
    is_imported = re.compile(rf"(?m)^\s*(from|import)\b.*\b{re.escape(path.stem)}\b").search
    for file, _ in islice(model_files([root]), MAX_SEARCHED if path.suffix == ".py" else 0):
        if file != path and not any(map(_OF_TESTS.fullmatch, file.relative_to(root).parts)):
            with suppress(AuditError):
                if is_imported((source := read_source(Path(shown(file)))).text):
                    yield source


def _within(module: Source, reading: Reading) -> Reading:
    """The reading, less what the caller estimates by itself."""
    assert module.path is not None
    path = module.path.resolve()
    own = {each for each in reading.modules if each.path and each.path.resolve() == path}

    def is_inside(sites: tuple[Site, ...]) -> bool:
        return any(site.source in own for site in sites)

    summaries = {recipe: each for recipe, each in reading.usage.summaries.items() if is_inside(each.sites)}
    return replace(
        reading,
        models=tuple(each for each in reading.models if is_inside(each.sites)),
        usage=replace(reading.usage, summaries=summaries),
        alternatives=tuple(_within(module, each) for each in reading.alternatives),
        is_of_caller=True,
    )
