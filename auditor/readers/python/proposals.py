"""Proposals that come without a file: a list of features, a formula, or a model already fitted."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from auditor.errors import AuditError
from auditor.model.places import Site, Source
from auditor.model.recipe import Step
from auditor.readers.python.frames.state import FrameState, starting_frame
from auditor.readers.python.interpreter.context import ReadContext
from auditor.readers.python.interpreter.evaluator import Evaluator
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Scope
from auditor.readers.python.libraries.design import column_factor, fill_from_formula, parsed, record
from auditor.readers.python.libraries.fit import Fit
from auditor.readers.python.reading import reading_of
from auditor.readers.reading import Reading

if TYPE_CHECKING:
    from auditor.data.table import Table


class StatedModel:
    """A script of one line, as it were, whose frame is the table that the user gave."""

    def __init__(self, text: str, data: "Table | None") -> None:
        source = Source(None, text)
        context = ReadContext([Path.cwd()], data)
        self.call = Call(Evaluator(context), Scope(source), Site(source))
        absent = Step("absent", ("there is no data to fit on",), site=self.call.site)
        self.data: FrameState = starting_frame(context.origin("the data", absent, self.call.site))

    @property
    def reading(self) -> Reading:
        return reading_of(self.call.site.source, self.call.evaluator)

    def add(self, complete: Any, estimator: str = "the regression") -> Fit:
        fit = Fit(self.call.site, estimator, refittable=True)
        return record(fit, self.call, lambda: complete(fit))


def from_columns(outcome: str, predictors: list[str], data: "Table | None") -> Reading:
    proposal = StatedModel(f"{outcome} ~ {' + '.join(predictors)}", data)
    call = proposal.call

    def complete(fit: Fit) -> None:
        fit.target, *factors = (
            column_factor(proposal.data.column(name, call.site), call) for name in (outcome, *predictors)
        )
        fit.terms = [(factor,) for factor in factors]

    proposal.add(complete)
    return proposal.reading


def from_formula(text: str, data: "Table | None") -> Reading:
    proposal = StatedModel(text, data)
    frame, call = proposal.data, proposal.call
    fit = proposal.add(lambda fit: fill_from_formula(fit, parsed(text, frame, call), text, frame, call))
    if fit.unknown:
        raise AuditError(f"cannot read the formula: {fit.unknown.reason}. Write it like: y ~ x + a + C(b)")
    return proposal.reading
