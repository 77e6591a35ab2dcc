"""The one way into fitting."""

from dataclasses import replace

from auditor.errors import CannotFit
from auditor.fitting.comparison import Fits
from auditor.fitting.diagnostics import dag_tests, e_value_of, overlap_of, robustness_of
from auditor.fitting.plan import plan_for
from auditor.judge.meaning import Interpreter
from auditor.judge.reliance import testable_claims
from auditor.judge.verdict import Judgement
from auditor.names import listed
from auditor.readers.model.fit import Family
from auditor.readers.model.world import World
from auditor.results import FitResult


def numbers(
    judgement: Judgement, interpreter: Interpreter, world: World, family: Family | None, required: bool, seed: int
) -> FitResult:
    result, fits = _fit_both(judgement, interpreter, world, family, required)
    tests = dag_tests(testable_claims(judgement), fits, judgement.at_hand, seed)
    if fits.recommended is None:
        return replace(result, dag_tests=tests)
    overlap, is_separated = overlap_of(fits.recommended)
    return replace(
        result,
        sensitivity=robustness_of(fits.recommended),
        e_value=e_value_of(fits.recommended),
        overlap=overlap,
        exposure_is_separated=is_separated,
        dag_tests=tests,
    )


def _fit_both(
    judgement: Judgement, interpreter: Interpreter, world: World, family: Family | None, required: bool
) -> tuple[FitResult, Fits]:
    """Unless both fits are `required`, the proposed one is given alone when the other cannot be made."""
    plan = plan_for(judgement, interpreter)
    after_exposure = judgement.question.dag.arrows.descendants(plan.exposures)
    origin = plan.target.values.origin
    source = origin.name if origin else "the arrays made by the file"
    try:
        if plan.lacking:
            names = listed(sorted(plan.lacking))
            raise CannotFit(
                f"{source} has no column for {names}, which the recommended model needs. "
                'Add it, name its column in the DAG with [column="..."], or mark it [role=latent].'
            )
        fits = Fits(plan, world.replay, family, after_exposure)
        return fits.result(source), fits
    except CannotFit as problem:
        if required:
            raise
        fits = Fits(replace(plan, recommended=None, dropped_filters=()), world.replay, family, after_exposure)
        fits.notes.append(f"The recommended model was not fitted: {problem}")
        return fits.result(source), fits
