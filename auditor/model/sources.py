"""A starting point for columns: a file, a database, a library's data set or simulated arrays."""

import csv
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.model.places import Site
from auditor.model.recipe import Step

if TYPE_CHECKING:
    from auditor.data.chunks import Chunks
    from auditor.readers.python.interpreter.context import ReadContext


@dataclass(eq=False)
class DataSource:
    context: "ReadContext"
    name: str
    recipe: Step
    """Gives every column of the table, whichever of them the file asks for."""
    site: Site
    path: Path | None = None
    separator: str | None = None
    """Set for a text file whose first line is its header, which can then be read without pandas."""
    simulated: bool = False
    requested: dict[str, None] = field(default_factory=dict)

    @cached_property
    def header(self) -> list[str] | None:
        """The columns' names, or None when the table cannot be had without running the file."""
        if self.path and self.separator and (names := _first_line(self.path, self.separator)):
            return names
        if self.recipe.operation == "table" and self.context.data:
            return self.context.data.header(self.requested)
        if self.chunks:
            return self.chunks.stored_names
        frame = self.context.peek(self.recipe)
        return None if frame is None else list(frame.columns)

    @cached_property
    def chunks(self) -> "Chunks | None":
        if self.recipe.operation == "table" and self.context.data:
            return self.context.data.chunks(self.requested)
        if self.recipe.operation != "pandas.read_parquet" or self.recipe.kwargs.keys() - {"engine"}:
            return None
        from auditor.data.chunks import ParquetChunks

        return ParquetChunks(self.recipe.args[0], index_as_columns=False)

    def shows(self, evidence: Step) -> bool:
        """Whether a test is true of some row. False when there is no data to say."""
        if self.chunks is None:
            return bool(self.context.peek(evidence))
        from auditor.data.streaming import is_true_of_some_row

        return is_true_of_some_row(evidence, self)

    def levels(self, column: str) -> list[Any] | None:
        frame = self.context.peek(self.recipe)
        if frame is None or column not in frame:
            return None
        return list(frame[column].dropna().unique().tolist())


def _first_line(path: Path, separator: str) -> list[str] | None:
    """The header, unless it has anything that pandas would rename or refuse."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            names = next(csv.reader([file.readline(1_000_000)], delimiter=separator, strict=True))
    except (OSError, UnicodeError, csv.Error):
        return None
    return names if all(names) and len(set(names)) == len(names) else None
