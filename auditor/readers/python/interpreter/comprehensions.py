"""List, set and dict comprehensions, and generator expressions."""

import ast
from collections.abc import Callable
from dataclasses import replace
from typing import cast

from auditor.model.lineage import Unknown
from auditor.readers.python.interpreter import operations as ops
from auditor.readers.python.interpreter.operations import Call
from auditor.readers.python.interpreter.repetition import in_turn, turns
from auditor.readers.python.interpreter.row_sources import (
    RowSources,
    in_place_of_comprehension,
    in_place_of_matching,
    row_sources,
)
from auditor.readers.python.interpreter.values import MISSING, Scope, Value

_Comprehension = ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp
_MAP = cast(ast.ListComp, ast.parse("[function(value) for value in _]", mode="eval").body)


def comprehension(node: _Comprehension, at: Call) -> Value:
    """Its value, or an Unknown if it depends on a condition or a loop that is not known."""
    if (column := _of_each_row(node, at)) is not MISSING:
        return column
    evaluator = at.evaluator
    scope = Scope(at.scope.source, at.scope)
    parts = (node.key, node.value) if isinstance(node, ast.DictComp) else (node.elt,)
    results: list[tuple[Value, ...]] = []

    def produce() -> Value:
        evaluator.undo_log.mutating(results)
        results.append(tuple(evaluator.evaluate(part, scope) for part in parts))
        return results[-1][0]

    whole = _clauses(node.generators, produce, evaluator.at(node, scope))
    if whole and isinstance(node, ast.ListComp | ast.GeneratorExp):
        return whole
    if isinstance(unknown := evaluator.undo_log.current(results), Unknown):
        return unknown
    if isinstance(node, ast.DictComp):
        return at.really(dict, [(at.known(key), value) for key, value in results])
    values = [value for (value,) in results]
    return at.really(set, at.known(values)) if isinstance(node, ast.SetComp) else values


def _of_each_row(node: _Comprehension, at: Call) -> Value:
    if not isinstance(node, ast.ListComp | ast.GeneratorExp) or node.generators[1:]:
        return MISSING
    (clause,) = node.generators
    rows = None if clause.ifs else row_sources(clause.iter, at)
    column = in_place_of_comprehension(rows.values[0], rows, node, at) if rows else MISSING
    return in_place_of_matching(node, clause.iter, at) if column is MISSING else column


def mapped(function: Value, iterable: Value, at: Call) -> Value:
    """`map(function, iterable)`, as a list."""
    named = replace(at, scope=Scope(at.scope.source, at.scope, {"function": function}))
    if (column := in_place_of_comprehension(iterable, RowSources("loop", [iterable]), _MAP, named)) is not MISSING:
        return column
    results: list[Value] = []

    def turn(value: Value) -> None:
        at.evaluator.undo_log.mutating(results)
        results.append(at.run(function, value))

    _each_turn(iterable, turn, at, at.evaluator.draws)
    return at.evaluator.undo_log.current(results)


def _each_turn(iterable: Value, turn: Callable[[Value], None], at: Call, draws_before: int) -> None:
    def repeatedly(body: Callable[[], None], unknown: Unknown) -> None:
        at.evaluator.repeatedly(body, unknown)

    for each in turns(iterable, turn, repeatedly, at, draws_before=draws_before):
        each()


def _clauses(clauses: list[ast.comprehension], produce: Callable[[], Value], at: Call) -> Unknown | None:
    """Follow the loops and the conditions. Gives what stands for all the entries, where a gatherer has made that."""
    if not clauses:
        produce()
        return None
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
            if gather:
                wholes.append(gather(value, produce))
            else:
                conditions(clause.ifs)

    draws = evaluator.draws
    iterable = evaluator.evaluate(clause.iter, at.scope)
    gather = None if clause.ifs or clauses[1:] else ops.gatherer(iterable, at)
    wholes: list[Unknown | None] = [None]
    _each_turn(iterable, turn, at, draws)
    return wholes[-1]
