"""Rubin's (1987) rules, for the fits that a run made on its completed tables."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, variance

from auditor.model.imputation import Pooled
from auditor.model.spec import ModelSpec
from auditor.readers.python.runtime.trace import Record, key_of


def pooled(spec: ModelSpec, record: Record) -> Mapping[str, Pooled]:
    """Each coefficient by its name. Nothing, unless all the fits of its line are of one model on as many rows."""
    seen = (record.observations.get(key_of(site) or "", ()) for site in reversed(spec.sites))
    tables = next(filter(None, ([each["fit"] for each in turns if "fit" in each] for turns in seen)), [])
    if len({(fit["outcome"], fit["rows"], *fit["names"]) for fit in tables}) != 1:
        return {}
    rows = tables[0]["rows"]
    return {
        name: _combined([fit["values"][index] for fit in tables], [fit["errors"][index] for fit in tables], rows)
        for index, name in enumerate(tables[0]["names"])
        if all(math.isfinite(fit["values"][index] + fit["errors"][index]) for fit in tables)
    }


def _combined(values: Sequence[float], errors: Sequence[float], rows: int) -> Pooled:
    """One fit is left as it is: `MICE` has pooled by then, and takes the normal quantile."""
    count, within = len(values), fmean(error**2 for error in errors)
    between = (1 + 1 / count) * variance(values) if count > 1 else 0
    dof = (count - 1) * (1 + within / between) ** 2 if between else math.inf
    return Pooled(fmean(values), math.sqrt(within + between), dof, rows)
