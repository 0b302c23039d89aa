"""How the extra columns of text are written, so that `sales_lines` can show numbers as numbers."""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.sales.loaded.description import Description, Extra
from pipeline.sales.loaded.facts import Facts
from pipeline.sales.stored.update import Update
from pipeline.sources.values import numbers
from pipeline.sources.values.numbers import Spelling
from pipeline.statements import name, sql


def of_extras(
    engine: DuckDB, update: Update, facts: Facts, extras: Sequence[Extra], earlier: Description | None
) -> dict[Extra, Spelling]:
    """Of a column of the lines, only the new ones are looked at, if the last load has noted what it saw."""
    found = {}
    for each in (each for each in extras if each.is_text):
        seen = earlier.styles.get(each.stored_as) if earlier and update.is_slight and each.level == "line" else None
        if each.level == "line":
            pieces = update.pieces.touched if seen else update.pieces.table
            cells = sql("SELECT unnest($x) AS cell FROM $pieces", x=name(each.stored_as), pieces=pieces)
        else:
            cells = sql("SELECT $x AS cell FROM $facts", x=name(each.stored_as), facts=facts.tables[each.level])
        distinct = engine.create("cells", sql("SELECT DISTINCT cell FROM ($cells)", cells=cells))
        # Most columns are plain words, which is far quicker to see than how numbers are written.
        words = sql(
            "SELECT 1 FROM $cells WHERE regexp_matches(cell, '[A-Za-z]{9}|[A-Za-z]{3} [A-Za-z]') LIMIT 1",
            cells=distinct,
        )
        own = (
            Spelling("cell", {"text": ""}, False) if engine.rows(words) else numbers.spelling(engine, distinct, "cell")
        )
        styles = {*own.styles, *(seen or ()), *(["adorned"] if own.is_adorned else [])}
        found[each] = Spelling("cell", dict.fromkeys(styles - {"adorned"}, ""), "adorned" in styles)
    return found


def as_noted(spellings: dict[Extra, Spelling]) -> dict[str, list[str]]:
    """`Description.styles`"""
    return {
        each.stored_as: sorted([*spelling.styles, *(["adorned"] if spelling.is_adorned else [])])
        for each, spelling in spellings.items()
        if each.level == "line"
    }
