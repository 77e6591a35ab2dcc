"""What people read of a model that is in doubt."""

import pytest

CLEANED = "from lab import clean, trim\ndf = clean(df)\ndf = trim(df)\n"


def test_valid_terms_after_unread_lines_say_so_once(study):
    result = study.audit(CLEANED + "smf.ols(BASE, df).fit()")
    text, page = str(result), result.to_html()
    assert result.to_dict()["models"][0]["terms_verdict"] == "valid"
    assert [text.count(part) for part in ("line 9", "line 10", "accept[unreadable]")] == [1, 1, 1]
    assert "not all of its code could be checked" in page and "the code at line 9 and line 10" in page


def test_faulty_terms_after_an_unread_line_are_not_called_right(study):
    page = study.audit(CLEANED + "smf.ols(BASE + ' + skill', df).fit()").to_html()
    assert "biases its answer" in page and "Partly checked" not in page


@pytest.mark.parametrize(
    ("code", "helps"),
    [
        ("smf.ols(BASE + os.environ['MORE'], df).fit()", True),
        (CLEANED + "smf.ols(BASE, df).fit()", True),
        ("import lab\nlab.Model().fit(df[['training', 'age']], df.wage)", False),
        ("smf.glm(BASE, df).fit_constrained('age = 0')", False),
        ("smf.ols(BASE, df).fit(novelty=1)", False),
    ],
)
def test_a_run_is_offered_only_where_it_would_help(study, code, helps):
    result = study.audit(code, fit=False)
    assert not result.passed and ("--run" in str(result)) == helps


def test_what_is_taken_on_trust_names_its_line(study):
    result = study.audit("df = pd.read_csv('absent.csv')\ndf['age'] = df.age.round()\nsmf.ols(BASE, df).fit()")
    assert result.passed and "no table to check it on  (line 9)" in str(result)
