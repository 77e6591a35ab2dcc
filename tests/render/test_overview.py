"""A report of many models, in a browser."""

import re

TWELVE = "\n".join(
    [
        *["smf.ols(BASE, df).fit()"] * 8,
        "smf.ols(BASE + ' + skill', df).fit()  # audit: accept[mediator] a lower bound",
        "smf.ols(BASE + ' + hours', df).fit()",
        "smf.ols(BASE + ' + promoted', df).fit()",
        "smf.ols('wage ~ training', df).fit()",
    ]
)


def is_on_screen(locator):
    return 0 <= locator.bounding_box()["y"] < 700


def test_each_of_twelve_models_can_be_reached_and_left_again(show, study):
    page = show(study.audit(TWELVE))
    entries = page.locator(".overview ol > li")
    places = [re.search(r"model.py:(\d+)", text)[1] for text in entries.all_inner_texts()]
    assert list(map(int, places)) == [18, 19, 16, *range(8, 16), 17]
    assert [re.search(r"py:(\d+)", text)[1] for text in page.locator("header .where").all_inner_texts()] == places
    assert "accepted" in entries.nth(2).inner_text() and entries.locator("a").count() == 12
    for position in (2, 11):
        entries.nth(position).locator("a").click()
        chapter = page.locator(".chapter").nth(position)
        assert is_on_screen(chapter.locator("h1"))
        page.evaluate("scrollBy(0, 200)")
        back = chapter.get_by_role("link", name="All models")
        assert is_on_screen(back)
        back.click()
        assert is_on_screen(page.locator(".overview h1"))
    assert page.locator("svg.dag:visible").count() >= 3


def test_links_stay_within_a_notebooks_frame(browser, study):
    page = browser.new_page()
    page.set_content('<base href="file:///notebook/">' + study.audit(TWELVE, fit=False)._repr_html_())
    report = page.frame_locator("iframe")
    report.locator(".overview ol a").last.click()
    assert report.locator("article:target").count() == 1
    page.close()


def test_failures_are_listed_however_many_models_pass(study):
    page = study.audit("for _ in 'x' * 330:\n    smf.ols(BASE, df)\nsmf.ols('wage ~ training', df)", fit=False)
    html = page.to_html()
    assert re.search(r"<ol>.*?model.py:(\d+)", html, re.DOTALL)[1] == "10" and len(html.encode()) < 500_000
    assert "lists the other 31" in html
