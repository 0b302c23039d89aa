"""Tells postage, fees, tips, discounts and the like from products, by their names.

A fee stays in the baskets and in all counts, but is never a finding or a suggestion.
"""

from collections.abc import Sequence

from pipeline.engines.duck import DuckDB
from pipeline.statements import Sql, sql
from pipeline.text import listed

# Each of these names a fee by itself.
_FEES = (
    "postage|p ?& ?p|s ?& ?h|carriage|freight|shipping|shipment|delivery|handling|fees?|charges?|surcharges?|levy"
    "|tips?|gratuity|gratuities|discounts?|coupons?|rebate|markdown|rounding|adjustment|bad debt|manual|commission"
    "|deposits?|tax|taxes|vat|gst|donation|round up"
    "|versand|versandkosten|pfand|rabatt|trinkgeld|frais de port|livraison|remise|gastos de envío|envío|descuento"
    "|propina|verzendkosten|korting|statiegeld|spedizione|sconto"
)
# These may stand beside those. Any other word makes the name a product's, as in "carriage clock" or "beef tips".
_QUALIFIERS = (
    "and|of|for|on|off|at|per|costs?|rate|flat|free|standard|express|expedited|priority|economy|tracked|next|same|day"
    "|saturday|overnight|home|local|domestic|international|overseas|uk|eu|us|zone|dotcom|amazon|ebay|paypal|online"
    "|packing|packaging|service|bank|card|credit|cash|payment|processing|transaction|booking|admin|late|restocking"
    "|small|minimum|order|bag|carrier|bottle|can|container|crate|environmental|fuel|sales|state|staff|employee|driver"
    "|customer|loyalty|member|student|senior|store|manufacturer|promo|promotional|code|price|adjust|charity"
    "|other|extra|additional|auto|automatic|applied|included|mfg|crv"
)
# Between words there may be anything but letters, such as "10%", "-" or "(£2.50)".
_GAP = r"\P{L}"
_NAME = rf"{_GAP}*(({_FEES}|{_QUALIFIERS}){_GAP}+)*({_FEES})({_GAP}+({_FEES}|{_QUALIFIERS}))*{_GAP}*"
# Whatever comes before these last words, it is what is being charged for.
_ENDING = rf".*{_GAP}(fees?|surcharges?|commission){_GAP}*"


def is_fee(included: Sequence[str]) -> Sql:
    """A test of the columns `item` and `label`. An `included` item, or label, is a product whatever its name."""
    return sql(
        "(regexp_full_match(lower(coalesce(label, item)), $pattern) AND NOT $is_included)",
        pattern=f"{_NAME}|{_ENDING}",
        is_included=_is_included(included),
    )


def among(engine: DuckDB, items: Sql, included: Sequence[str] = ()) -> dict[str, str]:
    """Give each fee in a table of items, with what it is called. A table from before 0.4.0 lacks `is_fee`."""
    is_marked = "is_fee" in engine.columns(sql("FROM $items", items=items))
    query = sql(
        "SELECT item, min(coalesce(label, item)) FROM $items WHERE $test GROUP BY item ORDER BY 2, 1",
        items=items,
        test=sql("is_fee AND NOT $test", test=_is_included(included)) if is_marked else is_fee(included),
    )
    return dict(engine.rows(query))


def remarks(engine: DuckDB, items: Sql) -> list[str]:
    """Name the fees among these items, for a summary."""
    if not (names := dict.fromkeys(among(engine, items).values())):
        return []
    return [f"Taken for fees, and so in no finding or suggestion: {listed(names)}. For a product, add --include NAME."]


def _is_included(included: Sequence[str]) -> Sql:
    test = "list_has_any([lower(item), lower(label)], [lower(name) FOR name IN [$names]])"
    return sql(test if included else "false", names=included)
