"""A model's rows, laid out as each method needs them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, field, replace
from typing import NamedTuple

from auditor.data.replay import Replay
from auditor.data.table import Table
from auditor.estimators.shared.cases import as_cases
from auditor.estimators.shared.estimation_data import EstimationData, Tuning, columns_of
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import DoesNotApply
from auditor.estimators.shared.model_averaging import ModelAveraging
from auditor.fitting.aim import estimand_for, measure_for
from auditor.fitting.plan import Plan
from auditor.fitting.sample import Sample
from auditor.graph.dag import Nodes
from auditor.model.spec import ModelSpec, Role, Term
from auditor.records import record
from auditor.results.numbers import FitResult
from auditor.stats.families import Family
from auditor.stats.rows import Floats, Indices


class Prepared(NamedTuple):
    """The rows of one method, in memory."""

    data: EstimationData
    matrices: list[Floats]
    """The plain columns of each further set of nodes that was asked for."""
    sample: Sample
    rows: Indices
    """The sample's row behind each of the data's. Frequency weights repeat them."""


@record
class EstimationContext:
    """All that a method's estimate may look at: one model's terms and rows, and the options."""

    plan: Plan
    replay: Replay
    family: Family | None
    tuning: Tuning
    _: KW_ONLY
    confounder_gap: tuple[float, ...] = ()
    population: Table | None = None
    selected_share: float | None = None
    mediator_fits: Sequence[ModelSpec] = ()
    graph: GraphContext | None = None
    fit: FitResult | None = None
    """These two are None when the method is called as a function, with no DAG."""
    _averagings: dict[Nodes, ModelAveraging] = field(default_factory=dict)

    def sample(self, terms: Sequence[Term], *, at_once: bool = True) -> Sample:
        """On the rows of the two fits, less any that lack one of these terms."""
        plan, replay = self.plan, self.replay
        shared = [*(plan.recommended or ()), *(() if plan.dropped_filters else plan.proposed)]
        if plan.dropped_filters:
            plan, replay = plan.without_biasing_filters(replay)
        if (weights := plan.fit.weights) and plan.resolver.of_factor(weights).scores:
            # The script's own propensity weights are what these methods replace.
            plan = replace(plan, fit=plan.fit.with_role(Role.WEIGHTS))
        sample = Sample(plan, replay, [*terms, *shared], at_once)
        if len(plan.exposures) > 1 or len(sample.exposures[0].contrasts) > 1:
            raise DoesNotApply("It needs one exposure, which is a number or has two levels.")
        return sample

    def family_of(self, sample: Sample) -> Family:
        """The family that was asked for, or else the model's own, or else the one that suits the outcome."""
        return sample.family(self.family or self.plan.fit.traits.family)

    def prepare(self, covariates: Nodes, *others: Nodes, binary: bool = False) -> Prepared:
        """The outcome's equation in the exposure and the covariates, with the model's own terms in them.

        With `binary`, an exposure that does not have two levels raises `DoesNotApply`.
        """
        return self.prepare_terms(self.plan.terms_for(covariates), *others, binary=binary)

    def prepare_terms(self, terms: Sequence[Term], *others: Nodes, binary: bool = False) -> Prepared:
        """As `prepare`, for an equation of exactly these terms."""
        if binary and any(self.plan.resolver.dag.unit in self.plan.nodes(term) for term in terms):
            raise DoesNotApply("It needs overlap, which a panel's unit effects leave little of. See the method did.")
        groups = [self.plan.main_effects(nodes) for nodes in others]
        sample = self.sample([*terms, *(term for group in groups for term in group)])
        exposure = sample.exposures[0]
        if binary and not exposure.is_discrete:
            raise DoesNotApply("It needs an exposure with two levels.")
        part, rows = as_cases(sample.part)
        family = self.family_of(sample)
        measure, estimand = measure_for(sample, family), estimand_for(sample)
        data = EstimationData(part, tuple(sample.terms(terms)), exposure.contrasts[0], family, measure, estimand)
        return Prepared(data, [columns_of(sample.terms(group), part).matrix for group in groups], sample, rows)

    def candidates(self, nodes: Nodes, *, binary: bool = False) -> EstimationData:
        """Each candidate with the model's own terms in it alone, and the exposure with its own."""
        plan = self.plan
        alone = [term for term in plan.fit.terms if len(plan.nodes(term)) == 1]
        terms = replace(plan, fit=replace(plan.fit, terms=tuple(alone))).terms_for(nodes)
        data = self.prepare_terms(terms, binary=binary).data
        if not data.controls.owners:
            raise DoesNotApply("The DAG and the table offer no candidate to choose.")
        return data

    def averaging(self, nodes: Nodes) -> ModelAveraging:
        """The posterior over subsets of these candidates, computed once for all the methods that use it."""
        if nodes not in self._averagings:
            self._averagings[nodes] = ModelAveraging(self.candidates(nodes), self.tuning)
        return self._averagings[nodes]
