"""Identification by adjustment: for the recommended set, or for a choice among the candidates."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import Identification
from auditor.graph.dag import Nodes, spoken
from auditor.graph.relax import relax
from auditor.graph.repair import repair
from auditor.names import listed
from auditor.results.numbers import MethodResult


def validity(graph: GraphContext, members: Iterable[str]) -> tuple[bool, str]:
    """Whether a set is valid, and the end of a sentence that says so."""
    criterion, members = graph.criterion, frozenset(members)
    if criterion.holds(members):
        return True, "is a valid set"
    if not criterion.identifiable:
        hidden = listed(sorted(map(spoken, relax(criterion).to_measure)))
        cause = "selection" if criterion.selection_link or (not hidden and criterion.given) else hidden
        because = f", because of {cause}" if cause else ""
        return False, f"is not valid (no set is{because}), so the estimate is not causal"
    edits = repair(criterion, members)
    faults = [
        f"{verb} {listed(sorted(nodes))}" for verb, nodes in (("lacks", edits.add), ("holds", edits.remove)) if nodes
    ]
    return False, f"is not valid: it {' and '.join(faults)}"


def by_recommended_set(graph: GraphContext) -> Identification:
    """The `covariates` are the recommended set, and the method is justified if that is valid."""
    is_valid, verdict = validity(graph, graph.recommended)
    names = listed(sorted(graph.recommended)) or "nothing"
    return Identification({"covariates": graph.recommended}, is_valid, f"It adjusts for {names}, which {verdict}.")


def among_candidates(graph: GraphContext) -> Identification:
    """The `candidates` are all that comes before the exposure, and the method is justified if they are a valid set."""
    is_valid, verdict = validity(graph, graph.pre_exposure)
    why = f"It selects on the exposure as well as on the outcome. Its pool of candidates {verdict}."
    return Identification({"candidates": graph.pre_exposure}, is_valid, why, partial(review_choice, graph))


def what_fit_picks(graph: GraphContext) -> Identification:
    """For a method whose justification is that of the set which it ends up with."""

    def review(result: MethodResult) -> MethodResult:
        is_valid, verdict = validity(graph, result.details["selected"])
        return replace(
            result,
            justified=is_valid,
            why=f"It picks {listed(result.details['selected']) or 'nothing'}, which {verdict}.",
        )

    return Identification({"candidates": graph.pre_exposure}, review=review)


def review_choice(graph: GraphContext, result: MethodResult) -> MethodResult:
    """Warns of what a method that chooses among candidates has pulled in or left out."""
    details, warnings = result.details, list(result.warnings)
    pulled: Nodes = frozenset(details.get("selected_for_exposure", ()))
    if instruments := sorted(pulled & graph.instruments):
        harm = "widens the interval" if graph.criterion.identifiable else "amplifies the remaining bias"
        warnings.append(f"The exposure's model pulls in {listed(instruments)}: an instrument in the DAG, which {harm}.")
    if colliders := sorted(node for node in pulled if "collider" in graph.roles[node][:1]):
        warnings.append(f"The exposure's model pulls in {listed(colliders)}: a collider in the DAG.")
    kept = details.get("selected") or [name for name, chance in details.get("inclusion", {}).items() if chance > 0.5]
    is_valid, verdict = validity(graph, kept)
    if not is_valid and graph.criterion.identifiable:
        warnings.append(f"The set that it favours {verdict}.")
    return replace(result, warnings=tuple(warnings))
