"""Ways to the effect other than adjustment, for when no set is valid."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice
from typing import Literal, NamedTuple

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.instruments import conditional_instruments, instruments
from auditor.graph.optimal import precise_set
from auditor.graph.relax import best_available, hidden_confounders, proxies_of, relax
from auditor.graph.separators import nearest_separator
from auditor.graph.walk import connected, open_path

MAX_OF_A_KIND = 5
# Each candidate costs a few walks, so a large graph gets fewer of them.
_SEARCH_BUDGET = 400_000


class IdentificationRoute(NamedTuple):
    """A method that identifies the effect, with the nodes that it needs."""

    method: Literal["iv", "frontdoor", "proximal", "ipsw", "heckman"]
    variables: Nodes
    """Instruments, mediators, exposure-side proxies, weighting variables or excluded variables."""
    controls: Nodes = frozenset()
    outcome_proxies: Nodes = frozenset()


def candidate_budget(criterion: Criterion) -> int:
    """How many candidates a search may try on this graph."""
    return criterion.graph.walks_within(_SEARCH_BUDGET)


def instruments_with_controls(criterion: Criterion) -> dict[str, Nodes]:
    """The conditional instruments found within the budget, each with its controls."""
    return dict(filter(None, islice(conditional_instruments(criterion), candidate_budget(criterion))))


def routes(criterion: Criterion) -> list[IdentificationRoute]:
    """The corrections for selection, instruments, front door and pairs of proxies that the DAG offers."""
    found: list[IdentificationRoute] = []
    if criterion.given:
        found += _selection_routes(criterion)
    selection_harms = criterion.selection_link or criterion.given & criterion.forbidden
    if criterion.causal and len(criterion.exposures) == 1 and not selection_harms and not criterion.mediators:
        found += islice(_instrument_routes(criterion), MAX_OF_A_KIND)
        if criterion.effect == "total" and not criterion.given:
            if mediators := front_door_set(criterion):
                found.append(IdentificationRoute("frontdoor", mediators))
            found += islice(proximal_routes(criterion), MAX_OF_A_KIND)
    return found


def _instrument_routes(criterion: Criterion) -> Iterator[IdentificationRoute]:
    if unconditional := instruments(criterion):
        yield IdentificationRoute("iv", unconditional)
    for node, controls in instruments_with_controls(criterion).items():
        yield IdentificationRoute("iv", frozenset({node}), controls)


def is_front_door(criterion: Criterion, members: Nodes) -> bool:
    """Whether `members` intercept every causal path, with no open back door into them or on to the outcome."""
    unconfounded = members.isdisjoint(
        connected(criterion.graph.without_arrows_from(criterion.exposures), criterion.exposures)
    )
    return unconfounded and _intercepts(criterion, members) and not _confounded_with_outcome(criterion, members)


def _intercepts(criterion: Criterion, members: Nodes) -> bool:
    return criterion.outcome not in criterion.graph.descendants(criterion.exposures, avoiding=members)


def _confounded_with_outcome(criterion: Criterion, members: Nodes) -> Nodes:
    return members & connected(criterion.graph.without_arrows_from(members), {criterion.outcome}, criterion.exposures)


def front_door_set(criterion: Criterion) -> Nodes | None:
    """A set that meets the front-door criterion (Pearl 1995), found as Jeong, Tian and Bareinboim (2022) do."""
    graph, exposures, outcome = criterion.graph, criterion.exposures, criterion.outcome

    members = graph.ancestors([outcome]) - criterion.unmeasured - {outcome}
    members -= connected(graph.without_arrows_from(exposures), exposures)
    while _intercepts(criterion, members) and (confounded := _confounded_with_outcome(criterion, members)):
        members -= confounded
    if not _intercepts(criterion, members):
        return None
    first_on_paths = members & {
        child for node in graph.descendants(exposures, avoiding=members) for child in graph.children[node]
    }
    if is_front_door(criterion, first_on_paths):
        members = first_on_paths
    for node in sorted(members)[: candidate_budget(criterion)]:
        if is_front_door(criterion, members - {node}):
            members -= {node}
    return members


def proximal_routes(criterion: Criterion, features: Nodes | None = None) -> Iterator[IdentificationRoute]:
    """Two kinds of proxy, as many of each as hidden confounders (Miao, Geng and Tchetgen Tchetgen 2018)."""
    relaxation = relax(criterion)
    hidden = relaxation.to_measure
    if relaxation.unblockable or not hidden:
        return
    graph, exposures = criterion.graph, criterion.exposures
    proxies = proxies_of(criterion, hidden | hidden_confounders(criterion))
    best = best_available(criterion)
    at_outcome = {parent for node in criterion.causal for parent in graph.parents[node]}
    at_exposure = {parent for node in exposures for parent in graph.parents[node]}
    pairs = (
        (frozenset(near_exposure), frozenset(near_outcome))
        for near_exposure in combinations(sorted(proxies - at_outcome), len(hidden))
        for near_outcome in combinations(sorted(proxies - at_exposure), len(hidden))
    )
    offered: set[Nodes] = set()
    for near_exposure, near_outcome in islice(pairs, candidate_budget(criterion)):
        both = near_exposure | near_outcome
        if near_exposure & near_outcome or both in offered:
            continue
        for controls in (*([] if features is None else [features - proxies]), best - proxies, best - both):
            given = controls | hidden
            if (
                relaxation.criterion.holds(controls)
                and not open_path(graph, near_exposure, {criterion.outcome}, given | exposures)
                and not open_path(graph, near_outcome, exposures | near_exposure, given)
                and all(both <= connected(graph, {node}, controls) for node in hidden)
            ):
                offered.add(both)
                yield IdentificationRoute("proximal", near_exposure, controls, near_outcome)
                break


def reweighting(criterion: Criterion) -> IdentificationRoute | None:
    """Variables that, known for the whole population, carry the selected rows' effect over to it."""
    within_sample = replace(criterion, must_not_matter=frozenset())
    if criterion.selection_link is None or not within_sample.identifiable:
        return None
    from_selection = replace(within_sample.separation, sources=criterion.must_not_matter, given=frozenset())
    weights = nearest_separator(from_selection)
    if weights is None or not within_sample.can_extend(weights):
        return None
    further = nearest_separator(within_sample.separation, weights) or frozenset()
    return IdentificationRoute("ipsw", weights, weights | further)


def _selection_routes(criterion: Criterion) -> Iterator[IdentificationRoute]:
    if route := reweighting(criterion):
        yield route
    unselected = replace(
        criterion, given=frozenset(), must_not_matter=frozenset(), unmeasured=criterion.unmeasured | criterion.given
    )
    if len(criterion.given) > 1 or not unselected.identifiable:
        return
    (selection,) = criterion.given
    features = precise_set(unselected)
    tied_to_outcome = connected(criterion.graph, {criterion.outcome}, features | criterion.exposures)
    excluded = unselected.usable.intersection(criterion.graph.parents[selection]) - features - tied_to_outcome
    if excluded:
        yield IdentificationRoute("heckman", excluded, features)
