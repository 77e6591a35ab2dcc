"""`[tool.auditor]` and the flags, merged into requests."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from auditor.data.table import TABLE_FILE
from auditor.errors import AuditError
from auditor.estimators import method_names
from auditor.files import read_text, repository_of
from auditor.judge.directives import acceptance
from auditor.model.places import Place
from auditor.names import did_you_mean, listed
from auditor.readers.python.discovery import SUFFIXES, model_files
from auditor.records import record
from auditor.request import CHOICES, OwnGraph, Request, confounder_gap_in, names_in
from auditor.results import Acceptance

FORMATS = ("text", "json", "markdown", "sarif", "github", "gitlab")

_TEXT, _NAMES, _FLAG, _NUMBER = (str,), (str, list), (bool,), (int, float)
_NUMBERS = (int, float, str, list)
_KINDS: dict[tuple[type, ...], str] = {
    _TEXT: "text",
    _NAMES: "text or a list of it",
    _FLAG: "true or false",
    _NUMBER: "a number",
    _NUMBERS: "a number or a list of numbers",
    (int,): "a whole number",
}
_OF_A_MODEL: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(
        (
            "dag",
            "formula",
            "outcome",
            "effect",
            "population",
            "data",
            "family",
            "measure",
            "estimand",
            "by",
            "cluster",
            "weights",
            "population-data",
        ),
        _TEXT,
    ),
    **dict.fromkeys(("path", "features", "exposure", "methods"), _NAMES),
    **dict.fromkeys(("fit", "no-fit"), _FLAG),
    **dict.fromkeys(("seed", "bootstrap"), (int,)),
    **dict.fromkeys(("timeout", "selected-share", "horizon"), _NUMBER),
    "confounder-gap": _NUMBERS,
    "mediator": _NAMES,
}
_OF_THE_RUN: dict[str, tuple[type, ...]] = {"format": _TEXT, "report": _TEXT, "no-report": _FLAG}
_OF_AN_ACCEPTANCE: dict[str, tuple[type, ...]] = {
    "code": _TEXT,
    "reason": _TEXT,
    "outcome": _TEXT,
    "path": _NAMES,
    "variables": _NAMES,
}
# The file may come from a stranger's pull request.
_ONLY_AS_FLAGS = ("run", "python", "base", "fix", "diff", "scheduler", "summary", "init-dag")

Options = dict[str, Any]
"""Settings by name, from the flags or from TOML."""


@record
class Configuration:
    """What `[tool.auditor]` says."""

    file: Path | None = None
    defaults: Options = field(default_factory=dict)
    models: Sequence[Options] = ()
    accept: Sequence[Acceptance] = ()
    output: Options = field(default_factory=dict)

    def requests(self, flags: Options) -> list[Request]:
        """What to audit. A flag outranks a model's own entry, which outranks the defaults."""
        is_bare = not flags.keys() & {"paths", "features", "formula", "dag"}
        entries = self.models if is_bare and self.models else list(self._entries_for(flags))
        merged: dict[str, Options] = {}
        for entry in entries:
            options = {**self.defaults, **entry, **{key: value for key, value in flags.items() if key != "paths"}}
            options.setdefault("dag", OwnGraph(_no_dag(options.get("paths", ()), self.file)))
            paths, found = options.pop("paths", ()), options.pop("found", frozenset())
            # Entries that differ only in their files share one reading of the DAG.
            shared = merged.setdefault(repr(sorted(options.items())), {**options, "paths": [], "found": frozenset()})
            shared.update(paths=[*shared["paths"], *paths], found=shared["found"] | found)
        accept = [replace(each, must_match=is_bare) for each in self.accept]
        return [Request(**options, accept=accept) for options in merged.values()]

    def _entries_for(self, flags: Options) -> Iterator[Options]:
        if not flags.keys() & {"paths", "features", "formula", "dag"}:
            # A configuration that names no model is for all that lies beside it.
            is_stated = self.defaults.keys() & {"paths", "features", "formula"}
            yield {} if is_stated or self.file is None else {"paths": [self.file.parent]}
        elif "paths" not in flags or not self.models:
            yield {"paths": flags.get("paths", ()), "found": frozenset(), **dict.fromkeys(("features", "formula"))}
        else:
            for path, is_named in model_files(map(Path, flags["paths"])):
                own = [entry for entry in self.models if any(_holds(each, path) for each in entry.get("paths", ()))]
                if not own and (is_named or "dag" in {**self.defaults, **flags}):
                    own = [{}]
                for entry in own[:1] if "dag" in flags else own:
                    yield {**entry, "paths": [path], "found": frozenset(() if is_named else [path])}


def _holds(folder: Path, path: Path) -> bool:
    return Path(os.path.abspath(path)).is_relative_to(os.path.abspath(folder))


def _no_dag(paths: Sequence[Path], file: Path | None) -> AuditError:
    if file and paths:
        return AuditError(
            f"no DAG is paired with {listed(map(str, paths))}. Give its entry a dag, or use --dag.", str(file)
        )
    return AuditError("name the DAG, as in: audit model.py --dag dag.dot. Or pair the two under [tool.auditor].")


def find_configuration() -> Configuration:
    """That of the nearest pyproject.toml that has the table, up to the repository's root."""
    found = _find_table()
    return found[0].configuration(found[1]) if found else Configuration()


def configured_output() -> Options:
    """Where the report goes, even by a configuration that is wrong in other ways."""
    with suppress(AuditError):
        if (found := _find_table()) and isinstance(table := found[1], dict):
            settings = {key: value for key, value in table.items() if key.replace("_", "-") in ("report", "no-report")}
            return found[0].configuration(settings).output
    return {}


def _find_table() -> "tuple[_Reader, object] | None":
    here = Path.cwd()
    root = repository_of(here)
    for folder in (here, *here.parents):
        file = Path(os.path.relpath(folder / "pyproject.toml"))
        if file.is_file() and "auditor" in (text := read_text(file, "configuration")):
            import tomllib

            try:
                tools = tomllib.loads(text).get("tool")
            except tomllib.TOMLDecodeError as error:
                raise AuditError(f"this is not valid TOML: {error}.", str(file)) from None
            if isinstance(tools, dict) and "auditor" in tools:
                return _Reader(file, text, root or folder), tools["auditor"]
        if folder == root:
            break
    return None


def acceptances_from(entries: Sequence[object]) -> list[Acceptance]:
    """For `audit(accept=...)`, which takes what the configuration does."""
    reader = _Reader(None, "", Path.cwd())
    return [reader.acceptance(entry, None) for entry in entries]


class _Reader:
    def __init__(self, file: Path | None, text: str, project: Path) -> None:
        self.file, self.project = file, project.resolve()
        self.name = str(file) if file else None
        self.lines = text.split("\n")

    def _line(self, pattern: str, after: int | None = None) -> int | None:
        numbers = (
            number for number in range(after or 1, len(self.lines) + 1) if re.search(pattern, self.lines[number - 1])
        )
        return next(numbers, after)

    def _error(self, message: str, key: str, start: int | None) -> AuditError:
        return AuditError(message, self.name, self._line(rf"\b{re.escape(key)}\b[\"']?\s*[=\]]", start))

    def configuration(self, table: object) -> Configuration:
        start = self._line(r"\bauditor\b\s*[\].=]")
        lists: dict[str, tuple[type, ...]] = {"models": (list,), "accept": (list,)}
        options = self._checked(table, _OF_A_MODEL | _OF_THE_RUN | lists, start)
        models, accept = ([*self._located(name, options.pop(name, []), start)] for name in lists)
        output = {key.replace("-", "_"): options.pop(key) for key in _OF_THE_RUN if key in options}
        if "report" in output:
            output["report"] = self._path(output["report"], "report", start)
        entries = [self._model(self._checked(entry, _OF_A_MODEL, line), line) for entry, line in models]
        for entry, (_, line) in zip(entries, models, strict=True):
            if not entry.keys() & {"paths", "features", "formula"}:
                raise self._error('this entry names no model. Give it one, as in: path = "model.py"', "models", line)
        defaults = self._model(options, start)
        if entries and "paths" in defaults:
            entries.append({key: defaults.pop(key) for key in ("paths", "found")})
        return Configuration(self.file, defaults, entries, [self.acceptance(*each) for each in accept], output)

    def _located(self, name: str, entries: list[object], start: int | None) -> Iterator[tuple[object, int | None]]:
        headers = [
            number for number, line in enumerate(self.lines, 1) if re.match(rf"\s*\[\[\s*tool\.auditor\.{name}\b", line)
        ]
        return zip(entries, headers if len(headers) == len(entries) else [start] * len(entries), strict=True)

    def _checked(self, table: object, known: Mapping[str, tuple[type, ...]], start: int | None) -> Options:
        if not isinstance(table, dict):
            raise self._error(f"a table of settings is expected here, and not {table!r}.", "auditor", start)
        options = {}
        for written, value in table.items():
            key = written.replace("_", "-")
            if key in _ONLY_AS_FLAGS:
                raise self._error(
                    f"only the command line can ask for this, so that a pull request cannot. Use --{key}.",
                    written,
                    start,
                )
            if key not in known:
                hint = did_you_mean(key, known) or f" The keys are: {', '.join(sorted(known))}."
                raise self._error(f"'{written}' is not a key here.{hint}", written, start)
            if type(value) not in known[key] or (
                known[key] is _NAMES and not all(isinstance(part, str) for part in value)
            ):
                raise self._error(
                    f"{written} must be {_KINDS.get(known[key], f'written as [[tool.auditor.{key}]]')}.", written, start
                )
            if value not in (choices := {**CHOICES, "format": FORMATS}.get(key, (value,))):
                raise self._error(f"{key} must be {listed(choices, last='or')}, not '{value}'.", written, start)
            options[key] = value
        return options

    def _model(self, options: Options, start: int | None) -> Options:
        for key in options.keys() & {"dag", "data", "population-data"}:
            options[key] = self._path(options[key], key, start)
        if "no-fit" in options:
            options["fit"] = not options.pop("no-fit")
        if "features" in options:
            options["features"] = names_in(options["features"])
        for key, read in (("methods", method_names), ("mediator", names_in), ("confounder-gap", confounder_gap_in)):
            if key in options:
                try:
                    options[key] = read(options[key])
                except AuditError as error:
                    raise self._error(error.message, key, start) from None
        if "path" in options:
            options["paths"], options["found"] = self._paths(options.pop("path"), start)
        return {key.replace("-", "_"): value for key, value in options.items()}

    def _paths(self, patterns: str | list[str], start: int | None) -> tuple[list[Path], frozenset[Path]]:
        """All the paths, and those that a pattern matched."""
        paths, found = [], []
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            path = self._path(pattern, "path", start)
            if path.exists() or not re.search(r"[*?\[]", pattern):
                paths.append(path)
            else:
                matches = map(Path, sorted(glob.glob(str(path), recursive=True)))
                files = [each for each, _ in model_files(matches) if each.suffix in SUFFIXES]
                if not files:
                    raise self._error(f"{pattern} matches no model file. Correct it, or take it out.", "path", start)
                found += files
        if not paths and not found:
            raise self._error("this path names no file.", "path", start)
        return list(dict.fromkeys(paths + found)), frozenset(found)

    def _path(self, text: str, key: str, start: int | None) -> Path:
        """Relative to the file. A pull request must not get a secret read into a message, or a file overwritten."""
        path = Path(os.path.normpath((self.file.parent if self.file else Path()) / text))
        real = path.resolve()
        is_own = real.is_relative_to(self.project) and ".git" not in real.relative_to(self.project).parts
        is_table = key.endswith("data") and (real.is_dir() or TABLE_FILE.search(real.name))
        if self.file and not (is_own or is_table):
            raise self._error(f"{text} lies outside the project. Name it on the command line instead.", key, start)
        if key == "report" and real.suffix != ".html":
            raise self._error("the report's name must end in .html.", key, start)
        return path

    def acceptance(self, entry: object, line: int | None) -> Acceptance:
        options = self._checked(entry, _OF_AN_ACCEPTANCE, line)
        place = Place(self.name, line)
        checked = acceptance(
            options.get("code", ""), names_in(options.get("variables", ())), options.get("reason", ""), place
        )
        paths = tuple(map(str, self._paths(options["path"], line)[0])) if "path" in options else None
        return replace(
            checked, outcome=options.get("outcome"), path=tuple(names_in(options.get("path", ()))), paths=paths
        )
