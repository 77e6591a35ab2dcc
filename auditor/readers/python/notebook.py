"""A notebook's code cells as one Python source, each line tied to its line in the file."""

import json
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from auditor.errors import AuditError
from auditor.lines import cell_line
from auditor.model.places import Source
from auditor.readers.python.cells import CELL_END
from auditor.readers.python.interpreter.modules import parse

# The cell magics whose body is not run as Python. Any other's is read, if it is Python.
_FOREIGN_CELLS = {
    *("writefile", "file", "bash", "sh", "cmd", "perl", "ruby", "R", "sql", "bigquery", "stata"),
    *("html", "HTML", "javascript", "js", "latex", "markdown", "svg", "SVG"),
}
# The line magics that run the statement after their options.
_RUNNERS = {"time", "timeit", "prun", "memit", "lprun", "mprun", "snakeviz", "debug"}
_OPTIONS = re.compile(r"^(?:-[nrplsTDfm]\s*[\w.]+\s+|--?[\w-]+\s+)*")
_MAGIC = re.compile(r"(?P<indent>\s*)(?P<target>[\w, ]+=\s*)?(?P<sign>[%!?])(?P<name>\w*)\s*(?P<rest>.*)")

# IPython takes these for magics without their percent sign, where they could not be Python.
_WITHOUT_SIGN = re.compile(
    r"(\s*)(?=(?:pip|conda|cd|ls|ll|cat|mkdir|matplotlib|load_ext|run|time|timeit) +[\w~'\"./-])"
)
_OLD_PRINT = re.compile(r"^(\s*)print +[^\s(=][^;]*$")
_QUOTES = " \"'"
_OUTPUTS = {
    "R": re.compile(r"\s-o\s*([\w,]+)"),
    "Rpull": re.compile(r"\w+"),
    "store": re.compile(r"\s-r ([\w ]+)"),
    "sql": re.compile(r"\A\s*(\w+)\s*<<"),
    "bigquery": re.compile(r"\A +(\w+)"),
}
_OTHER_KERNELS = ("r", "julia", "stata", "sas", "scala", "sql", "bash", "matlab", "octave")
_SYNTAX_ERRORS = ("SyntaxError", "IndentationError", "TabError")


def notebook_source(path: Path, text: str) -> Source:
    """The code of a notebook, given the file's text. Raises if that is no notebook."""
    try:
        notebook = json.loads(text)
        cells = [(cell["cell_type"], cell["source"], cell) for cell in notebook["cells"]]
        language = str(notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python"))
    except json.JSONDecodeError as error:
        raise AuditError(
            f"this notebook is not valid JSON: {error.msg}. Save it again.", str(path), error.lineno
        ) from None
    except (KeyError, TypeError, AttributeError, RecursionError):
        raise AuditError("this is not a notebook in format 4. Open it in Jupyter and save it.", str(path)) from None
    if language.lower() in _OTHER_KERNELS:
        refusal = AuditError(f"this notebook is in {language}, and only Python is read. Use --formula.", str(path))
        return Source(path, "", broken_cells=[refusal])
    starts = [number for number, line in enumerate(text.split("\n"), 1) if re.match(r'\s*"source":', line)]
    lines: list[str] = []
    file_lines: list[int] = []
    counts: list[int | None] = []
    reader = CellReader(path)
    for position, (kind, source, record) in enumerate(cells):
        if kind != "code":
            continue
        typed = "".join(map(str, source)).replace("\r\n", "\n").split("\n")
        counts.append(count if isinstance(count := record.get("execution_count"), int) else None)
        start = starts[position] if len(starts) == len(cells) else 1
        # Jupyter writes one line of code on each line of the file.
        is_spread = len(starts) == len(cells) and isinstance(source, list)
        places = [cell_line(start + number * is_spread, position + 1, number) for number in range(1, len(typed) + 2)]
        # The end also keeps a cell's last comment from standing above the next cell.
        cell = [*reader.python(typed, places, has_run=_has_output(record)), CELL_END]
        file_lines += places[: len(cell)]
        lines += cell
    return Source(path, "\n".join(lines), file_lines or [1], counts, broken_cells=reader.broken)


def _has_output(cell: dict[str, object]) -> bool:
    outputs = cell.get("outputs")
    return isinstance(outputs, list) and any(
        isinstance(each, dict) and each.get("ename") not in _SYNTAX_ERRORS for each in outputs
    )


class CellReader:
    """Turns cells into Python, and keeps account of those with a syntax error."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.broken: list[AuditError] = []

    def python(self, typed: list[str], file_lines: Sequence[int], *, has_run: bool = False) -> list[str]:
        """A broken cell never ran, and becomes blank. One that may have run, in another Python, is in doubt."""
        lines = as_python(typed)
        try:
            parse(Source(self._path, "\n".join(lines), file_lines))
        except AuditError as error:
            if is_python(without_prints := [_OLD_PRINT.sub(r"\1pass", line) for line in lines]):
                return without_prints
            # Python 3.12 allows more within an f-string.
            if has_run or "f-string" in error.message or any(map(_OLD_PRINT.match, lines)):
                return _not_parsed(error, len(lines), file_lines)
            self.broken.append(error)
            return [""] * len(lines)
        return lines


def _not_parsed(error: AuditError, length: int, file_lines: Sequence[int]) -> list[str]:
    """A cell that only says, on the line of its error, that it could not be read."""
    position = next((number for number, line in enumerate(file_lines[:length]) if line == error.line), 0)
    statement = f"get_ipython().not_parsed({error.message.partition('. The file')[0]!r})"
    return [statement if number == position else "" for number in range(length)]


def as_python(lines: list[str]) -> list[str]:
    """A cell as IPython runs it, line for line. A cell in another language becomes one blank line."""
    lines = textwrap.dedent("\n".join(lines).replace(CELL_END, " ")).split("\n")
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if magic := re.match(r"\s*%%(\w+)", lines[first]):
        body = as_python(lines[first + 1 :] or [""])
        is_read = magic[1] in (*_RUNNERS, "capture") or (magic[1] not in _FOREIGN_CELLS and is_python(body))
        return (
            [*[""] * (first + 1), *body]
            if is_read
            else [_outputs(lines[first].strip()[2:], "\n".join(lines[first + 1 :]))]
        )
    if lines[first].startswith(" ") and not is_python(lines):
        # IPython before release 9 takes the first line's indent off each line that has it.
        indent = lines[first].removesuffix(lines[first].lstrip())
        lines = [line.removeprefix(indent) for line in lines]
    result: list[str] = []
    statement = ""
    is_continued = False
    for line in lines:
        if is_continued:
            result.append("")
            is_continued = line.endswith("\\")
            continue
        # Inside brackets or a string, a leading % or != is an operator.
        python = line if _is_unfinished(statement) else without_magic(line)
        statement = f"{statement}\n{python}" if _is_unfinished(statement) else python
        is_continued = line.endswith("\\") and not python.endswith("\\")
        result.append(python)
    return result


def is_python(lines: list[str]) -> bool:
    """Whether the lines can be parsed."""
    try:
        parse(Source(None, "\n".join(lines)))
    except AuditError:
        return False
    return True


def _is_unfinished(statement: str) -> bool:
    bare = re.sub(
        r'''(?s)""".*?"""|\'\'\'.*?\'\'\'|"(?!"")(?:[^"\\\n]|\\.)*"|'(?!'')(?:[^'\\\n]|\\.)*'|#[^\n]*''', "", statement
    )
    depth = sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))
    return depth > 0 or '"""' in bare or "'''" in bare or bare.endswith("\\")


def without_magic(line: str) -> str:
    """The Python that one line of a cell amounts to."""
    if re.fullmatch(r"\s*[\w.]+\?+\s*", line):
        return ""
    if (bare := _WITHOUT_SIGN.match(line)) and not is_python([line.strip()]) and not _is_unfinished(line):
        line = f"{bare[1]}%{line.lstrip()}"
    magic = _MAGIC.fullmatch(line)
    if magic is None:
        return line
    start = magic["indent"] + (magic["target"] or "")
    if magic["sign"] == "%" and magic["name"] in _RUNNERS:
        statement = _OPTIONS.sub("", magic["rest"])
        return start + (statement or "None")
    if magic["sign"] == "%" and magic["name"] == "run":
        return f"{start}get_ipython().run_line_magic('run', {magic['rest']!r})"
    if magic["sign"] == "%" and magic["name"] == "cd":
        return f"{magic['indent']}import os; os.chdir({magic['rest'].strip(_QUOTES)!r})"
    if magic["sign"] == "%" and not magic["target"] and (outputs := _outputs(f"{magic['name']} {magic['rest']}", "")):
        return start + outputs
    if magic["sign"] == "%" and magic["target"] and magic["name"] in ("R", "sql", "Rget"):
        return start + _made_by(magic["name"], magic["rest"])
    return start + ("input()" if magic["target"] else "pass")


def _outputs(magic: str, body: str) -> str:
    """The assignments that another language's magic makes, as `%%R -i df -o matched` and `%%sql df <<` do."""
    name, _, options = magic.partition(" ")
    match = (
        _OUTPUTS[name].findall(f" {options}\n{body}" if name == "sql" else f" {options}") if name in _OUTPUTS else []
    )
    return "; ".join(f"{target} = {_made_by(name, options)}" for target in re.findall(r"\w+", " ".join(match)))


def _made_by(language: str, options: str) -> str:
    inputs = re.findall(r"\w+", " ".join(re.findall(r"(?:^|\s)-i\s*([\w,]+)", options)))
    return f"get_ipython().made_by({', '.join([repr(language), *inputs])})"
