"""Each variable's t-statistic in a model of the outcome and in one of the exposure."""

from contextlib import suppress
from functools import partial

import numpy as np

from auditor.errors import CannotFit
from auditor.fitting.comparison import Fits
from auditor.graph.dag import Nodes
from auditor.names import listed
from auditor.results.numbers import Covariate
from auditor.stats.covariates import WaldTest, wald_tests
from auditor.stats.design import variables_of
from auditor.stats.regression import Regression
from auditor.stats.rows import EXPOSURE, OUTCOME


def covariates_of(fits: Fits, after_exposure: Nodes) -> tuple[dict[str, Covariate], list[str]]:
    """The statistics, and notes on those that are missing or classical.

    The exposure's descendants are left out of the others' regressions: a collider would make every instrument look
    like a confounder.
    """
    terms, notes = [term for term in fits.sample.design.terms if term not in fits.union.offsets], []
    # A panel's keys may settle the exposure by design, which no logit can fit, and their own tests say nothing.
    keys = fits.plan.resolver.dag.keys
    variables = variables_of(terms) - keys
    of_exposure = partial(fits.sample.exposure_model, family="gaussian" if keys else None)
    earlier = [term for term in terms if term.variables.isdisjoint(after_exposure)]
    requests: list[tuple[Regression, Nodes]] = []
    for chosen, names in ((earlier, variables - after_exposure), (terms, variables & after_exposure)):
        for which, fit in (("outcome", fits.regress), ("exposure", of_exposure)) if names else ():
            try:
                requests.append((fit(chosen), names))
            except CannotFit:
                notes.append(f"The {which} model has no t-statistics: some terms predict some rows perfectly.")
    found: dict[tuple[str, str], WaldTest] = {}
    with suppress(np.linalg.LinAlgError):
        for (model, _), tests in zip(requests, wald_tests(requests), strict=True):
            found |= {(model.response, name): test for name, test in tests.items()}
    if classical := sorted({name for (_, name), each in found.items() if each.classical}):
        notes.append(f"The test of {listed(classical)} is the classical one: some levels have too few rows.")
    return {
        name: _covariate(found.get((OUTCOME, name)), found.get((EXPOSURE, name))) for name in sorted(variables)
    }, notes


def _covariate(outcome: WaldTest | None, exposure: WaldTest | None) -> Covariate:
    columns = max((each.columns for each in (outcome, exposure) if each), default=1)
    walds = [each.wald if each and each.columns > 1 else None for each in (outcome, exposure)]
    return Covariate(outcome.t if outcome else None, exposure.t if exposure else None, columns, *walds)
