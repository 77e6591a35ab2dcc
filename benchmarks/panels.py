"""How often the interval of `did` covers the truth, and how often the test of earlier trends warns without cause.

python benchmarks/panels.py [--studies 1000]
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from support.panels import panel_table
from timing import table

from auditor import methods
from auditor.rules.design_contradicted import LEVEL

STAGGERED = {"starts": (3, 4, 6)}
SETTINGS: dict[str, dict[str, Any]] = {
    "100 units, one date": {"units": 100},
    "100 units, three dates": {"units": 100, **STAGGERED},
    "100 units, three dates, a growing effect": {"units": 100, "growth": 0.5, **STAGGERED},
    "30 units, three dates": {"units": 30, **STAGGERED},
    "50 units, about 5 of them exposed": {"units": 50, "never": 0.9},
}


def row_of(name: str, studies: int) -> list[object]:
    """The truth is the mean effect on each study's own exposed rows."""
    errors, covered, warned = [], [], []
    for seed in range(studies):
        frame = panel_table(seed, **SETTINGS[name])
        if not frame.x.any():
            continue
        result = methods.did(frame, "y", "x", ["w"], unit="store", time="year")
        assert result.estimate is not None and result.ci is not None
        truth = frame.true_effect[frame.x == 1].mean()
        errors.append(result.estimate - truth)
        covered.append(result.ci[0] <= truth <= result.ci[1])
        warned += [] if (p := result.details["pretrend_p"]) is None else [p < LEVEL]
    alarms = f"{np.mean(warned):.1%}" if len(warned) > studies / 2 else "not tested"
    return [name, f"{np.mean(errors):.3f}", f"{np.mean(covered):.1%}", alarms]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    count = parser.parse_args().studies
    table("Panel of 8 periods | Bias | Coverage | Warns of earlier trends", [row_of(name, count) for name in SETTINGS])
