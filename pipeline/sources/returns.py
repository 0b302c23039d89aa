"""Returns: sales lines whose quantity is negative or, as on a cancelled line, 0."""

from collections.abc import Iterable, Sequence

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.sources.columns import Rows, is_quantity
from pipeline.sources.source import Source
from pipeline.sources.values import numbers
from pipeline.statements import Sql, all_of, also, joined, sql
from pipeline.text import fold, listed


def candidates(columns: Iterable[str], taken: Iterable[str]) -> list[str]:
    """List the columns that could be the quantity. Any that is called just `quantity` or `qty` rules out the rest."""
    possible = [each for each in columns if is_quantity(each) and fold(each) not in map(fold, taken)]
    return [each for each in possible if fold(each).rstrip(".") in ("quantity", "qty")] or possible


def quantity(engine: Engine, rows: Rows, columns: Sequence[str], *, among: Sql | None = None) -> str | None:
    """Pick the quantity from these candidates. They must agree on which of the lines that pass `among` are returns."""
    tests = [is_return(rows, each) for each in columns]
    query = "SELECT 1 FROM ($rows) AS source WHERE ($some) AND NOT ($all) $among LIMIT 1"
    disputed = sql(query, rows=rows.query, some=joined(" OR ", tests), all=all_of(tests), among=also(among))
    if len(tests) > 1 and engine.rows(disputed):
        raise InputError(
            f"Some lines may be returns, but any of {listed(columns)} could be their quantity. Name it with --quantity."
        )
    return columns[0] if columns else None


def is_return(rows: Rows, column: str) -> Sql:
    return numbers.is_zero_or_less(rows.original(column), rows.type_of(column))


def is_cancelled(rows: Rows, column: str) -> Sql:
    return numbers.is_zero(rows.original(column), rows.type_of(column))


def only_returns(source: Source) -> InputError:
    which = " that passes --where" if source.where else " that --query selects" if source.query else ""
    return InputError(
        f"Every line{which} is a return, as its quantity is 0 or less. To count returns as purchases, add "
        "--returns keep. If another column has the quantity, name it with --quantity."
    )
