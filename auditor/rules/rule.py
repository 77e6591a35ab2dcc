"""The record that each file of this package defines as `RULE`."""

from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY
from typing import Literal, NamedTuple

from auditor.graph.dag import is_hidden_cause
from auditor.graph.walk import Path
from auditor.model.places import Place
from auditor.records import record
from auditor.results import Finding
from auditor.rules.context import RuleContext

Stage = Literal["read", "graph", "form", "fit", "design", "audit"]


class Labels(NamedTuple):
    """What a summary sentence is about, quoted and under the DAG's labels."""

    variables: str
    """Those of all the rule's findings in one model, as a list in words."""
    exposure: str
    outcome: str
    is_plural: bool
    are_latent: bool
    mediators: str = ""
    """Those of the variables that lie on a causal path."""

    @property
    def it(self) -> str:
        """The pronoun for the variables."""
        return "them" if self.is_plural else "it"

    @property
    def is_(self) -> str:
        """The verb for the variables."""
        return "are" if self.is_plural else "is"

    @property
    def both(self) -> str:
        """The exposure and the outcome."""
        return f"{self.exposure} and {self.outcome}"


@record
class Rule:
    """One kind of finding, with its test and all its wording."""

    _: KW_ONLY
    code: str
    """The file's name, with hyphens."""
    severity: Literal["error", "warning", "note"]
    """The worst that its findings have."""
    stage: Stage
    """When it is raised: for a model that cannot be judged, from the graph, the form, the fits or a design's
    checks, or of the audit."""
    documentation: str
    """Markdown, for `--explain`, SARIF and docs/findings.md."""
    check: Callable[[RuleContext], Iterable[Finding]] | None = None
    """Called for every model at the stages `graph` and `fit`. The others' findings are made where they arise."""
    summary: Callable[[Labels], str] | None = None
    """A sentence for the report's first screen: why the model fails or, for a warning, a caution."""

    def __post_init__(self) -> None:
        if self.severity == "error" and self.summary is None:
            raise TypeError(f"{self.code} is an error, so it needs a summary for the report")
        if self.severity == "error" and self.stage == "fit":
            raise TypeError(f"{self.code} cannot be an error: no statistic overrides the graph")
        if (self.check is not None) != (self.stage in ("graph", "fit")):
            raise TypeError(f"{self.code}: a rule has a check if, and only if, its stage is graph or fit")

    def finding(
        self,
        context: RuleContext,
        variables: Iterable[str],
        message: str,
        fix: str,
        path: Path | None = None,
        *,
        in_repair: bool = False,
    ) -> Finding:
        """A finding at the filter on its path, or else where the model names a variable, or else at the fit.

        `in_repair` says that the model's own summary of what to add, remove and measure covers the fix.
        """
        names = tuple(sorted(node for node in variables if not is_hidden_cause(node)))
        nodes, links = as_drawn(path) if path else ((), ())
        if nodes[:2] in context.criterion.supposed:
            nodes, links = nodes[1:], links[1:]
        proposal = context.proposal
        places = [proposal.filters[node].place for node in nodes if node in proposal.filters]
        places += [proposal.places[node] for node in names if node in proposal.places]
        file, line = places[0] if places else proposal.place
        conditioned = proposal.features | context.criterion.held(proposal.conditioned)
        return Finding(
            code=self.code,
            severity=self.severity,
            variables=names,
            message=message,
            fix=fix,
            path=nodes,
            links=links,
            held=tuple(node for node in nodes if node in conditioned),
            file=file,
            line=line,
            in_repair=in_repair,
        )

    def finding_at(self, place: Place, variables: Iterable[str], message: str, fix: str) -> Finding:
        """A finding at a given place, with no path."""
        return Finding(self.code, self.severity, tuple(variables), message, fix, file=place.file, line=place.line)


def as_drawn(path: Path) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The path's nodes and arrows, with each hidden common cause drawn as the user's bidirected edge."""
    nodes, links = [path.nodes[0]], []
    for previous, node, forward in zip(path.nodes, path.nodes[1:], path.forward, strict=False):
        if not is_hidden_cause(node):
            arrow = "->" if forward else "<-"
            nodes.append(node)
            links.append("<->" if is_hidden_cause(previous) else arrow)
    return tuple(nodes), tuple(links)
