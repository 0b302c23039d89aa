"""What a basket is: keys that are used again, totals for amounts, lists for items, refunds and mistyped dates."""

import random
import re
import shlex
from datetime import date, timedelta

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pipeline
from pipeline import InputError
from tests.helpers import SALES, tuned, write
from tests.nights.comparing import IN_ARRAYS, night
from tests.sources.helpers import baskets

TILL = (
    "receipt,date,customer,item,money\n"
    "1,2024-03-01,ann,tea,1\n2,2024-03-01,bo,jam,2\n1,2024-03-02,cy,bun,3\n2,2024-03-02,di,egg,4\n"
)
DATE, CUSTOMER, ITEM, MONEY = "--date date", "--customer customer", "--item item", "--amount money"
SHOP = {"basket": "basket", "item": "product", "date": "date"}
START = date(2024, 3, 1)


def remedy(error, option):
    """The value that a message gives for an option."""
    return shlex.split(re.findall(rf"{option} ('[^']*'|\S+?)\.?(?:\s|$)", str(error))[-1])[0]


def sales(receipts, column="nr"):
    """Two lines for each (key, day from START), or (key, day, customer)."""
    rows = [(key, START + timedelta(day), *(who or [None]), item) for key, day, *who in receipts for item in "ab"]
    return pl.DataFrame(rows, [column, "date", "customer", "item"], orient="row", infer_schema_length=None)


def mined(frame, **options):
    return pipeline.rules(frame, **{"basket": frame.columns[0], "item": "item", "date": "date", **options})


@pytest.mark.parametrize(
    "call",
    [
        f"rules {ITEM} {DATE}",
        f"rules {ITEM} {CUSTOMER}",
        f"rules {ITEM} {DATE} --incremental",
        f"affinities {ITEM} {DATE} {CUSTOMER}",
        f"customers {DATE} {CUSTOMER} {MONEY}",
        f"segment {DATE} {CUSTOMER} {MONEY}",
        f"offers {ITEM} {DATE} {CUSTOMER}",
        f"evaluate {ITEM} {DATE}",
    ],
)
def test_receipt_numbers_that_restart_are_refused(basketry, call):
    output = basketry(*call.split(), write("s.csv", TILL), "--basket", "receipt", status=2).err
    assert "The basket 1 has lines of" in output and "--basket receipt,date" in output


@pytest.mark.parametrize(
    "call",
    [
        f"rules {ITEM}",
        f"rules {ITEM} {DATE} --incremental",
        f"affinities {ITEM}",
        f"affinities {ITEM} {DATE} --incremental",
        f"customers {DATE} {CUSTOMER} {MONEY}",
        f"offers {ITEM} {DATE} {CUSTOMER}",
    ],
)
def test_a_summary_gives_the_number_of_baskets(basketry, call):
    assert basketry(*call.split(), write("s.csv", TILL), "--basket", "receipt,date").out.startswith(
        "4 lines, 4 baskets"
    )


def restarting(days=20):
    chance = random.Random(0)
    return [(key, day) for day in range(days) for key in range(1, chance.randint(20, 40))]


REUSED = {
    "each day": sales(restarting()),
    "as text": sales([(f"R-{key}", day) for key, day in restarting()]),
    "each month": sales([(at % 300, at // 10) for at in range(900)]),
    "once, last night": sales([(at % 9999, at // 30) for at in range(10_020)]),
    "slowly": sales([(at % 500, at // 2) for at in range(600)]),
    "at two quiet tills": sales([(at, day) for at in range(200) for day in (at // 2, at // 2 + 2 + at % 5)], "receipt"),
    "with gaps": sales(random.Random(1).sample(restarting(), 200), "ticket"),
    "in a small shop": sales([(key, day) for day in range(90) for key in range(day * 7 % 5)], "order"),
}


@pytest.mark.parametrize("kind", REUSED)
def test_any_counter_that_comes_round_is_refused_and_the_remedy_works(kind):
    frame = REUSED[kind]
    with pytest.raises(InputError, match="used again") as refusal:
        mined(frame)
    with pytest.raises(InputError, match=re.escape(str(refusal.value))):
        tuned(frame, IN_ARRAYS | {"lines_in_a_block": 500}, basket=frame.columns[0], item="item", date="date")
    assert len(mined(frame, basket=remedy(refusal.value, "--basket")).transactions) == len(frame) // 2
    assert len(mined(frame, trust="basket").transactions) == frame[:, 0].n_unique()


def test_two_tills_are_told_apart_by_their_customers():
    frame = sales([(at % 20, 0, f"c{at}") for at in range(40)]).with_columns(till=pl.col("customer") > "c2")
    frame = frame.with_columns(till=pl.int_range(pl.len()) // 40)
    with pytest.raises(InputError, match=r"--basket nr,till\."):
        mined(frame, customer="customer")
    assert len(mined(frame, customer="customer", by="till").transactions) == 40


def visits(column):
    chance = random.Random(2)
    return sales([(who, day) for day in range(30) for who in chance.sample(range(200), 30)], column)


MEANT = {
    "customers": (visits("CustomerID"), {}),
    "customers under any name": (visits("kunde"), {}),
    "customers who come daily": (sales([(who, day) for day in range(3) for who in range(3)], "household"), {}),
    "weeks": (sales([(day // 7, day) for day in range(70)], "week"), {}),
    "tabs open at midnight": (sales([(at, at // 20 + late) for at in range(400) for late in {0, at % 20 > 15}]), {}),
    "orders sent in parts": (
        sales([(at, at // 5 + late) for at in range(400) for late in (0, at * at % 7)], "order"),
        {},
    ),
    "orders of one customer": (
        sales([(at, day, f"c{at}") for at in range(20) for day in (0, 5)], "order"),
        {"customer": "customer"},
    ),
}


@pytest.mark.parametrize("kind", MEANT)
def test_a_basket_may_be_meant_to_span_days(kind):
    frame, options = MEANT[kind]
    assert len(mined(frame, **options).transactions) == frame[:, 0].n_unique()
    in_arrays = tuned(frame, IN_ARRAYS, basket=frame.columns[0], item="item", date="date", **options)
    assert in_arrays.items["count"].to_list() == [frame[:, 0].n_unique()] * 2


def test_one_slip_is_told_and_stops_nothing():
    result = mined(sales([*((at, 0, f"c{at}") for at in range(200)), (7, 0, "other")]), customer="customer")
    assert (
        len(result.transactions) == 200 and "The basket 7 has lines of the customers c7 and other" in result.notices[0]
    )


def test_a_refund_under_its_old_number_is_no_second_sale():
    text = "b,d,c,i,qty,m\n1,2024-03-01,ann,tea,2,8\n2,2024-03-01,bo,jam,1,3\n1,2024-03-09,ann,tea,-1,-4\n"
    source = write("s.csv", text + "2,2024-03-09,bo,jam,-1,-3\n")
    assert baskets(source, basket="b", item="i", date="d") == {"1": ["tea"], "2": ["jam"]}
    result = pipeline.customers(source, basket="b", date="d", customer="c", amount="m").customers
    assert result.rows() == [("ann", 8, 1, 4), ("bo", 8, 1, 0)]


def test_an_order_that_spans_days_is_one_visit():
    frame = MEANT["orders of one customer"][0].with_columns(money=pl.int_range(pl.len()) % 4)
    result = pipeline.customers(frame, basket="order", customer="customer", date="date", amount="money").customers
    assert set(result.drop("customer").rows()) == {(0, 1, 6)} and len(result) == 20


def test_a_date_alone_names_a_customers_visit(basketry):
    output = basketry(*f"customers {DATE} {CUSTOMER} {MONEY} --basket date".split(), write("s.csv", TILL)).out
    assert output.startswith("4 lines, 4 baskets, 4 customers")


def test_numbers_that_come_round_are_refused_on_the_night_that_they_do():
    options = {"basket": "nr", "item": "item", "date": "date"}
    for day in range(7):
        write(f"d/{'abcdefg'[day]}.csv", sales([((day * 20 + at) % 120, day) for at in range(20)]).write_csv())
        assert (night("d", **options) is None) == (day == 6)
    assert night("d", window="3 days", **options).items["count"].to_list() == [60, 60]


def test_a_cancelled_line_is_counted_as_a_return(basketry):
    source = write("s.csv", "order,item,quantity\n1,tea,1\n1,bun,0\n2,jam,0\n")
    output = basketry("rules", source, "--basket", "order", "--item", "item").out
    assert output.startswith("3 lines, 1 basket, 1 item") and "2 returns left out" in output


@pytest.mark.parametrize("command", ["rules", "affinities", "offers", "evaluate"])
@pytest.mark.parametrize(
    ("options", "which"),
    [
        ({"where": "qty < 0"}, "that passes --where"),
        ({"query": "FROM source WHERE qty < 0"}, "that --query selects"),
        ({"query": "SELECT b, i, c, d FROM source WHERE qty < 0"}, "that --query selects"),
    ],
)
def test_a_condition_that_leaves_only_returns_is_told_so(command, options, which):
    source = write("s.csv", "b,i,c,d,qty\n1,tea,ann,2024-01-01,1\n2,tea,ann,2024-03-01,-1\n")
    with pytest.raises(InputError, match=f"Every line {which} is a return.*--returns keep"):
        getattr(pipeline, command)(source, basket="b", item="i", customer="c", date="d", **options)


def visits_and_money(lines, **options):
    """One customer's (visits, money), from (basket, quantity, money)."""
    frame = pl.DataFrame(lines, ["b", "qty", "money"], orient="row").with_columns(c=pl.lit("ann"), d=START)
    result = pipeline.customers(frame, **{"basket": "b", "customer": "c", "date": "d", "amount": "money", **options})
    return result.customers.row(0)[2:]


def test_a_refund_is_taken_off_however_it_is_signed():
    bought = [(1, 1, 100), (2, 1, 200)]
    assert (
        visits_and_money([*bought, (3, -1, 200)])
        == visits_and_money([*bought, (3, -1, -200)])
        == visits_and_money([*bought, (3, 1, -200)])
        == (2, 100)
    )
    assert visits_and_money([*bought, (3, -1, -200)], amount="qty * money") == (2, 100)
    assert visits_and_money([*bought, (3, 0, 200)]) == (2, 300)
    hiding = {"query": "SELECT b, c, d, money FROM source"}
    assert (
        visits_and_money([*bought, (3, -1, -200)], **hiding) == (2, 100)
        and visits_and_money([*bought, (3, 0, 0)], **hiding)[1] == 300
    )
    with pytest.raises(InputError, match="Select qty too"):
        visits_and_money([*bought, (3, -1, 200)], **hiding)
    # The second receipt takes back a discount, and the third comes from a till that writes no signs.
    assert visits_and_money([(1, 1, 100), (1, 1, -10), (2, -1, -100), (2, -1, 10), (3, 1, 50), (4, -1, 20)]) == (2, 30)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3), st.integers(-1, 2), st.integers(0, 3)), min_size=1)
)
def test_a_customer_is_one_who_has_bought_something_in_every_command(lines):
    lines = [("z", 0, 1, 0), *lines]
    frame = pl.DataFrame(lines, ["c", "visit", "qty", "price"], orient="row")
    frame = frame.with_columns(d=START, i=pl.int_range(pl.len()))
    roles = {"basket": "c,visit", "customer": "c", "date": "d"}
    expected = [
        (who, len(visits), sum(qty * price for each, _, qty, price in lines if each == who))
        for who in "abcz"
        if (visits := {visit for each, visit, qty, _ in lines if each == who and qty > 0})
    ]
    result = pipeline.customers(frame, amount="qty * price", trust="amount", **roles).customers
    assert result.select("customer", "frequency", "monetary").rows() == expected
    offers = pipeline.offers(frame, item="i", repeats=True, **roles).offers
    assert set(offers["customer"]) == set(result["customer"])


ORDERS = (
    "order,date,customer,item,Order Total\n1,2024-03-01,ann,tea,30\n1,2024-03-01,ann,bun,30\n"
    "2,2024-03-02,bo,jam,12\n2,2024-03-02,bo,egg,12\n3,2024-03-02,ann,tea,5\n"
)


def test_an_orders_total_on_each_line_is_refused_and_the_remedy_works():
    source, roles = write("s.csv", ORDERS), {"basket": "order", "customer": "customer", "date": "date"}
    with pytest.raises(InputError, match="each basket's total"):
        pipeline.rules(source, basket="order", item="item", amount="Order Total")
    with pytest.raises(InputError, match=r"each basket's total.*30 on all lines of the basket 1") as refusal:
        pipeline.customers(source, amount="Order Total", **roles)
    result = pipeline.customers(source, amount=remedy(refusal.value, "--amount"), trust="amount", **roles).customers
    assert result.select("customer", "monetary").rows() == [("ann", 35), ("bo", 12)]


@pytest.mark.parametrize("amount", ["1", "2.5", "CASE WHEN basket = 10007 THEN 2 ELSE 1 END", "quantity", "price"])
def test_amounts_that_are_often_alike_are_no_totals(amount):
    assert len(pipeline.rules(SALES, amount=amount, max_length=1, **SHOP).items)


@pytest.mark.parametrize("column", ["Net Sales", "Net-Sales", "Total (USD)", "order", "Sales, net", "Betrag €", "a.b"])
def test_an_amount_may_be_a_columns_name(basketry, column):
    frame = pl.DataFrame({"b": [1, 1, 2], "i": ["tea", "jam", "tea"], column: ["$1.50", "$2.25", "$9.00"]})
    write("s.csv", frame.write_csv())
    frame.write_parquet("s.parquet")
    options = {"basket": "b", "item": "i", "amount": column.upper()}
    for source, more in [("s.csv", {}), ("s.parquet", {}), (frame, {}), ("s.csv", {"query": "FROM source"})]:
        assert pipeline.rules(source, **options, **more).rules["revenue"].to_list() == [3.75, 3.75]
    step = f'command = "rules"\nsource = "s.csv"\nbasket = "b"\nitem = "i"\namount = "{column}"\nincremental = true'
    basketry("run", write("job.toml", f"[[step]]\n{step}"), "--if-changed")
    assert pipeline.sql("SELECT max(revenue) FROM rules").item() == 3.75


def test_sql_on_such_a_column_is_told_to_quote_it():
    source = write("s.csv", "basket,item,Net Sales\n1,tea,2\n")
    for options in ({"amount": "Net Sales * 2"}, {"where": "Net Sales > 0"}):
        with pytest.raises(InputError, match="double quotes"):
            baskets(source, **options)
    with pytest.raises(InputError, match="Did you mean 'Net Sales'"):
        baskets(source, amount="Net Sale")


LISTS = [["tea", "bun", "jam"], ["bun", "egg"], ["tea", "egg"], ["jam"]]


@pytest.mark.parametrize("written", [", ".join, ";".join, " | ".join, "\n".join, " + ".join, str])
@pytest.mark.parametrize("command", ["rules", "offers"])
def test_lists_in_the_item_column_are_refused_and_the_remedy_works(command, written):
    frame = pl.DataFrame({"b": range(4), "c": list("wxyz"), "d": START, "i": list(map(written, LISTS))})
    roles, run = {"basket": "b", "item": "i", "customer": "c", "date": "d"}, getattr(pipeline, command)
    with pytest.raises(InputError, match="several items in a cell") as refusal:
        run(frame, **roles)
    split = run(frame, item_delimiter=remedy(refusal.value, "--item-delimiter"), **roles)
    listed = frame.with_columns(i=pl.Series(LISTS))
    expected = getattr(run(listed.explode("i"), **roles), command)
    assert getattr(split, command).equals(expected) and getattr(run(listed, **roles), command).equals(expected)
    assert len(pipeline.rules(frame, trust="item", **roles).items) == 4


def test_a_label_cannot_be_split_with_a_list():
    with pytest.raises(InputError, match="--label needs one item to a row"):
        baskets(write("s.csv", "basket,item,m\n1,a;b,5\n"), item_delimiter=";", label="m")


def test_names_may_have_commas():
    names = ["Latte, large", "Latte, small", "Latte", "Beans, baked, tinned", "Tea, large"]
    frame = pl.DataFrame({"basket": [1, 1, 2, 2, 3], "item": names})
    assert sorted(item for items in baskets(frame).values() for item in items) == sorted(names)


def mistyped(day):
    frame = pl.read_csv(SALES)
    wrong = pl.when(pl.col("basket") == 10_500).then(pl.lit(day)).otherwise("date")
    return write("s.csv", frame.with_columns(date=wrong).write_csv())


@pytest.mark.parametrize("day", ["2052-03-01", "2026-03-01", "9999-12-31"])
@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("rules", {"item": "product", "window": "12 months"}),
        ("rules", {"item": "product", "window": "12 months", "incremental": True}),
        ("rules", {"item": "product", "require_new": True}),
        ("segment", {"customer": "customer", "amount": "price"}),
        ("offers", {"customer": "customer", "item": "product"}),
        ("evaluate", {"item": "product"}),
    ],
)
def test_a_date_far_after_the_rest_is_refused(command, options, day):
    with pytest.raises(InputError, match=f"{day}, in the basket 10500.*--as-of 2025-12-31"):
        getattr(pipeline, command)(mistyped(day), basket="basket", date="date", db="shop.duckdb", **options)


def test_a_mistyped_date_costs_no_night():
    options = {"window": "12 months", "require_new": True, "db": "shop.duckdb", **SHOP}
    rules = len(pipeline.rules(SALES, where="date < '2025-12-30'", **options).rules)
    with pytest.raises(InputError):
        pipeline.rules(mistyped("2052-03-01"), **options)
    assert pipeline.sql("SELECT count(*) FROM rules", db="shop.duckdb").item() == rules
    pipeline.rules("s.csv", where="date <> '2025-12-31'", as_of="2025-12-30", **options)
    assert pipeline.rules(SALES, **options).runs["last_day"][-1] == date(2025, 12, 31)
    assert pipeline.rules("s.csv", **SHOP).runs["last_day"][-1] == date(2025, 12, 31)
    assert len(pipeline.rules("s.csv", window="1 day", as_of="2052-03-01", **SHOP).transactions) == 1


def test_a_mistyped_date_in_tonights_file_is_refused_as_in_a_fresh_run():
    for at, day in enumerate([0, 1, 2, 3, 9_000]):
        write(f"d/{at}.csv", sales([(at * 20 + each, day) for each in range(20)]).write_csv())
        assert (night("d", basket="nr", item="item", date="date", window="3 days") is None) == (day > 3)


@pytest.mark.parametrize(
    "days",
    [[*range(120), 270], [*range(30), *range(365, 395)], range(0, 700, 30), [0, 365]],
    ids=["a summer shop opens again", "one month of each year", "monthly", "two fairs"],
)
def test_a_real_break_in_the_sales_is_no_mistake(days):
    frame = sales([(day * 30 + at, day) for day in days for at in range(30)])
    assert len(mined(frame, window="1 day").transactions) == 30


def exports(first, second, ending="parquet", keys=lambda basket: basket):
    """Two files of the same 200,000 lines, five to a basket."""
    line = pl.int_range(200_000, eager=True)
    frame = pl.DataFrame({"basket": keys(line // 5), "item": line % 7, "m": line % 11 + 1})
    write("d/.keep", "")
    for name, part in (("a", first), ("b", second)):
        getattr(frame[part], f"write_{ending}")(f"d/{name}.{ending}")
    return frame


@pytest.mark.parametrize("shared", [50, 5, 2])
@pytest.mark.parametrize("keys", [lambda basket: basket, lambda basket: basket.hash(1)], ids=["in order", "at random"])
def test_a_small_overlap_of_large_exports_is_refused(shared, keys):
    exports(slice(100_000 + shared), slice(100_000, None), keys=keys)
    with pytest.raises(InputError, match=f"overlap: they share {shared} lines"):
        baskets("d", amount="m")


def test_a_cut_within_a_basket_is_no_overlap_and_a_query_may_remove_one():
    def revenue(source, **options):
        return pipeline.rules(source, basket="basket", item="item", amount="m", **options).rules["revenue"].to_list()

    expected = revenue(exports(slice(100_002), slice(100_002, None)))
    assert revenue("d") == expected
    exports(slice(100_050), slice(100_000, None))
    with pytest.raises(InputError, match="overlap"):
        revenue("d", query="FROM source")
    assert revenue("d", query="SELECT DISTINCT * FROM source") == expected


def test_a_query_hides_no_check():
    write("d/day1.csv", "basket,item\n1,tea\n2,jam\n")
    write("d/day2.csv", "basket,item\n1,bun\n2,egg\n")
    with pytest.raises(InputError, match=r"restart.*--trust basket"):
        baskets("d", query="FROM source WHERE item <> 'oil'")
    assert len(baskets("d", query="SELECT filename || basket AS basket, item FROM source")) == 4
    assert len(baskets("d", trust="basket")) == 2
    source = write("s.csv", "basket,item,c\n" + "".join(f"{at},tea,c{at}\n{at},jam,\n" for at in range(3)))
    with pytest.raises(InputError, match="filled on only one line"):
        baskets(source, customer="c", query="FROM source")
    source = write("s.csv", "name,note,x\na,,1\nb,,2\nTotal,,3\n")
    for options in ({"query": "SELECT x FROM source WHERE x > 0"}, {"where": "coalesce(note, '') <> 'Total'"}):
        with pytest.raises(InputError, match="row of totals"):
            pipeline.cluster(source, features="x", k=1, **options)
    assert len(pipeline.cluster(source, query="SELECT x FROM source WHERE x < 3", k=1).labels) == 2


def test_one_large_basket_with_a_wrong_year_is_refused():
    frame = sales([*((at, at // 5) for at in range(1000)), *[(7777, 330)] * 10])
    with pytest.raises(InputError, match="in the basket 7777"):
        mined(frame, window="3 months")


def test_a_counter_that_comes_round_slowly_is_refused_as_in_a_fresh_run():
    write("d/old.csv", sales([(at, at // 4) for at in range(200)]).write_csv())
    results = []
    for day in range(4):
        results.append(night("d", basket="nr", item="item", date="date"))
        write(f"d/{'abcd'[day]}.csv", sales([(day * 4 + at, 50 + day) for at in range(4)]).write_csv())
    assert [each is None for each in results] == [False, False, False, True]


def test_the_remedy_for_totals_holds_for_a_customers_day_and_for_refunds():
    orders = [("a", 0, 1, 30), ("b", 0, 1, 50), ("c", 0, 1, 70), ("c", 1, -1, 20)]
    rows = [(who, START + timedelta(day), qty, total) for who, day, qty, total in orders for _ in range(2)]
    frame, roles = (
        pl.DataFrame(rows, ["c", "d", "qty", "m"], orient="row"),
        {"basket": "d", "customer": "c", "date": "d"},
    )
    with pytest.raises(InputError, match="total") as refusal:
        pipeline.customers(frame, amount="m", **roles)
    result = pipeline.customers(frame, amount=remedy(refusal.value, "--amount"), trust="amount", **roles).customers
    assert result["monetary"].to_list() == [30, 50, 50]


def test_a_query_that_nets_returns_is_asked_whether_it_sees_them():
    source = write("s.csv", "basket,item,qty\n1,tea,1\n1,jam,1\n1,jam,-1\n")
    netting = "SELECT basket, item FROM source GROUP BY ALL HAVING sum(qty) > 0"
    with pytest.raises(InputError, match=r"--returns keep.*--returns drop"):
        baskets(source, query=netting)
    assert baskets(source, query=netting, returns="keep") == {"1": ["tea"]}
    assert baskets(source, query=netting, returns="drop") == {"1": ["jam", "tea"]}
    assert baskets(source, query="SELECT DISTINCT basket, item FROM source WHERE qty > 0") == {"1": ["jam", "tea"]}


def test_a_products_quantity_tells_no_return():
    products = write("p.csv", "item,pack_qty\ntea,0\njam,6\n")
    assert baskets(write("s.csv", "basket,item\n1,tea\n1,jam\n"), lookup=products) == {"1": ["jam", "tea"]}


def test_a_column_that_is_filled_once_is_seen_however_late_it_starts():
    line = pl.int_range(20_000, eager=True)
    frame = pl.DataFrame({"basket": line // 2, "item": line % 3, "c": line.set((line % 2 == 1) | (line < 6_000), None)})
    with pytest.raises(InputError, match="filled on only one line"):
        baskets(frame, customer="c")


@pytest.mark.parametrize(
    "query",
    [
        "WITH source AS (SELECT basket, item FROM source) FROM source",
        "SELECT a.basket, b.item FROM source AS a JOIN source AS b USING (basket)",
        "UNPIVOT (PIVOT (SELECT basket, item FROM source) ON item USING nullif(count(*), 0)) "
        "ON COLUMNS(* EXCLUDE basket) INTO NAME item VALUE n",
    ],
    ids=["its own source", "self-join", "pivot"],
)
def test_any_form_of_query_sees_the_source_without_its_returns(query):
    source = write("s.csv", "basket,item,qty\n1,tea,1\n1,jam,1\n1,oil,-1\n")
    assert baskets(source, query=query) == {"1": ["jam", "tea"]}
    assert baskets(source, query=query, returns="keep") == {"1": ["jam", "oil", "tea"]}
