"""What the names in a matching loop hold, for all its turns at once."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from auditor.model.lineage import Unreadable
from auditor.readers.python.frames.frame import Frame
from auditor.readers.python.frames.state import FrameState
from auditor.readers.python.interpreter.values import Value
from auditor.records import record


def refusal() -> Unreadable:
    """What to raise for any step that is not known to mean the same on whole columns."""
    return Unreadable("does more than match rows")


@record
class Each:
    """One value or one row in each turn, as an array or a table with a row for each turn."""

    state: FrameState
    counts: FrameState | None = None
    """The rows whose positions these are, in order."""


@record
class Few:
    """A sequence of the nearest few, of which only the first is known."""

    first: Value
    count: int = 1
    """0 for all the candidates, nearest first."""


@record
class Distance:
    """How far each candidate is from the turn's own row."""

    pool: "Pool"
    own: FrameState
    form: str = "signed"
    """Or `absolute`, or `squared`."""
    is_by_column: bool = False
    """Whether several columns have yet to be added up."""


@record
class Caliper:
    """Which candidates are near enough."""

    distance: Distance
    width: Value


@record
class Pool:
    """The candidates for a match."""

    state: FrameState
    thinning: object = None
    """Set if some are left out in some turns. Pools that share it have the same rows in the same positions."""
    is_used_up: bool = False
    """Whether a candidate is matched once at most."""
    caliper: Caliper | None = None
    distances: Mapping[Hashable, Distance] = field(default_factory=dict)
    """The columns that the turn has added."""


@record
class Place:
    """The match's position in a thinned pool, which means nothing anywhere else."""

    pool: Pool
    positions: FrameState


@record
class Indexed:
    """`.loc`, `.iloc`, `.index`, the `size`, the `order` or the `least` of something that differs by turn."""

    owner: Value
    kind: str


@record
class Assumed:
    """A test of whether candidates are left, or unused. They are taken to be."""

    holds: bool


@record
class Taken:
    """A list or set that the loop fills, and so may use to tell which candidates are gone."""

    container: Value


@record
class Unused:
    """The mask of the candidates that earlier turns have not taken, or of those that they have."""

    holds: bool


@dataclass(eq=False, repr=False)
class Collected(Frame):
    """The list that a matching loop has filled."""

    entry: Value = None
    """What each turn put in."""
    entry_of: FrameState | None = None
    """The state that `entry` describes, which a change in place leaves behind."""


@record
class Matches:
    """The dict that a matching loop has filled, as its `keys`, `values` and `items`."""

    views: Mapping[str, Value]


BY_TURN = (Each, Few, Distance, Caliper, Pool, Place, Indexed, Assumed, Taken, Unused)
