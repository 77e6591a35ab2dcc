"""What the DAG says of one question, before any model is looked at."""

from functools import cached_property

from auditor import rules
from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, Question, spoken
from auditor.graph.diagnosis import diagnose
from auditor.graph.instruments import instruments
from auditor.graph.optimal import cheapest_set, optimal_set
from auditor.graph.relax import best_available, relax
from auditor.graph.roles import roles
from auditor.graph.routes import instruments_with_controls
from auditor.graph.separators import minimal_sets
from auditor.model.places import Place
from auditor.results import DagResult, Finding, Route
from auditor.rules import advice
from auditor.rules.context import Proposal, RuleContext

MAX_MINIMAL_SETS = 200


class GraphAnalysis:
    """Each answer is worked out when it is first asked for, and serves every model of this question."""

    def __init__(self, question: Question) -> None:
        self.question = question
        self.criterion = Criterion.of(question)

    @cached_property
    def roles(self) -> dict[str, tuple[str, ...]]:
        return roles(self.criterion)

    @cached_property
    def instruments(self) -> Nodes:
        return instruments(self.criterion)

    @cached_property
    def optimal(self) -> Nodes | None:
        return optimal_set(self.criterion)

    @cached_property
    def recommended(self) -> Nodes:
        return best_available(self.criterion) if self.optimal is None else self.optimal

    @cached_property
    def to_measure(self) -> tuple[str, ...]:
        return tuple(sorted(map(spoken, relax(self.criterion).to_measure)))

    @cached_property
    def routes(self) -> tuple[Route, ...]:
        return () if self.criterion.identifiable or self.criterion.mediators else advice.routes(self.criterion)

    def _obstacles(self, file: str | None) -> tuple[Finding, ...]:
        criterion = self.criterion
        diagnosis = None if criterion.identifiable else diagnose(criterion, self.recommended)
        case = RuleContext(Proposal(Place(file, None), self.recommended), criterion, diagnosis, self.recommended)
        return rules.in_order(rules.findings(case))

    def result(self, file: str | None) -> DagResult:
        question, criterion, dag = self.question, self.criterion, self.question.dag
        sets, is_complete = minimal_sets(criterion, MAX_MINIMAL_SETS)
        found = [tuple(sorted(members)) for members in sets]
        costs = {node: variable.cost for node, variable in dag.variables.items() if variable.cost is not None}
        cheapest = cheapest_set(criterion, costs) if costs else None
        conditional = instruments_with_controls(criterion)
        return DagResult(
            file=file,
            nodes=tuple(sorted(dag.variables)),
            edges=tuple(sorted(dag.edges)),
            bidirected=tuple(sorted(dag.bidirected)),
            latent=tuple(sorted(dag.latent)),
            selection=tuple(sorted(dag.selection)),
            censoring=tuple(sorted(dag.censoring)),
            labels={node: variable.label for node, variable in dag.variables.items() if variable.label},
            units={node: variable.unit for node, variable in dag.variables.items() if variable.unit},
            columns={node: variable.columns for node, variable in dag.variables.items() if variable.columns},
            exposure=question.exposures,
            outcome=question.outcome,
            effect=question.effect,
            mediators=question.mediators,
            population=question.population,
            identifiable=criterion.identifiable,
            minimal_sets=tuple(sorted(found, key=lambda members: (len(members), members))),
            minimal_sets_complete=is_complete,
            optimal_set=None if self.optimal is None else tuple(sorted(self.optimal)),
            cheapest_set=None if cheapest is None else tuple(sorted(cheapest)),
            cheapest_cost=None if cheapest is None else float(sum(costs.get(node, 1) for node in cheapest)),
            instruments=tuple(sorted(self.instruments)),
            conditional_instruments={node: tuple(sorted(conditional[node])) for node in sorted(conditional)},
            roles=self.roles,
            recommended=tuple(sorted(self.recommended)),
            reasons=advice.reasons(criterion, self.roles, self.recommended),
            never_adjust=advice.never_adjust(criterion, self.roles),
            leave_out=advice.leave_out(criterion, self.roles, self.recommended),
            obstacles=self._obstacles(file),
            to_measure=self.to_measure,
            routes=self.routes,
            panel_marks={node: marks for node in sorted(dag.variables) if (marks := dag.panel_marks(node))},
            positions={node: variable.position for node, variable in dag.variables.items() if variable.position},
        )
