"""Combines the parts of a source, as they were loaded, into one query whose columns mean the same in every part."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pipeline.engines import Engine
from pipeline.sources.columns import FILE, LoadedRows, Needs, Rows
from pipeline.sources.readers import Reader
from pipeline.sources.source import Source
from pipeline.sources.values import cleaning, inference
from pipeline.statements import Sql, aliased, cast, name, sql, stacked
from pipeline.text import fold
from pipeline.values import as_text, is_integer


def combine(reader: Reader, parts: Sequence[LoadedRows], source: Source, needs: Needs) -> Rows:
    """Give the needed columns of all the parts, cleaned, and with the types that the user's SQL takes them to have."""
    cleaned = (replace(part, rows=_clean(part, source, needs)) for part in parts)
    typed = [reader.typed(part, f"part_{at}", source, needs) for at, part in enumerate(cleaned)]
    return typed[0] if len(typed) == 1 else _union_by_name(reader.engine, typed, source, needs)


def _clean(part: LoadedRows, source: Source, needs: Needs) -> Rows:
    """Select a part's needed columns, and those that its paths give, and clean each."""
    loaded = part.rows.types
    kept = needs.to_load(loaded)
    columns, identifiers = {each: (name(each), loaded[each]) for each in kept}, needs.usage.origins(needs.identifiers)
    for each, (value, kind) in part.from_paths.items():
        if column := next((column for column in kept if fold(column) == fold(each)), None):
            template = "coalesce($column, CAST($value AS $kind))"
            columns[column] = sql(template, column=name(column), value=value, kind=Sql(loaded[column])), loaded[column]
        else:
            columns[each] = value, kind
    for each, (value, kind) in columns.items():
        is_name = needs.is_all_names or (fold(each) in identifiers and not (needs.are_lines and each in needs.key))
        if part.is_text and is_name and kind == "VARCHAR":
            value = cleaning.without_formula_escape(value)
        columns[each] = cleaning.clean(value, kind, source.notation.nulls)
    if source.delivery:
        for each, (_, kind) in columns.items():
            source.delivery.readings.add((each, "BIGINT" if is_integer(kind) else kind.partition("(")[0]))
    if part.file:
        columns[FILE] = part.file, "INTEGER"
    picks = [aliased(value, each) for each, (value, _) in columns.items()]
    query = sql("SELECT $picks FROM ($rows) AS loaded", picks=picks, rows=part.rows.query)
    return Rows(query, {each: kind for each, (_, kind) in columns.items()})


def _union_by_name(engine: Engine, parts: Sequence[Rows], source: Source, needs: Needs) -> Rows:
    """Stack the parts. An identifier that is a whole number in one and a float or text in another is text in all."""
    # For each column, its name in each part that has it.
    spellings: dict[str, dict[int, str]] = defaultdict(dict)
    for at, part in enumerate(parts):
        for each in part.types:
            spellings[fold(each)][at] = each
    identifiers = needs.usage.origins([*needs.identifiers, *needs.captions])
    values, originals = {}, {}
    for folded, names in spellings.items():
        column, kinds = names[min(names)], {parts[at].types[each] for at, each in names.items()}
        values[column] = {
            at: cast(name(each), "VARCHAR") if kinds > {"VARCHAR"} else name(each) for at, each in names.items()
        }
        is_mixed = folded in identifiers and len(kinds) > 1 and not all(map(is_integer, kinds))
        if is_mixed or any(each in parts[at].originals for at, each in names.items()):
            texts = {at: _original_text(parts[at], each) for at, each in names.items()}
            if not source.query:
                originals[column] = texts
            elif folded not in needs.usage.as_number_or_date:
                values[column] = texts
    aliases = {each: inference.original_alias(each) for each in originals}
    columns = values | {aliases[each]: texts for each, texts in originals.items()}
    picks = [[aliased(by_part.get(at), alias) for alias, by_part in columns.items()] for at in range(len(parts))]
    query = stacked(
        sql("SELECT $picks FROM ($rows) AS part", picks=picks[at], rows=part.query) for at, part in enumerate(parts)
    )
    slow = {each for part in parts for each in part.slow_columns}
    return Rows(query, dict(zip(values, engine.columns(query).values(), strict=False)), aliases, slow)


def _original_text(part: Rows, column: str) -> Sql:
    kind = part.type_of(column)
    return part.original(column) if kind == "VARCHAR" else as_text(part.original(column), kind)
