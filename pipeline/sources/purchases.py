"""Sales lines as the view `purchases(customer, basket_key, moment, amount)`."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.options.clustering import CustomersOptions
from pipeline.options.fields import names
from pipeline.results.workspace import Workspace
from pipeline.sources import dates, values
from pipeline.sources.baskets import AMOUNT, basket_key
from pipeline.sources.columns import Needs
from pipeline.sources.reader import read
from pipeline.statements import Sql, name


@contextmanager
def purchases(workspace: Workspace, options: CustomersOptions) -> Iterator[Sql]:
    """Gives an expression for the day of a `moment`."""
    assert options.customer and options.date and options.amount
    engine, keys = workspace.engine, names(options.basket)
    named = [("--customer", options.customer), ("--date", options.date), *(("--basket", each) for each in keys)]
    needs = Needs(named, identifiers=[options.customer, *keys], derived={AMOUNT: ("--amount", options.amount)})
    with read(workspace, options, needs) as table:
        for option, each in named:
            values.check_plain(option, each, table.type_of(each))
        customer, date = table.find(options.customer), table.find(options.date)
        picks = {
            "customer": values.as_key(name(customer), table.types[customer]),
            "basket_key": basket_key(table, [table.find(each) for each in keys]),
            "moment": name(date),
            "amount": values.as_amount(engine, table, AMOUNT),
        }
        engine.view("purchases", table.select(picks))
        yield dates.as_day(engine, table, date, options.date_format, name("moment"))
