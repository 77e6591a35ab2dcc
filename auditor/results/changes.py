"""What differs from the base revision."""

from dataclasses import dataclass, field
from typing import Literal

from auditor.results.common import NOT_IN_JSON, Acceptance, Names, Verdict


@dataclass(frozen=True)
class ModelChange:
    """How one model differs from its earlier self."""

    file: str | None
    line: int | None
    outcome: str
    verdict_before: Verdict | None
    verdict_after: Verdict | None
    """None on the side where the model is not audited."""
    added: Names
    removed: Names
    estimate_before: float | None
    estimate_after: float | None
    improved_only_by: tuple[Literal["dag", "acceptance"], ...] = ()
    newly_primary: bool = False
    newly_secondary: bool = False
    """Whether it could fail the audit before, and now cannot."""
    se: float | None = field(default=None, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class DagChange:
    """How one DAG, with its question, differs."""

    file: str | None
    is_new: bool
    added: Names
    removed: Names
    """Statements, such as `a -> b` and `u [latent]`."""


@dataclass(frozen=True)
class Changes:
    """All that differs from `commit`, the merge base of HEAD and `base`."""

    base: str
    commit: str
    models: tuple[ModelChange, ...]
    dags: tuple[DagChange, ...]
    new_acceptances: tuple[Acceptance, ...]
    removed_acceptances: tuple[Acceptance, ...]
