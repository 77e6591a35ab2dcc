"""The effects within each level of a variable, and the test that they are equal."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc, fdtrc

from auditor.data.replay import Replay
from auditor.errors import AuditError, CannotFit, Collinear, Separation
from auditor.fitting.comparison import Compared, Fits
from auditor.fitting.crossing import crossed_with, crossed_with_exposure
from auditor.fitting.plan import Plan
from auditor.fitting.sample import Sample
from auditor.fitting.scales import with_measured_columns
from auditor.graph.dag import Nodes
from auditor.model.spec import Column
from auditor.results.numbers import FitResult, Subgroup, SubgroupTest
from auditor.stats.design import Block
from auditor.stats.effect import EVERYONE, Group
from auditor.stats.families import Family
from auditor.stats.rows import OUTCOME, Floats, Part
from auditor.stats.uncertainty import Sampling, spreads

MAX_LEVELS = 20


def with_subgroups(
    fit: FitResult, plan: Plan, replay: Replay, family: Family | None, node: str, recommended: Nodes
) -> FitResult:
    """The fit with its effects by `node`. `recommended` is the best set that holds that node."""
    levels = _levels_of(plan, replay, node)
    try:
        if plan.instruments:
            raise CannotFit("they are not estimated for a fit with instruments.")
        plan = with_measured_columns(replace(plan, recommended=plan.recommended and plan.terms_for(recommended)))
        plan = crossed_with((crossed_with_exposure(plan) if fit.basis.is_in_each_arm else None) or plan, node, levels)
        try:
            fits = Fits(plan, replay, family, [(levels,)])
        except Separation:
            fits = Fits(plan, replay, "gaussian", [(levels,)])
            fit = replace(fit, notes=(*fit.notes, "The subgroups come from a linear model: some have too few events."))
        found = {name: _within(fits, levels, name) for name in fits.sample.levels_of(levels)}
    except CannotFit as problem:
        return replace(fit, notes=(*fit.notes, f"There are no effects by {node}: {problem.message}"))
    by = {name: _subgroup(fits, levels, name, compared) for name, compared in found.items()}
    return replace(fit, subgroups_of=node, by=by, by_test=_test(fits, list(filter(None, found.values()))))


def _levels_of(plan: Plan, replay: Replay, node: str) -> Column:
    """The node's column as it was measured, as a category."""
    columns, place = plan.available.factors(node), plan.fit.site.place
    if len(columns) != 1:
        raise AuditError(f"--by needs one column for {node}, and {plan.source} has {len(columns) or 'none'}.", *place)
    levels = replace(plan.available.as_measured(columns[0]) or columns[0], categorical=True)
    count = len(Sample(plan, replay, [*plan.proposed, (levels,)]).levels_of(levels))
    if count > MAX_LEVELS:
        way_out = "Cut it into a few groups, and give that column a node in the DAG."
        raise AuditError(f"--by takes at most {MAX_LEVELS} levels, and {node} has {count:,}. {way_out}", *place)
    return levels


def _narrowed(levels: Column, name: str, sample: Sample, group: Group) -> Group:
    return group.among(sample.key_of(levels), sample.levels_of(levels)[name])


def _within(fits: Fits, levels: Column, name: str) -> list[Compared]:
    """Empty for a level that lacks an arm, or in which a logit or a count has nothing to go on."""
    sample = fits.sample
    level, has_some = _narrowed(levels, name, sample, EVERYONE), partial(sample.design.count_up_to, 1)
    arms = (
        level.among(each.node, arm)
        for each in sample.exposures
        if each.is_discrete
        for arm in range(len(each.settings))
    )
    bounds = {"binomial": (0, 1), "poisson": (0,)}.get(str(fits.family), ())

    def is_off(bound: int, part: Part) -> NDArray[np.bool_]:
        return np.asarray(level.members(part) & (part.responses[OUTCOME] != bound))

    if not all(map(has_some, [*(arm.members for arm in arms), *(partial(is_off, bound) for bound in bounds)])):
        return []
    try:
        return fits.compare(partial(_narrowed, levels, name))
    except Collinear:
        return []


def _subgroup(fits: Fits, levels: Column, name: str, compared: Sequence[Compared]) -> Subgroup:
    def rows_in(sample: Sample) -> int:
        members = _narrowed(levels, name, sample, EVERYONE).members
        return sample.design.total(lambda block: int(members(block.part).sum()))

    rows = rows_in(fits.sample)
    if not compared:
        return Subgroup(rows)
    wider = rows_in(fits.recommended.sample) if fits.recommended and fits.plan.dropped_filters else rows
    contrasts = tuple(
        replace(
            each,
            proposed=replace(each.proposed, n=rows),
            recommended=each.recommended and replace(each.recommended, n=wider),
        )
        for each in (each.figures for each in compared)
    )
    return Subgroup(rows, contrasts[0].proposed, contrasts[0].recommended, contrasts[0].bias, contrasts)


def _test(fits: Fits, levels: Sequence[Sequence[Compared]]) -> SubgroupTest | None:
    """A Wald test of each level's gap from the first, in every contrast."""
    if fits.recommended is None or len(levels) < 2:
        return None
    first, *others = (
        [each.recommended.on_scale(fits.measure) for each in level if each.recommended] for level in levels
    )
    gaps = [effect - base for level in others for effect, base in zip(level, first, strict=True)]
    model = fits.recommended.model
    sampling, values, count = Sampling.of(model.design), np.array([gap.estimate for gap in gaps]), len(gaps)

    def influence(block: Block) -> Floats:
        return np.column_stack([gap.influence(block) for gap in gaps])

    covariance = sampling.correction(model.rank) * spreads(model.design, [influence])[0]
    if np.linalg.matrix_rank(covariance) < count:
        return None
    wald = float(values @ np.linalg.solve(covariance, values))
    if sampling.clusters is None:
        test = SubgroupTest(wald, count, float(chdtrc(count, wald)))
    else:
        test = SubgroupTest(wald / count, count, float(fdtrc(count, sampling.clusters - 1, wald / count)))
    if count > 1:
        return test
    gap, error = float(values[0]), float(np.sqrt(covariance[0, 0]))
    return replace(test, estimate=gap, se=error, ci=sampling.interval(gap, error, model.rank))
