"""How often the main comparison's 95% intervals cover a known truth, in simulated studies.

python benchmarks/intervals.py [--studies 1000]
"""

import argparse
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from timing import table

import auditor
from auditor.results.numbers import FitResult

DAG = "digraph { x [role=exposure] y [role=outcome] {a v} -> {x y} x -> y }"
ROWS = 800
Random = np.random.Generator


def people(random: Random, rows: int = ROWS, *, is_dose: bool = False) -> pd.DataFrame:
    frame = pd.DataFrame({"a": random.normal(size=rows), "v": random.integers(0, 2, rows)})
    dose = 0.7 * frame.a + 0.5 * frame.v + random.logistic(size=rows)
    return frame.assign(x=dose / 2 if is_dose else (dose > 0.5) * 1)


def risk(frame: pd.DataFrame) -> pd.Series:
    return expit(-1 + 0.8 * frame.x + frame.a + 0.4 * frame.v)


def level(frame: pd.DataFrame) -> pd.Series:
    return frame.x * (1 + frame.a + frame.v) + frame.a


def with_event(random: Random, *, is_dose: bool = False) -> pd.DataFrame:
    frame = people(random, is_dose=is_dose)
    return frame.assign(y=(random.random(ROWS) < risk(frame)) * 1)


def with_amount(random: Random) -> pd.DataFrame:
    frame = people(random)
    return frame.assign(y=level(frame) + random.normal(size=ROWS) * (1 + frame.x))


def with_few_exposed(random: Random, count: int) -> pd.DataFrame:
    frame = people(random).assign(x=(np.arange(ROWS) < count) * 1)
    return frame.assign(y=frame.x + frame.a + random.normal(size=ROWS))


def hazard(frame: pd.DataFrame) -> pd.Series:
    return 0.1 * np.exp(-0.5 * frame.x + 0.6 * frame.a + 0.4 * frame.v)


def with_follow_up(random: Random) -> pd.DataFrame:
    frame = people(random)
    death, lost = random.exponential(1 / hazard(frame)), random.uniform(2, 20, ROWS)
    return frame.assign(t=np.minimum(death, lost), d=(death < lost) * 1)


@cache
def population(*, is_dose: bool = False) -> pd.DataFrame:
    """So many people that their averages serve as the truth."""
    return people(np.random.default_rng(1), 2_000_000, is_dose=is_dose)


def arms(mean: Callable[[pd.DataFrame], pd.Series], among: str = "x >= 0") -> np.ndarray:
    return np.array([mean(population().query(among).assign(x=arm)).mean() for arm in (0, 1)])


def ratio_per_unit(derivative: Callable[[float], float]) -> float:
    risks = risk(population(is_dose=True))
    return float(np.exp((0.8 * risks * (1 - risks)).mean() * derivative(risks.mean())))


def scenarios() -> dict[
    str, tuple[Callable[[Random], pd.DataFrame], dict[str, Any], Callable[[FitResult], Any], float]
]:
    """Each with its studies, the audit's options, the interval in question, and the truth."""

    def ratio(fit: FitResult) -> Any:
        return fit.proposed.ratio_ci

    def difference(fit: FitResult) -> Any:
        return fit.proposed.ci

    def of_dose(random: Random) -> pd.DataFrame:
        return with_event(random, is_dose=True)

    plain, crossed = {"model": "y ~ x + a + v"}, {"model": "y ~ x * (a + v)"}
    risks, odds = {**plain, "measure": "risk-ratio"}, {**plain, "measure": "odds-ratio"}
    in_levels = [np.diff(arms(level, f"v == {each}"))[0] for each in (0, 1)]
    return {
        "risk ratio": (with_event, risks, ratio, np.exp(np.diff(np.log(arms(risk))))[0]),
        "odds ratio": (with_event, odds, ratio, np.exp(np.diff(logit(arms(risk))))[0]),
        "risk ratio for a unit of a dose": (of_dose, risks, ratio, ratio_per_unit(lambda mean: 1 / mean)),
        "odds ratio for a unit of a dose": (of_dose, odds, ratio, ratio_per_unit(lambda mean: 1 / mean / (1 - mean))),
        "on the treated": (with_amount, {**crossed, "estimand": "att"}, difference, np.diff(arms(level, "x == 1"))[0]),
        "on the untreated": (
            with_amount,
            {**crossed, "estimand": "atu"},
            difference,
            np.diff(arms(level, "x == 0"))[0],
        ),
        "gap between two subgroups": (
            with_amount,
            {"model": "y ~ x * a", "by": "v"},
            lambda fit: fit.by_test and fit.by_test.ci,
            in_levels[1] - in_levels[0],
        ),
        "risk by a horizon, from a Cox model": (
            with_follow_up,
            {"model": ["a", "v"], "horizon": 8, "dag": DAG.replace("role=outcome", "role=outcome, time=t, event=d")},
            difference,
            np.diff(arms(lambda frame: 1 - np.exp(-8 * hazard(frame))))[0],
        ),
        "1 exposed row": (lambda random: with_few_exposed(random, 1), plain, difference, 1),
        "5 exposed rows": (lambda random: with_few_exposed(random, 5), plain, difference, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", default="", help="a part of the rows' names")
    asked, rows = parser.parse_args(), []
    studies, chosen = asked.studies, {name: each for name, each in scenarios().items() if asked.only in name}
    for name, (draw, options, interval, truth) in chosen.items():
        random, covered = np.random.default_rng(0), 0
        for _ in range(studies):
            fit = auditor.audit(data=draw(random), **{"dag": DAG, **options}).models[0].fit
            assert fit is not None
            low, high = interval(fit)
            covered += low <= truth <= high
        rows.append([name, f"{covered / studies:.1%}"])
    table("The interval | Covers", rows)


if __name__ == "__main__":
    main()
