"""Association rules by brute force, straight from their definitions."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations


def subsets(items, sizes=None):
    return [part for size in sizes or range(1, len(items) + 1) for part in combinations(sorted(items), size)]


def itemsets(baskets, min_count, max_length=None, allowed=lambda items: True):
    counts = Counter()
    for basket, copies in Counter(map(frozenset, baskets)).items():
        counts.update(dict.fromkeys(subsets(basket), copies))
    return {
        items: count
        for items, count in counts.items()
        if count >= min_count and len(items) <= (max_length or 99) and allowed(items)
    }


def rules(found, baskets, min_confidence=0, min_lift=0, max_consequent=1):
    result = {}
    for items, count in found.items():
        for right in subsets(items):
            left = tuple(item for item in items if item not in right)
            if not left or len(right) > (max_consequent or 99):
                continue
            confidence = Fraction(count, found[left])
            if confidence >= Fraction(str(min_confidence)) and confidence * baskets / found[right] >= Fraction(
                str(min_lift or 0)
            ):
                simpler = (Fraction(found[tuple(sorted(part + right))], found[part]) for part in subsets(left)[:-1])
                is_redundant = any(each >= confidence for each in simpler)
                result[left, right] = measures(count, found[left], found[right], baskets) | {
                    "is_redundant": is_redundant
                }
    return result


def measures(both, left, right, n):
    tail = sum(math.comb(left, x) * math.comb(n - left, right - x) for x in range(both, min(left, right) + 1))
    return {
        "count": both,
        "antecedent_count": left,
        "consequent_count": right,
        "support": both / n,
        "confidence": both / left,
        "lift": both * n / (left * right),
        "leverage": (both * n - left * right) / n**2,
        "conviction": (1 - right / n) / (1 - both / left) if both < left else math.inf,
        "jaccard": both / (left + right - both),
        "kulczynski": (both / left + both / right) / 2,
        "p_value": float(Fraction(tail, math.comb(n, right))),
    }


def recommendations(stored, basket, top):
    """`stored` has a dict for each rule."""
    best = {}
    for rule in stored:
        if set(rule["antecedent"]) <= basket:
            for item in set(rule["consequent"]) - basket:
                best[item] = max(best.get(item, (0, 0)), (rule["confidence"], rule["lift"]))
    return [(item, *best[item]) for item in sorted(best, key=lambda item: (-best[item][0], -best[item][1], item))][:top]
