"""Instruments: nodes tied to the exposure, and to the outcome only through it (Brito and Pearl 2002)."""

from collections.abc import Iterator
from dataclasses import replace

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.separators import nearest_separator
from auditor.graph.walk import connected, open_path


def instruments(criterion: Criterion, given: Nodes = frozenset()) -> Nodes:
    """The measured nodes that are instruments given `given`. Its own members count given the others."""
    conditioned = given | criterion.given
    relevant = connected(criterion.graph, criterion.exposures, conditioned)
    relevant -= criterion.graph.descendants(criterion.exposures)
    if criterion.mediators:
        # What reaches the outcome through a mediator is not excluded.
        relevant &= instruments(criterion.for_total_effect_on(criterion.outcome), given - criterion.mediators)
    return (relevant & criterion.usable) - connected(criterion.backdoor_graph, {criterion.outcome}, conditioned)


def exclusion_criterion(criterion: Criterion, chosen: Nodes) -> Criterion:
    """The criterion that controls must meet for `chosen` to reach the outcome only through the exposure."""
    forbidden = criterion.forbidden | criterion.graph.descendants(criterion.exposures) | chosen
    return replace(criterion, exposures=chosen, forbidden=forbidden - (criterion.given - criterion.forbidden))


def conditional_instruments(criterion: Criterion) -> Iterator[tuple[str, Nodes] | None]:
    """Each node that some controls make an instrument, with those controls; None for each that fails.

    The separator nearest the outcome finds every instrument whose controls are ancestors (van der
    Zander, Textor and Liśkiewicz 2015). Causes of the exposure are tried first.
    """
    graph = criterion.graph
    causes = graph.ancestors(criterion.exposures)
    parents = {parent for node in criterion.exposures for parent in graph.parents[node]}
    candidates = (graph.descendants(causes) & criterion.usable) - instruments(criterion)
    candidates -= graph.descendants(criterion.exposures) | set(graph.parents[criterion.outcome])
    exclusion = exclusion_criterion(criterion, frozenset()).separation
    for node in sorted(candidates, key=lambda node: (node not in parents, node not in causes, node)):
        controls = nearest_separator(replace(exclusion, sources=frozenset({node})))
        is_relevant = controls and open_path(graph, criterion.exposures, {node}, controls | criterion.given)
        yield (node, controls) if controls and is_relevant else None
