"""Reads the user's own tables for `segment`: customers' traits for `--profile`, and segments' names for `--names`."""

from pipeline import values
from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales.bands import band_items, cut_into_bands
from pipeline.sales.reading import open_option_table
from pipeline.sales.roles import Roles
from pipeline.sources.columns import Needs
from pipeline.sources.shapes.ids import checked_id
from pipeline.sources.source import Source
from pipeline.statements import name, render, sql, stacked
from pipeline.text import fold, listed

_EVERY_COLUMN = Needs(wants_first=True, wants_the_rest=True, is_all_names=True)
# A column with more values than this, such as a name, describes no segment.
_MAX_VALUES = 100
# A numeric trait, such as age, is cut into this many bands.
_BANDS = 4


def read_names(workspace: Workspace, source: Source) -> dict[str, str]:
    """Read `--names`, as a map from each segment's number, in text, to its name."""
    with open_option_table(workspace, "--names", source, _EVERY_COLUMN) as table:
        columns = {fold(each): each for each in table.types}
        if len(columns) < 2:
            raise InputError("it needs two columns: cluster, with a segment's number, and name.")
        first, second, *_ = table.types
        picks = {
            alias: checked_id(workspace.engine, table, "each row", columns.get(alias, default), is_unique=True)
            for alias, default in (("cluster", first), ("name", second))
        }
        return dict(workspace.engine.rows(table.select(picks)))


def read_traits(workspace: Workspace, source: Source, roles: Roles) -> WorkingTable:
    """Read `--profile`, with one row per customer and trait: (customer, attribute, value, weight).

    Its customers are in the column that is named as in the sales, or else in the first.
    """
    engine, decimal = workspace.engine, source.notation.decimal
    with open_option_table(workspace, "--profile", source, _EVERY_COLUMN) as table:
        key = next((each for each in table.types if fold(each) == fold(roles.customer or "")), next(iter(table.types)))
        customer = checked_id(engine, table, "its customers", key, is_unique=True)
        columns = table.others([key])
        if roles.category in columns:
            raise InputError(
                f"its column {roles.category} has the name of --mix. Rename one, so `profiles` can hold both."
            )
        bands = cut_into_bands(engine, table, columns, _BANDS, decimal)
        cells = {each: values.as_present_key(name(each), table.types[each], ("NA", "N/A", "NULL")) for each in columns}
        for column, item in band_items(engine, table, bands, decimal).items():
            cells[column] = sql("substr($item, $start)", item=item, start=len(f"{column}=") + 1)
        distinct = {f"n{at}": sql("count(DISTINCT $cell)", cell=cell) for at, cell in enumerate(cells.values())}
        counts = engine.row(table.select(distinct)) if cells else ()
        if too_varied := [each for each, count in zip(cells, counts, strict=True) if count > _MAX_VALUES]:
            engine.progress.notice(
                f"Left out of the profiles, for having over {_MAX_VALUES} values: {listed(too_varied)}."
            )
        if len(too_varied) == len(cells):
            raise InputError(f"it has no column to describe customers by, beside {key}.")
        unpivoted = stacked(
            table.select({"customer": customer, "attribute": render(column), "value": cell})
            for column, cell in cells.items()
            if column not in too_varied
        )
        query = sql("SELECT *, 1 AS weight FROM ($cells) WHERE value IS NOT NULL", cells=unpivoted)
        return engine.create("traits", query)
