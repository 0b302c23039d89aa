"""Infers types for the text columns that the user's SQL mentions, so that `Quantity > 0` sees numbers."""

from collections.abc import Collection, Mapping

from pipeline.engines.duck import DuckDB, working
from pipeline.sources.columns import Needs, Rows, SourceTable, Usage
from pipeline.sources.source import Source
from pipeline.sources.values import dates, numbers
from pipeline.statements import Sql, aliased, name, sql
from pipeline.text import fold
from pipeline.values import as_key, as_text


def candidates(types: Mapping[str, str], use: Usage, *, is_text: bool) -> list[str]:
    """List the text columns that may need a type. Even a source that has types may hold numbers or dates as text."""
    used = use.mentioned if is_text else use.as_number_or_date
    return [each for each, kind in types.items() if kind == "VARCHAR" and fold(each) in used]


def typed_rows(engine: DuckDB, raw: SourceTable, candidates: Collection[str], source: Source, needs: Needs) -> Rows:
    """Give the table's rows, with each candidate column as numbers, dates or tidied text.

    Beside them goes their original text, for the command itself. A query's columns are all that the command sees,
    so there an identifier gets a type only if that loses nothing.
    """
    use = needs.usage
    identifiers = use.origins([*needs.identifiers, *needs.captions]) if source.query else set()
    text = (use.as_text | identifiers) - use.as_number
    typed: dict[str, Sql] = {}
    spellings = []
    for each in (each for each in candidates if fold(each) not in text):
        spelling = numbers.spelling(engine, raw.name, each, has_few_values=needs.are_lines)
        must_be_dates = fold(each) in use.as_date
        if fold(each) in identifiers and not spelling.styles.keys() <= {"whole", "missing"}:
            continue
        if not must_be_dates and (fold(each) in use.as_number or (spelling.is_numeric and not spelling.could_be_codes)):
            spellings.append(spelling)
        elif date := dates.parse(engine, raw, each, source.notation.date_format, name(each), is_required=must_be_dates):
            typed[each] = date
    marks = numbers.decimal_marks(engine, raw, spellings, source.notation.decimal)
    if source.delivery:  # Whole numbers are the same under either mark.
        readings = source.delivery.readings
        readings.update((each, "number" if each in marks else typed.get(each, "text")) for each in candidates)
        readings.update((each.column, marks[each.column]) for each in spellings if not each.is_whole)
    typed |= {each.column: numbers.convert(each, marks[each.column]) for each in spellings}
    for each in candidates:
        tidied = as_text if fold(each) in identifiers else as_key
        typed[each] = typed.get(each) or tidied(name(each), "VARCHAR")
    originals = {} if source.query else {each: original_alias(each) for each in candidates}
    picks = [aliased(typed.get(each) or name(each), each) for each in raw.types]
    picks += [aliased(name(each), alias) for each, alias in originals.items()]
    query = sql("SELECT $picks FROM $raw", picks=picks, raw=working(raw.name))
    slow = set(originals) - {each.column for each in spellings if numbers.is_plain(each, marks[each.column])}
    return Rows(query, dict(zip(raw.types, engine.columns(query).values(), strict=False)), originals, slow)


def original_alias(column: str) -> str:
    """Name the further column that holds a converted column's original text."""
    return f"{fold(column)} (as typed)"
