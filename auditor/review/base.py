"""`--base`: the same audit on an earlier revision, and the working tree's models under that revision's DAG."""

import os
from collections.abc import Callable, Sequence
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path

from auditor import pipeline
from auditor.audit_run import AuditRun
from auditor.errors import AuditError
from auditor.readers.python.discovery import model_files
from auditor.request import OwnGraph, Request
from auditor.review.changes import Earlier, compared, statements
from auditor.review.identity import identified
from auditor.review.revision import Revision, revision

_QUESTION = ("dag", "exposure", "outcome", "effect", "population")


def with_base(
    now: AuditRun, requests: Sequence[Request], base: str, configured: Callable[[], Sequence[Request]] = list
) -> AuditRun:
    """The run, compared with the commit at which it parted from `base`.

    `configured` gives the requests that the configuration makes, when it is called in the earlier revision.
    """
    origins = (origin for model in now.models for origin in model.reading.origins)
    tables = {origin.path for origin in origins if origin.path and origin.path.exists()}
    with revision(base, now.files, tables, may_be_written=any(request.run for request in requests)) as earlier:
        here = Path.cwd()
        new_dags = {dag.file for dag in now.audit.dags if dag.file and not earlier.counterpart(Path(dag.file)).exists()}
        fallback = [_moved(request, earlier) for request in requests]
        with chdir(earlier.counterpart(here)):
            own: Sequence[Request] = []
            with suppress(AuditError):
                own = [
                    _moved(request, earlier, here) for request in configured() if not isinstance(request.dag, OwnGraph)
                ]
            own = _existing(own, set())
            paired = {Path(path).resolve() for each in own for path in each.paths}
            before = _attempt([*own, *_existing(fallback, paired, files_only=bool(own))])
            old_models = identified(before) if before else []
        under_old_dags = _attempt(_with_old_questions(now, before, earlier) if before else [])
        spelling = {str(earlier.folder): str(earlier.repository)}
        known = Earlier(
            before.audit if before else None,
            old_models,
            under_old_dags.audit if under_old_dags else None,
            frozenset(new_dags),
            spelling,
        )
    audit = compared(now.audit, identified(now), known, base, earlier.commit)
    models = tuple(replace(model, result=result) for model, result in zip(now.models, audit.models, strict=True))
    return replace(now, audit=audit, models=models)


def _moved(request: Request, earlier: Revision, here: Path | None = None) -> Request:
    """The request as it reads in the earlier revision. A DAG or a table that was not there yet is today's."""

    def moved(value: object) -> object:
        if not (isinstance(value, os.PathLike) or (isinstance(value, str) and os.path.exists(value))):
            return value
        path = (here or Path.cwd()) / value
        return earlier.counterpart(path) if earlier.counterpart(path).exists() else path

    paths = [earlier.counterpart(Path(path)) if os.path.isabs(path) else Path(path) for path in request.paths]
    return replace(
        request, dag=moved(request.dag), data=moved(request.data), paths=paths, methods=(), confounder_gap=()
    )


def _existing(requests: Sequence[Request], paired: set[Path], *, files_only: bool = False) -> list[Request]:
    """A file keeps the pairings that it had. One that had none gets today's, so that adopting it fails nothing."""
    kept = []
    for request in requests:
        files = [
            path for path, _ in model_files(map(Path, request.paths)) if path.exists() and path.resolve() not in paired
        ]
        if files or not (request.paths or files_only):
            kept.append(replace(request, paths=files, found=frozenset(files)))
    return kept


def _with_old_questions(now: AuditRun, then: AuditRun, earlier: Revision) -> list[Request]:
    """For the files whose DAG or question has changed."""
    by_file = {model.result.file: model for model in then.models}
    old_dags, new_dags = ([statements(dag) for dag in each.audit.dags] for each in (then, now))
    found: dict[tuple[int, int], Request] = {}
    for model in now.models:
        file = model.result.file
        old = by_file.get(file) or (by_file.get(str(earlier.counterpart(Path(file)))) if file else None)
        if old and old_dags[old.result.dag_index] != new_dags[model.result.dag_index]:
            question = {name: getattr(old.request, name) for name in _QUESTION}
            key = id(old.request), id(model.request)
            request = found.get(key) or replace(
                model.request, paths=(), fit=False, methods=(), confounder_gap=(), **question
            )
            found[key] = replace(request, paths=[*request.paths, *filter(None, [model.reading.source.path])])
    return list(found.values())


def _attempt(requests: Sequence[Request]) -> AuditRun | None:
    """What cannot be audited in the past had no findings there, so today's all count."""
    with suppress(AuditError):
        return pipeline.run(requests) if requests else None
    return None
