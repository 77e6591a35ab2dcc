"""What a column was made from, and why rows were left out. The judge reads these against the DAG."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple, Protocol

from auditor.model.places import Site
from auditor.model.recipe import Step, step
from auditor.model.sources import DataSource
from auditor.records import record


class Lineage:
    """How a column came to be."""

    @property
    def parts(self) -> "tuple[Lineage, ...]":
        """The lineages that this one is made of."""
        return ()


@record
class Unknown(Lineage):
    """A value, or a column's past, that reading cannot tell."""

    reason: str
    site: Site
    may_be: tuple[object, ...] = ()
    """Values that it might be, and that a change to it would therefore change."""
    root: "Unknown | None" = None
    """An earlier step that was not understood, without which this one would have been."""
    is_about_data: bool = False
    """Set for a condition that only the table could settle."""

    def passed_on(self) -> "Unknown":
        """What is left of it in a value that is made from it. A subclass knows more of itself than of that."""
        return self if type(self) is Unknown else Unknown(self.reason, self.site, self.may_be, self.root)


@record
class Presumption(Unknown):
    """The doubt on a fit whose terms could not be told, and are only the likeliest."""

    is_of_all_terms: bool = False
    """False where some terms are known for certain, and the doubt is about the rest."""
    has_outcome: bool = False
    """Whether its outcome could be told."""


@record
class Raw(Lineage):
    """A column as it was loaded."""

    name: str
    origin: DataSource


@record
class Named(Lineage):
    """A column that the file gave a name which its frame had not shown."""

    name: str
    inner: Lineage
    may_overwrite: DataSource | None = None
    """The table whose header, once read, might show the name after all."""
    likely: Lineage | None = None
    """Where `inner` is not known, what it is made of if every branch means what it seems to."""
    is_melted: bool = False
    """Set if each row has the value of just one of its sources, which were the columns of a wide table."""
    label_at: Site | None = None
    """Set if it says which part of a table a row is from, to where the parts were put together."""

    @property
    def parts(self) -> tuple[Lineage, ...]:
        return (self.inner, *filter(None, [self.likely]))


class Kind(Enum):
    """How much of its input a derived column keeps."""

    ONE_TO_ONE = auto()
    """All of it, whatever its values."""
    CHECK = auto()
    """All, some or none: only the data can show."""
    COARSE = auto()
    """Some, as bins do. It still counts in full where the data shows that no two values were merged."""
    SHIFTED = auto()
    """None for sure: each row has values of other rows."""
    THRESHOLD = auto()
    """Coarse, down to a yes or a no."""
    EQUALS = auto()
    DIFFERS = auto()
    """Coarse tests against one value. As filters, they can hold a column fixed."""
    MATCH = auto()
    """The position of the nearest other row, or the distance to it."""
    FILLED = auto()
    """The first input, with its gaps filled from the others."""
    DROPPABLE = auto()
    """An input that a selector, a projection or a penalty is free to discard."""


@dataclass(eq=False, repr=False)
class Derived(Lineage):
    """A column that one step made from others."""

    kind: Kind
    inputs: tuple[Lineage, ...] = ()
    site: Site | None = None
    """The code that made it."""
    keeps_unit: bool = False
    """Set for a change of type, after which a value still means what it did."""
    unknown: Unknown | None = None
    """Set if the step was not understood, beyond having no other inputs than these."""
    alias: Raw | None = None
    """Set once a simulated array becomes a column of a frame."""
    is_product: bool = False
    """Set if it multiplies its inputs, as an interaction does."""
    divides: bool = False
    """Set if that product is with the inverse of an input."""
    shift: Step | None = None
    """Set if each row has the first input's value of another row, to the call that moves them."""
    within: tuple[Lineage, ...] = ()
    """The keys of the groups that such a shift stays within."""
    is_lag: bool = False
    """Set if that is an earlier row."""
    is_drawn: bool = False
    """Set if it draws its values at random."""
    imputes_if: Step | None = None
    """Set if it fills gaps with a statistic. It replays as whether there are any."""
    has_sources: bool = field(init=False)

    def __post_init__(self) -> None:
        self.has_sources = any(map(has_sources, self.inputs))

    @property
    def parts(self) -> tuple[Lineage, ...]:
        return (self.alias,) if self.alias else self.inputs


@record
class Dummy(Lineage):
    """The indicator of one level, or the whole set when the levels are not known."""

    inner: Lineage
    level: str | None
    levels: int | None
    """How many levels `inner` has, where that is known."""
    spare: int = 0
    """For a whole set, how many more of its columns could go without a loss."""
    site: Site | None = None
    """The code that made it, where the levels are not known."""
    unless_declared: Lineage | None = None
    """With no header to tell, the table's own column of the same name, which it is if the DAG declares that."""

    @property
    def parts(self) -> tuple[Lineage, ...]:
        return (self.inner, *filter(None, [self.unless_declared]))


def ancestry(lineage: Lineage) -> Iterator[Lineage]:
    """A lineage and all that went into it, each once."""
    pending, seen = [lineage], {lineage}
    while pending:
        yield (current := pending.pop())
        pending += [part for part in dict.fromkeys(current.parts) if part not in seen]
        seen.update(current.parts)


def has_sources(lineage: Lineage) -> bool:
    """False for constants and random draws, which owe nothing to any table."""
    return not isinstance(lineage, Derived) or lineage.has_sources


def coarse(inputs: Iterable[Lineage]) -> Derived:
    """A column that does the harm of these inputs, and need not keep any."""
    return Derived(Kind.COARSE, tuple(inputs))


@record
class Filter:
    """One condition that the fitted rows meet, or any other step that loses, repeats or collapses rows."""

    test: Lineage
    """What stands behind it."""
    text: str
    site: Site
    holds: bool = True
    """False when the rows are those that fail `test`."""
    explicit: bool = True
    """False unless the script spells the condition out, as it does not for a sort order, gaps or a merge."""
    bypass: Mapping[Step, Step] = field(default_factory=dict)
    """Replacements that replay the frame without this filter."""
    evidence: Step | None = None
    """Replays as whether the step changes any row. If it does not, it is no filter."""
    presumed: bool = True
    """Whether it counts where the data cannot say."""
    unknown: Unknown | None = None
    """Set for a step that was not understood, and may or may not drop rows by the sources of `test`."""
    incidental: bool = False
    """Set for the rows that go on the way, in a `dropna` or a merge. These put nothing into any column's values."""
    keys: tuple[Lineage, ...] = ()
    """The columns that it matches rows by. Those that the DAG declares stand behind it too."""
    applies_to: tuple[Lineage, ...] = ()
    """Where given, the columns of the table that it acts on. That is a mere lookup unless it holds the outcome."""
    unless_fitted: tuple[Lineage, ...] = ()
    """Columns that the lost rows lack. A fit that uses one would drop those rows itself, whatever `test` is."""
    counts: tuple[Lineage, ...] | None = None
    """For an aggregation, the columns that count each cell's rows. As weights, they undo it."""
    table: "Callable[[bool], Iterable[Table]] | None" = None
    """Gives the table that `evidence` is about. Evidence then passes over rows with gaps in any further arguments."""
    fix: str | None = None
    """What to do if it biases the effect, where that is not simply to drop it."""


class ColumnState(NamedTuple):
    lineage: Lineage
    missing_when: tuple[Filter, ...] = ()
    """The conditions under which the file left this column's values in place. Dropping its gaps applies them."""


class Table(Protocol):
    """A frame's columns by name, and the recipe for its values."""

    @property
    def recipe(self) -> Step: ...

    @property
    def columns(self) -> Mapping[Hashable, ColumnState] | None: ...


def filled(column: ColumnState, *filling: ColumnState) -> ColumnState:
    """The column with its gaps filled. Values that the script had turned into gaps may all have become one."""
    lineage, gaps = column.lineage, deliberate(column.missing_when)
    if gaps:
        lineage = Derived(Kind.CHECK, (lineage,), gaps[0].site, keeps_unit=True)
    # Where a column's own values made its gaps, as in a lookup, they are no further source.
    conditions = (gap for gap in gaps if not _is_by_own_values(gap, column.lineage))
    sources = (*(part.lineage for part in filling), *(gap.test for gap in (*conditions, *_unread(filling))))
    return ColumnState(Derived(Kind.FILLED, (lineage, *sources)))


def _is_by_own_values(gap: Filter, column: Lineage) -> bool:
    def loaded(lineage: Lineage) -> set[tuple[str, DataSource]]:
        return {(each.name, each.origin) for each in ancestry(lineage) if isinstance(each, Raw)}

    is_of_values = gap.evidence is not None and gap.evidence.operation in ("makes_gaps", "blanks_numbers")
    return is_of_values and loaded(gap.test) <= loaded(column)


def deliberate(filters: Iterable[Filter]) -> tuple[Filter, ...]:
    """Those that are not incidental."""
    return tuple(each for each in filters if not each.incidental)


def imputed(column: ColumnState, before: Step, site: Site) -> ColumnState:
    """A filled column, marked as filled with a statistic. `before` gives its values with the gaps."""
    lineage = Derived(Kind.FILLED, (column.lineage,), site, imputes_if=step("has_gaps", before))
    return column._replace(lineage=lineage)


def _unread(columns: Iterable[ColumnState]) -> list[Filter]:
    return [gap for column in columns for gap in column.missing_when if isinstance(gap.test, Unknown)]


def unread_step(unknown: Unknown) -> Filter:
    """A step that was not understood may have dropped rows, or left gaps, on any condition."""
    return Filter(unknown, unknown.site.brief, unknown.site, explicit=False)


class Unreadable(Exception):
    """A reader turns this into an Unknown at the expression that it is reading."""

    def __init__(self, cause: str | Unknown, root: Unknown | None = None) -> None:
        self.cause, self.root = cause.passed_on() if isinstance(cause, Unknown) else cause, root
