"""The report's content and the charts' figures, without a browser."""

import html
import json
import re
import subprocess
import sys
from itertools import combinations

import duckdb
import numpy as np
import polars as pl
import pytest
from scipy.cluster import hierarchy

import pipeline
from pipeline.errors import InputError
from pipeline.reporting.charts import base, placement
from pipeline.reporting.data import history
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.html.report import render_report
from pipeline.reporting.limits import ReportLimits
from pipeline.reporting.wording import percent

MARKUP = '</script><b>bold</b> &lt; %{x} $a$ "quoted"'


def sales(baskets, **columns):
    lines = [(at, item) for at, basket in enumerate(baskets) for item in basket]
    return pl.DataFrame(lines, ["basket", "item"], orient="row").with_columns(**columns)


def strangers(count):
    """Baskets of two items that no other basket has."""
    return [[f"left {at}", f"right {at}"] for at in range(count)]


def mine(frame, **options):
    return pipeline.rules(frame, basket="basket", item="item", **options)


def random_sales():
    random = np.random.default_rng(0)
    themes = ["abc", "def", "gh"]
    wanted = [themes[random.integers(3)][: random.integers(1, 4)] for _ in range(400)]
    return sales({*items, *random.choice([*"abdgxy"], 2)} for items in wanted)


def blobs(count=45):
    random = np.random.default_rng(1)
    values = random.normal(size=(count, 3)) + np.array([[0, 0, 0], [9, 0, 3], [0, 9, 9]])[np.arange(count) % 3]
    return pl.DataFrame(values * (1, 10, 100), ["x", "y", "z"]).with_columns(name=pl.format("r{}", pl.int_range(count)))


class Page:
    def __init__(self, path):
        self.html = path.read_text(encoding="utf-8")
        self.body = self.html[self.html.index("<body>") : self.html.index("</main>")]
        self.text = " ".join(html.unescape(re.sub(r"(?s)<script.*?</script>|<[^>]*>", "", self.body)).split())
        self.charts = re.findall(r'data-chart="(\w+)"', self.body)
        self.sections = re.findall(r'<section id="(\w+)-', self.body)
        self.runs = re.findall(r"<h3>basketry (\w+)", self.body)
        blocks = map(json.loads, re.findall(r'(?s)<script type="application/json">(.*?)</script>', self.body))
        self.tables = [block for block in blocks if "fields" in block]

    @property
    def rules(self):
        return [dict(zip(self.tables[0]["fields"], row, strict=True)) for row in self.tables[0]["rows"]]


def limited_page(result, path, **limits):
    """The report on a result, under other limits than the usual."""
    workspace = result._workspace
    with workspace.reading("main") as stored:
        path.write_bytes(render_report([StoredAnalysis(workspace.engine, stored)], [], "", ReportLimits(**limits)))
    return Page(path)


@pytest.fixture
def page(tmp_path):
    return lambda result: Page(result.report(tmp_path / "report.html"))


@pytest.fixture(scope="module")
def mined():
    return mine(random_sales(), min_support=0.02, min_confidence=0.1)


@pytest.fixture(scope="module")
def tree():
    return pipeline.cluster(blobs(), id="name", method="ward", k="1..5")


def subtitle(figure):
    return html.unescape(figure.layout.title.subtitle.text.replace("<br>", " "))


def named(figure, name):
    (trace,) = [trace for trace in figure.data if (trace.name or "").startswith(name)]
    return trace


def test_the_table_holds_every_rule_with_its_measures(mined, page):
    shown = page(mined)
    assert shown.charts == ["items", "scatter", "network"]
    assert "Search and filters see only these" not in shown.text
    items = [code for _, code in shown.tables[0]["items"]]
    for got, rule in zip(shown.rules, mined.rules.iter_rows(named=True), strict=True):
        assert (got["id"], got["count"], got["is_redundant"]) == (rule["rule_id"], rule["count"], rule["is_redundant"])
        for side in ("antecedent", "consequent"):
            assert [items[at] for at in got[side]] == rule[side]
        for measure in ("support", "confidence", "lift", "leverage", "conviction", "jaccard", "kulczynski", "p_value"):
            assert float(got[measure]) == pytest.approx(rule[measure], rel=1e-7)


def test_the_words_carry_the_figures_of_a_rule(page):
    result = mine(sales(["ab"] * 30 + ["a"] * 10 + ["b"] * 20 + strangers(140)), min_confidence=0.7)
    text, by_chance = page(result).text, percent(0.75 / result.rules["adjusted_lift"].item())
    assert f"a → b Of 40 baskets with the first, 75% hold the second. Chance would give {by_chance}" in text
    assert "30 of 200 baskets hold both sides" in text
    assert "unrelated items would share 10." in text
    assert "Failures by chance, 30, over real ones, 10." in text
    assert "of 60 baskets with either, 30 hold both" in text
    assert "coincidence" not in text
    assert [percent(each) for each in (1, 0.99996, 0.000123)] == ["100%", "99.996%", "0.0123%"]


def test_rules_that_chance_explains_come_with_a_caution(page):
    shown = page(mine(sales(["ab", "ab", "c"])))
    assert "may be coincidence" in shown.text
    assert {rule["conviction"] for rule in shown.rules} == {"Infinity"}


def test_a_partial_table_keeps_the_best_by_each_measure_and_says_so(mined, tmp_path):
    shown, total = limited_page(mined, tmp_path / "report.html", table_rules=100, plotted_rules=100), len(mined.rules)
    ids = {rule["id"] for rule in shown.rules}
    assert len(ids) == 100 < total
    for measure in ("lift", "support", "confidence"):
        assert set(mined.rules.filter(~pl.col("is_redundant")).top_k(5, by=[measure, "count"])["rule_id"]) <= ids
    assert f"100 of {total} rules: the 10 of highest lift" in shown.text
    assert "Search and filters see only these" in shown.text


def test_the_network_shows_the_highlights():
    baskets = [["a", "b"]] * 100 + [["c", "d"]] * 60 + [["e", "f"]] * 30 + strangers(400)
    figure = mine(sales(baskets)).plot.network(most=2)
    assert {each.text for each in figure.layout.annotations} == set("abcd")
    assert "2 of 6 rules: the first highlights" in subtitle(figure)


def test_no_rules(page):
    result = mine(sales(["a", "b"]))
    shown = page(result)
    assert (shown.charts, shown.tables) == (["items"], [])
    assert "No rule meets the thresholds" in shown.text
    assert all("No rule" in subtitle(figure) for figure in (result.plot.scatter(), result.plot.network()))


def test_a_null_group_is_a_group(page):
    frame = sales(["ab", "cd", "ef", "gh"] * 200, group_key=pl.when(pl.col("basket") < 480).then(pl.lit("north")))
    shown = page(mine(frame, by="group_key"))
    assert sorted(shown.tables[0]["groups"]) == ["(no value)", "north"]
    assert re.search(r"north 480 8 a → b.*\(no value\) 320 8 a → b", shown.text)


def test_items_that_share_a_label_stay_apart():
    result = mine(sales(["ab", "a"], label=pl.lit("Mug")), label="label")
    figure = result.plot.items()
    assert [each.text for each in figure.layout.annotations] == ["Mug (a)", "Mug (b)"]
    assert figure.data[0].x == (1, 0.5)


def test_the_scatter_has_each_rule_at_its_support_and_confidence(mined):
    (dots,) = mined.plot.scatter().data
    expected = mined.rules.reverse()
    assert dots.x == pytest.approx(expected["support"].to_list(), rel=1e-4)
    assert dots.y == pytest.approx(expected["confidence"].to_list(), abs=1e-5)
    assert 10 ** np.array(dots.marker.color) == pytest.approx(expected["lift"].to_numpy(), rel=1e-3)


@pytest.mark.parametrize("width", [310, 900])
@pytest.mark.parametrize("edges", [[(0, at) for at in range(1, 30)], list(combinations(range(12), 2)), []])
def test_a_networks_boxes_stay_inside_and_apart(width, edges):
    boxes = np.array([(110, 50), (22, 22)] * 15, float)
    centres, height = placement.place(boxes, edges, width, is_upright=width < 400)
    assert (centres - boxes / 2 >= -1e-6).all()
    assert (centres + boxes / 2 <= (width + 1e-6, height + 1e-6)).all()
    for a, b in combinations(range(len(boxes)), 2):
        assert (np.abs(centres[a] - centres[b]) >= (boxes[a] + boxes[b]) / 2).any()


def test_the_dendrogram_matches_scipys(tree):
    linkage = tree.merges.select("left_node", "right_node", "height", "size").to_numpy()
    expected = hierarchy.dendrogram(linkage, no_plot=True)
    figure = tree.plot.dendrogram()
    names = figure.layout.xaxis.ticktext
    assert list(names) == [f"r{leaf}" for leaf in expected["leaves"]]
    (nodes,) = [trace for trace in figure.data if trace.hovertext]
    merges = [((x[1] + x[2] - 10) / 20, y[1]) for x, y in zip(expected["icoord"], expected["dcoord"], strict=True)]
    assert np.allclose(sorted((x, y) for x, y in zip(nodes.x, nodes.y, strict=True) if y), sorted(merges))
    assert hierarchy.fcluster(linkage, named(figure, "Cut at").y[0], "distance").max() == 3
    for cluster in (1, 2, 3):
        branch = named(figure, f"Cluster {cluster}")
        reached = {names[int(x)] for x, y in zip(branch.x, branch.y, strict=True) if y == 0}
        assert reached == set(tree.labels.filter(cluster=cluster)["id"])
    assert named(tree.cut(height=2.5).plot.dendrogram(), "Cut at").y == (2.5, 2.5)


def test_a_chain_draws_whole_or_as_its_top():
    result = pipeline.cluster(pl.DataFrame({"x": np.arange(3000) ** 2}), method="single", k=2)
    assert len(result.plot.dendrogram(leaves=3000).layout.xaxis.ticktext) == 3000
    top = result.plot.dendrogram()
    assert "last 59 merges of 2,999" in subtitle(top)
    assert [name for name in top.layout.xaxis.ticktext if name.startswith("(")] == ["(2,941)"]


def test_an_inversion_has_crosses_and_no_level_line():
    triangle = pl.DataFrame({"x": [0.0, 1.0, 0.5], "y": [0.0, 0.0, 0.9]})
    figure = pipeline.cluster(triangle, method="centroid", scale="none", k=2).plot.dendrogram()
    assert "no level line" in subtitle(figure)
    assert (named(figure, "Cut").mode, len(named(figure, "Cut").x)) == ("markers", 2)


def test_points_are_on_the_principal_components(tree):
    values = blobs().drop("name").to_numpy()
    variances = np.linalg.eigvalsh(np.corrcoef(values.T))[::-1]
    figure = tree.plot.points()
    drawn = np.hstack([[trace.x, trace.y] for trace in figure.data])
    assert np.allclose(np.cov(drawn), np.diag(variances[:2]))
    assert f"{variances[0] / 3:.0%}" in figure.layout.xaxis.title.text


def test_a_sample_of_points_keeps_a_small_cluster():
    frame = pl.DataFrame({"x": [*np.linspace(0, 1, 999), 500], "y": [0.0] * 1000})
    figure = pipeline.cluster(frame, k=2, restarts=1).plot.points(most=20)
    assert [len(trace.x) for trace in figure.data] == [19, 1]
    assert "20 of 1,000 rows" in subtitle(figure)


def test_profiles_and_scores_are_the_tables(tree):
    rows = blobs().join(tree.labels, left_on="name", right_on="id")
    cells = [float(cell.replace(",", "")) for cell in tree.plot.profiles().data[0].text[2]]
    assert cells == pytest.approx(
        [*(rows.filter(cluster=at)["z"].mean() for at in (1, 2, 3)), rows["z"].mean()], rel=0.01
    )
    assert list(tree.plot.elbow().data[0].y) == tree.scores["wss"].to_list()
    assert list(tree.plot.silhouette().data[0].y) == tree.scores["silhouette"].to_list()


@pytest.mark.parametrize(
    ("frame", "k", "words"),
    [
        (blobs().select("x"), 2, "along their one feature"),
        (blobs().drop("name"), 1, "there is no cut"),
        (blobs(1).drop("name"), 1, "1 row read"),
        (pl.DataFrame({"x": [1] * 4, "y": [2] * 4}), 2, "All rows are alike"),
        (blobs(200).drop("name"), 150, "The 30 largest of 150 clusters"),
        (blobs(200).drop("name"), 150, "A grey branch holds several clusters"),
        (pl.DataFrame(np.random.default_rng(0).normal(size=(5, 25))), 5, "The 20 of 25 features"),
    ],
)
def test_odd_clusterings(frame, k, words, page):
    shown = page(pipeline.cluster(frame, method="ward", k=k))
    assert shown.charts == ["profiles", "dendrogram", "points"]
    assert words in shown.text


def test_a_chart_that_cannot_be_drawn_says_why(mined, tree):
    with pytest.raises(InputError, match="k-means leaves no tree"):
        pipeline.cluster(blobs(), id="name", k=2).plot.dendrogram()
    with pytest.raises(InputError, match="basketry cluster"):
        mined.plot.elbow()
    with pytest.raises(InputError, match="basketry rules"):
        tree.plot.network()
    with pytest.raises(InputError, match="leaves must be a whole number"):
        tree.plot.dendrogram(leaves=0)


def test_markup_stays_text_in_the_page_and_the_notebook(page):
    result = mine(sales([[MARKUP, "b"]] * 30 + strangers(200)))
    shown = page(result)
    assert MARKUP in shown.text
    assert "<b>bold" not in shown.body
    assert "<b>bold" not in result._repr_html_()
    assert MARKUP in html.unescape(result._repr_html_())
    assert not set("<>%$") & set(base.escape(MARKUP))
    assert html.unescape(base.escape(MARKUP)) == MARKUP


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    db = tmp_path_factory.mktemp("report") / "shop.duckdb"
    random_sales().write_csv(source := db.with_name("sales.csv"))
    mine(sales(["pq"] * 7), db=db, name="Autumn")
    mine(source, db=db, min_confidence=0.123)
    mine(source, db=db, min_confidence=0.456).recommend(source, basket="basket", item="item")
    pipeline.cluster(blobs(), id="name", method="ward", k=2, db=db).cut(k=7)
    pipeline.cluster(blobs(), id="name", method="ward", k=3, db=db).assign(blobs(), id="name")
    pipeline.distances(blobs(), id="name", db=db, name="pairs")
    return db


def test_every_analysis_is_shown_with_main_first(database, tmp_path):
    before = database.read_bytes()
    shown = Page(pipeline.report(db=database, output=tmp_path / "all.html"))
    assert re.findall(r'id="highlights-\d">\s*<div class="heading"><h2.*?"name">(\w+)', shown.body) == [
        "main",
        "Autumn",
    ]
    assert shown.tables[1]["items"] == [["p", "p"], ["q", "q"]]
    for words in ("suggested most often", "45 rows assigned", "the first 500 of 990 pairs"):
        assert words in shown.text
    assert database.read_bytes() == before


def test_only_the_runs_behind_the_results_are_listed_with_no_folder_or_server(database, tmp_path):
    shown = Page(pipeline.report(db=database, output=tmp_path / "all.html"))
    assert shown.runs == ["rules", "recommend", "cluster", "assign", "rules", "distances"]
    assert "--min-confidence 0.456" in shown.text
    assert "--min-support 0.01" in shown.text
    assert "sales.csv" in shown.text
    assert str(database.parent) not in shown.html
    run = Record(command="cluster", parameters='{"source": ["postgresql://ann:secret@localhost/shop"]}')
    assert history.settings(run) == [("source", "postgresql://…")]


def test_a_name_chooses_one_analysis(database, tmp_path):
    shown = Page(pipeline.report(db=database, name="autumn", output=tmp_path / "one.html"))
    assert (len(shown.tables), "points" in shown.charts) == (1, False)
    with pytest.raises(InputError, match=r"no analysis named 'spring'.*main, Autumn, pairs"):
        pipeline.report(db=database, name="spring", output=tmp_path / "none.html")


def test_nothing_to_report_leaves_no_file(tmp_path):
    db, output = tmp_path / "shop.duckdb", tmp_path / "report.html"
    with pytest.raises(InputError, match=r"There is no database.*basketry rules"):
        pipeline.report(db=db, output=output)
    with duckdb.connect(db) as connection:
        connection.execute("CREATE TABLE rules AS SELECT 1 AS mine")
    with pytest.raises(InputError, match=r"has no analysis.*basketry rules"):
        pipeline.report(db=db, output=output)
    assert list(tmp_path.iterdir()) == [db]


def test_a_job_reports_its_own_unpublished_steps_without_clustering_libraries(tmp_path):
    blobs().write_csv(tmp_path / "rows.csv")
    random_sales().write_csv(tmp_path / "sales.csv")
    (tmp_path / "job.toml").write_text(
        'db = "shop.duckdb"\n'
        '[[step]]\ncommand = "cluster"\nsource = "rows.csv"\nid = "name"\nmethod = "ward"\nk = "2..4"\n'
        '[[step]]\ncommand = "rules"\nname = "sales"\nsource = "sales.csv"\nbasket = "basket"\nitem = "item"\n'
        '[[step]]\ncommand = "report"\noutput = "shop.html"\n'
    )
    code = "import sys, pipeline; pipeline.run('job.toml'); assert not {'sklearn', 'scipy.cluster'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    shown = Page(tmp_path / "shop.html")
    assert shown.charts == ["profiles", "dendrogram", "items", "scatter", "network", "points", "elbow", "silhouette"]
    assert shown.runs == ["cluster", "rules"]


def test_samples_shrink_until_the_file_fits(page, tmp_path):
    result = pipeline.cluster(blobs(2_000), id="name", k=3, restarts=1)
    file_bytes = len(page(result).html.encode()) - 1_000
    shown = limited_page(result, tmp_path / "smaller.html", file_bytes=file_bytes)
    assert len(shown.html.encode()) <= file_bytes
    assert "A random sample of 1,666 of 2,000 rows" in shown.text
