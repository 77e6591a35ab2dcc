"""The figures of the two fits and of the further methods."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from auditor.results.common import NOT_IN_JSON, Estimand, Measure, Names

OwnMeasure = Measure | Literal["hazard-ratio"]
Interval = tuple[float, float]
FOR_PRECISION = "(for precision)"
REMAINDER = "(remainder)"


@dataclass(frozen=True)
class Recoding:
    """How a fitted column relates to the DAG's variable as it was measured."""

    kind: Literal["linear", "standardised", "log", "indicator", "other"]
    name: str
    """What the script calls it."""
    factor: float = 1
    """Its change for a unit of the variable, or of the variable's natural logarithm. Of any other function, -1 if
    that falls as the variable rises."""
    is_binary: bool = False
    """Whether the variable is 0 or 1."""
    shift: float = 0
    """What is added before the logarithm is taken."""
    conditions: tuple[str, str] | None = None
    """For an indicator, what the variable is where that is 0, and where it is 1."""
    per: float = 1
    """What a fitted slope is multiplied by to be one in this column."""
    horizon: float | None = None
    """For a time to an event, the column is whether that has come by this time."""

    @property
    def is_as_measured(self) -> bool:
        """Whether a change in it is the same change in the variable."""
        return self.kind == "linear" and self.factor == 1


@dataclass(frozen=True)
class AsWritten:
    """The exposure's row in the script's own summary."""

    coefficient: float | None
    n: int
    se: float | None = None
    ci: Interval | None = None
    measure: OwnMeasure | None = None
    ratio: float | None = None
    ratio_ci: Interval | None = None
    term: str | None = None
    covariance: str | None = None
    interacts_with: Names = ()
    """The coefficient is the effect where these are zero, or at their baselines."""
    gap: float | None = field(default=None, metadata=NOT_IN_JSON)
    """The contrast's effect as a multiple of the coefficient. None if that is only one of the exposure's terms."""
    exposure: Recoding | None = field(default=None, metadata=NOT_IN_JSON)
    outcome: Recoding | None = field(default=None, metadata=NOT_IN_JSON)
    """Set where it is not the comparison's."""
    is_of_other_level: bool = field(default=False, metadata=NOT_IN_JSON)
    """Whether the script models the other of the outcome's two levels than the comparison does."""


@dataclass(frozen=True)
class Estimate:
    estimate: float
    se: float
    ci: tuple[float, float]
    r2: float
    bic: float
    n: int
    means: tuple[float, float] | None = None
    """The standardised mean outcome at the baseline, and under the exposure."""
    ratio: float | None = None
    ratio_ci: Interval | None = None
    rate_difference: float | None = None


@dataclass(frozen=True)
class Bias:
    estimate: float
    se: float
    ci: tuple[float, float]
    by_variable: Mapping[str, float]
    by_change: Mapping[str, float]
    """The same split over only what the fix changes. What the other variables add is one part, under FOR_PRECISION."""
    ratio: float | None = None
    ratio_ci: Interval | None = None


@dataclass(frozen=True)
class Comparison:
    exposure: str
    contrast: str
    proposed: Estimate
    recommended: Estimate | None
    bias: Bias | None
    recoding: Recoding = field(metadata=NOT_IN_JSON)
    """What the contrast is, in terms of the DAG's exposure."""
    as_written: AsWritten | None = None


@dataclass(frozen=True)
class Subgroup:
    """The effects within one level of a variable. They are None if the level lacks an arm."""

    n: int
    proposed: Estimate | None = None
    recommended: Estimate | None = None
    bias: Bias | None = None
    contrasts: tuple[Comparison, ...] = ()


@dataclass(frozen=True)
class SubgroupTest:
    """That the recommended model's effect is the same in every level. Two levels have a gap: second less first."""

    statistic: float
    df: int
    p: float
    estimate: float | None = None
    se: float | None = None
    ci: Interval | None = None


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
class RiskCurves:
    """The standardised risk by each time, at the exposure's baseline and under the exposure."""

    times: tuple[float, ...]
    baseline: tuple[float, ...]
    treated: tuple[float, ...]


@dataclass(frozen=True)
class Basis:
    """What a fit rests on, as far as only sentences need it."""

    filters: Names = ()
    """The script's conditions on its rows, in its own words."""
    weights: str | None = None
    cases: int | None = None
    """How many the rows stand for, under frequency weights."""
    offsets: Names = ()
    is_in_each_arm: bool = False
    has_constant_effect: bool = False
    """Whether the model gives everyone the same effect, whatever the estimand."""
    has_small_arm: bool = False
    turn: str | None = None
    """Which of a loop's fits this is, as a sentence."""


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
    outcome: Recoding = field(metadata=NOT_IN_JSON)
    measure: Measure = "difference"
    estimand: Estimand = "ate"
    basis: Basis = field(default=Basis(), metadata=NOT_IN_JSON)
    first_stage_f: float | None = None
    horizon: float | None = None
    curves: RiskCurves | None = field(default=None, metadata=NOT_IN_JSON)
    subgroups_of: str | None = None
    by: Mapping[str, Subgroup] | None = None
    by_test: SubgroupTest | None = None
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
