"""Figures on the scale of the fit itself, which is where the parts of a bias add up."""

from dataclasses import dataclass

from auditor.figures import decimals_for, figure
from auditor.results import DagResult, ModelResult


@dataclass(frozen=True)
class Scale:
    """How one model's differences are shown: in the fitted outcome's unit, and to no more digits than are known."""

    factor: float
    unit: str
    decimals: int

    @classmethod
    def of(cls, model: ModelResult, dag: DagResult) -> "Scale":
        """The scale of a model's fits."""
        fit, unit = model.fit, dag.units.get(model.outcome, "")
        if fit is None:
            return cls(1, unit, 3)
        factor, own = 100 if fit.is_probability else 1, "" if fit.outcome.is_as_measured else f"in {fit.scale}"
        unit = f"percentage points {own}".strip() if fit.is_probability else own or unit
        error = max(each.se for each in (fit.proposed, fit.recommended) if each)
        # Two digits of the interval's width.
        return cls(factor, unit, decimals_for(4 * error * factor))

    def __call__(self, value: float) -> str:
        return figure(value * self.factor, self.decimals).replace("-", "−")

    def signed(self, value: float) -> str:
        """With a plus sign, unless it rounds to zero."""
        shown = self(value)
        return f"+{shown}" if value > 0 and shown.strip("0.") else shown

    def with_unit(self, value: float) -> str:
        """Followed by the unit, if there is one."""
        return f"{self(value)} {self.unit}".strip()

    def span(self, ends: tuple[float, float]) -> str:
        """An interval."""
        return f"{self(ends[0])} to {self(ends[1])}"
