"""Running a case, auditing it, and holding the audit to what the script printed."""

import io
import json
import math
import os
import re
import traceback
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import auditor
from auditor import rules
from support.generator.cases import Case

FAR = 0.2
"""An estimate is far from a value if they differ by more than this share of the true effect."""
SAME = 1e-4
"""How closely `as_written` must agree with what was printed, as a share of the true effect."""

Status = Literal["pass", "fail", "unknown", "crash"]
Fault = Literal["wrong pass", "wrong as_written", "false alarm", "needless unknown", "crash"]


@dataclass(frozen=True)
class Printed:
    """What a script printed."""

    effect: float
    coefficients: tuple[float, ...]
    """The exposure's, in any fit that is not the estimate."""


@dataclass(frozen=True)
class Audited:
    """What the auditor said."""

    status: Status
    text: str
    codes: tuple[str, ...] = ()
    as_written: tuple[float, ...] = ()
    is_design_in_doubt: bool = False
    """Whether a failed check of the design leads its findings, which catches a slip that no DAG can show."""


@dataclass(frozen=True)
class Trial:
    """A case that was run and audited."""

    truth: float
    printed: Printed
    audited: Audited
    is_sound: bool
    is_wrong: bool
    """Whether a slip took the estimate far from the truth."""

    @property
    def faults(self) -> list[Fault]:
        """What the auditor got wrong."""
        status, printed = self.audited.status, (self.printed.effect, *self.printed.coefficients)
        misquoted = [
            value
            for value in self.audited.as_written
            if not any(abs(value - each) <= SAME * abs(self.truth) for each in printed)
        ]
        found: dict[Fault, bool] = {
            "wrong pass": self.is_wrong and status == "pass" and not self.audited.is_design_in_doubt,
            "wrong as_written": bool(misquoted),
            "false alarm": self.is_sound and status == "fail",
            "needless unknown": self.is_sound and status == "unknown",
            "crash": status == "crash",
        }
        return [fault for fault, holds in found.items() if holds]


def is_far(estimate: float, value: float, truth: float) -> bool:
    """Whether the estimate is far from the value, or is no number at all."""
    return math.isnan(estimate) or abs(estimate - value) > FAR * abs(truth)


def trial(case: Case) -> Trial:
    """Run the case and audit it, both in this process."""
    with written(case) as script:
        printed, audited = run_script(script), audit_script(script, **case.options)
    truth, is_sound = case.simulation.effect, case.recipe.slip is None
    is_wrong = not is_sound and is_far(printed.effect, truth, truth)
    if is_wrong and audited.status == "pass":
        # An unlucky sample must not be blamed on a slip that did no harm.
        with written(case.without_slip()) as script:
            is_wrong = is_far(printed.effect, run_script(script).effect, truth)
    return Trial(truth, printed, audited, is_sound=is_sound, is_wrong=is_wrong)


@contextmanager
def written(case: Case) -> Iterator[Path]:
    """The case's script, in a temporary folder that is the working directory meanwhile."""
    with TemporaryDirectory() as folder, chdir(folder):
        yield case.write(Path())


def run_script(script: Path) -> Printed:
    """Execute a script, or a notebook's cells in the order of their counts."""
    sources = [script.read_text()]
    if script.suffix == ".ipynb":
        cells = sorted(json.loads(sources[0])["cells"], key=lambda cell: cell["execution_count"])
        sources = [cell["source"] for cell in cells]
    os.environ.setdefault("MPLBACKEND", "Agg")
    namespace = {"__name__": "__main__"}
    with redirect_stdout(io.StringIO()) as output, warnings.catch_warnings(record=True):
        warnings.simplefilter("ignore")
        for source in sources:
            with suppress(SystemExit):
                exec(compile(source, script.name, "exec"), namespace)

    def numbers(label: str) -> tuple[float, ...]:
        return tuple(map(float, re.findall(rf"^{label}: (\S+)$", output.getvalue(), re.MULTILINE)))

    (effect,) = numbers("effect")
    return Printed(effect, numbers("coefficient"))


def audit_script(script: Path, **options: Any) -> Audited:
    """Audit with the defaults, or with the options that the script's question needs.

    `unknown` stands for every way of ending with status 2.
    """
    try:
        result = auditor.audit(script, dag=script.with_name("dag.dot"), **options)
        text = str(result)
        json.dumps(result.to_dict(), allow_nan=False)
    except auditor.AuditError as error:
        return Audited("unknown", str(error), codes=("refused",))
    except Exception:
        return Audited("crash", traceback.format_exc())

    findings = [*result.findings, *(finding for model in result.models for finding in model.findings)]
    codes = tuple(sorted({finding.code for finding in findings if finding.fails}))
    as_written = [model.fit.as_written.coefficient for model in result.models if model.fit]
    status: Status = "pass" if result.passed else "fail"
    if result.errors or any(model.verdict == "unknown" for model in result.models):
        status = "unknown"
    leading = (rules.named(model.findings[0].code) for model in result.models if model.findings)
    quoted = tuple(value for value in as_written if value is not None)
    return Audited(status, text, codes, quoted, any(rule.stage == "design" for rule in leading))
