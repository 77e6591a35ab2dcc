"""Where things go in the report's pictures. Horizontal places are percentages, so text keeps its size on a phone."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from auditor.results.numbers import Bias, Covariate, Estimate, Robustness

MAX_ROWS = 12
PLOT_HEIGHT = 260
# Labels must not collide even at this width.
_NARROWEST_PLOT = 270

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

    def __call__(self, value: float) -> float:
        """The value's position, in percent of the axis."""
        share = max(value - self.low, 0) / (self.high - self.low)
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
        return [count * step for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]


def largest(rows: Mapping[str, _Row], field: str) -> list[tuple[str, _Row]]:
    """The rows in which this field is largest in size, as many as a chart has room for."""
    return sorted(rows.items(), key=lambda row: -abs(getattr(row[1], field)))[:MAX_ROWS]


@dataclass(frozen=True)
class Stride:
    """One row of the walk from the proposed estimate to the recommended one."""

    variable: str
    start: float
    end: float


def strides(proposed: Estimate, bias: Bias) -> list[Stride]:
    """The bias as a step for each variable, the largest first."""
    parts = sorted(bias.by_variable.items(), key=lambda part: -abs(part[1]))
    if len(parts) > MAX_ROWS:
        rest = parts[MAX_ROWS - 1 :]
        parts[MAX_ROWS - 1 :] = [(f"{len(rest)} others", sum(part for _, part in rest))]
    found, position = [], proposed.estimate
    for variable, part in parts:
        found.append(Stride(variable, position, position - part))
        position -= part
    return found


@dataclass(frozen=True)
class Point:
    """One point of a scatter plot, at `x` percent across and `y` pixels down."""

    name: str
    x: float
    y: float
    label: tuple[float, float, str] | None
    """The label's offset and anchor, or None where it has no room."""


def labelled(points: Sequence[tuple[str, str, float, float]]) -> list[Point]:
    """Give each point, in order of importance, the first side on which its label is free."""
    spots = [(x / 100 * _NARROWEST_PLOT, y) for _, _, x, y in points]
    taken = [(x - 5, y - 5, x + 5, y + 5) for x, y in spots]
    found = []
    for (name, text, percent, _), (x, y) in zip(points, spots, strict=True):
        width, label = 6.6 * len(text), None
        sides = (
            (9, 4, "start"),
            (-9, 4, "end"),
            (0, -10, "middle"),
            (0, 19, "middle"),
            (4, -10, "end"),
            (4, 17, "end"),
            (-4, -10, "start"),
            (-4, 19, "start"),
            (10, 21, "end"),
            (10, -12, "end"),
        )
        for across, down, anchor in sides:
            left = x + across - {"start": 0, "middle": width / 2, "end": width}[anchor]
            box = (left, y + down - 11, left + width, y + down + 2)
            is_inside = left >= 0 and box[2] <= _NARROWEST_PLOT and box[1] >= 0 and box[3] <= PLOT_HEIGHT
            if is_inside and not any(_overlap(box, other) for other in taken):
                taken.append(box)
                label = (across, down, anchor)
                break
        found.append(Point(name, percent, y, label))
    return found


def _overlap(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return first[0] < second[2] and second[0] < first[2] and first[1] < second[3] and second[1] < first[3]


@dataclass(frozen=True)
class Scatter:
    """Points on two axes."""

    across: Axis
    up: Axis
    points: list[Point]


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
    order = sorted(sizes, key=lambda name: (name not in first, -sum(sizes[name])))[:60]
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
