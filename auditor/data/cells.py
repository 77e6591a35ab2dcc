"""Cells of text as numbers, dates or words. What could be read in two ways is not guessed."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from auditor.errors import AuditError

_MISSING = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "#N/A", "<NA>", "NaT"]
_SAMPLE = 200
_GROUPING = "[ '’\u00a0\u202f]"
_DECORATION = "[$€£¥]|\\b(?:EUR|USD|GBP|CHF)\\b"
_NUMERIC_DATE = r"\d{1,2}[./-]\d{1,2}[./-](?:\d{4}|\d{2})(?:[ T].*)?"
_CLEAR_DATE = (
    r"\d{4}[./-]\d{1,2}[./-]\d{1,2}(?:[ T].*)?"
    r"|(?:\w+, )?(?:\d{1,2}[ .-]+[A-Za-z]{3,9}|[A-Za-z]{3,9}\.? \d{1,2})[ ,.-]+\d{2,4}.*"
)

Refusal = Callable[[int, str], AuditError]


def _number_pattern(decimal: str) -> str:
    thousands = re.escape("," if decimal == "." else ".")
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:(?:{thousands}|{_GROUPING})\d{{3}})+)"
    mark = re.escape(decimal)
    return rf"[-+]?(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:[eE][-+]?\d+)?"


_PATTERNS = {decimal: _number_pattern(decimal) for decimal in ".,"}


def typed(
    cells: pd.DataFrame, file: str, prefers_point: bool, native: frozenset[str] = frozenset()
) -> tuple[pd.DataFrame, dict[str, AuditError]]:
    """`cells` is indexed by line. `native` columns were stored as numbers, so their point is a decimal one."""
    columns = {name: _stripped(cells[name]) for name in cells.columns}
    bare = {name: _bare(column) for name, column in columns.items()}
    marks = {
        name: {"."} if name in native and found else found
        for name in columns
        for found in [_possible_marks(bare[name])]
    }
    evidence = {next(iter(found)) for name, found in marks.items() if len(found) == 1 and name not in native}
    problems: dict[str, AuditError] = {}
    for name, column in columns.items():

        def refusal(line: int, cause: str, name: str = name, column: pd.Series = column) -> AuditError:
            return AuditError(f"the cell of {name} {cause}", file, line, excerpt=f"The cell: {column[line]!r}")

        try:
            if marks[name]:
                columns[name] = _numbers(bare[name], marks[name], evidence, prefers_point, refusal)
            else:
                read = _dates_or_words(column, refusal)
                columns[name] = _one_spelling(read, refusal) if read is column else read
        except AuditError as problem:
            problems[name] = problem
    return pd.DataFrame(columns).dropna(how="all").reset_index(drop=True), problems


def _stripped(column: pd.Series) -> pd.Series:
    column = column.str.strip()
    return column.mask(column.isin(_MISSING))


def _bare(column: pd.Series) -> pd.Series:
    """Without currency signs, and with each way of writing a negative number as a plain minus."""
    if _as_floats(column) is not None:
        return column
    column = column.str.replace(_DECORATION, "", regex=True).str.strip().str.replace("−", "-")
    return column.str.replace(r"^\((.*)\)$|^(.*\d)-$", r"-\1\2", regex=True).str.replace(r"^-\s+", "-", regex=True)


def _as_floats(column: pd.Series) -> NDArray[np.float64] | None:
    try:
        return np.asarray(pc.cast(pa.array(column), pa.float64()).to_numpy(zero_copy_only=False))
    except pa.ArrowInvalid:
        return None


def _possible_marks(column: pd.Series) -> set[str]:
    """The decimal marks under which every cell is a number."""
    present = column.dropna()

    def fits(mark: str) -> bool:
        return all(part.str.fullmatch(_PATTERNS[mark]).all() for part in (present[:_SAMPLE], present))

    return {mark for mark in ".," if (mark == "." and _as_floats(present) is not None) or fits(mark)}


def _numbers(column: pd.Series, marks: set[str], evidence: set[str], prefers_point: bool, refuse: Refusal) -> pd.Series:
    marked = column.str.contains("[.,]", na=False) if len(marks) > 1 else None
    if marked is not None and marked.any():
        marks = evidence or ({"."} if prefers_point and not column.str.contains(",").any() else marks)
        if len(marks) > 1:
            cause = "could have a decimal mark or a thousands separator. Save the column without thousands separators, "
            raise refuse(_first(marked), cause + "or with another number of decimals than three.")
    values = _as_floats(column) if "." in marks else None
    if values is None:
        thousands = "," if "." in marks else r"\."
        values = _as_floats(column.str.replace(f"{thousands}|{_GROUPING}", "", regex=True).str.replace(",", "."))
    numbers = pd.Series(values, index=column.index)
    is_whole = (numbers.abs() < 2**53).all() and (numbers == numbers.round()).all()
    return numbers.astype("int64") if is_whole else numbers


def _dates_or_words(column: pd.Series, refuse: Refusal) -> pd.Series:
    present = column.dropna()
    if present.str.fullmatch(_CLEAR_DATE).mean() > 0.5:
        return _dates(column, refuse)
    if present.str.fullmatch(_NUMERIC_DATE).mean() > 0.5:
        first, second = (present.str.extract(r"^(\d+)\D(\d+)")[part].astype(float) for part in (0, 1))
        day_first, month_first = (first > 12).any(), (second > 12).any()
        if day_first == month_first and (first != second).any():
            raise refuse(_first(first != second), "could have the day or the month first. Write dates as 2024-03-01.")
        return _dates(column, refuse, day_first=bool(day_first))
    if (line := stray_word(column)) is not None:
        raise refuse(line, "is not a number like the others. Correct it or empty the cell; for categories, use C().")
    return column


def _one_spelling(column: pd.Series, refuse: Refusal) -> pd.Series:
    """Words that differ only in case, spacing or a final stop are one level, under their commonest spelling."""
    spellings: dict[str, str] = {}
    usual: dict[str, str] = {}
    for word in map(str, column.value_counts().index):
        plain = " ".join(unicodedata.normalize("NFKC", word).casefold().split()).removesuffix(".")
        # With digits it is a code, in which case may matter.
        if not any(map(str.isdigit, plain)) and usual.setdefault(plain, word) != word:
            if len(plain) < 3 and plain not in ("y", "n", "no"):
                cause = "differs from another only in case or a stop. Spell them alike; to keep them apart, use C()."
                raise refuse(_first(column == word), cause)
            spellings[word] = usual[plain]
    return column.replace(spellings) if spellings else column


def as_dates(column: pd.Series) -> pd.Series:
    """The column as dates if that is what it plainly holds, and otherwise as it is."""
    try:
        return _dates_or_words(column, lambda *_: AuditError(""))
    except AuditError:
        return column


def _dates(column: pd.Series, refuse: Refusal, *, day_first: bool = False) -> pd.Series:
    dates = pd.to_datetime(column, errors="coerce", utc=True, format="mixed", dayfirst=day_first).dt.tz_localize(None)
    if (unread := dates.isna() & column.notna()).any():
        raise refuse(_first(unread), "is not a date like the others. Correct it or empty the cell.")
    return dates


def stray_word(column: pd.Series) -> int | None:
    """The label of the first cell that keeps a column of numbers from being read as one, or None."""
    present = _bare(column.dropna().astype(str).str.strip())
    is_percent = present.str.endswith("%")
    present = present.str.removesuffix("%").str.strip()
    is_number = max((present.str.fullmatch(pattern) for pattern in _PATTERNS.values()), key=lambda flags: flags.sum())
    if is_number.mean() <= 0.5 and present[is_number].nunique() <= 20:
        return None
    odd = ~is_number | is_percent
    return _first(odd) if odd.any() else None


def _first(flags: pd.Series) -> int:
    return int(flags.index[int(flags.argmax())])
