"""The report in Chromium. Without one these tests are skipped, except in CI, where they fail."""

import os
import re
import shutil
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

import pipeline

# Short enough not to be wrapped or cut in any chart.
MARKUP = ["<i>it</i>", "<img/src=x>", "</script><!--", "%{x}&lt;$a$", "<a href=x>a"]
LONG = "very long name " * 40
CHARTS = ["items", "scatter", "network", "profiles", "dendrogram", "points", "elbow", "silhouette"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("There is no chromium on PATH. On Debian: apt-get install chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture(scope="module")
def result(browser, tmp_path_factory):
    """Grouped rules and a tree, with markup wherever a user's text can go."""
    db, random = tmp_path_factory.mktemp("browser") / "shop.duckdb", np.random.default_rng(0)
    labels = [*MARKUP, LONG, "Crème fraîche", "Tea"]
    themes = [(0, 1, 2), (3, 4), (5, 6)]
    lines = [
        (basket, f"P{item}", labels[item], [MARKUP[0], None][basket % 2], 1.5)
        for basket in range(400)
        for item in {*themes[random.integers(3)], *random.integers(8, size=1).tolist()}
    ]
    sales = pl.DataFrame(lines, ["basket", "item", "label", "<u>shop</u>", "price"], orient="row")
    pipeline.rules(sales, basket="basket", item="item", label="label", by="<u>shop</u>", amount="price", db=db)
    rows = pl.DataFrame(random.normal(size=(12, 3)), [MARKUP[0], MARKUP[3], LONG.strip()])
    rows = rows.with_columns(id=pl.Series([*MARKUP, LONG, *"abcdef"]))
    return pipeline.cluster(rows, id="id", method="centroid", k="1..4", db=db)


@pytest.fixture(scope="module")
def path(result, tmp_path_factory):
    return result.report(tmp_path_factory.mktemp("browser") / "report.html")


@contextmanager
def opened(browser, path, width):
    """The page once it is drawn. It may fetch nothing and complain of nothing for as long as it is open."""
    page, requests, complaints = browser.new_page(viewport={"width": width, "height": 900}, offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type in ("error", "warning") and complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-ready]")
    yield page
    page.close()
    assert [url for url in requests if not url.startswith(("blob:", "data:"))] == [path.as_uri()]
    assert complaints == []


@pytest.fixture(scope="module")
def page(browser, path):
    with opened(browser, path, 1200) as page:
        yield page


@pytest.fixture
def table(page):
    page.get_by_role("button", name="Clear").click()
    expect(page.locator("[role=status]")).to_contain_text("redundant rules hidden")
    return page.locator(".rules")


def listed(table):
    """The ids of the rules on every page of the table."""
    return table.evaluate(
        """(card) => {
            const [previous, next] = card.querySelectorAll(".pager button");
            const shown = () => [...card.querySelectorAll("td[data-field=id]")].map((cell) => Number(cell.textContent));
            const ids = shown();
            while (!next.disabled) { next.click(); ids.push(...shown()); }
            while (!previous.disabled) previous.click();
            return ids;
        }"""
    )


def expect_rules(table, result, condition):
    ids = result.sql(f"SELECT rule_id FROM rules WHERE {condition}")["rule_id"]
    assert len(ids) > 0
    assert sorted(listed(table)) == sorted(ids)


def assert_drawn(page, charts):
    assert page.locator("figure").evaluate_all("(all) => all.map((each) => each.dataset.chart)") == charts
    for figure in page.locator("figure").all():
        assert figure.locator(".cartesianlayer :is(.point, image)").count() > 0
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def test_every_chart_draws(page, result):
    assert_drawn(page, CHARTS)
    assert page.locator("[data-chart=scatter] .point").count() == len(result.rules)
    assert page.locator("[data-chart=points] .point").count() == 12


def test_a_phone_gets_every_chart_and_the_tree_on_its_side(browser, path):
    with opened(browser, path, 360) as page:
        assert_drawn(page, CHARTS)
        assert page.locator("[data-chart=dendrogram] .ytick").count() == 12
        page.set_viewport_size({"width": 1200, "height": 900})
        expect(page.locator("[data-chart=dendrogram] .xtick")).to_have_count(12)


def test_odd_results_draw(browser, tmp_path):
    db = tmp_path / "odd.duckdb"
    pipeline.cluster(pl.DataFrame({"x": np.arange(300) ** 2}), method="single", k=100, db=db)
    pipeline.cluster(pl.DataFrame({"x": [1], "y": [2]}), method="ward", k=1, db=db, name="one")
    pipeline.rules(pl.DataFrame({"b": [1, 2], "i": ["a", "b"]}), basket="b", item="i", db=db, name="without")
    with opened(browser, pipeline.report(db=db, output=tmp_path / "odd.html"), 1200) as page:
        assert_drawn(page, ["profiles", "dendrogram", "points"] * 2 + ["items"])


def test_markup_stays_text_in_labels(page, table):
    for place in (
        "[data-chart=items] .annotation",
        "[data-chart=dendrogram] .xtick",
    ):
        assert set(MARKUP) <= set(page.locator(place).all_text_contents())
    assert set(MARKUP) & set(page.locator("[data-chart=network] .annotation").all_text_contents())
    assert {MARKUP[0], MARKUP[3]} <= set(page.locator("[data-chart=profiles] .ytick").all_text_contents())
    assert set(MARKUP) <= set(table.locator("option").all_text_contents())
    expect(table.locator("th[data-field=group]")).to_have_text("<u>shop</u>")
    assert page.locator("main :is(img, u, a, i:not(:empty))").count() == 0


@pytest.mark.parametrize("chart", ["items", "scatter", "network", "profiles", "dendrogram", "points"])
def test_markup_stays_text_in_tooltips(page, chart):
    tooltips = page.locator(f"[data-chart={chart}] .plot").evaluate(
        """(plot) => plot.data.flatMap((trace, curveNumber) => (trace.hovertext ?? []).slice(0, 25).map((text, at) => {
            Plotly.Fx.hover(plot, [Array.isArray(text) ? { xval: 0, yval: at } : { curveNumber, pointNumber: at }]);
            const shown = plot.querySelector(".hovertext")?.textContent ?? "";
            Plotly.Fx.unhover(plot);
            return shown;
        }))"""
    )
    assert MARKUP[0] in "".join(tooltips)
    assert MARKUP[3] in "".join(tooltips)


def test_no_button_sends_a_chart_anywhere(page):
    buttons = page.locator(".modebar-btn").evaluate_all("(all) => all.map((each) => each.dataset.title)")
    assert len(set(buttons)) == 2
    assert all(title.startswith(("Download", "Reset")) for title in buttons)


def test_nor_does_a_notebook_s_chart(browser, result, tmp_path):
    def buttons(figure):
        figure.write_html(tmp_path / "chart.html")
        with browser.new_page(offline=True) as page:
            page.goto((tmp_path / "chart.html").as_uri())
            page.wait_for_selector(".modebar-btn", state="attached")
            return set(page.locator(".modebar-btn").evaluate_all("(all) => all.map((each) => each.dataset.title)"))

    (removed,) = buttons(result.plot.elbow().update_layout(modebar_remove="")) - buttons(result.plot.elbow())
    assert re.search("(?i)cloud|share", removed)


def test_a_chart_can_be_saved_as_a_picture(page):
    page.locator("[data-chart=elbow] .plot").hover()
    with page.expect_download() as download:
        page.locator("[data-chart=elbow] .modebar-btn").first.click()
    assert download.value.path().read_bytes().startswith(b"\x89PNG")


def test_redundant_rules_are_hidden_until_asked_for(table, result):
    expect_rules(table, result, "NOT is_redundant")
    table.get_by_label("Show redundant rules").check()
    expect_rules(table, result, "true")


def test_search_takes_names_and_codes_in_any_case(table, result):
    table.get_by_label("Search").fill("CREME p5")
    expect_rules(table, result, "NOT is_redundant AND list_has_all(antecedent || consequent, ['P5', 'P6'])")
    table.get_by_label("Search").fill("nothing like it")
    expect(table.get_by_role("status")).to_have_text("No rule matches.")


def test_item_side_and_group_filters_combine(table, result):
    table.locator("[name=product]").select_option(label=MARKUP[1])
    expect_rules(table, result, "NOT is_redundant AND 'P1' IN antecedent || consequent")
    table.locator("[name=side]").select_option(label="Then")
    expect_rules(table, result, "NOT is_redundant AND 'P1' IN consequent")
    table.locator("[name=group]").select_option(label="(no value)")
    expect_rules(table, result, """NOT is_redundant AND 'P1' IN consequent AND "<u>shop</u>" IS NULL""")


@pytest.mark.parametrize(("measure", "unit"), [("support", 100), ("confidence", 100), ("lift", 1)])
def test_a_threshold_is_inclusive(table, result, measure, unit):
    values = result.rules.filter(~pl.col("is_redundant"))[measure].unique().sort()
    threshold = values[len(values) // 2]
    table.locator(f"[name={measure}]").fill(str(threshold * unit))
    expect_rules(table, result, f"NOT is_redundant AND {measure} >= {threshold} - 1e-12")


def test_headings_sort_both_ways_with_infinity_at_the_top(table, result):
    table.get_by_label("Show all measures").check()
    rules = result.rules.filter(~pl.col("is_redundant")).with_columns(pl.col("conviction").round(6))
    for is_descending in (True, False):
        table.get_by_role("button", name="Conviction").click()
        expected = rules.sort("conviction", "rule_id", descending=[is_descending, False])
        assert listed(table) == expected["rule_id"].to_list()
        assert (table.locator("td[data-field=conviction]").first.text_content() == "∞") == is_descending
