"""How often offers come true beside the baselines, and what each limit on them costs.

The method was chosen on 35 cuts of these shops, which include those of `SEEN` and none of `UNSEEN`.
"""

from functools import partial

import numpy as np
import pandas as pd

import pipeline
from tests.benchmarks import datasets
from tests.benchmarks.measure import BUILD

HEADER = ("Workload",)  # Each row brings its own headings.
RATES = ("basketry", "Best sellers", "Recently tried", "With repeats", "Own favourites")
FORMATS = dict.fromkeys(RATES, ".1%") | {"Items": ".0f"}
# The last of the 28 held-out days of each cut.
SEEN = {
    "Ta-Feng": ["2001-01-17", "2001-01-31", "2001-02-28"],
    "CJ": ["2017-06-03", "2017-09-30", "2018-01-01"],
    "Online Retail": ["2011-06-03", "2011-09-30", "2011-12-09"],
}
UNSEEN = {
    "Ta-Feng": ["2001-01-12", "2001-01-25", "2001-02-17"],
    "CJ": ["2017-05-06", "2017-08-05", "2017-10-21"],
    "Online Retail": ["2011-03-29", "2011-06-24", "2011-10-21"],
}
LIMITS = {
    "--new category": {"new": "category"},
    "--cap 20%": {"cap": "20%"},
    "--cap 5%": {"cap": "5%"},
}


def load(shop):
    """Load the shop's sales, and give the database. Online Retail has no categories."""
    database = BUILD / f"offers_{shop}.duckdb"
    BUILD.mkdir(parents=True, exist_ok=True)
    if shop == "Online Retail":
        roles = {"basket": "InvoiceNo", "item": "StockCode", "customer": "CustomerID", "date": "InvoiceDate"}
        source, more = datasets.public("online-retail"), {"label": "Description", "amount": "Quantity * UnitPrice"}
    elif shop == "CJ":
        roles = {"basket": "basket", "item": "item", "customer": "customer", "date": "time", "amount": "amount"}
        source = datasets.journey_with_roles()
        more = {"lookup": f"{datasets.products()}:product_id=item", "label": "product_type"}
        more["category"] = "product_category"
    else:
        roles = {role: role for role in ("basket", "item", "customer", "date", "amount")}
        source, more = datasets.public("ta_feng.parquet"), {"category": "category"}
    pipeline.load(source, db=database, quiet=True, **roles, **more)
    return database


def one_cut(database, day, has_categories):
    def hit_rates(**options):
        found = pipeline.evaluate(db=database, as_of=day, quiet=True, **options).evaluation
        return dict(found.select("method", "hit_rate").rows()), found["items"][0]

    rates, items = hit_rates()
    ours, best_sellers = rates["basketry"], max(rates["best sellers"], rates["recent best sellers"])
    figures = {"basketry": ours, "Best sellers": best_sellers, "Recently tried": rates["recently tried"]}
    figures |= {"To best sellers": ours / best_sellers, "To recently tried": ours / rates["recently tried"]}
    figures |= {"To the best": ours / max(best_sellers, rates["recently tried"]), "Items": items}
    if has_categories:
        figures["One of a category"] = ours / hit_rates(category="none")[0]["basketry"]
    for name, options in LIMITS.items():
        if has_categories or "cap" in options:
            figures[f"`{name}`"] = hit_rates(**options)[0]["basketry"] / ours
    rates, _ = hit_rates(repeats=True)
    return figures | {"With repeats": rates["basketry"], "Own favourites": rates["own favourites"]}


def accuracy(cuts):
    rows = {}
    for shop, days in cuts.items():
        database = load(shop)
        rows |= {f"{shop}, {day}": one_cut(database, day, shop != "Online Retail") for day in days}
    ratios = pd.DataFrame(rows).T.drop(columns=list(FORMATS))
    return [
        *(_written(case, {name: figures[name] for name in FORMATS}) for case, figures in rows.items()),
        _written("geometric mean", np.exp(np.log(ratios).mean())),
        _written("lowest", ratios.min()),
    ]


def _written(case, figures):
    return {"Case": case} | {name: format(value, FORMATS.get(name, ".3f")) for name, value in figures.items()}


WORKLOADS = {"offers-unseen": partial(accuracy, UNSEEN), "offers-seen": partial(accuracy, SEEN)}
