"""Association rules. `mine` follows a sales line from the source to a rule."""

from pipeline.engines import Engine
from pipeline.engines.spark import Spark, connected
from pipeline.errors import InputError
from pipeline.mining import apriori, explain, rules, staging, tables, targets, thresholds, top
from pipeline.mining.levels import Search
from pipeline.mining.limits import Limits
from pipeline.options import RulesOptions
from pipeline.options.fields import names
from pipeline.progress import Progress
from pipeline.results import audits
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources import baskets
from pipeline.sources.distributed import is_dataframe
from pipeline.sources.hierarchy import load_hierarchy
from pipeline.statements import load, sql
from pipeline.text import counted, listed


def mine(workspace: Workspace, options: RulesOptions) -> Outcome:
    if not options.is_on_spark:
        return _mine(workspace, options, None)
    with connected(options.spark, options.source if is_dataframe(options.source) else None, workspace.engine) as spark:
        return _mine(workspace, options, spark)


def _mine(workspace: Workspace, options: RulesOptions, spark: Spark | None) -> Outcome:
    engine: Engine = spark or workspace.engine
    progress = workspace.progress
    tiers = 1 if options.hierarchy is None else load_hierarchy(workspace, options)
    with (
        baskets.lines(workspace, options, names(options.by), options.label, options.amount, spark) as lines,
        engine.joins_as_written(),
    ):
        outcome = staging.number(engine, progress, lines, has_hierarchy=tiers > 1)
        if options.amount:
            engine.create("amounts", load("staging/amounts"))
    staging.count_items(engine, lines, thresholds.min_count(options))
    if tiers > 1:
        _relate(engine, progress)
    if targets.sides(options):
        targets.mark(engine, options)

    def find(limits: Limits) -> list[int]:
        lowest, highest = engine.row(sql("SELECT min(min_count), max(min_count) FROM items"))
        search = Search(lowest, lowest < highest, bool(targets.sides(options)), tiers > 1)
        sizes = apriori.frequent_itemsets(engine, progress, search, limits)
        with progress.step("rules") as step, engine.joins_as_written():
            step.detail = counted(rules.generate(engine, options, sizes, limits), "rule")
        return sizes

    limits = Limits(options.max_itemsets, options.max_length, lines.by, tiers)
    tested = "target_count" if targets.sides(options) else "count"
    sizes = top.search(engine, options.top, limits, tested, find) if options.top else find(limits)

    with progress.step("tables"), workspace.engine.joins_as_written():
        if spark:
            tables.fetch(spark, workspace.engine, len(sizes))
        tables.stage(workspace, options, lines, len(sizes))
        audits.run(workspace, options.name, "support_within_subsets", "measures_in_range")
    outcome.remarks += explain.remarks(engine, options, sizes)
    return outcome


def _relate(engine: Engine, progress: Progress) -> None:
    covered, unlisted = engine.row(load("mining/hierarchy_coverage"))
    if not covered:
        raise InputError(
            f"--hierarchy: its first column has none of the items, such as {unlisted[0]!r}. Put them there."
        )
    if unlisted:
        progress.notice(f"The hierarchy gives no group to {counted(len(unlisted), 'item')}: {listed(unlisted, 5)}.")
    engine.create("relatives", load("mining/relatives"))
