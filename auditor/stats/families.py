"""The distributions that a response can be fitted under."""

from typing import Literal

Family = Literal["gaussian", "binomial", "poisson"]
Ties = Literal["breslow", "efron"]
"""How a Cox model takes events that come at the same time."""
