"""The fits of one question side by side, held against what the script prints."""

import math
import re

import pytest
from markdown_it import MarkdownIt
from pytest import approx

THREE = """
crude = smf.ols("wage ~ training", df).fit()
adjusted = smf.ols(BASE, df).fit(cov_type="HC1")  # audit: primary
full = smf.ols(BASE + " + skill", df).fit()
"""


def numbers(text):
    return [float(each) for each in re.findall(r"-?\d+\.\d+", text.replace("−", "-"))]


def test_every_format_has_the_scripts_own_figures_and_the_recommended_model(show, study, command):
    result = study.audit(THREE)
    fits = [study.execute()[name] for name in ("crude", "adjusted", "full")]
    recommended = result.models[1].fit.recommended
    expected = [[fit.params["training"], *fit.conf_int().loc["training"]] for fit in fits]
    expected.append([recommended.estimate, *recommended.ci])

    page = show(result)
    markdown = command("model.py", "--dag", "dag.dot", "--no-report", "--format", "markdown").out
    for rows in (
        page.locator(".specifications tbody tr:not(.scale)").all_inner_texts(),
        page.locator(".specifications .row:not(.ruler)").all_inner_texts(),
        re.findall(r"(?m)^    (?:line|recommended).*", str(result)),
        re.findall(r"(?s)<tr>\s*<td>.*?</tr>", MarkdownIt().enable("table").render(markdown)),
    ):
        assert list(map(numbers, rows)) == [approx(each, abs=0.006) for each in expected]
        assert ["invalid" in row for row in rows] == [True, False, True, False] and "primary" in rows[1]
    assert f"{int(fits[0].nobs)}" in page.locator(".specifications tbody tr").nth(1).inner_text()

    cells = page.locator(".specifications td").evaluate_all(
        "all => all.map(each => each.getBoundingClientRect().right)"
    )
    assert max(cells) <= 375

    first = page.locator("header.first").first
    assert "model.py:10" in first.inner_text() and first.bounding_box()["y"] < 150
    points = page.locator(".specifications .strip .point > *").all()
    places = [box["x"] + box["width"] / 2 for box in (point.bounding_box() for point in points)]
    assert sorted(range(4), key=places.__getitem__) == sorted(range(4), key=lambda row: expected[row][0])


@pytest.mark.parametrize(
    ("other", "axes"),
    [
        ("smf.ols('np.log(wage) ~ training + age', df)", 2),
        ("df['high'] = (df.wage > 28).astype(int)\nsmf.ols('high ~ training + age', df)", 2),
        ("df['cents'] = 100 * df.wage\nsmf.ols('cents ~ training + age', df)", 1),
    ],
)
def test_fits_share_an_axis_only_on_one_scale(study, other, axes):
    page = study.audit(f"smf.ols('wage ~ training + age', df)\n{other}").to_html()
    section = re.search(r'(?s)<section class="specifications">.*?</section>', page)[0]
    assert section.count("<figure") == axes and section.count("<table") == 1
    first, second = map(numbers, re.findall(r"<tr><th>Line.*?</tr>", section))
    assert (first == approx(second)) == (axes == 1)


def test_conditional_odds_ratios_are_not_set_against_the_recommended_model(study):
    code = "a = smf.logit('promoted ~ training', df).fit()\nb = smf.logit('promoted ~ training + age', df).fit()"
    page = study.audit(code).to_html()
    average, own = re.findall(r'(?s)<figure class="rows forest">.*?</figure>', page)[:2]
    assert "Recommended" in average and "refit" in average and "Recommended" not in own and "log scale" in own
    ratios = [math.exp(study.execute()[name].params["training"]) for name in "ab"]
    assert [numbers(each)[0] for each in re.findall(r'"value">(.+?)<', own)] == approx(ratios, rel=0.01)


def test_other_questions_stay_out_and_a_fit_with_no_number_stays_in(study):
    text = str(study.audit("smf.ols(BASE, df)\nsmf.ols('skill ~ training', df)\nsmf.ols(BASE + ' + clinic', df)"))
    assert re.findall(r"\d fits of .*", text) == ["2 fits of wage ~ training in model.py"]
    assert re.search(r"No estimate\n +line 10 +unknown", text)
