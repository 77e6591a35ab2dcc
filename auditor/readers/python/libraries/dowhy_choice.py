"""The variables that DoWhy 0.14 takes from a graph: what it adjusts for, its instruments and its modifiers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, combinations
from math import comb

from auditor.graph.dag import Digraph, Nodes
from auditor.graph.walk import connected, open_path
from auditor.model.lineage import Unreadable

# DoWhy ends a search once it has tried more sets than this.
_DOWHYS_PATIENCE = 100_000
_MOST_TRIED = 20_000


@dataclass(frozen=True)
class Choice:
    """One question to DoWhy."""

    graph: Digraph
    treatments: Nodes
    outcome: str
    observed: Nodes

    @property
    def has_effect(self) -> bool:
        """Without a directed path from each treatment, DoWhy answers zero and fits nothing."""
        return self.treatments <= self.graph.ancestors([self.outcome])

    @cached_property
    def instruments(self) -> Nodes:
        """The treatments' parents that share no cause with the outcome, once the arrows into the treatments are cut."""
        graph = self.graph
        arrows_in = [(parent, each) for each in self.treatments for parent in graph.parents[each]]
        cut = graph.without(arrows_in)
        return frozenset(parent for parent, _ in arrows_in) - cut.descendants(
            cut.ancestors([self.outcome]) - {self.outcome}
        )

    @property
    def modifiers(self) -> Nodes:
        """The observed causes of the outcome that neither cause a treatment nor follow from one."""
        graph = self.graph
        related = graph.ancestors(self.treatments) | graph.descendants(self.treatments) | {self.outcome}
        return (graph.ancestors([self.outcome]) - related) & self.observed

    def adjustment_sets(self, method: str) -> list[Nodes]:
        """Those among which DoWhy chooses by chance: the shortest that it finds with the fewest instruments."""
        if self._closes_back_doors(frozenset()):
            return [frozenset()]
        if not self._closes_back_doors(self._relevant):
            return []
        if method == "minimal-adjustment":
            found = self._smallest()
        elif method == "exhaustive-search" and 2 ** len(self._eligible) <= _DOWHYS_PATIENCE:
            found = [each for size in range(len(self._relevant) + 1) for each in self._valid(self._relevant, size)]
        elif method in ("default", "maximal-adjustment"):
            found = self._largest()
            found += self._smallest() if found and method == "default" else []
        else:
            raise Unreadable(f"lets DoWhy choose its features by the method {method}, which is not followed")
        ranks = {each: (len(each & self.instruments), len(each)) for each in found}
        return sorted((each for each, rank in ranks.items() if rank == min(ranks.values())), key=sorted)

    @cached_property
    def _back_doors(self) -> Digraph:
        return self.graph.without_arrows_from(self.treatments)

    def _closes_back_doors(self, nodes: Nodes) -> bool:
        return open_path(self._back_doors, self.treatments, [self.outcome], nodes) is None

    @cached_property
    def _eligible(self) -> Nodes:
        associated = connected(self.graph, self.treatments) | connected(self.graph, [self.outcome])
        return (self.observed & associated) - self.graph.descendants(self.treatments) - {self.outcome}

    @cached_property
    def _relevant(self) -> Nodes:
        """Those that a smallest set can have. If any set is valid, then so are all of these together."""
        return self._eligible & self._back_doors.ancestors([*self.treatments, self.outcome])

    @cached_property
    def _required(self) -> Nodes:
        """Those that every valid set has."""
        return frozenset(node for node in self._relevant if not self._closes_back_doors(self._relevant - {node}))

    def _valid(self, among: Nodes, size: int) -> list[Nodes]:
        optional, count = sorted(among - self._required), size - len(self._required)
        if count < 0:
            return []
        if comb(len(optional), count) > _MOST_TRIED:
            raise Unreadable("leaves DoWhy more sets of features to choose among than can be tried")
        return list(filter(self._closes_back_doors, map(self._required.union, combinations(optional, count))))

    def _first_found(self, among: Nodes, sizes: Iterable[int]) -> list[Nodes]:
        return next(filter(None, (self._valid(among, size) for size in self._within_patience(list(sizes)))), [])

    def _within_patience(self, sizes: list[int]) -> Iterator[int]:
        tried = accumulate((comb(len(self._eligible), size) for size in sizes), initial=0)
        return (size for size, before in zip(sizes, tried, strict=False) if before <= _DOWHYS_PATIENCE)

    def _smallest(self) -> list[Nodes]:
        return self._first_found(self._relevant, range(1, len(self._eligible) + 1))

    def _largest(self) -> list[Nodes]:
        most = len(self._eligible)
        is_all_observed = self.observed.issuperset(self.graph.parents)
        return self._first_found(self._eligible, [most] if is_all_observed else range(most, 0, -1))
