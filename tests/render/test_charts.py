"""Where things go in a chart."""

import math

import pytest

from auditor.render.charts import Interval, forest_axis
from auditor.render.lettering import width_of, wrapped


@pytest.mark.parametrize("ci", [(0.98, 1.03), (1.2, 1.9), (0.25, 4), (0.001, 900), (0, math.inf), (1, 1)])
def test_an_axis_of_ratios_holds_its_intervals_and_marks_one(ci):
    axis = forest_axis([Interval("a", 1, ci, "")], ratio=True)
    assert 0 <= axis(ci[0]) <= axis(ci[1]) <= 100
    assert 1 in axis.ticks and len(axis.ticks) > 1 and axis.no_effect == 1


def test_a_ratio_and_its_inverse_are_equally_far_from_one():
    axis = forest_axis([Interval("a", 2, (0.2, 9), "")], ratio=True)
    assert axis(4) - axis(1) == pytest.approx(axis(1) - axis(0.25), abs=0.02)


@pytest.mark.parametrize(
    "text", ["household_income_before_tax", "W" * 40, "世帯の税引き前の年間所得", "a long name, in words"]
)
def test_wrapping_loses_no_letter(text):
    lines = wrapped(text, 13, 90)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert len(lines) > 1 and all(width_of(line, 13) <= 90 for line in lines)
