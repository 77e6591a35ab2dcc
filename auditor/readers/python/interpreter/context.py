"""What one reading of a model file can see and has found: files, tables and fits."""

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.errors import AuditError, CannotFit
from auditor.files import repository_of
from auditor.model.lineage import Unknown
from auditor.model.places import Site
from auditor.model.recipe import Step
from auditor.model.sources import DataSource
from auditor.readers.python.fit import Fit
from auditor.readers.python.frames.state import FrameState

if TYPE_CHECKING:
    from auditor.data.replay import Replay
    from auditor.data.table import Table


@dataclass(eq=False)
class ReadContext:
    folders: list[Path]
    """Where a relative path may start: the file could be run from its own folder or from this one."""
    data: "Table | None" = None
    stands_in_for: int = 0
    """Which of the file's tables `data` replaces, in the order of loading."""
    fits: list[Fit] = field(default_factory=list)
    origins: list[DataSource] = field(default_factory=list)
    written: dict[Path, FrameState | None] = field(default_factory=dict)
    """Files that the script writes, with the frame that it puts there."""
    settings: list[Path] = field(default_factory=list)
    working_folder: Path | None = None
    """Set once a relative path is found from the current folder only."""
    missing_files: int = 0
    unknown: Unknown | None = None
    """Something, such as `exec`, after which no fit can be trusted."""
    random_state: dict[str, Step | None] = field(default_factory=lambda: {"last": None})
    """The latest use of numpy's global generator, or None when its state is not known."""

    @cached_property
    def replay(self) -> "Replay":
        from auditor.data.replay import Replay

        return Replay()

    @property
    def has_data(self) -> bool:
        """False for a bare formula or list of features, with no table given."""
        return not self.origins or any(
            origin.site.source.path or origin.recipe.operation != "absent" for origin in self.origins
        )

    def peek(self, recipe: Step) -> Any:
        """The real value, or None when it cannot be replayed."""
        if _is_blocked(recipe):
            return None
        try:
            return self.replay.value(recipe)
        except CannotFit:
            return None

    def origin(self, name: str, recipe: Step, site: Site, **details: Any) -> DataSource:
        origin = DataSource(self, name, recipe, site, **details)
        if self.data is not None and len(self.origins) == self.stands_in_for:
            origin = DataSource(self, self.data.name, recipe, site, path=self.data.path)
            origin.recipe = Step("table", (self.data, origin), site=site)
        self.origins.append(origin)
        return origin

    def candidates(self, name: str | Path) -> list[Path]:
        paths = (os.path.normpath(folder / os.path.expanduser(name)) for folder in self.folders)
        return [Path(path) for path in dict.fromkeys(paths)]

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
        folder = self.folders[0].resolve()
        return [*(folder.resolve() for folder in self.folders), repository_of(folder) or folder.parent]

    def is_in_project(self, path: Path) -> bool:
        """Whether a file's text may reach a message. A stranger's script must not print our secrets."""
        real = path.resolve()
        inside = (real.relative_to(root) for root in self._project if root.parents and real.is_relative_to(root))
        return any(not any(part.startswith(".") for part in relative.parts) for relative in inside)


def shown(path: Path) -> str:
    """The shorter of a path's relative and absolute spellings."""
    try:
        return min(os.path.relpath(path), str(path), key=len)
    except ValueError:
        return str(path)


def _is_blocked(recipe: Step) -> bool:
    """A quick look down the first arguments, which spares importing pandas for a table that is absent."""
    while recipe.args and isinstance(recipe.args[0], Step):
        recipe = recipe.args[0]
    return recipe.operation in ("blocked", "absent")
