"""The command's flags. One that is not given is left out, so that the configuration can supply it."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NoReturn

from auditor.config import FORMATS, Options
from auditor.errors import AuditError
from auditor.estimators import METHODS, method_names
from auditor.request import CHOICES, Request, confounder_gap_in, names_in
from auditor.version import __version__

_INSTEAD_OF_TWO = {
    "dag": "Audit against one DAG at a time, or pair each model with its own under [[tool.auditor.models]].",
    **dict.fromkeys(("features", "exposure", "methods"), "Give it once, with commas between the names."),
}

_HELP_WIDTH = 79


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise AuditError(f"{message}. See audit --help.")


class _Once(argparse.Action):
    """A second value would silently take the first one's place."""

    def __call__(
        self, parser: argparse.ArgumentParser, flags: argparse.Namespace, value: object, option: str | None = None
    ) -> None:
        first = getattr(flags, self.dest, value)
        if self.option_strings and first != value:
            way_out = _INSTEAD_OF_TWO.get(self.dest, "Give it once.")
            raise AuditError(f"{self.option_strings[0]} is given twice, as '{first}' and as '{value}'. {way_out}")
        setattr(flags, self.dest, value)


class _Unchecked(argparse.Action):
    """Takes any value, or none."""

    def __init__(self, option_strings: list[str], dest: str, default: object, **checks: object) -> None:
        super().__init__(option_strings, dest, nargs="?" if option_strings else "*", default=default)

    def __call__(
        self, parser: argparse.ArgumentParser, flags: argparse.Namespace, value: object, option: str | None = None
    ) -> None:
        setattr(flags, self.dest, value)


def read_flags(arguments: Sequence[str], known: argparse.ArgumentParser | None = None) -> Options:
    """The flags that are given. Raises `AuditError` for a wrong one."""
    return _given((known or parser()).parse_intermixed_args(arguments))


def asked_for(flags: Options) -> Options:
    """The flags that belong to a request."""
    if "python" in flags and "run" not in flags:
        raise AuditError("--python chooses the interpreter for --run. Add --run to execute the file.")
    asked = {name: value for name, value in flags.items() if name in Request.__annotations__}
    if "features" in asked:
        asked["features"] = names_in(asked["features"])
    if "mediator" in asked:
        asked = {"effect": "direct", **asked, "mediator": names_in(asked["mediator"])}
    elif asked.get("effect") == "total":
        asked["mediator"] = ()
    if "confounder_gap" in asked:
        asked = {"fit": True, **asked, "confounder_gap": confounder_gap_in(asked["confounder_gap"])}
    elif asked.get("fit") is False:
        asked["confounder_gap"] = ()
    if "methods" in asked:
        asked = {"fit": True, **asked, "methods": method_names(asked["methods"])}
    elif asked.get("fit") is False:
        asked["methods"] = ()
    return asked


def salvage_flags(arguments: Sequence[str]) -> Options:
    """What can be made of a command line that may be wrong, with every value as text."""
    try:
        return _given(parser(_Unchecked).parse_known_intermixed_args(arguments)[0])
    except AuditError:
        return {"no_report": True}


def _given(flags: argparse.Namespace) -> Options:
    return {name: value for name, value in vars(flags).items() if value not in ([], None)}


def parser(store: type[argparse.Action] = _Once) -> argparse.ArgumentParser:
    """The command's parser. `store` is the action of each option that takes a value."""
    found = _Parser(
        prog="audit",
        usage="audit [MODEL ...] --dag DAG [options]",
        description="Hold a model's features to its causal DAG. With no model, say what to adjust for. "
        "With no arguments, audit what [tool.auditor] in pyproject.toml names.",
        epilog="Exit status: 0 passed, 1 an error was found, 2 could not audit.",
        argument_default=argparse.SUPPRESS,
        # With no width, argparse imports shutil and the compressors behind it for every run.
        formatter_class=partial(argparse.HelpFormatter, width=_HELP_WIDTH),
    )
    found.register("action", None, store)
    add = found.add_argument
    add("paths", nargs="*", default=[], metavar="MODEL", help="scripts, notebooks or folders; they are read, not run")
    add("--dag", type=Path, help="the causal graph, in DOT, dagitty, GML or Mermaid")
    add("--features", metavar="A,B", help="the adjustment set, in place of a file")
    add("--formula", help='the model as "y ~ x + a", in place of a file')
    add("--init-dag", type=Path, metavar="FILE", help="write a starter DAG from the model's variables")
    add("--explain", metavar="CODE", help="print a finding's documentation")
    add("--version", action="version", version=f"audit {__version__}")

    add = found.add_argument_group("the question").add_argument
    add("--exposure", metavar="X[,X2]", help="overrides the DAG's mark")
    add("--outcome", metavar="Y", help="overrides the DAG's mark, and audits only the fits of Y")
    add("--effect", choices=CHOICES["effect"], help="default: total")
    add("--population", choices=CHOICES["population"], help="under selection, whose effect is meant (default: target)")

    add = found.add_argument_group("the numbers").add_argument
    add("--data", metavar="FILE", help="the table to fit on; stands in for the one that the model loads")
    add("--fit", action=argparse.BooleanOptionalAction, help="--no-fit gives the graph's verdict only")
    add("--family", choices=CHOICES["family"], help="default: the model's own")
    add("--measure", choices=CHOICES["measure"], help="how the two fits are compared (default: difference)")
    add(
        "--estimand",
        choices=CHOICES["estimand"],
        help="the effect on everyone, on the treated or on the untreated (default: the model's own)",
    )
    add("--mediator", metavar="M[,M2]", help="split the effect into the part through this variable and the rest")
    add("--by", metavar="V", help="also give the effect within each level of this variable")
    add("--horizon", type=float, metavar="T", help="for a time to an event, compare the risks by this time")
    add("--cluster", metavar="COLUMN", help="cluster the errors by this column")
    add("--weights", metavar="COLUMN", help="weight the rows by this column")
    add("--scheduler", metavar="ADDRESS", help="read the Parquet of --data on this Dask cluster")
    add("--seed", type=int, help="for anything random (default 0)")

    add = found.add_argument_group("further estimators").add_argument
    add("--methods", metavar="A,B", help=f"all, or some of: {', '.join(METHODS)}")
    add(
        "--confounder-gap",
        metavar="D|P1,P0",
        help="find the tipping point of a hidden confounder that is D standard deviations higher among the exposed, "
        "or has these prevalences among the exposed and the others",
    )
    add("--bootstrap", type=int, metavar="N", help="resamples, for the methods that can use them")
    add("--population-data", metavar="FILE", help="a sample of the population, if the table has only selected rows")
    add("--selected-share", type=float, metavar="P", help="with it, the share of the population that is selected")

    add = found.add_argument_group("running the file").add_argument
    add("--run", action="store_true", help="execute the model file, to see what reading cannot")
    add("--python", metavar="PATH", help="the interpreter to run it with")
    add("--timeout", type=float, metavar="SECONDS", help="how long it may run (default 600)")

    add = found.add_argument_group("review").add_argument
    add("--base", metavar="REF", help="compare with a git revision; only new findings fail")
    add("--fix", action="store_true", help="rewrite the feature list or formula, then audit again")
    add("--diff", action="store_true", help="print what --fix would change, and change nothing")

    add = found.add_argument_group("output").add_argument
    add("--format", choices=FORMATS, help="what standard output gets (default: text)")
    add("--report", type=Path, metavar="FILE", help="default: reports/<model>.html")
    add("--no-report", action="store_true", help="write no HTML report")
    add("--summary", type=Path, metavar="FILE", help="also append the Markdown to this file")
    return found
