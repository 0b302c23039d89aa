"""Each command's options, declared and validated once."""

from pipeline.options.clustering import AssignOptions, ClusterOptions, CustomersOptions, CutOptions, DistancesOptions
from pipeline.options.common import DEFAULT_DB, Options, SourceOptions
from pipeline.options.mining import BasketOptions, RecommendOptions, RulesOptions
from pipeline.options.results import ReportOptions, RunOptions, SqlOptions

__all__ = [
    "COMMANDS",
    "DEFAULT_DB",
    "AssignOptions",
    "BasketOptions",
    "ClusterOptions",
    "CustomersOptions",
    "CutOptions",
    "DistancesOptions",
    "Options",
    "RecommendOptions",
    "ReportOptions",
    "RulesOptions",
    "RunOptions",
    "SourceOptions",
    "SqlOptions",
]

_MINING = (RulesOptions, RecommendOptions)
_CLUSTERING = (CustomersOptions, ClusterOptions, CutOptions, AssignOptions, DistancesOptions)
COMMANDS: dict[str, type[Options]] = {
    options.command: options for options in (*_MINING, *_CLUSTERING, SqlOptions, ReportOptions, RunOptions)
}
