"""A few thousand rows from all over a table, as plain lists. A text file is read without pandas."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from auditor.model.sources import Cell

if TYPE_CHECKING:
    import pandas as pd

# Runs of adjacent rows keep groups together where a table is sorted by them.
RUNS = 20
_MAX_CELLS = 50_000
_FEWEST_ROWS, _MOST_ROWS = 1000, 5000
_GAPS = {"", "NA", "N/A", "NaN", "nan", "null", "NULL", "None"}
_LONGEST_LINE = 1_000_000


def rows_wanted(columns: int) -> int:
    """Fewer rows of a wider table, so that a preview takes some milliseconds."""
    return min(max(_MAX_CELLS // max(columns, 1), _FEWEST_ROWS), _MOST_ROWS)


def of_text_file(path: Path, separator: str, header: Sequence[str], names: Sequence[str]) -> Mapping[str, list[Cell]]:
    """Some columns of a file whose first line is this header."""
    rows: list[list[str]] = []
    with suppress(OSError, csv.Error):
        text = b"".join(_runs_of_lines(path, rows_wanted(len(header)))).decode(errors="replace")
        rows += (row for row in csv.reader(StringIO(text), delimiter=separator) if len(row) == len(header))
    positions = {name: position for position, name in enumerate(header)}
    return {name: _cells([row[positions[name]] for row in rows]) for name in names}


def of_frame(frame: "pd.DataFrame") -> list[list[Cell]]:
    """Each column of a frame."""
    run, stride = rows_wanted(frame.shape[1]) // RUNS, -(-len(frame) // RUNS)
    if stride > run:
        rows = (row for start in range(0, len(frame), stride) for row in range(start, min(start + run, len(frame))))
        frame = frame.iloc[list(rows)]
    return [
        (column.astype(float) if column.dtype.kind in "biuf" else column.astype(str))
        .astype(object)
        .where(column.notna(), None)
        .tolist()
        for _, column in frame.items()
    ]


def _runs_of_lines(path: Path, count: int) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        lines = iter(partial(file.readline, _LONGEST_LINE), b"")
        for start in (size * run // RUNS for run in range(RUNS)):
            if start >= file.tell():
                file.seek(start)
                # The header, or the rest of a line.
                file.readline(_LONGEST_LINE)
            yield b"".join(islice(lines, count // RUNS))


def _cells(texts: list[str]) -> list[Cell]:
    try:
        if _GAPS.isdisjoint(texts):
            return list(map(float, texts))
        return [None if text in _GAPS else float(text) for text in texts]
    except ValueError:
        return [None if text in _GAPS else text for text in texts]
