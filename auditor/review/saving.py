"""Putting edited code back into its script or notebook, with every other byte as it was."""

import difflib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from auditor.errors import AuditError
from auditor.files import read_as_saved, repository_of
from auditor.readers.python.notebook import as_python
from auditor.redaction import redacted

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_STRING = r'"(?:[^"\\]|\\.)*+"'
_SOURCE = re.compile(rf'"source"\s*:\s*(?P<value>{_STRING}|\[(?:\s|,|{_STRING})*+\])|{_STRING}')


def edited_file(path: Path, old_code: str, new_code: str) -> tuple[bytes, str]:
    """The file's new content, and the change as a unified diff."""
    text, encoding = read_as_saved(path, "model")
    replacements = _replacements(old_code.split("\n"), new_code.split("\n"))
    edited = (
        _in_notebook(text, replacements, path)
        if path.suffix.lower() == ".ipynb"
        else _in_lines(text, replacements, path)
    )
    content = path.read_bytes()
    encoding = "utf_8" if encoding == "ascii" else encoding
    # Whatever comes before the text is a byte order mark.
    for spelling in (encoding, f"{encoding}_le", f"{encoding}_be") if encoding in ("utf_16", "utf_32") else (encoding,):
        if content.endswith(body := text.encode(spelling)):
            with suppress(UnicodeError):
                return content[: len(content) - len(body)] + edited.encode(spelling), _diff(path, text, edited)
    raise AuditError("the edit cannot be saved in this file's encoding", str(path))


def _diff(path: Path, old: str, new: str) -> str:
    """With less context where that leaves a secret out. One that is masked keeps the patch from applying."""
    root = repository_of(Path.cwd()) or Path.cwd()
    name = Path(os.path.relpath(path.resolve(), root.resolve())).as_posix()
    for context in (3, 2, 1):
        lines = difflib.unified_diff(_LINE.findall(old), _LINE.findall(new), f"a/{name}", f"b/{name}", n=context)
        diff = "".join(
            line if line.endswith(("\n", "\r")) else f"{line}\n\\ No newline at end of file\n" for line in lines
        )
        if redacted(diff) == diff:
            break
    return f"diff --git a/{name} b/{name}\n{redacted(diff)}"


Replacements = dict[int, tuple[str, list[str]]]
"""For a line's number from zero, what it was and the lines that take its place."""


def _replacements(old: list[str], new: list[str]) -> Replacements:
    found: Replacements = {}
    for kind, start, end, new_start, new_end in difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind == "insert":
            found[start - 1] = old[start - 1], [old[start - 1], *new[new_start:new_end]]
        elif kind != "equal":
            found |= {
                number: (old[number], new[new_start:new_end] if number == start else []) for number in range(start, end)
            }
    return found


def _in_lines(text: str, replacements: Replacements, path: Path, first: int = 0, count: int | None = None) -> str:
    lines = _LINE.findall(text)
    for number, line in enumerate(lines[:count]):
        if first + number in replacements:
            (old, new), bare = replacements[first + number], line.rstrip("\r\n")
            # A magic such as %time is not part of the code that was read.
            if not bare.endswith(old.lstrip()):
                raise AuditError("the line is not as it was when it was read", str(path))
            if bare != old:
                new = [bare.removesuffix(old.lstrip()) + new[0].lstrip(), *new[1:]] if new else []
            ending = line[len(bare) :]
            lines[number] = (ending or "\n").join(new) + ending * bool(new)
    return "".join(lines)


def _in_notebook(text: str, replacements: Replacements, path: Path) -> str:
    cells = json.loads(text)["cells"]
    sources = [match for match in _SOURCE.finditer(text) if match["value"]]
    pieces, done, first = [], 0, 0
    for cell in cells:
        # Outputs and metadata may have a key of that name too.
        match = next(
            (each for each in sources if each.start() >= done and json.loads(each["value"]) == cell["source"]), None
        )
        if match is None:
            raise AuditError("the notebook's cells cannot be found in its text", str(path))
        value, code = match["value"], "".join(cell["source"])
        if cell["cell_type"] == "code":
            count = len(as_python(code.replace("\r\n", "\n").split("\n")))
            if (edited := _in_lines(code, replacements, path, first, count)) != code:
                value = _as_json(edited, value, text.isascii())
            first += count + 1
        pieces += [text[done : match.start("value")], value]
        done = match.end()
    return "".join([*pieces, text[done:]])


def _as_json(code: str, old: str, is_ascii: bool) -> str:
    if old.startswith('"'):
        return json.dumps(code, ensure_ascii=is_ascii)
    elements = list(re.finditer(_STRING, old))
    spellings = {json.loads(element[0]): element[0] for element in elements}
    opening, closing = old[: elements[0].start()], old[elements[-1].end() :]
    between = old[elements[0].end() : elements[1].start()] if len(elements) > 1 else "," + opening[1:]
    return (
        opening
        + between.join(spellings.get(line) or json.dumps(line, ensure_ascii=is_ascii) for line in _LINE.findall(code))
        + closing
    )
