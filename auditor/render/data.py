"""The result as plain data and as JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from auditor.lines import CellLine
from auditor.results import SCHEMA, Audit

_MAX_KEYS_SPREAD = 100


def as_data(audit: Audit) -> dict[str, Any]:
    """The audit as dictionaries, lists, strings and numbers."""
    first, *others = _plain(audit.dags)
    return {"schema": SCHEMA, "passed": audit.passed, "dag": first, "other_dags": others, **_plain(audit)}


def render(audit: Audit) -> str:
    """The audit as JSON."""
    return _laid_out(as_data(audit), "\n")


def _laid_out(value: object, margin: str) -> str:
    """Records are spread over lines, and a list of names or numbers stays on one."""
    inner = margin + "  "
    if isinstance(value, dict) and 0 < len(value) <= _MAX_KEYS_SPREAD:
        parts = (f"{inner}{json.dumps(key)}: {_laid_out(part, inner)}" for key, part in value.items())
        return f"{{{','.join(parts)}{margin}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return f"[{','.join(inner + _laid_out(part, inner) for part in value)}{margin}]"
    return json.dumps(value)


def _plain(value: object) -> Any:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, tuple | list):
        return [part if type(part) is str else _plain(part) for part in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): _plain(part) for key, part in value.items()}
    if is_dataclass(value):
        data: dict[str, Any] = {}
        for field in fields(value):
            if shown := field.metadata.get("json", True):
                part = _plain(getattr(value, field.name))
                data |= part if shown == "inline" else {field.name: part}
                if field.name == "line":
                    data |= _cell_of(getattr(value, field.name))
        return data
    return int(value) if isinstance(value, CellLine) else value


def _cell_of(line: int | None) -> dict[str, int | None]:
    cell, in_cell = (line.cell, line.in_cell) if isinstance(line, CellLine) else (None, None)
    return {"cell": cell, "cell_line": in_cell}
