"""Tests the mined rules against chance, for `highlights` and `families`.

To count an itemset's customers takes a pass over the baskets. So all are first tested as if baskets were independent,
and only those that could then be shown are counted, and tested again.
"""

from pipeline.engines import Engine, WorkingTable
from pipeline.findings import dispersion, evidence, families, highlights
from pipeline.findings.highlights import HighlightCandidates
from pipeline.mining.output import MiningResult
from pipeline.mining.schema import STORED_RULES
from pipeline.results.workspace import Workspace
from pipeline.statements import Hint, Sql, load, sql


def stage(workspace: Workspace, engine: Engine, analysis: str, result: MiningResult) -> None:
    """Stage `highlights` and `families`."""
    local, items, roles = engine.local, result.items, result.baskets.roles
    chosen_items = [item for side in result.targets.item_ids.values() for item in side]
    with workspace.progress.step("highlights"):
        critical_values = evidence.critical_values(local, items, result.min_counts, len(result.rule_set.levels))
        rules = _significant_rules(workspace, analysis, result, critical_values)

        def find_links(pairs: Sql) -> WorkingTable:
            tested = evidence.check_pairs(local, pairs, items, critical_values)
            return families.links(local, tested, items, roles.layout, chosen_items)

        template = "(SELECT * FROM $itemsets JOIN $expected USING (itemset_id) WHERE length = 2)"
        pairs = sql(template, itemsets=result.rule_set.itemsets, expected=result.expected_counts)
        links = find_links(sql("SELECT *, 1 AS dispersion FROM $pairs", pairs=pairs))
        counter = _CustomerCounter(engine, result) if roles.customer else None
        if counter:
            is_above_chance = evidence.is_above_chance(sql("baseline"))
            tables = {"candidates": rules, "dispersions": counter.dispersions}
            query = load("findings/highlights/counted_candidates", is_above_chance=is_above_chance, **tables)
            table = local.view("counted_candidates", query)
            template = "SELECT item_ids FROM ($rules) UNION SELECT [b, a] FROM $links"
            best = highlights.shortlist_of(table, items, highlights.FIRST_SHORTLIST)
            counter.count(sql(template, rules=best, links=links))
            template = "SELECT * FROM $pairs JOIN $dispersions ON item_ids = [item_id, prefix_id]"
            links = find_links(sql(template, pairs=pairs, dispersions=counter.dispersions))
        else:
            template = "SELECT *, CAST(NULL AS BIGINT) AS customers, 1 AS dispersion FROM $rules"
            table = local.view("counted_candidates", sql(template, rules=rules))
        members = families.find(local, links, items, roles.layout)
        count_customers = counter.count if counter else None
        candidates = HighlightCandidates(table, members, items, result.order.items, chosen_items, count_customers)
        highlights.stage(workspace, analysis, candidates, result.baskets.keys.by)


def _significant_rules(
    workspace: Workspace, analysis: str, result: MiningResult, critical_values: WorkingTable
) -> WorkingTable:
    """Create the candidates for highlights, without their customers and dispersions."""
    query = load(
        "findings/highlights/significant_rules",
        rules=result.rules,
        items=result.items,
        itemsets=result.rule_set.itemsets,
        subsets=result.rule_set.subsets,
        expected_counts=result.expected_counts,
        critical_values=critical_values,
        redundant_rules=result.redundant_rules,
        is_above_chance=evidence.is_above_chance(sql("baseline")),
    )
    query = load(
        "findings/highlights/rule_candidates",
        significant_rules=workspace.engine.create("significant_rules", query.hinted(Hint.JOINS_AS_WRITTEN)),
        ordered_itemsets=result.order.itemsets,
        stored_rules=workspace.staged_only(analysis)[STORED_RULES.name],
    )
    return workspace.engine.create("candidates", query)


class _CustomerCounter:
    """Fills a table with the customers and the dispersion of each itemset that is asked about."""

    def __init__(self, engine: Engine, result: MiningResult) -> None:
        self._engine, self._result = engine, result
        self._customers: dispersion.Customers | None = None
        columns = "SELECT CAST([] AS INTEGER[]) AS item_ids, 0::BIGINT AS customers, 1::DOUBLE AS dispersion LIMIT 0"
        self.dispersions = engine.local.create("counted_dispersions", sql(columns))

    def count(self, itemsets: Sql) -> None:
        """Add those of a query's `item_ids` that the table lacks."""
        engine, local = self._engine, self._engine.local
        query = "SELECT item_ids FROM ($itemsets) ANTI JOIN $counted USING (item_ids)"
        uncounted = local.create("uncounted", sql(query, itemsets=itemsets, counted=self.dispersions))
        if uncounted.rows:
            self._customers = self._customers or dispersion.weigh(engine, self._result.baskets, self._result.items)
            counted = dispersion.of_itemsets(engine, self._customers, sql("FROM $all", all=uncounted))
            local.append(self.dispersions, sql("FROM $counted", counted=counted))
