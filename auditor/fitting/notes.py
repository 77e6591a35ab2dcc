"""What a reader of a comparison has to be told about how it was fitted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from auditor.errors import CannotFit
from auditor.fitting.comparison import Compared, Fits
from auditor.fitting.estimates import smaller_arm
from auditor.model.spec import Role
from auditor.names import listed
from auditor.stats.design import INTERCEPT, Block, variables_of
from auditor.stats.regression import Regression
from auditor.stats.rows import Floats
from auditor.stats.uncertainty import standard_errors

_FEW_CLUSTERS = 30
_FEW_IN_AN_ARM = 5


def notes_on(fits: Fits, compared: Sequence[Compared]) -> Iterator[str]:
    """Each note is a sentence or two."""
    yield from _on_terms(fits)
    yield from _on_offsets(fits)
    yield from _on_intervals(fits, compared)
    plan = fits.plan
    if fits.estimand != "ate" and fits.has_constant_effect and not plan.resolver.dag.unit:
        yield (
            "This regression takes the effect to be the same for everyone, so the treated and the untreated get one "
            "figure. --methods ipw,aipw lets it differ."
        )
    if fits.survival and plan.follow_up:
        which = (
            ""
            if plan.follow_up.horizon
            else ", the last time at which a tenth of each arm is still followed (--horizon),"
        )
        hazards = "constant" if fits.survival.has_constant_hazard else "proportional"
        yield f"The risks by time {fits.survival.horizon:g}{which} take the hazards to be {hazards}."
    if plan.dropped_filters:
        fitted_or_not = "is fitted" if fits.recommended else "cannot be replayed"
        yield f"The recommended model {fitted_or_not} without {listed(plan.dropped_filters)}."


def _on_terms(fits: Fits) -> Iterator[str]:
    for model in (each.model for each in (fits.proposed, fits.recommended) if each):
        strata = fits.survival.strata if fits.survival else frozenset()
        terms = [
            term for term in model.terms if term is not INTERCEPT and term.label not in {each.label for each in strata}
        ]
        if idle := [term.label for term in terms if not len(model.kept_of([term]))]:
            yield f"Dropped as constant or collinear: {listed(idle)}."
        if diverging := [term.label for term in terms if term in model.diverging]:
            yield (
                f"Some rows' outcome follows from {listed(diverging)} alone, as in a level with no events. "
                "Those rows count as having no effect."
            )
    if fits.recommended and (
        recoded := sorted(fits.plan.available.as_levels & variables_of(fits.recommended.model.terms))
    ):
        terms_text = listed([f"C({node})" for node in recoded])
        yield f"The recommended model has {terms_text}, a term for each level: one slope would not do."


def _on_offsets(fits: Fits) -> Iterator[str]:
    """Whether the data reject an offset's slope of one, in the better of the two models."""
    fitted = fits.on_same_rows or fits.proposed
    model, design = fitted.model, fitted.sample.design
    for term in () if fits.survival else model.offsets:
        with suppress(CannotFit):
            free = fitted.sample.regress([*model.terms, term], model.family, offsets=model.offsets - {term})
            for column in free.kept_of([term]) if free.rank > model.rank else ():
                slope, direction = free.coefficients[column], free.direction(np.eye(1, design.width, column)[0])

                def influence(block: Block, direction: Floats = direction, free: Regression = free) -> Floats:
                    return block.times(direction) * free.scores(block)

                (error,) = standard_errors(design, [(influence, free.rank)])
                low, high = fitted.sample.sampling.interval(slope, error, free.rank)
                if not low <= 1 <= high:
                    freed = f"{slope:.2f} ({low:.2f} to {high:.2f})"
                    yield f"The offset {term.label} has a slope of 1. Left free, that is {freed}."


def _on_intervals(fits: Fits, compared: Sequence[Compared]) -> Iterator[str]:
    clusters = fits.sample.sampling.clusters
    if len(ways := fits.plan.fit.columns(Role.CLUSTERS)) > 1:
        names = [each.name for each in ways]
        yield f"The script clusters by {listed(names)}. The comparison's intervals allow for {names[0]} alone."
    if clusters is not None and clusters < _FEW_CLUSTERS:
        yield f"With only {clusters} clusters, the intervals may be too narrow."
    if clusters is not None and (exposure := fits.sample.exposures[0]).is_discrete:
        part = fits.sample.drawn_part
        pairs = np.unique(np.column_stack([part.values[exposure.node], np.asarray(part.clusters)]), axis=0)
        if (fewest := int(np.bincount(pairs[:, 0]).min())) < _FEW_IN_AN_ARM:
            yield f"One arm lies in only {fewest} of the clusters, so the intervals may be far too narrow."
    if sizes := [size for each in compared if (size := smaller_arm(each.proposed)) is not None]:
        cases = "1 case" if min(sizes) == 1 else f"{min(sizes)} cases"
        yield f"One arm has only {cases}, so the intervals suppose that it varies at least as much as the other."
