"""How a library makes the standard error and the interval that a script prints."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["classical", "Pearson", "robust", "HC2", "HC3", "clustered", "HAC"]
Counted = Literal["none", "all", "unless nested", "unless one is nested"]


@dataclass(frozen=True)
class Covariance:
    """The variance of its kind, with n rows in G clusters, times n / (n - k) and perhaps G / (G - 1)."""

    kind: Kind = "classical"
    counted: Counted = "all"
    """The coefficients that count in k. Fixed effects may be left out where they are nested in the clusters: any that
    are, or only if the model has no others."""
    quantile: Literal["normal", "t", "t by clusters"] = "t"
    less_one: bool = False
    """Whether n - 1 takes the place of n above the line."""
    groups: Literal["none", "each", "fewest"] = "none"
    """Whose G corrects each part of a variance with several sets of clusters."""
    lags: int = 0
    orders_ties: bool = False
    """Whether a Cox model's score residuals take equal times to come one after another, in the order of the rows."""
    has_constant: bool = True
    """False where the library does not count the constant that its fixed effects take in."""
