"""Finds the accounts that stand for many people, such as a shop's own for its guests."""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.statements import Sql, load, sql

# An account is shared if it has this many baskets, and this many times as many as the customer at this quantile.
_LEAST_BASKETS, _TIMES_HEAVY, _HEAVY_QUANTILE = 300, 20, 0.95


def shared_accounts(engine: DuckDB, baskets: Sql) -> list[str]:
    """List the accounts with too many baskets to be one customer. `baskets` has a row for each, with `customer`."""
    query = "(SELECT customer, count(*) AS baskets FROM $baskets WHERE customer IS NOT NULL GROUP BY customer)"
    return shared_among(engine, sql(query, baskets=baskets))


def shared_among(engine: DuckDB, accounts: Sql) -> list[str]:
    """Do the same for a table that has each account's count already: (customer, baskets)."""
    limits = {"least_baskets": _LEAST_BASKETS, "times_heavy": _TIMES_HEAVY, "heavy_quantile": _HEAVY_QUANTILE}
    return [each for (each,) in engine.rows(load("sales/customers/shared_accounts", counts=accounts, **limits))]


def known_customer(shared: Sequence[str]) -> Sql:
    """An expression for the column `customer`, which is null for any of the shared accounts."""
    template = "CASE WHEN CAST(customer AS VARCHAR) NOT IN ($shared) THEN customer END"
    return sql(template if shared else "customer", shared=shared)
