"""What one reading of a model file can see and has found: files, tables and fits."""

import os
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from auditor.data.table import Table
from auditor.data.view import ReplayView
from auditor.errors import AuditError
from auditor.files import is_project_root, repository_of, shown
from auditor.model.lineage import Unknown
from auditor.model.places import Site
from auditor.model.recipe import Step
from auditor.model.sources import DataSource
from auditor.model.spec import ModelSpec, Usage
from auditor.readers.python.pandas_version import PandasVersion

if TYPE_CHECKING:
    from auditor.data.namesakes import Namesakes

Listings = dict[Path, "Namesakes"]
"""The project's tables, by the folder of a script. The files of one audit share them, so they are listed once."""


@dataclass(eq=False, repr=False)
class ReadContext:
    """The world outside the script, and what reading has found in it so far."""

    folders: list[Path]
    """Where a relative path may start: the file could be run from its own folder or from this one."""
    data: Table | None = None
    stands_in_for: int = 0
    """Which of the file's tables `data` replaces, in the order of loading."""
    fits: list[ModelSpec] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    view: ReplayView = field(default_factory=ReplayView)
    origins: list[DataSource] = field(default_factory=list)
    written: dict[Path, object] = field(default_factory=dict)
    """Files that the script writes, with the frame that it puts there."""
    settings: list[Path] = field(default_factory=list)
    working_folder: Path | None = None
    """Set once a relative path is found from the current folder only."""
    missing_files: int = 0
    unknown: Unknown | None = None
    """Something, such as `exec`, after which no fit can be trusted."""
    random_state: dict[str, Step | None] = field(default_factory=lambda: {"last": None})
    """The latest use of numpy's global generator, or None when its state is not known."""
    library_options: dict[str, object] = field(default_factory=lambda: {"transform_output": None})
    """What the script has set for a whole library, where that changes what its calls give."""
    replaced: dict[str, object] = field(default_factory=dict)
    """The script's own functions that it has put in the place of a plotting or logging library's."""
    decides_from_data: bool = True
    """Whether a condition on the data is worth loading a table for."""
    pandas: PandasVersion = field(default_factory=PandasVersion)
    asked_for_folder: bool = False
    """Whether the script has made a path absolute, which then leads from the first of the `folders`."""
    listings: Listings = field(default_factory=dict)
    presumed_header: Callable[[DataSource], Sequence[Hashable]] | None = None
    """Set in a reading that presumes what it cannot tell, and handed on to each table."""

    def __post_init__(self) -> None:
        # The script can change `folders`, and must not move the project by that.
        self._first_folders = list(self.folders)

    @property
    def is_given_next(self) -> bool:
        """Whether the user's table stands in for the next one that is loaded."""
        return self.data is not None and len(self.origins) == self.stands_in_for

    def origin(self, name: str, recipe: Step, site: Site, **details: Any) -> DataSource:
        """A new starting point for columns, or the user's table where that stands in for it."""
        origin = DataSource(self.view, name, recipe, site, **details)
        if self.data is not None and self.is_given_next and not _is_own_text_file(self.data, origin):
            origin = DataSource(self.view, self.data.name, recipe, site, path=self.data.path)
            origin.recipe = Step("table", (self.data, origin), site=site)
        origin.presumed_header = self.presumed_header
        self.origins.append(origin)
        return origin

    def candidates(self, name: str | PurePath) -> list[Path]:
        """Each place where a path in the script might lead."""
        # A script from Windows separates folders with backslashes.
        name = os.path.expanduser(str(name).replace("\\", "/"))
        if self.asked_for_folder and os.path.isabs(name) and len(self.folders) > 1:
            name = os.path.relpath(name, self.folders[0])
        paths = (os.path.normpath(folder / name) for folder in self.folders)
        return [Path(path) for path in dict.fromkeys(paths)]

    def absolute(self, path: PurePath) -> Path:
        """As `os.path.abspath`."""
        self.asked_for_folder |= not path.is_absolute()
        return Path(os.path.normpath(self.folders[0] / os.path.expanduser(path)))

    def locate(self, name: str | Path) -> Path:
        """The file that a script means. Raises when there is none, or two that differ."""
        found = [path for path in self.candidates(name) if os.path.exists(path)]
        if not found:
            self.missing_files += 1
            raise AuditError(f"{shown(self.candidates(name)[0])} does not exist")
        if not found[0].samefile(found[-1]):
            raise AuditError(f"{name} could be {shown(found[0])} or {shown(found[-1])}")
        if found[0] != self.candidates(name)[0]:
            self.working_folder = self.working_folder or Path.cwd()
        return found[0]

    @cached_property
    def _project(self) -> list[Path]:
        folder = self._first_folders[0].resolve()
        return [*(folder.resolve() for folder in self._first_folders), repository_of(folder) or folder.parent]

    @property
    def namesakes(self) -> "Namesakes":
        """The project's tables: those of the repository, or else those around the script."""
        from auditor.data.namesakes import Namesakes

        if (folder := self._first_folders[0]) in self.listings:
            return self.listings[folder]
        own, *others = self._project
        roots = (root for root in others if own.is_relative_to(root) and is_project_root(root))
        root = repository_of(own) or next(roots, own)
        known = (each for each in self.listings.values() if each.root == root)
        return self.listings.setdefault(folder, next(known, Namesakes(root)))

    def is_in_project(self, path: Path) -> bool:
        """Whether a file's text may reach a message. A stranger's script must not print our secrets."""
        real = path.resolve()
        inside = (real.relative_to(root) for root in self._project if root.parents and real.is_relative_to(root))
        return any(not any(part.startswith(".") for part in relative.parts) for relative in inside)


def _is_own_text_file(data: Table, origin: DataSource) -> bool:
    """Whether the given table is the file that the script parses, whose gaps and types are then the script's to say."""
    is_parsed = origin.recipe.operation in ("pandas.read_csv", "pandas.read_table")
    return bool(is_parsed and data.path and origin.path and data.path.resolve() == origin.path.resolve())
