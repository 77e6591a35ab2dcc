"""Writes each example's data.csv. The simulations are seeded, so the files come out the same every time."""

from pathlib import Path

import causaldata
import numpy as np
import pandas as pd
from scipy.special import expit


def retargeting(rows: int = 4000) -> pd.DataFrame:
    """The true effect is 0.8 + 1.1 * 0.9 = 1.79. Intent drives both the ads and the purchases, and is not recorded."""
    random = np.random.default_rng(1)
    intent = random.normal(size=rows)
    visits = 0.9 * intent + 0.8 * random.normal(size=rows)
    ad = random.binomial(1, expit(-0.2 + 0.9 * intent + 0.6 * visits))
    engagement = 1.1 * ad + 0.5 * intent + 0.9 * random.normal(size=rows)
    spend = 0.8 * ad + 0.9 * engagement + 0.9 * intent + 0.4 * visits + random.normal(size=rows)
    later_score = 0.7 * ad + 0.6 * spend + 0.8 * random.normal(size=rows)
    return pd.DataFrame(
        {
            "retargeting_exposure": ad,
            "prior_site_visits": visits,
            "site_engagement": engagement,
            "post_window_score": later_score,
            "purchase_value": spend,
        }
    )


def weak_confounder(rows: int = 1000) -> pd.DataFrame:
    """The design of Wang, Parmigiani and Dominici (2012). The true effect is 0.1."""
    random = np.random.default_rng(11)
    table = pd.DataFrame(random.normal(size=(rows, 5)), columns=["U1", "U2", "U3", "U4", "U5"])
    table["X"] = table.U1 + table.U2 + 0.1 * table.U3 + random.normal(size=rows)
    table["Y"] = 0.1 * table.X + table.U1 + 0.1 * table.U2 + table.U3 + table.U4 + random.normal(size=rows)
    return table


def instrument_amplification(rows: int = 4000) -> pd.DataFrame:
    """After Pearl (2011). The true effect is 0.1."""
    hidden, instrument, first, second = np.random.default_rng(2).normal(size=(4, rows))
    exposure = hidden + instrument + first
    return pd.DataFrame({"Z": instrument, "X": exposure, "Y": 0.1 * exposure + hidden + second})


def selection_bias(rows: int = 6000) -> pd.DataFrame:
    """After Heckman (1979). The true effect is 1."""
    random = np.random.default_rng(3)
    prior, drive, reminder, first, second = random.normal(size=(5, rows))
    course = random.binomial(1, expit(0.5 * prior))
    score = 1 + course + 0.8 * prior + 1.6 * drive + 1.2 * first
    reported = -0.5 + 1.2 * course + 0.5 * prior + reminder + 0.8 * drive + 0.6 * second > 0
    columns = {"prior": prior, "reminder": reminder, "course": course, "reported": reported.astype(int)}
    return pd.DataFrame(columns | {"score": np.where(reported, score, np.nan)})


def nhefs() -> pd.DataFrame:
    columns = "qsmk wt82_71 sex race age education smokeintensity smokeyrs exercise active wt71".split()  # noqa: SIM905
    return causaldata.nhefs_complete.load_pandas().data[columns].astype(float)


def survival() -> pd.DataFrame:
    """Follow-up runs for the 120 months from January 1983."""
    people = causaldata.nhefs.load_pandas().data
    columns = ["qsmk", "death", "sex", "race", "age", "smokeintensity", "smokeyrs", "wt71"]
    months = ((people.yrdth - 83) * 12 + people.modth).where(people.death == 1, 120)
    return people[columns].astype(float).assign(months=months)


def panel() -> pd.DataFrame:
    """Fifty states, from 2000 to 2010."""
    return causaldata.castle.load_pandas().data[["sid", "year", "post", "l_homicide", "poverty", "unemployrt"]]


if __name__ == "__main__":
    for make in (retargeting, weak_confounder, instrument_amplification, selection_bias, nhefs, survival, panel):
        path = Path(__file__).parent / make.__name__.replace("_", "-") / "data.csv"
        make().to_csv(path, index=False, float_format="%.7g", lineterminator="\n")
