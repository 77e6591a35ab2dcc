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
from auditor.files import LARGEST_SOURCE, repository_of, shown

_MAY_MATTER = {
    *(".py", ".ipynb", ".qmd", ".toml", ".yaml", ".yml", ".json", ".txt", ".ini", ".cfg"),
    *(".dot", ".gv", ".dag", ".dagitty", ".gml", ".mmd", ".mermaid", ".md"),
}
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Revision:
    """A commit of the `repository`, with its files in `folder`."""

    commit: str
    repository: Path
    folder: Path

    def counterpart(self, path: Path) -> Path:
        """Where a file of the working tree is in this revision. One from outside the repository is itself."""
        whole = path.absolute().parent.resolve() / path.name
        return self.folder / whole.relative_to(self.repository) if whole.is_relative_to(self.repository) else whole


def _git(*arguments: str, folder: Path | None = None, is_submodule: bool = False) -> str | None:
    """What git prints, or None if it fails."""
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=_environment(is_submodule=is_submodule),
            capture_output=True,
            stdin=subprocess.DEVNULL,
        )
    except OSError:
        raise AuditError("--base needs git, which is not installed.") from None
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def _environment(*, is_submodule: bool) -> dict[str, str]:
    """In a hook, git's variables point at the outer repository."""
    outer = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR") if is_submodule else ()
    return {name: value for name, value in os.environ.items() if name not in outer}


def _commit(name: str) -> str | None:
    return _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}")


def _merge_base(name: str) -> str:
    """Where the working tree parted from the revision. What was done there since is not this change's doing."""
    if (commit := _commit(name)) is None:
        raise AuditError(f"git knows no revision '{name}'. Check --base; in a shallow clone, fetch it first.")
    if found := _git("merge-base", commit, "HEAD", *filter(None, [_commit("MERGE_HEAD")])):
        return found
    # A shallow clone hides HEAD's parents from merge-base, and a pull request's checkout is a child of its base.
    if f"parent {commit}" in (_git("cat-file", "commit", "HEAD") or "").partition("\n\n")[0].split("\n"):
        return commit
    if _git("rev-parse", "--is-shallow-repository") == "true":
        raise AuditError(
            f"this clone is too shallow to show where HEAD parted from '{name}'. "
            "Run git fetch --unshallow, or check out with fetch-depth: 0."
        )
    raise AuditError(f"HEAD and '{name}' have no commit in common. Check --base.")


@contextmanager
def revision(
    name: str, inputs: Collection[Path], tables: Collection[Path], *, may_be_written: bool
) -> Iterator[Revision]:
    """The merge base of HEAD and the named revision.

    `inputs` are what today's audit read. Ignored files, and `tables` that git lacks, are as they are now.
    """
    if (top := _git("rev-parse", "--show-toplevel")) is None:
        raise AuditError("--base compares with a git revision, and this folder is in no repository.")
    commit = _merge_base(name)
    with tempfile.TemporaryDirectory() as scratch:
        found = Revision(commit, Path(top).resolve(), Path(scratch).resolve())
        (found.folder / ".git").mkdir()
        found.counterpart(Path.cwd()).mkdir(parents=True, exist_ok=True)
        _extract(found, {found.counterpart(each) for path in inputs for each in (path, path.resolve())})
        for path in inputs:
            copy = found.counterpart(path)
            if path.exists() and not copy.exists() and (path in tables or _is_ignored(path, found.repository)):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                if may_be_written or path not in tables:
                    (shutil.copytree if path.is_dir() else shutil.copyfile)(path, copy)
                else:
                    copy.symlink_to(path.resolve())
        yield found


def _is_ignored(path: Path, repository: Path) -> bool:
    owner = repository_of(path.absolute().parent.resolve()) or repository
    whole = str(path.absolute().parent.resolve() / path.name)
    return bool(_git("check-ignore", "--", whole, folder=owner, is_submodule=owner != repository))


def _entries(found: Revision, inner: Path, commit: str, wanted: set[Path]) -> Iterator[tuple[Path, bytes, bool]]:
    """Each file that may matter in the repository or submodule at `inner`, its content, and if it is a link."""
    folder, is_submodule = found.repository / inner, bool(inner.parts)
    listing = _git("ls-tree", "-r", "-l", "-z", commit, folder=folder, is_submodule=is_submodule)
    if listing is None:
        message = (
            f"the base's commit {commit[:12]} is not in this clone. Run git fetch there, with --unshallow if need be."
        )
        raise AuditError(message, shown(folder))
    environment, pipe = _environment(is_submodule=is_submodule), subprocess.PIPE
    with subprocess.Popen(["git", "cat-file", "--batch"], cwd=folder, env=environment, stdin=pipe, stdout=pipe) as git:
        assert git.stdin is not None and git.stdout is not None
        for entry in filter(None, listing.split("\0")):
            details, name = entry.split("\t", 1)
            mode, kind, identifier, size = details.split()
            path, is_link = found.folder / inner / name, mode == "120000"
            if ".." in path.parts:
                continue
            if kind == "commit":
                if (folder / name / ".git").exists() and any(each.is_relative_to(path) for each in wanted):
                    yield from _entries(found, inner / name, identifier, wanted)
                continue
            is_known_kind = path.suffix.lower() in _MAY_MATTER or TABLE_FILE.search(path.name)
            if (
                is_link
                or (is_known_kind and int(size) <= LARGEST_SOURCE)
                or not wanted.isdisjoint((path, *path.parents))
            ):
                git.stdin.write(f"{identifier}\n".encode())
                git.stdin.flush()
                git.stdout.readline()
                yield path, git.stdout.read(int(size) + 1)[:-1], is_link


def _extract(found: Revision, wanted: set[Path]) -> None:
    links: dict[Path, str] = {}
    for path, content, is_link in _entries(found, Path(), found.commit, wanted):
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
