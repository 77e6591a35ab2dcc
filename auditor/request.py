"""What is asked for: some models, one DAG and the options."""

import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from auditor.errors import AuditError
from auditor.graph.dag import Effect, Population
from auditor.names import listed
from auditor.records import record
from auditor.results import Acceptance
from auditor.results.common import Estimand, Measure
from auditor.stats.families import Family

if TYPE_CHECKING:
    from auditor.data.table import Table
    from auditor.readers.reading import Reading

Progress = Callable[[str, float | None], None]
"""Told what is being worked on and, where that is known, how much of it is done."""

CHOICES: dict[str, tuple[str, ...]] = {
    "effect": get_args(Effect),
    "population": get_args(Population),
    "family": get_args(Family),
    "measure": get_args(Measure),
    "estimand": get_args(Estimand),
}
_SCRIPTS_OWN = ("family", "estimand")
"""The choices that the script makes, unless they are given."""


@record
class OwnGraph:
    """In place of a DAG: each script's own graph."""

    otherwise: AuditError
    """What to raise if a script has none."""


@dataclass(frozen=True)
class Request:
    """One call of the audit. The fields mirror the flags, and are checked when it is made."""

    dag: object
    """A path, the text of a DAG, a graph object, or `OwnGraph`."""
    paths: Sequence[str | os.PathLike[str]] = ()
    features: Sequence[str] | None = None
    formula: str | None = None
    fitted: object = None
    session: "Callable[[Table | None], Reading] | None" = None
    """Reads the cells of a live notebook."""
    exposure: str | Sequence[str] | None = None
    outcome: str | None = None
    effect: Effect = "total"
    mediator: Sequence[str] = ()
    population: Population = "target"
    data: object = None
    """A path or a frame: whatever `Table` takes."""
    scheduler: str | None = None
    fit: bool = True
    family: Family | None = None
    measure: Measure = "difference"
    estimand: Estimand | None = None
    by: str | None = None
    horizon: float | None = None
    cluster: str | None = None
    weights: str | None = None
    methods: Sequence[str] = ()
    confounder_gap: tuple[float, ...] = ()
    learner: object = None
    bootstrap: int | None = None
    population_data: object = None
    selected_share: float | None = None
    run: bool = False
    python: str | None = None
    timeout: float = 600
    seed: int = 0
    accept: Sequence[Acceptance] = ()
    found: frozenset[Path] = frozenset()
    """Those of the paths that a pattern matched. Like a file in a folder, such a one need not have a fit."""
    texts: Mapping[Path, str] = field(default_factory=dict)
    """Code to read in place of a model file's own."""
    progress: Progress = lambda task, share: None

    def __post_init__(self) -> None:
        require_choices(**{name: getattr(self, name) for name in CHOICES})
        if not isinstance(self.seed, int) or self.seed < 0:
            raise AuditError(f"the seed must be a whole number from 0, not {self.seed!r}.")
        if self.methods and not self.fit:
            raise AuditError("--methods needs the fit. Leave out --no-fit.")
        if self.confounder_gap and not self.fit:
            raise AuditError("--confounder-gap needs the fit. Leave out --no-fit.")
        if self.confounder_gap and not {"sensitivity", "all"}.intersection(self.methods):
            # The tipping point is one of that method's results.
            object.__setattr__(self, "methods", (*self.methods, "sensitivity"))
        if self.mediator:
            object.__setattr__(self, "effect", "direct")
        if self.scheduler and self.data is None:
            raise AuditError("--scheduler works on the Parquet files that --data names. Add --data.")
        if bool(self.paths) + (self.features is not None) + (self.formula is not None) > 1:
            raise AuditError("give the model in one way: as files, with --features, or with --formula.")
        require_tuning(self.bootstrap, self.population_data, self.selected_share)


def require_choices(**given: object) -> None:
    """Raises `AuditError` for a value that is not among its option's `CHOICES`."""
    for name, value in given.items():
        if value not in CHOICES[name] and (value is not None or name not in _SCRIPTS_OWN):
            raise AuditError(f"{name}={value!r} is not known. Use {listed(CHOICES[name], last='or')}.")


def require_tuning(
    bootstrap: int | None, population: object, share: float | None, folds: object = 5, repeats: int = 1
) -> None:
    """Raises `AuditError` unless the methods' options are in range and go together."""
    if (population is None) != (share is None) or not (share is None or 0 < share < 1):
        raise AuditError(
            "--population-data and --selected-share go together. The share is the part of the whole population "
            "that is selected, between 0 and 1."
        )
    for name, value, least in (("bootstrap", bootstrap, 10), ("folds", folds, 2), ("repeats", repeats, 1)):
        if isinstance(value, int) and value < least:
            raise AuditError(f"{name} must be at least {least}.")


def confounder_gap_in(given: object) -> tuple[float, ...]:
    """One gap in standard deviations, or two prevalences, from a number, a list or a text. None gives neither."""
    if given is None:
        return ()
    parts = given.split(",") if isinstance(given, str) else given if isinstance(given, Iterable) else [given]
    try:
        gap = tuple(float(str(part)) for part in parts)
    except ValueError:
        gap = ()
    is_difference = len(gap) == 1 and math.isfinite(gap[0]) and gap[0] != 0
    are_prevalences = len(gap) == 2 and gap[0] != gap[1] and all(0 <= share <= 1 for share in gap)
    if not (is_difference or are_prevalences):
        raise AuditError(
            f"the confounder gap cannot be {given!r}. Give a number of standard deviations other than 0, as in 0.5, "
            "or two different prevalences from 0 to 1, among the exposed and among the others, as in 0.4,0.1."
        )
    return gap


def names_in(given: str | Sequence[str]) -> list[str]:
    """The names in a list or in a text with commas, without blanks."""
    return [name for each in (given.split(",") if isinstance(given, str) else given) if (name := str(each).strip())]
