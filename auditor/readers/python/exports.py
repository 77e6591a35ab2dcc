"""A notebook that was saved as a script, whose magics stand bare or in comments."""

import re
from dataclasses import replace

from auditor.model.places import Source
from auditor.readers.python.cells import MARKER
from auditor.readers.python.notebook import CellReader, as_python, is_python, without_magic

_COLAB = "# Commented out IPython magic to ensure Python compatibility."
_DATABRICKS = re.compile(r"# MAGIC ?")
# Only these magics run code. jupytext and Colab put every line magic in a comment.
_COMMENTED = re.compile(r"^(\s*)# (?=(?:[\w, ]+=\s*)?%(?:time|timeit|prun|run|cd) )")
_IS_EXPORT = re.compile(r"(?m)^#\s+(jupytext:|%%(?!\w)|Commented out IPython magic)")


def exported_source(script: Source) -> Source:
    """The script as Python, line for line."""
    assert script.path is not None
    lines, reader = _uncommented(script), CellReader(script.path)
    markers = [number for number, line in enumerate(lines) if MARKER.match(line)]
    spans = zip([0, *(each + 1 for each in markers)], [*markers, len(lines)], strict=True)
    cells = [(start, end) for start, end in spans if start < end]
    for start, end in cells:
        if any(map(_DATABRICKS.match, lines[start:end])):
            lines[start:end] = _padded(_databricks(lines[start:end]), end - start)
    if not is_python(lines):
        whole = as_python(lines)
        if not markers or (len(whole) == len(lines) and is_python(whole)):
            lines = _padded(whole, len(lines))
        else:
            for start, end in cells:
                lines[start:end] = _padded(reader.python(lines[start:end], range(start + 1, end + 1)), end - start)
    return replace(script, text="\n".join(lines), broken_cells=reader.broken)


def _padded(lines: list[str], count: int) -> list[str]:
    return [*lines, *[""] * (count - len(lines))]


def _uncommented(script: Source) -> list[str]:
    """With the code that ran in the notebook taken out of its comments."""
    lines = list(script.lines)
    if not _IS_EXPORT.search(script.text):
        return lines
    for number, line in enumerate(lines):
        if _COMMENTED.match(line):
            lines[number] = without_magic(_COMMENTED.sub(r"\1", line))
        elif line.startswith("# %%") and number and lines[number - 1] == _COLAB:
            end = next((each for each in range(number, len(lines)) if not lines[each].startswith("#")), len(lines))
            cell = as_python([each[2:] for each in lines[number:end]])
            lines[number:end] = _padded(cell if is_python(cell) else [], end - number)
    return lines if is_python(lines) or not is_python(script.lines) else list(script.lines)


def _databricks(cell: list[str]) -> list[str]:
    """Databricks names a cell's language with one percent sign. `%run` takes a notebook's path without its `.py`."""
    lines = [_DATABRICKS.sub("", line, count=1) if _DATABRICKS.match(line) else "" for line in cell]
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    magic, *rest = " ".join(lines).split() or [""]
    if magic == "%python":
        return as_python([*[""] * (first + 1), *lines[first + 1 :]])
    if magic == "%run" and rest:
        path = rest[0].strip("\"'")
        return [*[""] * first, without_magic(f"%run -i {path!r}")]
    return [line if not _DATABRICKS.match(line) else "" for line in cell]
