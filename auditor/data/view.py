"""The data behind one script. pandas is imported only when a question needs it."""

import csv
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.data import preview
from auditor.data.sources import chunks_of, table_of
from auditor.errors import AuditError, CannotFit
from auditor.model.recipe import Step, step
from auditor.model.sources import Cell, DataSource

if TYPE_CHECKING:
    from auditor.data.replay import Replay

_FEWEST_SAMPLED = 500


class ReplayView:
    """A `DataView` that answers by replaying recipes."""

    @cached_property
    def replay(self) -> "Replay":
        from auditor.data.replay import Replay

        return Replay()

    @cached_property
    def approximate(self) -> "Replay":
        from auditor.data.replay import ApproximateReplay

        return ApproximateReplay()

    @cached_property
    def _by_stand_ins(self) -> "Replay":
        from auditor.data.replay import ApproximateReplay

        return ApproximateReplay(keeps_all_rows=False)

    def peek(self, recipe: Step) -> Any:
        """The real value, or None when it cannot be replayed."""
        return None if _is_blocked(recipe) else _value(self.replay, recipe)

    def fact(self, test: Step) -> bool | None:
        """The answer to a question about whole tables, or None when it cannot be replayed."""
        return None if _is_blocked(test) else _answer(self.replay, test)

    def header(self, source: DataSource) -> Sequence[Hashable] | None:
        if source.path and source.separator and (names := _first_line(source.path, source.separator)):
            return names
        if table := table_of(source):
            return table.header(source.requested)
        if chunks := chunks_of(source):
            return chunks.stored_names
        frame = self.peek(source.recipe)
        # A reader of chunks, or of all sheets, gives no frame.
        return list(frame.columns) if hasattr(frame, "columns") else None

    def by_stand_ins(self, recipe: Step) -> Any:
        """The value on the right rows, perhaps without some columns, or None."""
        return _value(self._by_stand_ins, recipe)

    def roughly(self, recipe: Step) -> Any:
        """The value as an `ApproximateReplay` gives it, or None."""
        with suppress(CannotFit):
            return self.approximate.value(recipe)
        return None

    def levels(self, column: Step, source: DataSource) -> Sequence[object] | None:
        values = None if source.header is None or self.is_large(source) else self.roughly(column)
        return None if values is None else sorted(values.dropna().unique().tolist(), key=str)

    def is_large(self, source: DataSource) -> bool:
        return bool((chunks := chunks_of(source)) and chunks.is_large)

    def shows(self, evidence: Step, source: DataSource) -> bool | None:
        if self.is_large(source):
            from auditor.data.streaming import stream_for

            if stream := stream_for([evidence], source):
                return stream.are_true_of_some_row([evidence])[0]
        return self.fact(evidence)

    def shows_each(self, tests: Sequence[Step], source: DataSource, *, on_more_rows: bool) -> Sequence[bool | None]:
        if self.is_large(source):
            from auditor.data.streaming import stream_for

            if stream := stream_for(tests, source):
                return stream.are_true_of_some_row(tests)
        answers = [self.shows(test, source) for test in tests]
        if None not in answers or source.header is None:
            return answers
        replay = self.approximate if on_more_rows else self._by_stand_ins
        return [_answer(replay, test) if known is None else known for test, known in zip(tests, answers, strict=True)]

    def preview(self, source: DataSource, names: Collection[str]) -> Mapping[str, Sequence[Cell]]:
        known = self._previews.setdefault(source, {})
        if not known.keys() >= set(names):
            # Every column is read again, so that all are of the same rows.
            wanted = [*known, *(name for name in names if name not in known)]
            known |= dict.fromkeys(wanted, ()) | dict(self._preview(source, wanted))
        return known

    @cached_property
    def _previews(self) -> dict[DataSource, dict[str, Sequence[Cell]]]:
        return {}

    def _preview(self, source: DataSource, names: Collection[str]) -> Mapping[str, Sequence[Cell]]:
        is_given = table_of(source) is not None
        if _is_blocked(source.recipe) and not source.recipe.stand_in:
            return {}
        separator = "," if is_given and source.path and source.path.suffix == ".csv" else source.separator
        header = _first_line(source.path, separator) if source.path and separator else None
        if source.path and separator and header and (not is_given or set(header).issuperset(names)):
            return preview.of_text_file(source.path, separator, header, [name for name in names if name in header])
        try:
            chunks = chunks_of(source)
            frame = chunks.spread(names, preview.rows_wanted(len(names)), preview.RUNS) if chunks else None
            frame = self.roughly(source.recipe) if frame is None else frame
        except AuditError:
            return {}
        if not hasattr(frame, "columns") or not frame.columns.is_unique:
            return {}
        present = [name for name in names if name in frame.columns]
        return dict(zip(present, preview.of_frame(frame[present]), strict=True))

    def preview_of(self, recipes: Sequence[Step]) -> Sequence[Sequence[Cell]] | None:
        for replay in (self.replay, self.approximate):
            with suppress(CannotFit):
                _, columns = replay.value(step("with_source", step("row_numbers", recipes[0]), list(recipes)))
                return preview.of_frame(columns)
        return None

    def retains(
        self, source: Step, fitted: Sequence[Step], origin: DataSource, *, linear: bool, exactly: bool
    ) -> bool | None:
        from auditor.data.retention import retains

        for replay, fewest_rows in self._replays_for([source, *fitted], origin):
            try:
                values, columns = replay.value(step("with_source", source, list(fitted)))
            except CannotFit:
                continue
            if len(values) >= fewest_rows:
                return retains(values, columns, linear=linear, exactly=exactly)
        return None

    def _replays_for(self, recipes: list[Step], origin: DataSource) -> Iterator[tuple["Replay", int]]:
        """Ways to the values, cheapest first, each with the fewest rows on which it may decide."""
        if self.is_large(origin):
            from auditor.data.replay import ApproximateReplay
            from auditor.data.streaming import random_rows

            yield ApproximateReplay({origin.recipe: step("value", random_rows(recipes, origin))}), _FEWEST_SAMPLED
        yield self.replay, 0
        yield self.approximate, 0


def _value(replay: "Replay", recipe: Step) -> Any:
    try:
        return replay.value(recipe)
    except CannotFit:
        return None


def _answer(replay: "Replay", test: Step) -> bool | None:
    answer = _value(replay, test)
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
