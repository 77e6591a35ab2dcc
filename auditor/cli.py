"""The `audit` command: flags to requests, and a result to the terminal and an exit code."""

import os
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from auditor import pipeline, rules
from auditor.api import Result
from auditor.audit_run import AuditRun
from auditor.config import find_configuration
from auditor.errors import AuditError, place
from auditor.estimators import method_names
from auditor.flags import parser
from auditor.render.progress import progress_on
from auditor.render.terminal import tell, wants_colour, write
from auditor.render.text import as_text
from auditor.request import Request, names_in
from auditor.results import Audit

Flags = dict[str, Any]


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    flags = {name: value for name, value in vars(parser().parse_intermixed_args(arguments)).items() if value != []}
    try:
        if "explain" in flags:
            write(rules.explain(flags["explain"]).rstrip())
            return 0
        return _start_dag(flags) if "init_dag" in flags else _audit(flags, shlex.join(["audit", *arguments]))
    except AuditError as error:
        tell(f"error: {error} {error.excerpt}".rstrip())
    except KeyboardInterrupt:
        return 130
    except MemoryError:
        tell("error: the audit ran out of memory. Give a large table as Parquet, or use --no-fit.")
    except Exception as error:
        # Python's own status for a crash is 1, which would read as a finding.
        tell(f"error: the audit failed unexpectedly ({type(error).__name__}: {error}). Please report this.")
    return 2


def _start_dag(flags: Flags) -> int:
    from auditor.review.starter import write_starter

    if len(flags.get("paths", ())) != 1:
        raise AuditError("name one model, as in: audit model.py --init-dag dag.dot")
    model, path = flags["paths"][0], flags["init_dag"]
    write_starter(Path(model), path, flags.get("exposure"), flags.get("outcome"))
    write(f"Wrote {path}. Decide each variable in it, then run: {shlex.join(['audit', model, '--dag', str(path)])}")
    return 0


def _audit(flags: Flags, command: str) -> int:
    configuration, asked = find_configuration(), _asked(flags)
    output = {**configuration.output, **({"no_report": False} if "report" in flags else {}), **flags}
    with progress_on(sys.stderr) as progress:
        requests = [replace(request, progress=progress) for request in configuration.requests(asked)]
        if not requests:
            raise AuditError("[tool.auditor] pairs none of these files with a DAG. Name one with --dag.")
        outcome, diff = _fixed(pipeline.run(requests), requests, flags)
        if "base" in output:
            from auditor.review.base import with_base

            progress(f"auditing {output['base']}", None)
            outcome = with_base(outcome, requests, output["base"], lambda: find_configuration().requests(asked))
    if "diff" in flags:
        write(diff, end="")
    else:
        _show(outcome, output, command)
    if outcome.audit.exit_code == 2:
        tell(_why_not_audited(outcome.audit))
    return outcome.audit.exit_code


def _asked(flags: Flags) -> Flags:
    """The flags that belong to a request."""
    if "python" in flags and "run" not in flags:
        raise AuditError("--python chooses the interpreter for --run. Add --run to execute the file.")
    asked = {name: value for name, value in flags.items() if name in Request.__annotations__}
    if "features" in asked:
        asked["features"] = names_in(asked["features"])
    if "methods" in asked:
        asked = {"fit": True, **asked, "methods": method_names(asked["methods"])}
    elif asked.get("fit") is False:
        asked["methods"] = ()
    return asked


def _fixed(outcome: AuditRun, requests: Sequence[Request], flags: Flags) -> tuple[AuditRun, str]:
    if not flags.keys() & {"fix", "diff"}:
        return outcome, ""
    from auditor.review.fixing import fixes_for

    fixes = fixes_for(outcome)
    for line in fixes.left:
        tell(f"not fixed: {line}")
    if "diff" in flags or not fixes.contents:
        return outcome, fixes.diff
    fixes.write()
    for line in fixes.made:
        tell(f"fixed: {line}")
    return pipeline.run(requests), ""


def _show(outcome: AuditRun, output: Flags, command: str) -> None:
    audit, kind = outcome.audit, output.get("format", "text")
    write(
        as_text(audit, colour=wants_colour()) if kind == "text" else _rendered(audit, kind),
        is_for_people=kind == "text",
    )
    if "summary" in output:
        try:
            with output["summary"].open("a", encoding="utf-8", errors="replace") as file:
                file.write(_rendered(audit, "markdown") + "\n")
        except OSError as error:
            raise AuditError(f"cannot write the summary: {error.strerror}.", str(output["summary"])) from None
    if not output.get("no_report") and (audit.models or "report" in output):
        path = _report_path(output, outcome)
        with progress_on(sys.stderr) as progress:
            progress("writing the report", None)
            Result(outcome, command).to_html(path)
        (write if kind == "text" else tell)(f"Report: {path}")


def _rendered(audit: Audit, kind: str) -> str:
    return str(import_module(f"auditor.render.{'data' if kind == 'json' else kind}").render(audit))


def _report_path(output: Flags, outcome: AuditRun) -> Path:
    paths = output.get("paths", ())
    is_one_file = len(paths) == 1 and os.path.isfile(paths[0])
    path: Path = output.get("report", Path("reports", f"{Path(paths[0]).stem if is_one_file else 'audit'}.html"))
    if path.exists() and any(file.exists() and path.samefile(file) for file in outcome.files):
        raise AuditError("the report would overwrite an input of the audit. Choose another --report.", str(path))
    return path


def _why_not_audited(audit: Audit) -> str:
    causes = [(each.file, each.line, each.message) for each in audit.errors]
    causes += [(each.file, each.line, f"{each.message}. To go on, {each.fix}.") for each in audit.obstacles]
    file, line, message = causes[0]
    more = f" ({len(causes) - 1} more like it)" if len(causes) > 1 else ""
    return f"error: {place(file, line)}{': ' * bool(place(file, line))}{message}{more}"
