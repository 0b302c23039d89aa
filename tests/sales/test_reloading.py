"""Whatever happens to the source between loads, the stored sales are those of the source as it is."""

from collections import Counter, defaultdict
from datetime import timedelta

import pytest
from hypothesis import Phase, settings
from hypothesis.stateful import run_state_machine_as_test
from polars.testing import assert_frame_equal

import pipeline
from pipeline.commands import load
from tests.helpers import tuned
from tests.nights.test_any_sequence import Shop

DB = "shop.duckdb"
ROLES = {"label": "name", "customer": "who", "store": "store", "amount": "qty * price", "keep": "price"}


class LoadingShop(Shop):
    def run(self):
        self.write_products()
        options = {key: self.options.get(key) for key in ("basket", "item", "date", "trust", "window", "as_of")}
        options |= {**ROLES, "lookup": "products.csv", "category": "aisle"}
        try:
            sales = tuned("sales", self.tuning, load, **options, db=DB)
        except pipeline.InputError as error:
            assert "No line is in the days that count" in str(error)
            return
        lines = list(self.expected_lines(options["window"], options["as_of"]))
        stored = sales.sql(
            "SELECT * REPLACE (CAST(price AS DOUBLE) AS price, CAST(store AS INT) AS store) FROM sales_lines"
        )
        assert Counter(stored.drop("floor").rows()) == Counter(each[:-1] for each in lines)
        baskets, returns = len({each[0] for each in lines if not each[7]} - {None}), sum(each[7] for each in lines)
        assert f", {baskets} baskets, " in repr(sales) and f"\n{returns} lines marked" in repr(sales)
        items = sales.sql("SELECT * EXCLUDE (is_fee) REPLACE (round(amount, 6) AS amount) FROM sales_items")
        assert sorted(items.rows()) == sorted(self.expected_items(lines))
        mining = {"item": "category", "min_count": self.options["min_count"], "max_length": 3}
        ours = tuned(None, self.tuning, **mining, incremental=True, db=DB)
        theirs = pipeline.rules(
            "sales",
            **{key: it for key, it in options.items() if key != "keep"} | mining | {"item": "aisle", "label": None},
        )
        assert_frame_equal(ours.rules, theirs.rules, rel_tol=1e-12)

    def expected_lines(self, window, as_of):
        """The rows of `sales_lines`, each with its label."""
        lines = [line for each in self.files.values() for line in each]
        last = as_of or max(line[0] for line in lines if line[0])
        first = last - timedelta({"2 days": 1, "4 days": 3, "1 week": 6, None: 999}[window])
        for day, basket, item, name, store, who, qty, price in lines:
            if not (window or as_of) or (day and first <= day <= last):
                yield (
                    basket and str(basket),
                    item,
                    who,
                    day,
                    store,
                    qty,
                    qty * price,
                    qty < 0,
                    price,
                    self.aisles.get(item),
                    name,
                )

    def expected_items(self, lines):
        of_item = defaultdict(list)
        for line in lines:
            of_item[line[1]].append(line)
        for item, own in (each for each in of_item.items() if each[0]):
            sold, names = [line for line in own if not line[7]], Counter(line[-1] for line in own if line[-1])
            days = [line[3] for line in sold if line[3]]
            yield (
                *(item, min(names, key=lambda name: (-names[name], name), default=None), self.aisles[item]),
                *(len({line[0] for line in sold} - {None}), round(sum(line[6] for line in own), 6)),
                *(min(days, default=None), max(days, default=None)),
            )


@pytest.mark.parametrize("variant", ["files", "money"], ids=["parquet", "csv"])
def test_any_sequence_of_loads_stores_the_source_as_it_is(variant):
    runs = settings(max_examples=max(2, settings().max_examples // 10), stateful_step_count=6, phases=[Phase.generate])
    run_state_machine_as_test(lambda: LoadingShop(variant), settings=runs)
