"""A git revision's files in a folder of their own. Neither the working tree nor the index is touched."""

import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from auditor.errors import AuditError
from auditor.readers.files import LARGEST_SOURCE
from auditor.readers.table import TABLE_FILE

_MAY_MATTER = {
    *(".py", ".ipynb", ".toml", ".yaml", ".yml", ".json", ".txt", ".ini", ".cfg"),
    *(".dot", ".gv", ".dag", ".dagitty", ".gml", ".mmd", ".mermaid", ".md"),
}
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Revision:
    commit: str
    repository: Path
    folder: Path

    def counterpart(self, path: Path) -> Path:
        """Where a file of the working tree is in this revision. One from outside the repository is itself."""
        whole = path.absolute().parent.resolve() / path.name
        return self.folder / whole.relative_to(self.repository) if whole.is_relative_to(self.repository) else whole


def _git(*arguments: str, folder: Path | None = None) -> bytes | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError:
        raise AuditError("--base needs git, which is not installed.") from None
    return None if done.returncode else done.stdout


@contextmanager
def revision(name: str, inputs: Collection[Path], tables: Collection[Path], may_be_written: bool) -> Iterator[Revision]:
    """`inputs` are what the working tree's audit read. Of those, `tables` that git lacks are taken as they are now."""
    if (top := _git("rev-parse", "--show-toplevel")) is None:
        raise AuditError("--base compares with a git revision, and this folder is in no repository.")
    if (commit := _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")) is None:
        raise AuditError(f"git knows no revision '{name}'. Check --base; in a shallow clone, fetch it first.")
    with tempfile.TemporaryDirectory() as scratch:
        found = Revision(commit.decode().strip(), Path(top.decode().rstrip("\n")).resolve(), Path(scratch).resolve())
        (found.folder / ".git").mkdir()
        found.counterpart(Path.cwd()).mkdir(parents=True, exist_ok=True)
        _extract(found, {found.counterpart(path) for path in inputs})
        for table in tables:
            if not (copy := found.counterpart(table)).exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                if may_be_written:
                    (shutil.copytree if table.is_dir() else shutil.copyfile)(table, copy)
                else:
                    copy.symlink_to(table.resolve())
        yield found


def _extract(found: Revision, wanted: set[Path]) -> None:
    listing = _git("ls-tree", "-r", "-l", "-z", found.commit, folder=found.repository) or b""
    reader = subprocess.Popen(
        ["git", "cat-file", "--batch"], cwd=found.repository, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert reader.stdin is not None and reader.stdout is not None
    with reader:
        for entry in filter(None, listing.split(b"\0")):
            details, name = entry.split(b"\t", 1)
            mode, _, blob, size = details.split()
            path = found.folder / name.decode(errors="surrogateescape")
            # Links and submodules could lead outside the folder.
            if not mode.startswith(b"100") or ".." in path.parts:
                continue
            may_matter = (path.suffix.lower() in _MAY_MATTER or TABLE_FILE.search(path.name)) and int(
                size
            ) <= LARGEST_SOURCE
            if may_matter or not wanted.isdisjoint((path, *path.parents)):
                reader.stdin.write(blob + b"\n")
                reader.stdin.flush()
                reader.stdout.readline()
                content = reader.stdout.read(int(size) + 1)[:-1]
                if not content.startswith(_LFS_POINTER):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
