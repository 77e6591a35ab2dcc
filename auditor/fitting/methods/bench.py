"""A model's rows, laid out as each method needs them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from auditor.data.replay import Replay
from auditor.data.table import Table
from auditor.errors import CannotFit
from auditor.estimators.averaging import Averaging
from auditor.estimators.estimation_data import EstimationData, Tuning, columns_of
from auditor.fitting.plan import Plan
from auditor.fitting.sample import Sample
from auditor.graph.dag import Edge, Nodes
from auditor.judge.grounds.setting import DoesNotApply
from auditor.model.spec import Role, Term
from auditor.stats.families import Family
from auditor.stats.rows import Floats


@dataclass(frozen=True, eq=False)
class EstimationContext:
    plan: Plan
    replay: Replay
    family: Family | None
    tuning: Tuning
    population: Table | None = None
    selected_share: float | None = None
    outcome: str = ""
    edges: Sequence[Edge] = ()
    averagings: dict[Nodes, Averaging] = field(default_factory=dict)

    def sample(self, terms: Sequence[Term], at_once: bool = True) -> Sample:
        """On the rows of the two fits, less any that lack one of these terms."""
        plan, replay = self.plan, self.replay
        shared = [*(plan.recommended or ()), *(() if plan.dropped_filters else plan.proposed)]
        if plan.dropped_filters:
            plan, replay = plan.without_biasing_filters(replay)
        if (weights := plan.fit.weights) and plan.resolver.of_factor(weights).scores:
            # The script's own propensity weights are what these methods replace.
            plan = replace(plan, fit=plan.fit.with_role(Role.WEIGHTS))
        if plan.fit.weights and at_once:
            raise DoesNotApply("It does not take row weights, and would answer another question without them.")
        sample = Sample(plan, replay, [*terms, *shared], at_once)
        if len(plan.exposures) > 1 or len(sample.exposures[0].contrasts) > 1:
            raise DoesNotApply("It needs one exposure, which is a number or has two levels.")
        return sample

    def study(
        self, terms: Sequence[Term], *others: Nodes, binary: bool = False
    ) -> tuple[EstimationData, Sample, list[Floats]]:
        """The study of these terms, and the plain columns of each further set of nodes."""
        groups = [self.plan.main_effects(nodes) for nodes in others]
        sample = self.sample([*terms, *(term for group in groups for term in group)])
        exposure = sample.exposures[0]
        if binary and not exposure.is_discrete:
            raise DoesNotApply("It needs an exposure with two levels.")
        family = sample.family(self.family or self.plan.fit.traits.family)
        study = EstimationData(sample.part, tuple(sample.terms(terms)), exposure.contrasts[0], family)
        return study, sample, [columns_of(sample.terms(group), sample.part).matrix for group in groups]

    def candidates(self, nodes: Nodes, binary: bool = False) -> EstimationData:
        """Each candidate with the model's own terms in it alone, and the exposure with its own."""
        plan = self.plan
        alone = [term for term in plan.fit.terms if len(plan.nodes(term)) == 1]
        study, *_ = self.study(replace(plan, fit=replace(plan.fit, terms=tuple(alone))).terms_for(nodes), binary=binary)
        if not study.controls.owners:
            raise DoesNotApply("The DAG and the table offer no candidate to choose.")
        return study

    def averaging(self, nodes: Nodes) -> Averaging:
        if nodes not in self.averagings:
            self.averagings[nodes] = Averaging(self.candidates(nodes), self.tuning)
        return self.averagings[nodes]


def require_rows(plan: Plan) -> None:
    if plan.dropped_filters and plan.recommended is None:
        raise CannotFit("the rows cannot be replayed without the filter that biases the effect.")
