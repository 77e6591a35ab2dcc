"""Bias and coverage over repeated draws from scenarios with a known effect.

python benchmarks/accuracy.py [--draws 300] [SCENARIO ...]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits
from timing import table

import auditor


@dataclass(frozen=True)
class Scenario:
    draw: Callable[[np.random.Generator], pd.DataFrame]
    arrows: str
    features: list[str]
    methods: str
    truth: float


def weak_confounder(random: np.random.Generator) -> pd.DataFrame:
    df = pd.DataFrame(random.normal(size=(1000, 5)), columns=["U1", "U2", "U3", "U4", "U5"])
    df["x"] = df.U1 + df.U2 + 0.1 * df.U3 + random.normal(size=1000)
    return df.assign(y=0.1 * df.x + df.U1 + 0.1 * df.U2 + df.U3 + df.U4 + random.normal(size=1000))


def binary_exposure(random: np.random.Generator) -> pd.DataFrame:
    df = pd.DataFrame(random.normal(size=(1000, 5)), columns=["a", "b", "p", "z", "noise"])
    df["x"] = random.binomial(1, expit(0.6 * df.a + 0.4 * df.b + 0.8 * df.z))
    return df.assign(y=df.x * (1 + 0.5 * df.a) + 0.6 * (df.a + df.b + df.p) + random.normal(size=1000))


def hidden_selection(random: np.random.Generator) -> pd.DataFrame:
    prior, drive, reminder, first, second = random.normal(size=(5, 2000))
    x = random.binomial(1, expit(0.5 * prior))
    seen = -0.5 + 1.2 * x + 0.5 * prior + reminder + 0.8 * drive + 0.6 * second > 0
    y = np.where(seen, 1 + x + 0.8 * prior + 1.6 * drive + 1.2 * first, np.nan)
    return pd.DataFrame({"prior": prior, "reminder": reminder, "x": x, "y": y, "s": seen})


def measured_selection(random: np.random.Generator) -> pd.DataFrame:
    severity, x = random.normal(size=5000), random.integers(0, 2, 5000)
    seen = random.random(5000) < expit(0.2 + severity)
    y = np.where(seen, 1 + x * (1 + severity) + severity + random.normal(size=5000), np.nan)
    return pd.DataFrame({"severity": severity, "x": x, "y": y, "s": seen})


SELECTED = "s [role=selection];"
SCENARIOS = {
    "weak-confounder": Scenario(
        weak_confounder, "{U1 U2 U3} -> {x y}; U4 -> y; U5", ["U1", "U3", "U4"], "bma,bac,pds,dml", 0.1
    ),
    "binary-exposure": Scenario(
        binary_exposure, "{a b} -> {x y}; p -> y; z -> x; noise", ["a"], "oal,ipw,aipw,matching,subclassification", 1
    ),
    "hidden-selection": Scenario(
        hidden_selection,
        f"{SELECTED} drive [role=latent]; prior -> {{x y s}}; drive -> {{y s}}; {{x reminder}} -> s",
        ["prior"],
        "heckman,ipsw",
        1,
    ),
    "measured-selection": Scenario(measured_selection, f"{SELECTED} severity -> {{y s}}", ["severity"], "ipsw", 1),
}


def one_draw(name: str, seed: int) -> dict[str, tuple[float, bool, bool]]:
    """Each estimator's error, whether its interval covers the truth, and whether it is called justified."""
    scenario = SCENARIOS[name]
    dag = f"digraph {{ x [role=exposure]; y [role=outcome]; x -> y; {scenario.arrows} }}"
    data = scenario.draw(np.random.default_rng(seed))
    audit = partial(auditor.audit, scenario.features, dag=dag, data=data, seed=seed)
    with threadpool_limits(1):
        (model,) = audit(methods=scenario.methods).models
        resampled = (
            audit(methods="control-function", bootstrap=50).models[0].methods if "heckman" in model.methods else {}
        )
    found = {"recommended set": (model.fit.recommended, model.verdict != "unidentified")}
    found |= {
        method: (each, each.justified) for method, each in {**model.chosen_by_fit, **model.methods, **resampled}.items()
    }
    return {
        method: (each.estimate - scenario.truth, each.ci[0] <= scenario.truth <= each.ci[1], justified)
        for method, (each, justified) in found.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=list(SCENARIOS))
    parser.add_argument("--draws", type=int, default=300)
    options = parser.parse_args()
    for name in options.scenarios:
        results = defaultdict(list)
        with ProcessPoolExecutor() as pool:
            for draw in pool.map(partial(one_draw, name), range(options.draws)):
                for method, result in draw.items():
                    results[method].append(result)
        rows = []
        for method, draws in results.items():
            errors, covers, justified = np.array(draws).T
            rows.append(
                [
                    method,
                    f"{errors.mean():+.3f}",
                    f"{errors.std():.3f}",
                    f"{covers.mean():.1%}",
                    f"{justified.mean():.0%}",
                ]
            )
        table(f"{name} | Bias | Spread | Coverage | Called justified", rows)
