"""`retains`, against what a transform really does to an estimate."""

import numpy as np
import pandas as pd
import pytest

from auditor.data.retention import retains

ROWS = 3000
RANDOM = np.random.default_rng(0)
SHARE = pd.Series(RANDOM.uniform(size=ROWS))
WORDS = pd.Series(RANDOM.choice(["north", "east", "south", "west"], ROWS))

KEEPS = {
    "a logarithm": np.log(SHARE),
    "winsorised": SHARE.clip(0.05, 0.95),
    "two decimals": SHARE.round(2),
    "whole percents": (100 * SHARE).astype(int),
    "a square": SHARE**2,
    "turned round": 1 - SHARE,
}
LOSES = {
    "times zero": SHARE * 0,
    "whole numbers": SHARE.astype(int),
    "rounded": SHARE.round(),
    "folded": (SHARE - 0.5).abs(),
    "capped low": SHARE.clip(upper=0.05),
    "fifths": (5 * SHARE).astype(int),
    "another row's": SHARE.shift(),
    "drowned in noise": SHARE + RANDOM.normal(size=ROWS),
    "all gaps": SHARE * np.nan,
}


def share_of_bias_left(fitted):
    """With SHARE as the confounder, and the fitted column entered as flexibly as forty bins allow."""
    exposure = SHARE + np.random.default_rng(1).normal(size=ROWS)
    cells = pd.qcut(fitted.fillna(0), 40, duplicates="drop").cat.codes if fitted.nunique() > 40 else fitted.fillna(0)
    rest = exposure - exposure.groupby(cells).transform("mean")
    return abs((rest @ SHARE) / (rest @ rest)) / (exposure.cov(SHARE) / exposure.var())


@pytest.mark.parametrize("fitted", KEEPS.values(), ids=KEEPS)
def test_what_is_retained_removes_the_confounding(fitted):
    assert retains(SHARE, fitted.to_frame(), linear=True) and share_of_bias_left(fitted) < 0.01


@pytest.mark.parametrize("fitted", LOSES.values(), ids=LOSES)
def test_what_is_lost_leaves_some(fitted):
    assert not retains(SHARE, fitted.to_frame(), linear=True) and share_of_bias_left(fitted) > 0.02


def test_two_halves_make_a_whole():
    halves = pd.DataFrame({"size": (SHARE - 0.5).abs(), "side": SHARE > 0.5})
    assert retains(SHARE, halves, linear=False)


def test_bins_count_only_if_they_merge_nothing():
    years = (SHARE * 50).astype(int)
    assert retains(years, (years // 1).to_frame(), linear=True, exactly=True)
    assert not retains(years, (years // 2).to_frame(), linear=True, exactly=True)


@pytest.mark.parametrize(
    ("fitted", "in_a_forest", "on_a_line"),
    [
        (WORDS.str[0].to_frame(), True, True),
        (pd.get_dummies(WORDS, drop_first=True), True, True),
        (pd.get_dummies(WORDS)[["east", "west"]], False, False),
        (WORDS.astype("category").cat.codes.to_frame(), True, False),
        (pd.DataFrame({"a": WORDS.isin(["north", "east"]), "b": WORDS.isin(["north", "south"])}), True, False),
        (WORDS.replace("east", "west").to_frame(), False, False),
    ],
)
def test_levels(fitted, in_a_forest, on_a_line):
    assert (retains(WORDS, fitted, linear=False), retains(WORDS, fitted, linear=True)) == (in_a_forest, on_a_line)


@pytest.mark.parametrize("spelled", ["${:,.2f}", "{:.0f} years", "{:,.1f} EUR"])
def test_numbers_that_were_text(spelled):
    amounts = (SHARE * 5000).round()
    assert retains(amounts.map(spelled.format), amounts.to_frame(), linear=True)


def test_dates_that_were_text():
    dates = pd.Timestamp("2020-01-01") + pd.to_timedelta((SHARE * 900).astype(int), "D")
    assert retains(dates.dt.strftime("%d/%m/%Y"), dates.to_frame(), linear=True)


def test_spellings_of_one_level_may_be_merged():
    messy = WORDS.where(SHARE < 0.5, WORDS.str.upper() + " ")
    assert retains(messy, WORDS.to_frame(), linear=True)


def test_a_code_for_a_gap_may_be_filled():
    coded = SHARE.mask(RANDOM.uniform(size=ROWS) < 0.1, 999)
    assert retains(coded, coded.replace(999, 0.5).to_frame(), linear=True)
    assert not retains(SHARE, SHARE.mask(SHARE > 0.9, 0.5).to_frame(), linear=True)
