"""The methods paragraph says what is true of an audit, and nothing else."""

import html
import re

import pytest
from pytest import approx
from support.study import DAG

MET, FOUND = "met that criterion", "audit found that"
HIDDEN = DAG.replace("worker_id", "worker_id; drive [role=latent]; drive -> {training wage}")
TWO_STAGES = "from linearmodels import IV2SLS\nIV2SLS.from_formula('wage ~ 1 + [training ~ invited]', df).fit()"

# The code, the options, what must be said, and what must not.
CASES = {
    "valid": ("smf.ols(BASE, df).fit()", {}, [MET, "linear regression", "n = 575"], [FOUND, "biased"]),
    "crude": ("smf.ols('wage ~ training', df)", {}, ["no covariates", FOUND, "may therefore be biased"], [MET]),
    "no numbers": ("smf.ols(BASE, df)", {"fit": False}, [MET], ["n = ", "95%", "regression", "We tested"]),
    "direct": ("smf.ols(BASE + '+ skill', df)", {"effect": "direct"}, ["the direct effect"], ["total", "Shpitser"]),
    "unidentified": ("smf.ols(BASE, df)", {"dag": HIDDEN}, ["“drive” as unmeasured", "no set of measured"], [MET]),
    "instrumented": (TWO_STAGES, {"dag": HIDDEN}, ["instrumented by “invited”", "met those"], ["biased", "Shpitser"]),
    "filtered": ("smf.ols(BASE, df[df.wage > 26])", {}, ["values of “wage”", "without the faulty row filter"], [MET]),
    "accepted": (
        "smf.ols(BASE + '+ skill', df)  # audit: accept[mediator] a lower bound",
        {},
        ["adjusting for “skill”", "biased", "“a lower bound”"],
        [MET],
    ),
    "a stand-in": (
        "from sklearn.ensemble import RandomForestRegressor as F\nF().fit(df[['training', 'age']], df.wage)",
        {},
        ["stands in for"],
        ["The model (n", "was fitted by"],
    ),
    "primary": ("smf.ols('wage ~ training', df)\nsmf.ols(BASE, df)  # audit: primary", {}, ["primary one of 2"], []),
}


def paragraph(result):
    found = re.search(r"<blockquote>(.*?)</blockquote>", result.to_html())
    return found and html.unescape(found[1])


@pytest.mark.parametrize(("code", "options", "said", "unsaid"), CASES.values(), ids=CASES)
def test_what_is_said(study, code, options, said, unsaid):
    text = paragraph(study.audit(code, **options))
    assert [part for part in (*said, *unsaid) if part in text] == said, text


def test_the_estimate_is_the_one_that_the_script_prints(study):
    text = paragraph(study.audit("fit = smf.ols(BASE, df).fit(cov_type='HC3')"))
    fit = study.execute()["fit"]
    figures = re.search(r"raises “wage” by ([\d.]+) \(95% confidence interval ([\d.]+) to ([\d.]+)\)", text).groups()
    assert list(map(float, figures)) == approx([fit.params["training"], *fit.conf_int().loc["training"]], abs=0.006)


def test_a_model_without_a_filter_has_its_own_count_of_rows(study, workers):
    text = paragraph(study.audit("smf.ols(BASE, df[df.wage > 26]).fit()"))
    counts = len(workers[workers.wage > 26].dropna(subset="tenure")), len(workers.dropna())
    assert tuple(map(int, re.findall(r"n = (\d+)", text))) == counts


def test_a_model_that_was_not_checked_gets_none(study):
    assert paragraph(study.audit("smf.ols(os.environ['F'], df)")) is None
