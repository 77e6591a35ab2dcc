"""Which columns give a time to an event, and by when its risk is compared."""

from dataclasses import replace

import numpy as np

from auditor.data.replay import Replay
from auditor.errors import AuditError, CannotFit
from auditor.fitting.columns import ColumnReader
from auditor.fitting.plan import FollowUp, Plan
from auditor.fitting.sample import Sample
from auditor.judge.censoring import Use, use_of
from auditor.model.spec import Role
from auditor.results.numbers import RiskCurves
from auditor.rules.context import Shift
from auditor.stats.effect import Contrast, Group
from auditor.stats.regression import is_binary
from auditor.stats.survival import RiskModel, Survival, default_horizon

_POINTS_OF_A_CURVE = 40


def with_follow_up(plan: Plan, replay: Replay, horizon: float | None) -> Plan:
    """The plan of a comparison of risks, if the outcome is a time to an event."""
    fit, use = plan.fit, use_of(plan.fit, plan.resolver)
    if use is None:
        if horizon is not None:
            way_out = 'Mark it in the DAG with [time="...", event="..."], or leave the option out.'
            raise AuditError(
                f"--horizon needs a time to an event, and {plan.scale} is none. {way_out}", *fit.site.place
            )
        return plan
    if use is Use.HAZARD:
        return replace(plan, follow_up=replace(own_follow_up(plan), horizon=horizon))
    marks = plan.resolver.dag.variables[str(plan.resolver.of_factor(plan.target).node)].follow_up or ()
    time, event = (plan.available.named(name, categorical=False) for name in marks)
    follow_up = FollowUp(time, event, next(iter(fit.columns(Role.ENTRY)), None), horizon, is_own=False)
    if use is Use.RATE:
        return replace(plan, follow_up=replace(follow_up, event=plan.target, is_own=True))
    if use is Use.EVENT and horizon is None and not is_censored_early(plan, replay):
        return plan
    return replace(plan, follow_up=follow_up)


def own_follow_up(plan: Plan) -> FollowUp:
    """That of a script's own Cox model."""
    event, entry = (next(iter(plan.fit.columns(role)), None) for role in (Role.EVENT, Role.ENTRY))
    return FollowUp(plan.target, event, entry)


def is_censored_early(plan: Plan, replay: Replay) -> bool:
    """For a fit of the event alone: whether some row was lost from view before the last event that it counts."""
    marks = plan.resolver.dag.variables[str(plan.resolver.of_factor(plan.target).node)].follow_up or ()
    columns = (plan.target, *(plan.available.named(name, categorical=False) for name in marks))
    fitted, time, event = (ColumnReader.of(each).read(replay).settled().array for each in columns)
    lost = event == 0
    counted = (event == 1) & ~np.isin(fitted, fitted[lost])
    return bool(lost.any() and counted.any() and np.nanmin(time[lost]) < np.nanmax(time[counted]))


def survival_of(sample: Sample, follow_up: FollowUp) -> Survival:
    """The family of a sample's hazard models."""
    plan, values, first = sample.plan, sample.part.values, sample.exposures[0]
    time, event, entry = (
        None if each is None else np.asarray(values[sample.key_of(each)], np.float64) for each in follow_up.columns
    )
    assert time is not None
    event = np.ones(len(time)) if event is None else event
    if not is_binary(event) or not event.any() or time.min() < 0:
        raise CannotFit("a time to an event needs times from 0, and an event column of 0 and 1 with some events.")
    if entry is not None and plan.fit.traits.is_at_risk_on_entry:
        entry = np.nextafter(entry, -np.inf)
    if entry is not None and (entry >= time).any():
        raise CannotFit("some rows leave the study no later than they enter it.")
    arms = values[first.node] if first.is_discrete else np.zeros(len(time), dtype=np.intp)
    last = min(time[arms == arm].max() for arm in np.unique(arms))
    if follow_up.horizon is not None and not 0 < follow_up.horizon <= last:
        allowed = f"above 0, and no later than {last:g}, when an arm's follow-up ends"
        raise AuditError(f"--horizon {follow_up.horizon:g} must be {allowed}.", *plan.fit.site.place)
    strata = {(column,) for column in plan.fit.columns(Role.ABSORBED)}
    horizon = follow_up.horizon or default_horizon(time, arms)
    if not (event * (time <= horizon)).any():
        raise CannotFit(f"no event comes by time {horizon:g}. Give a later --horizon.")
    return Survival(
        time,
        event,
        entry,
        horizon,
        plan.fit.traits.ties or "efron",
        frozenset(sample.terms(filter(strata.__contains__, sample.script_terms), intercept=False)),
        has_constant_hazard=follow_up.is_own and not plan.fit.traits.censored,
    )


def shift_by_penalty(plan: Plan, replay: Replay, strength: float) -> Shift:
    """How far a ridge penalty moves the exposure's log hazard ratio in a script's Cox model."""
    plan = replace(plan, follow_up=(follow_up := own_follow_up(plan)))
    sample = Sample(plan, replay, plan.proposed)
    family = survival_of(sample, follow_up)
    written, full = (sample.as_proposed(each) for each in (replace(family, ridge=strength), family))
    shifts = (
        Shift(written.coefficients[column], full.coefficients[column], np.sqrt(full.bread.dense[column, column]))
        for column in full.kept_of(sample.design.exposure_terms)
    )
    return max(shifts, key=lambda each: each.size, default=Shift(0, 0, 1))


def curves_of(model: RiskModel, contrast: Contrast, group: Group) -> RiskCurves | None:
    """The standardised risk under each of a contrast's two settings, from the start to the horizon."""
    if contrast.levels is None:
        return None
    design, times = model.design, np.linspace(0, model.survival.horizon, _POINTS_OF_A_CURVE + 1)
    # The rows are in memory, and a few thousand of them give a curve to the width of its line.
    block = design.typical_block(20_000)
    weights, slopes = group.weights(block), model.coefficients[design.columns_of(design.exposure_terms)]
    shifts = [block.change(setting) @ slopes for setting in (contrast.baseline, contrast.treated)]
    risks = np.zeros((len(times), 2))
    for position, time in enumerate(times[1:], start=1):
        hazards = model.log_hazard(block, float(time))
        risks[position] = [np.average(model.prediction(hazards + shift), weights=weights) for shift in shifts]
    return RiskCurves(*(tuple(map(float, each)) for each in (times, *risks.T)))
