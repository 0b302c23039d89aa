"""Types for the text columns that the user's SQL mentions, so that `Quantity > 0` sees numbers."""

from collections.abc import Iterable

from pipeline.engines import Engine
from pipeline.engines.duck import WORK, DuckDB
from pipeline.options import SourceOptions
from pipeline.sources import dates, numbers, values
from pipeline.sources.columns import Needs, Rows, Table, Usage, fold
from pipeline.statements import Sql, aliased, name, sql


def typed_rows(
    engine: Engine, raw: Table, candidates: Iterable[str], options: SourceOptions, needs: Needs, use: Usage
) -> Rows:
    """The table's rows, with each candidate column as numbers, dates or tidied text.

    Beside them go the same columns as typed, for the command itself. A query's columns are all that the command sees,
    so there an identifier gets a type only if that loses nothing.
    """
    candidates = [each for each in candidates if raw.types[each] == "VARCHAR"]
    identifiers = use.origins(needs.identifiers) if options.query else set()
    text = (use.as_text | identifiers) - use.as_number
    typed: dict[str, Sql] = {}
    spellings = []
    for each in (each for each in candidates if fold(each) not in text):
        spelling, must_be_dates = numbers.spelling(engine, raw.name, each), fold(each) in use.as_date
        if fold(each) in identifiers and not spelling.styles.keys() <= {"whole", "missing"}:
            continue
        if not must_be_dates and (fold(each) in use.as_number or (spelling.is_numeric and not spelling.could_be_codes)):
            spellings.append(spelling)
        elif as_date := dates.reading(engine, raw, each, options.date_format, must=must_be_dates):
            typed[each] = as_date(name(each))
    typed |= numbers.as_numbers(engine, raw, spellings, options.decimal)
    for each in candidates:
        tidied = values.as_text if fold(each) in identifiers else values.as_key
        typed[each] = typed.get(each) or tidied(name(each), "VARCHAR")
    as_typed = {} if options.query else {each: f"{each} (as typed)" for each in candidates}
    picks = [aliased(typed.get(each) or name(each), each) for each in raw.types]
    picks += [aliased(name(each), alias) for each, alias in as_typed.items()]
    return Rows(sql("SELECT $picks FROM $raw", picks=picks, raw=name(WORK, raw.name)), list(raw.types), as_typed)


def retyped(engine: DuckDB, rows: Rows, table: str, options: SourceOptions, needs: Needs, use: Usage) -> Rows:
    """Rows that have types of their own, but whose numbers or dates may have been saved as text all the same."""
    types = dict(zip(rows.columns, engine.columns(rows.query).values(), strict=True))
    candidates = [each for each, kind in types.items() if kind == "VARCHAR" and fold(each) in use.as_quantity]
    if not candidates:
        return rows
    kept = needs.among(rows.columns, use.mentioned, takes_all=use.selects_all)
    engine.create(table, sql("SELECT $kept FROM ($rows)", kept=list(map(name, kept)), rows=rows.query))
    return typed_rows(engine, Table(table, {each: types[each] for each in kept}), candidates, options, needs, use)
