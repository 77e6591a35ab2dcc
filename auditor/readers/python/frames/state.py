"""A frame at one moment. A series is a frame of one column."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import field, replace
from functools import cached_property
from typing import Any, cast

from auditor.model.lineage import (
    ColumnState,
    Derived,
    Dummy,
    Filter,
    Lineage,
    Named,
    Raw,
    Unknown,
    Unreadable,
    ancestry,
    unread_step,
)
from auditor.model.only_computing import Replayed, doubt_on
from auditor.model.places import Site
from auditor.model.recipe import Step, blocked, step
from auditor.model.snapshot import Snapshot
from auditor.model.sources import DataSource
from auditor.names import did_you_mean
from auditor.records import record


class Fold:
    """One side of a cross-validation's split, whichever fold it is."""

    def __init__(self, *, covers_all: bool) -> None:
        self.covers_all = covers_all
        """Whether the folds together hold out every row on this side."""
        self.is_in_loop = False
        """Whether a loop goes through all the folds, as it does not where the script picks one."""


@record
class RowState:
    """Which rows a frame has, in which order and under which labels."""

    identity: object = field(default_factory=object)
    """Shared by frames that have the same rows in the same order."""
    filters: tuple[Filter, ...] = ()
    sort_keys: tuple[Lineage, ...] = ()
    index: Mapping[Hashable, ColumnState] = field(default_factory=dict)
    is_grouped: bool = False
    """Whether each row stands for a group, whose keys are in the index."""
    order: object = field(default_factory=object)
    """Equal in frames that no sort or shuffle has set apart."""
    labels: object = field(default_factory=object)
    """Shared by frames in which one label means one row."""
    fold: Fold | None = None

    @cached_property
    def unread(self) -> tuple[Filter, ...]:
        """The steps on the way that were not understood."""
        return tuple(each for each in self.filters if isinstance(each.test, Unknown))

    @property
    def unknown(self) -> Unknown | None:
        """The first of those."""
        return cast(Unknown, self.unread[0].test) if self.unread else None

    def passing(self, filters: Iterable[Filter]) -> "RowState":
        """The same rows, known to have passed these filters too."""
        return replace(self, filters=tuple(dict.fromkeys((*self.filters, *filters))))

    def beyond(self, other: "RowState") -> tuple[Filter, ...]:
        """The filters that these rows passed and the others did not."""
        return tuple(condition for condition in self.filters if condition not in other.filters)


@record
class FrameState:
    """Each column's lineage, for the verdict, and a recipe, for the values."""

    columns: Mapping[Hashable, ColumnState]
    recipe: Step
    rows: RowState = field(default_factory=RowState)
    origin: DataSource | None = None
    unlisted: Mapping[Hashable, Hashable] | None = None
    """While the origin's header has not been needed: its columns that were renamed, or dropped (None)."""
    unlisted_steps: "tuple[Callable[[Hashable, ColumnState], ColumnState], ...]" = ()
    """What has been done to all of those columns."""
    series: bool = False
    array: bool = False
    ragged: bool = False
    """Whether a listed column may stand for several, so that positions mean nothing."""
    hidden_by: Unknown | None = None
    """A step that was not understood, and may have added or removed any column."""
    earlier: "FrameState | None" = None
    positions: Step | None = None
    """Where these rows are in `earlier`, unless they are the same rows."""
    made_at: Site | None = None
    logic: "tuple[str, tuple[FrameState, ...]] | None" = None
    """For a mask, the operator that made it and that operator's operands."""
    joined: "tuple[tuple[FrameState, Step], ...]" = ()
    """Other frames that gave it columns in this step, each with the position there of each of these rows."""
    stacked: "tuple[FrameState, ...]" = ()
    """The frames that this step put one below the other."""

    @property
    def only(self) -> ColumnState:
        if len(self.columns) != 1 or self.unlisted is not None:
            raise Unreadable("has several columns where one is expected")
        return next(iter(self.columns.values()))

    @property
    def name(self) -> Hashable:
        """A series' name."""
        return next(iter(self.columns), None)

    def then(self, recipe: Step, **changes: Any) -> "FrameState":
        """A later state, which remembers this one."""
        usual: dict[str, Any] = {"earlier": self, "positions": None, "logic": None, "made_at": recipe.site}
        usual |= {"joined": (), "stacked": ()}
        return replace(self, recipe=recipe, **usual | changes)

    def invalidated(self, unknown: Unknown) -> "FrameState":
        """After a step that may have changed the rows or any column. The columns are still taken by name."""
        is_new = not any(each.test is unknown for each in self.rows.unread)
        if self.hidden_by and not is_new:
            return self
        rows = self.rows.passing([unread_step(unknown)] if is_new else [])
        return self.then(blocked(unknown.site, stand_in=self.recipe), rows=rows, hidden_by=self.hidden_by or unknown)

    def listed(self) -> "FrameState":
        """The same state with every column listed, in order."""
        if self.origin and self.origin.presumed_header:
            whole = self if self.unlisted is None else self._with_header
            return replace(whole, hidden_by=None) if whole.hidden_by else whole
        return self._listed_for_certain()

    def _listed_for_certain(self) -> "FrameState":
        if self.hidden_by:
            raise Unreadable("needs the list of columns, which an earlier step may have changed", root=self.hidden_by)
        if self.unlisted is None or self.origin is None:
            return self
        if self.origin.header is None:
            raise Unreadable(f"needs the list of columns of {self.origin.name}, which cannot be read")
        return self._with_header

    @cached_property
    def _with_header(self) -> "FrameState":
        assert self.unlisted is not None and self.origin
        columns = {}
        header, presumed = self.origin.header, self.origin.presumed_header
        for raw in presumed(self.origin) if header is None and presumed else header or ():
            if (name := self.unlisted.get(raw, raw)) is not None:
                columns[name] = self.columns.get(name) or self._loaded(cast(str, raw), self.origin)
        return replace(self, columns=columns | dict(self.columns), unlisted=None)

    def listed_if_possible(self) -> "FrameState":
        """The same state, with every column listed unless the header is out of reach."""
        try:
            return self._listed_for_certain()
        except Unreadable:
            return self

    @property
    def is_as_loaded(self) -> bool:
        """Whether no column has been made, changed, renamed or dropped."""
        return self.unlisted == {} and not (self.columns or self.unlisted_steps)

    def _loaded(self, name: str, origin: DataSource) -> ColumnState:
        trace = ColumnState(Raw(name, origin))
        for change in self.unlisted_steps:
            trace = change(name, trace)
        whole_set = self.dummy_set(name)
        if whole_set and whole_set != "*":
            return ColumnState(replace(self._one_of(whole_set, name), unless_declared=trace.lineage))
        return trace

    def _one_of(self, whole_set: str, name: Hashable) -> Dummy:
        lineage = self.columns[whole_set].lineage
        assert isinstance(lineage, Dummy)
        return Dummy(lineage.inner, str(name), levels=None, site=lineage.site)

    def has(self, name: Hashable) -> bool | None:
        """None when that cannot be told."""
        if self.hidden_by:
            return None
        if name in self.columns or self.unlisted is None or self.origin is None or name in self.unlisted:
            return name in self.columns
        return None if self.origin.header is None else name in self.origin.header

    def column_state(self, name: Hashable) -> ColumnState:
        if name in self.columns:
            return self.columns[name]
        if self.unlisted is not None and self.origin and isinstance(name, str) and name not in self.unlisted:
            self.origin.requested[name] = None
            return self._loaded(name, self.origin)
        if self.hidden_by:
            return ColumnState(Named(str(name), self.hidden_by))
        if whole_set := self.dummy_set(name):
            return ColumnState(self._one_of(whole_set, name))
        if self.origin and self.origin.presumed_header and isinstance(name, str):
            return ColumnState(Raw(name, self.origin))
        hint = did_you_mean(str(name), map(str, self.columns)).rstrip("?")
        raise Unreadable(f"asks for a column '{name}' that the frame does not have{'.' * bool(hint)}{hint}")

    def dummy_set(self, name: Hashable) -> str | None:
        """The entry such as `region_*` that stands for dummies whose levels are not known."""
        if not self.ragged:
            return None
        sets = (key for key, trace in self.columns.items() if isinstance(trace.lineage, Dummy) and isinstance(key, str))
        matches = (key for key in sets if key.endswith("*") and str(name).startswith(key[:-1]))
        return max(matches, key=len, default=None)

    def column(self, name: Hashable, site: Site) -> "FrameState":
        position = list(self.columns).index(name) if self.array else None
        recipe = step("column", self.recipe, name, position, site=site)
        return self.then(recipe, columns={name: self.column_state(name)}, unlisted=None, series=True, hidden_by=None)

    def select(self, names: Iterable[Hashable], site: Site) -> "FrameState":
        names = [_label(name) for name in names]
        keys = [list(self.columns).index(name) for name in names] if self.array else names
        recipe = step("columns", self.recipe, keys, site=site)
        columns = {name: self.column_state(name) for name in names}
        return self.then(recipe, columns=columns, unlisted=None, hidden_by=None)

    def without(self, names: Iterable[Hashable], recipe: Step) -> "FrameState":
        columns, gone = dict(self.columns), list(names)
        for name in gone:
            whole_set = None if name in columns else self.dummy_set(name)
            if whole_set and isinstance(dummies := columns[whole_set].lineage, Dummy):
                columns[whole_set] = ColumnState(replace(dummies, spare=dummies.spare - 1))
            columns.pop(name, None)
        unlisted = self.unlisted
        if unlisted is not None:
            renamed = {raw: None if name in gone else name for raw, name in unlisted.items()}
            unlisted = dict.fromkeys(gone) | renamed
        return self.then(recipe, columns=columns, unlisted=unlisted)

    def stored_as(self, name: Hashable, trace: ColumnState) -> ColumnState:
        """The trace of a column that is stored under `name`."""
        lineage, old = trace.lineage, self.columns.get(name)
        simulated = self.origin if self.origin and self.origin.simulated else None
        # In a simulation, a new column with noise of its own is a variable in its own right.
        if (
            simulated
            and isinstance(lineage, Derived)
            and (not lineage.has_sources or (not old and _has_own_noise(lineage)))
        ):
            raw = Raw(str(name), simulated)
            lineage.alias = lineage.alias or raw
            return trace._replace(lineage=raw)
        if not isinstance(name, str) or (
            old and not isinstance(old.lineage, Named) and not isinstance(lineage, Unknown)
        ):
            return trace
        return trace._replace(lineage=Named(name, lineage, self.origin))

    def with_columns(self, traces: Mapping[Hashable, ColumnState], recipe: Step) -> "FrameState":
        named = {name: self.stored_as(name, trace) for name, trace in traces.items()}
        return self.then(recipe, columns={**self.columns, **named})

    def with_each_column(self, change: Callable[[Hashable, ColumnState], ColumnState], recipe: Step) -> "FrameState":
        """After a step on every column, listed or not."""
        columns = {name: change(name, trace) for name, trace in self.columns.items()}
        return self.then(recipe, columns=columns, unlisted_steps=(*self.unlisted_steps, change))

    def renamed(self, new_names: Mapping[Hashable, Hashable], recipe: Step) -> "FrameState":
        """`new_names` may name columns that the frame lacks, as pandas allows."""
        moves = {old: _label(new) for old, new in new_names.items() if old != new and self.has(old) is not False}
        traces = {**self.columns, **{old: self.column_state(old) for old in moves}}
        columns = {}
        for old, trace in traces.items():
            new = moves.get(old, old)
            if new in columns and old not in self.columns and self.has(old) is None and new in moves.values():
                # Of several spellings that are given one name, a table has one.
                continue
            if new in columns:
                raise Unreadable(f"gives two columns the name '{new}'")
            is_new_name = old in moves and isinstance(new, str)
            columns[new] = trace._replace(lineage=Named(str(new), trace.lineage, self.origin)) if is_new_name else trace
        unlisted = self.unlisted
        if unlisted is not None:
            unlisted = moves | {raw: moves.get(name, name) for raw, name in unlisted.items()}
        return self.then(recipe, columns=columns, unlisted=unlisted)

    def places_in(self, earlier: "FrameState") -> Step:
        """Each row's position in a state that this one came from."""
        recipe = step("row_numbers", earlier.recipe)
        for kept in next(positions for state, positions in self.history() if state is earlier):
            recipe = step("take", recipe, kept)
        return recipe

    def history(self) -> "Iterable[tuple[FrameState, list[Step]]]":
        """This state and each before it, with the positions that lead from that one's rows to these."""
        state: FrameState | None = self
        positions: list[Step] = []
        while state:
            yield state, positions
            if state.positions:
                positions = [state.positions, *positions]
            state = state.earlier

    def snapshots(self, may_load: bool) -> Iterator[Snapshot]:
        """The history, in the terms that the judge knows."""
        replayed = [each for each in self.rows.filters if isinstance(doubt_on(each), Replayed)]
        for state, positions in self.history():
            table = replace(state._snapshot(may_load), positions=tuple(positions))
            # How the rows came out of a step that was only replayed is not known, so no earlier table has them.
            yield table if all(each in state.rows.filters for each in replayed) else replace(table, columns=None)

    def _snapshot(self, may_load: bool) -> Snapshot:
        joined = tuple((other.snapshots, positions) for other, positions in self.joined)
        stacked = tuple(part.snapshots for part in self.stacked)
        origin, state = self.origin, self
        is_unread = not all(isinstance(each.test, Replayed) for each in self.rows.unread)
        if self.series or self.array or self.ragged or is_unread or self.hidden_by:
            return Snapshot(self.recipe, origin, None, False, (), joined, stacked)
        if self.unlisted is not None and origin and (may_load or origin.separator) and origin.header is not None:
            state = self.listed()
        return Snapshot(self.recipe, origin, state.columns, state.unlisted is None or not origin, (), joined, stacked)


def _has_own_noise(lineage: Lineage) -> bool:
    """Whether random draws went into it that are no column yet."""
    return any(isinstance(each, Derived) and each.is_drawn and not each.alias for each in ancestry(lineage))


def _label(name: object) -> Hashable:
    if not isinstance(name, str | int | float | None):
        raise Unreadable("has a column name that is neither text nor a number")
    return name


def starting_frame(origin: DataSource) -> FrameState:
    """A table as it is loaded, whose columns are taken by name."""
    return FrameState({}, origin.recipe, origin=origin, unlisted={})
