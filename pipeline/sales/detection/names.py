"""What exports call the columns of each role."""

import re
from collections.abc import Iterable

from pipeline.sources.columns import is_unnamed
from pipeline.text import fold

_ID = "(id|no|nr|num|number|nummer|code|key|#)"
_LINE = "(lineitem|line|item|row|extended|ext)"
_PRODUCT = "(lineitem|item|product|prod|article|artikel|stock|menuitem|produit|producto)"
_SALE = "(basket|receipt|invoice|order|ticket|bill|check|cart|bon|beleg|rechnungs?|bestell|commande|facture|pedido)"
_TRANSACTION = "(transaction|trans|txn|trx|sales?|purchase)"
_WHEN = "(date|datetime|timestamp|dt|day|time|datum|fecha)"
_PERSON = "(customer|cust|client|cliente|household|hh|member|loyalty(card)?|buyer|shopper|kunden?)"
_MONEY = "(total|amount|amt|value|revenue|sales)"

# For each kind of column, its names from the surest rank down. They are matched without case, spaces or punctuation.
NAMES = {
    "basket": (
        f"(amazon|sales?|pos)?{_SALE}{_ID}?|ordername",
        f"{_TRANSACTION}{_ID}|transaction|tid",
    ),
    # These could be anything, so they are taken for a basket only where its day and its customer bear that out.
    "vague basket": ("name", "id|number"),
    "item code": (
        f"{_PRODUCT}({_ID}|sku)|(seller|variant)?sku{_ID}?|plu",
        "upc|ean|gtin|barcode|asin",
    ),
    "item name": (
        f"{_PRODUCT}(name|title|description|desc|detail)?|(line|order)?items|products",
        "description|title|bezeichnung|label",
    ),
    # Where the items have no names, these say most about them.
    "item kind": (f"{_PRODUCT}?(type|subcategory|subclass)|subcommodity(desc)?",),
    "item size": ("(package|pack|item|product)?size|currsizeofproduct",),
    "category": (
        f"{_PRODUCT}?(category|kategorie|categoria|commodity)(name|desc)?",
        f"{_PRODUCT}?(aisle|class|subclass|subcategory)(name)?|{_PRODUCT}(group|line)|warengruppe",
        f"{_PRODUCT}?(department|dept)(name)?",
        f"{_PRODUCT}?(category|aisle|department){_ID}",
    ),
    "customer": (
        f"{_PERSON}{_ID}",
        f"{_PERSON}|user{_ID}?|(card|account){_ID}",
        f"({_PERSON}|billing)?email(address)?",
        f"({_PERSON}|billing)name",
    ),
    "date": (
        f"({_SALE}|{_TRANSACTION}|business|created)?{_WHEN}|(created|ordered|placed|sold|purchased)(at|on)|datecreated",
        "paid(at|on|date)|datepaid",
    ),
    "store": (
        f"(store|shop|branch|outlet|location|filiale)(name|location|{_ID})?",
        "(sales)?channel",
        "country",
        "ship(ping)?country",
        "billingcountry",
    ),
    # These come after the names that `sources.columns.is_quantity` knows.
    "quantity": ("menge|anzahl|aantal|cantidad|quantit[e\u00e9]|pieces|pcs|count|itemssold|(number|num|no)of\\w+",),
    "amount": (
        f"n(et)?({_MONEY}|price)|{_LINE}{_MONEY}|lineitemprice",
        f"(sales?|dollar|total|{_TRANSACTION})?{_MONEY}|total(price|spent)|spend|turnover|umsatz|betrag|montant|importe",
        f"(unit|item|product|sales?|selling)?price(each|perunit)?|unitamount|(einzel)?preis|prix|precio|{_LINE}?subtotal",
        f"gross({_MONEY}|price)",
        f"{_SALE}{_MONEY}",
    ),
    # The names among those that say how the money goes with the quantity.
    "unit price": ("unit(price|amount)|price(each|perunit)|lineitemprice|einzelpreis",),
    "total": (".*(total|value|revenue|sales|spend|spent|turnover|umsatz|betrag|montant|importe).*|(line|net)amount",),
    # In Shopify's and Amazon's exports, a line's price does not have these taken off.
    "discount": ("lineitemdiscount|itempromotiondiscount",),
    "status": (f"(financial|payment|item|{_SALE})?status",),
    "cancelled": ("(is)?(void|voided|cancell?ed)|cancell?ed(at|on)",),
    "currency": (f"{_SALE}?currency(code)?",),
}


def ranks(kind: str, columns: Iterable[str]) -> list[list[str]]:
    """List the columns that are named like this kind, rank by rank. A rank that has none is left out."""
    rest = {each: re.sub(r"[^\w#]|_", "", fold(each)) for each in columns if not is_unnamed(each)}
    found = []
    for pattern in NAMES[kind]:
        if rank := [each for each, bare in rest.items() if re.fullmatch(pattern, bare)]:
            found.append(rank)
            rest = {each: bare for each, bare in rest.items() if each not in rank}
    return found


def named_like(kind: str, columns: Iterable[str]) -> list[str]:
    """List the columns that are named like this kind, the surest first."""
    return [each for rank in ranks(kind, columns) for each in rank]
