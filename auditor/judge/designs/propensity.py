from dataclasses import replace

from auditor.graph.criterion import Criterion
from auditor.graph.dag import Nodes
from auditor.graph.diagnosis import Diagnosis, open_paths
from auditor.graph.repair import Edits
from auditor.judge.designs.study_design import StudyDesign


class Propensity(StudyDesign):
    """Scores from a model of the exposure. Beside a model of the outcome, one of the two has to be valid alone."""

    name = "propensity"

    @property
    def applies(self) -> bool:
        binding = self.binding
        response = binding.fit.response and self.resolver.of_factor(binding.fit.response).node
        return binding.propensity is not None or response in binding.exposures

    def holds(self, criterion: Criterion) -> bool:
        binding, rows = self.binding, self.proposal.pinned.union(self.proposal.filters)
        if not super().holds(criterion):
            return False
        halves = (binding.proposal, binding.propensity) if binding.propensity else ()
        return not halves or any(criterion.holds(half.conditioned | rows) for half in halves)

    def diagnose(self, criterion: Criterion, features: Nodes, absent: Nodes) -> Diagnosis:
        """Two halves of a valid set, one in each model, adjust for nothing."""
        diagnosis = super().diagnose(criterion, features, absent)
        propensity, outcome_model = self.binding.propensity, self.binding.proposal
        if propensity is None:
            return diagnosis
        edits, relaxed = diagnosis.edits, diagnosis.relaxation.criterion
        repaired = (features | edits.add) - edits.remove
        only_propensity = propensity.features.union(propensity.derived) - outcome_model.conditioned
        only_outcome = outcome_model.features.union(outcome_model.derived) - propensity.conditioned
        if relaxed.holds(repaired - only_propensity) or relaxed.holds(repaired - only_outcome):
            return diagnosis
        needed = repaired
        for node in sorted(only_propensity & repaired):
            if relaxed.holds(needed - {node}):
                needed -= {node}
        moved = needed & only_propensity
        faults = open_paths(criterion, diagnosis.relaxation, needed - moved, Edits(moved, frozenset()))
        return replace(diagnosis, edits=edits._replace(add=edits.add | moved), faults=(*diagnosis.faults, *faults))


DESIGN = Propensity
