"""Natural effects, against the mediation formula worked out on statsmodels' own predictions."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, ndtri
from support.trial import HEADER

import auditor
from auditor import methods

DAG = "digraph { x [role=exposure] y [role=outcome] a -> {x m y} x -> m -> y x -> y }"
PARTS = ("direct", "indirect", "total")


def study(*, dose=False, flag=False, event=False, rows=500):
    random = np.random.default_rng(1)
    a = random.normal(size=rows)
    x = 0.5 * a + random.logistic(size=rows)
    x = x if dose else (x > 0) * 1
    m = 0.8 * x + 0.5 * a + random.normal(size=rows)
    m = (m > 0.4) * 1 if flag else m
    level = 0.5 * x + 0.6 * m + 0.3 * x * m + 0.5 * a
    y = (random.random(rows) < expit(level - 0.5)) * 1 if event else level + random.normal(size=rows)
    return pd.DataFrame({"a": a, "x": x, "m": m, "y": y})


def by_hand(df, outcome_formula, mediator_formula="m ~ x + a"):
    outcome = (smf.logit if df.y.nunique() == 2 else smf.ols)(outcome_formula, df).fit(disp=0)
    mediator = (smf.logit if df.m.nunique() == 2 else smf.ols)(mediator_formula, df).fit(disp=0)
    low = 0 if df.x.nunique() == 2 else df.x.mean()

    def mean(a, b):
        expected, rows = mediator.predict(df.assign(x=low + b)), df.assign(x=low + a)
        if df.m.nunique() == 2:
            return np.mean(
                expected * outcome.predict(rows.assign(m=1)) + (1 - expected) * outcome.predict(rows.assign(m=0))
            )
        errors = ndtri((np.arange(200) + 0.5) / 200)
        errors *= mediator.resid.std(ddof=0) / errors.std()
        many = rows.loc[rows.index.repeat(len(errors))].assign(m=np.add.outer(expected.to_numpy(), errors).ravel())
        return outcome.predict(many.reset_index()).mean()

    neither, direct, both = mean(0, 0), mean(1, 0), mean(1, 1)
    return direct - neither, both - direct, both - neither


def split(df, formula, **options):
    return auditor.audit(formula, dag=DAG, data=df, mediator="m", **options).models[0].methods["mediation"]


def figures(result, key="estimate"):
    return [result.details[name][key] for name in PARTS]


@pytest.mark.parametrize(
    ("kinds", "formula"),
    [
        ("", "y ~ x * m + a"),
        ("", "y ~ x + m + I(m**2) + I(x * m) + m:a + a"),
        ("dose", "y ~ x * m + a"),
        ("flag", "y ~ x * C(m) + a"),
        ("event", "y ~ x * m + a"),
        ("flag event", "y ~ x * m + a"),
        ("dose flag event", "y ~ x + m + a"),
    ],
)
def test_the_estimates(kinds, formula):
    df = study(**dict.fromkeys(kinds.split(), True))
    result = split(df, formula)
    assert result.justified and result.estimate == result.details["indirect"]["estimate"]
    assert figures(result) == pytest.approx(by_hand(df, formula), abs=2e-4)


def test_words_give_what_their_numbers_do():
    df = study(flag=True)
    worded = df.assign(m=df.m.map({0: "high", 1: "low"}), x=df.x.map({0: "control", 1: "treated"}))
    assert figures(split(worded, "y ~ x * m + a")) == pytest.approx(figures(split(df, "y ~ x * m + a")))


def test_the_mediator_has_the_terms_of_the_script_s_own_fit(tmp_path):
    df, formulas = study(), ("y ~ x * m + a", "m ~ x * a + I(a**2)")
    df.to_csv(tmp_path / "data.csv", index=False)
    code = f"""
from statsmodels.stats.mediation import Mediation
df = pd.read_csv("data.csv")
found = Mediation(smf.ols("{formulas[0]}", df), smf.ols("{formulas[1]}", df), "x", "m").fit(n_rep=10)
print(found.summary())
"""
    (tmp_path / "model.py").write_text(HEADER + code)
    result = auditor.audit(tmp_path / "model.py", dag=DAG, mediator="m")
    assert result.passed and [each.purpose for each in result.models] == ["outcome", "mediator"]
    assert figures(result.models[0].methods["mediation"]) == pytest.approx(by_hand(df, *formulas))
    result.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("other than through “m”?") and "is through “m”, and" in page


@pytest.mark.parametrize("kinds", ["", "flag event"])
def test_the_bootstrap_agrees_with_the_influence_function(kinds):
    df = study(**dict.fromkeys(kinds.split(), True))
    plain, resampled = (split(df, "y ~ x * m + a", bootstrap=count) for count in (None, 150))
    assert figures(resampled, "se") == pytest.approx(figures(plain, "se"), rel=0.2)
    assert resampled.ci != plain.ci and figures(resampled) == figures(plain)


def test_a_block_adds_up_to_the_total_effect():
    df = study().assign(k=lambda df: df.m + df.x + np.random.default_rng(3).normal(size=len(df)))
    result = methods.mediation(df, "y", "x", ["a"], mediators=["k", "m"])
    direct, total = (smf.ols(each, df).fit().params["x"] for each in ("y ~ x + m + k + a", "y ~ x + a"))
    assert figures(result) == pytest.approx([direct, total - direct, total])
    assert result.details["proportion"] == pytest.approx(1 - direct / total)


def test_parts_of_opposite_signs_have_no_proportion():
    assert split(study().assign(y=lambda df: df.y - 4 * df.x), "y ~ x + m + a").details["proportion"] is None


def test_a_hidden_cause_of_exposure_and_mediator_leaves_only_the_controlled_effect():
    result = auditor.audit("y ~ x + m + a", dag=DAG[:-1] + "x -> m [dir=both] }", data=study(), mediator="m")
    assert result.passed and result.models[0].methods["mediation"].justified is False
