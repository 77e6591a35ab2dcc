"""The distributions that a response can be fitted under."""

from typing import Literal

Family = Literal["gaussian", "binomial", "poisson"]
