"""Every figure has all its labels, and every figure and table can be saved from the report."""

import base64
import csv
import io
import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support.paths import EXAMPLES

import auditor

LABELS = [
    '=HYPERLINK(A1,"x")',
    "+1+1",
    "-2+3",
    "@SUM(A1)",
    "</text></svg><script>alert(1)</script> & co",
    "世帯の税引き前の年間所得",
    "bell\x07",
    *(f"Household income before tax and transfers in survey wave {number}" for number in range(23)),
]
RECTANGLES = "all => all.map(each => each.getBoundingClientRect().toJSON())"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def crowded():
    """Thirty confounders of like strength, so that their points crowd together."""
    random, names = np.random.default_rng(0), [f"c{number}" for number in range(len(LABELS))]
    table = pd.DataFrame(random.normal(size=(400, len(names))), columns=names)
    common = table.sum(axis=1)
    table["x"] = (0.1 * common + random.logistic(size=400) > 0).astype(int)
    table["y"] = table.x + 0.1 * common + random.normal(size=400)
    table["who"] = [f"person-{number}" for number in range(400)]
    quoted = (label.replace('"', '\\"') for label in LABELS)
    nodes = "; ".join(f'{name} [label="{label}"]' for name, label in zip(names, quoted, strict=True))
    dag = f"digraph {{ x [role=exposure]; y [role=outcome]; who; {nodes}; {{{' '.join(names)}}} -> {{x y}}; x -> y }}"
    return auditor.audit(names[:-3], dag=dag, data=table), table


def files(page):
    found = re.findall(r'<a download="(.*?)" href="data:[^,]*,(.*?)"', page)
    return {name: base64.b64decode(content).decode("utf-8-sig") for name, content in found}


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    return across > 1 and min(one["bottom"], other["bottom"]) - max(one["top"], other["top"]) > 3


def test_every_point_has_a_label_that_touches_no_other(show, crowded):
    page = show(crowded[0])
    plot = page.locator("figure.plot", has_text="exposure model")
    for width in (320, 375, 520, 1200):
        page.set_viewport_size({"width": width, "height": 700})
        labels = plot.locator("text.name").evaluate_all(RECTANGLES)
        assert len(labels) == len(LABELS) and not any(overlap(*pair) for pair in combinations(labels, 2))
        assert all(label["left"] >= 0 and label["right"] <= width for label in labels)
    key = dict(entry.split(": ", 1) for entry in plot.locator("li").all_text_contents())
    assert {key.get(text, text) for text in plot.locator("text.name").all_text_contents()} == set(LABELS)


def test_each_figure_and_table_is_saved_whole(show, browser):
    page = show(auditor.audit(EXAMPLES / "nhefs/model.py", dag=EXAMPLES / "nhefs/dag.dot"), java_script_enabled=False)
    saved = files(page.content())
    for tag, extension in (("figure", ".svg"), ("table", ".csv")):
        assert page.locator(tag).count() == sum(name.endswith(extension) for name in saved) > 1
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the table").last.click()
    rows = list(csv.reader(io.StringIO(download.value.path().read_text(encoding="utf-8-sig"))))
    assert len(rows) == page.locator("table").last.locator("tr").count()

    viewer = browser.new_page()
    drawings = [content for name, content in saved.items() if name.endswith(".svg")]
    for figure, content in zip(page.locator("figure").all(), drawings, strict=True):
        words = "".join("".join(each.itertext()) for each in ElementTree.fromstring(content).iter(f"{SVG}text"))
        shown = figure.locator(".label, .value, .paper text, .name, .axis-title, li").all_text_contents()
        assert all(word in words.replace(" ", "") for text in shown for word in text.split())
        viewer.set_content(content)
        (sheet,) = viewer.locator("svg").evaluate_all(RECTANGLES)
        for text in viewer.locator("text").evaluate_all(RECTANGLES):
            assert sheet["left"] <= text["left"] and text["right"] <= sheet["right"]
            assert sheet["top"] <= text["top"] and text["bottom"] <= sheet["bottom"]


def test_names_stay_text_in_the_files_and_no_cell_gets_in(crowded):
    result, table = crowded
    saved = files(result.to_html())
    cells = [
        cell
        for name, content in saved.items()
        if name.endswith(".csv")
        for row in csv.reader(io.StringIO(content))
        for cell in row
    ]
    assert all(any(cell.startswith(f"'{label}") for cell in cells) for label in LABELS[:4])
    signed = [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    assert signed and all(float(cell) < 0 for cell in signed)

    drawings = [ElementTree.fromstring(content) for name, content in saved.items() if name.endswith(".svg")]
    tags = {each.tag.removeprefix(SVG) for drawing in drawings for each in drawing.iter()}
    assert tags <= {"svg", "style", "g", "rect", "text", "path", "line", "circle", "polyline"}
    assert any(LABELS[4] in "".join(drawing.itertext()) for drawing in drawings)
    everything = "".join(saved.values())
    assert "person-" not in everything and not any(f"{value:.5f}" in everything for value in table.y)
