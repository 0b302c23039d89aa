"""`--window`, `--as-of` and `--require-new`."""

from datetime import date

import duckdb
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import pipeline
from pipeline import BasketryError, InputError
from pipeline.sales.window import first_day
from tests.helpers import SALES, write

COLUMNS = {"basket": "basket", "item": "product"}
SPENDING = {"basket": "basket", "customer": "customer", "date": "date", "amount": "quantity * price"}
LAST = pl.read_csv(SALES, try_parse_dates=True)["date"].max()


@given(
    st.dates(date(1990, 1, 1), date(2090, 1, 1)),
    st.integers(1, 40),
    st.sampled_from(["days", "weeks", "months", "years"]),
)
def test_a_window_starts_the_day_after_sql_s_subtraction(last, count, unit):
    (expected,) = duckdb.execute(f"SELECT (? - INTERVAL {count} {unit})::DATE + 1", [last]).fetchone()
    assert first_day(last, f"{count} {unit}") == expected


@pytest.mark.parametrize(
    ("options", "where"),
    [
        ({"window": "1 Month"}, f"date > DATE '{LAST}' - INTERVAL 1 month"),
        ({"window": "3weeks", "as_of": "2025-03-01"}, "date BETWEEN '2025-02-09' AND '2025-03-01'"),
        ({"as_of": date(2025, 2, 1)}, "date <= '2025-02-01'"),
    ],
)
def test_a_window_is_a_condition_on_the_date(options, where):
    for command, table in ((pipeline.rules, "rules"), (pipeline.affinities, "pairs")):
        ours, theirs = (
            command(SALES, date="date", **COLUMNS, **options),
            command(SALES, where=where, date="date", **COLUMNS),
        )
        assert_frame_equal(getattr(ours, table), getattr(theirs, table), check_row_order=False)
    as_of = options.get("as_of")
    expected = pipeline.customers(SALES, where=where, as_of=as_of, **SPENDING).customers
    assert_frame_equal(pipeline.customers(SALES, **SPENDING, **options).customers, expected)


def test_what_a_window_leaves_out_is_said():
    source = write("a.csv", "day,items\n13/01/2024,a|b\n01/02/2024,a|c\n,a|d\n02/02/2024,c\n")
    mined = pipeline.rules(source, layout="list", item="items", date="day", window="2 days")
    assert mined.items["item"].to_list() == ["c", "a"]
    assert "2024-02-01 to 2024-02-02 count. Left out: 1 line of other days and 1 line with no date." in repr(mined)
    assert mined.runs.select("rows_read", "last_day").row(0) == (4, date(2024, 2, 2))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": "1 month", "date": "none"}, "rules needs --date"),
        ({"date": "date", "window": "a while"}, '--window must be .* "12 months"'),
        ({"date": "date", "window": "1 day", "as_of": "1999-01-01"}, "No line is in the days .* dates run from 2025"),
    ],
)
def test_a_window_that_cannot_be(options, message):
    with pytest.raises(InputError, match=message):
        pipeline.rules(SALES, **COLUMNS, **options)


@pytest.mark.parametrize("options", [{}, {"date": "d"}, {"date": "d", "incremental": True}])
def test_a_missed_delivery_fails_a_job_that_requires_one(basketry, options):
    write("sales/1.csv", "d,b,i\n2024-01-01,1,tea\n")
    keys = "".join(
        f"{key} = {str(value).lower() if value is True else repr(value)}\n" for key, value in options.items()
    )
    job = write(
        "j.toml", f'[[step]]\ncommand = "rules"\nsource = "sales"\nbasket = "b"\nitem = "i"\nrequire_new = true\n{keys}'
    )
    basketry("run", job, "--if-changed")
    assert "Check the delivery" in basketry("run", job, "--if-changed", status=1).err
    if options:  # A file alone is not enough.
        write("sales/late.csv", "d,b,i\n2024-01-01,2,jam\n")
        with pytest.raises(BasketryError, match="no day after 2024-01-01"):
            pipeline.run(job)
    write("sales/2.csv", "d,b,i\n2024-01-02,3,oil\n")
    assert pipeline.run(job, if_changed=True).runs["run_id"].to_list() == [1, 2]
