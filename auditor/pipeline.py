"""Read, judge, fit: the only module that knows the order."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from auditor import rules
from auditor.audit_run import Audited, AuditRun, without_secrets
from auditor.data.table import Table
from auditor.errors import AuditError
from auditor.fitting.form import judged_with_form, with_findings
from auditor.graph.dag import Question
from auditor.judge import censoring
from auditor.judge.accepting import Ledger
from auditor.judge.available_columns import AvailableColumns
from auditor.judge.binding import Binding
from auditor.judge.coefficients import coefficients
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.directives import Directive, directives
from auditor.judge.graph_analysis import GraphAnalysis
from auditor.judge.labels import labels_of
from auditor.judge.purposes import (
    for_purpose,
    mediators_of,
    require_on_causal_paths,
    with_flag_named,
    with_purpose,
    with_purposes,
)
from auditor.judge.question import ColumnMatcher, exposures_of, no_outcome, outcome_of
from auditor.judge.run_advice import without_advice, without_run_advice
from auditor.judge.select_fits import no_fit, select_fits
from auditor.judge.subgroups import Subgrouping, subgroup_node, subgrouping
from auditor.judge.two_step.estimates import with_estimates
from auditor.judge.verdict import CERTAIN_FAULTS, Judgement, as_presumed, in_doubt, judge, unknown
from auditor.lines import line_text
from auditor.model.dag_file import DagFile
from auditor.model.places import Place
from auditor.model.spec import ModelSpec, Role
from auditor.names import listed
from auditor.pricing import Pricing
from auditor.readers.dag import read_dag
from auditor.readers.python.discovery import in_other_languages
from auditor.readers.reading import Reading
from auditor.readings import Readers
from auditor.request import OwnGraph, Request
from auditor.results import PRIMARY, Audit, DagResult, Finding, ModelResult, Problem, Skipped
from auditor.rules import unchecked


class _Gathered:
    """What the requests have given so far."""

    def __init__(self) -> None:
        self.dags: list[tuple[Question, DagResult]] = []
        self.models: list[Audited] = []
        self.skipped: list[Skipped] = []
        self.files: list[Path] = []
        self.errors: list[AuditError] = []
        self.without_fit: list[Path] = []
        self.ledger = Ledger()

    @contextmanager
    def apart(self) -> Iterator[None]:
        """One file's bad input does not hide the results of the others."""
        try:
            yield
        except AuditError as error:
            self.errors.append(error)


def run(requests: Sequence[Request]) -> AuditRun:
    found = _Gathered()
    for request in [each for asked in requests for each in _with_dags(asked)]:
        found.ledger.expect(each for each in request.accept if each.must_match)
        with found.apart(), ExitStack() as stack:
            data = request.data
            if request.scheduler and request.fit:
                from auditor.data.chunks import on_cluster

                data = stack.enter_context(on_cluster(request.scheduler, data))
            _Run(request, data, found).gather()
    if found.errors and not (found.models and found.dags):
        raise found.errors[0]
    # A module that a model imports has had its part.
    used = {path.resolve() for path in found.files}
    audit = Audit(
        tuple(result for _, result in found.dags),
        tuple(each.result for each in found.models),
        tuple(found.skipped),
        tuple(dict.fromkeys(Problem(error.file, error.line, error.message, error.excerpt) for error in found.errors)),
        tuple(found.ledger.seen),
        () if found.errors else found.ledger.warnings(),
        passed_over=tuple(dict.fromkeys(str(path) for path in found.without_fit if path.resolve() not in used)),
    )
    return AuditRun(
        without_secrets(audit),
        found.dags[0][0],
        tuple(found.models),
        tuple(dict.fromkeys(found.files)),
        requests[0].seed,
    )


def _with_dags(request: Request) -> list[Request]:
    """The request itself or, if it names no DAG, one for each script that has a graph of its own."""
    if not isinstance(request.dag, OwnGraph):
        return [request]
    from auditor.readers.python.own_graph import own_graph

    # In a folder, a file with no graph may be a model that would be passed over.
    paths = list(map(Path, request.paths))
    graphs = [own_graph(path) if path.is_file() else None for path in paths]
    if not graphs or None in graphs:
        raise request.dag.otherwise
    return [replace(request, dag=graph, paths=[path]) for path, graph in zip(paths, graphs, strict=True)]


def _resolver(columns: ColumnMatcher, exposures: Sequence[str]) -> ColumnResolver:
    if not (columns.dag.keys or columns.dag.lag_of):
        return ColumnResolver(columns, exposures)
    from auditor.judge.panel_columns import PanelResolver

    return PanelResolver(columns, exposures)


def _never_ran(errors: Sequence[AuditError]) -> list[Skipped]:
    """One entry for all of a notebook's broken cells, since prose in code cells makes many."""
    if not errors:
        return []
    reason = f"this cell never ran, for its {errors[0].message.partition('. The file')[0]}"
    if others := listed((line_text(each.line).partition(",")[0] for each in errors[1:]), most=12):
        reason += f". The same goes for {others}"
    return [Skipped(errors[0].file, errors[0].line, reason, on_purpose=True)]


class _Run:
    def __init__(self, request: Request, data: object, found: _Gathered) -> None:
        self.request, self.found = request, found
        self.file: DagFile = read_dag(request.dag)
        self.columns = ColumnMatcher(self.file.dag)
        self.exposures = exposures_of(self.file, self.columns, request.exposure)
        self.wanted_outcome = outcome_of(self.file, self.columns, request.outcome, self.exposures)
        self.mediators = mediators_of(self.file, self.columns, request.mediator)
        if self.mediators and self.wanted_outcome:
            require_on_causal_paths(self.file, self.exposures, self.wanted_outcome, self.mediators)
        self.by = request.by and subgroup_node(request.by, self.columns, self.file, self.exposures)
        self.resolver = _resolver(self.columns, self.exposures)
        expected = [*self.columns.spellings, *filter(None, (request.cluster, request.weights))]
        name = str(request.data) if isinstance(request.data, str | os.PathLike) else None
        self.table = None if data is None else Table(data, expected, name)
        self.population = None if request.population_data is None else Table(request.population_data, expected)
        self.may_run = bool(request.paths) and not request.run
        """Whether advice to use `--run` can be followed."""
        self.analyses: dict[tuple[tuple[str, ...], str, tuple[str, ...]], GraphAnalysis] = {}

    def gather(self) -> None:
        found = self.found
        found.files += [Path(self.file.file)] if self.file.file else []
        found.without_fit += in_other_languages(map(Path, self.request.paths))
        found.files += [self.population.path] if self.population and self.population.path else []
        models: list[Audited] = []
        before = len(found.skipped), len(found.errors)
        question = self.exposures, self.wanted_outcome
        readers = Readers(self.request, self.table, self.file, self.columns, *question, self._strictest)
        for read, must_have_fit in readers:
            with found.apart():
                readings = readers.or_its_functions(read()) if must_have_fit else [read()]
                for reading in readings:
                    models += self._models(reading, must_have_fit and len(readings) == 1)
        if not models and len(found.errors) > before[1]:
            return
        if self.request.paths and not models and len(found.skipped) == before[0]:
            raise AuditError("no file here makes a fit that is read.", listed(map(str, self.request.paths)))
        skipped = found.skipped[before[0] :]
        if not models and not all(each.on_purpose for each in skipped):
            raise no_fit(next(each.file for each in skipped if not each.on_purpose), skipped)
        outcomes = (each.result.outcome for each in models if each.result.outcome in self.file.dag.variables)
        outcome = self.wanted_outcome or next((each for each in outcomes if each not in self.mediators), None)
        if outcome is None:
            raise no_outcome(self.file)
        if self.mediators:
            require_on_causal_paths(self.file, self.exposures, outcome, self.mediators)
        analysis = self._analysis(self._question(self.exposures, outcome))
        found.models += [replace(each, result=replace(each.result, dag_index=len(found.dags))) for each in models]
        found.dags.append((analysis.question, analysis.result(self.file.file)))

    def _models(self, reading: Reading, must_have_fit: bool) -> list[Audited]:
        reading = self._strictest(reading)
        reading = replace(reading, models=self._models_of(reading))
        asked = directives(reading.comments, reading.models, reading.source) if reading.models else []
        only = (self.wanted_outcome, *self.mediators) if self.request.outcome and self.wanted_outcome else ()
        entries = list(
            select_fits(reading.models, reading.usage, asked, self.resolver, self.wanted_outcome, only_outcomes=only)
        )
        skipped = [entry for entry in entries if isinstance(entry, Skipped)]
        broken = reading.source.broken_cells
        if must_have_fit and len(skipped) == len(entries) and not any(entry.on_purpose for entry in skipped):
            error = broken[0] if broken and not skipped else no_fit(reading.source.name, skipped)
            raise error if self.may_run else AuditError(without_advice(error.message), error.file, error.line)
        bindings = self._with_purposes(entries)
        pricing = self._pricing(reading, bindings)
        models = [self._audit(binding, reading, asked, pricing) for binding in bindings]
        if entries:
            self.found.ledger.read(asked, reading.models, reading.source)
            self.found.skipped += [*skipped, *_never_ran(broken)]
            self.found.files += reading.files
        elif reading.source.path:
            self.found.without_fit.append(reading.source.path)
        results = [each.result if self.may_run else without_run_advice(each.result) for each in models]
        if self.mediators:
            results = [with_purpose(*each, self.mediators) for each in zip(results, bindings, strict=True)]
        else:
            results = with_flag_named(results)
        if any(each.acceptance.code == PRIMARY for each in asked):
            from auditor.judge.primary import with_primary

            results = with_primary(results, bindings, asked, self.resolver)
            self.found.ledger.match(PRIMARY, asked, [binding.fit for binding in bindings])
        labels = labels_of([binding.fit for binding in bindings], reading.turns)
        return [
            replace(each, result=replace(result, label=label))
            for each, result, label in zip(models, results, labels, strict=True)
        ]

    def _models_of(self, reading: Reading) -> tuple[ModelSpec, ...]:
        """The fits, and the estimates that the script makes by its own arithmetic."""
        fits = [self._with_options(model) for model in reading.models]
        return with_estimates(fits, list(reading.usage.summaries.values()), self.resolver, self.wanted_outcome)

    def _strictest(self, reading: Reading) -> Reading:
        """Of the readings for several releases of a library, the first with the most errors."""
        if not reading.alternatives:
            return reading
        errors = {id(each): self._count_errors(each) for each in (reading, *reading.alternatives)}
        strictest = max((reading, *reading.alternatives), key=lambda each: errors[id(each)])
        return strictest if len(set(errors.values())) > 1 else replace(strictest, assumes=None)

    def _bindings_of(self, models: Sequence[ModelSpec], reading: Reading) -> list[Binding]:
        """Those of these models that are audited, whatever the script's comments say."""
        entries = select_fits(models, reading.usage, [], self.resolver, self.wanted_outcome)
        return self._with_purposes(list(entries))

    def _with_purposes(self, entries: Sequence[Binding | Skipped]) -> list[Binding]:
        bindings = [entry for entry in entries if isinstance(entry, Binding)]
        return with_purposes(bindings, self.file.dag, self.mediators) if self.mediators else bindings

    def _pricing(self, reading: Reading, bindings: list[Binding]) -> Pricing:
        models_of = cache(self._models_of)

        @cache
        def bindings_at(place: Place, other: Reading, *, is_summary: bool) -> list[Binding]:
            # Judging estimates in several steps is slow, so only those that are asked for are made.
            models = models_of(other) if is_summary else map(self._with_options, other.models)
            return self._bindings_of([each for each in models if each.site.place == place], other)

        def bindings_like(binding: Binding, other: Reading) -> list[Binding]:
            own = binding.stands_in_for or binding.fit
            return bindings_at(own.site.place, other, is_summary=own.summary is not None)

        return Pricing(
            self.request,
            reading,
            bindings,
            self.resolver,
            has_given_table=self.table is not None,
            population=self.population,
            judge=self._judge_with_form,
            subgrouping=self._subgrouping,
            bindings_like=bindings_like,
        )

    def _judge_with_form(self, binding: Binding, reading: Reading) -> Judgement:
        judgement = judged_with_form(binding, self._judge, self.resolver, reading.data)
        by = self._subgrouping(judgement)
        # These fail the audit, and leave the verdict on the features as it is.
        others = [*censoring.findings(binding.fit, self.resolver), *([by.finding] if by and by.finding else [])]
        result, assumed = judgement.result, censoring.assumptions(binding.fit, self.resolver)
        if others or assumed:
            result = replace(
                result,
                findings=rules.in_order([*result.findings, *others]),
                assumptions=(*result.assumptions, *assumed),
            )
        return replace(judgement, result=result)

    def _count_errors(self, reading: Reading) -> int:
        count = 0
        for binding in self._bindings_of(self._models_of(reading), reading):
            if binding.unknown or binding.undeclared:
                count += 1
            else:
                judgement = self._judge(binding)
                count += len(judgement.doubts) + sum(each.fails for each in judgement.result.findings)
        return count

    def _question(self, exposures: tuple[str, ...], outcome: str) -> Question:
        return Question(self.file.dag, exposures, outcome, self.request.effect, self.request.population, self.mediators)

    def _question_of(self, binding: Binding) -> Question:
        question = self._question(binding.exposures, binding.outcome)
        return for_purpose(question, binding) if self.mediators else question

    def _analysis(self, question: Question) -> GraphAnalysis:
        if (key := (question.exposures, question.outcome, question.mediators)) not in self.analyses:
            self.analyses[key] = GraphAnalysis(question)
        return self.analyses[key]

    def _with_options(self, model: ModelSpec) -> ModelSpec:
        if model.response is None or model.unknown:
            return model
        request = self.request
        is_of_script = request.paths or request.session or request.fitted is not None
        if self.file.dag.keys or any(self.file.dag.variables[node].factors for node in self.exposures):
            from auditor.judge.panel_columns import in_terms_of_marks

            model = in_terms_of_marks(model, self.resolver, is_list=not is_of_script and request.formula is None)
        own = model
        available = AvailableColumns(model, self.resolver, request.fit)
        if self.file.dag.keys and request.fit:
            from auditor.judge.fixed_effects import clustered_by_unit

            model = clustered_by_unit(model, available)
        if request.weights:
            model = model.with_role(Role.WEIGHTS, available.named(request.weights, categorical=False))
            model = replace(model, weights_are_optional=True, traits=replace(model.traits, has_counts=False))
        if request.cluster and request.fit:
            model = model.with_role(Role.CLUSTERS, available.named(request.cluster, categorical=True))
        return replace(model, written=own) if is_of_script and model is not own else model

    def _subgrouping(self, judgement: Judgement) -> Subgrouping | None:
        return subgrouping(judgement, self.by) if self.by else None

    def _judge(self, binding: Binding) -> Judgement:
        available = AvailableColumns(binding.fit, self.resolver, self.request.fit)
        if self.file.dag.constant_within and self.request.fit:
            from auditor.judge.fixed_effects import require_constant

            require_constant(available, self.file)
        return judge(binding, self._analysis(self._question_of(binding)), available)

    def _audit(self, binding: Binding, reading: Reading, asked: Sequence[Directive], pricing: Pricing) -> Audited:
        def accepted(result: ModelResult) -> ModelResult:
            if reading.assumes and reading.assumed_at and not result.passed:
                note = unchecked.release_finding(reading.assumes, reading.assumed_at.brief, reading.assumed_at.place)
                result = with_findings(result, [note])
            if reading.usage.has_imputations:
                from auditor.judge.imputation import with_imputation

                result = with_imputation(result, binding, reading.models, self.resolver)
            if self.file.is_scripts_own:
                place = Place(self.file.file, self.file.lines[self.file.outcomes[0]])
                result = with_findings(result, [unchecked.own_graph_finding(place)])
            presumed = reading.usage.presumed_columns.items()
            result = with_findings(result, [unchecked.columns_finding(names, place) for place, names in presumed])
            if reading.is_of_caller:
                called = f"The file fits nothing by itself, and is read as {reading.source.name} calls it."
                result = replace(result, assumptions=(*result.assumptions, called))
            if reading.is_as_run and not result.passed:
                result = with_findings(result, [unchecked.order_finding(binding.fit.site.place)])
            return self.found.ledger.applied(result, binding.fit, asked, self.request.accept)

        result = unknown(binding, self.resolver, not self.may_run)
        if result is None:
            judgement = self._judge_with_form(binding, reading)
            if judgement.doubts:
                result = in_doubt(judgement, is_passing=accepted(judgement.result).passed, was_run=not self.may_run)
                result = replace(as_presumed(result, judgement.doubts), terms_verdict=judgement.result.verdict)
                result = pricing.despite_doubts(result, judgement)
            else:
                result = pricing.with_numbers(judgement)
            if result.verdict != "unknown":
                result = replace(result, coefficients=coefficients(judgement, self.resolver))
            return Audited(
                accepted(result), self.request, reading, binding.fit, None if judgement.doubts else judgement
            )
        provisional: tuple[Finding, ...] | None = None
        if not binding.unknown and binding.outcome in self.file.dag.variables:
            # Accepting an undeclared column must not wave the rest of the model through.
            is_accepted = accepted(result).passed
            judgement = self._judge(binding)
            errors = tuple(each for each in judgement.result.findings if each.severity == "error")
            # Where a step is in doubt, these are not all that may be wrong, so any change counts as new.
            provisional = None if judgement.doubts else accepted(replace(result, findings=errors)).findings
            result = replace(
                result,
                findings=(*result.findings, *(each for each in errors if is_accepted or each.code in CERTAIN_FAULTS)),
            )
            result = pricing.despite_doubts(result, judgement)
        result = result if binding.unknown else as_presumed(result, binding.doubts)
        return Audited(accepted(result), self.request, reading, binding.fit, provisional=provisional)
