from dataclasses import replace

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.diagnosis import Diagnosis, diagnose_instruments
from auditor.judge.designs.study_design import StudyDesign
from auditor.judge.graph_analysis import GraphAnalysis


class Instrumental(StudyDesign):
    """The controls have to cut the instruments off from the outcome, and need not do so for the exposure."""

    name = "instrumental"

    @property
    def applies(self) -> bool:
        return bool(self.proposal.instruments)

    def holds(self, criterion: Criterion) -> bool:
        features = self.proposal.conditioned
        is_harmed_by_keys = criterion.feedback(features) or criterion.held(features) & criterion.exposures
        return not is_harmed_by_keys and not self.diagnose(criterion, features, frozenset()).faults

    def diagnose(self, criterion: Criterion, features: Nodes, absent: Nodes) -> Diagnosis:
        if criterion.keys:
            determined = criterion.held(features) - features - criterion.exposures
            criterion = replace(criterion, keys=None, given=determined)
        return diagnose_instruments(criterion, self.proposal.instruments, features)

    def can_be_mended(self, criterion: Criterion, analysis: GraphAnalysis) -> bool:
        return criterion.identifiable or any(route.method == "iv" for route in analysis.routes)


DESIGN = Instrumental
