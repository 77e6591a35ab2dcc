"""However a script recodes its outcome and its exposure, the headline has the truth's direction, size and unit."""

import itertools
import math
import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support.shop import Shop, chance_of_churn, typical_spend

from auditor.render.summary import Summary

# The script's code for a column, with what the headline must then be about.
OUTCOMES = {
    "churn": ("churned", "df.churned", "the chance of “churned”", "percentage points"),
    "stayed": ("churned", "1 - df.churned", "the chance of “churned”", "percentage points"),
    "percent": ("churned", "100 * (df.churned == 0)", "the chance of “churned”", "percentage points"),
    "spend": ("spend", "df.spend", "“spend”", "dollars"),
    "cents": ("spend", "df.spend * 100", "“spend”", "dollars"),
    "left": ("spend", "500 - df.spend", "“spend”", "dollars"),
    "score": ("spend", "(df.spend - df.spend.mean()) / df.spend.std()", "“spend”", "standard deviations"),
    "log": ("spend", "np.log(df.spend)", "the typical “spend”", "%"),
    "log10": ("spend", "-np.log10(df.spend)", "the typical “spend”", "%"),
    "big": ("spend", "(df.spend > 30).astype(int)", "the chance that “spend” is above 30", "percentage points"),
    "small": ("spend", "np.where(df.spend > 30, 0, 1)", "the chance that “spend” is 30 or less", "percentage points"),
}
# With the headline's cause, and the two values of the exposure that this compares.
COUPON, PRICE = (lambda x: (0, 1)), (lambda x: (x - 0.5, x + 0.5))
EXPOSURES = {
    "coupon": ("coupon", "df.coupon", "“coupon”", COUPON),
    "holdout": ("coupon", "1 - df.coupon", "“coupon”", COUPON),
    "signs": ("coupon", "1 - 2 * df.coupon", "“coupon”", COUPON),
    "price": ("price", "df.price", "Raising “price” by one unit", PRICE),
    "discount": ("price", "(20 - df.price) / 2", "Raising “price” by 2 units", lambda x: (x - 1, x + 1)),
    "logged": ("price", "np.log(df.price)", "Raising “price” by 10%", lambda x: (x / 1.1**0.5, x * 1.1**0.5)),
    "scaled": (
        "price",
        "(df.price.mean() - df.price) / df.price.std()",
        "Raising “price” by one standard deviation",
        lambda x: (x - x.std() / 2, x + x.std() / 2),
    ),
}
PLACES = {
    "new": 'df["y"] = {1}\ndf["x"] = {3}\nsmf.ols("y ~ x + age", df).fit()',
    "over": 'df["{0}"] = {1}\ndf["{2}"] = {3}\nsmf.ols("{0} ~ {2} + age", df).fit()',
    "arrays": 'sm.OLS({1}, sm.add_constant(pd.DataFrame({{"x": {3}, "age": df.age}}))).fit()',
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("shop"))


def summary_of(result):
    return Summary(result.models[0], result.dag)


def truth(table, node, settings, subject, unit):
    """From the simulation's own equations."""
    worlds = [table.assign(**{node: value}) for value in settings(table[node])]
    if "churned" in subject:
        return 100 * np.diff([chance_of_churn(each).mean() for each in worlds])[0]
    noise = table.spend / typical_spend(table)
    before, after = (typical_spend(each) * noise for each in worlds)
    if unit == "%":
        return 100 * math.expm1(np.log(after / before).mean())
    if "chance" in subject:
        return 100 * ((after > 30).mean() - (before > 30).mean()) * (1 if "above" in subject else -1)
    return (after - before).mean() / (table.spend.std() if unit == "standard deviations" else 1)


CASES = zip(itertools.product(OUTCOMES, EXPOSURES), itertools.cycle(PLACES), strict=False)


@pytest.mark.parametrize(("outcome", "exposure", "place"), [(*pair, place) for pair, place in CASES])
def test_the_headline_is_true_under_any_recoding(shop, outcome, exposure, place):
    (y, y_code, subject, unit), (x, x_code, cause, settings) = OUTCOMES[outcome], EXPOSURES[exposure]
    result = shop.audit(PLACES[place].format(y, y_code, x, x_code), x, y)
    true, cards = truth(shop.table, x, settings, subject, unit), list(summary_of(result).cards)
    assert cards[0].title == "The model says"
    for (statement,) in (card.statements for card in cards):
        verb = "raises" if true > 0 else "lowers"
        found = re.fullmatch(rf"{cause} {verb} {subject} by ([\d.]+) ?{unit}", statement.sentence)
        assert found, statement.sentence
        assert float(found[1]) == pytest.approx(abs(true), rel=0.2)
        assert statement.value[0] == ("+" if true > 0 else "−")
        assert statement.ends[0] < statement.number < statement.ends[1]


@pytest.mark.parametrize(
    ("formula", "sentence", "power"),
    [
        ("churned ~ coupon + age", "“coupon” multiplies the odds of “churned”", 1),
        ("I(1 - churned) ~ coupon + age", "“coupon” multiplies the odds of “churned”", -1),
        ("churned ~ I(1 - coupon) + age", "“coupon” multiplies the odds of “churned”", -1),
    ],
)
def test_a_logit_leads_with_its_odds_ratio(shop, formula, sentence, power):
    result = shop.audit(f'smf.logit("{formula}", df).fit()', outcome="churned")
    card = summary_of(result).cards.own
    assert card.statements[0].number == pytest.approx(result.models[0].fit.as_written.ratio ** power)
    assert card.statements[0].number < 0.5
    assert re.fullmatch(rf"{sentence} by 0\.\d+, at fixed covariates", card.statements[0].sentence)
    assert "For the whole group: “coupon” lowers the chance of “churned” by" in card.asides[0][-1]


def test_the_risk_ratio_of_the_opposite_event_is_not_inverted(shop):
    code = 'smf.glm("I(1 - churned) ~ coupon + age", df, family=sm.families.Poisson()).fit()'
    (statement,) = summary_of(shop.audit(code, outcome="churned")).cards.own.statements
    assert statement.sentence.startswith("“coupon” multiplies the chance of avoiding “churned” by 1.")


def test_a_function_with_no_plain_meaning_keeps_the_scripts_name(shop):
    (statement,) = summary_of(shop.audit('smf.ols("np.sqrt(spend) ~ coupon + age", df).fit()')).cards.own.statements
    assert re.fullmatch(r"“coupon” raises “np.sqrt\(spend\)” by 0\.\d+", statement.sentence)


def test_every_level_and_every_exposure_has_a_statement(shop):
    card = summary_of(shop.audit('smf.ols("np.log(spend) ~ plan + coupon + age", df).fit()', "plan,coupon")).cards.own
    causes = {each.cause: each.number for each in card.statements}
    assert causes == pytest.approx(
        {
            "“coupon”": 100 * math.expm1(0.25),
            "Changing “plan” from “basic” to “plus”": 100 * math.expm1(0.1),
            "Changing “plan” from “basic” to “top”": 100 * math.expm1(0.3),
        },
        rel=0.15,
    )


def test_an_elasticity_is_corrected_on_its_own_scale(shop):
    cards = summary_of(shop.audit('smf.ols("np.log(spend) ~ np.log(price)", df).fit()', "price")).cards
    formula = "np.log(spend) ~ np.log(price) + age + coupon + plan + region"
    (statement,), slope = cards.corrected.statements, smf.ols(formula, shop.table).fit().params["np.log(price)"]
    assert statement.is_like(cards.own.statements[0])
    assert statement.number == pytest.approx(100 * (1.1**slope - 1))


def test_a_function_that_reverses_the_order_says_so(shop):
    (statement,) = summary_of(shop.audit('smf.ols("I(1 / spend) ~ coupon + age", df).fit()')).cards.own.statements
    assert statement.sentence.startswith("“coupon” lowers “I(1/spend)” (which falls as “spend” rises) by")


def test_the_middle_of_three_bins_is_not_called_high(shop):
    code = 'df["band"] = pd.qcut(df.price, 3, labels=["lo", "mid", "hi"])\nsmf.ols("spend ~ band + age", df).fit()'
    causes = [each.cause for each in summary_of(shop.audit(code, "price")).cards.own.statements]
    assert causes == ["Changing “band” from lo to mid", "Changing “band” from lo to hi"]


def test_a_threshold_of_the_exposure_is_named(shop):
    result = shop.audit('df["dear"] = (df.price >= 12) * 1\nsmf.ols("spend ~ dear + age", df).fit()', "price")
    assert summary_of(result).cards.own.statements[0].cause == "Changing “price” from 12 or less to above 12"


@pytest.mark.parametrize(
    ("code", "title", "detail"),
    [
        ('smf.rlm("spend ~ coupon + age", df).fit()', "A stand-in for the model", "stands in for rlm"),
        ('smf.ols("spend ~ price + I(price**2) + age", df).fit()', "The model's average effect", "several terms"),
    ],
)
def test_no_other_number_is_called_what_the_model_says(shop, code, title, detail):
    result = shop.audit(code, "price" if "price" in code else "coupon")
    card = summary_of(result).cards.own
    assert (card.title, detail in card.details[0]) == (title, True)
    assert "model says" not in result.to_html().partition("<body")[2].lower()


def test_a_coefficient_in_an_interaction_says_where_it_holds(shop):
    card = summary_of(shop.audit('smf.ols("spend ~ coupon * age", df).fit()')).cards.own
    assert card.statements[0].sentence.endswith("where “age” is zero or at its baseline")
    assert card.asides[0][0].startswith("For the whole group: “coupon” raises “spend” by")


def test_a_diagram_that_the_data_contradict_gets_no_reassurance(shop):
    result = shop.audit('smf.ols("spend ~ coupon", df).fit()', dag="digraph { coupon -> spend; age -> spend }")
    summary = summary_of(result)
    assert (result.models[0].verdict, summary.tone) == ("valid", "unknown")
    assert summary.headline == "The model agrees with the diagram, but the data do not."
    assert all("contradict" in card.remark for card in summary.cards)
    assert "use the model's answer" not in summary.action


def test_what_to_do_gives_the_corrected_figure(shop):
    summary = summary_of(shop.audit('smf.ols("spend ~ coupon + price + plan + region", df).fit()'))
    assert summary.action.startswith(f"Use the corrected estimate: {summary.cards.corrected.statements[0].sentence}")


def test_the_effect_is_not_said_to_work_through_what_only_follows_from_a_mediator(shop):
    dag = "digraph { age -> {coupon spend}; coupon -> opened -> {spend noise} }"
    (reason,) = summary_of(shop.audit('smf.ols("spend ~ coupon + age + noise", df).fit()', dag=dag)).reasons
    assert "works partly through" not in reason
    assert "follows from a step" in reason


@pytest.mark.parametrize("term", ["I(1 - coupon)", "np.log(price)", "I(price / 10)"])
def test_subgroups_are_drawn_in_the_same_terms_as_the_headline(shop, term):
    exposure = "price" if "price" in term else "coupon"
    summary = summary_of(shop.audit(f'smf.ols("spend ~ {term} + age", df).fit()', exposure, by="region"))
    (plot,), (whole,) = summary.plots.of_subgroups(), summary.cards.corrected.statements
    assert plot.heading == whole.cause
    assert [row.estimate for row in plot.rows[1::2]] == pytest.approx([whole.number] * 3, rel=0.2)


def test_subgroups_go_by_the_variable_as_it_was_measured(shop):
    fit, dag = 'smf.ols("spend ~ coupon + age + opened", df).fit()', "digraph { {age opened coupon} -> spend }"
    plain, flipped = (shop.audit(code + fit, dag=dag, by="opened") for code in ("", 'df["opened"] = 1 - df.opened\n'))
    assert flipped.models[0].fit.by["1"].proposed.ci == pytest.approx(plain.models[0].fit.by["1"].proposed.ci)


def test_a_centred_modifier_is_not_said_to_be_zero(shop):
    code = 'df["age"] = df.age - df.age.mean()\nsmf.ols("spend ~ coupon * age", df).fit()'
    assert "where “age, as transformed” is zero" in summary_of(shop.audit(code)).cards.own.statements[0].sentence


def test_the_first_screen_says_which_rows_the_figures_hold_for(shop):
    summary = summary_of(shop.audit('smf.ols("spend ~ coupon + age", df[df.age > 50]).fit()'))
    assert summary.scope == ["These figures hold for the cases that the script keeps, by “df.age > 50”."]


def test_a_weak_instrument_is_not_to_be_relied_on(shop):
    dag = "digraph { u [role=latent]  noise -> coupon -> spend  u -> {coupon spend} }"
    result = shop.audit('import pyfixest as pf\npf.feols("spend ~ 1 | coupon ~ noise", df)', dag=dag)
    first = smf.ols("coupon ~ noise", shop.table).fit(cov_type="HC1")
    assert result.models[0].fit.first_stage_f == pytest.approx(first.tvalues["noise"] ** 2)
    assert summary_of(result).action.startswith("Do not rely on this estimate")
