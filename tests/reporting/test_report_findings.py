"""What the report leads with, set against the tables."""

import html
import json
import re

import numpy as np
import polars as pl
import pytest

import pipeline
from tests.helpers import SALES
from tests.reporting.conftest import BUYERS, LATE, LINES
from tests.reporting.test_report import Page, limited_page, mine, sales, strangers


@pytest.fixture(scope="module")
def db(grocer):
    return grocer[0]


@pytest.fixture(scope="module")
def shown(grocer):
    return Page(grocer[1])


def lookup(page):
    return json.loads(re.search(r'(?s)class="card lookup".*?application/json">(.*?)</script>', page.body)[1])


def section(page, anchor):
    """A section's text."""
    body = re.search(rf'(?s)<section id="{anchor}">(.*?)</section>', page.body)[1]
    return " ".join(html.unescape(re.sub(r"(?s)<script.*?</script>|<[^>]*>", "", body)).split())


def facts(page):
    """By item, each topic's facts about it."""
    data = lookup(page)
    codes, found = [code for _, code in data["items"]], {}
    for topic in (each for each in data["topics"] if each["analysis"] in ("", "main")):
        for _, about, left, _, *figures in topic["rows"]:
            for item in about:
                found.setdefault((codes[item], topic["title"]), []).append([*(codes[at] for at in left), *figures])
    return found


def test_findings_come_first_and_the_method_last(shown):
    findings = ["overview", "highlights", "families", "apart", "substitutes", "changes", "segments", "suggestions"]
    method = ["rule_method", "rule_method", "cluster_method", "runs"]
    assert shown.sections == [
        *findings,
        "highlights",
        "families",
        "lookup",
        "rules",
        "rules",
        "groups",
        "others",
        *method,
    ]
    assert set(re.findall(r'href="#([\w-]+)"', shown.body)) <= set(re.findall(r'id="([\w-]+)"', shown.body))


def test_segments_have_their_names_customers_and_money(shown, db):
    for it in pipeline.sql("FROM segments", db=db).iter_rows(named=True):
        figures = f"{it['customers']} of 280 customers spent {it['revenue']:,.0f}"
        assert f"{it['name']} no. {it['cluster']} main {figures}" in shown.text
        assert it["description"] in shown.text
    assert not re.search(r"\b(recency|monetary|Cluster \d)", shown.text)
    assert re.search(r"Of 3 to 4 segments, \d was chosen by how stable", section(shown, "segments-1"))


def test_suggestions_stand_beside_the_baselines(shown, db):
    for it in pipeline.sql("FROM evaluation", db=db).iter_rows(named=True):
        assert f"{it['method']}{it['hit_rate']:.1%} ({it['hit_rate_low']:.1%} to" in shown.text


def test_an_item_s_facts_are_the_tables(shown, db):
    found = facts(shown)
    query = "SELECT item, count, (SELECT count(*) FROM transactions), rank() OVER (ORDER BY -count), count(*) OVER ()"
    for item, *figures in pipeline.sql(f"{query} FROM items", db=db).rows():
        assert found[item, "Sales"] == [figures]
    for item, amount in pipeline.sql("SELECT item, sum(amount) FROM sales_lines GROUP BY 1", db=db).rows():
        assert found[item, "Money"][0][0] == pytest.approx(amount, abs=0.51)
    query = "SELECT item, list(neighbour ORDER BY rank) FROM neighbours WHERE basis = 'bought together' GROUP BY 1"
    for item, neighbours in pipeline.sql(query, db=db).rows():
        assert found[item, "Customers also bought"] == [neighbours]
    query = "SELECT item, count(*), (SELECT count(DISTINCT customer) FROM offers) FROM offers GROUP BY 1"
    for item, *figures in pipeline.sql(query, db=db).rows():
        assert found[item, "Offers"] == [figures]
    a, b, count, expected = pipeline.sql(
        "SELECT item_a, item_b, count, round(expected) FROM pairs WHERE relation = 'apart' ORDER BY count - expected",
        db=db,
    ).row(0)
    assert (found[a, "Seldom bought with"][0], found[b, "Seldom bought with"][0]) == (
        [b, count, expected],
        [a, count, expected],
    )


def test_text_for_managers_names_no_command_option_or_table(shown):
    anchors = re.findall(r'<section id="([\w-]+)"', shown.body)
    for anchor in anchors[: anchors.index("lookup-1")]:
        assert not re.search(
            r"--[a-z]|\bbasketry (rules|sql)|\b[Rr]un |[Tt]he table [a-z_]+ has", section(shown, anchor)
        )
    assert "<code>" not in shown.body.partition('id="lookup-1"')[0]
    assert "add --within and a column of categories" in section(shown, "runs-1")


def test_the_menu_and_every_heading_name_their_analysis(shown):
    menu = re.findall(r'(?s)<p role="group" aria-label="(\w+)">(.*?)</p>', shown.body.partition("<details>")[0])
    owners = {anchor: name for name, links in menu for anchor in re.findall(r'href="#([\w-]+)"', links)}
    assert (owners["highlights-1"], owners["highlights-2"], owners["substitutes-1"]) == ("main", "stores", "range")
    for anchor, name in owners.items():
        body = re.search(rf'(?s)<section id="{anchor}">(.*?)</section>', shown.body)[1]
        headings = re.findall(r"(?s)<h[23].*?</h[23]>", body)
        assert headings and all(f'<span class="name">{name}</span>' in each for each in headings), anchor


def test_each_section_says_which_sales_it_is_of(shown):
    for anchor in ("highlights-1", "families-1", "apart-1", "segments-1", "rules-1"):
        assert "main Sales from 2025-01-01 to 2025-12-31. " in section(shown, anchor)
    for anchor in ("highlights-2", "changes-1", "rules-2", "groups-1", "lookup-1"):
        assert f"Sales from 2025-03-01 to 2025-12-31. Only where “{LATE}”. Each store apart." in section(shown, anchor)
    assert "For the trial: Sales up to 2025-12-31." in section(shown, "suggestions-1")


def test_bars_state_their_scale_and_keep_to_it(shown):
    body = re.search(r'(?s)<section id="suggestions-1">(.*?)</section>', shown.body)[1]
    full = float(re.search(r"A full bar is ([\d.]+)% of those baskets", body)[1])
    bars = re.findall(r'width: ([\d.]+)%"></i></i><b>([\d.]+)%', body)
    assert len(bars) > 1
    assert [float(width) * full / 100 for width, _ in bars] == pytest.approx([float(it) for _, it in bars], abs=0.1)
    for each in shown.body.split("<section ")[1:]:
        assert ('class="bar' in each) <= ("A full bar is" in each)


def test_a_profile_gives_its_make_up_its_coverage_and_a_verdict(shown, db, tmp_path):
    text = section(shown, "segments-1")
    assert "known for 140 of the 280 customers" in text and "No segment differs" in text and "% ▲" not in text
    rows = pipeline.sql("SELECT share, overall_share FROM profiles WHERE value = '20s' ORDER BY cluster", db=db)
    assert "20s" + "".join(f"{each:.0%}" for each in (*rows["share"], rows["overall_share"][0])) in text

    cards = pipeline.sql(
        "SELECT customer, CASE cluster WHEN 1 THEN 'gold' ELSE 'plain' END AS card FROM members", db=db
    )
    k = pipeline.sql("SELECT count(*) FROM segments", db=db).item()
    text = Page(pipeline.segment(SALES, **BUYERS, k=k, profile=cards).report(tmp_path / "report.html")).text
    assert "Segments differ beyond chance in card." in text and "gold100% ▲" in text
    assert f"That number, {k}, was asked for" in text


def test_every_list_that_is_cut_says_so(tmp_path):
    pairs = [[f"a{at}", f"b{at}"] for at in range(35)] * 40
    frame = pl.concat(sales(pairs if at == 0 else [["a0"]], shop=pl.lit(at)) for at in range(400))
    shown = limited_page(mine(frame, by="shop"), tmp_path / "report.html", listed_rows=30, lookup_items=70)
    assert "the surest 30 of 35 highlights" in shown.text and "the largest 30 of 400 groups" in shown.text
    assert "the 100 largest of 400 groups" in shown.text
    data = lookup(shown)
    (topic,) = [each for each in data["topics"] if each["title"] == "Sales"]
    assert topic["totals"] == {str(data["items"].index(["a0", "a0"])): 400}
    assert len(facts(shown)["a0", "Sales"]) < 400 and len(facts(shown)["b0", "Sales"]) == 1


def test_a_lookup_that_lacks_some_items_says_so(tmp_path):
    shown = limited_page(mine(sales(strangers(100))), tmp_path / "report.html", lookup_items=60)
    assert len(facts(shown)) == 60
    assert "the details of the 60 commonest of 200 items" in shown.text


@pytest.mark.parametrize("command", ["rules", "affinities"])
def test_groups_named_like_the_report_s_own_columns(command, tmp_path):
    frame = pl.read_csv(SALES).with_columns(place="store", baskets=pl.lit(1), score=pl.lit("x"), total=pl.lit(2))
    result = getattr(pipeline, command)(frame, **LINES, by=["place", "baskets", "score", "total"], min_count=30)
    assert "Harbour, 1, x, 2" in Page(result.report(tmp_path / "report.html")).text


def test_clusters_of_customers_are_in_a_shop_s_words(tmp_path):
    customers = pipeline.customers(SALES, **BUYERS).customers
    result = pipeline.cluster(customers, id="customer", scale="log", k="2..4", min_size="5%")
    page = Page(result.report(tmp_path / "report.html"))
    text = page.text
    first = customers.join(result.labels.filter(cluster=1), left_on="customer", right_on="id")
    assert f"last bought {first['recency'].mean():.0f} days ago" in text
    assert f"customer {first.sort('distance')['customer'][0]}," in text
    assert not re.search(r"\b(rows(?! read)|recency)", text)
    assert re.search(
        r"Of 2 to 4 clusters, \d gave the best silhouette with no cluster under", section(page, "clusters-1")
    )


def test_a_change_is_set_against_the_other_analysis(tmp_path):
    db, random = tmp_path / "shop.duckdb", np.random.default_rng(0)
    for name, share in (("before", 30), ("after", 90)):
        baskets = ["ab"] * share + ["ac"] * (100 - share) + [random.choice([*"defg"], 2) for _ in range(200)]
        result = mine(sales(baskets), db=db, name=name)
    result.compare(against="before")
    text = Page(pipeline.report(db=db, output=tmp_path / "report.html")).text
    assert re.search(r"Against before.*a → [bc] .*(after90% of 100 before30|after10% of 100 before70)% of 100", text)
