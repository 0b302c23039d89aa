"""`rules`. `mine` follows a sales line from the source to a rule."""

from contextlib import AbstractContextManager, nullcontext
from functools import partial

from pipeline.engines import Engine
from pipeline.mining import apriori, explain, hierarchy, rules, staging, tables, targets, thresholds, top
from pipeline.mining.limits import Limits
from pipeline.mining.search import Search
from pipeline.options import RulesOptions
from pipeline.results import audits
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes import sales
from pipeline.sources.shapes.hierarchy import load_hierarchy
from pipeline.sources.source import Dialect, located, source_of
from pipeline.statements import load, sql


def mine(workspace: Workspace, options: RulesOptions) -> Outcome:
    with _engine(workspace, options) as engine:
        lineage = located(options.hierarchy, dialect=Dialect(options.encoding))
        tiers = 1 if options.hierarchy is None else load_hierarchy(workspace, lineage)
        with sales.lines(workspace, engine, source_of(options), sales.sales_of(options)) as lines, engine.tuned():
            outcome = staging.gather_baskets(engine, lines, has_hierarchy=tiers > 1)
            if options.amount:
                engine.create("amounts", load("staging/amounts"))

        with engine.tuned():
            staging.count_items(engine, lines, thresholds.min_count(options))
            if tiers > 1:
                hierarchy.relate(engine)
            if options.targets:
                targets.mark(engine, options.targets)

            limits = Limits(options.max_itemsets, options.max_length, lines.by, tiers)
            search = partial(_search, engine, options)
            sizes = top.lower_until_enough(engine, options, limits, search) if options.top else search(limits)

        with workspace.progress.step("tables"):
            tables.stage(workspace, engine, options, lines, longest=len(sizes))
            audits.run(workspace, options.name, "support_within_subsets", "measures_in_range")
        staging.notice_twins(workspace.engine, "items")
        outcome.remarks += explain.remarks(engine, options, sizes, outcome)
    return outcome


def _search(engine: Engine, options: RulesOptions, limits: Limits) -> list[int]:
    """Find the itemsets and rules at the thresholds in `items`, and return the size of each level."""
    lowest, highest = engine.row(sql("SELECT min(min_count), max(min_count) FROM items"))
    search = Search(lowest, lowest < highest, bool(options.targets), limits.tiers > 1, staging.batch_count(engine))
    sizes = apriori.frequent_itemsets(engine, search, limits)
    rules.generate(engine, options, sizes, limits)
    return sizes


def _engine(workspace: Workspace, options: RulesOptions) -> AbstractContextManager[Engine]:
    if not options.is_on_spark:
        return nullcontext(workspace.engine)
    from pipeline.engines import spark_session

    return spark_session.connected(options.spark, options.source if options.is_dataframe else None, workspace.engine)
