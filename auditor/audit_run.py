"""A finished audit, with what a report, a comparison or a fix needs to look further."""

import os
import re
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from auditor.files import shown
from auditor.fitting.implied import bias_illustration
from auditor.graph.dag import Question
from auditor.judge.assumptions import assumptions
from auditor.judge.verdict import Judgement
from auditor.model.spec import ModelSpec
from auditor.readers.reading import Reading
from auditor.records import record
from auditor.redaction import redacted_record
from auditor.request import Request
from auditor.results import Audit, Finding, ModelResult
from auditor.results.evidence import Evidence, Provenance
from auditor.version import __version__


@record
class Audited:
    """One model's result, with what it was made from."""

    result: ModelResult
    request: Request
    reading: Reading
    fit: ModelSpec
    judgement: Judgement | None = None
    """None for an `unknown` model."""
    provisional: tuple[Finding, ...] | None = None
    """For a model that is `unknown` only for its undeclared columns: the errors that it has without them."""

    def evidence(self) -> Evidence:
        """What only a report shows of this model."""
        if self.judgement is None:
            return Evidence()
        result = self.result
        needs_illustration = not (result.fit or result.implied_bias or result.verdict == "valid")
        spread = bias_illustration(self.judgement, self.request.seed) if needs_illustration else None
        return Evidence(assumptions(self.judgement), spread)


@record
class AuditRun:
    """An audit's result, with its first question and the models behind it."""

    audit: Audit
    question: Question
    models: tuple[Audited, ...]
    files: tuple[Path, ...]
    """Every file that was read."""
    seed: int

    def report(self, command: str | None = None) -> str:
        """The HTML report. `command` is the command line that asked for the audit."""
        from concurrent.futures import ThreadPoolExecutor

        from auditor.render.report import as_html

        # Hashing a large table takes as long as drawing the report.
        with ThreadPoolExecutor(1) as pool:
            hashed = pool.submit(provenance, command, self.seed, self.files)
            return as_html(self.audit, lambda index: self.models[index].evidence(), hashed.result)


def provenance(command: str | None, seed: int = 0, files: Iterable[Path] = ()) -> Provenance:
    """Where a report that is made now comes from."""
    import hashlib

    hashes = {}
    for path in filter(Path.is_file, files):
        with path.open("rb") as file:
            hashes[shown(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return redacted_record(Provenance(__version__, _date(), command, seed, hashes))


def _date() -> str:
    """Now or, for a reproducible build, the moment in SOURCE_DATE_EPOCH."""
    seconds = os.environ.get("SOURCE_DATE_EPOCH", "")
    moment = int(seconds) if re.fullmatch(r"[0-9]{1,11}", seconds) else None
    return time.strftime("%Y-%m-%d at %H:%M UTC", time.gmtime(moment))


def without_secrets(audit: Audit) -> Audit:
    """The audit as every output may show it. Its DAGs, which can be large, were redacted as they were read."""
    return replace(redacted_record(replace(audit, dags=())), dags=audit.dags)
