"""The table that the user gives with `--data` or `data=`. It is read when it is first needed."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.errors import AuditError, CannotFit
from auditor.files import is_parquet, require_file
from auditor.names import folded

if TYPE_CHECKING:
    import pandas as pd

    from auditor.data.chunks import Chunks

TABLE_FILE = re.compile(
    r"(?i)\.(csv|tsv|parquet|pq|feather|arrow|xls[xm]?|dta|z?sav|sas7bdat|xpt)(\.(gz|zip|bz2|xz|zst))?$"
)


class Table:
    """A file or a frame, with its columns spelled as the model spells them."""

    def __init__(self, source: object, expected: Iterable[str], name: str | None = None) -> None:
        """`expected` are names that the table may have. They settle its separator and its header row."""
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        self.name = name or (str(self.path) if self.path else "the data")
        if self.path and not self.path.is_dir():
            require_file(self.path, "data")
        if not self.path and not hasattr(source, "columns"):
            raise AuditError(f"data= takes a path, or a pandas, polars or Dask frame, not {type(source).__name__}.")
        self.is_distributed = hasattr(type(source), "npartitions")
        self._source = source
        self._expected = set(expected)
        self._frame: pd.DataFrame | None = None
        self._chunks: Chunks | None = None
        self.problems: dict[str, AuditError] = {}
        """Why a column cannot be read as numbers. That matters only if a fit uses it so."""

    def chunks(self, requested: Iterable[str] = ()) -> "Chunks | None":
        """The rows a chunk at a time, or None for a format that cannot be read so."""
        if self._chunks is None and (self.is_distributed or (self.path and is_parquet(self.path))):
            from auditor.data.chunks import DaskChunks, ParquetChunks

            chunks = ParquetChunks(self.path, index_as_columns=True) if self.path else DaskChunks(self._source)
            self._chunks = replace(chunks, spelling=_as_expected(chunks.stored_names, self._expected | set(requested)))
        return self._chunks

    def header(self, requested: Iterable[str] = ()) -> list[str]:
        """The columns' names. `requested` are further names that the table may have."""
        chunks = self.chunks(requested)
        return list(chunks.spelling.values() if chunks else self.frame(requested).columns)

    def frame(self, requested: Iterable[str] = ()) -> "pd.DataFrame":
        """All the rows, in memory."""
        if self.is_distributed:
            raise CannotFit("this needs all the rows in memory. Give the table as a file, or as a pandas frame.")
        if self._frame is None:
            from auditor.data.formats import load

            expected = self._expected | set(requested)
            frame, problems = load(self.path or self._source, expected)
            names = [str(name) for name in frame.columns]
            spelling = self._chunks.spelling if self._chunks else _as_expected(names, expected)
            self._frame = frame.set_axis([spelling.get(name, name) for name in names], axis=1)
            self.problems = {spelling[name]: problem for name, problem in problems.items()}
        return self._frame


def _as_expected(header: list[str], expected: set[str]) -> dict[str, str]:
    """Each header cell as the model spells it, where that differs only in case or punctuation."""
    absent = sorted(expected - set(header))
    cells, wanted = Counter(map(folded, header)), Counter(map(folded, absent))
    spellings = {folded(name): name for name in absent if cells[folded(name)] == wanted[folded(name)] == 1}
    return {cell: cell if cell in expected else spellings.get(folded(cell), cell) for cell in header}
