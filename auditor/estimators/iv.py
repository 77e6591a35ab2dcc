"""Instrumental variables by two-stage least squares, with the Anderson-Rubin interval."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import brentq
from scipy.special import fdtri

from auditor.estimators.shared.estimation_context import EstimationContext
from auditor.estimators.shared.estimation_data import EstimationData
from auditor.estimators.shared.estimator import Estimator
from auditor.estimators.shared.graph_context import GraphContext
from auditor.estimators.shared.identification import DoesNotApply, Identification, Inputs, of_total_effect
from auditor.estimators.shared.remarks import effect_text, first_stage
from auditor.estimators.shared.two_stage import FirstStage, second_stage
from auditor.graph.dag import Nodes
from auditor.graph.instruments import exclusion_criterion, instruments
from auditor.graph.repair import repair
from auditor.graph.routes import instruments_with_controls
from auditor.names import listed
from auditor.results.numbers import MethodResult
from auditor.rules.weak_instrument import WEAK_F

Interval = tuple[float, float]


def _identify(graph: GraphContext) -> Identification:
    for controls in _sets_of_controls(graph):
        if chosen := instruments(graph.criterion, controls) - controls:
            given = f" given {listed(sorted(controls))}" if controls else ""
            why = f"{listed(sorted(chosen))} can reach the outcome only through the exposure{given}."
            why += " That rests on the DAG, and data cannot confirm it."
            return of_total_effect(graph, {"instruments": chosen, "covariates": controls}, why)
    raise DoesNotApply("The DAG has no instrument that is in the table.")


def _sets_of_controls(graph: GraphContext) -> Iterator[Nodes]:
    """The model's own features first, then with whatever one instrument needs."""
    criterion = graph.criterion
    features, plain = graph.features & graph.pre_exposure, instruments(criterion)
    yield features - plain - (instruments(criterion, features) & features)
    controls_of = dict.fromkeys(sorted(plain), frozenset[str]()) | instruments_with_controls(criterion)
    for node, controls in controls_of.items():
        exclusion = exclusion_criterion(criterion, frozenset({node}))
        if exclusion.identifiable:
            edits = repair(exclusion, features - plain - {node})
            yield (features - plain - {node} | edits.add) - edits.remove
        yield controls


def _estimate(context: EstimationContext, inputs: Inputs) -> MethodResult:
    data, (columns,), *_ = context.prepare(inputs["covariates"], inputs["instruments"])
    controls = data.controls.matrix
    first = FirstStage(data, controls, columns, data.exposure)
    estimate, error, rank = second_stage(data, first.fit.fitted[:, None], data.exposure[:, None], controls)
    robust = _anderson_rubin(data, first, FirstStage(data, controls, columns, data.outcome), estimate, error)
    warnings = []
    if first.strength < WEAK_F:
        spans = " or ".join(f"{low:.3g} to {high:.3g}" for low, high in robust) or "empty"
        warnings.append(
            f"The instrument is weak (F = {first.strength:.1f}). Rely on the Anderson-Rubin interval instead: {spans}."
        )
    return data.result(estimate, error, rank, warnings, first_stage_f=first.strength, anderson_rubin=robust)


def _anderson_rubin(
    data: EstimationData, first: FirstStage, reduced: FirstStage, estimate: float, error: float
) -> list[Interval]:
    """The effects b at which the instruments are insignificant in Y - bX. The angle covers the whole line."""
    count = len(first.slopes)
    covariance = data.sampling.covariance(
        np.hstack([reduced.influence, first.influence]), data.part.clusters, first.rank
    )
    critical = count * fdtri(count, data.sampling.dof(first.rank), 0.95)

    def effect(angle: float) -> float:
        return float(estimate + error * np.tan(angle))

    def excess(angle: float) -> float:
        mix = np.kron([1, -effect(angle)], np.eye(count))
        slopes = reduced.slopes - effect(angle) * first.slopes
        return float(slopes @ np.linalg.solve(mix @ covariance @ mix.T, slopes) - critical)

    angles = np.linspace(-np.pi / 2 + 1e-7, np.pi / 2 - 1e-7, 401)
    inside = np.array([excess(angle) < 0 for angle in angles])
    ends = [effect(brentq(excess, angles[index], angles[index + 1])) for index in np.flatnonzero(np.diff(inside))]
    ends = [-np.inf] * int(inside[0]) + ends + [np.inf] * int(inside[-1])
    return list(zip(ends[::2], ends[1::2], strict=True))


def _remarks(result: MethodResult) -> Iterator[str]:
    yield from first_stage(result)
    # For a weak instrument, the warning gives the interval.
    if result.details["first_stage_f"] >= WEAK_F:
        spans = (" to ".join(effect_text(end, result) for end in span) for span in result.details["anderson_rubin"])
        yield f"The Anderson-Rubin interval is {' or '.join(spans) or 'empty: the instruments disagree'}."


ESTIMATOR = Estimator(
    name="iv",
    title="Instrumental variables",
    identify=_identify,
    estimate=_estimate,
    remarks=_remarks,
)
