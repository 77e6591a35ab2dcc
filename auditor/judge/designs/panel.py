from collections.abc import Iterator
from functools import cached_property

from auditor.graph.dag import Nodes, is_hidden_cause
from auditor.judge.designs.propensity import Propensity
from auditor.judge.graph_analysis import GraphAnalysis
from auditor.model.spec import Role
from auditor.names import listed
from auditor.results import Route
from auditor.rules import advice
from auditor.rules.context import RuleContext


class Panel(Propensity):
    """Fixed effects, and differences in differences. One that is weighted by a score is held to that design too."""

    name = "panel"
    needs_overlap = False

    @cached_property
    def effects(self) -> Nodes:
        """The DAG's keys for whose levels the fit has effects."""
        if not self.resolver.dag.keys:
            return frozenset()
        from auditor.judge.fixed_effects import keys_with_effects

        return keys_with_effects(self.binding.fit, self.binding.proposal, self.resolver)

    @property
    def applies(self) -> bool:
        fit = self.binding.fit
        if fit.response is None or self.resolver.of_factor(fit.response).node in self.binding.exposures:
            return False
        # The strata of a survival model are no fixed effects.
        return bool(self.effects or (fit.columns(Role.ABSORBED) and not fit.traits.censored))

    @property
    def has_unit_effects(self) -> bool:
        """Whether each unit has an intercept of its own."""
        return self.resolver.dag.unit in self.effects

    def assumptions(self, case: RuleContext) -> Iterator[str]:
        dag, binding = self.resolver.dag, self.binding
        yield from super().assumptions(case)
        if dag.unit is None or not case.criterion.exposures.isdisjoint(case.criterion.held(self.effects)):
            return
        exposure, outcome = listed(binding.exposures), binding.outcome
        if self.has_unit_effects:
            yield self._parallel_trends(case)
        yield f"No anticipation, no spillover: {exposure} acts neither before it begins nor on other units."
        yield f"Earlier values of {outcome} and of {exposure} act only as the diagram draws them."
        if self.has_unit_effects and not dag.variables[binding.exposures[0]].factors:
            yield (
                f"Unless {exposure} begins at one date and stays on, its effect is the same for all units and periods."
            )

    def _parallel_trends(self, case: RuleContext) -> str:
        dag, binding = self.resolver.dag, self.binding
        parts = f"a part for each unit ({dag.unit})" + (
            f" plus one for each period ({dag.time})" if dag.time in self.effects else ""
        )
        sentence = (
            f"Parallel trends: without {listed(binding.exposures)}, and given the controls, {binding.outcome} "
            f"on its fitted scale would be {parts}."
        )
        if crossed := self._causes_below_both_keys(case):
            sentence += f" So {listed(crossed)}, which the fit leaves out, must not bend a unit's trend."
        return sentence

    def _causes_below_both_keys(self, case: RuleContext) -> list[str]:
        """Two sets of effects do not hold their interaction, although the graph takes them to."""
        dag, criterion = self.resolver.dag, case.criterion
        if not (dag.unit and dag.time):
            return []
        graph, ends = criterion.graph, criterion.exposures | {criterion.outcome}
        held = criterion.held(case.proposal.conditioned)
        causes = graph.ancestors([criterion.outcome], avoiding=criterion.exposures | held) - ends
        for key in (dag.unit, dag.time):
            causes &= graph.descendants(criterion.held([key]) - criterion.given, avoiding=ends)
        return sorted(node for node in causes if not is_hidden_cause(node))

    def routes(self, analysis: GraphAnalysis) -> tuple[Route, ...]:
        return advice.for_a_panel(analysis.routes)


DESIGN = Panel
