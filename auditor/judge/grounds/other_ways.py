"""Methods that need no valid adjustment set, and DoWhy's own choice among them all."""

from collections.abc import Iterator
from dataclasses import replace

from auditor.graph.dag import Nodes
from auditor.graph.instruments import exclusion_criterion, instruments
from auditor.graph.repair import repair
from auditor.graph.routes import front_door_set, instruments_with_controls, is_front_door, proximal_routes
from auditor.judge.grounds.adjustment import judged
from auditor.judge.grounds.setting import DoesNotApply, GraphContext, Identification
from auditor.names import listed
from auditor.results.numbers import MethodResult

_MAX_NODES_FOR_DOWHY = 100


def _grounds(setting: GraphContext, inputs: dict[str, Nodes], why: str) -> Identification:
    criterion = setting.criterion
    if setting.question.effect == "direct" and criterion.causal - {criterion.outcome}:
        return Identification(inputs, False, "It estimates the total effect, and the direct one was asked for.")
    if criterion.selection_link or criterion.given & criterion.graph.descendants(criterion.exposures):
        return Identification(inputs, False, "It does not correct for the selection of rows.")
    return Identification(inputs, True, why)


def iv(setting: GraphContext) -> Identification:
    for controls in _sets_of_controls(setting):
        if chosen := instruments(setting.criterion, controls) - controls:
            given = f" given {listed(sorted(controls))}" if controls else ""
            why = f"{listed(sorted(chosen))} can reach the outcome only through the exposure{given}."
            why += " That rests on the DAG, and data cannot confirm it."
            return _grounds(setting, {"instruments": chosen, "covariates": controls}, why)
    raise DoesNotApply("The DAG has no instrument that is in the table.")


def _sets_of_controls(setting: GraphContext) -> Iterator[Nodes]:
    """The model's own features first, then with whatever one instrument needs."""
    criterion = setting.criterion
    features, plain = setting.features & setting.earlier, instruments(criterion)
    yield features - plain - (instruments(criterion, features) & features)
    for node, controls in (
        dict.fromkeys(sorted(plain), frozenset[str]()) | instruments_with_controls(criterion)
    ).items():
        exclusion = exclusion_criterion(criterion, frozenset({node}))
        if exclusion.identifiable:
            edits = repair(exclusion, features - plain - {node})
            yield (features - plain - {node} | edits.add) - edits.remove
        yield controls


def frontdoor(setting: GraphContext) -> Identification:
    mediators = front_door_set(setting.criterion) if setting.criterion.causal else None
    if not mediators:
        raise DoesNotApply("No measured mediators carry the whole effect, free of confounding.")
    why = f"The whole effect passes through {listed(sorted(mediators))}, with no open back door."
    return _unless_selected(setting, _grounds(setting, {"mediators": mediators}, why))


def proximal(setting: GraphContext) -> Identification:
    route = next(proximal_routes(setting.criterion, setting.features & setting.earlier), None)
    if route is None:
        raise DoesNotApply(
            "The DAG has no hidden confounder with a proxy on the exposure's side and one on the outcome's."
        )
    inputs = {
        "exposure_proxies": route.variables,
        "outcome_proxies": route.outcome_proxies,
        "covariates": route.controls,
    }
    names = listed(sorted(route.variables | route.outcome_proxies))
    return _unless_selected(
        setting,
        _grounds(
            setting, inputs, f"{names} are the two kinds of proxy of the hidden confounder. It assumes linear links."
        ),
    )


def _unless_selected(setting: GraphContext, grounds: Identification) -> Identification:
    """These criteria know no selection, so they stand only where it opens no collider."""
    graph = setting.criterion.graph
    causes = graph.ancestors(setting.criterion.given)
    if all(len(graph.parents[node]) <= 1 for node in causes) and causes.isdisjoint(
        graph.descendants([setting.exposure])
    ):
        return grounds
    return replace(grounds, justified=False, why="It does not correct for the selection of rows.")


def dowhy(setting: GraphContext) -> Identification:
    criterion = setting.criterion
    relevant = criterion.graph.ancestors([setting.exposure, criterion.outcome])
    if len(relevant) > _MAX_NODES_FOR_DOWHY:
        raise DoesNotApply(f"DoWhy is asked only about DAGs of up to {_MAX_NODES_FOR_DOWHY} relevant nodes.")

    def review(result: MethodResult) -> MethodResult:
        kind, variables = result.details["estimand"], frozenset(result.details["variables"])
        names = listed(sorted(variables)) or "nothing"
        if kind == "backdoor":
            is_valid, verdict = judged(setting, variables)
            return replace(result, justified=is_valid, why=f"DoWhy adjusts for {names}, which {verdict}.")
        holds = variables <= instruments(criterion) if kind == "iv" else is_front_door(criterion, variables)
        grounds = _unless_selected(setting, _grounds(setting, {}, f"DoWhy uses {names} ({kind}), and the DAG agrees."))
        why = grounds.why if holds else f"DoWhy uses {names} ({kind}), which the DAG does not support."
        return replace(result, justified=holds and grounds.justified, why=why)

    measured = relevant - criterion.unmeasured - setting.question.dag.selection - {setting.exposure, criterion.outcome}
    return Identification({"variables": measured}, True, "", review)
