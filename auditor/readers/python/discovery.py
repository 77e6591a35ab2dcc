"""Which files a list of paths stands for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

SUFFIXES = (".py", ".ipynb", ".qmd")
_OTHER_LANGUAGES = (".r", ".rmd", ".do", ".sas", ".sps", ".jl")
_NOT_THE_USERS = {"__pycache__", "node_modules", "site-packages"}


def model_files(paths: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was named itself, as opposed to being found in a folder."""
    for path in dict.fromkeys(paths):
        if path.is_dir():
            yield from ((each, False) for each in _files_in(path) if each.name.endswith(SUFFIXES))
        else:
            yield path, True


def in_other_languages(paths: Iterable[Path]) -> list[Path]:
    """The scripts in the folders that may hold an analysis, and are not read."""
    return [each for path in paths for each in _files_in(path) if each.suffix.lower() in _OTHER_LANGUAGES]


def _files_in(path: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if _is_own(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(files))


def _is_own(folder: Path) -> bool:
    return not (folder.name.startswith(".") or folder.name in _NOT_THE_USERS or (folder / "pyvenv.cfg").exists())
