"""Whatever happens to the source and the options from night to night, the results are those of a fresh run."""

import os
import random
import tempfile
from datetime import date, timedelta
from pathlib import Path

import duckdb
import polars as pl
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from pipeline.commands import affinities, rules
from tests.nights.comparing import EAGER, IN_ARRAYS, night

SEEDS = st.integers(0, 2**16)
SCHEMA = {
    **{"day": pl.Date, "basket": pl.Int64, "item": pl.String, "name": pl.String, "store": pl.Int64},
    **{"who": pl.String, "qty": pl.Int64, "price": pl.Float64},
}
ITEMS = "abcdefghijklmnop"
VARIANTS = {
    "files": {},
    "money": {"amount": "qty * price", "label": "name", "customer": "who", "by": "store", "where": "price < 9"},
    "groups": {"hierarchy": "products.csv", "amount": "price", "exclude": "c"},
    "top": {"lookup": "products.csv", "item": "aisle", "by": "store", "top": 6},
    "query": {"query": "SELECT basket // 2 AS basket, item, day FROM source WHERE store IS NOT NULL"},
    "table": {"table": "sales", "label": "name", "basket": "who"},
    "pairs": {"lookup": "products.csv", "across": "aisle", "amount": "price", "customer": "who", "store": "store"},
}


class Shop(RuleBasedStateMachine):
    """After each change come none to two others, and then a night's run."""

    def __init__(self, variant):
        super().__init__()
        os.chdir(tempfile.mkdtemp(dir=Path.cwd()))
        Path("sales").mkdir()
        self.options = {"basket": "basket", "item": "item", "date": "day", "min_count": 4, **VARIANTS[variant]}
        # Late lines put the key in doubt, and the whole source is then read. Most variants should read only a part.
        self.options["trust"] = None if variant == "query" else "basket"
        self.module = affinities if variant == "pairs" else rules
        self.ending = "csv" if variant in ("money", "groups") else "parquet"
        self.files, self.days, self.aisles = {}, 0, {item: f"A{at % 6}" for at, item in enumerate(ITEMS)}

    def teardown(self):
        os.chdir("..")

    @initialize(seed=SEEDS, in_arrays=st.booleans(), window=st.sampled_from([None, "4 days"]))
    def open(self, seed, in_arrays, window):
        self.tuning, self.options["window"] = EAGER | IN_ARRAYS if in_arrays else EAGER, window
        chance = random.Random(seed)
        for _ in range(4):
            self.deliver(chance)
        self.run()

    @rule(seed=SEEDS)
    def a_night(self, seed):
        chance = random.Random(seed)
        changes = [self.deliver] * 5 + [self.correct, self.rename, self.delete, self.move_window, self.change_threshold]
        for change in chance.choices([*changes, self.regroup], k=chance.randint(1, 2)):
            change(chance)
        self.run()

    def lines(self, chance, day, baskets):
        """Tastes drift, so that items and itemsets come and go."""
        craze = chance.sample(ITEMS[: 8 + self.days], 3)
        for basket in baskets:
            store, who = [1, 2, None][basket % 7 % 3], f"c{basket % 23}"
            for item in chance.choices(ITEMS[:8], k=chance.randint(1, 4)) + craze * (chance.random() < 0.3):
                key, code = (None if chance.random() < 0.03 else each for each in (basket, item))
                name = chance.choice([item.upper(), f"{item} {self.days // 3}", None])
                qty, price = chance.choice([1, 1, 1, 1, 2, 3, -1]), chance.choice([0.5, 1.25, 3.1, 9.99])
                yield None if chance.random() < 0.02 else day, key, code, name, store, who, qty, price

    def deliver(self, chance):
        """A day's file, with late lines for old baskets, and a few for old days."""
        self.days += 1
        today, first = date(2024, 2, 26) + timedelta(self.days), self.days * 100
        late = chance.sample(range(100, first + 1), 1) + [first - 100 + each for each in chance.sample(range(20), 2)]
        lines = [*self.lines(chance, today, [*range(first, first + 24), *late[1:]])]
        self.save(f"day {self.days}", [*lines, *self.lines(chance, today - timedelta(2), late[:1])])

    def correct(self, chance):
        name = chance.choice(sorted(self.files))
        lines = [line for line in self.files[name] if chance.random() < 0.8]
        self.save(name, [(*line[:2], "b", *line[3:]) if chance.random() < 0.2 else line for line in lines])

    def rename(self, chance):
        name = chance.choice(sorted(self.files))
        self.path(name).rename(self.path(f"{name}x"))
        self.files[f"{name}x"] = self.files.pop(name)

    def delete(self, chance):
        if len(self.files) > 1:
            self.path(name := chance.choice(sorted(self.files))).unlink()
            del self.files[name]

    def move_window(self, chance):
        as_of = date(2024, 2, 26) + timedelta(self.days - chance.randint(0, 3))
        self.options |= {"window": chance.choice([None, "2 days", "1 week"]), "as_of": chance.choice([None, as_of])}

    def change_threshold(self, chance):
        self.options["min_count"] = chance.randint(2, 9)
        if self.module is rules:
            self.options |= {"min_support": chance.choice([None, 0.05]), "max_length": chance.choice([None, None, 2])}

    def regroup(self, chance):
        self.aisles[chance.choice(ITEMS)] = f"A{chance.randrange(7)}"

    def path(self, name):
        return Path("sales", f"{name}.{self.ending}")

    def save(self, name, lines):
        self.files[name] = lines
        getattr(pl.DataFrame(lines, SCHEMA, orient="row"), f"write_{self.ending}")(self.path(name))

    def write_products(self):
        products = {"item": list(self.aisles), "aisle": list(self.aisles.values())}
        pl.DataFrame(products).with_columns(floor=pl.col("aisle") < "A3").write_csv("products.csv")

    def run(self):
        self.write_products()
        if "table" in self.options:
            with duckdb.connect("till.duckdb") as till:
                till.execute("CREATE OR REPLACE TABLE sales AS FROM 'sales/*.parquet'")
        night("till.duckdb" if "table" in self.options else "sales", self.module, self.tuning, **self.options)


@pytest.mark.parametrize("variant", VARIANTS)
def test_any_sequence_of_nights_gives_the_rows_of_a_fresh_run(variant):
    runs = settings(max_examples=max(2, settings().max_examples // 10), stateful_step_count=4, phases=[Phase.generate])
    run_state_machine_as_test(lambda: Shop(variant), settings=runs)
