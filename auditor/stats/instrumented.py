"""Two-stage least squares on a design, from the same sums as any linear fit."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from auditor.errors import CannotFit
from auditor.records import record
from auditor.stats.design import INTERCEPT, Block, DesignMatrix, DesignTerm
from auditor.stats.gram import COLLINEAR, Inverse
from auditor.stats.regression import Regression
from auditor.stats.rows import OUTCOME, Floats, Indices
from auditor.stats.uncertainty import Sampling, spreads


@record
class InstrumentedRegression(Regression):
    """Its residuals are those of the real columns, and they move an estimate through the instrumented ones."""

    endogenous: Indices
    controls: Inverse
    on_controls: Floats
    """Each endogenous column's coefficients on the controls alone."""
    pull: Floats
    """The combination of columns through which a residual moves each endogenous coefficient."""
    first_stage: Inverse
    on_all: Floats
    """Each endogenous column's coefficients on the controls and the instruments."""

    def direction(self, gradient: Floats) -> Floats:
        return self.controls @ gradient + self.pull @ (gradient[self.endogenous] - self.on_controls.T @ gradient)


def two_stage(
    design: DesignMatrix, terms: Iterable[DesignTerm], endogenous: list[DesignTerm], instruments: list[DesignTerm]
) -> InstrumentedRegression:
    """The outcome on `terms`, of which the `endogenous` ones are predicted from the rest and the `instruments`."""
    terms, gram, moments = tuple(terms), design.sums.gram, design.sums.responses[OUTCOME]
    exogenous = [term for term in terms if term not in endogenous]
    controls, first, whole = (design.inverse(each) for each in (exogenous, [*exogenous, *instruments], terms))
    own, excluded = np.intersect1d(whole.kept, design.columns_of(endogenous)), len(first.kept) - len(controls.kept)
    if not 0 < len(own) <= excluded or design.rows <= len(first.kept):
        raise CannotFit("beyond the controls, the instruments have too few columns or too few rows.")
    products = np.column_stack([gram @ np.eye(1, design.width, column)[0] for column in own])
    on_controls, on_all = (np.column_stack([inverse @ each for each in products.T]) for inverse in (controls, first))
    explained = (on_all - on_controls).T @ products
    if np.linalg.eigvalsh(explained / np.sqrt(np.outer(*[np.diag(products[own])] * 2))).min() < COLLINEAR:
        raise CannotFit("the first stage predicts nothing beyond the controls.")
    pull = (on_all - on_controls) @ np.linalg.inv(explained)
    slopes = pull.T @ moments.products
    coefficients = controls @ (moments.products - products @ slopes)
    coefficients[own] = slopes
    squares = float(moments.squares - coefficients @ (2 * moments.products - gram @ coefficients))
    coefficients[design.spans[INTERCEPT]] += moments.shift
    shared = design, terms, "gaussian", OUTCOME, coefficients, gram, whole, squares, np.nan
    return InstrumentedRegression(*shared, own, controls, on_controls, pull, first, on_all)  # type: ignore[arg-type]


def first_stage_f(model: InstrumentedRegression) -> float:
    """The robust Wald statistic of the instruments over their number, for the column that they predict least."""
    design, first = model.design, model.first_stage
    excluded = np.setdiff1d(first.kept, model.controls.kept)
    directions = [first @ np.eye(1, design.width, column)[0] for column in excluded]

    def influence(position: int, block: Block) -> Floats:
        unexplained = np.eye(1, design.width, model.endogenous[position])[0] - model.on_all[:, position]
        scores = block.weights * block.times(unexplained)
        return np.column_stack([block.times(each) * scores for each in directions])

    found = spreads(design, [partial(influence, position) for position in range(len(model.endogenous))])
    correction = Sampling.of(design).correction(len(first.kept))
    walds = (
        slopes @ np.linalg.pinv(correction * spread) @ slopes
        for slopes, spread in zip(model.on_all[excluded].T, found, strict=True)
    )
    return float(min(walds) / len(excluded))
