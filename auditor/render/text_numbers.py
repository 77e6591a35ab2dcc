"""A model's numbers in a terminal. They are on the script's own scale, so that they can be found in its output."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from auditor.figures import as_printed, decimals_for, figure
from auditor.names import listed
from auditor.render.effects import Effects
from auditor.render.wording import fits_better_answers_worse, subgroup_test_text
from auditor.results import DagResult, ModelResult
from auditor.results.numbers import AsWritten, Bias, Comparison, Estimate, FitResult

_AMONG = {"ate": "", "att": ", among the treated", "atu": ", among the untreated"}


class _Row(NamedTuple):
    name: str
    estimate: str = ""
    low: str = ""
    high: str = ""
    r2: str = ""
    bic: str = ""
    remark: str = ""


def numbers(model: ModelResult, dag: DagResult) -> Iterator[str]:
    """Each contrast's table, any subgroups, and what they were fitted on."""
    fit, effects = model.fit, Effects(model, dag, plain=True)
    assert fit is not None
    for comparison in fit.contrasts:
        yield ""
        row, heading = comparison.as_written, f"  {comparison.exposure}: {_contrast(comparison)}"
        lines = [heading] if len(fit.contrasts) > 1 or not comparison.recoding.is_as_measured else []
        lines += [f"  the model says: {_as_written(row)}"] if row and row.coefficient is not None else []
        # The coefficient of a logarithm is not per unit, as the table is.
        yield from lines if comparison.recoding.per == 1 else reversed(lines)
        yield from _table(fit, list(_rows(model, fit, comparison)), ("", "") if fit.horizon else ("R²", "BIC"))
        if (bias := comparison.bias) and len(bias.by_change) > 1 and fit.measure == "difference":
            parts, decimals = sorted(bias.by_change.items(), key=lambda part: -abs(part[1])), _decimals(comparison)
            yield f"  of which {listed((f'{name} {figure(part, decimals)}' for name, part in parts), most=6)}"
        if effects.is_recoded(comparison):
            is_better = model.verdict != "valid" and comparison.recommended is not None
            chosen = (comparison.recommended if is_better else None) or comparison.proposed
            which = "recommended" if is_better else "as proposed"
            yield f"  {which}, in the DAG's terms: {effects.of(comparison, chosen).sentence}"
    yield from _subgroups(fit)
    yield from _basis(fit)


def _contrast(comparison: Comparison) -> str:
    recoding = comparison.recoding
    if comparison.contrast == "per unit":
        return "per unit" if recoding.is_as_measured or recoding.per != 1 else f"per unit of {recoding.name}"
    is_opposite = recoding.is_binary and recoding.factor < 0
    return f"{recoding.name} = {comparison.contrast}, which is the reverse" if is_opposite else comparison.contrast


def _as_written(row: AsWritten) -> str:
    assert row.coefficient is not None
    value, ends, error = row.ratio or row.coefficient, row.ratio_ci or row.ci, row.se and row.se * (row.ratio or 1)
    text = as_printed(value, error) + (" ({} to {})".format(*(as_printed(end, error) for end in ends)) if ends else "")
    if row.ratio:
        text = f"{str(row.measure).replace('-', ' ')} {text}"
    text += f" for {row.term}"
    if row.interacts_with:
        text += f" where {listed(row.interacts_with, most=4)} {'is' if len(row.interacts_with) == 1 else 'are'} 0"
    if row.gap is None or row.measure is None:
        text += ", one of several terms" if row.gap is None else ", on its link's scale"
    return f"{text}; {row.n:,} rows" + (f", {row.covariance} errors" if row.covariance else "")


def _decimals(comparison: Comparison) -> int:
    proposed = comparison.proposed
    decimals = decimals_for(
        (proposed.ratio - proposed.ratio_ci[0]) / 2 if proposed.ratio and proposed.ratio_ci else proposed.se
    )
    # Analysts compare these with statsmodels' output, which has at least three.
    return max(decimals, 3) if decimals >= 2 else decimals


def _figures(found: Estimate | Bias, decimals: int) -> Iterator[str]:
    values = (found.ratio, *found.ratio_ci) if found.ratio and found.ratio_ci else (found.estimate, *found.ci)
    return (figure(value, decimals) for value in values)


def _first_name(fit: FitResult) -> str:
    return "stand-in" if fit.stand_in else "as proposed"


def _rows(model: ModelResult, fit: FitResult, comparison: Comparison) -> Iterator[_Row]:
    decimals, bias = _decimals(comparison), comparison.bias
    is_same = bias is not None and not bias.by_variable
    for name, each in {
        _first_name(fit): comparison.proposed,
        "recommended": None if is_same else comparison.recommended,
    }.items():
        if each:
            yield _Row(name, *_figures(each, decimals))._replace(r2=figure(each.r2, 2), bic=figure(each.bic, 1))
    if bias and not is_same:
        remark = "both sets are valid: noise, or functional form" if model.verdict == "valid" else ""
        if fits_better_answers_worse(model, comparison):
            remark = "the better fit gives the worse answer"
        yield _Row("their ratio" if bias.ratio else "difference", *_figures(bias, decimals))._replace(remark=remark)


def _table(fit: FitResult, rows: Sequence[_Row], fits: tuple[str, str]) -> Iterator[str]:
    rows = [_Row("", "effect" if fit.measure == "difference" else fit.measure.replace("-", " "), "", "", *fits), *rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    span = max(widths[2] + widths[3] + 4, len("95% interval"))
    for row in rows:
        interval = (
            f"{row.low:>{widths[2]}} to {row.high:>{widths[3]}}" if row.low else "" if row.name else "95% interval"
        )
        last = row.remark or f"{row.r2:>{widths[4]}}  {row.bic:>{widths[5]}}"
        yield f"  {row.name:<{widths[0]}}  {row.estimate:>{widths[1] + 1}}   {interval:>{span}}   {last}".rstrip()


def _subgroups(fit: FitResult) -> Iterator[str]:
    for position, whole in enumerate(fit.contrasts if fit.by else ()):
        rows = []
        for level, found in (fit.by or {}).items():
            if not found.contrasts:
                rows.append(_Row(level, remark=f"no estimate: its {found.n:,} rows lack an arm, or any variation"))
                continue
            comparison = found.contrasts[position]
            other = comparison.recommended if comparison.bias and comparison.bias.by_variable else None
            for name, each in {_first_name(fit): comparison.proposed, "recommended": other}.items():
                if each:
                    row = _Row(f"{level}, {name}" if other else level, *_figures(each, _decimals(whole)))
                    rows.append(row._replace(r2=f"{each.n:,}"))
        yield ""
        yield f"  by {fit.subgroups_of}" + (f" ({whole.exposure}: {whole.contrast})" if len(fit.contrasts) > 1 else "")
        yield from _table(fit, rows, ("rows", ""))
    if fit.by_test:
        yield from (f"  {subgroup_test_text(fit)}", "")


def _basis(fit: FitResult) -> Iterator[str]:
    scale = (
        "" if fit.family == "gaussian" else f" as a difference in {'probability' if fit.is_probability else 'means'}"
    )
    if fit.measure != "difference":
        scale = (
            " as a ratio of standardised means" if fit.measure != "odds-ratio" else " as a ratio of standardised odds"
        )
    outcome = fit.scale
    if fit.horizon:
        outcome, scale = f"the risk by {fit.outcome.name} = {fit.horizon:g}", scale * (fit.measure != "difference")
    facts = [f"{fit.n:,} rows of {fit.source}", f"effect on {outcome}{scale}{_AMONG[fit.estimand]}"]
    facts.append(f"{fit.clusters:,} clusters" if fit.clusters else "robust errors")
    yield f"  {'; '.join(facts)}"
    if fit.first_stage_f is not None:
        yield f"  the first stage has F = {fit.first_stage_f:,.1f}; --methods iv uses the DAG's own instruments"
    if fit.rows_dropped:
        counts = listed(f"{name} ({rows:,})" for name, rows in fit.missing.items())
        yield f"  {fit.rows_dropped:,} rows dropped for missing values: {counts}"
    yield from (f"  {note}" for note in (fit.stand_in, *fit.notes) if note)
