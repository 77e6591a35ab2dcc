"""The measure and the estimand of a comparison, held against what its data allow."""

import numpy as np

from auditor.errors import AuditError
from auditor.fitting.parts import TARGET
from auditor.fitting.sample import AnyFamily, Sample
from auditor.model.spec import Role
from auditor.results.common import Estimand, Measure
from auditor.stats.effect import EVERYONE, Group
from auditor.stats.regression import is_binary


def measure_for(sample: Sample, family: AnyFamily) -> Measure:
    """The measure that is asked for, under the name that suits the outcome."""
    plan, outcome = sample.plan, sample.target.array
    if plan.measure == "difference":
        return plan.measure
    is_risk = is_binary(outcome) or family == "binomial" or plan.follow_up is not None
    if plan.measure == "odds-ratio" and is_risk:
        return plan.measure
    is_count = family == "poisson" or (outcome.min() >= 0 and not np.any(sample.drawn_part.values[TARGET] % 1))
    if plan.measure != "odds-ratio" and (is_risk or is_count):
        has_time = family == "poisson" and plan.fit.columns(Role.OFFSETS)
        return "risk-ratio" if is_risk and not has_time else "rate-ratio"
    needed = "a 0/1 outcome" if plan.measure == "odds-ratio" else "a 0/1 outcome or a count"
    way_out = "Leave it out, or compare means with --measure rate-ratio --family poisson."
    raise AuditError(
        f"--measure {plan.measure} needs {needed}, and {plan.scale} is not one. {way_out}", *plan.fit.site.place
    )


def estimand_for(sample: Sample) -> Estimand:
    """The one that is asked for or, failing that, the script's own."""
    plan = sample.plan
    has_two_arms = [len(each.settings) * each.is_discrete for each in sample.exposures] == [2]
    if plan.estimand not in (None, "ate") and (plan.instruments or not has_two_arms):
        cause = "a fit with instruments gives the effect on those whom they move"
        if not has_two_arms:
            cause = "that needs one exposure with two levels"
        message = f"--estimand {plan.estimand} asks for the effect on one arm, and {cause}. Leave it out."
        raise AuditError(message, *plan.fit.site.place)
    own = plan.fit.traits.estimand if has_two_arms and not plan.instruments else None
    return plan.estimand or own or "ate"


def group_for(sample: Sample, estimand: Estimand) -> Group:
    """The rows whose effects an estimand averages."""
    return EVERYONE if estimand == "ate" else EVERYONE.among(sample.exposures[0].node, int(estimand == "att"))
