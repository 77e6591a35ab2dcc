"""A notebook's code cells as one Python source, each line tied to its line in the file."""

import json
import re
import textwrap
from pathlib import Path

from auditor.errors import AuditError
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


def notebook_source(path: Path, text: str) -> Source:
    """The code of a notebook, given the file's text. Raises if that is no notebook."""
    try:
        cells = [(cell["cell_type"], cell["source"], cell.get("execution_count")) for cell in json.loads(text)["cells"]]
    except json.JSONDecodeError as error:
        raise AuditError(
            f"this notebook is not valid JSON: {error.msg}. Save it again.", str(path), error.lineno
        ) from None
    except (KeyError, TypeError, RecursionError):
        raise AuditError("this is not a notebook in format 4. Open it in Jupyter and save it.", str(path)) from None
    starts = [number for number, line in enumerate(text.split("\n"), 1) if re.match(r'\s*"source":', line)]
    lines: list[str] = []
    file_lines: list[int] = []
    counts: list[int | None] = []
    for position, (kind, source, count) in enumerate(cells):
        if kind != "code":
            continue
        cell = as_python("".join(map(str, source)).replace("\r\n", "\n").split("\n"))
        # This also keeps a cell's last comment from standing above the next cell.
        cell.append(CELL_END)
        counts.append(count if isinstance(count, int) else None)
        start = starts[position] if len(starts) == len(cells) else 1
        # Jupyter writes one line of code on each line of the file.
        is_spread = len(starts) == len(cells) and isinstance(source, list)
        file_lines += [start + (number if is_spread else 0) for number in range(1, len(cell) + 1)]
        lines += cell
    return Source(path, "\n".join(lines), file_lines or [1], counts)


def as_python(lines: list[str]) -> list[str]:
    """A cell as IPython runs it, line for line. A cell in another language becomes one blank line."""
    lines = textwrap.dedent("\n".join(lines).replace(CELL_END, " ")).split("\n")
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    if magic := re.match(r"\s*%%(\w+)", lines[first]):
        body = as_python(lines[first + 1 :] or [""])
        is_read = magic[1] in (*_RUNNERS, "capture") or (magic[1] not in _FOREIGN_CELLS and _is_python(body))
        return [*[""] * (first + 1), *body] if is_read else [""]
    if lines[first].startswith(" ") and not _is_python(lines):
        # IPython before release 9 takes the first line's indent off each line that has it.
        indent = lines[first].removesuffix(lines[first].lstrip())
        lines = [line.removeprefix(indent) for line in lines]
    result: list[str] = []
    statement = ""
    for line in lines:
        # Inside brackets or a string, a leading % or != is an operator.
        python = line if _is_unfinished(statement) else _without_magic(line)
        statement = f"{statement}\n{python}" if _is_unfinished(statement) else python
        result.append(python)
    return result


def _is_python(lines: list[str]) -> bool:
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


def _without_magic(line: str) -> str:
    if re.fullmatch(r"\s*[\w.]+\?+\s*|\s*(pip|conda) install .*", line):
        return ""
    magic = _MAGIC.fullmatch(line)
    if magic is None:
        return line
    start = magic["indent"] + (magic["target"] or "")
    if magic["sign"] == "%" and magic["name"] in _RUNNERS:
        statement = _OPTIONS.sub("", magic["rest"])
        return start + (statement or "None")
    if magic["sign"] == "%" and magic["name"] == "run":
        return f"{start}exec(open({magic['rest']!r}).read())"
    if magic["sign"] == "%" and magic["name"] == "cd":
        return f"{magic['indent']}import os; os.chdir({magic['rest'].strip()!r})"
    return start + ("input()" if magic["target"] else "pass")
