"""Bias and coverage over repeated draws from scenarios with a known effect.

python benchmarks/accuracy.py [--draws 300] [SCENARIO ...]
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from threadpoolctl import threadpool_limits
from timing import table

import auditor


@dataclass(frozen=True)
class Scenario:
    draw: Callable[[np.random.Generator], pd.DataFrame]
    arrows: str
    model: list[str] | str
    methods: str
    truth: float
    options: dict[str, object] = field(default_factory=dict)
    """Keywords of the audit. With a `measure`, the truth is a ratio, and errors are in its logarithm."""


def weak_confounder(random: np.random.Generator) -> pd.DataFrame:
    df = pd.DataFrame(random.normal(size=(1000, 5)), columns=["U1", "U2", "U3", "U4", "U5"])
    df["x"] = df.U1 + df.U2 + 0.1 * df.U3 + random.normal(size=1000)
    return df.assign(y=0.1 * df.x + df.U1 + 0.1 * df.U2 + df.U3 + df.U4 + random.normal(size=1000))


def binary_exposure(random: np.random.Generator) -> pd.DataFrame:
    df = pd.DataFrame(random.normal(size=(1000, 5)), columns=["a", "b", "p", "z", "noise"])
    df["x"] = random.binomial(1, expit(0.6 * df.a + 0.4 * df.b + 0.8 * df.z))
    return df.assign(y=df.x * (1 + 0.5 * df.a) + 0.6 * (df.a + df.b + df.p) + random.normal(size=1000))


def chance_of_exposure(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return expit(-0.5 + 0.7 * a + 0.4 * b)


def risk(x: np.ndarray | int, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return expit(-1 + x * (0.8 + 0.5 * a) + 0.6 * (a + b))


def mean_over(estimand: str, of: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> float:
    """The population mean of a function of a and b among the estimand's rows, by Gauss-Hermite quadrature."""
    points, weights = np.polynomial.hermite_e.hermegauss(60)
    a, b = np.meshgrid(points, points)
    share = {"ate": 1, "att": chance_of_exposure(a, b), "atu": 1 - chance_of_exposure(a, b)}[estimand]
    return float(np.average(of(a, b), weights=np.outer(weights, weights) * share))


def two_arms(random: np.random.Generator, rows: int = 1000) -> pd.DataFrame:
    a, b, noise = random.normal(size=(3, rows))
    x = random.binomial(1, chance_of_exposure(a, b))
    return pd.DataFrame({"a": a, "b": b, "x": x, "y": x * (1 + 0.5 * a) + 0.6 * (a + b) + noise})


def binary_outcome(random: np.random.Generator) -> pd.DataFrame:
    df = two_arms(random)
    return df.assign(y=random.binomial(1, risk(df.x, df.a, df.b)))


def weighted_survey(random: np.random.Generator) -> pd.DataFrame:
    df = two_arms(random, 2500)
    df["y"] -= 0.5 * df.x * df.a
    chance = np.where(df.y > 1, 0.8, 0.3) * np.where(df.a > 0, 1, 0.6)
    return df.assign(w=1 / chance)[random.random(len(df)) < chance]


def on_one_arm(estimand: str) -> Scenario:
    truth = mean_over(estimand, lambda a, b: 1 + 0.5 * a)
    methods = "ipw,aipw,matching,subclassification"
    return Scenario(two_arms, TWO_CONFOUNDERS, "y ~ x * a + b", methods, truth, {"estimand": estimand, **QUICK})


def as_ratio(measure: str, estimand: str) -> Scenario:
    untreated, treated = (mean_over(estimand, partial(risk, x)) for x in (0, 1))
    truth = treated / untreated * ((1 - untreated) / (1 - treated) if measure == "odds-ratio" else 1)
    options = {"measure": measure, "estimand": estimand, **QUICK}
    return Scenario(binary_outcome, TWO_CONFOUNDERS, "y ~ x * a + b", "ipw,aipw", truth, options)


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


QUICK = {"learner": (LinearRegression(), LogisticRegression(C=1e9))}
"""Cross-fitting without the boosted trees, which take most of the time."""
TWO_CONFOUNDERS = "{a b} -> {x y}"
SELECTED = "s [role=selection];"
SCENARIOS = {
    "weak-confounder": Scenario(
        weak_confounder, "{U1 U2 U3} -> {x y}; U4 -> y; U5", ["U1", "U3", "U4"], "bma,bac,pds,dml", 0.1
    ),
    "binary-exposure": Scenario(
        binary_exposure, "{a b} -> {x y}; p -> y; z -> x; noise", ["a"], "oal,ipw,aipw,matching,subclassification", 1
    ),
    "treated": on_one_arm("att"),
    "untreated": on_one_arm("atu"),
    "risk-ratio": as_ratio("risk-ratio", "ate"),
    "odds-ratio-of-treated": as_ratio("odds-ratio", "att"),
    "weighted-survey": Scenario(
        weighted_survey,
        TWO_CONFOUNDERS,
        ["a", "b"],
        "bac,pds,dml,oal,ipw,aipw,subclassification",
        1,
        {"weights": "w", **QUICK},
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
    audit = partial(auditor.audit, scenario.model, dag=dag, data=data, seed=seed, **scenario.options)
    with threadpool_limits(1):
        (model,) = audit(methods=scenario.methods).models
        resampled = (
            audit(methods="control-function", bootstrap=50).models[0].methods if "heckman" in model.methods else {}
        )
    found = {"recommended set": (model.fit.recommended, model.verdict != "unidentified")}
    found |= {
        method: (each, each.justified) for method, each in {**model.chosen_by_fit, **model.methods, **resampled}.items()
    }
    if "measure" in scenario.options:
        return {
            method: (np.log(keys["ratio"] / scenario.truth), covers(keys["ratio_ci"], scenario.truth), justified)
            for method, (each, justified) in found.items()
            if "ratio" in (keys := getattr(each, "details", vars(each)))
        }
    return {
        method: (each.estimate - scenario.truth, covers(each.ci, scenario.truth), justified)
        for method, (each, justified) in found.items()
    }


def covers(interval: tuple[float, float], truth: float) -> bool:
    return interval[0] <= truth <= interval[1]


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
            errors, covered, justified = np.array(draws).T
            rows.append(
                [
                    method,
                    f"{errors.mean():+.3f}",
                    f"{errors.std():.3f}",
                    f"{covered.mean():.1%}",
                    f"{justified.mean():.0%}",
                ]
            )
        table(f"{name} | Bias | Spread | Coverage | Called justified", rows)
