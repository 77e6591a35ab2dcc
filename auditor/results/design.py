"""What the data say of a study's design."""

from dataclasses import dataclass, field

from auditor.results.common import NOT_IN_JSON


@dataclass(frozen=True)
class DesignCheck:
    """One look at the data. It can warn, and never changes a verdict."""

    name: str
    passed: bool | None
    """None if it was not tested, or only describes the data."""
    message: str
    p: float | None = None


@dataclass(frozen=True)
class Alternative:
    """The estimate to go by, where the data show that the design distorts the script's own."""

    title: str
    estimate: float
    se: float
    ci: tuple[float, float]


@dataclass(frozen=True)
class Point:
    x: float
    y: float
    ci: tuple[float, float] | None = None


@dataclass(frozen=True)
class Series:
    name: str
    points: tuple[Point, ...]
    kind: str = field(default="recommended", metadata=NOT_IN_JSON)
    """Its colour: recommended or proposed."""


@dataclass(frozen=True)
class DesignPlot:
    """The picture that a design's readers expect: points with intervals, on either side of a boundary."""

    title: str
    caption: str
    across: str
    up: str
    series: tuple[Series, ...]
    boundary: float | None = None
