"""`explore` runs what the sales allow, says so on one screen, and is an ordinary job underneath."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest

import pipeline
from pipeline import InputError
from tests.helpers import ROOT
from tests.sales import exports

SAMPLE = ROOT / "data" / "sales.csv"
RESULTS = ("highlights", "movers", "forecasts", "members", "range_review", "repurchases")


def tables(db):
    return {each: pipeline.sql(f"FROM {each} ORDER BY ALL", db=db).rows() for each in RESULTS}


def test_one_screen_a_job_that_gives_the_same_and_a_night_that_reuses(basketry):
    sales = pl.read_csv(SAMPLE)
    Path("shop/sales").mkdir(parents=True)
    sales.filter(pl.col("date") < "2025-12-31").write_csv("shop/sales/year.csv")
    call = ("explore", "shop/sales", "--job", "shop/job.toml", "--db", "shop/a.duckdb", "--output", "shop/a.html")
    screen = basketry(*call).out
    assert screen.startswith("Read as: --basket basket --item product_id --label product") and screen.count("\n") < 32
    assert "from 2025-01-01 to 2025-12-30" in screen and "Limes + Gin" in screen
    commands = re.findall(r"(?m)^  \$ basketry (.*)", screen)
    assert [each.split()[0] for each in commands] == ["compare", "affinities", "forecast", "segment"]
    assert "Revenue fell by" in basketry(*shlex.split(commands[0])).out

    # The job's folder can be moved, and its run gives the same tables.
    shutil.copytree("shop", "moved", ignore=shutil.ignore_patterns("a.*"))
    assert "Found:" not in basketry("run", "moved/job.toml").out
    assert tables("moved/a.duckdb") == tables("shop/a.duckdb") and Path("moved/a.html").exists()

    again = basketry(*call)
    assert again.out == screen and again.err.count(": reused") == 6

    sales.filter(pl.col("date") == "2025-12-31").write_csv("shop/sales/next.csv")
    night = basketry("explore", "--db", "shop/a.duckdb", "--output", "shop/a.html")
    old_lines = sales.filter(pl.col("date") < "2025-12-31").height
    assert f"{old_lines:,} reused" in night.err and ": reused" not in night.err and "to 2025-12-31." in night.out


def test_the_first_page_has_the_true_figures_and_names_no_command():
    result = pipeline.explore(SAMPLE)
    page = Path("report.html").read_text()
    first = re.search(r'(?s)<section[^>]* id="(.*?)"(.*?)</section>', page)
    text = " ".join(re.sub(r"(?s)<script.*?</script>|<[^>]+>", " ", first[2]).split())
    lines = pl.read_csv(SAMPLE).with_columns(money=pl.col("quantity") * pl.col("price"))
    late = lines.filter(pl.col("date") >= "2025-10-02")
    best = result.highlights.sort("excess_revenue").row(-1, named=True)
    assert first[1] == "overview-1" and not Path("basketry.duckdb").exists()
    assert f"They took {lines['money'].sum():,.0f} after refunds" in text and f"to {late['money'].sum():,.0f}." in text
    assert f": {best['count']} of " in text and f"{result.forecasts['at_risk'].sum():,.0f} at risk" in text
    assert "What could be dropped" in text and not re.search(r"basketry|--\w", text)
    assert all(f'id="{target}"' in page for target in re.findall(r'class="onward" href="#(.*?)"', first[2]))


def test_a_small_shop_is_told_so_and_keeps_nothing_of_another_s(basketry):
    basketry("load", SAMPLE)
    basketry("segment", "--k", "3")
    screen = basketry("explore", exports.square(exports.orders(20))).out
    assert "20 baskets are too few to show any but a strong pattern" in screen and "$ basketry" not in screen
    assert "Left out compare: that takes 14 days of sales, and these cover 10." in screen
    assert "Left out forecast and segment: that takes 100 customers" in screen
    assert (
        "segments" not in pipeline.sql("SHOW TABLES")["name"]
        and "Customer segments" not in Path("report.html").read_text()
    )


def test_what_the_columns_do_not_allow_or_a_command_refuses_is_left_out():
    sales = pl.read_csv(SAMPLE)
    screen = repr(pipeline.explore(sales.select("basket", "product")))
    assert "Left out compare: no column was taken for --date." in screen and "What sells together" in screen
    mistyped = sales.with_columns(date=pl.when(pl.col("basket") == 10001).then(pl.lit("2052-01-01")).otherwise("date"))
    screen = repr(pipeline.explore(mistyped))
    assert re.search(r"Left out compare, forecast.*dated far later: 2052-01-01", screen) and "to 2025-12-31." in screen


def test_an_ambiguous_file_gets_explore_s_own_commands_and_an_edited_job_is_kept(basketry):
    Path("sales.csv").write_text("order,invoice,product\n1,1,tea\n1,1,jam\n2,1,tea\n")
    error = basketry("explore", "sales.csv", "--job", "job.toml", status=2).err
    assert "\n  basketry explore sales.csv --basket invoice --job job.toml\n" in error and not Path("job.toml").exists()
    basketry("explore", "sales.csv", "--job", "job.toml", "--basket", "order")
    Path("job.toml").write_text(edited := Path("job.toml").read_text() + "quiet = true\n")
    assert "has been edited" in basketry("explore", "--job", "job.toml", status=2).err
    assert Path("job.toml").read_text() == edited
    with pytest.raises(InputError, match="--job cannot name the source"):
        pipeline.explore(pl.read_csv("sales.csv"), job="other.toml")
