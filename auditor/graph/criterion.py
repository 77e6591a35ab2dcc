"""The one test that decides a verdict.

Total effect: the generalized adjustment criterion (Shpitser, VanderWeele and Robins 2010), in the
constructive form of van der Zander, Liśkiewicz and Textor (2019). Direct effect: the single-door
criterion (Pearl 2009, theorem 5.3.1). Selection: Correa, Tian and Bareinboim (2018). The effect that is not through
some mediators: the first criterion, for the exposure and the mediators jointly.
"""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from auditor.graph.dag import Digraph, Edge, Effect, Nodes, Question
from auditor.graph.keys import Keys
from auditor.graph.separation import Separation
from auditor.graph.walk import DirectedPaths, Path, open_path
from auditor.records import record


@record
class Criterion:
    """A question reduced to one separation: exposures from outcome, in `backdoor_graph`, by usable nodes."""

    graph: Digraph
    backdoor_graph: Digraph
    """The graph without the first edge of each path that carries the wanted effect."""
    exposures: Nodes
    outcome: str
    effect: Effect
    causal: Nodes
    """The nodes on proper causal paths, without the exposures. Empty when there is no such path."""
    forbidden: Nodes
    unmeasured: Nodes
    given: Nodes
    """Nodes that are conditioned on whatever the features are."""
    must_not_matter: Nodes
    """Selection nodes that the effect has to carry over from."""
    reweighted: Nodes = frozenset()
    """Features whose distribution in the whole population the model's weights restore."""
    censoring: Nodes = frozenset()
    supposed: frozenset[Edge] = frozenset()
    """The arrows from an exposure to censoring that the DAG lacks."""
    keys: Keys | None = None
    """In a panel: what each key's effects hold fixed besides the key."""
    mediators: Nodes = frozenset()
    """The features that a valid set has to have, and whose own back doors the others have to close."""

    @classmethod
    def of(cls, question: Question) -> "Criterion":
        """The criterion for a question's effect and population."""
        dag, outcome = question.dag, question.outcome
        exposures = frozenset(question.exposures)
        # The outcome has to be independent of censoring given the exposure and the features. That is so if, and only
        # if, holding censoring fixed opens no path when the exposure is one of its causes.
        supposed = frozenset((x, node) for x in exposures for node in dag.censoring) - dag.edges
        graph = replace(dag, edges=dag.edges | supposed).arrows if supposed else dag.arrows
        causal = graph.descendants(exposures) & graph.ancestors([outcome], avoiding=exposures)
        mediators = frozenset(question.mediators)
        carriers = causal if question.effect == "total" else causal & {outcome}
        if mediators:
            carriers = causal & graph.ancestors([outcome], avoiding=exposures | mediators)
        return cls(
            graph=graph,
            backdoor_graph=_without_first_edges(graph, exposures | mediators, carriers),
            exposures=exposures,
            outcome=outcome,
            effect=question.effect,
            causal=causal,
            forbidden=(graph.descendants(carriers) - mediators) | exposures | {outcome},
            unmeasured=dag.unmeasured,
            given=dag.selection,
            must_not_matter=dag.selection - dag.censoring if question.population == "target" else frozenset(),
            censoring=dag.censoring,
            supposed=supposed,
            keys=Keys.of(question),
            mediators=mediators,
        )

    @cached_property
    def joint(self) -> "Criterion":
        """The total effect of the exposures and the mediators together, in which the searches for a set are made."""
        exposures = self.exposures | self.mediators
        return replace(
            self,
            exposures=exposures,
            effect="total",
            causal=self.causal & self.graph.ancestors([self.outcome], avoiding=exposures),
            forbidden=self.forbidden | self.mediators,
            mediators=frozenset(),
        )

    def for_total_effect_on(self, outcome: str) -> "Criterion":
        """Another question about the same exposures, rows and measured nodes."""
        graph, exposures = self.graph, self.exposures
        causal = graph.descendants(exposures) & graph.ancestors([outcome], avoiding=exposures)
        return replace(
            self,
            backdoor_graph=_without_first_edges(graph, exposures, causal),
            outcome=outcome,
            effect="total",
            causal=causal,
            forbidden=graph.descendants(causal) | exposures | {outcome},
            mediators=frozenset(),
        )

    @cached_property
    def usable(self) -> Nodes:
        """The nodes that may be chosen as features."""
        return frozenset(self.graph.parents) - self.forbidden - self.unmeasured - self.given

    @cached_property
    def separation(self) -> Separation:
        """What a valid set has to separate."""
        return Separation(
            graph=self.backdoor_graph,
            sources=self.exposures | self.mediators,
            targets=frozenset({self.outcome}),
            given=self.given,
            unusable=self.forbidden | self.unmeasured,
        )

    @property
    def ancestors(self) -> Nodes:
        """The ancestors of the question. If any set separates, the usable ones among these do."""
        return self.separation.ancestors

    @cached_property
    def selection_link(self) -> Path | None:
        """An open path from the outcome to a selection node: the selected rows may respond differently."""
        if not self.must_not_matter:
            return None
        return open_path(self.backdoor_graph, {self.outcome}, self.must_not_matter, self.reweighted)

    @cached_property
    def identifiable(self) -> bool:
        """Whether any set of measured nodes is valid."""
        if self.mediators:
            return self.mediators.isdisjoint(self.unmeasured) and self.joint.identifiable
        if self.keys:
            return any(plain.identifiable for plain in self.by_choice_of_keys.values())
        return self.holds(self.ancestors & self.usable)

    @cached_property
    def by_choice_of_keys(self) -> "dict[Nodes, Criterion]":
        """For each set of keys that does no harm, with any lags that it needs: the question that is left.

        A key may block one path and open another, so the searches for a set try each choice in turn.
        """
        keys, choices = self.keys, {}
        assert keys is not None
        for chosen in keys.choices():
            forbidden = self.forbidden.union(keys.determines)
            if not keys.units.isdisjoint(chosen):
                chosen |= keys.exposure_lags
                forbidden |= self.graph.descendants(keys.outcome_lags)
            held = self.held(chosen)
            if chosen <= self.usable and (held - self.given).isdisjoint(self.forbidden) and not self.feedback(chosen):
                choices[chosen] = replace(self, keys=None, given=held, forbidden=self.forbidden | (forbidden - held))
        return choices

    def held(self, features: Collection[str]) -> Nodes:
        """All that is conditioned on with these features: they, what is given, and what any keys determine."""
        conditioned = self.given.union(features)
        return self.keys.held_by(conditioned) if self.keys else conditioned

    def feedback(self, features: Collection[str]) -> Nodes:
        """The lags that bias a fit with these features, if unit effects are among them."""
        if self.keys is None or self.keys.units.isdisjoint(features):
            return frozenset()
        earlier = self.graph.ancestors([*self.exposures, self.outcome, *features])
        return (self.keys.outcome_lags & earlier) | self.keys.exposure_lags.difference(features)

    def with_given(self, given: Nodes) -> "Criterion":
        """The same question, with other nodes conditioned on from the start."""
        return replace(self, given=given)

    def biasing_path(self, features: Collection[str]) -> Path | None:
        """A shortest path that `features` leave open and that does not carry the wanted effect."""
        if missing := self.mediators.difference(features):
            into = DirectedPaths(self.graph.children, self.exposures).down_to(min(missing))
            return into.then(DirectedPaths(self.graph.children, [min(missing)]).down_to(self.outcome))
        held = self.held(features) - self.mediators
        return open_path(self.backdoor_graph, self.exposures | self.mediators, {self.outcome}, held)

    def holds(self, features: Collection[str]) -> bool:
        """Whether adjusting for `features` identifies the effect."""
        return (
            self.held(features).isdisjoint(self.forbidden)
            and self.unmeasured.isdisjoint(frozenset(features) - self.given)
            and not self.feedback(features)
            and self.selection_link is None
            and self.biasing_path(features) is None
        )

    def can_extend(self, features: Collection[str]) -> bool:
        """Whether some valid set contains `features`."""
        return self.holds((self.ancestors | self.backdoor_graph.ancestors(features)) & self.usable | set(features))


def _without_first_edges(graph: Digraph, sources: Nodes, carriers: Nodes) -> Digraph:
    return graph.without([(x, child) for x in sources for child in graph.children[x] if child in carriers])
