"""`%audit`, which `%load_ext auditor` adds to IPython."""

import os
import shlex
from dataclasses import replace
from functools import partial
from typing import Any

from IPython.core.error import UsageError

from auditor import pipeline
from auditor.api import Result
from auditor.config import find_configuration
from auditor.errors import AuditError
from auditor.flags import asked_for, parser, read_flags
from auditor.outputs import named_inputs
from auditor.readers.python.runtime.session import Session
from auditor.render import rendered

_ONLY_IN_A_TERMINAL = ("run", "python", "fix", "diff", "base", "init_dag", "explain", "summary")
_EVENTS = ("pre_run_cell", "post_run_cell")


def load(shell: Any) -> None:
    """Begin to log the shell's cells, and add the magic. Loading it again keeps the log."""
    if "audit" in shell.magics_manager.magics["line"]:
        return
    session = Session(shell)
    for event in _EVENTS:
        shell.events.register(event, getattr(session, event))

    def audit(line: str) -> Result | None:
        """Hold the fits of the cells that have run to a DAG: %audit --dag dag.dot [--since CELL] [options]

        The options are those of the `audit` command. --dag and --data also take the name of a variable.
        """
        try:
            return _audit(line, session)
        except AuditError as error:
            raise UsageError(str(error)) from None
        except SystemExit:
            # --help and --version have printed their answer.
            return None

    shell.register_magic_function(audit)


def _audit(line: str, session: Session) -> Result | None:
    known = parser()
    known.add_argument("--since", type=int, metavar="CELL", help="leave out the fits of the cells before In[CELL]")
    try:
        flags = read_flags(shlex.split(line.replace("\\", "\\\\"), comments=True), known)
    except ValueError as error:
        raise AuditError(f"the line cannot be split into options: {error}.") from None
    if refused := next((name for name in _ONLY_IN_A_TERMINAL if name in flags), None):
        raise AuditError(f"--{refused.replace('_', '-')} is for the audit command. Save the notebook and use that.")
    configuration = find_configuration()
    asked = {"dag": configuration.defaults.get("dag"), **asked_for(flags)}
    if asked["dag"] is None:
        raise AuditError("name the DAG, as in: %audit --dag dag.dot")
    for name in asked.keys() & {"dag", "data", "population_data"}:
        if not os.path.exists(asked[name]):
            asked[name] = session.names.get(str(asked[name]), asked[name])
    variables = {name: asked.pop(name) for name in ("data", "population_data") if name in asked}
    requests = [replace(request, **variables) for request in configuration.requests(asked)]
    if not flags.keys() & {"paths", "features", "formula"}:
        from auditor.readers.python.runtime.memory import read_session

        requests = [replace(requests[0], session=partial(read_session, session, flags.get("since", 0)))]
    run = pipeline.run(requests)
    result = Result(run, named_inputs(requests))
    if "report" in flags:
        result.to_html(flags["report"])
    if (kind := flags.get("format", "text")) == "text":
        return result
    print(rendered(run.audit, kind))
    return None
