"""The table that the user gives with `--data` or `data=`. It is read when it is first needed."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.errors import AuditError
from auditor.names import folded
from auditor.readers.files import require_file

if TYPE_CHECKING:
    import pandas as pd


class Table:
    def __init__(self, source: Any, expected: Iterable[str]) -> None:
        """`expected` are names that the table may have. They settle its separator and its header row."""
        self.path = Path(source) if isinstance(source, str | os.PathLike) else None
        self.name = str(self.path) if self.path else "the data"
        if self.path and not self.path.is_dir():
            require_file(self.path, "data")
        if not self.path and not hasattr(source, "columns"):
            raise AuditError(f"data= takes a path, or a pandas or polars frame, not {type(source).__name__}.")
        self._source = source
        self._expected = set(expected)
        self._frame: pd.DataFrame | None = None
        self.problems: dict[str, AuditError] = {}
        """Why a column cannot be read as numbers. That matters only if a fit uses it so."""

    def frame(self, requested: Iterable[str] = ()) -> "pd.DataFrame":
        if self._frame is None:
            from auditor.readers.table.formats import load

            expected = self._expected | set(requested)
            frame, problems = load(self.path or self._source, expected)
            spelling = _as_expected([str(name) for name in frame.columns], expected)
            self._frame = frame.set_axis(list(spelling.values()), axis=1)
            self.problems = {spelling[name]: problem for name, problem in problems.items()}
        return self._frame


def _as_expected(header: list[str], expected: set[str]) -> dict[str, str]:
    """Each header cell as the model spells it, where that differs only in case or punctuation."""
    absent = sorted(expected - set(header))
    cells, wanted = Counter(map(folded, header)), Counter(map(folded, absent))
    spellings = {folded(name): name for name in absent if cells[folded(name)] == wanted[folded(name)] == 1}
    return {cell: cell if cell in expected else spellings.get(folded(cell), cell) for cell in header}
