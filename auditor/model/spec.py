"""One model as a script fits it: all that the judge and the fits are told, whatever the script's language."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from auditor.model.dag_file import DagFile
from auditor.model.imputation import Pooled
from auditor.model.lineage import Derived, Filter, Lineage, Presumption, Unknown, ancestry, coarse
from auditor.model.places import Place, Site
from auditor.model.recipe import Step
from auditor.model.snapshot import Snapshot
from auditor.model.sources import DataSource
from auditor.records import record
from auditor.results.common import Estimand
from auditor.stats.covariance import Covariance
from auditor.stats.families import Family, Ties


@record
class Column:
    """One column of a matrix, or one expression in a formula."""

    name: str
    lineage: Lineage
    recipe: Step
    place: Place
    origin: DataSource | None = None
    """The table that its rows come from."""
    filters: tuple[Filter, ...] = ()
    """The conditions that its rows have passed."""
    missing_when: tuple[Filter, ...] = ()
    """The conditions behind the gaps that the script made in it. A fit drops those rows."""
    unknown: Unknown | None = None
    """A step that may have changed its rows, or any of its table's columns."""
    inputs: "tuple[Column, ...]" = ()
    """For an expression, the table's columns that it reads."""
    expression: str | None = None
    """The code that made it."""
    categorical: bool = False
    has_boolean_levels: bool = False
    """Whether true and false are two levels to the model, and not the numbers 1 and 0."""
    is_recoded: bool = False
    """Whether its levels are coded in another way than against a baseline."""
    history: Callable[[bool], Iterable[Snapshot]] = lambda may_load: ()
    """The tables that it came through, latest first. With `may_load`, a table may be loaded to list its columns."""

    @property
    def reads(self) -> "tuple[Column, ...]":
        """The table's columns behind it: its inputs, or else itself."""
        return self.inputs or (self,)

    @property
    def has_levels(self) -> bool:
        """Whether the model is told to take it as categories, whatever it holds."""
        return self.categorical or self.recipe.operation == "categorical"


Term = tuple[Column, ...]
"""The product of its columns."""


class Role(Enum):
    """What a column is to a model, other than its response or a plain part of a term."""

    WEIGHTS = auto()
    CLUSTERS = auto()
    INSTRUMENTS = auto()
    ENDOGENOUS = auto()
    """Terms that the instruments stand in for."""
    TREATMENTS = auto()
    """The only terms whose effect it estimates. Where there are none, it estimates that of each term."""
    EVENT = auto()
    """Whether a row's time ends in the event, or in censoring."""
    ENTRY = auto()
    """When a row comes under observation."""
    OFFSETS = auto()
    """Terms whose coefficient is fixed at one."""
    RANDOM_INTERCEPTS = auto()
    """Categories whose levels' effects are shrunk towards their mean."""
    ABSORBED = auto()
    """Strata and absorbed effects, which are held fixed and have no coefficient."""
    WITHOUT_SINGLETONS = auto()
    """Terms of fixed effects in which a row that is alone in its group is dropped."""


@dataclass(frozen=True)
class Ridge:
    """An L2 penalty: its strength times the squared coefficients is added to the deviance or the sum of squares."""

    lowest: float = 0
    highest: float = math.inf
    """The strength lies between these. They differ where it is tuned on the data, or is not known."""
    per_row: bool = False
    """Whether the strength is multiplied by the number of rows."""
    has_intercept: bool = False
    """Whether the intercept is shrunk too."""
    by_column: tuple[float, ...] = ()
    """A factor for each coefficient's strength, where they differ."""
    l1: float = 0
    """The strength for each row of an L1 penalty beside it, on half the sum of squares."""


@dataclass(frozen=True)
class Likelihood:
    """A model that statsmodels fits and the auditor's own regression does not, by statsmodels' names."""

    model: str
    link: str
    family: str | None = None
    options: tuple[tuple[str, object], ...] = ()
    """The further arguments of the family or, without one, of the model."""


@dataclass(frozen=True)
class Traits:
    """What kind of estimator a model is."""

    family: Family | None = None
    """None leaves the choice to the response's values."""
    linear: bool = False
    """Whether each column gets one slope, as it does not in a forest."""
    penalised: bool = False
    """Whether an L1 penalty may set coefficients to zero."""
    ridge: Ridge | None = None
    refittable: bool = False
    """Whether a refit gives the script's own coefficients: by `likelihood`, or else by the auditor's regression."""
    likelihood: Likelihood | None = None
    estimand: Estimand | None = None
    """Whose effects it averages, if it lets them differ. A regression with one slope aims at no such average."""
    has_counts: bool = False
    """Whether each weight says how many alike cases its row stands for."""
    is_of_quantile: bool = False
    censored: bool = False
    """Whether the response is a time that may have been cut short."""
    ties: Ties | None = None
    """Set for a Cox model."""
    is_at_risk_on_entry: bool = False
    """Whether a row is in the risk set of an event at the very time of its entry."""
    first_level_is_event: bool = False
    """Whether it models the first of a response's two levels, where most estimators model the second."""


@record
class ModelSpec:
    """One fit: its response, its terms, the roles of its other columns, and what is not known of it."""

    site: Site
    estimator: str
    response: Column | None = None
    """None only if the model is `unknown`."""
    terms: tuple[Term, ...] = ()
    roles: Mapping[Role, tuple[Column, ...]] = field(default_factory=dict)
    products: Mapping[Role, tuple[Term, ...]] = field(default_factory=dict)
    """A role's whole terms, where a formula may have multiplied its columns."""
    traits: Traits = Traits()
    intercept: bool = True
    has_formula: bool = False
    covariance: Covariance | None = None
    """How the script gets its own interval. None if it has none, or if that is not reproduced."""
    written: "ModelSpec | None" = None
    """The model as the script has it, where flags have changed its weights or clusters."""
    weights_are_optional: bool = False
    """Set for weights given by flag, which the DAG need not declare."""
    unknown: Unknown | None = None
    """Why the terms themselves cannot be told."""
    sites: tuple[Site, ...] = ()
    """The calls that lead to the fit, outermost first, and those that complete it."""
    identity: object = field(default_factory=object)
    """Shared by the amended copies of one fit."""
    propensity: "ModelSpec | None" = None
    """The model of the exposure that a library's estimator is known to adjust by, beside any terms of its own."""
    summary: "Summary | None" = None
    """Set where this is no fit, but an estimate that the script computes itself."""

    @property
    def factors(self) -> list[Column]:
        """The columns of all the terms, each once."""
        return list(dict.fromkeys(column for term in self.terms for column in term))

    def columns(self, role: Role) -> tuple[Column, ...]:
        """The columns in a role."""
        return self.roles.get(role, ())

    def terms_in(self, role: Role) -> tuple[Term, ...]:
        """The terms in a role."""
        terms = self.products.get(role, ())
        in_terms = {column for term in terms for column in term}
        return (*terms, *((column,) for column in self.columns(role) if column not in in_terms))

    def with_role(self, role: Role, *columns: Column) -> "ModelSpec":
        """The same model with these columns in the role, in place of any others."""
        return replace(self, roles={**self.roles, role: columns})

    @property
    def weights(self) -> Column | None:
        """The weight of each row, if the rows have any."""
        return next(iter(self.columns(Role.WEIGHTS)), None)

    @property
    def instruments(self) -> tuple[Column, ...]:
        """The excluded instruments."""
        return self.columns(Role.INSTRUMENTS)

    @property
    def used(self) -> list[Column]:
        """Every column that bears on the estimate. Clusters bear only on its interval."""
        in_roles = (column for role, columns in self.roles.items() if role is not Role.CLUSTERS for column in columns)
        return list(dict.fromkeys([*filter(None, [self.response]), *in_roles, *self.factors]))

    @property
    def filters(self) -> list[Filter]:
        """What the rows passed, and the conditions behind the gaps that the fit drops."""
        return list(dict.fromkeys(each for column in self.used for each in (*column.filters, *column.missing_when)))

    @property
    def unknown_term(self) -> Unknown | None:
        """Why its terms cannot be told, or one that has no name of its own."""
        nameless = [each for each in self.factors if isinstance(each.lineage, Derived | Unknown)]
        sources = (each for each in ancestry(coarse(each.lineage for each in nameless)) if isinstance(each, Unknown))
        matrices = (each.unknown for each in nameless if each.unknown and not self.has_formula)
        return self.unknown or next(sources, None) or next(matrices, None)

    @property
    def presumption(self) -> Presumption | None:
        """Set if the terms could not be told, and are only the likeliest."""
        return next((each.test for each in self.filters if isinstance(each.test, Presumption)), None)

    @property
    def first_unknown(self) -> Unknown | None:
        """What keeps the terms or the rows from being known."""
        return self.unknown or next(filter(None, (column.unknown for column in self.used)), None)


@record
class Score(Lineage):
    """A prediction or a residual of an earlier model."""

    model: ModelSpec
    inputs: tuple[Lineage, ...]
    recipe: Step
    """Stands for the response's expected value in each row. It cannot be replayed, only replaced."""
    rows: Column
    """The rows that it is for."""
    read: Callable[[Column], Step]
    """Gives one of the model's columns as those rows have it."""
    altered: tuple[Lineage, ...] = ()
    """The model's columns that those rows have in another form: unscaled, say, or made from other columns."""
    fixed: tuple[Lineage, ...] = ()
    """Those that are a constant there."""
    is_residual: bool = False
    is_of_classes: bool = False
    """Whether the expected value is the chance of the response's later level."""

    @property
    def parts(self) -> tuple[Lineage, ...]:
        return self.inputs


@record
class Summary:
    """A number that a script computes from columns, such as a difference of weighted means."""

    recipe: Step
    columns: tuple[Column, ...]
    keys: tuple[Lineage, ...]
    """What the columns were grouped by."""
    sites: tuple[Site, ...]
    """The calls that lead to it, and its own expression last."""
    per_row: bool = False
    """Whether it has a value for each row, whose mean is the number."""

    @property
    def lineages(self) -> list[Lineage]:
        """All that went into its values, or chose its rows."""
        conditions = (each.test for column in self.columns for each in (*column.filters, *column.missing_when))
        return [*(column.lineage for column in self.columns), *self.keys, *conditions]


@dataclass(eq=False, repr=False)
class Usage:
    """What a script does with its fits and its columns, once it has them."""

    summaries: dict[Step, Summary] = field(default_factory=dict)
    predicted: set[object] = field(default_factory=set)
    """The identities of the fits whose predictions or residuals it takes."""
    consulted: set[object] = field(default_factory=set)
    """Those of the fits that it looks at in any way."""
    replicates: set[object] = field(default_factory=set)
    """Those of the fits that it makes in a loop which draws at random, with that loop's summaries and resamples."""
    resamples: dict[Step, Step] = field(default_factory=dict)
    """For the positions of each resample or fold of a table, those of all its rows."""
    presumed_columns: dict[Place, dict[str, None]] = field(default_factory=dict)
    """The names that it looks for, on each line, in a table whose header is out of reach."""
    has_imputations: bool = False
    """Whether it fills any gaps by random draws."""
    pooled: dict[object, Mapping[str, Pooled]] = field(default_factory=dict)
    """After a run: by the identity of a fit on such draws, its coefficients over all the completed tables."""
    graphs: list[DagFile] = field(default_factory=list)
    """Those that it gives to its estimators."""
    unread_tables: dict[Unknown, tuple[Lineage, ...]] = field(default_factory=dict)
    """The columns that it hands to each step that was not understood, once there are predictions."""
