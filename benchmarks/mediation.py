"""How often the 95% intervals of the natural effects cover a known truth, in simulated studies.

python benchmarks/mediation.py [--studies 1000]
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from timing import table

from auditor import methods

ROWS = 800
PARTS = ("direct", "indirect", "total")
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Scenario:
    """One confounder, and an outcome with a product of the exposure and the mediator."""

    is_dose: bool = False
    has_flag: bool = False
    has_event: bool = False
    into: float = 0.8
    out_of: float = 0.6

    def mediator(self, x: Floats | float, a: Floats, random: np.random.Generator) -> Floats:
        level = self.into * x + 0.5 * a
        return (level + random.logistic(size=len(a)) > 0) * 1.0 if self.has_flag else level + random.normal(size=len(a))

    def mean(self, x: Floats | float, m: Floats, a: Floats) -> Floats:
        level = -0.7 + 0.5 * x + self.out_of * m * (1 + 0.5 * x) + 0.5 * a
        return np.asarray(expit(level) if self.has_event else level)

    def study(self, random: np.random.Generator) -> pd.DataFrame:
        a = random.normal(size=ROWS)
        x = 0.6 * a + random.logistic(size=ROWS)
        x = x / 2 if self.is_dose else (x > 0) * 1.0
        m = self.mediator(x, a, random)
        mean = self.mean(x, m, a)
        y = (random.random(ROWS) < mean) * 1.0 if self.has_event else mean + random.normal(size=ROWS)
        return pd.DataFrame({"a": a, "x": x, "m": m, "y": y})

    def truths(self, start: float) -> Floats:
        """From the counterfactuals of many people, for the exposure at `start` and one unit above."""
        a = np.random.default_rng(1).normal(size=2_000_000)
        before, after = (self.mediator(start + step, a, np.random.default_rng(2)) for step in (0, 1))
        neither, direct, both = (
            self.mean(start + step, m, a).mean() for step, m in ((0, before), (1, before), (1, after))
        )
        return np.array([direct - neither, both - direct, both - neither])


SCENARIOS = {
    "numbers": Scenario(),
    "0/1 mediator": Scenario(has_flag=True),
    "0/1 outcome": Scenario(has_event=True),
    "0/1 mediator and outcome": Scenario(has_flag=True, has_event=True),
    "a dose, 0/1 outcome": Scenario(is_dose=True, has_event=True),
    "no arrow into or out of the mediator": Scenario(into=0, out_of=0),
}


def coverage(scenario: Scenario, studies: int) -> Iterator[str]:
    random, covered = np.random.default_rng(0), np.zeros(len(PARTS))
    # A dose is compared from its own mean, which is near zero. So the truth is on a line through these.
    at_zero = scenario.truths(0)
    slope = (scenario.truths(0.1) - at_zero) / 0.1 if scenario.is_dose else 0
    for _ in range(studies):
        study = scenario.study(random)
        found = methods.mediation(study, "y", "x", ["a", "x:m"], mediators="m").details
        low, high = np.transpose([found[name]["ci"] for name in PARTS])
        truths = at_zero + slope * study.x.mean()
        covered += (low <= truths) & (truths <= high)
    return (f"{each / studies:.1%}" for each in covered)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    studies = parser.parse_args().studies
    table(
        "The study | Direct | Indirect | Total", [[name, *coverage(each, studies)] for name, each in SCENARIOS.items()]
    )


if __name__ == "__main__":
    main()
