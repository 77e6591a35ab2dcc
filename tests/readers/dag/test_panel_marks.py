import pytest

import auditor
from auditor.readers.dag import read_dag

MARKS = {
    "firm": {"role": "unit"},
    "year": {"role": "time"},
    "brand": {"constant_within": "firm"},
    "before": {"lag_of": "y"},
    "x": {"event_time": "since"},
}
SPELLINGS = [
    """digraph { firm [role=unit, unit="kg"] year [role=time] brand [constant_within=firm] before [lag_of=y]
    x [event_time="since"] x -> y }""",
    """dag { firm [role=unit] year [role=time] brand [constant_within=firm] before [lag_of=y]
    x [exposure, event_time="since"] x -> y }""",
    """graph [ directed 1 node [ id 0 label "firm" role "unit" ] node [ id 1 label "year" role "time" ]
    node [ id 2 label "brand" constant_within "firm" ] node [ id 3 label "before" lag_of "y" ]
    node [ id 4 label "x" event_time "since" ] node [ id 5 label "y" ] edge [ source 4 target 5 ] ]""",
    """flowchart LR
    firm:::unit
    year:::time
    brand@{ label: "Brand", constant_within: firm }
    before@{ lag_of: "y" }
    x@{ event_time: since } --> y
    """,
]


def marks_of(source):
    dag = read_dag(source).dag
    return {node: marks for node in dag.variables if (marks := dag.panel_marks(node))}


@pytest.mark.parametrize("text", SPELLINGS)
def test_every_format_holds_the_marks(text):
    assert marks_of(text) == MARKS


def test_the_marks_survive_networkx():
    assert marks_of(auditor.audit(dag=SPELLINGS[0], exposure="x", outcome="y").to_networkx()) == MARKS


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        ("u [constant_within=frim]", "'frim', which is not in the DAG. Did you mean 'firm'"),
        ("u [lag_of=u]", "that node itself"),
        ("u [constant_witin=firm]", "Did you mean 'constant_within'"),
        ("u [role=unit]", "both have role=unit"),
        ('u [role="time,latent"]', "cannot be latent"),
        ("u [constant_within=h] h [role=latent]", "cannot be latent"),
        ("u [lag_of=y] y -> u", "cannot cause it"),
        ("u [lag_of=v] v [lag_of=u]", "lag of its own lag"),
        ("x [event_time=firm]", "no node of its own"),
    ],
)
def test_a_mark_that_makes_no_sense_is_refused_with_its_line(mark, message):
    with pytest.raises(auditor.AuditError, match=message) as caught:
        read_dag(f"digraph {{\n firm [role=unit] x -> y\n {mark}\n}}")
    assert caught.value.line == 3
