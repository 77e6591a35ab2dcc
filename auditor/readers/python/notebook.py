"""A notebook's code cells as one Python source, each line tied to its line in the file."""

import json
import re
from pathlib import Path

from auditor.errors import AuditError
from auditor.model.places import Source

_PYTHON_CELL_MAGICS = {"time", "timeit", "capture", "prun"}
_MAGIC = re.compile(r"(?P<indent>\s*)(?P<target>[\w, ]+=\s*)?(?P<sign>[%!?])(?P<name>\w*)\s*(?P<rest>.*)")


def notebook_source(path: Path, text: str) -> Source:
    try:
        cells = [(cell["cell_type"], cell["source"]) for cell in json.loads(text)["cells"]]
    except json.JSONDecodeError as error:
        raise AuditError(
            f"this notebook is not valid JSON: {error.msg}. Save it again.", str(path), error.lineno
        ) from None
    except (KeyError, TypeError, RecursionError):
        raise AuditError("this is not a notebook in format 4. Open it in Jupyter and save it.", str(path)) from None
    starts = [number for number, line in enumerate(text.split("\n"), 1) if re.match(r'\s*"source":', line)]
    lines: list[str] = []
    file_lines: list[int] = []
    for position, (kind, source) in enumerate(cells):
        if kind != "code":
            continue
        cell = as_python("".join(map(str, source)).replace("\r\n", "\n").split("\n"))
        # The blank line keeps a cell's last comment from standing above the next cell.
        cell.append("")
        start = starts[position] if len(starts) == len(cells) else 1
        # Jupyter writes one line of code on each line of the file.
        is_spread = len(starts) == len(cells) and isinstance(source, list)
        file_lines += [start + (number if is_spread else 0) for number in range(1, len(cell) + 1)]
        lines += cell
    return Source(path, "\n".join(lines), file_lines or [1])


def as_python(lines: list[str]) -> list[str]:
    if magic := re.match(r"\s*%%(\w+)", lines[0]):
        return ["", *as_python(lines[1:] or [""])] if magic[1] in _PYTHON_CELL_MAGICS else [""]
    result: list[str] = []
    statement = ""
    for line in lines:
        # Inside brackets or a string, a leading % or != is an operator.
        python = line if _is_unfinished(statement) else _without_magic(line)
        statement = f"{statement}\n{python}" if _is_unfinished(statement) else python
        result.append(python)
    return result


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
    if magic["sign"] == "%" and magic["name"] in ("time", "timeit"):
        return start + magic["rest"]
    if magic["sign"] == "%" and magic["name"] == "run":
        return f"{start}exec(open({magic['rest']!r}).read())"
    if magic["sign"] == "%" and magic["name"] == "cd":
        return f"{magic['indent']}import os; os.chdir({magic['rest'].strip()!r})"
    return start + ("input()" if magic["target"] else "pass")
