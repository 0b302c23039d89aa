"""Write data/sales.csv: a year of synthetic sales lines. No shop, customer or price in it is real.

Planted in it, for the commands to find: recipes whose items sell together, four types of customer who differ in how
often, how lately and how much they buy, a barbecue season, and a taste for sushi at one store.
"""

import csv
import datetime
import random
from pathlib import Path

CATALOGUE = {
    "Bakery": {"Baguette": 1.4, "Burger buns": 1.9, "Croissants": 2.6, "Sliced bread": 1.7, "Tortillas": 2.1},
    "Dairy": {"Butter": 2.4, "Cheddar": 3.6, "Eggs": 2.9, "Milk": 1.2, "Parmesan": 4.8, "Yoghurt": 1.5, "Brie": 4.2},
    "Produce": {"Apples": 2.2, "Avocados": 2.8, "Bananas": 1.3, "Basil": 1.1, "Limes": 1.0, "Onions": 0.9},
    "Pantry": {"Cereal": 3.1, "Jam": 2.3, "Pasta": 1.3, "Salsa": 2.2, "Tomato sauce": 1.8, "Flour": 1.1, "Sugar": 1.2},
    "Meat and fish": {"Burgers": 5.4, "Chicken": 6.2, "Salmon": 8.9},
    "World food": {"Nori": 3.3, "Soy sauce": 2.5, "Sushi rice": 3.0},
    "Drinks": {"Beer": 7.5, "Coffee": 5.9, "Gin": 19.0, "Red wine": 11.0, "Tea": 2.7, "Tonic water": 1.6},
    "Household": {"Baby wipes": 2.4, "Charcoal": 6.5, "Coffee filters": 1.9, "Nappies": 9.8, "Washing-up liquid": 2.0},
}
RECIPES = {
    "pasta": ["Pasta", "Tomato sauce", "Parmesan", "Basil"],
    "breakfast": ["Cereal", "Milk", "Bananas"],
    "toast": ["Sliced bread", "Butter", "Jam"],
    "tacos": ["Tortillas", "Salsa", "Avocados", "Chicken"],
    "baking": ["Flour", "Sugar", "Eggs"],
    "coffee": ["Coffee", "Coffee filters"],
    "baby": ["Nappies", "Baby wipes"],
    "cheese": ["Brie", "Baguette", "Red wine"],
    "gin": ["Gin", "Tonic water", "Limes"],
    "barbecue": ["Burgers", "Burger buns", "Charcoal", "Beer"],
    "sushi": ["Sushi rice", "Nori", "Soy sauce", "Salmon"],
}
# For each type: how many customers, their visits, the last day that they come, their largest quantity, and tastes.
CUSTOMERS = {
    "family": (50, (18, 30), 365, 3, ["breakfast", "baby", "toast", "pasta", "baking"]),
    "gourmet": (60, (6, 11), 365, 2, ["cheese", "gin", "pasta", "coffee"]),
    "passing": (110, (1, 3), 365, 1, ["tacos", "coffee", "breakfast"]),
    "lapsed": (60, (3, 7), 150, 2, ["toast", "tacos", "baking"]),
}
STORES = ["Harbour", "Old Town", "Station"]
PRODUCTS = {
    product: (f"P{shelf}{place:02}", category, price)
    for shelf, (category, prices) in enumerate(CATALOGUE.items(), 1)
    for place, (product, price) in enumerate(prices.items(), 1)
}


def basket(rng: random.Random, tastes: list[str], store: str, day: datetime.date) -> list[str]:
    chances = dict.fromkeys(RECIPES, 0.015) | dict.fromkeys(tastes, 0.24)
    chances |= {"barbecue": 0.3} if 6 <= day.month <= 8 else {}
    chances |= {"sushi": 0.2} if store == "Harbour" else {}
    cooked = [RECIPES[recipe] for recipe, chance in chances.items() if rng.random() < chance]
    planned = [product for recipe in cooked for place, product in enumerate(recipe) if rng.random() < 0.95 - place / 9]
    return list(dict.fromkeys(planned + rng.sample(list(PRODUCTS), rng.randint(1, 2))))


def lines(rng: random.Random) -> list[list[object]]:
    visits = []
    people = [kind for kind in CUSTOMERS.values() for _ in range(kind[0])]
    rng.shuffle(people)
    for number, (_, frequency, last_day, most, tastes) in enumerate(people, 1):
        store = rng.choice(STORES)
        for _ in range(rng.randint(*frequency)):
            day = datetime.date(2025, 1, 1) + datetime.timedelta(rng.randrange(last_day))
            customer = f"C{number:03}" if rng.random() > 0.05 else ""  # Some forget their card.
            visits.append((day, store, customer, most, basket(rng, tastes, store, day)))
    rows: list[list[object]] = []
    for number, (day, store, customer, most, products) in enumerate(sorted(visits), 10_001):
        for product in products:
            product_id, category, price = PRODUCTS[product]
            quantity = rng.randint(1, most) if rng.random() > 0.01 else -1  # A return.
            rows.append([number, day, store, customer, product_id, product, category, quantity, f"{price:.2f}"])
    return rows


if __name__ == "__main__":
    with Path(__file__).with_name("sales.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(
            ["basket", "date", "store", "customer", "product_id", "product", "category", "quantity", "price"]
        )
        writer.writerows(lines(random.Random(2025)))
