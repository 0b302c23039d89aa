"""The report as a reader uses it, in Chromium and in Firefox."""

import csv
import io
import re

import numpy as np
import polars as pl
import pytest
from selenium.webdriver import ActionChains, Keys

import pipeline
from tests.reporting.browsers import BROWSERS, DESKTOP, PHONE, started

# Short enough not to be wrapped or cut in any chart.
MARKUP = ["<i>it</i>", "<img/src=x>", "</script><!--", "%{x}&lt;$a$", "<a href=x>a"]
LONG = "very long name " * 40
CHARTS = ["profiles", "dendrogram", "items", "scatter", "network", "points", "elbow", "silhouette"]
NAMES = [
    "RED BAG",
    "RED MUG",
    "BLUE BAG",
    "RED BAG, LARGE",
    '=SUM(A1) 7" frame',
    "Crème fraîche",
    "Tea",
    "POSTAGE",
    "Iced tea",
]
KEPT = "NOT is_redundant"


@pytest.fixture(scope="module", params=[pytest.param(each, marks=pytest.mark.xdist_group(each)) for each in BROWSERS])
def browser(request, tmp_path_factory):
    with started(request.param, tmp_path_factory.mktemp("downloads")) as tab:
        yield tab


@pytest.fixture
def tab(browser):
    """A page may fetch nothing, and complain of nothing."""
    browser.complaints.clear()
    yield browser
    fetched = browser.run("return performance.getEntriesByType('resource').map((each) => each.name)")
    assert [url for url in fetched if not url.startswith(("blob:", "data:"))] == browser.complaints == []


@pytest.fixture(scope="module")
def odd(tmp_path_factory):
    """Grouped rules and a tree, with markup wherever a user's text can go."""
    db, random = tmp_path_factory.mktemp("odd") / "shop.duckdb", np.random.default_rng(0)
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
    result = pipeline.cluster(rows, id="id", method="centroid", k="1..4", db=db)
    return result, result.report(db.with_name("report.html"))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """Names that share words, and dear postage in half the baskets."""
    random, themes = np.random.default_rng(0), [(0, 4), (1, 2, 5), (3, 6), (8, 9), (10, 11), (12, 13)]
    names = [*NAMES, *(f"Other {at}" for at in range(5))]
    lines = [
        (basket, f"P{item}", names[item], 90.0 if item == 7 else 1.0 + item)
        for basket in range(1500)
        for item in {*themes[random.integers(6)], *random.integers(14, size=1).tolist(), *[7] * (basket % 2)}
    ]
    sales = pl.DataFrame(lines, ["basket", "item", "label", "price"], orient="row")
    thresholds = {"min_support": 0.002, "min_confidence": 0.05}
    result = pipeline.rules(sales, basket="basket", item="item", label="label", amount="price", **thresholds)
    return result, result.report(tmp_path_factory.mktemp("shop") / "report.html")


@pytest.fixture
def table(tab, shop):
    tab.open(shop[1])
    return tab


def listed(tab):
    """The ids of the rules on every page of the table."""
    return tab.run("""
        const [previous, next] = document.querySelectorAll(".pager button");
        const shown = () => [...document.querySelectorAll("td[data-field=id]")].map((cell) => Number(cell.textContent));
        const ids = shown();
        while (next.ariaDisabled !== "true") { next.click(); ids.push(...shown()); }
        while (previous.ariaDisabled !== "true") previous.click();
        return ids;""")


def ids(made, condition):
    found = made[0].sql(
        f"SELECT rule_id FROM (SELECT *, antecedent || consequent AS items FROM rules) WHERE {condition}"
    )
    assert len(found) > 0
    return sorted(found["rule_id"])


def assert_drawn(tab, charts):
    tab.wait_for_charts()
    assert tab.each("figure", "it.dataset.chart") == charts
    assert all(tab.each("figure", "it.querySelectorAll('.cartesianlayer :is(.point, image)').length"))
    assert tab.run("return document.documentElement.scrollWidth <= innerWidth")


def test_every_chart_draws_and_markup_stays_text(tab, odd):
    tab.open(odd[1])
    assert_drawn(tab, CHARTS)
    assert len(tab.texts("[data-chart=scatter] .point")) == len(odd[0].rules)
    assert len(tab.texts("[data-chart=points] .point")) == 12
    for place in ("[data-chart=items] .annotation", "[data-chart=dendrogram] .xtick", ".facts .item"):
        assert set(MARKUP) <= set(tab.texts(place))
    assert set(MARKUP) & set(tab.texts("[data-chart=network] .annotation"))
    assert {MARKUP[0], MARKUP[3]} <= set(tab.texts("[data-chart=profiles] .ytick"))
    assert tab.texts("th[data-field=group]") == ["<u>shop</u>"]
    tab.fill("item", MARKUP[1])
    assert tab.texts(".facts h3") == [f"{MARKUP[1]} P1"]
    assert not tab.texts("main :is(img, u, a:not(.item), i:not(:empty))")
    for chart in ("items", "scatter", "network", "profiles", "dendrogram", "points"):
        tooltips = tab.each(
            f"[data-chart={chart}] .plot",
            """it.data.flatMap((trace, curveNumber) => (trace.hovertext ?? []).slice(0, 25).map((text, at) => {
                Plotly.Fx.hover(it, [Array.isArray(text) ? { xval: 0, yval: at } : { curveNumber, pointNumber: at }]);
                const shown = it.querySelector(".hovertext")?.textContent ?? "";
                Plotly.Fx.unhover(it);
                return shown;
            })).join()""",
        )
        assert MARKUP[0] in tooltips[0] and MARKUP[3] in tooltips[0], chart


def test_on_a_phone_nothing_is_cut_off_without_a_sign(tab, odd):
    tab.open(odd[1], PHONE)
    assert_drawn(tab, CHARTS)
    assert len(tab.texts("[data-chart=dendrogram] .ytick")) == 12
    tab.click("[name=measures]")
    is_cut = (
        "it.clientWidth && it.scrollWidth > it.clientWidth + 1 && !it.matches('.overflowing, .card:has(.overflowing)')"
    )
    assert not any(tab.each("nav div, .card, .scroll, .bar, td", f"{is_cut} && it.outerHTML.slice(0, 99)"))
    tab.resize(DESKTOP)
    tab.wait(lambda: len(tab.texts("[data-chart=dendrogram] .xtick")) == 12)


def test_odd_results_draw(tab, tmp_path):
    db = tmp_path / "odd.duckdb"
    pipeline.cluster(pl.DataFrame({"x": np.arange(300) ** 2}), method="single", k=100, db=db)
    pipeline.cluster(pl.DataFrame({"x": [1], "y": [2]}), method="ward", k=1, db=db, name="one")
    pipeline.rules(pl.DataFrame({"b": [1, 2], "i": ["a", "b"]}), basket="b", item="i", db=db, name="without")
    tab.open(pipeline.report(db=db, output=tmp_path / "odd.html"))
    assert_drawn(tab, ["profiles", "dendrogram"] * 2 + ["items", "points", "points"])


def test_a_chart_can_be_saved_but_not_sent_anywhere(table):
    table.wait_for_charts()
    titles = set(table.each(".modebar-btn", "it.dataset.title"))
    assert len(titles) == 2 and all(title.startswith(("Download", "Reset")) for title in titles)
    table.click("[data-chart=items] .modebar-btn")
    assert table.downloaded("items.png").startswith(b"\x89PNG")


def test_nor_can_a_notebook_s_chart_be_sent(browser, odd, tmp_path):
    def buttons(figure):
        figure.write_html(tmp_path / "chart.html")
        browser.open(tmp_path / "chart.html")
        return browser.wait(lambda: set(browser.each(".modebar-btn", "it.dataset.title")))

    (removed,) = buttons(odd[0].plot.elbow().update_layout(modebar_remove="")) - buttons(odd[0].plot.elbow())
    assert re.search("(?i)cloud|share", removed)


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_the_first_screen_has_highlights_with_their_money(tab, shop, size):
    tab.open(shop[1], size)
    shown = tab.each("#highlights-1 li", "it.getBoundingClientRect().bottom <= innerHeight && it.textContent")[:3]
    for text, revenue in zip(shown, shop[0].highlights.sort("rank")["revenue"][:3], strict=True):
        assert f"{revenue:,.0f} in sales" in text


def test_a_search_finds_the_rules_that_hold_an_item(table, shop):
    assert sorted(listed(table)) == ids(shop, KEPT)
    searches = {
        "red bag": "'P0' IN items",
        "“Red Bag”": "'P0' IN items",
        "bag red": "list_has_any(items, ['P0', 'P3'])",
        '"d ba"': "list_has_any(items, ['P0', 'P3'])",
        "RED BAG, LARGE": "'P3' IN items",
        "red bag, large, tea": "list_has_all(items, ['P3', 'P6'])",
        '"red mug" "blue bag"': "list_has_all(items, ['P1', 'P2'])",
        "CREME, p1": "list_has_all(items, ['P1', 'P5'])",
        '7" frame': "'P4' IN items",
    }
    for text, condition in searches.items():
        table.fill("search", text)
        assert sorted(listed(table)) == ids(shop, f"{KEPT} AND {condition}"), text
    table.fill("search", "")
    for text, gone in {
        "tea, bag": "'P6', 'P8', 'P0', 'P2', 'P3'",
        '"red bag"': "'P0'",
        "creme fraiche": "'P5'",
    }.items():
        table.fill("without", text)
        assert sorted(listed(table)) == ids(shop, f"{KEPT} AND NOT list_has_any(items, [{gone}])"), text
    table.fill("search", "blue mug")
    assert table.texts("[role=status]") == ["No rule matches."]


def test_filters_combine(tab, odd):
    tab.open(odd[1])
    assert not tab.one("[name=side]").is_enabled()
    tab.fill("search", MARKUP[1])
    for words, side in {"If": "antecedent", "Then": "consequent"}.items():
        tab.choose("side", words)
        assert sorted(listed(tab)) == ids(odd, f"{KEPT} AND 'P1' IN {side}")
    tab.choose("group", "(no value)")
    tab.click("[name=redundant]")
    assert sorted(listed(tab)) == ids(odd, """'P1' IN consequent AND "<u>shop</u>" IS NULL""")
    tab.click("[type=reset]")
    tab.wait(lambda: sorted(listed(tab)) == ids(odd, KEPT))


def test_a_threshold_is_inclusive(table, shop):
    for measure, unit in [("support", 100), ("confidence", 100), ("lift", 1)]:
        values = shop[0].rules.filter(~pl.col("is_redundant"))[measure].unique().sort()
        threshold = values[len(values) // 2]
        table.fill(measure, str(threshold * unit))
        assert sorted(listed(table)) == ids(shop, f"{KEPT} AND {measure} >= {threshold} - 1e-12")
        table.fill(measure, "")


def test_headings_sort_both_ways_with_infinity_at_the_top(tab, odd):
    tab.open(odd[1])
    tab.click("[name=measures]")
    rules = odd[0].rules.filter(~pl.col("is_redundant")).with_columns(pl.col("conviction").round(6))
    for is_descending in (True, False):
        tab.click("th[data-field=conviction] button")
        assert (
            listed(tab) == rules.sort("conviction", "rule_id", descending=[is_descending, False])["rule_id"].to_list()
        )
        assert (tab.texts("td[data-field=conviction]")[0] == "∞") == is_descending


def test_postage_can_be_left_out_of_a_ranking_by_revenue(table, shop):
    table.click("th[data-field=revenue] button")
    assert "do not add it up" in table.one(".rules").text
    assert table.one(".crowded").text.startswith("POSTAGE is in 15 of the first 15 rules.")
    table.click(".crowded button")
    assert sorted(listed(table)) == ids(shop, f"{KEPT} AND 'P7' NOT IN items")
    table.click("[name=once]")
    query = f"SELECT DISTINCT list_sort(antecedent || consequent) AS items, revenue FROM rules WHERE {KEPT}"
    sets = shop[0].sql(f"FROM ({query}) WHERE 'P7' NOT IN items ORDER BY revenue DESC")
    assert table.texts("td[data-field=revenue]") == [f"{each:,.2f}" for each in sets["revenue"][:15]]


def test_a_rule_below_chance_is_marked(table, shop):
    table.click("th[data-field=lift] button")
    assert shop[0].rules["lift"].min() < 1
    assert table.texts("tbody .flag")[0] == "(no more often than chance)"
    assert "tend" not in table.one("main").text


def filtered(table, shop):
    table.fill("search", "P4")
    table.fill("confidence", "6")
    wanted = ids(shop, f"{KEPT} AND 'P4' IN items AND confidence >= 0.06")
    assert len(wanted) > 15
    return wanted


@pytest.mark.parametrize("way", ["download", "copy"])
def test_every_rule_that_matches_can_be_taken_to_a_spreadsheet(table, shop, way):
    wanted = filtered(table, shop)
    table.click(f"[name={way}]")
    text = table.downloaded("rules-main.csv").decode() if way == "download" else table.pasted()
    assert text.startswith("\ufeff") == (way == "download")
    rows = list(csv.DictReader(io.StringIO(text.lstrip("\ufeff")), delimiter="," if way == "download" else "\t"))
    assert [int(row["Rule id"]) for row in rows] == wanted
    for row in rows:
        rule = shop[0].rules.row(int(row["Rule id"]) - 1, named=True)
        assert (row["If codes"], int(row["Baskets"])) == (" + ".join(rule["antecedent"]), rule["count"])
        assert (float(row["Revenue"]), float(row["Lift"])) == pytest.approx((rule["revenue"], rule["lift"]))
        assert not any(cell.startswith("=") for cell in row.values())
    assert f"'{NAMES[4]}" in {row["Then"] for row in rows}


def test_selected_names_stay_apart_when_copied(table):
    table.fill("search", "red mug, blue bag")
    table.choose("side", "If")
    table.click(".stated")
    table.run("getSelection().selectAllChildren(document.querySelector('.rules tbody'))")
    table.press("c")
    assert "RED MUG + BLUE BAG" in table.pasted()


@pytest.mark.parametrize("is_alone", [True, False])
def test_a_print_has_every_rule_that_matches_and_says_which(table, shop, is_alone):
    wanted = filtered(table, shop)
    table.wait_for_charts()
    if is_alone:
        table.run("window.print = () => {}")  # A driven browser has no dialog, and prints when it is told to.
        table.click("[name=print]")
    text, heights = table.printed()
    assert f"{len(wanted)} rules, with {NAMES[4]}, confidence at least 6%" in " ".join(text.split())
    assert len(re.findall(r"\d% +\d+\.\d\d +\d+\.\d\d ", text)) == len(wanted)
    assert heights["frame"] >= 9
    assert ("What sells together" in text) == ("Support (logarithmic scale)" in text) == (not is_alone)
    table.wait(lambda: len(table.texts(".rules tbody tr")) == 15)


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_paging_keeps_the_button_and_the_focus_and_shows_the_new_page(tab, shop, size):
    tab.open(shop[1], size)
    tab.wait_for_charts()
    tab.fill("search", "P4")
    tab.run("document.querySelector('.rules tbody tr:nth-child(9)').scrollIntoView()")
    place = tab.box("[name=next]")
    ActionChains(tab.driver).click(tab.one("[name=next]")).perform()
    assert tab.texts("[role=status]")[0].startswith("16")
    for _ in range(9):
        assert tab.box("[name=next]") == pytest.approx(place, abs=1)
        assert place["bottom"] < tab.box(".rules tbody tr")["top"] < size[1] / 2
        assert tab.driver.switch_to.active_element == tab.one("[name=next]")
        ActionChains(tab.driver).send_keys(Keys.ENTER).perform()
    assert tab.each("[name=next]", "it.ariaDisabled") == ["true"]


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_the_menu_leads_to_the_table_and_a_reload_keeps_its_filters(tab, shop, size):
    tab.open(shop[1], size)
    filtered(tab, shop)
    for place in ("th[data-field=count] button", "[name=redundant]", "[name=next]", *["nav summary"] * (size == PHONE)):
        tab.click(place)
    tab.one(f"nav {'details' if size == PHONE else '> div'} a[href='#rules-1']").click()
    assert tab.box("nav")["bottom"] <= tab.box("#rules-1 h2")["top"] < 100
    before = tab.texts(".stated, [role=status], .rules td")
    tab.driver.refresh()
    assert tab.texts(".stated, [role=status], .rules td") == before
    assert before[1].startswith("16")


def test_an_item_can_be_chosen_to_see_everything_about_it(table, shop):
    first = shop[0].highlights.sort("rank").row(0, named=True)
    item = shop[0].items.row(by_predicate=pl.col("item") == first["antecedent"][0], named=True)
    table.click("#highlights-1 .item")
    assert table.box("#lookup-1")["top"] < 100
    facts = table.texts(".facts")[0]
    assert facts.startswith(f"{item['label']} {item['item']}")
    assert f"Baskets: {item['count']:,}." in facts and f"in {first['count']:,} baskets" in facts
    table.click(".facts button")
    assert sorted(listed(table)) == ids(shop, f"{KEPT} AND '{item['item']}' IN items")
