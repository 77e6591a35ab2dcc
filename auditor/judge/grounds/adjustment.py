"""Methods that adjust: for the recommended set, or for a choice among the candidates."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from auditor.graph.dag import Nodes, spoken
from auditor.graph.relax import relax
from auditor.graph.repair import repair
from auditor.judge.grounds.setting import GraphContext, Identification
from auditor.names import listed
from auditor.results.numbers import MethodResult


def judged(setting: GraphContext, members: Iterable[str]) -> tuple[bool, str]:
    """Whether a set is valid, and the end of a sentence that says so."""
    criterion, members = setting.criterion, frozenset(members)
    if criterion.holds(members):
        return True, "is a valid set"
    if not criterion.identifiable:
        hidden = listed(sorted(map(spoken, relax(criterion).to_measure)))
        cause = "selection" if criterion.selection_link or (not hidden and criterion.given) else hidden
        return (
            False,
            f"is not valid (no set is{f', because of {cause}' if cause else ''}), so the estimate is not causal",
        )
    edits = repair(criterion, members)
    faults = [
        f"{verb} {listed(sorted(nodes))}" for verb, nodes in (("lacks", edits.add), ("holds", edits.remove)) if nodes
    ]
    return False, f"is not valid: it {' and '.join(faults)}"


def recommended(setting: GraphContext) -> Identification:
    is_valid, verdict = judged(setting, setting.recommended)
    names = listed(sorted(setting.recommended)) or "nothing"
    return Identification({"covariates": setting.recommended}, is_valid, f"It adjusts for {names}, which {verdict}.")


def sensitivity(setting: GraphContext) -> Identification:
    criterion = setting.criterion
    unselected = replace(criterion, given=frozenset(), must_not_matter=frozenset())
    # Would measuring the hidden confounders alone be enough?
    is_unselected = replace(criterion, unmeasured=criterion.unmeasured - relax(unselected).to_measure).identifiable
    is_unselected = is_unselected or not criterion.given
    why = "It prices hidden confounders of the recommended model"
    return Identification(
        {"covariates": setting.recommended},
        is_unselected,
        why + ("." if is_unselected else ", and says nothing of the bias from selection."),
    )


def among_candidates(setting: GraphContext) -> Identification:
    is_valid, verdict = judged(setting, setting.earlier)
    why = f"It heeds the exposure as well as the outcome. Its pool of candidates {verdict}."
    return Identification({"candidates": setting.earlier}, is_valid, why, partial(_with_warnings, setting))


def by_fit_alone(setting: GraphContext) -> Identification:
    is_valid, verdict = judged(setting, setting.earlier)
    why = f"Its pool of candidates {verdict}."
    if is_valid and not setting.criterion.holds(()):
        is_valid, why = (
            False,
            "It rewards fit to the outcome, so it can drop a confounder that acts mostly through the exposure.",
        )
    return Identification({"candidates": setting.earlier}, is_valid, why, partial(_with_warnings, setting))


def what_fit_picks(setting: GraphContext) -> Identification:
    def review(result: MethodResult) -> MethodResult:
        is_valid, verdict = judged(setting, result.details["selected"])
        return replace(
            result,
            justified=is_valid,
            why=f"It picks {listed(result.details['selected']) or 'nothing'}, which {verdict}.",
        )

    return Identification({"candidates": setting.earlier}, True, "", review)


def _with_warnings(setting: GraphContext, result: MethodResult) -> MethodResult:
    details, warnings = result.details, list(result.warnings)
    pulled: Nodes = frozenset(details.get("selected_for_exposure", ()))
    if instruments := sorted(pulled & setting.instruments):
        harm = "widens the interval" if setting.criterion.identifiable else "amplifies the remaining bias"
        warnings.append(f"The exposure's model pulls in {listed(instruments)}: an instrument in the DAG, which {harm}.")
    if colliders := sorted(node for node in pulled if "collider" in setting.roles[node][:1]):
        warnings.append(f"The exposure's model pulls in {listed(colliders)}: a collider in the DAG.")
    kept = details.get("selected") or [name for name, chance in details.get("inclusion", {}).items() if chance > 0.5]
    is_valid, verdict = judged(setting, kept)
    if not is_valid and setting.criterion.identifiable:
        warnings.append(f"The set that it favours {verdict}.")
    return replace(result, warnings=tuple(warnings))
