"""Returns: sales lines whose quantity is negative."""

from collections.abc import Iterable, Sequence

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import Rows, fold, is_quantity
from pipeline.sources.conditions import user_sql
from pipeline.sources.source import Source
from pipeline.sources.values.numbers import is_negative
from pipeline.statements import Sql, joined, sql
from pipeline.text import listed


def candidates(columns: Iterable[str], taken: Iterable[str]) -> list[str]:
    """The columns that could be the quantity. One that is called just that comes before those that end so."""
    found = [each for each in columns if is_quantity(each) and fold(each) not in map(fold, taken)]
    return [each for each in found if fold(each).rstrip(".") in ("quantity", "qty")] or found


def test(engine: Engine, rows: Rows, columns: Sequence[str], source: Source | None) -> Sql | None:
    """Whether a line is a return, by one of these columns. None if there is none, or the source's SQL mentions one:
    the user has then decided which lines count."""
    said = user_sql.words(f"{source.query or ''}\n{source.where or ''}") if source else set()
    if not said.isdisjoint(map(fold, columns)):
        return None
    tests = [is_negative(rows.typed_as(each), rows.type_of(each)) for each in columns]
    query = sql("SELECT 1 FROM ($rows) AS source WHERE $any LIMIT 1", rows=rows.query, any=joined(" OR ", tests))
    if len(tests) > 1 and engine.rows(query):
        raise InputError(
            f"Some lines may be returns, but any of {listed(columns)} could be their quantity. Name it with "
            "--quantity, or add --returns keep."
        )
    return tests[0] if len(tests) == 1 else None
