"""An acceptance or a skip inside a function covers only the calls that its reason can speak for."""

import pytest

ACCEPT = "# audit: accept[mediator] a lower bound"
SHARED = f"def fit(formula, rows=df):\n    return smf.ols(formula, rows).fit()  {ACCEPT}\n"
SPELLED_OUT = (
    'def fit(rows):\n    return smf.ols("wage ~ training + age + region + sex + tenure + skill", rows).fit()  {}\n'
)
MEDIATED = "BASE + ' + skill'"

CASES = {
    "one call": (f"{SHARED}fit({MEDIATED})", [True]),
    "one call in a loop": (f"{SHARED}for more in ('', ' + hours'):\n    fit({MEDIATED} + more)", [True, True]),
    "two calls": (f"{SHARED}fit({MEDIATED})\nfit({MEDIATED} + ' + hours')", [False, False]),
    "two calls on one line": (f"{SHARED}fit({MEDIATED}), fit({MEDIATED} + ' + hours')", [False, False]),
    "two calls, through a wrapper": (
        f"{SHARED}def run(f):\n    fit(f)\nrun({MEDIATED})\nrun({MEDIATED} + ' + hours')",
        [False, False],
    ),
    "a lambda": (f"fit = lambda f: smf.ols(f, df)  {ACCEPT}\nfit({MEDIATED})\nfit({MEDIATED})", [False, False]),
    "on one of the calls": (
        f"{SHARED.replace(ACCEPT, '')}fit({MEDIATED})  {ACCEPT}\nfit({MEDIATED})",
        [True, False],
    ),
    "two fits in main": (
        f"def main():\n    more = ' + skill'  {ACCEPT}\n    smf.ols(BASE + more, df)\n    smf.ols(BASE + ' + hours' + more, df)\nmain()",
        [True, True],
    ),
    "one model on two sets of rows": (SPELLED_OUT.format(ACCEPT) + "fit(df)\nfit(df[df.age > 30])", [True, True]),
    "a caller's own filter": (
        SPELLED_OUT.replace(" + skill", "").format("# audit: accept[selection] known")
        + "fit(df[df.wage > 27])\nfit(df[df.wage > 26])",
        [False, False],
    ),
    "a fault that the function spells out": (
        f"def fit(more):\n    smf.ols(BASE + ' + skill' + more, df)  {ACCEPT}\nfit('')\nfit(' + hours')",
        [True, True],
    ),
    "a function that builds the formula": (
        f"def formula(more):\n    return 'wage ~ training + age + region + sex + tenure + ' + more  {ACCEPT}\n"
        "smf.ols(formula('skill'), df)\nsmf.ols(formula('skill + hours'), df)",
        [False, False],
    ),
    "a function's own filter": (
        "def clean(rows):\n    return rows[rows.wage > 20]  # audit: accept[selection] known\n"
        "smf.ols(BASE, clean(df))\nsmf.ols(BASE + ' + hours', clean(df))",
        [True, True],
    ),
    "unreadable calls": (
        "def fit(key):\n    smf.ols(os.environ[key], df)  # audit: accept[unreadable] reviewed\nfit('A')\nfit('B')",
        [False, False],
    ),
}


@pytest.mark.parametrize(("code", "passed"), CASES.values(), ids=CASES)
def test_which_calls_an_acceptance_covers(study, code, passed):
    assert [model.passed for model in study.audit(code, fit=False).models] == passed


@pytest.mark.parametrize("comment", [ACCEPT, "# audit: skip a description"])
def test_the_warning_names_the_calls(study, comment):
    result = study.audit(f"{SHARED.replace(ACCEPT, comment)}fit({MEDIATED})\nfit({MEDIATED})", fit=False)
    (warning,) = result.findings
    assert [model.passed for model in result.models] == [False, False]
    assert warning.line == 9 and "model.py:10 and model.py:11; it belongs on the call" in warning.message


def test_a_skip_of_one_model_covers_it_on_any_rows(study):
    code = SPELLED_OUT.format("# audit: skip a description") + "fit(df)\nfit(df[df.age > 30])\nsmf.ols(BASE, df)"
    result = study.audit(code, fit=False)
    assert (result.passed, len(result.skipped), result.findings) == (True, 2, ())


@pytest.mark.parametrize("comment", [ACCEPT, "# audit: skip a description"])
def test_a_module_speaks_only_for_the_models_that_it_spells_out(study, comment):
    study.write(SHARED.replace(ACCEPT, comment), "general.py")
    study.write(SPELLED_OUT.format(comment), "particular.py")
    assert not study.audit(f"from general import fit\nfit({MEDIATED})", fit=False).passed
    assert study.audit("from particular import fit\nfit(df)", fit=False).passed
