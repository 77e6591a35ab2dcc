"""The `audit` command: flags to a request, and a result to the terminal and an exit code."""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TextIO, get_args

from auditor import pipeline, rules
from auditor.api import Result
from auditor.errors import AuditError, place
from auditor.graph.dag import Effect, Population
from auditor.readers.model.fit import Family
from auditor.render.text import as_text, printable
from auditor.results import Audit
from auditor.version import __version__


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="audit",
        usage="audit [MODEL ...] --dag DAG [options]",
        description="Hold a model's features to its causal DAG. With no model, say what to adjust for.",
        epilog="Exit status: 0 passed, 1 an error was found, 2 could not audit.",
    )
    add = parser.add_argument
    add("paths", nargs="*", metavar="MODEL", help=".py or .ipynb files, or folders; they are read, not run")
    add("--dag", help="the causal graph, in DOT, dagitty, GML or Mermaid")
    add("--features", metavar="A,B", help="the adjustment set, in place of a file")
    add("--formula", help='the model as "y ~ x + a", in place of a file')
    add("--explain", metavar="CODE", help="print a finding's documentation")
    add("--version", action="version", version=f"audit {__version__}")
    add = parser.add_argument_group("the question").add_argument
    add("--exposure", metavar="X[,X2]", help="overrides the DAG's mark")
    add("--outcome", metavar="Y", help="overrides the DAG's mark, and audits only the fits of Y")
    add("--effect", choices=get_args(Effect), default="total")
    add("--population", choices=get_args(Population), default="target", help="under selection, whose effect is meant")
    add = parser.add_argument_group("the numbers").add_argument
    add("--data", metavar="FILE", help="the table to fit on; stands in for the one that the model loads")
    add("--no-fit", dest="fit", action="store_false", help="give the graph's verdict only")
    add("--family", choices=get_args(Family), help="default: the model's own")
    add("--cluster", metavar="COLUMN", help="cluster the errors by this column")
    add("--weights", metavar="COLUMN", help="weight the rows by this column")
    add("--seed", type=int, default=0, help="for anything random (default 0)")
    add = parser.add_argument_group("running the file").add_argument
    add("--run", action="store_true", help="execute the model file, to see what reading cannot")
    add("--python", metavar="PATH", help="the interpreter to run it with")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="how long it may run (default 600)")
    add = parser.add_argument_group("output").add_argument
    add("--format", choices=("text", "json"), default="text", help="what standard output gets")
    add("--report", metavar="FILE", help="default: reports/<model>.html")
    add("--no-report", action="store_true", help="write no HTML report")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parser().parse_intermixed_args(arguments)
    try:
        return _run(options, shlex.join(["audit", *arguments]))
    except AuditError as error:
        _write(f"error: {error}", sys.stderr)
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        # Python's own status for a crash is 1, which would read as a finding.
        _write(
            f"error: the audit failed unexpectedly ({type(error).__name__}: {error}). Please report this.", sys.stderr
        )
    return 2


def _run(options: argparse.Namespace, command: str) -> int:
    if options.explain:
        _write(rules.explain(options.explain).rstrip(), sys.stdout)
        return 0
    outcome = pipeline.run(_request(options))
    audit = outcome.audit
    if options.format == "json":
        from auditor.render.data import as_json

        _write(as_json(audit), sys.stdout)
    else:
        _write(as_text(audit, colour=_wants_colour(sys.stdout)), sys.stdout)
    if not options.no_report and (audit.models or options.report):
        path = _report_path(options, outcome)
        Result(outcome, command).to_html(path)
        _write(f"Report: {path}", sys.stdout if options.format == "text" else sys.stderr)
    if audit.exit_code == 2:
        _write(_why_unknown(audit), sys.stderr)
    return audit.exit_code


def _request(options: argparse.Namespace) -> pipeline.Request:
    if options.dag is None:
        raise AuditError("name the DAG, as in: audit model.py --dag dag.dot")
    if bool(options.paths) + (options.features is not None) + (options.formula is not None) > 1:
        raise AuditError("give the model in one way: as files, with --features, or with --formula.")
    if options.python and not options.run:
        raise AuditError("--python chooses the interpreter for --run. Add --run to execute the file.")
    features = None if options.features is None else list(filter(None, map(str.strip, options.features.split(","))))
    settings = {name: value for name, value in vars(options).items() if name in pipeline.Request.__annotations__}
    settings.update(dag=Path(options.dag), features=features)
    return pipeline.Request(**settings)


def _report_path(options: argparse.Namespace, outcome: pipeline.Outcome) -> Path:
    is_one_file = len(options.paths) == 1 and os.path.isfile(options.paths[0])
    path = Path(options.report or Path("reports", f"{Path(options.paths[0]).stem if is_one_file else 'audit'}.html"))
    if path.exists() and any(file.exists() and path.samefile(file) for file in outcome.files):
        raise AuditError("the report would overwrite an input of the audit. Choose another --report.", str(path))
    return path


def _why_unknown(audit: Audit) -> str:
    findings = [finding for model in audit.models if model.verdict == "unknown" for finding in model.findings]
    first, where = findings[0], place(findings[0].file, findings[0].line)
    more = f" ({len(findings) - 1} more like it)" if len(findings) > 1 else ""
    return f"error: {where}{': ' * bool(where)}{first.message}{more}. To go on, {first.fix}."


def _wants_colour(stream: TextIO) -> bool:
    return not os.environ.get("NO_COLOR") and (bool(os.environ.get("FORCE_COLOR")) or stream.isatty())


def _write(text: str, stream: TextIO) -> None:
    if stream is sys.stderr:
        text = "\n".join(map(printable, text.split("\n")))
    encoding = stream.encoding or "ascii"
    if "→".encode(encoding, "ignore") == b"":
        text = text.replace("→", "->").replace("←", "<-").replace("↔", "<->").replace("²", "2")
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except BrokenPipeError:
        # The reader has gone. The audit still finishes, and its exit code still counts.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
