"""What the other records are made of."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Names = tuple[str, ...]
Verdict = Literal["valid", "invalid", "unidentified", "unknown"]
Measure = Literal["difference", "risk-ratio", "rate-ratio", "odds-ratio"]
Estimand = Literal["ate", "att", "atu"]
Purpose = Literal["mediator", "outcome", "total"]
"""Whose effect is averaged: everyone's, that of the treated, or that of the untreated."""

NOT_IN_JSON: Mapping[str, object] = {"json": False}


@dataclass(frozen=True)
class Acceptance:
    """A reason to let a finding stand, from a comment or from the configuration."""

    code: str
    """A finding's code, SKIP for a fit that is left out, or PRIMARY for the one that counts."""
    variables: Names
    reason: str
    file: str | None
    line: int | None
    outcome: str | None = None
    path: Names = ()
    """For one in the configuration, the files that it is limited to, as written."""
    paths: Names | None = field(default=None, metadata=NOT_IN_JSON, compare=False)
    must_match: bool = field(default=True, metadata=NOT_IN_JSON, compare=False)
    """False when some of its files are not being audited."""
