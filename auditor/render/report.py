"""The HTML report: one file, with no script and no request."""

import html
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from auditor.errors import AuditError, place
from auditor.figures import figure
from auditor.names import listed
from auditor.render import charts, wording
from auditor.render.changes import change_sentences
from auditor.render.drawing import ROLE_WORDS, draw
from auditor.render.summary import Summary
from auditor.results import Audit, DagResult, ModelResult
from auditor.results.evidence import Evidence, Provenance
from auditor.rules.undeclared_feature import named_at_once

MAX_FINDINGS = 20
# Leaves room for the overview within 500 kB.
_ROOM_FOR_SECTIONS = 330_000
_MAX_IN_OVERVIEW = 300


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
    environment.globals.update(change_sentences=change_sentences)
    environment.filters["number"] = lambda value, decimals=0: figure(value, decimals).replace("-", "−")
    environment.filters["percent"] = lambda share: f"{share:.0%}" if share >= 0.0995 or not share else f"{share:.1%}"
    environment.filters["tick"] = lambda value: f"{value:z,.6g}".replace("-", "−")
    return environment


def as_html(audit: Audit, evidence: Callable[[int], Evidence], provenance: Callable[[], Provenance]) -> str:
    """`evidence` is asked only for the models that get a full section. Those that failed come first."""
    sections: dict[int, str] = {}
    room = _ROOM_FOR_SECTIONS
    for index in sorted(range(len(audit.models)), key=lambda index: audit.models[index].passed):
        section = _section(audit, index, audit.models[index], evidence(index))
        room -= len(section.encode())
        if room < 0 and sections:
            break
        sections[index] = section
    if not audit.models:
        sections[0] = _section(audit, 0, _without_model(audit.dag), Evidence())
    summaries = [Summary(model, audit.dag_of(model)) for model in audit.models[:_MAX_IN_OVERVIEW]]
    page = _templates().get_template("page.html")
    return page.render(
        audit=audit, summaries=summaries, sections=dict(sorted(sections.items())), provenance=provenance()
    )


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
    )


def _section(audit: Audit, index: int, model: ModelResult, evidence: Evidence) -> str:
    model = replace(model, findings=tuple(named_at_once(model.findings)))
    findings = list(model.findings[:MAX_FINDINGS])
    section = (
        _templates()
        .get_template("model.html")
        .render(
            audit=audit,
            dag=audit.dag_of(model),
            model=model,
            id=f"m{index}",
            findings=findings,
            summary=Summary(model, audit.dag_of(model)),
            drawing=draw(audit.dag_of(model), model, findings),
            evidence=evidence,
        )
    )
    return re.sub(r"\n\s+", "\n", section)


def framed(page: str) -> str:
    """For a notebook, where the report's styles must stay its own."""
    style = "width:100%;height:720px;border:0"
    return f'<iframe sandbox title="Audit report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
