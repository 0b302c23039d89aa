"""Gathers the rules' counts in every group of `--by`, as the JSON that `groups.js` reads.

They are counted from the baskets, so a rule has its figures even in a group whose own rules lack it.
"""

from collections import Counter
from collections.abc import Sequence

from pipeline.reporting.data.groups import GroupKey, group_title
from pipeline.reporting.data.items import Item
from pipeline.reporting.data.rules import Rule, StoredRules
from pipeline.reporting.html.templates import SectionContent
from pipeline.reporting.limits import ReportLimits
from pipeline.reporting.wording import shorten

# An antecedent and a consequent.
_Sides = tuple[tuple[Item, ...], tuple[Item, ...]]


def build(rule_set: StoredRules, tabled: list[Rule], limits: ReportLimits) -> SectionContent | None:
    """Gather the comparison. There is none if the baskets stayed on Spark."""
    if not (rule_set.by and tabled and rule_set.analysis.stored.has("transactions")):
        return None
    every_group, every_rule = rule_set.groups(), _in_turns(tabled)
    if len(every_group) < 2:
        return None
    groups, rules = every_group[: limits.compared_groups], list(every_rule)[: limits.compared_rules]
    places = {tuple(group.group_key): at for at, group in enumerate(groups)}
    items = {item: at for at, item in enumerate(dict.fromkeys(item for left, right in rules for item in left + right))}
    itemsets = {each: at for at, each in enumerate(dict.fromkeys(each for rule in rules for each in _itemsets(rule)))}
    counts = rule_set.count_in_groups(list(itemsets))
    data = {
        "items": [[item.caption, shorten(item.code)] for item in items],
        "groups": [{"name": group_title(group.group_key), "baskets": group.baskets} for group in groups],
        "counts": [[counts.get((itemset, group), 0) for group in places] for itemset in itemsets.values()],
        "rules": [
            {
                "antecedent": [items[item] for item in rule[0]],
                "consequent": [items[item] for item in rule[1]],
                "itemsets": [itemsets[each] for each in _itemsets(rule)],
                "groups": [places[group] for group in every_rule[rule] if group in places],
            }
            for rule in rules
        ],
    }
    cuts = []
    if len(groups) < len(every_group):
        cuts.append(f"the {len(groups):,} largest of {len(every_group):,} groups")
    if len(rules) < len(every_rule):
        cuts.append(
            f"the commonest {len(rules):,} of the table's {len(every_rule):,} different rules, by group in turn"
        )
    return {"data": data, "by": rule_set.by, "subset": f"{', and '.join(cuts)}." if cuts else ""}


def _in_turns(rules: Sequence[Rule]) -> dict[_Sides, list[GroupKey]]:
    """Map each different rule to the groups that have it. Groups take turns to add their commonest."""
    taken: Counter[GroupKey] = Counter()
    turns = {}
    for rule in sorted(rules, key=lambda rule: (rule.is_redundant, -rule.count, rule.rule_id)):
        taken[rule.group] += 1
        turns[rule] = taken[rule.group]
    groups: dict[_Sides, list[GroupKey]] = {}
    for rule in sorted(turns, key=turns.__getitem__):
        groups.setdefault((rule.antecedent, rule.consequent), []).append(rule.group)
    return groups


def _itemsets(sides: _Sides) -> list[frozenset[str]]:
    """Give the codes of the antecedent, of the consequent, and of both."""
    left, right = (frozenset(item.code for item in side) for side in sides)
    return [left, right, left | right]
