"""A git revision's files in a folder of their own. Neither the working tree nor the index is touched."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from auditor.data.table import TABLE_FILE
from auditor.errors import AuditError
from auditor.files import LARGEST_SOURCE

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
    """`inputs` are what today's audit read. Ignored files, and `tables` that git lacks, are as they are now."""
    if (top := _git("rev-parse", "--show-toplevel")) is None:
        raise AuditError("--base compares with a git revision, and this folder is in no repository.")
    if (commit := _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")) is None:
        raise AuditError(f"git knows no revision '{name}'. Check --base; in a shallow clone, fetch it first.")
    with tempfile.TemporaryDirectory() as scratch:
        found = Revision(commit.decode().strip(), Path(top.decode().rstrip("\n")).resolve(), Path(scratch).resolve())
        (found.folder / ".git").mkdir()
        found.counterpart(Path.cwd()).mkdir(parents=True, exist_ok=True)
        _extract(found, {found.counterpart(each) for path in inputs for each in (path, path.resolve())})
        for path in inputs:
            copy = found.counterpart(path)
            if path.exists() and not copy.exists() and (path in tables or _git("check-ignore", "--", str(path))):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                if may_be_written or path not in tables:
                    (shutil.copytree if path.is_dir() else shutil.copyfile)(path, copy)
                else:
                    copy.symlink_to(path.resolve())
        yield found


def _extract(found: Revision, wanted: set[Path]) -> None:
    listing = _git("ls-tree", "-r", "-l", "-z", found.commit, folder=found.repository) or b""
    reader = subprocess.Popen(
        ["git", "cat-file", "--batch"], cwd=found.repository, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    assert reader.stdin is not None and reader.stdout is not None
    links: dict[Path, str] = {}
    with reader:
        for entry in filter(None, listing.split(b"\0")):
            details, name = entry.split(b"\t", 1)
            mode, _, blob, size = details.split()
            path = found.folder / name.decode(errors="surrogateescape")
            is_link = mode == b"120000"
            if not (is_link or mode.startswith(b"100")) or ".." in path.parts:
                continue
            may_matter = (path.suffix.lower() in _MAY_MATTER or TABLE_FILE.search(path.name)) and int(
                size
            ) <= LARGEST_SOURCE
            if is_link or may_matter or not wanted.isdisjoint((path, *path.parents)):
                reader.stdin.write(blob + b"\n")
                reader.stdin.flush()
                reader.stdout.readline()
                content = reader.stdout.read(int(size) + 1)[:-1]
                if is_link:
                    links[path] = os.fsdecode(content)
                elif not content.startswith(_LFS_POINTER):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(content)
    # Made last, and kept only if they stay inside, so that nothing is written through one.
    for path, target in links.items():
        if links.keys().isdisjoint(path.parents) and not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(target)
    for path in filter(Path.is_symlink, links):
        if not Path(os.path.realpath(path)).is_relative_to(found.folder):
            path.unlink()
