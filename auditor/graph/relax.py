"""When no set is valid: what stands in the way, and the best that can be done regardless."""

from dataclasses import replace
from functools import lru_cache

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, is_hidden_cause
from auditor.graph.optimal import Projection, precise_set
from auditor.graph.separators import cheapest_separator
from auditor.graph.walk import Path
from auditor.records import record


@record
class Relaxation:
    """The nearest identifiable question, and what had to be assumed away to get it."""

    criterion: Criterion
    forbidden_selection: Nodes = frozenset()
    unblockable: tuple[Path, ...] = ()
    """Paths that would stay open even if every latent node were measured."""
    to_measure: Nodes = frozenset()
    """The fewest latent nodes whose measurement would close the other paths."""


@lru_cache(maxsize=2)
def relax(criterion: Criterion) -> Relaxation:
    """Drops the selection that is forbidden, cuts the unblockable paths, and measures the fewest latent nodes."""
    if criterion.identifiable:
        return Relaxation(criterion)
    if criterion.mediators:
        return _with_mediators_relaxed(criterion)
    if criterion.keys:
        return _with_keys_relaxed(criterion)
    forbidden_selection = criterion.given & criterion.forbidden
    unmeasured = criterion.unmeasured
    all_measured = replace(
        criterion, given=criterion.given - forbidden_selection, must_not_matter=frozenset(), unmeasured=frozenset()
    )
    unblockable = []
    while path := all_measured.biasing_path(all_measured.ancestors & all_measured.usable):
        unblockable.append(path)
        first, second = path.nodes[:2]
        edge = (first, second) if path.forward[0] else (second, first)
        all_measured = replace(all_measured, backdoor_graph=all_measured.backdoor_graph.without([edge]))

    # Among equally few nodes, prefer those that the user has named.
    unit = len(unmeasured) + 1
    observed = (all_measured.ancestors & all_measured.usable) - unmeasured
    to_measure = cheapest_separator(all_measured.separation, lambda node: unit + is_hidden_cause(node), observed)
    assert to_measure is not None
    relaxed = replace(all_measured, unmeasured=unmeasured, given=all_measured.given | to_measure)
    return Relaxation(relaxed, forbidden_selection, tuple(unblockable), to_measure)


def _with_mediators_relaxed(criterion: Criterion) -> Relaxation:
    relaxation = relax(criterion.joint)
    joint = relaxation.criterion
    relaxed = replace(
        criterion,
        backdoor_graph=joint.backdoor_graph,
        unmeasured=criterion.unmeasured - criterion.mediators,
        given=joint.given,
        must_not_matter=joint.must_not_matter,
        keys=joint.keys,
    )
    return replace(relaxation, criterion=relaxed)


def _with_keys_relaxed(criterion: Criterion) -> Relaxation:
    criterion = _bearing_feedback(criterion)
    if criterion.identifiable:
        return Relaxation(criterion)
    relaxation = relax(_best_keys(criterion)[1])
    relaxed = replace(
        criterion,
        backdoor_graph=relaxation.criterion.backdoor_graph,
        given=(criterion.given - relaxation.forbidden_selection) | relaxation.to_measure,
        must_not_matter=frozenset(),
    )
    return replace(relaxation, criterion=relaxed)


def _bearing_feedback(criterion: Criterion) -> Criterion:
    """Where no set is valid, the bias from feedback is borne sooner than that from a unit's hidden traits."""
    assert criterion.keys is not None
    return criterion if criterion.identifiable else replace(criterion, keys=criterion.keys.without_lags())


def _best_keys(criterion: Criterion) -> tuple[Nodes, Criterion]:
    """The fewest keys that leave the least in the way and hold the most causes of the outcome, with what is left."""
    causes = criterion.graph.ancestors([criterion.outcome], avoiding=criterion.exposures)

    def price(choice: tuple[Nodes, Criterion]) -> tuple[int, ...]:
        chosen, plain = choice
        left = relax(plain)
        return len(left.unblockable), len(left.to_measure), -len(plain.given & causes), len(chosen)

    return min(criterion.by_choice_of_keys.items(), key=price)


def hidden_confounders(criterion: Criterion) -> Nodes:
    """The unmeasured nodes on back-door paths that no usable node lies on."""
    graph, blocked = criterion.backdoor_graph, criterion.usable | criterion.given
    to_exposure = graph.ancestors(criterion.exposures, avoiding=blocked | {criterion.outcome})
    to_outcome = graph.ancestors([criterion.outcome], avoiding=blocked | criterion.exposures)
    downstream = graph.descendants(to_exposure & to_outcome, avoiding=blocked)
    return downstream & (to_exposure | to_outcome) & criterion.unmeasured


def proxies_of(criterion: Criterion, hidden: Nodes) -> Nodes:
    """The usable effects of `hidden` that the exposure does not cause."""
    effects = Projection(criterion).children(hidden) & criterion.usable
    return effects - criterion.graph.descendants(criterion.exposures)


def _best_with_mediators(criterion: Criterion) -> Nodes:
    """A set that identifies the natural effects too, if there is one. The total effect's is the most precise."""
    from auditor.graph.mediation import identifies_natural_effects, on_mediators

    mediators, for_outcome = criterion.mediators, best_available(criterion.joint)
    for_total, earlier = criterion.for_total_effect_on(criterion.outcome), on_mediators(criterion)
    candidates = (
        best_available(for_total),
        for_outcome.union(*map(best_available, earlier)),
        for_total.ancestors & for_total.usable,
    )
    sound = (each for each in candidates if identifies_natural_effects(criterion, each | mediators))
    return next(sound, for_outcome) | mediators


def best_available(criterion: Criterion) -> Nodes:
    """The most precise valid set or, where there is none, the set that leaves the least to hidden causes.

    That is the set that would be right if the fewest latent nodes were measured, with those nodes'
    observed causes and proxies in their place. A proxy that would open a path of its own is left out.
    """
    if criterion.mediators:
        return _best_with_mediators(criterion)
    if criterion.keys:
        keys, plain = _best_keys(_bearing_feedback(criterion))
        return keys | best_available(plain)
    relaxation = relax(criterion)
    relaxed = relaxation.criterion
    chosen = precise_set(relaxed)
    if not relaxation.to_measure:
        return chosen
    hidden = relaxation.to_measure | hidden_confounders(criterion)
    causes = Projection(criterion).parents(hidden) & relaxed.usable
    chosen = (chosen & relaxed.ancestors) | causes
    proxies = proxies_of(criterion, hidden) - chosen
    if relaxed.holds(chosen | proxies):
        return chosen | proxies
    for proxy in sorted(proxies):
        if relaxed.holds(chosen | {proxy}):
            chosen |= {proxy}
    return chosen
