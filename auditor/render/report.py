"""The HTML report: one file, with no script and no request."""

import html
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Literal, get_args

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from auditor.errors import AuditError, place
from auditor.figures import figure
from auditor.names import listed
from auditor.render import charts, wording
from auditor.render.changes import change_sentences
from auditor.render.downloads import with_downloads
from auditor.render.drawing import MAX_PATHS, ROLE_WORDS, draw
from auditor.render.grouping import dag_warnings, grouped, without_dag_warnings
from auditor.render.paragraph import methods_paragraph
from auditor.render.specifications import specifications
from auditor.render.summary import Summary
from auditor.results import Audit, DagResult, ModelResult
from auditor.results.evidence import Evidence, Provenance
from auditor.rules.undeclared_feature import named_at_once

# For the overview and the models. The styles and the provenance have the rest of 500 kB.
_ROOM = 450_000
_ROOM_FOR_COMPARISONS = 150_000
_SIZE_OF_NAVIGATION = 200
_AFTER_FIRST_SCREEN = "<!-- overview -->"
_MAX_IN_OVERVIEW = 300

_Detail = Literal["findings", "diagram", "all"]
"""How much follows a model's first screen."""
# The order in which the room is handed out: how much, whether only to models with a fault, and up to what share of it.
_ROUNDS: tuple[tuple[_Detail, bool, float], ...] = (
    ("findings", False, 0.35),
    ("diagram", True, 0.6),
    ("all", True, 0.9),
    ("all", False, 0.7),
    ("diagram", False, 1),
    ("all", False, 1),
)


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Folding constants takes longer than rendering them.
    )
    environment.globals.update(charts=charts, wording=wording, listed=listed, place=place, role_words=ROLE_WORDS)
    environment.globals.update(change_sentences=change_sentences, grouped=grouped, dag_warnings=dag_warnings)
    environment.globals.update(max_paths=MAX_PATHS)
    environment.filters["capitalised"] = lambda text: text[:1].upper() + text[1:]
    environment.filters["label"] = lambda node, dag: dag.labels.get(node, node)
    environment.filters["number"] = lambda value, decimals=0: figure(value, decimals).replace("-", "−")
    environment.filters["percent"] = lambda share: f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}"
    environment.filters["tick"] = lambda value: f"{value:z,.6g}".replace("-", "−")
    return environment


def as_html(audit: Audit, evidence: Callable[[int], Evidence], provenance: Callable[[], Provenance]) -> str:
    """`evidence` is asked only for the models that get a full section."""
    page = _templates().get_template("page.html")
    if not audit.models:
        advice = _section(audit, 0, "all", lambda _: Evidence())
        return page.render(audit=audit, overview="", has_overview=False, sections={0: advice}, provenance=provenance())

    order = _worst_first(audit)[:_MAX_IN_OVERVIEW]
    has_overview = len(audit.models) + len(audit.errors) > 1
    # A file whose other fits are all secondary opens with the primary one's answer.
    is_under_primary = has_overview and not audit.errors and sum(not each.secondary for each in audit.models) == 1

    def overview(linked: Collection[int], in_full: int) -> str:
        summaries = {index: Summary(audit.models[index], audit.dag_of(audit.models[index])) for index in order}
        values = {"linked": linked, "in_full": in_full, "is_under_primary": is_under_primary}
        return _rendered("overview.html", audit=audit, summaries=summaries, **values) if has_overview else ""

    comparisons = _comparisons(audit)
    sections, in_full = _sections(audit, order, evidence, _ROOM - _size(overview(order, 0) + comparisons))
    front = overview(sections, in_full) + comparisons
    if is_under_primary:
        sections[order[0]], front = sections[order[0]].replace(_AFTER_FIRST_SCREEN, front), ""
    sections = {index: section.replace(_AFTER_FIRST_SCREEN, "") for index, section in sections.items()}
    return page.render(
        audit=audit, overview=front, has_overview=has_overview, sections=sections, provenance=provenance()
    )


def _worst_first(audit: Audit) -> list[int]:
    """The models' positions: the failed, the excused, and then the rest. A secondary fit follows its primary."""

    def rank(model: ModelResult) -> tuple[bool, bool]:
        return model.passed, wording.status(model) == "PASS"

    primaries = {wording.question_of(model): model for model in audit.models if model.primary}
    positions = {id(model): position for position, model in enumerate(audit.models)}
    models = wording.primary_first(audit.models)
    models.sort(key=lambda model: rank(primaries[wording.question_of(model)] if model.secondary else model))
    return [positions[id(model)] for model in models]


def _comparisons(audit: Audit) -> str:
    """The fits of each question side by side, for as many questions as have room."""
    shown, questions = "", list(specifications(audit))
    for count, each in enumerate(questions):
        section = with_downloads(_rendered("specifications.html", audit=audit, each=each))
        if _size(shown + section) > _ROOM_FOR_COMPARISONS:
            note = f"To keep this file small, {len(questions) - count} of {len(questions)} tables of fits are left out."
            return f'{shown}<p class="muted">{note} The terminal has them all.</p>'
        shown += section
    return shown


def _sections(
    audit: Audit, order: Sequence[int], evidence: Callable[[int], Evidence], room: int
) -> tuple[dict[int, str], int]:
    """As many models as there is room for, each in as much detail as fits, and how many of them are in full."""
    rendered = cache(lambda index, detail: _section(audit, index, detail, evidence))
    details: dict[int, _Detail] = {}
    used, rank = 0, get_args(_Detail).index
    for detail, only_faulty, share in _ROUNDS:
        for index in list(details) or order:
            model, had = audit.models[index], details.get(index)
            is_passed_over = only_faulty and wording.status(model) == "PASS" and not model.primary
            if is_passed_over or (had and rank(had) >= rank(detail)):
                continue
            more = _size(rendered(index, detail)) - (_size(rendered(index, had)) if had else -_SIZE_OF_NAVIGATION)
            if details and used + more > room * share:
                break
            details[index], used = detail, used + more
    return {index: rendered(index, detail) for index, detail in details.items()}, list(details.values()).count("all")


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def failure_as_html(failure: AuditError, provenance: Provenance) -> str:
    """The report of an audit that stopped before it had a result."""
    return _templates().get_template("failure.html").render(failure=failure, provenance=provenance)


def _without_model(dag: DagResult) -> ModelResult:
    return ModelResult(
        dag.file,
        None,
        dag.exposure,
        dag.outcome,
        "valid" if dag.identifiable else "unidentified",
        dag.obstacles,
        features=dag.recommended,
        recommended=dag.recommended,
        reasons=dag.reasons,
        to_measure=dag.to_measure,
        routes=dag.routes,
        roles=dag.roles,
        purpose="outcome" if dag.mediators else None,
    )


def _section(audit: Audit, index: int, detail: _Detail, evidence: Callable[[int], Evidence]) -> str:
    model = audit.models[index] if audit.models else _without_model(audit.dag)
    dag, own = audit.dag_of(model), without_dag_warnings(model, audit)
    model = replace(model, findings=tuple(named_at_once(model.findings)))
    section = _rendered(
        "model.html",
        audit=audit,
        dag=dag,
        model=model,
        id=f"m{index}",
        findings=own.findings,
        summary=Summary(model, dag),
        overview=_AFTER_FIRST_SCREEN,
        detail=detail,
        paragraph=methods_paragraph(audit, model) if audit.models and detail == "all" else "",
        drawing=None if detail == "findings" else draw(dag, own),
        evidence=evidence(index) if detail == "all" else None,
    )
    return with_downloads(section, f"model-{index + 1}-" if len(audit.models) > 1 else "")


def _rendered(template: str, **values: object) -> str:
    return re.sub(r"\n\s+", "\n", _templates().get_template(template).render(**values))


def framed(page: str) -> str:
    """For a notebook, where the report's styles must stay its own."""
    style = "width:100%;height:720px;border:0"
    # Without a base of its own, a link within the report would load the notebook's page.
    page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        f'<iframe sandbox="allow-downloads" title="Audit report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
    )
