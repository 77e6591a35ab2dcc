"""Setting up the second reading."""

from collections.abc import Callable, Sequence

from auditor.readers.python.interpreter.calls import Call
from auditor.readers.python.interpreter.evaluator import Evaluator
from auditor.readers.python.interpreter.values import Value
from auditor.readers.python.presumed.comparison import combined
from auditor.readers.python.presumed.headers import PresumedHeaders
from auditor.readers.python.presumed.values import PresumedValues, PresumingLog
from auditor.readers.reading import Reading


def with_presumed_terms(
    first: Reading, read: Callable[[Callable[[Evaluator], None]], Reading], declared: Sequence[str]
) -> Reading:
    """`read` follows the script again, with an evaluator that it lets us prepare. `declared` are the DAG's columns."""
    headers, values = PresumedHeaders(first, declared), PresumedValues()

    def presume(value: Value, at: Call) -> Value:
        headers.note_shown(value, at)
        return values(value, at)

    def prepare(evaluator: Evaluator) -> None:
        evaluator.undo_log = PresumingLog()
        evaluator.presume = presume
        evaluator.context.presumed_header = headers
        if first.has_table:
            from auditor.readers.python.table_values import TableValues

            evaluator.from_table = TableValues(
                first, [each for each in first.models if each.unknown_term], for_terms=True
            )

    return combined(first, read(prepare), headers)
