"""`load`, as users meet it: its tables, loading again, names, jobs, Python, and what it refuses."""

import json
import os
import shlex
import shutil
from datetime import date, timedelta
from pathlib import Path

import duckdb
import polars as pl
import pytest

import pipeline
from pipeline import InputError
from tests.helpers import SALES, write
from tests.servers import PASSWORD

DB = "basketry.duckdb"
HEADER = "basket,sku,day,shop,who,qty,total\n"
ROLES = ["--basket", "basket", "--item", "sku", "--date", "day", "--amount", "total"]
SHOPPERS = {"basket": "basket", "item": "product", "customer": "customer", "date": "date", "amount": "quantity * price"}


def deliver(day, *lines):
    lines = lines or (
        f"{day}1,tea,{{day}},n,ann,1,2.5",
        f"{day}1,jam,{{day}},n,ann,2,6",
        f"{day}2,tea,{{day}},s,,1,2.5",
    )
    return write(f"sales/{day}.csv", HEADER + "\n".join(lines).format(day=f"2024-03-{day:02}") + "\n")


def ask(query):
    with duckdb.connect(DB, read_only=True) as connection:
        return connection.execute(query).fetchall()


def test_the_tables_hold_every_line_with_null_for_a_role_that_the_sales_lack(basketry):
    deliver(1, "1,tea,{day},n,ann,1,2.5", "1,tea,{day},n,ann,1,2", "2,tea,{day},n,ann,-1,2.5", ",Postage,{day},n,,1,4")
    out = basketry("load", "sales", *ROLES, "--keep", "shop", "--store", "none").out
    assert (
        out.startswith("4 lines, 1 basket, 2 items")
        and "1 line marked is_return" in out
        and "1 line with no basket" in out
    )
    day = date(2024, 3, 1)
    assert ask("FROM sales_lines ORDER BY ALL") == [
        ("1", "tea", None, day, None, 1, 2, False, "n"),
        ("1", "tea", None, day, None, 1, 2.5, False, "n"),
        ("2", "tea", None, day, None, -1, -2.5, True, "n"),
        (None, "Postage", None, day, None, 1, 4, False, "n"),
    ]
    assert ask("FROM sales_items ORDER BY item") == [
        ("Postage", None, None, 0, 4, day, day, True),
        ("tea", None, None, 1, 2, day, day, False),
    ]


def test_loading_again_reads_only_what_changed_from_any_folder(basketry, monkeypatch):
    deliver(1), deliver(2), write("products.csv", "sku,name\ntea,Tea\njam,Jam\n")
    basketry(
        "load", "sales", *ROLES, "--lookup", "products.csv", "--label", "name", "--where", "who <> 'bob' OR who IS NULL"
    )
    deliver(3), Path("sales/1.csv").unlink(), write("products.csv", "sku,name\ntea,Green tea\njam,Jam\n")
    Path("elsewhere").mkdir(), monkeypatch.chdir("elsewhere")
    assert "Read 1 of 2 files. Added 3 lines, reused 3 and removed 3." in basketry("load", "--db", f"../{DB}").out
    monkeypatch.chdir("..")
    assert ask("SELECT label, baskets, first_day FROM sales_items WHERE item = 'tea'") == [
        ("Green tea", 4, date(2024, 3, 2))
    ]
    assert "Read 0 of 2 files." in basketry("load", "sales").out


def test_an_option_joins_those_of_the_last_load_and_none_takes_one_away(basketry):
    deliver(1)
    basketry("load", "sales", *ROLES)
    assert "--customer" in basketry("customers", status=2).err
    assert "starts afresh" in basketry("load", "--customer", "who").err
    basketry("customers"), basketry("load", "--amount", "none"), basketry("load")
    assert ask("SELECT count(amount), count(customer) FROM sales_lines") == [(0, 2)]


def test_another_source_replaces_the_sales_and_says_so(basketry):
    basketry("load", deliver(1), *ROLES)
    assert "replace those that were loaded" in basketry("load", deliver(2), *ROLES).err
    assert "replace" not in basketry("load", "sales", *ROLES).err


def test_a_hint_from_the_loaded_sales_can_be_run(basketry):
    deliver(1), basketry("load", "sales", *ROLES, "--label", "sku,shop")
    hint = basketry("rules", "--min-count", 5, "--amount", "none").out.partition("find some: basketry ")[2]
    assert "--label sku,shop" in hint and " 2 rules" in basketry(*shlex.split(hint.splitlines()[0])).out


def test_a_customer_whose_lines_have_gone_is_not_kept(basketry):
    deliver(1, "1,tea,{day},n,Annabel,1,2"), deliver(2, "2,tea,{day},n,bob,1,2")
    basketry("load", "sales", *ROLES, "--customer", "who")
    Path("sales/1.csv").unlink(), basketry("load")
    tables = [name for (name,) in ask("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main'")]
    assert "bob" in (stored := str([ask(f"FROM {each}") for each in tables])) and "Annabel" not in stored


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["11,oil,{day},n,ann,1,2", "12,oil,{day},s,,1,2"], "is used again"),
        (["31,oil,{day},n,ann,1,2", "31,tea,{day},s,ann,1,3"], "stores n and s.*--basket basket,shop"),
        (["31,oil,{day},n,ann,1,two"], "is not a number"),
    ],
    ids=["keys", "stores", "amount"],
)
def test_a_faulty_delivery_is_refused_and_the_loaded_sales_stay(lines, message):
    deliver(1)
    options = {"basket": "basket", "item": "sku", "date": "day", "store": "shop", "amount": "total"}
    pipeline.load("sales", **options, db=DB)
    deliver(9, *lines)
    for call in (pipeline.load, lambda: pipeline.load("sales", **options), lambda: pipeline.rules("sales", **options)):
        with pytest.raises(InputError, match=message):
            call()
    assert ask("SELECT count(*), (SELECT count(*) FROM runs) FROM sales_lines") == [(3, 1)]


def test_a_first_load_refuses_a_total_that_is_repeated_on_its_lines():
    lines = pl.DataFrame({"basket": [1, 1, 2, 2, 3, 3], "item": [*"ababab"], "total": [5, 5, 7, 7, 9, 9]})
    with pytest.raises(InputError, match="each basket's total"):
        pipeline.load(lines, basket="basket", item="item", amount="total")


def test_a_source_that_is_missing_or_empty_leaves_the_loaded_sales(basketry):
    deliver(1), basketry("load", "sales", *ROLES)
    Path("sales/1.csv").unlink(), basketry("load", status=2)
    shutil.rmtree("sales"), basketry("load", status=2)
    assert basketry("rules").out.startswith("3 lines")


def test_a_query_may_not_hide_returns():
    deliver(1, "1,tea,{day},n,ann,1,2", "1,jam,{day},n,ann,-1,2")
    options = {"query": "SELECT basket, sku FROM source", "basket": "basket", "item": "sku"}
    with pytest.raises(InputError, match="leaves out qty"):
        pipeline.load("sales", **options)
    assert pipeline.load("sales", **options, returns="drop").rules().items["item"].to_list() == ["tea"]


def test_no_password_is_stored_and_a_load_repeats_without_it(url, monkeypatch):
    pipeline.load(f"{url}?sslmode=disable", table="sales", **SHOPPERS, db=DB)
    assert PASSWORD.encode() not in Path(DB).read_bytes()
    source = json.loads(ask("FROM _sales_description")[0][0])["options"]["source"]
    assert source == url.replace(f":{PASSWORD}", "") + "?sslmode=disable"
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert "Read 0 of" in repr(pipeline.load())


def test_a_frame_must_be_given_again():
    frame = pl.read_csv(SALES)
    pipeline.load(frame.head(5000), **SHOPPERS, db=DB)
    with pytest.raises(InputError, match="could not store the source"):
        pipeline.load()
    assert pipeline.load(frame, db=DB).runs["rows_reused"][-1] > 4800


def test_a_stream_is_read_once_though_it_has_a_lookup():
    stream = pl.read_csv(SALES).to_arrow().to_reader(1000)
    regions = pl.DataFrame({"store": ["Harbour"], "region": ["coast"]})
    lines = pipeline.load(stream, **SHOPPERS, store="store", lookup=regions).sales_lines
    assert len(lines) == len(pl.read_csv(SALES)) and set(lines["region"]) == {"coast", None}


def test_a_lookup_on_other_columns_is_joined_to_the_lines_and_a_clash_gets_a_prefix():
    deliver(1), write("prices.csv", "code,branch,cost,date\ntea,n,1,new\ntea,s,2,old\njam,n,3,new\n")
    sales = pipeline.load(
        "sales", basket="basket", item="sku", date="day", lookup="prices.csv:code,branch=sku,shop", category="none"
    )
    assert sorted(sales.sales_lines.select("cost", "source_date").rows()) == [(1, "new"), (2, "old"), (3, "new")]
    assert sales.rules(amount="quantity * cost", max_length=2).rules["revenue"].to_list() == [7, 7]


def test_an_item_may_come_from_a_lookup_and_sales_may_have_none():
    deliver(1), write("products.csv", "sku,name\ntea,Tea\njam,Jam\n")
    assert pipeline.load("sales", basket="basket", item="name", lookup="products.csv").sales_items[
        "item"
    ].sort().to_list() == ["Jam", "Tea"]
    sales = pipeline.load("sales", basket="basket", item="none", customer="who", date="day", amount="total")
    assert sales.customers().customers.rows() == [("ann", 0, 1, 8.5)]
    with pytest.raises(InputError, match="rules needs --item, which the loaded sales lack"):
        sales.rules()


def test_any_name_uses_the_loaded_sales_and_each_run_records_its_load(basketry):
    assert "run `basketry load` first" in basketry("rules", status=2).err
    assert "No sales are loaded yet" in basketry("load", status=2).err
    deliver(1), basketry("load", "sales", *ROLES, "--name", "north"), basketry("rules", "--name", "trial")
    deliver(2), basketry("load", "sales", *ROLES, "--name", "south")
    assert "north, south" in basketry("rules", status=2).err
    basketry("load", "sales", *ROLES), basketry("rules", "--name", "north"), basketry("rules", "--name", "trial")
    basketry("rules", "sales", *ROLES)
    assert ask("SELECT list(load_id ORDER BY run_id) FROM runs") == [([1, 1, 3, 4, 1, 4, None],)]


def test_the_report_says_which_results_are_older_than_the_sales(basketry):
    def warning():
        said = basketry("report").err
        page = Path("report.html").read_text()
        assert ("Older than the sales" in said) == ("Older than the sales" in page)
        return page.partition("the results of ")[2].partition(". Run")[0]

    (
        deliver(1),
        basketry("load", "sales", *ROLES),
        basketry("rules"),
        basketry("rules", "sales", *ROLES, "--name", "own"),
    )
    basketry("load")
    assert not warning()
    deliver(2), basketry("load"), basketry("load")
    assert warning() == "rules, rules --name own"
    basketry("rules")
    assert warning() == "rules --name own"
    basketry("rules", "--name", "own"), basketry("load", deliver(3), *ROLES, "--name", "own")
    assert warning() == "rules --name own"


def test_a_job_has_one_load_step_and_runs_only_when_its_source_changes():
    job = write(
        "job.toml",
        '[[step]]\ncommand = "load"\nsource = "sales"\nbasket = "basket"\nitem = "sku"\ndate = "day"\n'
        '[[step]]\ncommand = "rules"\nincremental = true\n[[step]]\ncommand = "export"\nto = "out"\n',
    )
    deliver(1)
    assert [pipeline.run(job, if_changed=True).has_run for _ in range(2)] == [True, False]
    deliver(2)
    assert pipeline.run(job, if_changed=True).rules["count"].to_list() == [2, 2]
    assert ask("SELECT list(rows_reused ORDER BY run_id) FROM runs") == [([0, 0, 3, 3],)]
    assert "sales_items.parquet" in os.listdir("out/latest") and "sales_lines.parquet" not in os.listdir("out/latest")
    for steps in ('command = "rules"', 'command = "load"'):  # No file that such a job names would show a change.
        other = write("other.toml", f"[[step]]\n{steps}\n")
        assert [pipeline.run(other, if_changed=True).has_run for _ in range(2)] == [True, True]


def test_in_python_each_command_is_a_method_and_nothing_is_left_on_disk():
    sales = pipeline.load(pl.read_csv(SALES), **SHOPPERS)
    assert (
        isinstance(sales, pipeline.LoadedSales)
        and len(sales.offers(top=1).offers) == sales.offers(top=1).offers["customer"].n_unique()
    )
    assert len(sales.affinities().recommend(top=1).recommendations) > 2000
    assert os.listdir() == []
    with pytest.raises(InputError, match="work on the loaded sales"):
        sales.rules(SALES)


def test_sales_that_a_later_load_replaced_are_not_taken_for_the_new_ones():
    deliver(1)
    earlier = pipeline.load("sales", basket="basket", item="sku", db=DB)
    deliver(2), pipeline.load()
    with pytest.raises(InputError, match="A later `load` has replaced"):
        earlier.rules()


def test_a_window_that_reaches_before_the_loaded_days_is_pointed_out():
    for day in range(1, 6):
        deliver(day)
    sales = pipeline.load("sales", basket="basket", item="sku", date="day", window="2 days")
    assert sales.rules(window="1 week").notices == [
        "--window starts on 2024-02-28, but only the days from 2024-03-04 are loaded."
    ]


@pytest.mark.parametrize("table", ["_sales_pieces", "_sales_item_dimension", "_sales_split", "_sales_item_totals"])
def test_a_load_mends_what_was_deleted(basketry, table):
    deliver(1), basketry("load", "sales", *ROLES)
    with duckdb.connect(DB) as connection:
        connection.execute(f"DROP TABLE {table}")
    basketry("load")
    assert ask("SELECT count(*), (SELECT sum(baskets) FROM sales_items) FROM sales_lines") == [(3, 3)]


def test_sales_stored_in_another_form_are_read_afresh_or_refused(basketry):
    deliver(1), basketry("load", "sales", *ROLES)
    with duckdb.connect(DB) as connection:
        connection.execute("UPDATE _sales_memo SET memo = replace(memo, 'partitions', 'other')")
    with pytest.raises(InputError, match="`basketry load` again, with its source"):
        pipeline.rules(incremental=True, db=DB)
    with duckdb.connect(DB) as connection:
        connection.execute("UPDATE _sales_description SET json = replace(json, 'unsaved_options', 'other')")
    for command in (pipeline.load, pipeline.rules):
        with pytest.raises(InputError, match="`basketry load` again, with its source"):
            command(db=DB)
    assert "starts afresh, since the version" in basketry("load", "sales", *ROLES).err
    assert ask("SELECT count(*), (SELECT sum(baskets) FROM sales_items) FROM sales_lines") == [(3, 3)]


def test_a_name_that_means_two_things_is_refused_with_a_name_for_each(basketry):
    lines = ["1,A,Tea,u,2025-03-01 09:00,3,1.5", "1,B,Bun,u,2025-03-01 09:00,1,3", "2,A,Tea,v,2025-03-02 15:00,1,1.5"]
    write("m.csv", "\n".join(["r,sku,item,c,date,qty,amount", *lines]))
    roles = {"basket": "r", "item": "sku", "label": "item", "customer": "c", "date": "date", "amount": "qty*amount"}
    sales = pipeline.load("m.csv", **roles, keep="date,amount")
    for options in ({"where": "item <> 'Tea'"}, {"item": "item"}, {"amount": "qty * amount"}):
        with pytest.raises(InputError, match=r"Write loaded_(\w+) for the first, or source_\1 for the second\."):
            sales.rules(**options)
    with pytest.raises(InputError, match=r"date is the day, with no time.*source_date"):
        sales.rules(where="hour(date) < 12")
    counts = {
        "source_item <> 'Tea'": 1,
        "loaded_item = 'A'": 2,
        "hour(source_date) < 12": 2,
        "loaded_amount > 2": 2,
        "source_amount > 2": 1,
    }
    assert {where: sales.rules(where=where).runs["rows_read"][-1] for where in counts} == counts
    assert sales.rules(**roles).items["label"].to_list() == ["Tea", "Bun"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "shop"}, "shop was not loaded.*--keep"),
        ({"where": "day > '2024-01-01'"}, "For its day, write date"),
        ({"where": "total > 0"}, "With refunds given their sign, it is amount"),
        ({"lookup": pl.DataFrame({"sku": ["tea"], "who": ["x"]}), "by": "who"}, "who was not loaded"),
        ({"by": "nothing"}, r"Its columns are: [^(]*$"),
        ({"null": "tea"}, "Give it to `load`"),
        ({"as_of": "2024-04-01"}, "loaded only up to 2024-03-05"),
    ],
)
def test_what_the_load_cannot_give_is_refused_with_the_remedy(options, message):
    deliver(1), deliver(2, "5,tea,{day},n,ann,-1,2")
    sales = pipeline.load("sales", store="none", amount="total", as_of="2024-03-05")
    with pytest.raises(InputError, match=message):
        sales.rules(**options)


def test_filename_stays_as_it_was_typed(basketry, monkeypatch):
    deliver(1), deliver(2)
    basketry("load", "sales", *ROLES, "--where", "filename <> 'sales/1.csv'")
    assert basketry("load").out.startswith("3 lines")
    monkeypatch.chdir("sales")
    assert "Run `load` there" in basketry("load", "--db", f"../{DB}", status=2).err


def test_a_repeated_load_may_change_or_drop_its_selection(basketry):
    deliver(1), deliver(2)
    basketry("load", "sales", *ROLES, "--label", "shop", "--window", "1 day", "--where", "sku = 'tea'")
    assert basketry("load", "--window", "none").out.startswith("4 lines")
    assert basketry("load", "--where", "none", "--query", "FROM source WHERE qty = 2").out.startswith("2 lines")
    assert basketry("load", "sales").out.startswith("2 lines")
    basketry("load", "--item", "who")
    assert ask("SELECT item, label FROM sales_items") == [("ann", None)]


def test_recommend_takes_the_item_of_the_run_that_it_goes_by():
    pipeline.load(SALES, **SHOPPERS, category="category", db=DB), pipeline.rules(item="category", max_length=2)
    assert "Dairy" in pipeline.recommend().recommendations["item"]
    assert "Check that --item" in pipeline.recommend(item="item").notices[-1]


def test_commands_take_the_load_s_time_zone():
    write("s.csv", "r,i,t\n1,a,2024-03-01T23:30:00Z\n1,b,2024-03-01T23:30:00Z\n")
    sales = pipeline.load("s.csv", basket="r", item="i", date="t", keep="t", timezone="Asia/Tokyo", db=DB)
    assert sales.sales_lines["date"][0] == date(2024, 3, 2) and len(pipeline.rules(where="hour(t) = 8").rules) == 2


def test_numbers_in_text_files_are_numbers_in_sql_until_a_cell_is_not():
    def deliver(day, *cells):
        write(
            f"sales/{day}.csv",
            "r;i;price;code\n" + "".join(f"{day}{at};a;{each};007\n" for at, each in enumerate(cells)),
        )

    deliver(1, *["9"] * 40, "19"), write("items.csv", "i,lines,key\na,1.5,x\n")
    pipeline.load("sales", basket="r", item="i", amount="none", keep="price,code", lookup="items.csv", db=DB)
    query = "SELECT max(price), max(code), max(lines) FROM sales_lines"
    assert ask(query) == [(19, "007", 1.5)]
    deliver(2, "1.200,50"), pipeline.load()
    assert ask(query) == [(1200.5, "007", 1.5)]
    deliver(3, "free"), pipeline.load()
    assert ask(query) == [("free", "007", 1.5)]


def test_a_file_of_another_format_may_join_the_folder():
    deliver(1), deliver(2), pipeline.load("sales", basket="basket", item="sku", amount="total", db=DB)
    pl.read_csv(deliver(3)).write_parquet("sales/3.parquet"), Path("sales/3.csv").unlink()
    assert pipeline.load().sql("SELECT sum(amount) FROM sales_lines").item() == 33


def test_a_kept_duration_comes_back_as_one():
    frame = pl.DataFrame({"b": [1], "i": ["a"], "wait": [timedelta(minutes=3)]})
    assert pipeline.load(frame, basket="b", item="i", keep="wait").sales_lines["wait"].equals(frame["wait"])


def test_keys_that_come_again_in_one_growing_file_are_refused():
    def export(days):
        lines = (f"{day % 3 * 20 + at},tea,2024-03-{day + 1:02}" for day in range(days) for at in range(20))
        return write("s.csv", "receipt,sku,day\n" + "\n".join(lines))

    pipeline.load(export(2), basket="receipt", item="sku", date="day", db=DB)
    assert pipeline.load(export(3), db=DB).runs["rows_reused"][-1] == 40
    with pytest.raises(InputError, match="is used again"):
        pipeline.load(export(4), db=DB)
