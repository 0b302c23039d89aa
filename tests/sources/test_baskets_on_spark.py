"""The checks on sales lines give the same answers on a cluster."""

import polars as pl
import pytest

import pipeline
from pipeline import InputError
from tests.helpers import write
from tests.sources.test_baskets import ORDERS, TILL

pytestmark = pytest.mark.xdist_group("spark")

HEADER = "order,date,customer,item,qty,money\n"
LINES = "".join(
    f"{at},2024-03-{at + 1:02},c{at},{item},1,{at + len(item)}\n" for at in range(9) for item in ("a", "bc")
)
REFUSED = {
    "has lines of the customers": ({"s.csv": TILL}, {"basket": "receipt", "customer": "customer"}),
    "has lines of 2024-03-01": ({"s.csv": TILL}, {"basket": "receipt", "date": "date"}),
    "each basket's total": ({"s.csv": ORDERS}, {"amount": "Order Total"}),
    "several items in a cell": ({"s.csv": "order,item\n1,tea;bun\n2,jam;egg\n"}, {}),
    "dated far later": ({"s.csv": f"{HEADER}{LINES}9,2052-03-01,c,a,1,1\n"}, {"date": "date", "window": "1 year"}),
    "overlap": ({"a.csv": HEADER + LINES, "b.csv": f"{HEADER}{LINES}9,2024-03-01,c,a,1,1\n"}, {"amount": "money"}),
    "restart": ({"day1.csv": "order,item\n1,a\n2,b\n", "day2.csv": "order,item\n1,c\n2,d\n"}, {}),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_spark_refuses_alike(session, cause):
    files, options = REFUSED[cause]
    for name, text in files.items():
        write(f"d/{name}", text)
    output = set()
    for engine in ("duckdb", "spark"):
        with pytest.raises(InputError, match=cause) as refusal:
            pipeline.rules("d", **{"basket": "order", "item": "item", "engine": engine, **options})
        output.add(str(refusal.value))
    assert len(output) == 1


def test_spark_signs_refunds_alike(session):
    lines = [(1, 1, 100), (1, 1, -10), (2, -1, -100), (2, -1, 10), (3, 1, 50), (4, -1, 20), (5, 0, 7)]
    frame = pl.DataFrame(lines, ["b", "qty", "money"], orient="row").with_columns(c=1, d=pl.lit("2024-03-01"))
    source = write("s.csv", frame.write_csv())
    result = pipeline.customers(source, basket="b,d", customer="c", date="d", amount="money", engine="spark").customers
    assert result.rows() == [("1", 0, 2, 30)]
