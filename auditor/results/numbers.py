"""The figures of the two fits and of the further methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from auditor.results.common import NOT_IN_JSON, Estimand, Measure, Names

ContrastKind = Literal["unit", "indicator", "other"]
"""One unit more of the exposure itself, 1 against 0, or something that only its label can say."""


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
    kind: ContrastKind = field(metadata=NOT_IN_JSON)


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
    contours: tuple[Contour, ...] = field(metadata=NOT_IN_JSON)
    reach: float = field(metadata=NOT_IN_JSON)
    """The largest partial R² that the contours cover."""
    is_clustered: bool = False
    """If so, the value at 5% is approximate: it supposes that the confounder leaves the design effect as it is."""


@dataclass(frozen=True)
class TippingPoint:
    """The effect on the outcome at which a hidden confounder would account for the estimate."""

    gap: tuple[float, ...]
    """How it differs between the arms: in standard deviations, or as its prevalence in each."""
    measure: Measure
    estimate: float | None
    interval: float | None
    """The same for the confidence limit nearer no effect. Each is None where no effect would be enough."""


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
    histogram: tuple[int, ...] = field(metadata=NOT_IN_JSON)
    unadjusted_n: float = field(metadata=NOT_IN_JSON)
    """Its effective size under the rows' own weights alone."""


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
    estimand: Estimand = field(metadata=NOT_IN_JSON)

    @property
    def thin_arm(self) -> tuple[str, Arm] | None:
        """An arm that weighting leaves with less than a fifth of its size.

        For the effect on one arm, the other may lose any number of rows that are unlike it. So that arm is held to
        the smaller of the two sizes.
        """
        arms = {"exposed": self.exposed, "unexposed": self.unexposed}
        smaller = min(arm.unadjusted_n for arm in arms.values())
        shares = {
            name: arm.effective_n / (arm.unadjusted_n if self.estimand == "ate" else smaller)
            for name, arm in arms.items()
        }
        name = min(shares, key=shares.__getitem__)
        return (name, arms[name]) if shares[name] < 0.2 else None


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
    bic_threshold: float = field(metadata=NOT_IN_JSON)
    """The size of t below which BIC drops a variable."""
    is_probability: bool = field(metadata=NOT_IN_JSON)
    is_outcome_as_measured: bool = field(metadata=NOT_IN_JSON)
    """False when it was logged or rescaled, so that the DAG's unit no longer applies."""
    measure: Measure = "difference"
    estimand: Estimand = "ate"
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
    title: str = field(default="", metadata=NOT_IN_JSON, repr=False)
    remarks: Names = field(default=(), metadata=NOT_IN_JSON, repr=False)
    """All that an audit says of it in words: `why`, the details and the warnings."""
    is_diagnostic: bool = field(default=False, metadata=NOT_IN_JSON, repr=False)
    """Whether the estimate is only the recommended model's."""
