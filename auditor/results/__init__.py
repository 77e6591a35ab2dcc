"""What an audit finds. The JSON shows these fields under these names, and every format reads them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from auditor.lines import CellLine
from auditor.results.common import NOT_IN_JSON as NOT_IN_JSON
from auditor.results.common import Acceptance as Acceptance
from auditor.results.common import Names as Names
from auditor.results.common import Purpose as Purpose
from auditor.results.common import Verdict as Verdict

if TYPE_CHECKING:
    from auditor.results.changes import Changes
    from auditor.results.design import Alternative, DesignCheck, DesignPlot
    from auditor.results.numbers import FitResult, MethodResult

SCHEMA = 1
SKIP = "skip"
PRIMARY = "primary"
OF_UNKNOWN_MODELS = ("unreadable", "undeclared-feature")

Severity = Literal["error", "accepted", "warning", "note"]


class _OnLine:
    line: int | None

    @property
    def cell(self) -> int | None:
        """In a notebook, the cell that the line is in."""
        return self.line.cell if isinstance(self.line, CellLine) else None


@dataclass(frozen=True)
class Finding(_OnLine):
    code: str
    severity: Severity
    variables: Names
    message: str
    fix: str
    path: Names = ()
    links: Names = ()
    """The arrow between each node of `path` and the next: ->, <- or <->."""
    held: Names = ()
    """The nodes of `path` that the model holds fixed."""
    file: str | None = None
    line: int | None = None
    reason: str | None = None
    """Why it was accepted."""
    new: bool | None = None
    """Whether the base revision lacked it; None when there is no base."""
    secondary: bool = False
    """Whether its model is secondary, so that it fails nothing."""
    in_repair: bool = field(default=False, metadata=NOT_IN_JSON, compare=False)
    """Whether the model's `fix` and `to_measure` already say what this one's `fix` says."""
    in_brief: str = field(default="", metadata=NOT_IN_JSON, compare=False)
    """Its part of a sentence that reports several of its kind at once."""

    @property
    def fails(self) -> bool:
        return self.severity == "error" and self.new is not False and not self.secondary


@dataclass(frozen=True)
class Repair:
    """The fewest edits that make a model valid."""

    add: Names = ()
    remove: Names = ()
    drop_filters: Names = ()
    smallest: bool = True


@dataclass(frozen=True)
class Route:
    """A way to the effect other than adjustment."""

    method: str
    variables: Names
    controls: Names
    message: str


@dataclass(frozen=True)
class ImpliedBias:
    """Population values in the linear model that the DAG's coefficients define."""

    true_effect: float
    proposed: float
    recommended: float
    proposed_bias: float
    recommended_bias: float


@dataclass(frozen=True)
class Coefficient:
    """What a feature's coefficient estimates."""

    meaning: Literal["total", "direct", "none"]
    held: Names = ()
    """For a direct effect, the terms on the feature's causal paths. Otherwise, what the model holds on `path`."""
    path: Names = ()
    links: Names = ()
    reason: str | None = None
    """Why it is no effect. `path` is the witness, where there is one."""
    interacts_with: Names = ()


@dataclass(frozen=True)
class ModelResult(_OnLine):
    file: str | None
    line: int | None
    exposure: Names
    outcome: str
    verdict: Verdict
    findings: tuple[Finding, ...]
    features: Names = ()
    filters: Names = ()
    propensity_features: Names = ()
    instruments: Names = ()
    assumptions: tuple[str, ...] = ()
    """What the verdict rests on besides the DAG."""
    design: str | None = None
    """None if the model could not be judged."""
    design_assumptions: tuple[str, ...] = field(default=(), metadata=NOT_IN_JSON)
    """Those of the assumptions that come with the design. The others are findings too."""
    checks: tuple[DesignCheck, ...] = ()
    alternative: Alternative | None = None
    plot: DesignPlot | None = None
    repair: Repair | None = None
    fix: Repair | None = None
    """The repair or, where no set is valid, the edits that remove what harm can be removed."""
    recommended: Names = ()
    reasons: Mapping[str, str] = field(default_factory=dict)
    amplifiers: Names = ()
    to_measure: Names = ()
    routes: tuple[Route, ...] = ()
    coefficients: Mapping[str, Coefficient] = field(default_factory=dict)
    fit: FitResult | None = None
    fit_skipped: str | None = None
    fit_wanted: bool = field(default=True, metadata=NOT_IN_JSON)
    """False under `--no-fit`."""
    implied_bias: ImpliedBias | None = None
    methods: Mapping[str, MethodResult] = field(default_factory=dict)
    methods_skipped: Mapping[str, str] = field(default_factory=dict)
    chosen_by_fit: Mapping[str, MethodResult] = field(default_factory=dict)
    """What BIC and the outcome's lasso would have picked."""
    terms_verdict: Verdict | None = None
    """For a model with a step that was not understood, the verdict on its terms by their names."""
    label: str | None = None
    """What tells it from the other models of its line."""
    purpose: Purpose | None = None
    """With `--mediator`, which of the analysis's fits it is."""
    primary: bool = False
    """Whether `# audit: primary` marks it."""
    secondary: bool = False
    """Whether another fit of its file and its question is primary."""
    dag_index: int = 0
    """Which DAG it was held to: 0 for `dag`, and otherwise its place in `other_dags`, from 1."""
    roles: Mapping[str, Names] = field(default_factory=dict, metadata=NOT_IN_JSON)

    @property
    def passed(self) -> bool:
        return not any(finding.fails for finding in self.findings)

    def assuming(self, *sentences: str) -> ModelResult:
        """The result with further assumptions, which every format shows beside the verdict."""
        return replace(
            self,
            assumptions=(*self.assumptions, *sentences),
            design_assumptions=(*self.design_assumptions, *sentences),
        )


@dataclass(frozen=True)
class DagResult:
    """One DAG, and what it says to adjust for."""

    file: str | None
    nodes: Names
    edges: tuple[tuple[str, str], ...]
    bidirected: tuple[tuple[str, str], ...]
    latent: Names
    selection: Names
    censoring: Names
    labels: Mapping[str, str]
    units: Mapping[str, str]
    columns: Mapping[str, Names]
    exposure: Names
    outcome: str
    effect: str
    population: str
    identifiable: bool
    minimal_sets: tuple[Names, ...]
    minimal_sets_complete: bool
    optimal_set: Names | None
    cheapest_set: Names | None
    cheapest_cost: float | None
    instruments: Names
    conditional_instruments: Mapping[str, Names]
    roles: Mapping[str, Names]
    recommended: Names
    reasons: Mapping[str, str]
    never_adjust: Mapping[str, str]
    leave_out: Mapping[str, str]
    obstacles: tuple[Finding, ...]
    """Why no set is valid, whatever the model."""
    to_measure: Names
    routes: tuple[Route, ...]
    panel_marks: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    mediators: Names = ()
    """Those that the direct effect does not pass through."""
    positions: Mapping[str, tuple[float, float]] = field(default_factory=dict, metadata=NOT_IN_JSON)
    """Where the DAG's file puts its nodes: across and down, in any unit."""


@dataclass(frozen=True)
class Skipped:
    """A fit that is not audited, and why."""

    file: str | None
    line: int | None
    reason: str
    on_purpose: bool = field(default=False, metadata=NOT_IN_JSON)


@dataclass(frozen=True)
class Problem:
    """Bad input that kept one file, among several, from being audited."""

    file: str | None
    line: int | None
    message: str
    excerpt: str = field(default="", metadata=NOT_IN_JSON, repr=False)
    """Text that may quote the data, for standard error alone."""


@dataclass(frozen=True)
class Audit:
    """All that one audit found."""

    dags: tuple[DagResult, ...] = field(metadata=NOT_IN_JSON)
    models: tuple[ModelResult, ...]
    skipped: tuple[Skipped, ...]
    errors: tuple[Problem, ...]
    acceptances: tuple[Acceptance, ...]
    findings: tuple[Finding, ...]
    """Those that concern no one model."""
    changes: Changes | None = None
    passed_over: Names = ()
    """The files in the folders that make no fit, or are in a language that is not read."""

    @property
    def dag(self) -> DagResult:
        return self.dags[0]

    def dag_of(self, model: ModelResult) -> DagResult:
        dag = self.dags[model.dag_index]
        # The other fits of a mediation analysis are of total effects.
        return replace(dag, effect="total", mediators=()) if dag.mediators and model.purpose != "outcome" else dag

    @property
    def passed(self) -> bool:
        return not self.errors and all(model.passed for model in self.models)

    @property
    def obstacles(self) -> list[Finding]:
        """What keeps models from being judged, and counts."""
        return [
            finding
            for model in self.models
            for finding in model.findings
            if finding.fails and finding.code in OF_UNKNOWN_MODELS
        ]

    @property
    def exit_code(self) -> int:
        return 2 if self.errors or self.obstacles else 0 if self.passed else 1
