"""Named graphs, and the findings and advice that each must give."""

import pytest

import auditor


def audit(edges, features=None, **options):
    options = {"exposure": "x", "outcome": "y", "fit": False} | options
    return auditor.audit(features, dag=f"dag {{ {edges} }}", **options)


def found(edges, features, **options):
    (model,) = audit(edges, features, **options).models
    return model.verdict, [(f.code, " ".join(f.path)) for f in model.findings if f.severity == "error"]


M_BIAS = "x <- a -> m <- b -> y  x -> y"
CASES = {
    "confounder left out": ("x <- c -> y x -> y", [], "invalid", [("open-backdoor", "x c y")]),
    "its child closes the path too": ("x <- c -> w -> y x -> y", ["w"], "valid", []),
    "mediator": ("x -> m -> y", ["m"], "invalid", [("mediator", "x m y")]),
    "child of a mediator": ("x -> m -> y m -> d", ["d"], "invalid", [("mediator", "x m d")]),
    "child of the outcome": ("x -> y -> d", ["d"], "invalid", [("collider", "x y d")]),
    "common effect": ("x -> y -> d x -> d", ["d"], "invalid", [("collider", "x d y")]),
    "harmless child of the exposure": ("x -> y x -> d", ["d"], "valid", []),
    "M-bias": (M_BIAS, ["m"], "invalid", [("collider", "x a m b y")]),
    "M-bias, closed again": (M_BIAS, ["m", "a"], "valid", []),
    "latent control": ("u [latent] x <- u -> w -> y x -> y", ["u", "w"], "invalid", [("latent-feature", "")]),
    "bow": ("x <-> y x -> y", [], "unidentified", [("unmeasured-confounding", "x y")]),
    "reversed": ("y -> x", [], "unidentified", [("reverse-causation", "x y")]),
    "amplifier": (
        "z -> x -> y x <-> y",
        ["z"],
        "unidentified",
        [("unmeasured-confounding", "x y"), ("instrument", "x z")],
    ),
    "selection on the outcome": ("s [selected] x -> y -> s", [], "unidentified", [("selection", "x y s")]),
}


@pytest.mark.parametrize(("edges", "features", "verdict", "errors"), CASES.values(), ids=CASES)
def test_verdict_and_witness(edges, features, verdict, errors):
    assert found(edges, features) == (verdict, errors)


def test_direct_effect_needs_the_mediator():
    assert found("x -> m -> y x -> y", [], effect="direct") == ("invalid", [("open-indirect-path", "x m y")])
    assert found("x -> m -> y x -> y", ["m"], effect="direct") == ("valid", [])


def test_treatment_confounder_feedback_has_no_valid_set():
    assert found("x -> l -> x2 -> y l -> y", [], exposure=["x", "x2"]) == (
        "unidentified",
        [("unmeasured-confounding", "x2 l y")],
    )


def test_an_instrument_only_warns_when_every_path_is_closed():
    (model,) = audit("z -> x -> y", ["z"]).models
    assert model.passed and [(f.code, f.severity) for f in model.findings] == [("instrument", "warning")]


def test_a_missing_causal_path_warns():
    assert [f.code for f in audit("x <- c -> y", ["c"]).models[0].findings] == ["no-causal-path"]


def test_selection_that_only_needs_reweighting():
    edges = "s [selected] x -> y <- v -> s"
    (model,) = audit(edges, ["v"]).models
    assert not model.passed and "ipsw" in model.findings[0].message
    assert [(route.method, route.variables) for route in model.routes] == [("ipsw", ("v",))]
    assert audit(edges, ["v"], population="sample").passed


def test_roles():
    roles = audit("u [latent] z -> x <- c -> y x -> m -> y x -> k <- y p -> y x <- u -> y u -> q").dag.roles
    first = {node: roles[node][0] for node in "zcmkpq"}
    assert first == dict(
        zip("zcmkpq", ["instrument", "confounder", "mediator", "collider", "precision", "proxy"], strict=True)
    )


def test_the_best_available_set_keeps_proxies_and_drops_what_harms():
    edges = "u [latent] a [latent] b [latent] x <- u -> y u -> q z -> x -> m -> y p -> y x <- c -> y"
    dag = audit(f"{edges} x <- a -> k <- b -> y u -> k").dag
    assert (dag.recommended, dag.to_measure) == (("c", "p", "q"), ("u",))
    assert "proxy of u" in dag.reasons["q"] and "amplifies" in dag.leave_out["z"]
    assert list(dag.never_adjust) == ["m"]


ROUTES = {
    "instrument": ("z -> x -> y x <-> y", ("iv", ("z",), ())),
    "conditional instrument": ("z -> x -> y x <-> y z <- w -> y", ("iv", ("z",), ("w",))),
    "front door": ("x -> m -> y x <-> y", ("frontdoor", ("m",), ())),
    "proximal": ("u [latent] u -> {x y z w} z -> x -> y <- w", ("proximal", ("z", "w"), ())),
    "Heckman": ("s [selected] x -> y x -> s <-> y r -> s", ("heckman", ("r",), ())),
    "one proxy is not enough": ("u [latent] u -> {x y w} x -> y", ("design", (), ())),
}


@pytest.mark.parametrize(("edges", "route"), ROUTES.values(), ids=ROUTES)
def test_other_ways_in(edges, route):
    assert [(each.method, each.variables, each.controls) for each in audit(edges).dag.routes] == [route]


def test_optimal_sets_with_hidden_variables():
    assert audit("x -> y y <-> c <- p").dag.optimal_set == ("c", "p")
    # Henckel, Perković and Maathuis (2022): whether {} or {a, b} is better depends on the coefficients.
    assert audit("x -> y a -> x a -> b b <-> y").dag.optimal_set is None


def test_minimal_sets_are_capped_and_say_so():
    dag = audit("x -> y " + " ".join(f"x <- a{i} -> b{i} -> y" for i in range(40))).dag
    assert len(set(dag.minimal_sets)) == 200 and not dag.minimal_sets_complete


def test_a_repair_that_stops_early_is_valid_and_says_so(monkeypatch):
    from auditor.graph import repair_program

    monkeypatch.setattr(repair_program, "solve", lambda *_: (None, False))
    edges = "x -> y " + " ".join(f"x <- a{i} -> m{i} <- b{i} -> y" for i in range(3))
    result = audit(edges, ["m0", "m1", "m2"])
    repair = result.models[0].repair
    assert not repair.smallest and "a smaller repair may exist" in str(result)
    assert audit(edges, sorted({"m0", "m1", "m2", *repair.add} - {*repair.remove})).passed


def test_assumptions_lead_with_hidden_confounding_and_read_as_sentences():
    changes = audit("x <- c -> y x -> y z -> x", ["c"]).assumptions().changes
    assert changes[0].message == "Nothing outside the diagram affects both x and y."
    assert "z has no direct effect on y." in [change.message for change in changes]


def test_a_long_chain_does_not_recurse():
    chain = " -> ".join(f"n{index}" for index in range(5000))
    assert found(f"x -> {chain} -> y", ["n2500"])[0] == "invalid"
