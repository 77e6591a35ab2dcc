"""Read, judge, fit: the only module that knows the order."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from auditor import rules
from auditor.errors import AuditError, CannotFit
from auditor.fitting.implied import bias_illustration, implied_bias
from auditor.graph.dag import Effect, Population, Question
from auditor.judge.at_hand import AtHand
from auditor.judge.binding import Binding
from auditor.judge.meaning import Interpreter
from auditor.judge.question import Columns, exposures_of, no_outcome, outcome_of
from auditor.judge.reliance import assumptions
from auditor.judge.sorting import sort_fits
from auditor.judge.survey import Survey
from auditor.judge.verdict import Judgement, judge, unknown
from auditor.names import listed
from auditor.readers.dag import DagFile, read_dag
from auditor.readers.model import proposals
from auditor.readers.model.discovery import model_files
from auditor.readers.model.fit import Family, Fit
from auditor.readers.model.reading import Reading, read_model, read_source, unread
from auditor.readers.model.world import shown
from auditor.readers.table import Table
from auditor.results import Audit, Evidence, ModelResult, Provenance, Skipped
from auditor.version import __version__


@dataclass(frozen=True)
class Request:
    dag: Any
    paths: Sequence[str | os.PathLike[str]] = ()
    features: Sequence[str] | None = None
    formula: str | None = None
    fitted: Any = None
    exposure: str | Sequence[str] | None = None
    outcome: str | None = None
    effect: Effect = "total"
    population: Population = "target"
    data: Any = None
    fit: bool = True
    family: Family | None = None
    cluster: str | None = None
    weights: str | None = None
    run: bool = False
    python: str | None = None
    timeout: float = 600
    seed: int = 0


@dataclass(frozen=True)
class Audited:
    """One model's result, with what a report needs to look further."""

    result: ModelResult
    judgement: Judgement | None = None


@dataclass(frozen=True)
class Outcome:
    audit: Audit
    question: Question
    models: tuple[Audited, ...]
    files: tuple[Path, ...]
    """Every file that was read."""
    seed: int


def run(request: Request) -> Outcome:
    return _Run(request).outcome()


def evidence(model: Audited, seed: int) -> Evidence:
    if model.judgement is None:
        return Evidence()
    needs_illustration = not (model.result.fit or model.result.implied_bias or model.result.verdict == "valid")
    return Evidence(
        assumptions(model.judgement), bias_illustration(model.judgement, seed) if needs_illustration else None
    )


def provenance(outcome: Outcome, command: str | None) -> Provenance:
    import hashlib

    hashes = {}
    for path in filter(Path.is_file, outcome.files):
        with path.open("rb") as file:
            hashes[shown(path)] = hashlib.file_digest(file, "sha256").hexdigest()
    return Provenance(__version__, command, outcome.seed, hashes)


class _Run:
    def __init__(self, request: Request) -> None:
        self.request = request
        self.file: DagFile = read_dag(request.dag)
        self.columns = Columns(self.file.dag)
        self.exposures = exposures_of(self.file, self.columns, request.exposure)
        self.wanted_outcome = outcome_of(self.file, self.columns, request.outcome, self.exposures)
        self.interpreter = Interpreter(self.columns, self.exposures)
        expected = [*self.columns.spellings, *filter(None, (request.cluster, request.weights))]
        self.table = None if request.data is None else Table(request.data, expected)
        self.surveys: dict[tuple[tuple[str, ...], str], Survey] = {}

    def outcome(self) -> Outcome:
        models: list[Audited] = []
        skipped: list[Skipped] = []
        files = [Path(self.file.file)] if self.file.file else []
        for reading, must_have_fit in self._readings():
            entries = self._entries(reading)
            bindings = [entry for entry in entries if isinstance(entry, Binding)]
            if (
                must_have_fit
                and not bindings
                and not any(entry.on_purpose for entry in entries if isinstance(entry, Skipped))
            ):
                raise self._no_fit(reading, entries)
            models += [self._audit(binding, reading) for binding in bindings]
            skipped += [entry for entry in entries if isinstance(entry, Skipped)]
            files += reading.files if entries else []
        if self.request.paths and not models and not skipped:
            raise AuditError("no file here makes a fit that is read.", listed(map(str, self.request.paths)))
        nodes = self.file.dag.variables
        outcome = self.wanted_outcome or next(
            (each.result.outcome for each in models if each.result.outcome in nodes), None
        )
        if outcome is None:
            raise no_outcome(self.file)
        survey = self._survey(self.exposures, outcome)
        audit = Audit(survey.result(self.file.file), tuple(each.result for each in models), tuple(skipped))
        return Outcome(audit, survey.question, tuple(models), tuple(dict.fromkeys(files)), self.request.seed)

    def _question(self, exposures: tuple[str, ...], outcome: str) -> Question:
        return Question(self.file.dag, exposures, outcome, self.request.effect, self.request.population)

    def _survey(self, exposures: tuple[str, ...], outcome: str) -> Survey:
        if (exposures, outcome) not in self.surveys:
            self.surveys[exposures, outcome] = Survey(self._question(exposures, outcome))
        return self.surveys[exposures, outcome]

    def _readings(self) -> Iterator[tuple[Reading, bool]]:
        """Each proposal, and whether it is an error for it to have no fit."""
        request = self.request
        if request.formula is not None:
            yield proposals.from_formula(request.formula, self.table), True
        elif request.fitted is not None:
            from auditor.readers.model.in_memory import from_fitted

            yield (from_fitted(request.fitted, self.table, lambda: self._columns_of(self._required_outcome())[0]), True)
        elif request.paths:
            files = list(model_files(map(Path, request.paths)))
            for path, is_named in files:
                yield self._read_file(path, is_named, is_alone=len(files) == 1), is_named
        elif request.features is not None or self.file.adjusted:
            yield (self._from_features(self.file.adjusted if request.features is None else request.features), True)

    def _read_file(self, path: Path, is_named: bool, is_alone: bool) -> Reading:
        try:
            source = read_source(path)
            reading = read_model(source, self.table)
        except AuditError as error:
            if is_named and (is_alone or not path.exists()):
                raise
            return unread(path, error)
        if not self.request.run or not (is_named or reading.fits):
            return reading
        from auditor.readers.model.running import read_with_run

        return read_with_run(reading, self.table, self.request.python, self.request.timeout)

    def _required_outcome(self) -> str:
        if self.wanted_outcome is None:
            raise no_outcome(self.file)
        return self.wanted_outcome

    def _columns_of(self, name: str) -> list[str]:
        if name not in self.file.dag.variables:
            return [name]
        header = list(self.table.frame().columns) if self.table and self.request.fit else None
        return self.columns.of_node(name, header) or self.columns.of_node(name, None) or [name]

    def _from_features(self, features: Sequence[str]) -> Reading:
        outcome = self._required_outcome()
        predictors = dict.fromkeys(column for name in (*self.exposures, *features) for column in self._columns_of(name))
        return proposals.from_columns(self._columns_of(outcome)[0], list(predictors), self.table)

    def _entries(self, reading: Reading) -> list[Binding | Skipped]:
        request = self.request
        for fit in reading.fits:
            if fit.target and not fit.first_doubt:
                self._apply_options(fit)
        return list(sort_fits(reading.fits, self.interpreter, self.wanted_outcome, request.outcome is not None))

    def _apply_options(self, fit: Fit) -> None:
        at_hand = AtHand(fit, self.interpreter, self.request.fit)
        if self.request.weights:
            fit.weights, fit.weights_are_optional = (at_hand.named(self.request.weights, categorical=False), True)
        if self.request.cluster and self.request.fit:
            fit.cluster = at_hand.named(self.request.cluster, categorical=True)

    def _no_fit(self, reading: Reading, entries: list[Binding | Skipped]) -> AuditError:
        file = reading.source.name
        if entries and isinstance(first := entries[0], Skipped):
            where = f" on line {first.line}" if first.line else ""
            others = f", and {len(entries) - 1} more likewise" if len(entries) > 1 else ""
            return AuditError(
                f"no fit to audit. The fit{where} is skipped{others}: {first.reason}. "
                'Check the names, or tie a column to its node in the DAG with [column="..."].',
                file,
                first.line,
            )
        return AuditError(
            "no fit found. A fit in a function counts only if the file calls that function. "
            "Try --run, or state the model with --features or --formula.",
            file,
        )

    def _audit(self, binding: Binding, reading: Reading) -> Audited:
        request = self.request
        if result := unknown(binding, self._question(binding.exposures, binding.outcome), request.run):
            return Audited(result)
        at_hand = AtHand(binding.fit, self.interpreter, request.fit)
        judgement = judge(binding, self._survey(binding.exposures, binding.outcome), at_hand)
        result = judgement.result
        # A valid set has no bias by proof, so a quick pass need not import numpy to say so.
        if request.fit or result.verdict != "valid":
            result = replace(result, implied_bias=implied_bias(judgement))
        if not request.fit:
            return Audited(replace(result, fit_skipped="no fit was asked for (--no-fit)"), judgement)
        if self.table is None and not reading.world.has_data:
            return Audited(
                replace(result, fit_skipped="there is no data to fit on. Give a table with --data."), judgement
            )

        from auditor.fitting.numbers import numbers

        try:
            fit = numbers(
                judgement, self.interpreter, reading.world, request.family, self.table is not None, request.seed
            )
        except CannotFit as problem:
            located = problem if problem.file else CannotFit(problem.message, result.file, result.line)
            if self.table is not None and not binding.fit.instruments:
                raise located from None
            is_elsewhere = (located.file, located.line) != (result.file, result.line)
            return Audited(replace(result, fit_skipped=str(located) if is_elsewhere else located.message), judgement)
        findings = rules.in_order([*result.findings, *rules.fit_findings(judgement.case, fit)])
        return Audited(replace(result, fit=fit, findings=findings), judgement)
