"""The scorer, against a plain loop over small random models."""

import random

import pytest

from pipeline.engines.duck import DuckDB
from pipeline.progress import Progress
from pipeline.recommending.batches import Recipients, suggest
from pipeline.recommending.model import WEIGHT_SCALE, ItemModel
from pipeline.statements import as_table, sql

GROUPS = {1: range(1, 16, 2), 2: range(2, 16, 2), None: range(0)}


def plain_suggestions(owned, weights, fallbacks, top):
    """Give one recipient's (item_id, score, reason_ids), from the best."""
    allowed, scored = [item for item in fallbacks if item not in owned], {}
    for item in allowed:
        terms = {own: weights[own, item] for own in owned if (own, item) in weights}
        score = (sum(terms.values()) + weights.get((0, item), 0)) / WEIGHT_SCALE
        if terms and score > 0:
            strongest = sorted(terms, key=lambda own: (-terms[own], own))[:3]
            reasons = [own for own in strongest if terms[own] > 0 and 3 * terms[own] >= terms[strongest[0]]]
            scored[item] = (item, score, reasons or None)
    best = sorted(scored.values(), key=lambda row: (-row[1], row[0]))
    return [*best, *((item, None, None) for item in allowed if item not in scored)][:top]


@pytest.mark.parametrize(
    ("seed", "density", "top", "batch_size"), [(0, 0.7, 1, 1), (1, 0.9, 3, 50), (2, 0.3, 20, 4000), (3, 0, 2, 10)]
)
def test_suggestions_are_those_of_a_plain_loop(tmp_path, seed, density, top, batch_size):
    """The numbers are small, so that many scores tie and many sums cancel."""
    chance, engine = random.Random(seed), DuckDB(tmp_path, Progress())

    def table(name, rows, *columns):
        return engine.create(name, as_table(rows, **dict.fromkeys(columns, "INTEGER")))

    # One item of each group is excluded.
    fallbacks = {group: chance.sample(items, max(len(items) - 1, 0)) for group, items in GROUPS.items()}
    ranks = {item: rank for items in fallbacks.values() for rank, item in enumerate(items, 1)}
    pairs = [(a, b) for items in GROUPS.values() for a in (0, *items) for b in items if a != b]
    weights = {pair: chance.randint(-2, 4) for pair in pairs if chance.random() < density}
    items = [(item, group, ranks.get(item)) for group, ids in GROUPS.items() for item in ids]
    model = ItemModel(
        table("items", items, "item_id", "group_id", "fallback_rank"),
        table("weights", [(*pair, weight) for pair, weight in weights.items()], "item_id", "suggested", "weight"),
    )
    # The gap in the ids leaves some queries with no recipient.
    groups = {each: chance.choice([*GROUPS]) for each in (*range(1, 300), 5000)}
    owned = {each: [item for item in GROUPS[group] if chance.random() < 0.4] for each, group in groups.items()}
    cells = [(each, item) for each, items in owned.items() for item in items]
    recipients = Recipients(
        table("recipients", [*groups.items()], "recipient_id", "group_id"),
        table("recipient_items", chance.sample(cells, len(cells)), "recipient_id", "item_id"),
    )

    query = "SELECT recipient_id, rank, item_id, score, reason_ids FROM $suggestions ORDER BY recipient_id, rank"
    assert engine.rows(sql(query, suggestions=suggest(engine, model, recipients, top, batch_size))) == [
        (each, rank, *row)
        for each, group in groups.items()
        for rank, row in enumerate(plain_suggestions(owned[each], weights, fallbacks[group], top), 1)
    ]
