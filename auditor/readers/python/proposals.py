"""Proposals that come without a file: a list of features, a formula, or a model already fitted."""

from pathlib import Path

from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.model.places import Site, Source
from auditor.model.recipe import Step
from auditor.model.spec import ModelSpec, Traits
from auditor.readers.formula import Grammar
from auditor.readers.python.frames.state import FrameState, starting_frame
from auditor.readers.python.interpreter.context import ReadContext
from auditor.readers.python.interpreter.evaluator import Evaluator
from auditor.readers.python.interpreter.external_calls import record_fit
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.values import Scope, Value
from auditor.readers.python.libraries import meanings
from auditor.readers.python.libraries.formulas import FIXEST, FORMULAE, Dialect, formula
from auditor.readers.python.libraries.signature import Arguments, FitData, Signature
from auditor.readers.python.reading import reading_of
from auditor.readers.reading import Reading

_EVERY_SPELLING = Dialect(
    Grammar(frozenset({"^", "|", "||", "%in%"})), {**FORMULAE.names, **FIXEST.names, "factor": FIXEST.names["C"]}
)


class StatedModel:
    """A script of one line, as it were, whose frame is the table that the user gave."""

    def __init__(self, text: str, data: Table | None) -> None:
        source = Source(None, text)
        context = ReadContext([Path.cwd()], data)
        self.call = Call(Evaluator(context), Scope(source), Site(source))
        absent = Step("absent", ("there is no data to fit on",), site=self.call.site)
        self.data: FrameState = starting_frame(context.origin("the data", absent, self.call.site))

    @property
    def reading(self) -> Reading:
        """All that has been recorded."""
        return reading_of(self.call.site.source, self.call.evaluator)

    def regression(self, signature: Signature, **arguments: Value) -> ModelSpec:
        """Record a plain regression on the table."""
        blank = ModelSpec(self.call.site, "the regression", traits=Traits(linear=True, refittable=True))
        given = Arguments(self.call, arguments, FitData(self.data))
        return record_fit(signature.apply(blank, given), self.call)


def from_columns(outcome: str, predictors: list[str], data: Table | None) -> Reading:
    """A regression of one column on others."""
    proposal = StatedModel(f"{outcome} ~ {' + '.join(predictors)}", data)
    proposal.regression(Signature(y=meanings.response, x=meanings.terms), y=outcome, x=predictors)
    return proposal.reading


def from_formula(text: str, data: Table | None) -> Reading:
    """A regression by a formula, in which the spellings of every library are understood."""
    proposal = StatedModel(text, data)
    if unknown := proposal.regression(Signature(text=formula(_EVERY_SPELLING)), text=text).unknown:
        raise AuditError(f"cannot read the formula: {unknown.reason}. Write it like: y ~ x + a + C(b)")
    return proposal.reading
