import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pipeline
from pipeline.commands import sequences
from tests.helpers import tuned
from tests.sequencing import oracle
from tests.sequencing.oracle import ROLES, as_found, frame

# Few items and close days, so that items repeat, days hold several, and the limits decide.
VISITS = st.dictionaries(st.integers(0, 11), st.sets(st.sampled_from("abcd"), min_size=1, max_size=3), min_size=1)
SHOPS = st.lists(VISITS, min_size=2, max_size=5).map(
    lambda shop: [(who, day, item) for who, days in enumerate(shop) for day in days for item in sorted(days[day])]
)
DAYS = st.none() | st.integers(1, 6)


def limits(gap, span):
    return {"max_gap": f"{gap} days" if gap else "none", "max_span": span and f"{span} days"}


@settings(max_examples=2 * settings().max_examples)
@given(SHOPS, DAYS, DAYS, st.integers(1, 3), st.sampled_from([4, 3, 2, 1]), st.sampled_from([3, 62]), st.randoms())
def test_sequences_and_repurchases_match_brute_force(lines, gap, span, min_count, length, word, random):
    lines = random.sample(lines + lines[::3], len(lines) + len(lines[::3]))
    # A day may have two baskets, and an item may be on two lines.
    sales = frame(lines, basket=[f"{who}-{day}-{random.randrange(2)}" for who, day, _ in lines])
    options = {"min_count": min_count, "max_length": length, "basket": "basket", **limits(gap, span), **ROLES}
    result = tuned(sales, {"visits_per_word": word}, sequences, **options)
    assert as_found(result.sequences) == oracle.frequent_sequences(lines, min_count, length, gap, span)
    assert all(length == sum(map(len, steps)) for steps, length in result.sequences.select("steps", "length").rows())
    found = {item: tuple(rest) for item, *rest in result.repurchases.drop("label").rows()}
    assert found == oracle.repurchases(lines, min(gap or math.inf, span or math.inf))


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(SHOPS, min_size=2, max_size=3), DAYS, DAYS)
def test_each_group_has_its_own_customers_and_threshold(shops, gap, span):
    # The same customers shop in each store, and one store has no name.
    stores = dict(zip([None, "north", "south"], shops, strict=False))
    sales = frame([line for lines in shops for line in lines], store=[each for each in stores for _ in stores[each]])
    options = {"by": "store", "min_support": 0.5, "min_count": 1, "max_length": 3, **limits(gap, span), **ROLES}
    found = pipeline.sequences(sales, **options).sequences
    for store, lines in stores.items():
        needed = math.ceil(len(oracle.histories(lines)) / 2)
        own = found.filter(found["store"].eq_missing(store))
        assert as_found(own) == oracle.frequent_sequences(lines, needed, 3, gap, span)


def counts(lines, **options):
    found = pipeline.sequences(frame(lines), **{"min_count": 1, "max_length": 3} | options, **ROLES).sequences
    return dict(found.select("sequence", "count").rows())


def test_a_sequence_can_be_frequent_though_a_part_of_it_is_not():
    found = counts([(1, 0, "a"), (1, 5, "b"), (1, 10, "c")], max_gap="5 days")
    assert found["a -> b -> c"] == 1
    assert "a -> c" not in found


def test_a_later_match_is_extended_where_the_earliest_cannot_be():
    lines = [(1, 0, "a"), (1, 1, "b"), (1, 20, "a"), (1, 21, "b"), (1, 23, "c")]
    assert "a -> b -> c" in counts(lines, max_gap="2 days")
    assert "a -> b -> c" in counts(lines, max_gap="none", max_span="3 days")
    assert "a -> b -> c" not in counts(lines, max_gap="none", max_span="2 days")


def test_a_history_may_be_longer_than_several_words():
    lines = [(1, day, f"filler {day % 2}") for day in range(200)]
    lines += [(1, 61, "a"), (1, 62, "b"), (1, 123, "c"), (1, 124, "a"), (1, 199, "d")]
    for gap, span in ((1, None), (61, 62), (75, None)):
        found = pipeline.sequences(frame(lines), min_count=1, max_length=3, **limits(gap, span), **ROLES).sequences
        rare = found.filter(~found["sequence"].str.contains("filler"))
        assert as_found(rare) == oracle.frequent_sequences(lines[200:], 1, 3, gap, span)


def test_a_share_is_an_exact_fraction_and_replaces_the_default_count():
    lines = [(who, 0, "a") for who in range(100)] + [(who, 1, "b") for who in range(7)]
    assert counts(lines, min_count=None, min_support=0.07)["a -> b"] == 7
    assert counts(lines, min_count=None) == {"a": 100}


@pytest.mark.parametrize(("length", "days"), [("2 weeks", 14), ("1 month", 30), ("3 months", 91), ("1 year", 365)])
def test_a_length_is_a_fixed_number_of_days(length, days):
    lines = [(1, 0, "a"), (1, days, "b"), (1, days + 1, "c")]
    assert {"a -> b", "a -> c"} & counts(lines, max_gap=length, max_length=2).keys() == {"a -> b"}
