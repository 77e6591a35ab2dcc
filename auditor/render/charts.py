"""Where things go in the report's pictures. Horizontal places are percentages, so text keeps its size on a phone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count, product
from typing import NamedTuple, TypeVar

from auditor.render.lettering import width_of
from auditor.results.design import DesignPlot
from auditor.results.numbers import FOR_PRECISION, REMAINDER, Bias, Covariate, Estimate, Robustness

MAX_ROWS = 12
PLOT_HEIGHT = 260
MAX_POINTS = 60
# A plot is as wide as the screen allows, and its labels must not collide at any width between these.
_PLOT_WIDTHS = (236, 590)
_LABEL_SIZE = 12

_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Axis:
    """A range of values, drawn on a power scale."""

    low: float
    high: float
    power: float = 1

    @classmethod
    def around(cls, values: Iterable[float]) -> "Axis":
        """An axis that holds zero and these values, with a margin."""
        ends = [0.0, *filter(math.isfinite, values)]
        margin = 0.06 * (max(ends) - min(ends)) or 1
        return cls(min(ends) - margin, max(ends) + margin)

    @property
    def no_effect(self) -> float:
        """The value that a chart marks with a line."""
        return 0

    def __call__(self, value: float) -> float:
        """The value's position, in percent of the axis."""
        share = min(max(value - self.low, 0) / (self.high - self.low), 1)
        return round(100 * math.pow(share, self.power), 2)

    def down(self, value: float) -> float:
        """The value's distance from the top of a plot, in pixels."""
        return round(PLOT_HEIGHT * (1 - self(value) / 100), 1)

    @property
    def ticks(self) -> list[float]:
        """Round values to mark."""
        if self.power != 1:
            steps = [base * 10.0**exponent for exponent in range(7) for base in (2, 5, 10)]
            ticks = [0.0]
            for step in steps:
                if step <= self.high and self(step) - self(ticks[-1]) > 11:
                    ticks.append(step)
            return ticks
        rough = (self.high - self.low) / 5.5
        magnitude = 10.0 ** math.floor(math.log10(rough))
        step = next(size * magnitude for size in (1, 2, 5, 10) if size * magnitude >= rough)
        return [multiple * step for multiple in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


class RatioAxis(Axis):
    """A logarithmic axis, on which a ratio and its inverse are equally far from 1."""

    @classmethod
    def around(cls, values: Iterable[float]) -> "RatioAxis":
        """An axis that holds 1 and these ratios, as far as a million to one."""
        logs = Axis.around(math.log(min(max(value, 1e-6), 1e6)) for value in values if not math.isnan(value))
        return cls(math.exp(logs.low), math.exp(logs.high))

    @property
    def no_effect(self) -> float:
        return 1

    def __call__(self, value: float) -> float:
        return Axis(math.log(self.low), math.log(self.high))(math.log(max(value, self.low)))

    @property
    def ticks(self) -> list[float]:
        """1, and then the roundest values that keep their distance."""
        candidates = [base * 10.0**exponent for base in (1, 2, 5) for exponent in sorted(range(-6, 7), key=abs)]
        if self.high / self.low < 8:
            candidates += Axis(self.low, self.high).ticks
        ticks: list[float] = []
        for value in candidates:
            if self.low <= value <= self.high and all(abs(self(value) - self(other)) > 15 for other in ticks):
                ticks.append(value)
        return sorted(ticks)


class Interval(NamedTuple):
    """One row of a forest plot."""

    label: str
    estimate: float
    ci: tuple[float, float] | None
    text: str
    """The figures, as they stand beside the bar."""
    note: str = ""
    kind: str = "recommended"
    """Its colour: recommended, proposed, or none."""
    shape: str = "disc"


def forest_axis(intervals: Iterable[Interval], ratio: bool = False) -> Axis:
    """One axis for these intervals, which must be on one scale."""
    values = (value for each in intervals for value in (each.estimate, *(each.ci or ())))
    return (RatioAxis if ratio else Axis).around(values)


def largest(rows: Mapping[str, _Row], field: str) -> list[tuple[str, _Row]]:
    """The rows in which this field is largest in size, as many as a chart has room for."""
    return sorted(rows.items(), key=lambda row: -abs(getattr(row[1], field)))[:MAX_ROWS]


@dataclass(frozen=True)
class Stride:
    """One row of the walk from the proposed estimate to the recommended one."""

    variable: str
    start: float
    end: float

    @property
    def is_for_precision(self) -> bool:
        """Whether it is made of the changes that the fix does not need."""
        return self.variable == FOR_PRECISION

    @property
    def is_remainder(self) -> bool:
        """Whether it is what the changes do only in combination."""
        return self.variable == REMAINDER


def strides(proposed: Estimate, bias: Bias) -> list[Stride]:
    """The bias as a step for each change that the fix makes, the largest first."""
    parts = sorted(
        bias.by_change.items(), key=lambda part: (part[0] == FOR_PRECISION, part[0] == REMAINDER, -abs(part[1]))
    )
    if len(parts) > MAX_ROWS:
        rest = parts[MAX_ROWS - 1 :]
        parts[MAX_ROWS - 1 :] = [(f"{len(rest)} others", sum(part for _, part in rest))]
    found, position = [], proposed.estimate
    for variable, part in parts:
        found.append(Stride(variable, position, position - part))
        position -= part
    return found


class Label(NamedTuple):
    """A text, with the offset of its middle from its point."""

    text: str
    across: float
    down: float
    leader: tuple[float, float] | None = None
    """Where the two are apart, the end of the line that joins them."""


@dataclass(frozen=True)
class Point:
    """One point of a scatter plot, at `x` percent across and `y` pixels down."""

    name: str
    text: str
    x: float
    y: float
    label: Label
    """Its text or, where that has no room, a number that the key under the plot explains."""


class _Patch(NamedTuple):
    """The room that a mark or a label takes up."""

    percent: float
    across: float
    y: float
    half_width: float

    def middles(self) -> list[float]:
        return [self.percent / 100 * width + self.across for width in _PLOT_WIDTHS]

    def is_inside(self) -> bool:
        rooms = (min(middle, width - middle) for middle, width in zip(self.middles(), _PLOT_WIDTHS, strict=True))
        return min(rooms) >= self.half_width and 6 <= self.y <= PLOT_HEIGHT - 6

    def touches(self, other: "_Patch") -> bool:
        if abs(self.y - other.y) >= _LABEL_SIZE + 1:
            return False
        # The gap changes evenly with the plot's width, so its two extremes decide.
        gaps = [one - another for one, another in zip(self.middles(), other.middles(), strict=True)]
        needed = self.half_width + other.half_width + 1
        return min(gaps) < needed and max(gaps) > -needed


def labelled(points: Sequence[tuple[str, str, float, float]]) -> list[Point]:
    """Label every point, in order of importance. Each is a name, a text, and its `x` and `y`."""
    taken = [_Patch(x, 0, y, 5) for _, _, x, y in points]

    def placed(text: str, x: float, y: float, reach: int) -> Label | None:
        half = width_of(text, _LABEL_SIZE) / 2
        for label in _places(text, half, reach):
            patch = _Patch(x, label.across, y + label.down, half)
            if patch.is_inside() and not any(map(patch.touches, taken)):
                taken.append(patch)
                return label
        return None

    # In a crowd, names would take the room that the numbers need.
    reach = 2 if len(points) <= 12 else 0
    named = [placed(text, x, y, reach) if rank < 20 else None for rank, (_, text, x, y) in enumerate(points)]
    numbers, found = map(str, count(1)), []
    for (name, text, x, y), label in zip(points, named, strict=True):
        if label is None:
            number = next(numbers)
            label = placed(number, x, y, 16) or Label(number, 14, 0)
        found.append(Point(name, text, x, y, label))
    return found


def _places(text: str, half: float, reach: int) -> Iterable[Label]:
    """Next to the point first, and then up to `reach` lines away from it."""
    beside, line, corner = round(half + 8), _LABEL_SIZE + 2, round(half - 4)
    yield from (Label(text, across, 0) for across in (beside, -beside))
    yield from (Label(text, across, down) for across in (0, -corner, corner) for down in (-line, line))
    steps = [step * line for step in range(-reach, reach + 1)]
    for x, y in sorted(product(steps, repeat=2), key=lambda end: math.hypot(*end))[1:]:
        # The leader ends at the label's nearest side.
        across = x + math.copysign(round(half + 1), x) if x else 0
        yield Label(text, across, y if x else y + math.copysign(7, y), (x, y))


@dataclass(frozen=True)
class Scatter:
    """Points on two axes."""

    across: Axis
    up: Axis
    points: list[Point]


def frame_of(plot: DesignPlot) -> Scatter:
    """Axes that hold a design's points and their intervals."""
    points = [point for series in plot.series for point in series.points]
    heights = (height for point in points for height in (point.y, *(point.ci or ())))
    return Scatter(Axis.around(point.x for point in points), Axis.around(heights), [])


def t_scatter(covariates: Mapping[str, Covariate], labels: Mapping[str, str], first: Sequence[str]) -> Scatter | None:
    """Each covariate's t for the exposure against its t for the outcome. `first` are labelled first."""
    sizes = {
        name: (abs(each.t_exposure), abs(each.t_outcome))
        for name, each in covariates.items()
        if each.t_exposure is not None
        and each.t_outcome is not None
        and math.isfinite(each.t_exposure + each.t_outcome)
    }
    if not sizes:
        return None
    across, up = (Axis(0, 1.25 * max(4, *column), power=0.5) for column in zip(*sizes.values(), strict=True))
    order = sorted(sizes, key=lambda name: (name not in first, -sum(sizes[name])))[:MAX_POINTS]
    points = [(name, labels.get(name, name), across(sizes[name][0]), up.down(sizes[name][1])) for name in order]
    return Scatter(across, up, labelled(points))


def sensitivity_scatter(robustness: Robustness, labels: Mapping[str, str]) -> Scatter:
    """How strong a hidden cause would have to be, beside the measured ones."""
    axis = Axis(0, robustness.reach)
    points = []
    for each in sorted(robustness.benchmarks, key=lambda each: each.times):
        if max(each.r2_exposure, each.r2_outcome) <= robustness.reach:
            text = f"{each.times}× {labels.get(each.variable, each.variable)}"
            points.append((text, text, axis(each.r2_exposure), axis.down(each.r2_outcome)))
    return Scatter(axis, axis, labelled(points))


def rho_curve(by_rho: Mapping[str, float], rho: float, estimate: float) -> Scatter:
    """The estimate at each assumed correlation of the errors."""
    across, up = Axis(-1.05, 1.05), Axis.around([estimate, *by_rho.values()])
    return Scatter(across, up, labelled([("as estimated", "as estimated", across(rho), up.down(estimate))]))
