"""The diagram in a browser: what is drawn, whether it can be read, and where a chosen path appears."""

import random
import re
from itertools import combinations

import pytest

import auditor

QUESTION = "x [role=exposure]; y [role=outcome]; x -> y"
PHONE, DESKTOP, A4 = 375, 1200, 703
BOXES = """nodes => Object.fromEntries(nodes.map(node =>
    [node.querySelector('title').textContent, node.querySelector('rect').getBoundingClientRect().toJSON()]))"""
SIZES = "texts => texts.map(text => parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a)"
LIT = "parts => parts.filter(part => getComputedStyle(part).opacity == '1')"


def tangle(nodes, edges):
    """A DAG with no two variables alike, and a model that leaves paths open."""
    draw = random.Random(nodes)
    names = [*(f"household_measure_{number}" for number in range(nodes - 2)), "x", "y"]
    arrows = draw.sample(list(combinations(names, 2)), edges) + [(name, end) for name in names[:4] for end in "xy"]
    statements = [QUESTION, *names, *map(" -> ".join, arrows)]
    return auditor.audit(names[5:8], dag=f"digraph {{ {'; '.join(statements)} }}", fit=False)


def confounded(count):
    names = " ".join(f"confounder_{number}" for number in range(count))
    return auditor.audit([], dag=f"digraph {{ {QUESTION}; {{{names}}} -> {{x y}} }}", fit=False)


def boxes(page):
    return page.locator("svg.dag:visible .node").evaluate_all(BOXES)


def overlap(one, other):
    return all(min(one[end], other[end]) > max(one[start], other[start]) for start, end in SIDES)


SIDES = (("left", "right"), ("top", "bottom"))


@pytest.mark.parametrize(
    "result", [lambda: tangle(45, 90), lambda: tangle(130, 200), lambda: confounded(90)], ids=["45", "130", "90 alike"]
)
def test_a_large_diagram_has_every_witness_and_can_be_read_everywhere(show, result):
    result = result()
    needed = {"x", "y", *(node for finding in result.models[0].findings for node in finding.path)}
    page = show(result)
    for width, media, least in ((PHONE, "screen", 10.5), (DESKTOP, "screen", 11), (A4, "print", 9)):
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(media=media)
        drawn = boxes(page)
        assert needed <= drawn.keys() and not any(overlap(*pair) for pair in combinations(drawn.values(), 2))
        assert min(page.locator("svg.dag:visible text").evaluate_all(SIZES)) >= least
        assert width == PHONE or all(box["left"] >= 0 and box["right"] <= width for box in drawn.values())
    claim = re.search(r"(\d+) of the (\d+) variables are drawn", page.content())
    total = len(result.dag.nodes)
    assert (tuple(map(int, claim.groups())) if claim else (total, total)) == (len(drawn), total)


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_chosen_path_is_all_on_the_screen(show, width):
    result = tangle(45, 90)
    page = show(result, width=width, java_script_enabled=False)
    paths = {" ".join(each.path): each for each in result.models[0].findings if each.path}
    links = page.locator(".finding > .path a").all()
    assert len(links) > 2
    for link in (links[0], links[-1]):
        names = re.findall(r"\w+", link.inner_text())
        link.click()
        lit = page.locator("svg.dag:visible .node").evaluate_all(f"nodes => ({BOXES})(({LIT})(nodes))")
        assert set(lit) == {*names, *paths[" ".join(names)].variables}
        assert page.locator("svg.dag:visible .edge").evaluate_all(f"all => ({LIT})(all).length") == len(names) - 1
        chain = page.locator(".chain:visible b")
        assert chain.all_inner_texts() == names
        for box in (
            *lit.values(),
            *chain.evaluate_all("all => all.map(each => each.getBoundingClientRect().toJSON())"),
        ):
            assert 0 <= box["left"] < box["right"] <= width and 0 <= box["top"] < box["bottom"] <= 700
        page.get_by_role("link", name="Back to the findings").click()
        assert 0 <= page.locator("h3", has_text="Findings").bounding_box()["y"] < 700


def test_a_path_that_a_colliders_effect_opens_lights_that_effect_too(show):
    dag = f"digraph {{ {QUESTION}; a -> {{x c}}; b -> {{c y}}; c -> d -> e; x -> other }}"
    page = show(auditor.audit(["e"], dag=dag, fit=False))
    page.get_by_text("Error: collider").click()
    lit = page.locator("svg.dag:visible .node").evaluate_all(f"nodes => ({BOXES})(({LIT})(nodes))")
    assert set(lit) == set("xyabcde")


@pytest.mark.parametrize(("kind", "down"), [("dag", 1), ("digraph", -1)])
def test_the_files_own_positions_are_kept(show, kind, down):
    """The arrows run from right to left and upwards, as no automatic layout would have them."""
    places = {"x": (3, 1), "y": (-3, -1), "a": (1, 4), "m": (0, -2.5)}
    nodes = "; ".join(f'{name} [pos="{x},{y * down}"]' for name, (x, y) in places.items())
    result = auditor.audit(["m"], dag=f"{kind} {{ {nodes}; {QUESTION}; a -> {{x y}}; x -> m -> y; x -> extra }}")
    for width in (PHONE, DESKTOP):
        drawn = boxes(show(result, width=width))
        assert sorted(places, key=lambda name: drawn[name]["left"] + drawn[name]["right"]) == list("ymax")
        assert sorted(drawn, key=lambda name: drawn[name]["top"]) == [*"myxa", "extra"]


@pytest.mark.parametrize("position", ["0,0", "nan,1", "1e400,2", "left", "1"])
def test_positions_that_cannot_be_kept_cost_no_diagram(position):
    page = auditor.audit([], dag=f'digraph {{ node [pos="{position}"]; {QUESTION}; a -> {{x y}} }}').to_html()
    assert all(f"<title>{name}</title>" in page for name in "xya")


def test_a_path_too_long_to_draw_is_not_said_to_be_drawn():
    chain = " -> ".join(f"n{number}" for number in range(300))
    page = auditor.audit([], dag=f"digraph {{ {QUESTION}; n0 -> x; {chain} -> y }}", fit=False).to_html()
    assert "no room for the whole path of one finding" in page and "every finding" not in page
    assert "<title>x</title>" in page and "<title>y</title>" in page
