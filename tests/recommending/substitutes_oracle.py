"""The method of docs/substitutes.md, one customer at a time. It has no variants, samples or shared accounts."""

import math
from collections import Counter, defaultdict
from itertools import combinations
from statistics import NormalDist

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage


def deviation(count, expected, variance):
    ratio = 1 + (count - expected) / variance
    return math.copysign(math.sqrt(2 * variance * (ratio * math.log(ratio or 1) - ratio + 1)), count - expected)


def band(items):
    return int(math.log(len(items), 1.25))


def scores(lines, category=lambda item: 1):
    """Give the score of each pair of substitutes."""
    trips = defaultdict(list)
    for customer, day, store, items in lines.group_by("basket", "customer", "day", "store").agg("item")[:, 1:].rows():
        trips[customer].append({"week": day.isocalendar()[:2], "store": store, "items": set(items)})
    panel = [each for customer, each in trips.items() if customer is not None and len(each) > 1]
    bought = [Counter(item for trip in each for item in trip["items"]) for each in panel]
    by_lines = sorted(Counter(lines["item"]).items(), key=lambda each: (-each[1], each[0]))
    buyers = {item: {at for at, each in enumerate(bought) if item in each} for item, _ in by_lines}
    tested = [item for item in buyers if len(buyers[item]) >= 10 and category(item)]
    pairs = [(a, b) for a, b in combinations(tested, 2) if category(a) == category(b)]
    bands = defaultdict(set)
    for at, each in enumerate(bought):
        bands[band(each)].add(at)

    def shopping(customers, cell):
        counts = Counter()
        for at in customers:
            for trip in panel[at]:
                counts[trip[cell]] += len(bought[at]) * len(trip["items"]) / bought[at].total()
        return {key: count / counts.total() for key, count in counts.items()}

    everyone = {cell: shopping(range(len(panel)), cell) for cell in ("week", "store")}

    def overlap(a, b, cell):
        of_a = shopping(buyers[a], cell)
        purchases = [(trip[cell], bought[at][b]) for at in buyers[b] for trip in panel[at] if b in trip["items"]]
        return sum(of_a.get(key, 0) / everyone[cell][key] / times for key, times in purchases) / len(buyers[b])

    found = []
    for a, b in pairs:
        shared, mean, variance = len(buyers[a] & buyers[b]), 0, 0
        for members in bands.values():
            n, x, y = len(members), len(members & buyers[a]), len(members & buyers[b])
            mean, variance = mean + x * y / n, variance + x * y * (n - x) * (n - y) / (n * n * max(n - 1, 1))
        if shared >= 10 and shared > mean:
            factor = max(1, overlap(a, b, "week")) * max(1, overlap(a, b, "store"))
            limit = 1.05 * factor * mean
            if shared > limit and (z := deviation(shared, limit, 1.05 * factor * variance)) >= 3.5:
                score = (shared - factor * mean) / math.sqrt(len(buyers[a]) * len(buyers[b]))
                found.append((NormalDist().cdf(-z) if score >= 0.05 else 1, frozenset((a, b)), score))
    found.sort(key=lambda each: each[0])
    passed = max((at for at, each in enumerate(found, 1) if each[0] <= 0.05 * at / len(pairs)), default=0)
    real = {pair: score for _, pair, score in found[:passed]}
    return {pair: real[pair] for pair in without_complements(real, panel, bought)}


def without_complements(pairs, panel, bought):
    together, expected = Counter(), Counter()
    for trips, counts in zip(panel, bought, strict=True):
        sizes = [len(trip["items"]) for trip in trips]
        meeting = min(1.3 / len(trips), sum(math.perm(size, 2) for size in sizes) / math.perm(sum(sizes), 2))
        for pair in pairs:
            together[pair] += sum(pair <= trip["items"] for trip in trips)
            expected[pair] += meeting * math.prod(counts[item] for item in pair)

    def are_apart(pool):
        count, mean = sum(together[each] for each in pool), sum(expected[each] for each in pool)
        usual, high = (deviation(count, lift * mean, lift * mean) for lift in (1.1, 3))
        return count <= 1.25 * mean and usual <= 2 and high < -2

    apart = [pair for pair in pairs if are_apart([pair])]
    return [pair for pair in apart if are_apart([pair, *(pair ^ other for other in apart if len(pair & other) == 1)])]


def needs(scores):
    """Give the sets of two items or more that average linkage makes."""
    items = sorted(set().union(*scores))
    best = {item: max(score for pair, score in scores.items() if item in pair) for item in items}
    distances = [1 - scores.get(frozenset((a, b)), 0) / math.sqrt(best[a] * best[b]) for a, b in combinations(items, 2)]
    labels = fcluster(linkage(np.clip(distances, 0, 1), "average"), 0.75, "distance")
    groups = (frozenset(np.array(items)[labels == label].tolist()) for label in set(labels))
    return {group for group in groups if len(group) > 1}


def spending(lines):
    """Give each known customer's money, by item."""
    spent = defaultdict(Counter)
    for customer, item, paid in lines.drop_nulls("customer").select("customer", "item", "paid").rows():
        spent[customer][item] += paid
    return list(spent.values())


def covered_shares(spent, item, substitutes):
    """Give an item's covered share, beyond chance and plain."""
    others = defaultdict(list)
    for each in spent:
        if item not in each:
            others[band(each)].append(any(other in each for other in substitutes))
    buyers = [(each[item], any(other in each for other in substitutes), band(each)) for each in spent if item in each]
    plain = sum(money * is_covered for money, is_covered, _ in buyers) / sum(money for money, _, _ in buyers)
    compared = [(money, is_covered, np.mean(others[at])) for money, is_covered, at in buyers if others[at]]
    left = sum(money * (1 - chance) for money, _, chance in compared)
    beyond = sum(money * (is_covered - chance) for money, is_covered, chance in compared)
    return min(max(beyond / left, 0), plain) if left else 0, plain
