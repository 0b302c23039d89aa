"""The report as a reader uses it, in Chromium and in Firefox.

Tests of the same page stand together, since a page that is open is not loaded again.
"""

import csv
import io
import re

import numpy as np
import polars as pl
import pytest
from selenium.webdriver import ActionChains, Keys

import pipeline
from pipeline.text import money
from tests.helpers import SALES
from tests.reporting.browsers import A4, BROWSERS, DESKTOP, LETTER, PHONE, started
from tests.reporting.conftest import LATE
from tests.reporting.test_report import mine, sales, strangers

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
    "CAKE TIN",
    "BUNTING",
    "DOTCOM POSTAGE",
    "POSTCARD",
    "SALT + PEPPER",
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
    lines = [
        (basket, "POST" if item == 7 else f"P{item}", NAMES[item], 90.0 if item == 7 else 1.0 + item)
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
        const [previous, next] = document.querySelectorAll(".rules .pager button");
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
    tab.fill("item", MARKUP[1], ".lookup")
    assert tab.texts(".facts h3") == [f"{MARKUP[1]} P1"]
    assert not tab.texts("main :is(img, u, a:not([href^='#']), i:not(:empty))")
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


def test_on_paper_charts_are_whole_and_every_page_has_its_heading(tab, odd):
    paper = A4 if tab.driver.name == "firefox" else LETTER
    tab.open(odd[1])
    tab.wait_for_charts()
    headings = tab.texts("h2")
    pages = [" ".join(page.split()) for page in tab.printed(paper)[0].split("\f")[:-1]]
    assert len(pages) > 5
    assert [page[:60] for page in pages[1:] if not page.startswith(tuple(headings))] == []
    # A chart's title is above it, and these words are at its foot.
    feet = {
        "Support against confidence": "Support",
        "Elbow": "Number of clusters, k",
        "Silhouette": "Number of clusters, k",
    }
    for title, foot in feet.items():
        assert any(foot in page.partition(title)[2] for page in pages), title
    assert all(
        0 < height <= 740 for height in tab.each("figure", "parseFloat(it.style.getPropertyValue('--paper-height'))")
    )
    tab.wait_for_charts()


def test_a_chart_can_be_saved_but_not_sent_anywhere(table):
    table.wait_for_charts()
    titles = set(table.each(".modebar-btn", "it.dataset.title"))
    assert len(titles) == 2 and all(title.startswith(("Download", "Reset")) for title in titles)
    table.click("[data-chart=items] .modebar-btn")
    assert table.downloaded("items.png").startswith(b"\x89PNG")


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
        "RED MUG + BLUE BAG": "list_has_all(items, ['P1', 'P2'])",
        "red mug → salt + pepper": "list_has_all(items, ['P1', 'P13'])",
        "tin": "'P9' IN items",
        "bunt": "'P10' IN items",
    }
    for text, condition in searches.items():
        table.fill("search", text)
        assert sorted(listed(table)) == ids(shop, f"{KEPT} AND {condition}"), text
    table.fill("search", "")
    for text, gone in {
        "tea, bag": "'P6', 'P8', 'P0', 'P2', 'P3'",
        '"red bag"': "'P0'",
        "creme fraiche": "'P5'",
        "tin": "'P9'",
        "post": "'POST', 'P11'",
        "postage": "'POST', 'P11'",
    }.items():
        table.fill("without", text)
        assert sorted(listed(table)) == ids(shop, f"{KEPT} AND NOT list_has_any(items, [{gone}])"), text
    table.fill("search", "blue mug")
    assert table.texts(".rules [role=status]") == ["No rule matches."]


def test_a_threshold_is_inclusive(table, shop):
    for measure, unit in [("support", 100), ("confidence", 100), ("lift", 1)]:
        values = shop[0].rules.filter(~pl.col("is_redundant"))[measure].unique().sort()
        threshold = values[len(values) // 2]
        table.fill(measure, str(threshold * unit))
        assert sorted(listed(table)) == ids(shop, f"{KEPT} AND {measure} >= {threshold} - 1e-12")
        table.fill(measure, "")
    table.one("[name=lift]").send_keys("1.05")
    assert "lift at least 1.05" in table.texts(".stated")[0]


def test_postage_can_be_left_out_of_a_ranking_by_revenue(table, shop):
    table.click("th[data-field=revenue] button")
    assert "do not add it up" in table.one(".rules").text
    assert table.one(".crowded").text.startswith("POSTAGE is in 15 of the first 15 rules.")
    table.click(".crowded button")
    assert sorted(listed(table)) == ids(shop, f"{KEPT} AND 'POST' NOT IN items")
    table.click("[name=once]")
    query = f"SELECT DISTINCT list_sort(antecedent || consequent) AS items, revenue FROM rules WHERE {KEPT}"
    sets = shop[0].sql(f"FROM ({query}) WHERE 'POST' NOT IN items ORDER BY revenue DESC")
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
    assert heights["frame"] >= (9 if is_alone else 8)  # A tall chart is scaled to fit its sheet.
    assert ("What sells together" in text) == ("Support (logarithmic scale)" in text) == (not is_alone)
    table.wait(lambda: len(table.texts(".rules tbody tr")) == 15)


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_paging_keeps_the_button_and_the_focus_and_shows_the_new_page(tab, shop, size):
    tab.open(shop[1], size)
    tab.wait_for_charts()
    tab.fill("search", "P4")
    tab.run("document.querySelector('.rules tbody tr:nth-child(9)').scrollIntoView()")
    place = tab.box(".rules [name=next]")
    ActionChains(tab.driver).click(tab.one(".rules [name=next]")).perform()
    assert tab.texts(".rules [role=status]")[0].startswith("16")
    for _ in range(3):
        assert tab.box(".rules [name=next]") == pytest.approx(place, abs=1)
        assert place["bottom"] < tab.box(".rules tbody tr")["top"] < size[1] / 2
        assert tab.focused() == tab.one(".rules [name=next]")
        ActionChains(tab.driver).send_keys(Keys.ENTER).perform()
    assert tab.each(".rules [name=next]", "it.ariaDisabled") == ["true"]


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_back_and_forward_show_what_the_address_names_with_the_focus_where_it_was(tab, shop, size):
    def seen():
        tab.settle()
        return tab.driver.current_url, tab.texts(".stated, .rules [role=status], .rules td, .facts h3")

    tab.open(shop[1], size)
    tab.wait_for_charts()
    filtered(tab, shop)
    for place in ("th[data-field=count] button", "[name=redundant]", ".rules [name=next]"):
        tab.click(place)
    link = ".rules tbody tr:nth-child(3) .item"
    tab.run("arguments[0].scrollIntoView({block: 'center'})", tab.one(link))
    steps, top, (caption, *_) = [seen()], tab.box(link)["top"], tab.texts(link)
    tab.one(link).click()
    steps.append(seen())
    assert tab.texts(".facts h3")[0].startswith(caption)
    assert tab.box("nav")["bottom"] <= tab.box("#lookup-1 h2")["top"] < 100
    tab.click(".facts .action")
    steps.append(seen())
    code = shop[0].items.filter(label=caption)["item"].item()
    assert tab.texts(".stated")[0].startswith(
        f"{len(ids(shop, f'{KEPT} AND {code!r} IN items'))} rules, with {caption}, in"
    )
    for step in (steps[1], steps[0]):
        tab.driver.back()
        assert seen() == step
    assert tab.focused() == tab.one(link) and tab.box(link)["top"] == pytest.approx(top, abs=1)
    tab.driver.forward()
    assert seen() == steps[1]
    if size == DESKTOP:
        tab.open_afresh(steps[0][0])
        assert seen() == steps[0] and tab.box("#rules-1")["top"] < 100


def test_a_name_s_link_leads_to_its_item_in_a_new_tab_too(table):
    (caption, *_), (href, *_) = table.texts("#highlights-1 .item"), table.each("#highlights-1 .item", "it.hash")
    table.visit(href)
    assert table.texts(".facts h3")[0].startswith(caption) and table.box("#lookup-1")["top"] < 100


def test_the_keyboard_s_focus_stays_in_view_and_escape_closes_the_menu(tab, shop):
    tab.open(shop[1], PHONE)
    tab.wait_for_charts()
    last = tab.one(".rules tbody tr:nth-child(9) .item")
    tab.run("arguments[0].focus(); arguments[0].scrollIntoView(); scrollBy(0, -150)", last)
    for _ in range(8):
        ActionChains(tab.driver).key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()
        assert tab.box(".rules .pager")["bottom"] <= tab.box(":focus")["top"] < PHONE[1]
    tab.one("nav summary").click()
    assert tab.one("nav details a").is_displayed()
    ActionChains(tab.driver).send_keys(Keys.TAB, Keys.ESCAPE).perform()
    assert tab.each("nav details", "it.open") == [False] and tab.focused() == tab.one("nav summary")
    tab.one("nav summary").click()
    tab.one("nav details a[href='#rules-1']").click()
    assert tab.box("nav")["bottom"] <= tab.box("#rules-1 h2")["top"] < 100


def every_row(tab, place, expression):
    """Something of each row on every page of a list."""
    script = f"""
        const list = document.querySelector(arguments[0]);
        const next = list.querySelector("[name=next]");
        const shown = () => [...list.querySelector("[data-rows]").children].map((it) => {expression});
        const found = shown();
        while (next && next.ariaDisabled !== "true") {{ next.click(); found.push(...shown()); }}
        return found;"""
    return tab.run(script, place)


def test_highlights_families_and_substitutes_are_all_there_and_sort_by_money(tab, grocer):
    tab.open(grocer[1])
    lists = {
        "#highlights-1 .list": "SELECT revenue FROM highlights",
        "#families-1 .list": "SELECT sum(amount) FROM families JOIN sales_items USING (item) GROUP BY family",
        "[data-name=needs]": "SELECT sum(revenue) FROM range.range_review WHERE need_items > 1 GROUP BY need",
    }
    for place, query in lists.items():
        expected = pipeline.sql(f"{query} ORDER BY 1 DESC", db=grocer[0]).to_series()
        tab.choose("sort", "Money", place)
        assert every_row(tab, place, "it.querySelector('b').textContent") == list(map(money, expected))
    assert tab.texts("#highlights-1 [role=status]") == ["11\u201311 of 11 highlights, by money."]
    kept = tab.driver.current_url.partition("#")[2]
    tab.fill("search", "pasta", "#highlights-1")
    found = tab.texts("#highlights-1 li")
    assert all("Pasta" in each for each in found)
    assert tab.texts("#highlights-1 [role=status]")[0].startswith(
        f"1\u2013{len(found)} of {len(found)} with “pasta”, of 11"
    )
    tab.visit(kept)
    assert tab.texts("#highlights-1 [role=status]") == ["11\u201311 of 11 highlights, by money."]


def test_every_table_sorts_by_its_headings(tab, grocer):
    tab.open(grocer[1])
    assert all(tab.each("table:has(tbody tr + tr)", "Boolean(it.querySelector('thead button'))"))
    offered = pipeline.sql("SELECT count(*) FROM offers GROUP BY item ORDER BY 1", db=grocer[0]).to_series().to_list()
    for expected in (offered[::-1], offered):
        tab.click("#suggestions-1 .list th.number button")
        assert every_row(tab, "#suggestions-1 .list", "Number(it.cells[1].textContent)") == expected


def test_a_look_up_gives_whole_lists_or_says_how_much_or_none(tab, grocer):
    def topic(title):
        return next(each for each in tab.texts(".facts > div") if each.startswith(title))

    tab.open(grocer[1])
    tab.fill("item", "pasta", ".lookup")
    ((item, amount),) = pipeline.sql("SELECT item, amount FROM sales_items WHERE label = 'Pasta'", db=grocer[0]).rows()
    assert topic("Money main").startswith(f"Money main {amount:,.0f} of ")
    assert topic("Bought in its place").endswith("None, or too few buyers to tell.")
    query = f"SELECT count(*) FROM rules WHERE {KEPT} AND '{item}' IN antecedent || consequent"
    total, lines = pipeline.sql(query, db=grocer[0]).item(), "[data-topic=rules-1] > p:not(.part)"
    assert len(tab.texts(lines)) == 5 and f"5 of {total}. Show all {total}" in topic("Commonest rules main")
    tab.click("[data-topic=rules-1] button")
    assert len(tab.texts(lines)) == total and "open=rules-1" in tab.driver.current_url
    tab.fill("item", "Pasta + Tomato sauce", ".lookup")
    assert tab.texts(".facts h3") == ["Pasta + Tomato sauce"]
    assert tab.texts(lines) and all("Pasta" in each and "Tomato sauce" in each for each in tab.texts(lines))


def test_two_groups_stand_side_by_side_even_where_one_does_not_list_the_rule(tab, grocer):
    tab.open(grocer[1])
    tab.fill("search", "nori", "#rules-2")
    assert set(tab.texts("#rules-2 td[data-field=group]")) == {"Harbour"}
    tab.click("#rules-2 td[data-field=group] a")
    tab.choose("second", "Station", "#groups-1")
    assert tab.texts("#groups-1 th")[1::2][:2] == ["Harbour: confidence", "Station: confidence"]
    lines = pl.read_csv(SALES).filter(pl.sql_expr(LATE), pl.col("quantity") > 0)
    baskets = lines.group_by("store", "basket").agg(
        left=(pl.col("product") == "Nori").any(), right=(pl.col("product") == "Sushi rice").any()
    )
    (cells,) = [
        it
        for it in every_row(tab, "#groups-1", "[...it.cells].map((cell) => cell.textContent)")
        if it[0] == "Nori → Sushi rice"
    ]
    for store, at, mark in (("Harbour", 1, ""), ("Station", 3, " †")):
        own = baskets.filter(store=store)
        left, both = own["left"].sum(), (own["left"] & own["right"]).sum()
        assert cells[at : at + 2] == [
            f"{both / left:.1%} {both} of {left}{mark}",
            f"{both / left / own['right'].mean():.2f}",
        ]


def test_bars_are_long_enough_to_read_on_paper(tab, grocer):
    """The styles for print are switched on for a moment, at the width of a sheet."""
    tab.open(grocer[1], (705, 900))
    widths = tab.run("""
        const rules = [...document.querySelector("style:not([id])").sheet.cssRules];
        const forPrint = rules.filter((it) => it.conditionText === "print");
        forPrint.forEach((it) => (it.media.mediaText = "all"));
        const widths = [...document.querySelectorAll(".bar > i")].map((bar) => bar.offsetWidth);
        forPrint.forEach((it) => (it.media.mediaText = "print"));
        return widths;""")
    assert min(widths) > 250


@pytest.fixture(scope="module")
def oddities(tmp_path_factory):
    """Odd clusterings, no rules at all, and groups of which only one has a highlight."""
    db = tmp_path_factory.mktemp("oddities") / "odd.duckdb"
    groups = {"large": ["ab"] * 40 + strangers(200), "small": ["ab"] * 12 + strangers(4), "tiny": ["ab"] * 3}
    mine(pl.concat(sales(baskets, shop=pl.lit(name)) for name, baskets in groups.items()), by="shop", top=20, db=db)
    pipeline.cluster(pl.DataFrame({"x": np.arange(300) ** 2}), method="single", k=100, db=db)
    pipeline.cluster(pl.DataFrame({"x": [1], "y": [2]}), method="ward", k=1, db=db, name="one")
    mine(sales(["a", "b"]), db=db, name="without")
    return pipeline.report(db=db, output=db.with_name("odd.html"))


def test_odd_results_draw(tab, oddities):
    tab.open(oddities)
    assert_drawn(tab, ["profiles", "dendrogram"] * 2 + ["items", "scatter", "network", "items", "points", "points"])


def test_the_table_and_the_highlights_give_one_verdict(tab, oddities):
    tab.open(oddities)
    (said,) = tab.texts("#highlights-1 .groups")
    assert re.search(r"no highlight, in 1 of 3 groups. Chance could explain each.*No rule in 1 of 3", said)
    assert re.search(r"small 16 2 None: its rules may be chance tiny 3 0 No rule", said)
    marks = tab.each(".rules tbody tr", "[it.cells[0].textContent, it.querySelector('.flag')?.textContent ?? '']")
    # By its p-value alone, neither of the small group's rules would be marked.
    assert sorted(marks) == [["large", ""], ["large", "(a highlight)"], *[["small", "(may be chance)"]] * 2]


def test_nor_can_a_notebook_s_chart_be_sent(browser, odd, tmp_path):
    def buttons(figure):
        figure.write_html(tmp_path / "chart.html")
        browser.open_afresh((tmp_path / "chart.html").as_uri())
        return browser.wait(lambda: set(browser.each(".modebar-btn", "it.dataset.title")))

    (removed,) = buttons(odd[0].plot.elbow().update_layout(modebar_remove="")) - buttons(odd[0].plot.elbow())
    assert re.search("(?i)cloud|share", removed)
