"""Reads a comparison, for the terminal and the report alike."""

from dataclasses import dataclass

from pipeline.findings.changes.schema import CHANGES, COMPARED_ITEMS, COMPARISON
from pipeline.reporting.data import items
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.findings import rows_to_read, varied
from pipeline.reporting.data.groups import group_key
from pipeline.statements import Sql, load, sql

# So many rows are read for each that is shown, since most repeat an item of a row before them.
_CHANGES_READ = 500


@dataclass(frozen=True)
class ChangeListing:
    """The first changes of one kind. `leading_changes.sql` names their columns."""

    rows: list[Record]
    total: int


@dataclass(frozen=True)
class StoredChanges:
    # What the other side is called. None if each group was set against the others.
    against: str | None
    by: list[str]
    tested: int
    # With `--period`, the baskets that a pair needed to be tested.
    min_count: int | None
    # The changed links; the confidences that changed since an item sold more or less; and the other such changes.
    links: ChangeListing
    of_items: ChangeListing
    unexplained: ChangeListing
    # False for a comparison by a release before 0.4.0.
    has_causes: bool


@dataclass(frozen=True)
class StoredPeriods:
    """What `--period` found in money or, without an amount, in units."""

    # The rows of `periods` and of `bridge`.
    before: Record
    after: Record
    bridge: list[Record]
    # Each has (name, before, after, change), from the greatest rise to the greatest fall.
    categories: list[Record]
    continuing: list[Record]
    # Those of the new items, and of the dropped, that sold most. Each also has the `items` and the `total` of its kind.
    new: list[Record]
    dropped: list[Record]

    @property
    def has_amount(self) -> bool:
        return any(step.factor == "price a unit" for step in self.bridge)


def read_changes(
    analysis: StoredAnalysis, most_links: int, most_others: int, *, with_repeats: bool = False
) -> StoredChanges:
    """Read the surest changes. None has a fee, and no item comes twice unless `with_repeats`."""
    stored, by = analysis.stored, analysis.group_columns(CHANGES)
    if has_causes := stored.has(COMPARISON.name):
        ((against, min_count),) = analysis.rows(sql("SELECT against, min_count FROM $x", x=stored[COMPARISON.name]))
        changes = stored[CHANGES.name]
    else:
        against, min_count, changes = analysis.options_of("compare").get("against"), None, _upgraded(analysis)

    def listing(test: Sql, most: int) -> ChangeListing:
        rows = sql("(FROM $changes WHERE NOT has_fee AND $test)", changes=changes, test=test)
        read = rows_to_read(most, _CHANGES_READ)
        query = load("reporting/changes/leading_changes", changes=rows, group=group_key(by), most=read)
        ((total,),) = analysis.rows(sql("SELECT count(*) FROM $rows", rows=rows))
        return ChangeListing(varied(analysis.records(query), most, with_repeats=with_repeats), total)

    return StoredChanges(
        against,
        by,
        analysis.count(CHANGES.name),
        min_count,
        links=listing(sql("cause = 'link'"), most_links),
        of_items=listing(sql("cause = 'item'"), most_others),
        unexplained=listing(sql("is_significant AND cause IS NULL"), most_others if has_causes else most_links),
        has_causes=has_causes,
    )


def captions(analysis: StoredAnalysis, changes: StoredChanges) -> dict[str, str]:
    """Give the captions of the listed items, of whichever side they are from."""
    rows = (*changes.links.rows, *changes.of_items.rows, *changes.unexplained.rows)
    tables = [COMPARED_ITEMS.name] if changes.has_causes else items.TABLES
    return items.look_up(analysis, (item for row in rows for item in row.items), tables)


def read_periods(analysis: StoredAnalysis, most: int) -> StoredPeriods | None:
    """Read the bridge, and so many of the categories and items that moved most in each way. None is a fee."""
    if not analysis.stored.has("bridge"):
        return None
    movers = analysis.stored["movers"]
    names = load("reporting/items/captions", items=sql("(SELECT item, label, 0 AS count FROM $x)", x=movers))
    products = sql("(FROM $movers JOIN ($names) USING (item) WHERE NOT is_fee)", movers=movers, names=names)

    def leading(name: Sql, test: Sql) -> list[Record]:
        return analysis.records(
            load("reporting/changes/leading_movers", movers=products, name=name, test=test, most=most)
        )

    has_categories = sql("EXISTS (FROM $movers WHERE category IS NOT NULL)", movers=movers)
    before, after = analysis.read_table("periods", order_by="first_day")
    statuses = ("continuing", "new", "dropped")
    continuing, new, dropped = (leading(sql("caption"), sql("status = $x", x=each)) for each in statuses)
    return StoredPeriods(
        before,
        after,
        analysis.read_table("bridge", order_by="step"),
        leading(sql("coalesce(category, '(no category)')"), has_categories),
        continuing,
        [each for each in new if each.change > 0],
        [each for each in reversed(dropped) if each.change < 0],
    )


def _upgraded(analysis: StoredAnalysis) -> Sql:
    """Give the `changes` of a release before 0.4.0, with the columns that it lacks."""
    from pipeline.sales import fees

    found = fees.among(analysis.engine, analysis.stored["items"]) if analysis.stored.has("items") else {}
    query = load("reporting/changes/older_changes", changes=analysis.stored[CHANGES.name], fees=list(found))
    return sql("(\n$query\n)", query=query)
