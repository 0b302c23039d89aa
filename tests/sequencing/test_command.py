import re
import shlex

import polars as pl
import pytest

import pipeline
from pipeline import InputError
from pipeline.commands import sequences
from pipeline.engines import duck
from tests.helpers import ROOT, SALES, tuned, write
from tests.reporting.test_report import MARKUP, Page
from tests.reporting.test_report_findings import facts
from tests.sequencing import oracle
from tests.sequencing.oracle import ROLES, as_found, frame
from tests.sequencing.shops import planted, simulate

SHOP = {"customer": "customer", "date": "date", "item": "product"}
FLAGS = ("--customer", "customer", "--date", "date", "--item", "product")


@pytest.fixture(scope="module")
def printers(tmp_path_factory):
    db = tmp_path_factory.mktemp("sequences") / "shop.duckdb"
    sales = pl.concat([simulate(0), planted(1, "printer", MARKUP)])
    return db, pipeline.sequences(sales, **ROLES, db=db)


def test_the_summary_leads_with_what_is_tried_next(printers):
    _, result = printers
    said, row = repr(result), result.next_purchases.row(0, named=True)
    assert "1 pair in which a first purchase follows another. The order is proven for 1." in said
    assert re.search(rf"\n60 of 150 +{row['expected']:.1f} +{row['median_days']:g} +0 +proven +printer -> ", said)
    assert said.index("go on to try within 30 days") < said.index("come back for")


def test_the_report_has_a_section_and_facts_on_each_item(printers):
    db, result = printers
    page = Page(pipeline.report(db=db, output="report.html"))
    assert page.sections == ["sequences", "lookup", "runs"]
    assert f"40% go on to it printer → {MARKUP} 60 of 150 new buyers" in page.text
    assert "<b>bold" not in page.body
    assert "--min-count 10" in page.text
    found, (item, buyers, share, days) = facts(page), result.repurchases.drop("label", "share_within_gap").row(0)
    assert found["printer", "Tried next"] == found[MARKUP, "Tried next"]
    assert found["printer", "Tried next"][0][:3] == ["printer", 60, 150]
    assert found[item, "Bought again"] == [[round(buyers * share), buyers, days]]


def test_the_manual_s_case_is_right(basketry):
    page = (ROOT / "docs/sequences.md").read_text()
    write("printers.csv", re.search(r"(?s)<<END\n(.*?)END", page)[1])
    basketry(*re.search(r"sequences printers.csv.*", page)[0].split())
    rows = pipeline.sql("SELECT sequence, count, confidence FROM sequences WHERE length > 1").rows()
    expected = {(words, str(count), f"{share:.2f} " if share else "") for words, count, share in rows}
    assert set(re.findall(r"(?m)^\| (p.*?) \| (\d) \| (.*?)\|", page)) == expected


def test_an_export_spells_out_the_steps():
    lines = [(1, 0, "b"), (1, 0, "a, z"), (1, 3, "b")]
    result = pipeline.sequences(frame(lines), **ROLES, min_count=1, max_length=3, db="basketry.duckdb")
    pipeline.export(to="out")
    flat, items = (pl.read_parquet(f"out/latest/{each}.parquet") for each in ("sequences", "sequence_items"))
    assert flat.filter(length=3).select("steps", "sequence").rows() == [("a, z, b; b", "a, z + b -> b")]
    assert sorted(items.drop("run_id").rows()) == sorted(
        (number, at, item)
        for number, steps in result.sequences.select("sequence_id", "steps").rows()
        for at, step in enumerate(steps, 1)
        for item in step
    )


def test_loaded_sales_and_small_batches_give_the_same_tables(monkeypatch):
    options = {"min_count": 25, "max_length": 3, "max_span": "6 weeks"}
    direct = pipeline.sequences(SALES, **SHOP, **options)
    loaded = pipeline.load(SALES, **SHOP, basket="basket", amount="price", store="store").sequences(**options)
    monkeypatch.setattr(duck, "ARRAY_BITS", 8)
    monkeypatch.setattr("pipeline.sequencing.batches._COMPARISONS_PER_MATCH", 3)
    in_batches = tuned(SALES, {"rows_per_statement": 1}, sequences, **SHOP, **options)
    assert direct.sequences["length"].max() == 3
    for other in (loaded, in_batches):
        assert as_found(other.sequences) == as_found(direct.sequences)
        assert other.repurchases.equals(direct.repurchases)


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        (["--max-itemsets", 500], r"At level 2 there are over [\d,]+ sequences"),
        (["--max-itemsets", 3_000, "--max-length", 6], r"Level 3 has [\d,]+ candidates|At level 3 there are over"),
        (["--max-itemsets", 500, "--by", "store"], r"most of all in the group store = '.*' \(\d+ customers\)"),
    ],
)
def test_a_search_that_explodes_is_refused_with_settings_that_fit(basketry, options, finding):
    refusal = basketry("sequences", SALES, *FLAGS, *options, status=2).err
    assert re.search(finding, refusal)
    assert "Nothing was stored" in refusal
    for remedy in re.search(r"or try (.*)\.", refusal)[1].split(" or "):
        basketry("sequences", SALES, *FLAGS, *options, *shlex.split(remedy))


def test_a_sample_refuses_a_level_that_is_well_over_the_limit_and_changes_no_other():
    sales, tuning = simulate(0, items=600), {"comparisons_worth_a_sample": 0}
    total = len(pipeline.sequences(sales, **ROLES, min_count=2).sequences)
    assert len(tuned(sales, tuning, sequences, **ROLES, min_count=2, max_itemsets=total).sequences) == total
    with pytest.raises(InputError, match="A sample of level 2") as refusal:
        tuned(sales, tuning, sequences, **ROLES, min_count=2, max_itemsets=total // 2)
    assert int(re.search(r"about (\S+)", str(refusal.value))[1].replace(",", "")) == pytest.approx(total, rel=0.2)


def test_guests_and_a_shared_account_are_no_customers():
    lines = [(who, day, "tea") for who in range(30) for day in (0, 5)] + [(99, day, "tea") for day in range(400)]
    sales = frame([*lines, (None, 3, "tea")]).with_row_index("basket")
    result = pipeline.sequences(sales, basket="basket", **ROLES)
    assert as_found(result.sequences) == oracle.frequent_sequences(lines[:60], 10, 2)
    assert "1 basket left out for having no customer or no date" in repr(result)
    assert "too many baskets to be one customer: 99" in repr(result)


@pytest.mark.parametrize("column", ["quantity", "amount"])
def test_a_return_or_a_refund_is_no_second_purchase(column):
    sales = frame([(1, 0, "tea"), (1, 5, "tea"), (2, 0, "tea"), (2, 9, "tea")], **{column: [2, -2, 2, 2]})
    result = pipeline.sequences(sales, **ROLES, **{column: column})
    assert result.repurchases.select("repeat_share", "median_days").rows() == [(0.5, 9)]


def test_a_shop_with_nothing_to_find_is_told_so(basketry):
    write("s.csv", "customer,date,product\nann,2024-01-01,tea\nbob,2024-01-01,jam\n,2024-01-01,jam\n")
    said = basketry("sequences", "s.csv", *FLAGS).out
    assert "No item has enough customers for a sequence" in said
    assert "1 line skipped for having no customer or no date" in said
    assert "No customer bought any item on more than one day" in said
    assert "Nothing stands out" in Page(pipeline.report()).text


def test_sales_that_cannot_have_sequences_are_refused():
    with pytest.raises(InputError, match="sequences needs --date"):
        pipeline.sequences(SALES, customer="customer", item="product", date="none")
    with pytest.raises(InputError, match="No basket has both a customer and a date"):
        pipeline.sequences(frame([(None, 0, "tea")], basket=[1]).cast({"customer": str}), basket="basket", **ROLES)
    with pytest.raises(InputError, match="The only customer, guest, has too many baskets"):
        pipeline.sequences(frame([("guest", day, "tea") for day in range(400)]), **ROLES)
    with pytest.raises(InputError, match="days, weeks, months or years"):
        pipeline.sequences(SALES, **SHOP, max_gap="30")
