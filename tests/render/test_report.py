"""The report, in a real browser."""

import re
from pathlib import Path

import pytest
from support.paths import EXAMPLES

import auditor

METHODS = {"weak-confounder": "bma,bac", "selection-bias": "heckman,ipsw", "nhefs": "ipw,iv"}


def example(name):
    return auditor.audit(EXAMPLES / name / "model.py", dag=EXAMPLES / name / "dag.dot", methods=METHODS.get(name))


@pytest.mark.parametrize("name", [path.parent.name for path in sorted(EXAMPLES.glob("*/dag.dot"))])
def test_each_example_fits_a_phone_and_starts_without_jargon(show, name):
    page = show(example(name), color_scheme="dark")
    first = page.locator("header.first").first.inner_text()
    # A conditional ratio has to be named as one.
    plain = first.replace(name, "").replace("at fixed covariates", "")
    assert "What to do" in first
    assert not re.search("(?i)collider|mediator|confound|back.?door|covariate|instrument\\b|\\bDAG\\b", plain)
    assert page.locator("svg.dag:visible").count() == len(example(name).models)


def test_choosing_a_finding_lights_its_path_without_javascript(show):
    page = show(example("retargeting"), width=1000, java_script_enabled=False)

    def lit():
        nodes = page.locator("svg.dag:visible .node").all()
        return {
            node.locator("title").text_content()
            for node in nodes
            if node.evaluate("e => getComputedStyle(e).opacity") == "1"
        }

    assert len(lit()) == 6
    page.get_by_text("Error: mediator").click()
    assert lit() == {"retargeting_exposure", "site_engagement", "purchase_value"}
    page.get_by_role("link", name="Light up no path").click()
    assert len(lit()) == 6


def test_markup_stays_text(show, study, workers):
    markup = "<img src=x onerror=alert(1)></svg><script>alert(1)</script>{{7*7}}"
    workers.rename(columns={"skill": markup}).to_csv("workers.csv", index=False)
    dag = (
        Path("dag.dot")
        .read_text()
        .replace("skill", f'"{markup}"')
        .replace("[role=outcome]", f'[role=outcome, label="{markup}", unit="{markup}", href="//x", image="x.png"]')
    )
    code = f"smf.ols(BASE + \" + Q('{markup}') + promoted\", df[df.region != '{markup}'])  # audit: accept[collider] {markup}"
    page = show(study.audit(code, dag=dag, methods="bac"))
    assert page.locator('img, script, image, [href]:not(link, [href^="#"], [download])').count() == 0
    assert (
        markup in page.locator(".eyebrow").inner_text()
        and f"Reason: {markup}" in page.locator(".findings").inner_text()
    )


def test_many_models_and_a_large_dag_stay_small(show, study):
    dag = (
        Path("dag.dot")
        .read_text()
        .replace("worker_id", " ".join(f"n{index} -> n{index + 1}" for index in range(60)) + " -> wage")
    )
    page = show(study.audit('for _ in range(80):\n    smf.ols("wage ~ training + skill", df)', dag=dag, fit=False))
    assert page.locator(".overview ol > li").count() == 80 and "of the 74 variables are drawn" in page.content()


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("smf.ols(BASE, df)", "the gap is within chance"),
        ('smf.ols("wage ~ training", df)', "biases its answer"),
        ('smf.ols(os.environ["F"], df)', "could not be checked"),
    ],
)
def test_the_first_screen_is_honest_and_no_row_is_shown(study, workers, code, said):
    page = study.audit(code)._repr_html_()
    assert said in page and not any(date in page for date in workers.hired)
