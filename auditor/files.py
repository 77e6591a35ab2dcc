"""Opening a user's file as text."""

import os
from pathlib import Path

from charset_normalizer import from_bytes

from auditor.errors import AuditError
from auditor.names import did_you_mean

LARGEST_SOURCE = 50_000_000
LFS_POINTER = b"version https://git-lfs"
_AT_THE_TOP = ("pyproject.toml", "requirements.txt", "environment.yml", "README.md", "data")
# Without this list, a short Windows-1252 file is taken for cp1250.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def require_file(path: Path, kind: str) -> None:
    """Raise, with the nearest name, unless the path is a file."""
    if path.is_file():
        return
    if path.is_dir():
        raise AuditError(f"this is a folder. Name the {kind} file itself.", str(path))
    neighbours = [entry.name for entry in path.parent.glob("*")]
    hint = did_you_mean(path.name, neighbours) or " Check the path."
    raise AuditError(f"there is no such {kind} file.{hint}", str(path))


def read_text(path: Path, kind: str, largest: int | None = LARGEST_SOURCE) -> str:
    """The file's text, with Unix line ends. `kind` names the file in messages."""
    return with_unix_line_ends(read_as_saved(path, kind, largest)[0])


def read_as_saved(path: Path, kind: str, largest: int | None = LARGEST_SOURCE) -> tuple[str, str]:
    """The file's text and its encoding."""
    try:
        require_file(path, kind)
        if largest is not None and path.stat().st_size > largest:
            raise AuditError(f"a {kind} file may hold {largest // 10**6} MB at most.", str(path))
        content = path.read_bytes()
    except OSError as error:
        raise AuditError(f"cannot read this {kind} file: {error.strerror}.", str(path)) from None
    return decoded(content, path, kind)


def decoded(content: bytes, path: Path, kind: str) -> tuple[str, str]:
    """A file's content as text, and its encoding."""
    match = from_bytes(content, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False).best()
    if match is None or "\0" in (text := str(match)):
        raise AuditError(f"this {kind} file is not text in a known encoding. Save it as UTF-8.", str(path))
    return text, match.encoding


def with_unix_line_ends(text: str) -> str:
    """The text with a plain line feed at each line's end."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def repository_of(folder: Path) -> Path | None:
    """The root of the git repository that the folder is in."""
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(f"{parent}/.git")), None)


def is_project_root(folder: Path) -> bool:
    """Whether a folder that is no repository looks like the top of a project."""
    return any(os.path.exists(folder / name) for name in _AT_THE_TOP)


def is_lfs_pointer(path: Path) -> bool:
    """Whether a file only stands for one that Git LFS has not fetched."""
    try:
        with path.open("rb") as file:
            return file.read(len(LFS_POINTER)) == LFS_POINTER
    except OSError:
        return False


def shown(path: Path) -> str:
    """The shorter of a path's relative and absolute spellings."""
    try:
        return min(os.path.relpath(path), str(path), key=len)
    except ValueError:
        return str(path)


def is_parquet(path: Path) -> bool:
    """Whether a table's path is a Parquet file, or a folder of them."""
    return path.is_dir() or path.suffix.lower() in (".parquet", ".pq")
