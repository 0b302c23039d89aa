"""What exports call the columns of each role."""

import re
import unicodedata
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
_FOREIGN_TOTAL = "turnover|umsatz|betrag|gesamt(preis|betrag)|montant(ttc|ht)?|importe"
_UNIT_PRICE = "unit(price|amount)|price(each|per\\w+)|einzelpreis|prixunitaire"
_GROSS = f"gross({_MONEY}|price)|(price|{_MONEY})gross"
# A name may end with its unit of money.
_UNIT = re.compile("(usd|eur|gbp|cad|aud|chf|sek|nok|dkk|(in)?cents)$")

# For each kind of column, its names from the surest rank down. They are matched as `_bare` gives them.
NAMES = {
    "basket": (
        f"(amazon|sales?|pos|n|no|numero)?{_SALE}({_ID}|ref|reference)?|ordername|incrementid",
        f"{_TRANSACTION}{_ID}|transaction|tid",
    ),
    # These could be anything, so they are taken only where the rows leave no doubt.
    "vague basket": ("name", "id|number|num"),
    "vague item": ("name",),
    "item code": (
        f"{_PRODUCT}({_ID}|sku)|(seller|variant)?sku{_ID}?|plu",
        "upc|ean|gtin|barcode|asin",
    ),
    "item name": (
        f"{_PRODUCT}(name|title|description|desc|detail)?|(line|order)?items|products|productservice",
        "description|title|bezeichnung|designation|libelle|label",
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
        f"({_PERSON}|billing)?email(address)?|{_PERSON}username",
        f"({_PERSON}|billing)name",
    ),
    "date": (
        f"({_SALE}|{_TRANSACTION}|{_LINE}|business|created)?{_WHEN}",
        "(created|ordered|placed|sold|purchased)(at|on)|(date)?created",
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
    "quantity": (
        "menge|anzahl|aantal|cantidad|quantite|qte|pieces|pcs|count|itemssold|(number|num|no)of\\w+",
        "weight(kg|lbs?)?",
    ),
    "amount": (
        f"n(et)?({_MONEY}|price)|(price|{_MONEY})net|{_LINE}{_MONEY}|lineitemprice|finalprice|soldfor",
        f"(sales?|dollar|total|{_TRANSACTION})?{_MONEY}|total(price|spent)|spend|{_FOREIGN_TOTAL}",
        f"(unit|item|product|sales?|selling)?price|{_UNIT_PRICE}|preis|prix|precio|{_LINE}?subtotal",
        _GROSS,
        f"{_SALE}{_MONEY}",
    ),
    # The names among those that say how the money goes with the quantity, and that no discount has been taken off.
    "unit price": (f"{_UNIT_PRICE}|lineitemprice|soldfor",),
    "total": (f".*(total|value|revenue|sales|spend|spent).*|(line|net)amount|{_FOREIGN_TOTAL}",),
    "before discount": (f"{_GROSS}|(line)?itemprice|rowtotal",),
    "discount": (f"{_LINE}(promotion)?discount(amount)?|discount(amount|amt|value)|discounts",),
    "discount rate": ("(discount|rabatt|remise)(%|percent|percentage|pct|rate)",),
    "vague discount": ("discount|rabatt|remise",),
    "refund mark": (f"({_TRANSACTION}|{_SALE}|event|line)?type|kind|salereturn",),
    "status": (f"(financial|payment|item|{_SALE})?status",),
    "cancelled": ("(is)?(void|voided|cancell?ed|refunded|returned)|cancell?ed(at|on)",),
    "currency": (f"{_SALE}?currency(code)?",),
}


def ranks(kind: str, columns: Iterable[str]) -> list[list[str]]:
    """List the columns that are named like this kind, rank by rank. A rank that has none is left out."""
    rest = {each: _bare(each) for each in columns if not is_unnamed(each)}
    found = []
    for pattern in NAMES[kind]:
        if rank := [each for each, bare in rest.items() if any(re.fullmatch(pattern, x) for x in bare)]:
            found.append(rank)
            rest = {each: bare for each, bare in rest.items() if each not in rank}
    return found


def named_like(kind: str, columns: Iterable[str]) -> list[str]:
    """List the columns that are named like this kind, the surest first."""
    return [each for rank in ranks(kind, columns) for each in rank]


def _bare(column: str) -> set[str]:
    """Give a name without case, accents, spaces, punctuation or unit. Of `Lines/Product`, give the last part too."""
    text = unicodedata.normalize("NFKD", fold(column))
    return {_UNIT.sub("", re.sub(r"[^\w#%]|_", "", each)) for each in (text, text.rpartition("lines/")[2])}
