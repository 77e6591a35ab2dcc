"""What an audit finds. The JSON shows these fields under these names, and every format reads them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

SCHEMA = 1
SKIP = "skip"
OF_UNKNOWN_MODELS = ("unreadable", "undeclared-feature")

Names = tuple[str, ...]
Severity = Literal["error", "accepted", "warning", "note"]
Verdict = Literal["valid", "invalid", "unidentified", "unknown"]

_NOT_IN_JSON: Mapping[str, Any] = {"json": False}


@dataclass(frozen=True)
class Finding:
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

    @property
    def fails(self) -> bool:
        return self.severity == "error" and self.new is not False


@dataclass(frozen=True)
class Acceptance:
    code: str
    """A finding's code, or SKIP for a fit that is left out."""
    variables: Names
    reason: str
    file: str | None
    line: int | None
    outcome: str | None = None
    paths: Names | None = field(default=None, metadata=_NOT_IN_JSON)
    """For one in the configuration, the files and folders that it is limited to."""
    must_match: bool = field(default=True, metadata=_NOT_IN_JSON, compare=False)
    """False when some of its files are not being audited."""


@dataclass(frozen=True)
class Repair:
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
class Assumption:
    """A single change to the DAG that would overturn a pass."""

    change: str
    tail: str
    head: str
    message: str


@dataclass(frozen=True)
class Assumptions:
    changes: tuple[Assumption, ...]
    complete: bool


@dataclass(frozen=True)
class Estimate:
    estimate: float
    se: float
    ci: tuple[float, float]
    r2: float
    bic: float
    n: int


@dataclass(frozen=True)
class Bias:
    estimate: float
    se: float
    ci: tuple[float, float]
    by_variable: Mapping[str, float]


@dataclass(frozen=True)
class Comparison:
    exposure: str
    contrast: str
    proposed: Estimate
    recommended: Estimate | None
    bias: Bias | None


@dataclass(frozen=True)
class Covariate:
    t_outcome: float | None
    t_exposure: float | None
    columns: int = 1
    wald_outcome: float | None = None
    wald_exposure: float | None = None


@dataclass(frozen=True)
class Benchmark:
    """A hidden confounder some times as strong as a covariate, and the estimate that it would leave."""

    variable: str
    times: int
    r2_exposure: float
    r2_outcome: float
    estimate: float


@dataclass(frozen=True)
class Contour:
    estimate: float
    points: tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class Robustness:
    robustness_value: float
    robustness_value_at_5_percent: float
    partial_r2: float
    benchmarks: tuple[Benchmark, ...]
    contours: tuple[Contour, ...] = field(metadata=_NOT_IN_JSON)
    reach: float = field(metadata=_NOT_IN_JSON)
    """The largest partial R² that the contours cover."""


@dataclass(frozen=True)
class EValue:
    risk_ratio: float
    estimate: float
    interval: float


@dataclass(frozen=True)
class Arm:
    n: int
    effective_n: float
    range: tuple[float, float]
    histogram: tuple[int, ...] = field(metadata=_NOT_IN_JSON)


@dataclass(frozen=True)
class Balance:
    before: float
    after: float


@dataclass(frozen=True)
class Overlap:
    exposed: Arm
    unexposed: Arm
    share_outside: float
    largest_weight: float
    balance: Mapping[str, Balance]

    @property
    def thin_arm(self) -> tuple[str, Arm] | None:
        """An arm that, once weighted, is worth less than a fifth of its rows."""
        arms = {"exposed": self.exposed, "unexposed": self.unexposed}
        name, arm = min(arms.items(), key=lambda entry: entry[1].effective_n / entry[1].n)
        return (name, arm) if arm.effective_n < 0.2 * arm.n else None


@dataclass(frozen=True)
class DagTest:
    first: str
    second: str
    given: Names
    correlation: float
    p: float
    p_adjusted: float
    contradicted: bool


@dataclass(frozen=True)
class DagTests:
    tests: tuple[DagTest, ...]
    skipped: int
    n: int


@dataclass(frozen=True)
class ImpliedBias:
    """Population values in the linear model that the DAG's coefficients define."""

    true_effect: float
    proposed: float
    recommended: float
    proposed_bias: float
    recommended_bias: float


@dataclass(frozen=True)
class BiasSpread:
    """The 5th, 50th and 95th percentile of the bias's size, over drawn coefficients."""

    proposed: tuple[float, ...]
    recommended: tuple[float, ...]


@dataclass(frozen=True)
class AsWritten:
    coefficient: float | None
    n: int


@dataclass(frozen=True)
class FitResult:
    n: int
    source: str
    family: str
    scale: str
    stand_in: str | None
    as_written: AsWritten
    proposed: Estimate
    recommended: Estimate | None
    bias: Bias | None
    contrasts: tuple[Comparison, ...]
    covariates: Mapping[str, Covariate]
    rows_dropped: int
    missing: Mapping[str, int]
    clusters: int | None
    notes: Names
    bic_threshold: float = field(metadata=_NOT_IN_JSON)
    """The size of t below which BIC drops a variable."""
    is_probability: bool = field(metadata=_NOT_IN_JSON)
    is_outcome_as_measured: bool = field(metadata=_NOT_IN_JSON)
    """False when it was logged or rescaled, so that the DAG's unit no longer applies."""
    sensitivity: Robustness | None = None
    e_value: EValue | None = None
    overlap: Overlap | None = None
    exposure_is_separated: bool = False
    dag_tests: DagTests | None = None


@dataclass(frozen=True)
class MethodResult:
    estimate: float | None = None
    se: float | None = None
    ci: tuple[float, float] | None = None
    justified: bool | None = None
    """None when there was no DAG to say."""
    why: str = ""
    n: int | None = None
    inputs: Mapping[str, Names] = field(default_factory=dict)
    warnings: Names = ()
    failure: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict, metadata={"json": "inline"})
    """What is particular to the method. In the JSON these keys stand beside the others."""


@dataclass(frozen=True)
class ModelResult:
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
    repair: Repair | None = None
    fix: Repair | None = None
    """The repair or, where no set is valid, the edits that remove what harm can be removed."""
    recommended: Names = ()
    reasons: Mapping[str, str] = field(default_factory=dict)
    amplifiers: Names = ()
    to_measure: Names = ()
    routes: tuple[Route, ...] = ()
    fit: FitResult | None = None
    fit_skipped: str | None = None
    implied_bias: ImpliedBias | None = None
    methods: Mapping[str, MethodResult] = field(default_factory=dict)
    methods_skipped: Mapping[str, str] = field(default_factory=dict)
    chosen_by_fit: Mapping[str, MethodResult] = field(default_factory=dict)
    """What BIC and the outcome's lasso would have picked."""
    dag_index: int = 0
    """Which DAG it was held to: 0 for `dag`, and otherwise its place in `other_dags`, from 1."""
    roles: Mapping[str, Names] = field(default_factory=dict, metadata=_NOT_IN_JSON)

    @property
    def passed(self) -> bool:
        return not any(finding.fails for finding in self.findings)


@dataclass(frozen=True)
class DagResult:
    file: str | None
    nodes: Names
    edges: tuple[tuple[str, str], ...]
    bidirected: tuple[tuple[str, str], ...]
    latent: Names
    selection: Names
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


@dataclass(frozen=True)
class Skipped:
    file: str | None
    line: int | None
    reason: str
    on_purpose: bool = field(default=False, metadata=_NOT_IN_JSON)


@dataclass(frozen=True)
class Evidence:
    """What only a report asks for."""

    assumptions: Assumptions | None = None
    bias_spread: BiasSpread | None = None


@dataclass(frozen=True)
class Provenance:
    version: str
    command: str | None
    seed: int
    hashes: Mapping[str, str]


@dataclass(frozen=True)
class Problem:
    """Bad input that kept one file, among several, from being audited."""

    file: str | None
    line: int | None
    message: str


@dataclass(frozen=True)
class ModelChange:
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
    se: float | None = field(default=None, metadata=_NOT_IN_JSON)


@dataclass(frozen=True)
class DagChange:
    file: str | None
    is_new: bool
    added: Names
    removed: Names
    """Statements, such as `a -> b` and `u [latent]`."""


@dataclass(frozen=True)
class Changes:
    base: str
    commit: str
    models: tuple[ModelChange, ...]
    dags: tuple[DagChange, ...]
    new_acceptances: tuple[Acceptance, ...]


@dataclass(frozen=True)
class Audit:
    dags: tuple[DagResult, ...] = field(metadata=_NOT_IN_JSON)
    models: tuple[ModelResult, ...]
    skipped: tuple[Skipped, ...]
    errors: tuple[Problem, ...]
    acceptances: tuple[Acceptance, ...]
    findings: tuple[Finding, ...]
    """Those that concern no one model."""
    changes: Changes | None = None

    @property
    def dag(self) -> DagResult:
        return self.dags[0]

    def dag_of(self, model: ModelResult) -> DagResult:
        return self.dags[model.dag_index]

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
