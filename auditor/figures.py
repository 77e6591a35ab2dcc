"""Numbers in words: to no more digits than are known."""

import math


def decimals_for(error: float) -> int:
    """Enough decimals for two digits of a standard error."""
    return max(0, min(1 - math.floor(math.log10(error)), 12)) if error > 0 and math.isfinite(error) else 2


def figure(value: float | None, decimals: int) -> str:
    """With thousands separators and no minus before zero. Empty for a number that does not exist."""
    return "" if value is None or not math.isfinite(value) else f"{value:z,.{decimals}f}"


def as_printed(coefficient: float, error: float | None) -> str:
    """A coefficient with enough digits to be found in a library's summary."""
    return figure(coefficient, decimals_for(error / 10 if error else abs(coefficient) / 100))
