"""The graph's advice in words: why a variable belongs in the model or not, and what else could be done."""

from collections.abc import Mapping

from auditor.graph import routes as graph_routes
from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, spoken
from auditor.graph.fragility import Change
from auditor.graph.optimal import Projection
from auditor.graph.relax import hidden_confounders
from auditor.names import listed
from auditor.results import Route
from auditor.results.evidence import Assumption

Roles = Mapping[str, tuple[str, ...]]

_NO_OTHER_WAY = Route(
    "design",
    (),
    (),
    "This graph offers no instrument, front door or pair of proxies. If a threshold rule decides who is "
    "exposed, a regression discontinuity is possible; with panel data, a difference in differences.",
)
_NO_OTHER_WAY_IN_A_PANEL = Route("design", (), (), "This graph offers no instrument, front door or pair of proxies.")


def reasons(criterion: Criterion, roles: Roles, recommended: Nodes) -> dict[str, str]:
    """Why each member of the recommended set is in it."""
    projection, graph = Projection(criterion), criterion.graph
    hidden = hidden_confounders(criterion)
    causes_exposure = graph.ancestors(criterion.exposures)
    causes_outcome = graph.ancestors([criterion.outcome], avoiding=criterion.exposures)

    def reason(node: str) -> str:
        parts = []
        if "mediator" in roles[node]:
            parts.append("carries an indirect effect, which has to be held fixed")
        elif "confounder" in roles[node]:
            both = node in causes_exposure and node in causes_outcome
            parts.append("affects both the exposure and the outcome" if both else "lies on a back-door path")
        elif "precision" in roles[node]:
            parts.append("affects the outcome, so it narrows the interval")
        held = (criterion.held([node]) - criterion.given - {node}) & (causes_exposure | causes_outcome)
        if held:
            parts.append(f"holds {listed(sorted(held))} fixed, given an effect for each of its levels")
        if hidden_causes := sorted(map(spoken, projection.hidden_causes(frozenset({node})) & hidden)):
            parts.append(f"is a proxy of {listed(hidden_causes)}")
        return (
            ", and ".join(parts)
            or "is tied to the outcome by a hidden cause, or closes a path that another member opens"
        )

    return {node: reason(node) for node in sorted(recommended)}


def never_adjust(criterion: Criterion, roles: Roles) -> dict[str, str]:
    """The measured nodes that no valid set may hold."""

    def reason(node: str) -> str:
        if "mediator" in roles[node]:
            return "carries part of the effect"
        return "is caused by the outcome" if "outcome-descendant" in roles[node] else "is caused by a mediator"

    nodes = criterion.forbidden - criterion.exposures - criterion.unmeasured - criterion.given - {criterion.outcome}
    return {node: reason(node) for node in sorted(nodes)}


def leave_out(criterion: Criterion, roles: Roles, recommended: Nodes) -> dict[str, str]:
    """The nodes that are allowed, and can only do harm."""
    cost = "widens the interval" if criterion.identifiable else "amplifies the remaining bias"
    harms = {
        "collider": "is a common effect, and can open a path",
        "instrument": f"predicts only the exposure, and {cost}",
    }
    candidates = sorted(criterion.usable - recommended)
    return {node: harms[role] for node in candidates for role in roles[node][:1] if role in harms}


def routes(criterion: Criterion) -> tuple[Route, ...]:
    """The ways to the effect other than adjustment or, if the DAG has none, the designs to consider."""
    found = tuple(map(_route, graph_routes.routes(criterion))) or (_NO_OTHER_WAY,)
    return for_a_panel(found) if criterion.keys else found


def for_a_panel(found: tuple[Route, ...]) -> tuple[Route, ...]:
    """The same ways, without the advice to try a panel."""
    return tuple(_NO_OTHER_WAY_IN_A_PANEL if each == _NO_OTHER_WAY else each for each in found)


def _route(route: graph_routes.IdentificationRoute) -> Route:
    names, partners = listed(sorted(route.variables)), listed(sorted(route.outcome_proxies))
    message = {
        "iv": f"Instrumental variables: use {names} as an instrument",
        "frontdoor": f"Front door: the whole effect passes through {names}",
        "proximal": f"Proximal inference: pair {names}, on the exposure's side, with {partners}, on the outcome's",
        "ipsw": f"Reweighting: weight the selected rows to the population's {names}",
        "heckman": f"Selection model: {names} affects selection only, and can serve as the exclusion restriction",
    }[route.method]
    controls = f", adjusting for {listed(sorted(route.controls))}" if route.controls else ""
    variables = (*sorted(route.variables), *sorted(route.outcome_proxies))
    return Route(route.method, variables, tuple(sorted(route.controls)), f"{message}{controls}.")


def assumption(change: Change, labels: Mapping[str, str]) -> Assumption:
    """What has to be true for a change to the DAG not to be needed."""
    tail, head = (labels.get(node, node) for node in (change.tail, change.head))
    message = {
        "hidden-cause": f"Nothing outside the diagram affects both {tail} and {head}.",
        "added": f"{tail} has no direct effect on {head}.",
        "reversed": f"It is {head} that affects {tail}, and not the other way round.",
    }[change.kind]
    return Assumption(change.kind, change.tail, change.head, message)
