"""The result as plain data and as JSON."""

import json
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from auditor.results import SCHEMA, Audit


def as_data(audit: Audit) -> dict[str, Any]:
    first, *others = _plain(audit.dags)
    return {"schema": SCHEMA, "passed": audit.passed, "dag": first, "other_dags": others, **_plain(audit)}


def render(audit: Audit) -> str:
    return json.dumps(as_data(audit), indent=2)


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, tuple | list):
        return [_plain(part) for part in value]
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
        return data
    return value
