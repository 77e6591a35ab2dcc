"""The rows of the report's plots of estimates."""

from collections.abc import Iterator
from typing import NamedTuple

from auditor.figures import figure
from auditor.render.charts import Interval
from auditor.render.effects import Effects, Statement
from auditor.results import DagResult, ModelResult
from auditor.results.numbers import Comparison, Estimate


class Plot(NamedTuple):
    """A forest plot of one contrast."""

    heading: str
    rows: list[Interval]
    axis: str
    is_ratio: bool


class Plots:
    """All in the DAG's own terms, as the first screen is."""

    def __init__(self, model: ModelResult, dag: DagResult) -> None:
        assert model.fit is not None
        self._model, self._fit, self._effects = model, model.fit, Effects(model, dag)
        self.other = "Best available" if model.verdict == "unidentified" else "Recommended"

    def of_models(self) -> Iterator[Plot]:
        """For each contrast, the script's own figure where it is on the same scale, and the two that are compared."""
        for comparison in self._fit.contrasts:
            ours, own = self._effects.of(comparison, comparison.proposed), self._effects.own(comparison)
            rows, row = list(self._pair(comparison, with_fit=True)), comparison.as_written
            # An odds ratio at fixed covariates is another quantity than the whole group's.
            if row and own and own.ends and own.is_like(ours):
                note = f"the script's {row.covariance} errors, {row.n:,} rows"
                rows.insert(0, _row("The model says", own, note, "", "diamond"))
            yield _plot(ours, rows)

    def of_subgroups(self) -> Iterator[Plot]:
        """For each contrast, both models in each level that has an estimate."""
        levels = {name: level for name, level in (self._fit.by or {}).items() if level.contrasts}
        for position in range(len(self._fit.contrasts) if levels else 0):
            rows = [
                row._replace(label=name, note=f"{row.label.lower()}, {row.note}")
                for name, level in levels.items()
                for row in self._pair(level.contrasts[position], with_fit=False)
            ]
            first = next(iter(levels.values())).contrasts[position]
            yield _plot(self._effects.of(first, first.proposed), rows)

    def arms(self) -> tuple[str, str]:
        """The names of the first contrast's two curves."""
        return self._effects.arms(self._fit.contrasts[0])

    def _pair(self, comparison: Comparison, *, with_fit: bool) -> Iterator[Interval]:
        def row(label: str, estimate: Estimate, kind: str, shape: str) -> Interval:
            figures = {"R²": figure(estimate.r2, 2), "BIC": figure(estimate.bic, 0)}
            note = ", ".join(f"{name} {value}" for name, value in figures.items() if value)
            return _row(
                label, self._effects.of(comparison, estimate), note if with_fit else f"{estimate.n:,} rows", kind, shape
            )

        yield row("Stand-in" if self._fit.stand_in else "As proposed", comparison.proposed, "proposed", "ring")
        if comparison.recommended and comparison.bias and comparison.bias.by_variable:
            yield row(self.other, comparison.recommended, "recommended", "disc")


def _row(label: str, statement: Statement, note: str, kind: str, shape: str) -> Interval:
    return Interval(label, statement.number, statement.ends, statement.in_brief, note, kind, shape)


def _plot(statement: Statement, rows: list[Interval]) -> Plot:
    axis = ", ".join(filter(None, (f"Effect on {statement.subject}", statement.unit)))
    return Plot(statement.cause, rows, axis, statement.is_ratio)
