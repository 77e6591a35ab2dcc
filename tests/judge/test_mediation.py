"""Each fit of a mediation analysis is judged for its own purpose."""

import itertools
import json
from random import Random

import networkx as nx
import pytest
from support.trial import HEADER, errors_of

import auditor

BASE = "x [role=exposure] y [role=outcome] x -> m -> y  x -> y "
CONFOUNDED = "a -> {x y}  c -> {m y}  d -> {x m}"


def dag(extra):
    return f"digraph {{ {BASE} {extra} }}"


def script(folder, *formulas):
    path = folder / "model.py"
    fits = "".join(f'smf.ols("{each}", df).fit()\n' for each in formulas)
    path.write_text(f'{HEADER}df = pd.read_csv("data.csv")\n{fits}')
    return path


@pytest.mark.parametrize(
    ("extra", "features", "verdict", "errors", "fix"),
    [
        (CONFOUNDED, "m a c", "valid", [], ""),
        (CONFOUNDED, "m a", "invalid", ["open-backdoor"], "+c"),
        (CONFOUNDED, "a c", "invalid", ["open-indirect-path"], "+m"),
        ("u [role=latent] u -> {m y}", "m", "unidentified", ["unmeasured-confounding"], ""),
        ("x -> p -> y", "m", "valid", [], ""),
        ("x -> p -> y", "m p", "invalid", ["mediator"], "-p"),
        ("m -> k -> y", "k", "invalid", ["mediator", "open-indirect-path"], "+m -k"),
        ("m -> k  y -> k", "m k", "invalid", ["collider"], "-k"),
        ("x -> l -> {m y}", "m", "unidentified", ["recanting-witness"], ""),
        ("x -> l -> {m y}", "m l", "unidentified", ["recanting-witness"], ""),
        ("l [role=latent] x -> l -> {m y}", "m", "unidentified", ["recanting-witness"], ""),
    ],
)
def test_the_outcome_fit(extra, features, verdict, errors, fix):
    (model,) = auditor.audit(features.split(), dag=dag(extra), mediator="m").models
    edits = [*(f"+{node}" for node in model.fix.add), *(f"-{node}" for node in model.fix.remove)]
    assert (model.purpose, model.verdict, errors_of(model), " ".join(edits)) == ("outcome", verdict, errors, fix)
    assert "m" in model.recommended


def test_a_witness_is_mended_by_the_block_that_its_finding_names():
    graph = dag("x -> l -> {m y}")
    assert "--mediator l,m" in auditor.audit(["m"], dag=graph, mediator="m").models[0].findings[0].fix
    assert auditor.audit(["l", "m"], dag=graph, mediator="l,m").passed


def test_a_mediator_in_bins_does_not_pass():
    assert not auditor.audit("y ~ x + I(m > 0)", dag=dag(""), mediator="m").passed


def test_a_verdict_is_that_of_the_joint_criterion_by_networkx():
    chance = Random(0)
    for _ in range(40):
        order = ["a", "x", "b", "m", "c", "y", "d"]
        graph = nx.DiGraph([("x", "m"), ("m", "y")])
        graph.add_nodes_from(order)
        graph.add_edges_from(pair for pair in itertools.combinations(order, 2) if chance.random() < 0.3)
        cut = graph.copy()
        cut.remove_edges_from(list(graph.in_edges(["x", "m"])))
        causal = (nx.descendants(cut, "x") | nx.descendants(cut, "m")) & (nx.ancestors(cut, "y") | {"y"})
        forbidden = causal.union(*(nx.descendants(graph, node) for node in causal))
        backdoor = nx.restricted_view(graph, [], itertools.product("xm", causal))
        subsets = [set(each) for size in range(5) for each in itertools.combinations("abcd", size)]
        valid = [
            each for each in subsets if not each & forbidden and nx.is_d_separator(backdoor, {"x", "m"}, "y", each)
        ]
        chosen = chance.choice(subsets)
        (model,) = auditor.audit([*chosen, "m"], dag=graph, exposure="x", outcome="y", mediator="m", fit=False).models
        assert model.verdict == ("valid" if chosen in valid else "invalid" if valid else "unidentified"), graph.edges
        assert bool(errors_of(model)) == (chosen not in valid)
        assert not valid or set(model.recommended) - {"m"} in valid


@pytest.mark.parametrize("options", [{}, {"outcome": "y"}])
def test_each_fit_has_its_purpose(tmp_path, options):
    path = script(tmp_path, "y ~ x + a + d", "m ~ x", "y ~ x + m + a + c")
    result = auditor.audit(path, dag=dag(CONFOUNDED), mediator="m", **options)
    found = [(each.purpose, each.verdict, each.fix.add) for each in result.models]
    assert found == [("total", "valid", ()), ("mediator", "invalid", ("d",)), ("outcome", "valid", ())]
    assert result.models[2].recommended == ("a", "c", "d", "m")
    assert "No trial can test" in " ".join(result.models[2].assumptions)


def test_without_the_flag_the_finding_names_it(tmp_path):
    def message(*formulas):
        model = auditor.audit(script(tmp_path, *formulas), dag=dag("")).models[-1]
        assert model.purpose is None
        return model.findings[0].message

    assert "--mediator m" in message("m ~ x", "y ~ x + m")
    assert "--mediator" not in message("y ~ x + m")


@pytest.mark.parametrize(("name", "words"), [("a", "no causal path"), ("y", "no causal path"), ("q", "not in the DAG")])
def test_a_mediator_has_to_mediate(name, words):
    with pytest.raises(auditor.AuditError, match=words):
        auditor.audit(["m"], dag=dag(CONFOUNDED), mediator=name)


def test_the_fix_keeps_the_mediator_and_the_configuration_can_name_it(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    path = script(tmp_path, "m ~ x", "y ~ x + m + p")
    (tmp_path / "dag.dot").write_text(dag("c -> {m y}  x -> p -> y"))
    (tmp_path / "pyproject.toml").write_text('[tool.auditor]\ndag = "dag.dot"\nmediator = "m"\n')
    assert command("model.py", "--fix", "--no-report").status == 0
    assert '"m ~ x"' in path.read_text() and '"y ~ x + m + c"' in path.read_text()
    assert json.loads(command("model.py", "--format=json", "--no-report").out)["dag"]["mediators"] == ["m"]


def test_the_implied_truth_has_the_paths_around_the_mediator():
    graph = """digraph { x [role=exposure] y [role=outcome]
        x -> m [coef=2] m -> y [coef=3] x -> y [coef=1] x -> p [coef=0.5] p -> y [coef=4] }"""
    implied = auditor.audit(["m", "p"], dag=graph, mediator="m").models[0].implied_bias
    assert (implied.true_effect, implied.proposed, implied.recommended) == pytest.approx((3, 1, 3))
