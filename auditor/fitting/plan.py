"""Which terms the proposed and the recommended model have."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from auditor.data.replay import Replay
from auditor.errors import AuditError, CannotFit
from auditor.graph.dag import Nodes
from auditor.graph.relax import relax
from auditor.judge.available_columns import AvailableColumns
from auditor.judge.binding import Binder, exposures_in
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.products import descends_from_exposure
from auditor.judge.two_step.parts import version_of
from auditor.judge.verdict import Judgement
from auditor.model.lineage import Unknown, coarse
from auditor.model.recipe import Step
from auditor.model.spec import Column, ModelSpec, Role, Term, Traits
from auditor.names import did_you_mean, listed
from auditor.results.common import Estimand, Measure


@dataclass(frozen=True)
class FollowUp:
    """The columns of a time to an event. With no `event`, every time is that of one."""

    time: Column
    event: Column | None
    entry: Column | None = None
    horizon: float | None = None
    is_own: bool = True
    """False if a Cox model stands in for the script's."""

    @property
    def columns(self) -> tuple[Column, Column | None, Column | None]:
        """The time, the event and the entry."""
        return self.time, self.event, self.entry


@dataclass(frozen=True)
class Plan:
    """All that is to be fitted for one model."""

    fit: ModelSpec
    target: Column
    exposures: tuple[str, ...]
    resolver: ColumnResolver
    available: AvailableColumns
    proposed: list[Term]
    recommended: list[Term] | None
    """None when the table lacks a column that it needs."""
    lacking: CannotFit | None = None
    bypass: Mapping[Step, Step] | None = None
    """What replays the rows without the filters that bias the effect."""
    dropped_filters: tuple[str, ...] = ()
    drops_weights: bool = False
    tested: tuple[Column, ...] = ()
    """The columns that the tests of the DAG need."""
    measured: Mapping[str, Column] = field(default_factory=dict)
    """The outcome and the exposures as they were measured, where the script recodes them."""
    offsets: tuple[Column, ...] = ()
    """Those of the script's that the recommended model keeps."""
    for_precision: Nodes = frozenset()
    """The nodes that only one of the two models has, and that the fix does not touch."""
    follow_up: FollowUp | None = None
    measure: Measure = "difference"
    estimand: Estimand | None = None
    seed: int = 0

    @property
    def scale(self) -> str:
        """The outcome as it is fitted, in the script's own words."""
        mapping = self.resolver.of_factor(self.target)
        if mapping.is_as_measured:
            return str(mapping.node)
        expression = self.target.expression
        has_own_name = self.target.name not in ("None", *(raw.name for raw in mapping.raws))
        if has_own_name or expression is None:
            return self.target.name
        return (
            expression
            if self.target.recipe.operation != "column"
            else f"{mapping.node or self.target.name}, as transformed"
        )

    def nodes(self, term: Term) -> Nodes:
        """The DAG's nodes that a term is made from."""
        return frozenset[str]().union(*(self.resolver.of_factor(factor).nodes for factor in term))

    def involves(self, factor: Column, exposure: str) -> bool:
        """Whether a column changes when the exposure is set."""
        mapping = self.resolver.of_factor(factor)
        is_mixed = mapping.base is None and exposure in mapping.nodes
        return mapping.node == exposure or (is_mixed and not descends_from_exposure(factor.lineage, self.resolver))

    def has_exposure(self, term: Term) -> bool:
        """Whether a term changes when any exposure is set."""
        return any(self.involves(factor, exposure) for factor in term for exposure in self.exposures)

    @property
    def source(self) -> str:
        """The name of the table that the outcome comes from."""
        origin = self.target.origin
        return origin.name if origin else "the arrays made by the file"

    def terms_for(self, wanted: Nodes, also_keep: Nodes = frozenset()) -> list[Term]:
        """The model's own terms in the exposure and these nodes, and a main effect for each that they leave out."""
        allowed = wanted.union(self.exposures, also_keep, self.nodes(self.offsets))
        kept = [term for term in self.fit.terms if self.nodes(term) <= allowed and not self._follows_exposure(term)]
        alone = replace(self.fit, terms=tuple(kept), traits=Traits(linear=True))
        covered = Binder(alone, self.exposures, self.resolver).bind("").proposal.adjusted
        covered -= self.available.as_levels
        present = {x for x in self.exposures if any(self.involves(factor, x) for term in kept for factor in term)}
        return kept + self.main_effects(wanted.union(self.exposures) - covered - present)

    def _follows_exposure(self, term: Term) -> bool:
        return any(descends_from_exposure(factor.lineage, self.resolver) for factor in term)

    def main_effects(self, nodes: Nodes) -> list[Term]:
        """A term for each of the nodes' columns. Raises if the table lacks one."""
        if lacking := sorted(node for node in nodes if not self.available.factors(node)):
            header = (self.target.origin and self.target.origin.header) or ()
            if all(self.resolver.columns.of_node(node, list(map(str, header))) for node in lacking):
                raise CannotFit(
                    f"the script's steps lose {listed(lacking)} before the fit, as grouping by others does."
                )
            raise CannotFit(
                f"{self.source} has no column for {listed(lacking)}, which the DAG calls for. "
                'Add it, name its column in the DAG with [column="..."], or mark it [role=latent].'
            )
        return [(factor,) for node in sorted(nodes) for factor in self.available.factors(node)]

    def reduced_form(self) -> "Plan":
        """The outcome on the instruments in place of the exposure. What biases this biases the instrumented fit."""
        controls = [term for term in self.proposed if not self.has_exposure(term)]
        excluded = [column for column in self.fit.instruments if (column,) not in controls]
        instruments = tuple((column,) for column in excluded)
        nodes = dict.fromkeys(self.resolver.of_factor(column).node for column in excluded)
        exposures, plain = tuple(filter(None, nodes)) or self.exposures, replace(self.fit, products={})
        return replace(self, fit=plain, exposures=exposures, proposed=[*instruments, *controls])

    def without_biasing_filters(self, replay: Replay) -> tuple["Plan", Replay]:
        """The plan and the replay on the rows that the biasing filters and weights would have dropped too."""
        bypassed = replay.changed(self.bypass) if self.bypass else replay
        used = (self.target, *(factor for term in self.recommended or () for factor in term))
        if self.bypass and not any(bypassed.is_changed(factor.recipe) for factor in used):
            raise CannotFit(f"the run gave only the rows that pass {listed(self.dropped_filters)}.")
        return replace(self, fit=self.fit.with_role(Role.WEIGHTS)) if self.drops_weights else self, bypassed

    @property
    def instruments(self) -> list[Term]:
        """The excluded instruments, unless they are among the terms, as they are in a reduced form."""
        return [term for term in self.fit.terms_in(Role.INSTRUMENTS) if term not in self.proposed]

    @property
    def cluster(self) -> Column | None:
        """The column that the intervals are clustered by: the first, if the script has several."""
        cluster = next(iter(self.fit.columns(Role.CLUSTERS)), None)
        if cluster and isinstance(cluster.lineage, Unknown):
            raise CannotFit(f"the clusters are not known: {cluster.lineage.reason}. Name them with --cluster.")
        return cluster


def plan_as_written(judgement: Judgement, resolver: ColumnResolver) -> Plan:
    """The script's own terms, with no recommended model."""
    binding, available = judgement.binding, judgement.available
    fit = binding.fit
    assert fit.response is not None
    if fit.summary:
        raise CannotFit("the script computes this estimate by its own arithmetic, which is not repeated.")
    if resolver.of_factor(fit.response).node not in binding.exposures and not exposures_in(fit, resolver):
        raise CannotFit("the exposure is not among this fit's own terms, so it is not refitted.")
    if resolver.of_factor(fit.response).node in binding.exposures:
        fit = _outcome_model_for(fit, available.factors(binding.outcome), binding.outcome)
    for exposure in binding.exposures:
        fit = _with_own_columns(fit, exposure, resolver)
    assert fit.response is not None
    return Plan(fit, fit.response, binding.exposures, resolver, available, list(fit.terms), None)


def _with_own_columns(fit: ModelSpec, exposure: str, resolver: ColumnResolver) -> ModelSpec:
    """An exposure that is only inside other columns, such as `treated * post`, is fitted on their scale."""
    mixed = [each for each in fit.factors if exposure in resolver.of_factor(each).nodes]
    if any(resolver.of_factor(each).node or resolver.of_factor(each).predictions for each in mixed):
        return fit
    version = version_of(exposure, [each.lineage for each in mixed], resolver)
    if version is None:
        return fit
    own = {each: replace(each, lineage=coarse([version]), inputs=()) for each in mixed}

    def terms(given: Iterable[Term]) -> tuple[Term, ...]:
        return tuple(tuple(own.get(each, each) for each in term) for term in given)

    roles = dict(zip(fit.roles, terms(fit.roles.values()), strict=True))
    products = {role: terms(each) for role, each in fit.products.items()}
    written = fit.written and replace(fit.written, terms=terms(fit.written.terms))
    return replace(fit, terms=terms(fit.terms), roles=roles, products=products, written=written)


def plan_for(judgement: Judgement, resolver: ColumnResolver) -> Plan:
    """The terms of a judged model as proposed, and as recommended."""
    binding, available = judgement.binding, judgement.available
    require_columns(binding.fit, resolver)
    plan = plan_as_written(judgement, resolver)
    fit = plan.fit
    if not fit.traits.linear:
        # The learner can tell numbered levels apart, so the regression that stands in for it must too.
        on_a_line = Binder(replace(fit, traits=Traits(linear=True)), binding.exposures, resolver).bind("").proposal
        numbered = [node for node, shortfall in on_a_line.partial.items() if shortfall == "numbered"]
        levels = [(factor,) for node in numbered for factor in available.factors(node)]
        plan = replace(plan, proposed=[*fit.terms, *levels])
    if any(descends_from_exposure(each.lineage, resolver) and each not in fit.factors for each in binding.fit.factors):
        # The recommended model would have the exposure itself, which is on another scale.
        return plan
    pinned = judgement.case.proposal.pinned & judgement.case.criterion.usable
    offsets = tuple(each for each in fit.columns(Role.OFFSETS) if _may_stay(plan.nodes((each,)), judgement))
    plan = replace(plan, offsets=offsets, for_precision=_for_precision(judgement))
    try:
        recommended = plan.terms_for(frozenset(judgement.result.recommended), also_keep=pinned)
    except CannotFit as problem:
        return replace(plan, lacking=problem)
    dropped = judgement.result.fix.drop_filters if judgement.result.fix else ()
    conditions = [condition for text in dropped for condition in binding.filters.get(text, ())]
    if not all(condition.bypass for condition in conditions):
        return replace(plan, dropped_filters=dropped)
    bypass = {old: new for condition in conditions for old, new in condition.bypass.items()}
    return replace(
        plan,
        recommended=recommended,
        bypass=bypass,
        dropped_filters=dropped,
        drops_weights=binding.weights_filter in dropped,
    )


def _touched_by_fix(judgement: Judgement) -> Nodes:
    fix = judgement.result.fix
    return frozenset((*fix.add, *fix.remove) if fix else ())


def _may_stay(nodes: Nodes, judgement: Judgement) -> bool:
    """Whether the recommended model can have these nodes as the script has them."""
    criterion, recommended = judgement.within_rows, judgement.result.recommended
    does_no_harm = criterion.holds(nodes.union(recommended)) or not criterion.holds(recommended)
    is_time_at_risk = nodes == {judgement.binding.outcome} and nodes.isdisjoint(judgement.result.features)
    return (does_no_harm or is_time_at_risk) and nodes.isdisjoint(_touched_by_fix(judgement))


def _for_precision(judgement: Judgement) -> Nodes:
    """The differences between the two sets that can be undone, one after another, with no return of the bias."""
    result = judgement.result
    if result.verdict == "valid":
        return frozenset()
    holds, chosen = relax(judgement.within_rows).criterion.holds, frozenset(result.recommended)
    for node in sorted(chosen.symmetric_difference(result.features) - _touched_by_fix(judgement)):
        if holds(chosen ^ {node}):
            chosen ^= {node}
    return chosen.symmetric_difference(result.recommended)


def _outcome_model_for(propensity: ModelSpec, outcome: list[Column], name: str) -> ModelSpec:
    """A regression of the outcome on the same features, to stand in for a propensity method."""
    assert propensity.response is not None
    if len(outcome) != 1:
        raise CannotFit(f"the table has no column for the outcome, {name}.")
    terms = ((propensity.response,), *propensity.terms)
    traits = replace(propensity.traits, family=None, refittable=False, likelihood=None)
    return replace(propensity, response=outcome[0], terms=terms, traits=traits, estimator="the propensity method")


def require_columns(fit: ModelSpec, resolver: ColumnResolver) -> None:
    """A column that the table lacks is a mistake in the input, and no mere reason to skip the numbers."""
    uses = [(resolver.of_factor(factor), factor.place) for factor in fit.used]
    uses += [(resolver.of(condition.test), condition.site.place) for condition in fit.filters]
    for mapping, place in uses:
        for raw in sorted(mapping.raws, key=lambda raw: raw.name):
            header = raw.origin.header
            if (
                header is not None
                and raw.name in raw.origin.requested
                and raw.name not in header
                and not raw.origin.simulated
            ):
                names = [str(name) for name in header]
                hint = did_you_mean(raw.name, names) or f" Its columns are {listed(names)}."
                # A file that was found by its name may be another table, which is no fault of the script's.
                error = CannotFit if raw.origin.in_place_of else AuditError
                raise error(f"{raw.origin.name} has no column '{raw.name}'.{hint}", *place)
