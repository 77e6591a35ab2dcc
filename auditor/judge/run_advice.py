"""Where advice to use `--run` is of no use: after a run, in a live notebook, and for a model that has no file."""

import re
from dataclasses import replace

from auditor.results import ModelResult

_ADVICE = re.compile(r"(?:Use|Try) --run, or (\w)")


def without_advice(text: str) -> str:
    """The message with only its other ways out."""
    return _ADVICE.sub(lambda advice: advice[1].upper(), text)


def without_run_advice(result: ModelResult) -> ModelResult:
    """The result with only its other ways out."""
    findings = (replace(each, fix="check it by hand") if each.fix == "try --run" else each for each in result.findings)
    return replace(
        result, findings=tuple(findings), fit_skipped=result.fit_skipped and without_advice(result.fit_skipped)
    )
