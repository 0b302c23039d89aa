"""Each command's options, declared and validated once."""

from pipeline.options.common import DEFAULT_DB, Options, SourceOptions
from pipeline.options.mining import BasketOptions, RulesOptions
from pipeline.options.results import SqlOptions

COMMANDS: dict[str, type[Options]] = {options.command: options for options in (RulesOptions, SqlOptions)}

__all__ = ["COMMANDS", "DEFAULT_DB", "BasketOptions", "Options", "RulesOptions", "SourceOptions", "SqlOptions"]
