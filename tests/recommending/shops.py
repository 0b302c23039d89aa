"""Made-up sales in which tastes are known."""

import random
from datetime import date, timedelta

import polars as pl

COLUMNS = {"basket": "b", "item": "i"}
SHOPPERS = {**COLUMNS, "customer": "c", "date": "d"}
START = date(2024, 1, 1)


def shop(seed=0, baskets=1500, *, loyalty=0.8):
    """Each customer has one of four themes of twelve items, and so much of what they buy is from it."""
    chance, rows = random.Random(seed), []
    every = [f"{theme}{number}" for theme in "abcd" for number in range(12)]
    for basket in range(baskets):
        customer, day = chance.randrange(baskets // 4), START + timedelta(basket * 120 // baskets)
        own = every[customer % 4 * 12 :][:12]
        items = {chance.choice(own if chance.random() < loyalty else every) for _ in range(chance.randint(1, 5))}
        rows += [(basket, item, f"Item {item}", f"k{customer}", day, basket % 2) for item in sorted(items)]
    return pl.DataFrame(rows, ["b", "i", "name", "c", "d", "store"], orient="row")
