"""The `audit` command: flags to requests, and a result to the terminal and an exit code."""

import os
import shlex
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from auditor import pipeline, rules
from auditor.audit_run import AuditRun, provenance
from auditor.config import Options, configured_output, find_configuration
from auditor.errors import AuditError
from auditor.flags import asked_for, read_flags, salvage_flags
from auditor.outputs import REPORT, SUMMARY, named_inputs
from auditor.render import rendered
from auditor.render.progress import progress_on
from auditor.render.terminal import tell, wants_colour, write
from auditor.render.text import as_text
from auditor.request import Request
from auditor.results import Audit
from auditor.rules.undeclared_feature import named_at_once


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    command = _Command(sys.argv[1:] if arguments is None else arguments)
    try:
        return command.run()
    except AuditError as error:
        failure = error
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        failure = AuditError("the audit ran out of memory. Give a large table as Parquet, or use --no-fit.")
    except Exception as error:
        # Python's own status for a crash is 1, which would read as a finding.
        message = f"the audit failed unexpectedly ({type(error).__name__}). Please report this."
        failure = AuditError(message, excerpt=str(error))
    _tell_failure(failure)
    # The one message that the user gets is about the audit, and the status stays 2.
    with suppress(Exception):
        command.report_failure(failure)
    return 2


class _Command:
    def __init__(self, arguments: Sequence[str]) -> None:
        self.arguments = arguments
        self.line = shlex.join(["audit", *arguments])
        self.inputs: list[Path] = []
        """Those that are known so far."""

    def run(self) -> int:
        flags = read_flags(self.arguments)
        if "explain" in flags:
            write(rules.explain(flags["explain"]).rstrip())
            return 0
        return _start_dag(flags) if "init_dag" in flags else self._audit(flags)

    def _audit(self, flags: Options) -> int:
        configuration, asked = find_configuration(), asked_for(flags)
        output = _output(configuration.output, flags)
        with progress_on(sys.stderr) as progress:
            requests = [replace(request, progress=progress) for request in configuration.requests(asked)]
            if not requests:
                raise AuditError("[tool.auditor] pairs none of these files with a DAG. Name one with --dag.")
            self.inputs += [*named_inputs(requests), *filter(None, [configuration.file])]
            self._require_free_outputs(output)
            run = pipeline.run(requests)
            self.inputs += run.files
            self._require_free_outputs(output)
            run, diff = _fixed(run, requests, flags)
            if "base" in flags:
                from auditor.review.base import with_base

                progress(f"auditing {flags['base']}", None)
                run = with_base(run, requests, flags["base"], lambda: find_configuration().requests(asked))
        if "diff" in flags:
            write(diff, end="")
        else:
            self._show(run, output)
        if run.audit.exit_code == 2:
            _tell_failure(_why_not_audited(run.audit))
        return run.audit.exit_code

    def _require_free_outputs(self, output: Options) -> None:
        """Before any work is done, and again before any file is changed."""
        if "summary" in output:
            SUMMARY.require_free(output["summary"], self.inputs)
        if "report" in output and not output.get("no_report"):
            REPORT.require_free(output["report"], self.inputs)

    def _show(self, run: AuditRun, output: Options) -> None:
        audit, is_text = run.audit, output.get("format", "text") == "text"
        shown = as_text(audit, colour=wants_colour()) if is_text else rendered(audit, output["format"])
        write(shown, is_for_people=is_text)
        if "summary" in output:
            SUMMARY.write(output["summary"], rendered(audit, "markdown") + "\n", self.inputs)
        path = _report_path(output)
        if path and (audit.models or "report" in output or (audit.skipped and path.exists())):
            with progress_on(sys.stderr) as progress:
                progress("writing the report", None)
                REPORT.write(path, run.report(self.line), self.inputs)
            (write if is_text else tell)(f"Report: {path}")

    def report_failure(self, failure: AuditError) -> None:
        """An earlier run's report must not be taken for this one's."""
        flags = salvage_flags(self.arguments)
        if flags.keys() & {"explain", "init_dag", "diff"}:
            return
        output = _output(configured_output(), flags)
        path = _report_path(output)
        only_advises = "dag" in flags and not flags.keys() & {"paths", "features", "formula"}
        if path is None or not ("report" in output or (os.path.exists(path) and not only_advises)):
            return
        from auditor.render.report import failure_as_html

        # Until the inputs are known, any file but an earlier report may be one.
        report = REPORT if self.inputs else replace(REPORT, replaces=())
        report.write(path, failure_as_html(failure, provenance(self.line)), self.inputs)


def _start_dag(flags: Options) -> int:
    from auditor.review.starter import write_starter

    if len(flags.get("paths", ())) != 1:
        raise AuditError("name one model, as in: audit model.py --init-dag dag.dot")
    model, path = flags["paths"][0], flags["init_dag"]
    write_starter(Path(model), path, flags.get("exposure"), flags.get("outcome"))
    write(f"Wrote {path}. Decide each variable in it, then run: {shlex.join(['audit', model, '--dag', str(path)])}")
    return 0


def _output(configured: Options, flags: Options) -> Options:
    return {**configured, **({"no_report": False} if "report" in flags else {}), **flags}


def _report_path(output: Options) -> Path | None:
    if output.get("no_report"):
        return None
    paths = output.get("paths", ())
    is_one_file = len(paths) == 1 and not os.path.isdir(paths[0])
    return Path(output.get("report") or Path("reports", f"{Path(paths[0]).stem if is_one_file else 'audit'}.html"))


def _fixed(run: AuditRun, requests: Sequence[Request], flags: Options) -> tuple[AuditRun, str]:
    """The audit after `--fix`, and the patch for `--diff`."""
    if not flags.keys() & {"fix", "diff"}:
        return run, ""
    from auditor.review.fixing import fixes_for

    fixes = fixes_for(run)
    for line in fixes.left:
        tell(f"not fixed: {line}")
    if "diff" in flags or not fixes.contents:
        return run, fixes.diff
    fixes.write()
    for line in fixes.made:
        tell(f"fixed: {line}")
    return pipeline.run(requests), ""


def _why_not_audited(audit: Audit) -> AuditError:
    obstacles = named_at_once(audit.obstacles)
    causes = [(each.file, each.line, each.message, each.excerpt) for each in audit.errors]
    causes += [(each.file, each.line, f"{each.message}. To go on, {each.fix}.", "") for each in obstacles]
    file, line, message, excerpt = causes[0]
    more = f" ({len(causes) - 1} more like it)" if len(causes) > 1 else ""
    return AuditError(message + more, file, line, excerpt=excerpt)


def _tell_failure(failure: AuditError) -> None:
    tell(f"error: {failure} [{failure.excerpt}]" if failure.excerpt else f"error: {failure}")
