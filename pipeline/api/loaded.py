"""The result of `load` in Python, whose methods run the other commands on the loaded sales."""

from __future__ import annotations

from collections.abc import Callable
from typing import Concatenate, ParamSpec

from pipeline.api.result import Result
from pipeline.commands.affinities import AffinitiesOptions
from pipeline.commands.compare import CompareOptions
from pipeline.commands.customers import CustomersOptions
from pipeline.commands.evaluate import EvaluateOptions
from pipeline.commands.forecast import ForecastOptions
from pipeline.commands.offers import OffersOptions
from pipeline.commands.rules import RulesOptions
from pipeline.commands.segment import SegmentOptions
from pipeline.commands.sequences import SequencesOptions
from pipeline.commands.substitutes import SubstitutesOptions
from pipeline.errors import InputError
from pipeline.options.sales import SalesOptions

P = ParamSpec("P")


def _method(kind: Callable[P, SalesOptions]) -> Callable[Concatenate[LoadedSales, P], Result]:
    """Make a method that takes the options of this kind, and runs their command on the loaded sales."""

    def method(self: LoadedSales, /, *args: P.args, **kwargs: P.kwargs) -> Result:
        options = kind(*args, **kwargs)
        if options.db or options.has_source:
            raise InputError("These methods work on the loaded sales. For others, call the function in `pipeline`.")
        return Result.of(self._own(options), self)

    method.__doc__ = kind.__doc__
    return method


class LoadedSales(Result):
    """The sales, with `sales_lines` and `sales_items` as Polars frames. Each command that reads sales is a method."""

    rules = _method(RulesOptions)
    affinities = _method(AffinitiesOptions)
    substitutes = _method(SubstitutesOptions)
    sequences = _method(SequencesOptions)
    compare = _method(CompareOptions)
    offers = _method(OffersOptions)
    evaluate = _method(EvaluateOptions)
    customers = _method(CustomersOptions)
    segment = _method(SegmentOptions)
    forecast = _method(ForecastOptions)
