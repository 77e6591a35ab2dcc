"""The marks that describe a panel: its two keys, what is constant within a key, and lags."""

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import replace

from auditor.errors import AuditError
from auditor.graph.dag import Dag, Digraph
from auditor.names import did_you_mean

KEY_ROLES = ("unit", "time")
NODE_MARKS = ("constant_within", "lag_of")
"""Those that name another node."""
MARKS = (*NODE_MARKS, "event_time")
MAX_KEYS = 8
"""Every set of keys is tried in the search for a valid set."""

Line = int | None
Refusal = Callable[[str, Line], AuditError]


def with_panel(
    dag: Dag,
    roles: Mapping[str, Mapping[str, Line]],
    marks: Mapping[str, Mapping[str, tuple[str, Line]]],
    error: Refusal,
) -> Dag:
    """The DAG with its panel. `roles` has the nodes of each of `KEY_ROLES`, and `marks` those of each of `MARKS`."""
    unit, time = (_sole_key(dag, role, roles[role], error) for role in KEY_ROLES)
    if time and time == unit:
        raise error(f"'{time}' is marked as both the unit and the time. Give each its own node.", roles["time"][time])
    constant_within, lag_of = (_named_nodes(dag, mark, marks[mark], error) for mark in NODE_MARKS)
    keys: set[str] = set()
    for node, key in constant_within.items():
        line = marks["constant_within"][node][1]
        _require_observed(dag, key, line, error)
        keys.add(key)
        if len(keys) > MAX_KEYS:
            raise error(f"constant_within may name {MAX_KEYS} different keys at most.", line)
    if cycle := Digraph.of(dag.variables, lag_of.items()).find_cycle():
        raise error(f"'{cycle[0]}' is a lag of its own lag. Remove one mark.", marks["lag_of"][cycle[0]][1])
    for lag, node in lag_of.items():
        if lag in dag.arrows.descendants([node]):
            message = f"'{lag}' is an earlier value of '{node}', so '{node}' cannot cause it. Turn the arrow round."
            raise error(message, marks["lag_of"][lag][1])
    for node, (column, line) in marks["event_time"].items():
        if not column.strip() or column.strip() in dag.variables:
            raise error(f"event_time of '{node}' must name a column, and one that is no node of its own.", line)
    return replace(dag, unit=unit, time=time, constant_within=constant_within, lag_of=lag_of)


def _sole_key(dag: Dag, role: str, nodes: Mapping[str, Line], error: Refusal) -> str | None:
    if not nodes:
        return None
    first, *others = nodes
    if others:
        raise error(
            f"'{first}' and '{others[0]}' both have role={role}, and a panel has one. "
            f"For a coarser grouping, write: {others[0]} [constant_within={first}]",
            nodes[others[0]],
        )
    _require_observed(dag, first, nodes[first], error)
    return first


def _require_observed(dag: Dag, key: str, line: Line, error: Refusal) -> None:
    if key in dag.latent:
        raise error(f"'{key}' is a key of the panel, so it cannot be latent. Remove one of the marks.", line)


def _named_nodes(dag: Dag, mark: str, values: Mapping[str, tuple[str, Line]], error: Refusal) -> dict[str, str]:
    named = {}
    for node, (value, line) in values.items():
        named[node] = name = unicodedata.normalize("NFC", value.strip())
        if name not in dag.variables:
            hint = did_you_mean(name, dag.variables) or " Give it a line of its own."
            raise error(f"{mark} of '{node}' names '{name}', which is not in the DAG.{hint}", line)
        if name == node:
            raise error(f"{mark} of '{node}' names that node itself. Name another.", line)
    return named
