"""The forecast must refuse only a search that really is too large."""

import random

import pytest

import pipeline
from pipeline import InputError
from pipeline.engines.duck import DuckDB
from pipeline.mining import apriori, thresholds
from pipeline.mining.counting import bitmaps, tails
from pipeline.mining.guards import forecast
from pipeline.mining.guards.limits import Limits
from pipeline.mining.search import new_search
from pipeline.mining.tuning import Tuning
from pipeline.progress import Progress
from pipeline.statements import as_table, sql
from tests.helpers import tuned
from tests.mining import oracle


def test_a_forecast_refuses_only_what_is_too_large():
    """A forecast needs many prefixes of about equal size, so there are many departments that never meet."""
    rng = random.Random(0)
    departments = [range(first, first + 10) for first in range(0, 1000, 10)]
    baskets = [[item for item in items if rng.random() < 0.7] for items in departments for _ in range(20)]
    options = {"layout": "list", "min_count": 4, "min_confidence": 1, "min_lift": 1e6}
    total = len(pipeline.rules(baskets, **options).itemsets)
    tuning = {"candidates_worth_a_forecast": 0}
    assert len(tuned(baskets, tuning, **options, max_itemsets=total).itemsets) == total
    with pytest.raises(InputError, match=r"Level \d leads to at least"):
        tuned(baskets, tuning, **options, max_itemsets=total * 2 // 3)


def test_a_forecast_that_is_wrong_counts_only_real_itemsets(tmp_path):
    """With no slices to go by, every forecast says that the search is too large, and so the proof runs to its end."""
    rng = random.Random(1)
    lists = [[item for item in range(1, 13) if rng.random() < 0.5] for _ in range(100)]
    later = sum(len(itemset) > 2 for itemset in oracle.itemsets(list(map(set, lists)), 4))

    engine = DuckDB(tmp_path, Progress())
    baskets = engine.create("baskets", as_table([[each] for each in lists], item_ids="INTEGER[]"))
    query = (
        "SELECT item_id, 0 AS group_key, count(*) AS count, 100 AS baskets "
        "FROM $all, unnest(item_ids) AS lines (item_id) GROUP BY ALL"
    )
    items = engine.create("items", sql(query, all=baskets))
    min_counts = thresholds.min_counts(engine, items, None, 4)
    laid_out = tails.lay_out(engine, baskets, items, min_counts, Tuning(), tails.TailColumns())
    search = new_search(engine, lambda: laid_out, items, min_counts, Tuning())
    levels = apriori.frequent_itemsets(search, Limits(10**6, max_length=2))
    parents = bitmaps.build(search, levels[1], 2, None)
    for limit in (later, later - 1):
        count = forecast.count_later_itemsets(search, levels, parents, None, limit, slices=3, sampled_slices=0)
        assert count == later > 100
