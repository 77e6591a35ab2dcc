"""A bambi model keeps its formula and its table."""

from typing import Any

from auditor.readers.python.runtime.objects.kept import Invocation


def calls(model: Any) -> list[Invocation]:
    if not hasattr(model, "formula") or not hasattr(model, "data"):
        return []
    arguments = {"formula": model.formula.main, "data": model.data, "family": model.family.name}
    return [
        Invocation("bambi.Model", arguments | {"potentials": model.potentials or model.formula.additionals or None})
    ]
