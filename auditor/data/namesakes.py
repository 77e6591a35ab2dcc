"""Finding, in the project, the table that a script loads from a URL or from another computer."""

import filecmp
import os
import re
from collections import defaultdict, deque
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

from auditor.data.table import TABLE_FILE
from auditor.files import is_lfs_pointer

MAX_ENTRIES = 100_000
_NOT_THE_PROJECTS = {"node_modules", "site-packages", "__pycache__"}
_PACKED = (".gz", ".zip", ".bz2", ".xz")


def spelled_path(address: str) -> PurePosixPath:
    """The folders and the file's name in a URL, or in a path of any system."""
    if "://" in address:
        # Without the host, which need not be well formed.
        address = unquote(urlsplit(re.sub(r"^.*?://[^/]*", "", address, count=1)).path)
    return PurePosixPath(address.replace("\\", "/"))


class Namesakes:
    """The tables below a folder, by their names. Hidden files and links are passed over."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def of(self, address: str) -> list[Path] | None:
        """The files that the address may mean, each content once, or None if there are too many files to tell.

        Of several, only those stay whose folders agree longest with the address's.
        """
        wanted = spelled_path(address.casefold())
        if self._tables is None:
            return None
        packed = [*(wanted.name + suffix for suffix in _PACKED), f"{wanted.stem}.zip"]
        found = self._usable([wanted.name]) or self._usable(packed)
        shared = {path: _shared_folders(wanted, path.relative_to(self.root)) for path in found}
        distinct: list[Path] = []
        for path in found:
            is_closest = shared[path] == max(shared.values())
            if is_closest and len(distinct) < 3 and not any(filecmp.cmp(path, other, False) for other in distinct):
                distinct.append(path)
        return distinct

    def _usable(self, names: list[str]) -> list[Path]:
        paths = (path for name in names for path in (self._tables or {}).get(name, ()))
        return sorted(path for path in paths if os.access(path, os.R_OK) and not is_lfs_pointer(path))

    @cached_property
    def _tables(self) -> dict[str, list[Path]] | None:
        tables: dict[str, list[Path]] = defaultdict(list)
        folders, room = deque([str(self.root)]), MAX_ENTRIES
        while folders:
            try:
                with os.scandir(folders.popleft()) as listing:
                    entries = list(islice(listing, room + 1))
            except OSError:
                continue
            if (room := room - len(entries)) < 0:
                return None
            if any(entry.name in ("pyvenv.cfg", "conda-meta") for entry in entries):
                continue
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                if entry.is_dir(follow_symlinks=False) and entry.name not in _NOT_THE_PROJECTS:
                    folders.append(entry.path)
                elif entry.is_file(follow_symlinks=False) and may_be_table(entry.name):
                    tables[entry.name.casefold()].append(Path(entry.path))
        return tables


def may_be_table(name: str) -> bool:
    """Whether a file of this name is searched for."""
    return bool(TABLE_FILE.search(name)) or name.lower().endswith((".txt", ".dat", ".data", ".tab", ".json", *_PACKED))


def _shared_folders(wanted: PurePosixPath, path: Path) -> int:
    pairs = zip(reversed(wanted.parent.parts), reversed(path.parent.parts), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1].casefold(), pairs)))
