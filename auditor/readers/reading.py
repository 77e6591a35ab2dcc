"""What a reader of any language returns for one script."""

from collections.abc import Callable, Mapping
from dataclasses import field
from functools import cached_property
from pathlib import Path

from auditor.data.view import ReplayView
from auditor.errors import AuditError
from auditor.model.comments import Comment
from auditor.model.lineage import Unknown
from auditor.model.places import Site, Source
from auditor.model.sources import DataSource
from auditor.model.spec import ModelSpec, Usage
from auditor.records import record


@record
class Reading:
    """The fits, tables and comments of one script."""

    source: Source
    models: tuple[ModelSpec, ...]
    data: ReplayView = field(default_factory=ReplayView)
    origins: tuple[DataSource, ...] = ()
    usage: Usage = field(default_factory=Usage)
    turns: Mapping[object, tuple[str, ...]] = field(default_factory=dict)
    """By a fit's identity, the turn of each loop that it is made in, outermost first, such as `region='north'`."""
    modules: tuple[Source, ...] = ()
    """The script, and those beside it that it imports."""
    comments: tuple[Comment, ...] = ()
    settings: tuple[Path, ...] = ()
    working_folder: Path | None = None
    """Where the script must be run from, if not from its own folder."""
    assumes: str | None = None
    """The release of a library that it was read for, where the script's own is not known and could matter."""
    assumed_at: Site | None = None
    is_as_run: bool = False
    """Whether a notebook's cells were read in the order of their execution counts, and not from the top."""
    is_of_caller: bool = False
    """Whether it is read only for the fits that it has another file make."""
    alternatives: "tuple[Reading, ...]" = ()
    """The readings for the other releases, and for the other order of a notebook's cells."""
    read_by_table: "Callable[[], Reading] | None" = None

    @cached_property
    def by_table(self) -> "Reading | None":
        """The script as it is read with its table's own values. That gives exact numbers, and can give no verdict."""
        return self.read_by_table() if self.read_by_table and self.has_table else None

    @property
    def has_table(self) -> bool:
        """Whether any of its tables is at hand, and small enough to be held whole."""
        at_hand = [origin for origin in self.origins if origin.path or origin.recipe.operation == "table"]
        return bool(at_hand) and not any(map(self.data.is_large, at_hand))

    @property
    def files(self) -> list[Path]:
        """Every file that was read."""
        tables = (origin.path for origin in self.origins)
        return list(filter(None, (*(module.path for module in self.modules), *tables, *self.settings)))

    @property
    def has_data(self) -> bool:
        """False for a bare formula or list of features, with no table given."""
        return not self.origins or any(
            origin.site.source.path or origin.recipe.operation != "absent" for origin in self.origins
        )


def unread(path: Path, error: AuditError) -> Reading:
    """One file among many that cannot be read: it is reported, and does not hide the others."""
    source = Source(Path(error.file or path), "", [error.line or 1])
    unknown = Unknown(error.message.rstrip("."), Site(source))
    return Reading(source, (ModelSpec(Site(source), "an estimator", unknown=unknown),))
