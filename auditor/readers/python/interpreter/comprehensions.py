"""List, set and dict comprehensions, and generator expressions."""

import ast
from collections.abc import Callable

from auditor.model.lineage import Unknown
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.repetition import in_turn, turns
from auditor.readers.python.interpreter.values import Scope, Value

_Comprehension = ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp


def comprehension(node: _Comprehension, at: Call) -> Value:
    """Its value, or an Unknown if it depends on a condition or a loop that is not known."""
    evaluator = at.evaluator
    scope = Scope(at.scope.source, at.scope)
    parts = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
    results: list[tuple[Value, ...]] = []

    def produce() -> None:
        evaluator.undo_log.mutating(results)
        results.append(tuple(evaluator.evaluate(part, scope) for part in parts))

    _clauses(node.generators, produce, evaluator.at(node, scope))
    if isinstance(unknown := evaluator.undo_log.current(results), Unknown):
        return unknown
    if isinstance(node, ast.DictComp):
        return at.really(dict, [(at.known(key), value) for key, value in results])
    values = [value for (value,) in results]
    return at.really(set, at.known(values)) if isinstance(node, ast.SetComp) else values


def _clauses(clauses: list[ast.comprehension], produce: Callable[[], None], at: Call) -> None:
    if not clauses:
        produce()
        return
    evaluator, clause = at.evaluator, clauses[0]

    def conditions(remaining: list[ast.expr]) -> None:
        if not remaining:
            _clauses(clauses[1:], produce, at)
            return
        decision = evaluator.decide(evaluator.evaluate(remaining[0], at.scope), at)
        if isinstance(decision, Unknown):
            evaluator.either([lambda: conditions(remaining[1:]), lambda: None], decision)
        elif decision:
            conditions(remaining[1:])

    def turn(value: Value) -> None:
        evaluator.spend()
        with in_turn(clause.target, value, at):
            conditions(clause.ifs)

    def repeatedly(body: Callable[[], None], unknown: Unknown) -> None:
        evaluator.repeatedly(body, unknown)

    draws = evaluator.draws
    for each in turns(evaluator.evaluate(clause.iter, at.scope), turn, repeatedly, at, draws_before=draws):
        each()
