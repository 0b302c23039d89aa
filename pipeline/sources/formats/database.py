"""A table of a DuckDB database."""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.failures import blaming
from pipeline.errors import InputError
from pipeline.results import database
from pipeline.sources.columns import RAW, Needs, Part, Rows, Usage, renamed
from pipeline.statements import name, sql
from pipeline.text import listed, suggestion


def find(entries: database.Entries, wanted: str | None, schemas: Sequence[str], where: object) -> database.Entry:
    """A bare name is looked for in these schemas."""
    schema, _, table = (wanted or "").replace('"', "").partition(".")
    places = [database.key(each, wanted or "") for each in schemas] + [database.key(schema, table)]
    if entry := next((entries[at] for at in places if at in entries), None):
        return entry
    known = [f"{each.schema}.{each.table}".removeprefix("main.") for each in entries.values()]
    known = sorted(each for each in known if not each.startswith(database.BOOKS))
    problem = f"has no table {wanted!r}.{suggestion(wanted, known)}" if wanted else "needs a --table or a --query."
    raise InputError(f"{where or 'The result'} {problem} Its tables are: {listed(known) or 'none'}.")


def rows_of(engine: DuckDB, catalog: str, entry: database.Entry, needs: Needs, use: Usage) -> Part:
    with blaming("--table"):
        rows = renamed(engine, sql("SELECT * FROM $table", table=name(catalog, entry.schema, entry.table)), entry.table)
        every = list(rows.types)
        if entry.view_sql:  # It could give other rows each time.
            kept = needs.among(every, use.mentioned, takes_all=use.selects_all) or every[:1]
            engine.create(RAW, sql("SELECT $kept FROM ($rows)", kept=list(map(name, kept)), rows=rows.query))
            rows = Rows(sql("FROM $raw", raw=working(RAW)), {each: rows.types[each] for each in kept})
    return Part(rows, every)
