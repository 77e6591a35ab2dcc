"""Each file format as a frame. Text and spreadsheets need their header found first."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from auditor.data.cells import typed
from auditor.data.packed import quiet_options, unpacked
from auditor.errors import AuditError
from auditor.files import decoded, with_unix_line_ends
from auditor.names import folded, listed

_SEPARATORS = ",;\t|"
_ROWS_TO_SEARCH = 50
_TOTAL = re.compile(r"(?i)\s*(grand\s+)?(totals?|sum|summe|gesamt)\b")

Loaded = tuple[pd.DataFrame, dict[str, AuditError]]


def load(source: Any, expected: set[str]) -> Loaded:
    """A file or another library's frame as a pandas frame, and why some columns are not numbers."""
    if not isinstance(source, Path):
        frame = source if isinstance(source, pd.DataFrame) else source.to_pandas()
        _require_distinct(list(frame.columns), None)
        return frame, {}
    with reading(source):
        name, content = unpacked(source)
        suffix = name.suffix.lower()
        if source.is_dir() or suffix in (".parquet", ".pq"):
            return with_index(pd.read_parquet(content)), {}
        if suffix in (".feather", ".arrow", ".ipc"):
            return pd.read_feather(content), {}
        if suffix == ".dta":
            return pd.read_stata(content), {}
        if suffix in (".sav", ".zsav"):
            return pd.read_spss(content), {}  # type: ignore[arg-type]
        if suffix in (".sas7bdat", ".xpt"):
            return _sas(content, is_transport=suffix == ".xpt"), {}
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _spreadsheet(content, source, expected)
        if suffix in (".pkl", ".pickle"):
            raise AuditError("loading a pickle would run its code. Save the table as Parquet or CSV.", str(source))
        text, _ = decoded(content.read_bytes() if isinstance(content, Path) else content.read(), source, "data")
        return _delimited(with_unix_line_ends(text), source, expected)


def _sas(content: Path | io.BytesIO, *, is_transport: bool) -> pd.DataFrame:
    # pandas only warns of a file that is cut short.
    with warnings.catch_warnings(action="error", category=UserWarning):
        frame = pd.read_sas(content, format="xport" if is_transport else "sas7bdat", encoding="latin-1")
    numbers = frame.select_dtypes("float")
    # pandas reads a transport file's zero as the smallest number of IBM's format, and a gap in text as no letters.
    frame[numbers.columns] = numbers.mask(numbers.abs() == 16.0**-65, 0.0)
    return frame.replace("", None)


@contextmanager
def reading(source: Path) -> Iterator[None]:
    """Turn any failure to read the table into an `AuditError`."""
    try:
        yield
    except AuditError:
        raise
    except Exception as error:
        # Each library has its own exceptions for a damaged file.
        message = f"cannot read this table ({type(error).__name__}). Save it again, as CSV or Parquet."
        raise AuditError(message, str(source), excerpt=str(error)) from None


def with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its named index levels as columns."""
    unlisted = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return frame.reset_index(unlisted) if unlisted else frame


def _header_row(rows: Iterable[Sequence[object]], expected: set[str]) -> tuple[tuple[int, int], int]:
    """The row with the most expected names, or failing that the first of the widest; and its score."""
    wanted = set(map(folded, expected))
    best = (0, 0), 0
    for number, row in enumerate(islice(rows, _ROWS_TO_SEARCH)):
        cells = [cell for cell in row if isinstance(cell, str) and cell.strip()]
        score = (len(wanted.intersection(map(folded, cells))), len(cells))
        if score > best[0]:
            best = score, number
    return best


def _names(cells: Sequence[Any], path: Path, line: int) -> list[str]:
    names = ["" if pd.isna(cell) else " ".join(str(cell).split()) for cell in cells]
    names = [name or f"Unnamed: {position}" for position, name in enumerate(names)]
    _require_distinct(names, path, line)
    return names


def _require_distinct(names: Sequence[object], path: Path | None, line: int | None = None) -> None:
    if repeated := [str(name) for name, count in Counter(map(str, names)).items() if count > 1]:
        raise AuditError(
            f"the table has two columns named {listed(repeated)}. Rename one.", str(path) if path else None, line
        )


def _delimited(text: str, path: Path, expected: set[str]) -> Loaded:
    import pyarrow as pa
    from pyarrow import csv as arrow_csv

    lines = [line.rstrip("\n") for line in islice(io.StringIO(text[:5_000_000]), _ROWS_TO_SEARCH)]

    def split(separator: str) -> list[list[str]]:
        return [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in lines]

    separator = max(_SEPARATORS, key=lambda candidate: _header_row(split(candidate), expected)[0])
    score, above = _header_row(split(separator), expected)
    if not any(score):
        raise AuditError("the table is empty.", str(path))
    names = _names(split(separator)[above], path, above + 1)
    body = "".join(text.split("\n", above + 1)[above + 1 :])
    skipped: list[int] = []

    def on_odd_row(row: arrow_csv.InvalidRow) -> str:
        skipped.append(row.number)
        return "skip" if row.actual_columns == 1 and not re.match(r"\s*-?\d", row.text) else "error"

    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader((body or "\n").encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_odd_row
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        ).to_pandas()
    except pa.ArrowInvalid:
        message = f"this row does not have the header's {len(names)} fields. Quote any value that holds {separator!r}."
        raise AuditError(message, str(path), above + 1 + skipped[-1] if skipped else None) from None
    cells.index = pd.RangeIndex(1, len(cells) + len(skipped) + 1).difference(skipped) + above + 1
    return typed(_without_total(cells), str(path), prefers_point=separator == ",")


def _spreadsheet(content: Path | io.BytesIO, path: Path, expected: set[str]) -> Loaded:
    sheets = pd.read_excel(
        content, sheet_name=None, header=None, dtype=object, keep_default_na=False, **quiet_options(content)
    )
    headers = {name: _header_row(sheet.itertuples(index=False), expected) for name, sheet in sheets.items()}
    chosen = max(headers, key=lambda name: headers[name][0][0])
    (matches, width), above = headers[chosen]
    if not width:
        raise AuditError("the table is empty.", str(path))
    if rivals := [name for name in headers if name != chosen and matches and headers[name][0][0] == matches]:
        message = f"the sheets {listed([chosen, *rivals])} all have the model's columns. Save the one to use alone."
        raise AuditError(message, str(path))
    sheet = sheets[chosen]
    cells = sheet.iloc[above + 1 :].set_axis(_names(list(sheet.iloc[above]), path, above + 1), axis=1)
    cells.index = cells.index + 1
    is_text = cells.map(lambda cell: isinstance(cell, str) and bool(cell.strip())).any()
    native = frozenset(cells.columns[~is_text])
    return typed(_without_total(cells.astype(str)), str(path), prefers_point=False, native=native)


def _without_total(cells: pd.DataFrame) -> pd.DataFrame:
    """A last row of totals would otherwise be fitted as one more observation."""
    for label in cells.index[::-1][:_ROWS_TO_SEARCH]:
        filled = [(name, cell) for name, cell in cells.loc[label].items() if cell.strip()]
        if filled:
            name, cell = filled[0]
            return cells.drop(label) if _TOTAL.match(cell) and (cells[name] == cell).sum() == 1 else cells
    return cells
