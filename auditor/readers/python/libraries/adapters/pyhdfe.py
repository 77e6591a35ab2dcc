"""pyhdfe, which takes fixed effects out of a matrix for a later fit."""

from collections.abc import Hashable

from auditor.model.lineage import ColumnState, coarse
from auditor.model.recipe import blocked
from auditor.readers.python.frames.arguments import with_unread_rows
from auditor.readers.python.frames.frame import Frame, as_state, lineages
from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.values import Instance, Native, Value
from auditor.readers.python.libraries.adapter import Adapter, not_a_fit


def _create(call: Call) -> Value:
    keys = lineages(as_state(call.raw(0, "ids"), call), call)

    def residualize(at: Call) -> Value:
        """Each column is made from the keys too, so the fit is not taken to leave them out."""

        def within(name: Hashable, column: ColumnState) -> ColumnState:
            return column._replace(lineage=coarse((column.lineage, *keys)))

        matrix = as_state(at.raw(0, "matrix"), at).with_each_column(within, blocked(at.site))
        return Frame(with_unread_rows(matrix, at.unknown("takes out fixed effects, and may drop rows")))

    return Instance({"residualize": Native(residualize)})


ADAPTER = Adapter(helpers={"create": _create}, otherwise=not_a_fit)
