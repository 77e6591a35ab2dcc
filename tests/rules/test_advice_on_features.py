"""The warning of a weak confounder and the note on precision: where they are due, and where they are not."""

import pandas as pd
import pytest
from support.oracles import LinearWorld, random_problem, subsets
from support.paths import EXAMPLES

import auditor


@pytest.mark.parametrize(("terms", "is_due"), [("U1 + U3", True), ("U1 + U2 + U3", False)])
def test_a_weak_confounder_is_named_only_while_the_model_lacks_it(terms, is_due):
    folder = EXAMPLES / "weak-confounder"
    result = auditor.audit(f"Y ~ X + {terms}", dag=folder / "dag.dot", data=pd.read_csv(folder / "data.csv"))
    named = [each.variables for each in result.models[0].findings if each.code == "weak-confounder"]
    assert named == [("U2",)] * is_due


def test_dropping_what_the_note_names_keeps_the_model_valid_and_narrows_its_interval():
    side_effects = 0
    for seed in range(120):
        problem = random_problem(seed, size=6)
        world, later = LinearWorld(problem, seed), problem.below(problem.exposures[0])
        for features in subsets(problem.measured):
            if not (features & later and problem.is_valid(features)):
                continue
            for finding in auditor.audit(sorted(features), dag=problem.dot, fit=False).models[0].findings:
                if finding.code == "precision" and finding.fix.startswith("remove"):
                    rest = features.difference(finding.variables)
                    assert problem.is_valid(rest) and world.variance(rest) < world.variance(features) - 1e-9
                    side_effects += bool(later.intersection(finding.variables))
    assert side_effects >= 10
