"""What a reader sees first, in a browser: on a desktop, on a phone and in print."""

import re

import numpy as np
import pytest
from support.shop import DAG, Shop, customers

PANEL = """
    from linearmodels import PanelOLS
    model = PanelOLS.from_formula("spend ~ coupon + age + EntityEffects", df.set_index(["store", "week"]))
    model.fit(cov_type="clustered", cluster_entity=True)"""
LEARNER = """
    from econml.metalearners import XLearner
    from sklearn.ensemble import RandomForestRegressor
    XLearner(models=RandomForestRegressor()).fit(df.spend, df.coupon, X=df[["age"]])"""
INSTRUMENTED = 'import pyfixest as pf\npf.feols("spend ~ 1 | opened ~ coupon", df)'
HIDDEN = "digraph { u [role=latent]  coupon -> opened -> spend  u -> {opened spend} }"
CHURN = {"outcome": "churned"}
LOWERS = r"The model says\s−\d+\.\d percentage points\s“coupon” lowers the chance of “churned” by (19|20)\."

CASES = {
    "stayed": ('df["stayed"] = 1 - df.churned\nsmf.ols("stayed ~ coupon + age", df).fit()', CHURN, LOWERS),
    "holdout": ('df["holdout"] = 1 - df.coupon\nsmf.ols("churned ~ holdout + age", df).fit()', CHURN, LOWERS),
    "threshold": ('smf.ols("I(1 * (spend > 30)) ~ coupon + age", df).fit()', {}, "chance that “spend” is above 30"),
    "standardised": ('smf.ols("standardize(spend) ~ coupon + age", df).fit()', {}, r"\+0\.\d+ standard deviations"),
    "log": ('smf.ols("np.log(spend) ~ coupon + age", df).fit()', {}, r"The model says\s\+2\d\.\d%"),
    "logit": ('smf.logit("churned ~ coupon + age", df).fit()', CHURN, r"0\.4\d odds ratio.*For the whole group"),
    "offset": (
        'smf.poisson("visits ~ coupon + age", df, exposure=df.months).fit()',
        {"outcome": "visits"},
        r"multiplies the rate of “visits” by 1\.[45]",
    ),
    "panel": (PANEL, {"dag": DAG.replace("noise", "store -> spend")}, r"The model says\s\+[78]\.\d dollars"),
    "gaps": ('smf.ols("spend ~ coupon + age", df).fit()', {}, "On the 2,000 of its 3,000 rows that are compared"),
    "learner": (LEARNER, {}, r"A stand-in for the model\s\+[78].*in each arm stands in for XLearner"),
    "levels": ('smf.ols("spend ~ plan + age", df).fit()', {"exposure": "plan"}, "to “plus”.*to “top”"),
    "two": ('smf.ols("spend ~ coupon + price", df).fit()', {"exposure": "coupon,price"}, "“coupon” raises.*“price” by"),
    "contradicted": (
        'smf.ols("spend ~ coupon", df).fit()',
        {"dag": "digraph { {coupon age} -> spend }"},
        "but the data do not.*a link among “age” and “coupon”",
    ),
    "instrumented": (INSTRUMENTED, {"exposure": "opened", "dag": HIDDEN}, "The model says.*whom the instruments move"),
    "subgroups": ('smf.ols("spend ~ coupon * age", df).fit()', {"by": "region"}, "use the model's average effect"),
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    table = customers(3000)
    table["store"], table["week"] = np.divmod(table.index, 30)
    table.loc[::3, "region"] = np.nan
    return Shop(tmp_path_factory.mktemp("shop"), table)


@pytest.mark.parametrize(("code", "options", "sentence"), CASES.values(), ids=CASES)
def test_the_first_screen_says_what_is_true(shop, show, code, options, sentence):
    page = show(shop.audit(code, **options))
    for width, media in ((375, "screen"), (1200, "screen"), (720, "print")):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(media=media)
        assert re.search(sentence, " ".join(page.inner_text("header.first").split()))
        assert page.evaluate("[...document.querySelectorAll('.card')].every(c => c.scrollWidth <= c.clientWidth)")
        assert page.locator(".card .statement").first.bounding_box()["y"] < 500
