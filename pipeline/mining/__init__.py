"""Association rules. `mine` follows a sales line from the source to a rule."""

from pipeline.mining import rules, staging, thresholds
from pipeline.mining.apriori import apriori
from pipeline.mining.explain import why_no_rules
from pipeline.options import RulesOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources import baskets as source
from pipeline.statements import load
from pipeline.text import counted


def mine(workspace: Workspace, options: RulesOptions) -> Outcome:
    engine, progress = workspace.engine, workspace.progress
    with source.lines(workspace, options, options.label) as lines, engine.joins_as_written():
        baskets = staging.stage(engine, progress, lines)

    min_count = thresholds.min_count(options, baskets.count)
    sizes = apriori(engine, progress, min_count, options.max_length)

    with progress.step("rules") as step, engine.joins_as_written():
        rules.link(engine, len(sizes))
        n_rules = rules.generate(engine, options, baskets.count)
        step.detail = counted(n_rules, "rule")
    if not n_rules:
        baskets.outcome.remarks.append(why_no_rules(engine, options, baskets.count, min_count, sizes))

    with progress.step("tables"), engine.joins_as_written():
        for table in ("item_order", "named_itemsets", "ranked_rules"):
            engine.create(table, load(f"mining/{table}", baskets=baskets.count))
        for table in ("items", "transactions", "itemsets", "rules"):
            workspace.stage(options.name, table, load(f"mining/{table}", baskets=baskets.count, basket=lines.basket))
    return baskets.outcome
