"""`offers`: what it learns, the limits that it keeps, and the reasons that it gives."""

import re
from collections import Counter
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.sparse import csr_array

import pipeline
from pipeline import InputError
from pipeline.recommending.offers import choosing, trial_rates
from pipeline.recommending.offers.lists import Lists, OfferLimits
from tests.recommending.shops import SHOPPERS, START, shop

# Each of the twelve categories has one item of every theme.
SALES = shop().with_columns(aisle=pl.col("i").str.slice(1))
OWNED = SALES.select(customer="c", item="i").unique()
CUSTOMERS = SALES["c"].n_unique()


def with_lines(*lines):
    """The sales, with more lines of (customer, item, day), each in a basket of its own."""
    rows = [(-1 - at, item, "", who, START + timedelta(day), 0, "") for at, (who, item, day) in enumerate(lines)]
    return pl.concat([SALES, pl.DataFrame(rows, SALES.schema, orient="row")])


def test_offers_are_new_to_the_customer_and_of_their_taste():
    result = pipeline.offers(SALES, label="name", exclude="a0", top=3, **SHOPPERS)
    offers = result.offers
    assert len(offers) == 3 * CUSTOMERS and "a0" not in offers["item"] and set(offers["kind"]) == {"new"}
    assert not len(offers.join(OWNED, on=["customer", "item"]))
    theme = (pl.col("customer").str.slice(1).cast(int) % 4).replace_strict(range(4), list("abcd"))
    assert offers.select((theme == pl.col("item").str.head(1)).mean()).item() > 0.8
    assert f"The offers have {offers['item'].n_unique()} different items" in repr(result)

    reasons = offers.select("customer", item="because").explode("item").drop_nulls()
    assert len(reasons) and not len(reasons.join(OWNED, on=["customer", "item"], how="anti"))
    first_days = SALES.group_by("c", "i").agg(pl.min("d"))
    tried = Counter(first_days.filter(pl.col("d") > SALES["d"].max() - timedelta(28))["i"])
    for item, because, reason in offers.select("item", "because", "reason").rows():
        general = f"{tried[item]} customers tried it in the last 28 days."
        assert reason == (f"Often bought by customers who buy Item {because[0]}." if because else general)

    shuffled = SALES.sample(fraction=1, shuffle=True, seed=0)
    assert_frame_equal(pipeline.offers(shuffled, label="name", exclude="a0", top=3, **SHOPPERS).offers, offers)


def test_where_nobody_has_a_taste_none_is_given_as_a_reason():
    results = [pipeline.offers(shop(seed, loyalty=0), **SHOPPERS) for seed in range(3)]
    assert all(each.offers["because"].is_null().all() for each in results)
    assert all(float(re.search(r"personal taste ([\d.]+)\. ", repr(each))[1]) <= 1.5 for each in results)


def trials_of(days, burst_length):
    """Items sell steadily, at rates of their own. Every few days one has a burst, the last of which is item 1's."""
    random = np.random.default_rng(0)
    rates = np.tile(np.linspace(2, 6, 60)[:, None], days)
    for start in range(6, days + burst_length, 4):
        rates[random.integers(2, 59), max(start + 3 - burst_length, 4) : start + 3] *= 8
    rates[0], rates[1, :3] = 0, 20
    newcomers = np.append(np.zeros(days - 1), 100_000)
    return trial_rates.Trials(csr_array(random.poisson(rates).astype(float)), newcomers, 0)


def test_bursts_are_trusted_where_they_have_lasted():
    brief, lasting = (trial_rates.learn_trust(trials_of(200, length)) for length in (3, 60))
    default = trial_rates.Trust()
    assert brief.in_bursts < default.in_bursts < lasting.in_bursts
    rates = [trial_rates.forecast_rates(trials_of(200, 3), trust) for trust in (brief, lasting)]
    assert rates[0][1] < rates[0][59] and rates[1][1] > rates[1][59]
    # A short history moves the weights less, and a very short one not at all.
    assert brief.in_bursts < trial_rates.learn_trust(trials_of(52, 3)).in_bursts < default.in_bursts
    assert trial_rates.learn_trust(trials_of(30, 3)).periods == 0


@pytest.mark.parametrize("days", [1, 20])
def test_short_sales_get_the_defaults(days):
    result = pipeline.offers(SALES.filter(pl.col("d") < START + timedelta(days)), top=2, **SHOPPERS)
    assert "so defaults are used" in repr(result) and set(result.offers["customer"].value_counts()["count"]) == {2}


@given(st.data())
def test_lists_keep_the_limits_and_stop_only_when_they_must(data):
    customers, items, top = (data.draw(st.integers(1, most)) for most in (6, 7, 4))
    cap = data.draw(st.none() | st.integers(1, 3))
    categories = [0, *data.draw(st.lists(st.integers(1, 4), min_size=items, max_size=items))]
    row = st.lists(st.integers(0, 4), min_size=items, max_size=items)
    scores = data.draw(st.lists(row, min_size=customers, max_size=customers))
    lists = Lists(customers, OfferLimits(top, np.array(categories)), np.full(items + 1, cap) if cap else None)
    lists.extend(np.arange(customers), np.arange(1, items + 1), np.array(scores, float))

    offered = Counter(lists.item_ids[lists.item_ids > 0].tolist())
    assert max(offered.values(), default=0) <= (cap or customers)
    for own_scores, found in zip(scores, lists.item_ids.tolist(), strict=True):
        # Only an item that has reached the cap may have gone to others instead.
        wanted = [
            item for item in range(1, items + 1) if own_scores[item - 1] and (item in found or offered[item] != cap)
        ]
        expected = []
        for item in sorted(wanted, key=lambda item: -own_scores[item - 1]):
            if categories[item] not in {categories[each] for each in expected}:
                expected.append(item)
        assert found == [*expected, *[0] * top][:top]


@pytest.mark.parametrize("new", ["item", "category"])
def test_a_list_has_one_item_of_each_category_that_is_open(new, monkeypatch):
    """With few candidates, most lists must be filled from the other items."""
    monkeypatch.setattr(choosing, "CANDIDATES", 1)
    monkeypatch.setattr(choosing, "_MAX_CANDIDATES", 10)
    result = pipeline.offers(SALES, category="aisle", new=new, top=12, **SHOPPERS)
    lists = dict(result.offers.group_by("customer").agg("item").rows())
    for customer, owned in OWNED.group_by("customer").agg("item").rows():
        known = {item for item in set(SALES["i"]) if item in owned}
        closed = {item[1:] for item in known} if new == "category" else set()
        expected = {item[1:] for item in set(SALES["i"]) - known} - closed
        offered = lists.get(customer, [])
        assert sorted(item[1:] for item in offered) == sorted(expected) and not known & set(offered)
    assert ("got fewer than 12 offers" in repr(result)) == (len(result.offers) < 12 * CUSTOMERS)
    assert new == "item" or "--category none" not in repr(result)


@pytest.mark.parametrize(("cap", "most", "rows"), [(30, 30, 1_500_000), ("10%", CUSTOMERS // 10, 700), (1, 1, 700)])
def test_no_item_goes_to_more_customers_than_the_cap(cap, most, rows, monkeypatch):
    monkeypatch.setattr(choosing, "_RANGE_ROWS", rows)
    offers = pipeline.offers(SALES, cap=cap, top=3, **SHOPPERS).offers
    assert offers["item"].value_counts()["count"].max() == most
    assert len(offers) >= 0.97 * min(3 * CUSTOMERS, 48 * most)
    assert not len(offers.join(OWNED, on=["customer", "item"]))


def test_repeats_come_first_and_new_items_fill_the_list():
    offers = pipeline.offers(SALES, repeats=True, top=8, **SHOPPERS).offers.sort("customer", "rank")
    sizes = dict(OWNED["customer"].value_counts().rows())
    for (customer,), own in offers.group_by("customer"):
        assert own["item"].n_unique() == 8 and own["score"].drop_nulls().is_sorted(descending=True)
        assert (own["score"] > 1).sum() == (own["kind"] != "new").sum() == min(8, sizes[customer])


def test_what_is_due_is_told_from_what_has_been_dropped():
    """The sales end on day 119. Both habits were last seen 29 days before, but only the weekly one has been broken."""
    weekly, monthly = ([("x", item, day) for day in range(90, -1, -gap)] for item, gap in (("a1", 7), ("b1", 30)))
    others = [("y", "a1", 0), ("y", "b1", 118), ("z", "a1", 10), ("z", "a1", 119)]
    result = pipeline.offers(with_lines(*weekly, *monthly, *others), repeats=True, **SHOPPERS)
    repeats = result.offers.filter(pl.col("customer") >= "x", pl.col("kind") != "new").sort("customer", "rank")
    assert repeats.select("item", "kind", "reason").rows() == [
        ("a1", "stopped", "Used to buy it about every 7 days, but not for 29 days."),
        ("b1", "due", "Buys it about every 30 days, most recently 29 days ago."),
        ("b1", "due", "Bought it once, 1 day ago."),
        ("a1", "due", "Bought it once, 119 days ago."),
        ("a1", "due", "Bought it twice, most recently on the last day."),
    ]
    assert f" due, {(result.offers['kind'] == 'stopped').sum()} stopped and " in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"new": "category"}, "Name its column with --category"),
        ({"new": "brand"}, "--new"),
        ({"cap": 0}, "--cap"),
        ({"cap": "150%"}, "--cap"),
        ({"cap": 0.1}, "--cap"),
    ],
)
def test_what_cannot_be_offered(options, message):
    with pytest.raises(InputError, match=message):
        pipeline.offers(SALES, **SHOPPERS | options)
