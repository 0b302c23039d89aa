"""The user's own tables about customers: their traits, for `--profile`, and names for their segments, for `--names`."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline import values
from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales import bands
from pipeline.sales.roles import Roles
from pipeline.sources.columns import Needs, Table
from pipeline.sources.reader import read
from pipeline.sources.shapes.ids import checked
from pipeline.sources.source import Source
from pipeline.statements import name, sql, stacked
from pipeline.text import fold, listed

# A column with more values than this, such as a name, describes no segment.
_MOST_VALUES, _BANDS = 100, 4


def names(workspace: Workspace, source: Source) -> dict[str, str]:
    """By the segment's number, as text."""
    with _reading(workspace, source, "--names") as table:
        folded = {fold(each): each for each in table.types}
        if len(folded) < 2:
            raise InputError("it needs two columns: cluster, with a segment's number, and name.")
        columns = (folded.get(wanted, each) for wanted, each in zip(("cluster", "name"), table.types, strict=False))
        picks = {
            str(at): checked(workspace.engine, table, "each row", each, is_unique=True)
            for at, each in enumerate(columns)
        }
        return dict(workspace.engine.rows(table.select(picks)))


def traits(workspace: Workspace, source: Source, roles: Roles) -> WorkingTable:
    """(customer, attribute, value, weight). The key is the column named as in the sales, or else the first."""
    engine, decimal = workspace.engine, source.notation.decimal
    with _reading(workspace, source, "--profile") as table:
        key = next((each for each in table.types if fold(each) == fold(roles.customer or "")), next(iter(table.types)))
        who, columns = checked(engine, table, "its customers", key, is_unique=True), table.others([key])
        if roles.category in columns:
            raise InputError(
                f"its column {roles.category} has the name of --mix. Rename one, so `profiles` can hold both."
            )
        banded = bands.items(engine, table, bands.cut(engine, table, columns, _BANDS, decimal), decimal)
        cells = {each: values.as_present_key(name(each), table.types[each], ("NA", "N/A", "NULL")) for each in columns}
        cells |= {each: sql("substr($band, $start)", band=band, start=len(each) + 2) for each, band in banded.items()}
        counts = (
            engine.row(
                table.select(
                    {"rows": sql("0")}
                    | {f"n{at}": sql("count(DISTINCT $x)", x=x) for at, x in enumerate(cells.values())}
                )
            )[1:]
            if cells
            else ()
        )
        if varied := [each for each, count in zip(cells, counts, strict=True) if count > _MOST_VALUES]:
            engine.progress.notice(
                f"Left out of the profiles, for having over {_MOST_VALUES} values: {listed(varied)}."
            )
        if len(varied) == len(cells):
            raise InputError(f"it has no column to describe customers by, beside {key}.")
        picks = (
            {"customer": who, "attribute": sql("$text", text=each), "value": cells[each]}
            for each in cells
            if each not in varied
        )
        query = "SELECT *, 1 AS weight FROM ($cells) WHERE value IS NOT NULL"
        return engine.create("traits", sql(query, cells=stacked(map(table.select, picks))))


@contextmanager
def _reading(workspace: Workspace, source: Source, option: str) -> Iterator[Table]:
    try:
        with read(workspace, source, Needs(wants_first=True, wants_the_rest=True, is_all_names=True)) as table:
            yield table
    except InputError as error:
        raise InputError(f"{option}: {error}") from error
