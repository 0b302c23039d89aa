"""From the parts of a source, as they were loaded, to one query whose columns mean the same in every part."""

from collections.abc import Sequence
from dataclasses import replace

from pipeline.engines import Engine
from pipeline.sources.columns import FILE, Needs, Part, Rows, Usage
from pipeline.sources.readers import Reader
from pipeline.sources.source import Source
from pipeline.sources.values import cleaning, inference
from pipeline.statements import Sql, aliased, cast, name, sql
from pipeline.statements import stacked as union
from pipeline.text import fold
from pipeline.values import as_text, is_integer


def settled(reader: Reader, part: Part, source: Source, needs: Needs, use: Usage, number: int = 0) -> Rows:
    """The needed columns, cleaned, and with the types that the user's SQL takes them to have."""
    given = part.rows.types
    kept = needs.among(given, use.mentioned, takes_all=use.selects_all) or list(given)[:1]
    columns, identifiers = {each: (name(each), given[each]) for each in kept}, use.origins(needs.identifiers)
    for each, (value, kind) in part.from_paths.items():
        if own := next((column for column in kept if fold(column) == fold(each)), None):
            columns[own] = (
                sql("coalesce($own, CAST($value AS $kind))", own=name(own), value=value, kind=Sql(given[own])),
                given[own],
            )
        else:
            columns[each] = value, kind
    for each, (value, kind) in columns.items():
        is_name = needs.is_all_names or (fold(each) in identifiers and not (needs.are_lines and each in needs.key))
        value = cleaning.unguarded(value) if part.is_text and is_name and kind == "VARCHAR" else value
        columns[each] = cleaning.cleaned(value, kind, source.notation.nulls)
    if part.file:
        columns[FILE] = part.file, "INTEGER"
    picks = [aliased(value, each) for each, (value, _) in columns.items()]
    query = sql("SELECT $picks FROM ($rows) AS loaded", picks=picks, rows=part.rows.query)
    types = {each: kind for each, (_, kind) in columns.items()}
    if source.delivery:
        kinds = {each: "BIGINT" if is_integer(kind) else kind.partition("(")[0] for each, kind in types.items()}
        source.delivery.readings |= {(each, kind) for each, kind in kinds.items() if each != FILE}
    return reader.typed(replace(part, rows=Rows(query, types)), f"part_{number}", source, needs, use)


def stacked(engine: Engine, parts: Sequence[Rows], source: Source, needs: Needs, use: Usage) -> Rows:
    """Where an identifier is a whole number in one part and a float or text in another, it is text in all."""
    if len(parts) == 1:
        return parts[0]
    # For each column, what each part calls it.
    called: dict[str, list[str | None]] = {}
    for at, part in enumerate(parts):
        for each in part.types:
            called.setdefault(fold(each), [None] * len(parts))[at] = each
    identifiers = use.origins([*needs.identifiers, *needs.captions])
    values: dict[str, list[Sql]] = {}
    as_typed: dict[str, list[Sql]] = {}
    for folded, names in called.items():
        held = [(part, each) for part, each in zip(parts, names, strict=True) if each]
        kinds, column = {"VARCHAR" if each in part.as_typed else part.types[each] for part, each in held}, held[0][1]
        is_mixed = folded in identifiers and len(kinds) > 1 and not all(map(is_integer, kinds))
        is_text = {part.types[each] for part, each in held} > {"VARCHAR"}
        own = [name(each) if each else sql("NULL") for each in names]
        values[column] = [cast(each, "VARCHAR") for each in own] if is_text else own
        if is_mixed or any(each in part.as_typed for part, each in held):
            texts = [_as_typed(part, each) if each else sql("NULL") for part, each in zip(parts, names, strict=True)]
            if not source.query:
                as_typed[column] = texts
            elif folded not in use.as_quantity:
                values[column] = texts
    aliases = {each: inference.typed_alias(each) for each in as_typed}
    picks = values | {aliases[each]: texts for each, texts in as_typed.items()}
    query = union(
        sql(
            "SELECT $picks FROM ($rows) AS part",
            picks=[aliased(each[at], alias) for alias, each in picks.items()],
            rows=part.query,
        )
        for at, part in enumerate(parts)
    )
    return Rows(query, dict(zip(values, engine.columns(query).values(), strict=False)), aliases)


def _as_typed(part: Rows, column: str) -> Sql:
    kind = part.type_of(column)
    return part.typed_as(column) if kind == "VARCHAR" else as_text(part.typed_as(column), kind)
