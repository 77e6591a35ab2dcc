from auditor.judge.designs.study_design import StudyDesign


class Adjustment(StudyDesign):
    """One model of the outcome, on the exposure and some features."""

    name = "adjustment"


DESIGN = Adjustment
