"""The difference between two models' effects, split by variable (Gelbach 2016)."""

from collections import defaultdict
from collections.abc import Callable

from auditor.results.numbers import REMAINDER
from auditor.stats.design import DesignTerm, variables_of
from auditor.stats.effect import Contrast, EffectEstimate, Group, average_effects
from auditor.stats.regression import Regression

Refit = Callable[[list[DesignTerm]], Regression]
"""Fits the union's family and offsets, with other terms."""


def split_bias(
    proposed: EffectEstimate, recommended: EffectEstimate, union: Regression, contrast: Contrast, refit: Refit
) -> dict[str, float]:
    """Parts that sum to the proposed estimate less the recommended one."""
    parts: dict[str, float] = defaultdict(float)
    for effect, sign in ((proposed, 1), (recommended, -1)):
        own = variables_of(effect.model.terms)
        owners = {
            term: sorted(term.variables - own or term.variables) or [term.label]
            for term in union.terms
            if term not in effect.model.terms
        }
        moves = (
            _linear_moves(effect, union, owners)
            if union.family == "gaussian"
            else _refitted_moves(union, contrast, effect.average.group, owners, refit)
        )
        for variable, move in moves.items():
            parts[variable] += sign * move
    if parts and union.family != "gaussian":
        parts[REMAINDER] = proposed.estimate - recommended.estimate - sum(parts.values())
    return dict(sorted(parts.items()))


def _linear_moves(effect: EffectEstimate, union: Regression, owners: dict[DesignTerm, list[str]]) -> dict[str, float]:
    """How far leaving each variable out of the union moves the estimate. In a linear model these add up."""
    design = union.design
    absorbed = design.sums.gram @ effect.direction - effect.gradient
    # An offset is not left out, but held at one.
    freed = union.coefficients - effect.model.coefficients
    moves: dict[str, float] = defaultdict(float)
    for term, variables in owners.items():
        span = design.spans[term]
        for variable in variables:
            moves[variable] += float(freed[span] @ absorbed[span]) / len(variables)
    return moves


def _refitted_moves(
    union: Regression, contrast: Contrast, group: Group, owners: dict[DesignTerm, list[str]], refit: Refit
) -> dict[str, float]:
    variables = sorted({variable for variables in owners.values() for variable in variables})
    if not variables:
        return {}
    reduced = [refit([term for term in union.terms if variable not in owners.get(term, ())]) for variable in variables]
    whole, *effects = average_effects([union, *reduced], contrast, group)
    return {variable: effect.estimate - whole.estimate for variable, effect in zip(variables, effects, strict=True)}
