"""Which files a list of paths stands for."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_NOT_THE_USERS = {"__pycache__", "node_modules", "site-packages"}


def model_files(paths: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was named itself, as opposed to being found in a folder."""
    for path in dict.fromkeys(paths):
        if not path.is_dir():
            yield path, True
            continue
        for folder, subfolders, files in os.walk(path):
            subfolders[:] = sorted(name for name in subfolders if _is_own(Path(folder, name)))
            yield from ((Path(folder, name), False) for name in sorted(files) if name.endswith((".py", ".ipynb")))


def _is_own(folder: Path) -> bool:
    return not (folder.name.startswith(".") or folder.name in _NOT_THE_USERS or (folder / "pyvenv.cfg").exists())
