"""The numbers of a model with imputed values. Draws are not replayed, so the comparison has the complete rows."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from scipy.special import stdtrit

from auditor.errors import CannotFit
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.imputation import imputed_in, names_of
from auditor.model.imputation import Drawn, Pooled, drawn_in
from auditor.model.lineage import Derived, Dummy, Kind, Lineage, ancestry
from auditor.model.spec import ModelSpec, Usage
from auditor.names import listed
from auditor.results import ModelResult
from auditor.results.numbers import AsWritten
from auditor.stats.measures import exponentiated

_KEEP_GAPS = (Kind.ONE_TO_ONE, Kind.CHECK)


def _require_gaps_kept(fit: ModelSpec, drawn: Sequence[Drawn], resolver: ColumnResolver) -> None:
    """A test such as `bmi > 30` makes a no of a gap, so that the row would pass for complete."""

    def hides_gaps(step: Lineage) -> bool:
        recodes = isinstance(step, Dummy) or (isinstance(step, Derived) and step.kind not in _KEEP_GAPS)
        return recodes and bool(drawn_in(step.parts))

    # A column that the fit also has as it is loses those rows anyway.
    plain = drawn_in(each.lineage for each in fit.used if not any(map(hides_gaps, ancestry(each.lineage))))
    if hidden := [each for each in drawn if each not in plain]:
        names = listed(names_of(hidden, resolver))
        raise CannotFit(f"draws are not replayed, and the script's recoding of {names} hides which rows are complete.")


def on_complete_rows(result: ModelResult, spec: ModelSpec, usage: Usage, resolver: ColumnResolver) -> ModelResult:
    """The result with its numbers labelled. The script's own are null, unless a run has shown its fits."""
    fit, drawn, pooled = result.fit, imputed_in(spec), usage.pooled.get(spec.identity, {})
    if fit is None or not drawn:
        return result
    _require_gaps_kept(spec, drawn, resolver)
    note = (
        f"The draws for {listed(names_of(drawn, resolver))} are not replayed, so the comparison has the complete rows. "
        "It is sound if being complete is independent of the outcome, given the exposure and the recommended features."
    )
    total = fit.n + fit.rows_dropped
    contrasts = tuple(
        replace(each, as_written=_own(each.as_written, pooled, total)) if each.as_written else each
        for each in fit.contrasts
    )
    labelled = replace(
        fit,
        as_written=_own(fit.as_written, pooled, total),
        contrasts=contrasts,
        stand_in=fit.stand_in or "a fit on the complete rows stands in for the imputed ones",
        notes=(note, *fit.notes),
    )
    return replace(result, fit=labelled)


def _own(complete: AsWritten, pooled: Mapping[str, Pooled], rows: int) -> AsWritten:
    """The row of the fit on complete rows says what the coefficient is of, and the run what it came to."""
    names = [f"{complete.term}{level}" for level in ("", "[T.1]", "[T.1.0]", "[T.True]")]
    found = [pooled[name] for name in names if name in pooled]
    has_other_levels = sum(name.startswith(f"{complete.term}[") and ":" not in name for name in pooled) > 1
    if complete.coefficient is None or complete.is_of_other_level or len(found) != 1 or has_other_levels:
        return AsWritten(None, rows)
    value, error, dof, rows = found[0]
    margin = float(stdtrit(dof, 0.975)) * error
    interval, is_ratio = (value - margin, value + margin), complete.ratio is not None
    return replace(
        complete,
        coefficient=value,
        n=rows,
        se=error,
        ci=interval,
        ratio=math.exp(min(value, 700)) if is_ratio else None,
        ratio_ci=exponentiated(interval) if is_ratio else None,
        covariance="pooled",
    )
