"""What only a report asks for."""

from collections.abc import Mapping
from dataclasses import dataclass

from auditor.records import record


@dataclass(frozen=True)
class Assumption:
    """A single change to the DAG that would overturn a pass."""

    change: str
    tail: str
    head: str
    message: str


@record
class Assumptions:
    changes: tuple[Assumption, ...]
    complete: bool


@record
class BiasSpread:
    """The 5th, 50th and 95th percentile of the bias's size, over drawn coefficients."""

    proposed: tuple[float, ...]
    recommended: tuple[float, ...]


@record
class Evidence:
    assumptions: Assumptions | None = None
    bias_spread: BiasSpread | None = None


@record
class Provenance:
    version: str
    date: str
    command: str | None
    seed: int
    hashes: Mapping[str, str]
