"""The data behind one script. pandas is imported only when a question needs it."""

import csv
from collections.abc import Hashable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.data.sources import chunks_of, table_of
from auditor.errors import CannotFit
from auditor.model.recipe import Step
from auditor.model.sources import DataSource

if TYPE_CHECKING:
    from auditor.data.replay import Replay


class ReplayView:
    """A `DataView` that answers by replaying recipes."""

    @cached_property
    def replay(self) -> "Replay":
        from auditor.data.replay import Replay

        return Replay()

    def peek(self, recipe: Step) -> Any:
        """The real value, or None when it cannot be replayed."""
        if _is_blocked(recipe):
            return None
        try:
            return self.replay.value(recipe)
        except CannotFit:
            return None

    def header(self, source: DataSource) -> Sequence[Hashable] | None:
        if source.path and source.separator and (names := _first_line(source.path, source.separator)):
            return names
        if table := table_of(source):
            return table.header(source.requested)
        if chunks := chunks_of(source):
            return chunks.stored_names
        frame = self.peek(source.recipe)
        return None if frame is None else list(frame.columns)

    def is_large(self, source: DataSource) -> bool:
        return bool((chunks := chunks_of(source)) and chunks.is_large)

    def shows(self, evidence: Step, source: DataSource) -> bool | None:
        if self.is_large(source):
            from auditor.data.streaming import stream_for

            if stream := stream_for([evidence], source):
                return stream.is_true_of_some_row(evidence)
        answer = self.peek(evidence)
        return None if answer is None else bool(answer)


def _first_line(path: Path, separator: str) -> list[str] | None:
    """The header, unless it has anything that pandas would rename or refuse."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            names = next(csv.reader([file.readline(1_000_000)], delimiter=separator, strict=True))
    except (OSError, UnicodeError, csv.Error):
        return None
    return names if all(names) and len(set(names)) == len(names) else None


def _is_blocked(recipe: Step) -> bool:
    """A quick look down the first arguments, which spares importing pandas for a table that is absent."""
    while recipe.args and isinstance(recipe.args[0], Step):
        recipe = recipe.args[0]
    return recipe.operation in ("blocked", "absent")
