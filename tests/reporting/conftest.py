"""One database and its report, which the tests of the page and those in a browser share."""

import numpy as np
import polars as pl
import pytest

import pipeline
from tests.helpers import SALES

LINES = {"basket": "basket", "item": "product_id", "label": "product"}
BUYERS = {"basket": "basket", "customer": "customer", "date": "date", "amount": "quantity * price"}
LATE = "date >= '2025-03-01'"


def _rivals():
    """Each customer has 2 of 14 needs, and meets each now with one of its two items, and now with the other."""
    random = np.random.default_rng(0)
    lines = [
        (10 * customer + day, customer, f"2025-01-{day + 1:02}", f"{need}{random.choice(['a', 'b'])}", 1.0 + need)
        for customer in range(500)
        for need in random.choice(14, 2, replace=False)
        for day in random.choice(10, 4, replace=False)
    ]
    return pl.DataFrame(lines, ["basket", "customer", "date", "item", "price"], orient="row")


@pytest.fixture(scope="session")
def grocer(tmp_path_factory):
    """The loaded sample sales with most analyses, and each store's commonest rules of the later days under a name."""
    db = tmp_path_factory.mktemp("grocer") / "shop.duckdb"
    pipeline.load(pl.read_csv(SALES).drop("category"), **(LINES | BUYERS), store="store", db=db)
    pipeline.rules(max_length=2, db=db)
    pipeline.affinities(db=db)
    customers = pl.read_csv(SALES)["customer"].drop_nulls().unique().sort()[::2]
    ages = pl.DataFrame({"customer": customers}).with_columns(age=pl.format("{}0s", pl.int_range(pl.len()) % 3 + 2))
    pipeline.segment(profile=ages, k="3..4", db=db)
    pipeline.substitutes(_rivals(), item="item", **(BUYERS | {"amount": "price"}), name="range", db=db)
    pipeline.offers(db=db)
    pipeline.evaluate(SALES, **LINES, date="date", db=db)
    pipeline.rules(by="store", top=5, where=LATE, name="stores", db=db).compare()
    return db, pipeline.report(db=db, output=db.with_name("report.html"))
