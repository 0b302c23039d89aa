"""One made-up shop's orders, written with the documented columns of several shop systems."""

import csv
import random
from datetime import datetime, timedelta
from typing import NamedTuple

# The name, the code and the price of each product. One has no code, and one has a comma in its name.
PRODUCTS = [
    ("Hoodie - Blue, Large", "H-1", 35.0),
    ("Cap", "C-1", 12.5),
    ("Mug", "M-1", 8.0),
    ("Poster", "P-1", 4.25),
    ("Tote bag", "T-1", 15.0),
    ("Gift wrap", "", 2.0),
]


class Line(NamedTuple):
    name: str
    sku: str
    price: float
    units: int

    @property
    def total(self):
        return self.price * self.units


class Order(NamedTuple):
    number: int
    time: datetime
    # 0 for a guest.
    customer: int
    lines: list[Line]
    is_cancelled: bool

    @property
    def total(self):
        return sum(each.total for each in self.lines)

    @property
    def email(self):
        return f"buyer{self.customer}@example.com" if self.customer else ""


def orders(count=150, seed=0):
    chance, made = random.Random(seed), []
    for at in range(count):
        lines = [Line(*each, chance.choice([1, 1, 1, 2, 3])) for each in chance.sample(PRODUCTS, chance.randint(1, 3))]
        time = datetime(2024, 3, 1, 9) + timedelta(days=at // 2, minutes=chance.randrange(300))
        made.append(Order(1001 + at, time, max(0, chance.randrange(-15, 40)), lines, at % 25 == 7))
    return made


def write(path, rows, delimiter=","):
    with open(path, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    return path


def square(orders):
    """The item details of a sales report. A cancelled order is paid, and then refunded."""
    rows = []
    for order in orders:
        for sign in (1, -1) if order.is_cancelled else (1,):
            for line in order.lines:
                money = f"{'-' * (sign < 0)}${line.total:,.2f}"
                rows.append(
                    {"Date": f"{order.time:%Y-%m-%d}", "Time": f"{order.time:%H:%M:%S}", "Time Zone": "London"}
                    | {"Category": "Wear" if line.price > 10 else "Gifts", "Item": line.name}
                    | {"Qty": f"{sign * line.units:.1f}", "Price Point Name": "Regular", "SKU": line.sku}
                    | {"Modifiers Applied": "", "Gross Sales": f"${sign * (line.total + 1):.2f}", "Discounts": "-$1.00"}
                    | {"Net Sales": money, "Tax": "$0.00", "Transaction ID": f"Tx{order.number}Q"}
                    | {"Payment ID": f"Pay{order.number}{sign}", "Device Name": "Till", "Notes": "", "Details": ""}
                    | {"Event Type": "Payment" if sign > 0 else "Refund", "Location": f"Stall {order.number % 2}"}
                    | {"Dining Option": "", "Customer ID": f"CU{order.customer}" if order.customer else ""}
                    | {"Customer Name": f"Buyer {order.customer % 30}" if order.customer else ", "}
                    | {"Customer Reference ID": "", "Unit": "ea", "Count": sign * line.units}
                )
    return write("square.csv", rows)


def shopify(orders):
    """The export of orders, where most of an order's columns are on its first line alone."""
    rows = []
    for order in orders:
        time = f"{order.time:%Y-%m-%d %H:%M:%S} +0000"
        is_voided = order.is_cancelled and order.number % 2
        first = {"Financial Status": "voided" if is_voided else "paid", "Paid at": time, "Currency": "GBP"}
        first |= {"Fulfillment Status": "fulfilled", "Subtotal": order.total, "Shipping": 3, "Taxes": 0}
        first |= {"Total": order.total + 3, "Discount Amount": 0, "Billing Name": f"Buyer {order.customer % 30}"}
        first |= {"Shipping Country": ["GB", "FR"][order.number % 2], "Cancelled at": time * order.is_cancelled}
        first |= {"Refunded Amount": 0, "Location": "", "Id": 5_000_000 + order.number, "Receipt Number": ""}
        for at, line in enumerate(order.lines):
            rows.append(
                {"Name": f"#{order.number}", "Email": order.email, **({} if at else first), "Created at": time}
                | {"Lineitem quantity": line.units, "Lineitem name": line.name, "Lineitem price": line.price + 1}
                | {"Lineitem compare at price": "", "Lineitem sku": line.sku, "Vendor": "Shop"}
                | {"Lineitem fulfillment status": "fulfilled", "Lineitem discount": line.units}
            )
    return write("shopify.csv", rows)


def woocommerce(orders):
    """The orders report, with a row for each order."""
    rows = [
        {"Date": f"{order.time:%Y-%m-%d %H:%M:%S}", "Order #": order.number, "N. Revenue (formatted)": order.total}
        | {"Status": "cancelled" if order.is_cancelled else "completed"}
        | {"Customer": f"Buyer {order.customer}" if order.customer else " ", "Customer type": "returning"}
        | {"Product(s)": ", ".join(f"{line.units}\u00d7 {line.name}" for line in order.lines)}
        | {"Items sold": sum(line.units for line in order.lines), "Coupon(s)": "", "N. Revenue": order.total}
        for order in orders
    ]
    return write("woocommerce.csv", rows)


def woocommerce_extension(orders):
    """The export extension's default format, where a guest is customer 0 and each item has its own total."""
    entry = "id:{at}|name:{0.name}|product_id:9|sku:{0.sku}|quantity:{0.units}|subtotal:1.00|total:{0.total:.2f}|meta:"
    rows = [
        {"order_id": order.number, "order_number": f"W{order.number}", "date": f"{order.time:%Y-%m-%d %H:%M:%S}"}
        | {"status": "cancelled" if order.is_cancelled else "completed", "shipping_total": 3}
        | {"order_total": order.total + 3, "order_currency": "GBP", "customer_id": order.customer}
        | {"billing_email": order.email, "billing_country": "GB"}
        | {"line_items": ";".join(entry.format(line, at=at) for at, line in enumerate(order.lines))}
        for order in orders
    ]
    return write("extension.csv", rows)


def amazon(orders, currencies=("GBP",)):
    """The report of all orders, whose item-price is a line's total."""
    rows = [
        {"amazon-order-id": f"202-{order.number}-77", "merchant-order-id": ""}
        | {"purchase-date": f"{order.time:%Y-%m-%dT%H:%M:%S}+00:00", "last-updated-date": "2024-09-01T00:00:00+00:00"}
        | {"order-status": "Cancelled" if order.is_cancelled else "Shipped", "fulfillment-channel": "Amazon"}
        | {"sales-channel": "Amazon.co.uk", "product-name": line.name, "sku": line.sku or "G-1"}
        | {"asin": f"B0{line.price}", "item-status": "Shipped", "quantity": 0 if order.is_cancelled else line.units}
        | {"currency": currencies[order.number % len(currencies)], "item-price": line.total + 1, "item-tax": 0}
        | {"shipping-price": 3, "item-promotion-discount": 1, "ship-country": ["GB", "IE"][order.number % 2]}
        | {"order-item-id": f"{order.number}{at}"}
        for order in orders
        for at, line in enumerate(order.lines)
    ]
    return write("amazon.txt", rows, "\t")
