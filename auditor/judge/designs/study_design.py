"""What every design does unless it says otherwise: hold one set of features to the criterion."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes, Question
from auditor.graph.diagnosis import Diagnosis, diagnose
from auditor.judge.binding import Binding, joined
from auditor.judge.column_mapping import ColumnResolver
from auditor.judge.graph_analysis import GraphAnalysis
from auditor.judge.missing_marks import unmarked_panel
from auditor.names import listed
from auditor.records import record
from auditor.results import Finding, Route
from auditor.rules import feedback
from auditor.rules.context import Proposal, RuleContext


@record
class StudyDesign:
    """One model, seen as a study of some design. A design may change what is conditioned on, and what is assumed.

    Its checks on the data and its picture are in the file of the same name in `fitting/designs/`.
    """

    name: ClassVar[str]
    """The file's name, with hyphens."""
    needs_overlap: ClassVar[bool] = True
    """False where the exposure may be a function of the features by design."""

    binding: Binding
    resolver: ColumnResolver
    without_effects: Nodes = frozenset()
    """The DAG's keys that are features, but have no effect for each level. They hold nothing else fixed."""
    small_feedback: Nodes = frozenset()
    """The lags whose bias under unit effects is taken to be small, since each unit has many periods."""

    @property
    def applies(self) -> bool:
        """Whether the model has this design, if it has none that comes earlier."""
        return True

    @cached_property
    def proposal(self) -> Proposal:
        """All that the estimate conditions on, in any of its parts."""
        binding = self.binding
        return joined(binding.proposal, binding.propensity) if binding.propensity else binding.proposal

    def criterion(self, question: Question) -> Criterion:
        """The question's criterion, over the DAG with the model's derived columns and filters in it."""
        proposal = self.proposal
        children = {**proposal.derived, **{text: each.parents for text, each in proposal.filters.items()}}
        children |= {label: children[label] | exposures for label, exposures in proposal.from_exposure.items()}
        criterion = Criterion.of(replace(question, dag=question.dag.with_children(children)))
        keys = criterion.keys and criterion.keys.without(self.without_effects)
        return replace(criterion, reweighted=self.binding.reweighted, keys=keys)

    def criterion_from(self, analysis: GraphAnalysis) -> Criterion:
        """The same. Where the model adds nothing to the DAG, it is the one whose answers are known already."""
        adds = self.proposal.derived or self.proposal.filters or self.binding.reweighted or self.without_effects
        return self.criterion(analysis.question) if adds else analysis.criterion

    def is_valid(self, criterion: Criterion) -> bool:
        """Whether the model uses only measured nodes, and meets the design's condition."""
        proposal = self.proposal
        used = proposal.features.union(proposal.instruments, *(each.parents for each in proposal.filters.values()))
        return used.isdisjoint(criterion.unmeasured) and self.holds(criterion)

    def passes(self, question: Question) -> bool:
        """Whether the model is valid for a question, which may have another DAG."""
        return self.is_valid(self.criterion(question))

    def holds(self, criterion: Criterion) -> bool:
        """The design's condition, which has to come down to d-separation."""
        return criterion.holds(self.proposal.conditioned)

    def diagnose(self, criterion: Criterion, features: Nodes, absent: Nodes) -> Diagnosis:
        """The faults of the measured `features`, and the edits that mend them. The table lacks the `absent` nodes."""
        proposal = self.proposal
        reluctance = dict.fromkeys(proposal.partial, 0) | dict.fromkeys([*absent, *proposal.filters], 2)
        return diagnose(criterion, features, reluctance)

    def can_be_mended(self, criterion: Criterion, analysis: GraphAnalysis) -> bool:
        """Whether a model that fails is `invalid`, and not `unidentified`."""
        return criterion.identifiable

    def findings(self, case: RuleContext) -> Iterable[Finding]:
        """Those that the rules cannot tell from the criterion."""
        if self.small_feedback:
            yield feedback.small_finding(case, self.small_feedback)
        yield from unmarked_panel(self.binding, self.resolver, case)

    def assumptions(self, case: RuleContext) -> Iterable[str]:
        """Sentences that a pass rests on, besides the DAG."""
        if self.small_feedback:
            yield f"The bias that {listed(sorted(self.small_feedback))} brings beside unit effects is small."

    def routes(self, analysis: GraphAnalysis) -> tuple[Route, ...]:
        """Other ways to an effect that is unidentified."""
        return analysis.routes
