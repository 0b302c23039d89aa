"""What a step reads and writes, as its options declare: by each one's `Kind.refers_to`, and by `named_tables`."""

from collections.abc import Iterator

from pipeline.options.common import Options, SourceOptions, split_table_name
from pipeline.options.fields import Resource, references
from pipeline.options.sales import EngineOptions
from pipeline.sources.conditions.references import named_in
from pipeline.sources.source import Source, lookups_of, parse_source


def source(step: Options) -> Source:
    """Return where the step's rows come from, which is an empty `Source` if it takes none."""
    if not isinstance(step, SourceOptions):
        return Source()
    return parse_source(step.source).for_spark() if is_on_spark(step) else parse_source(step.source)


def is_on_spark(step: Options) -> bool:
    return isinstance(step, EngineOptions) and step.is_on_spark


def sql_texts(step: Options) -> dict[str, str]:
    """Return the SQL in the step's options, by the option's name."""
    return {option: text for option, text in references(step, Resource.SQL).items() if text}


def input_paths(step: Options) -> list[str]:
    """List the files, folders and globs that the step's options name, apart from those in SQL."""
    sources = {option: parse_source(value) for option, value in references(step, Resource.INPUT).items()}
    if isinstance(step, SourceOptions):
        sources["source"] = source(step)
    return [path for each in (*sources.values(), *_lookup_sources(step)) for path in each.paths]


def input_tables(step: Options) -> Iterator[tuple[str, str]]:
    """Yield the schema and name of each stored table that the step names. A bare name's schema is empty."""
    lookups = [split_table_name(each.table) for each in _lookup_sources(step) if each.table]
    for schema, table in (*step.named_tables, *lookups):
        yield schema.lower(), table.lower()
    for text in sql_texts(step).values():
        for table_name in named_in(text).tables:
            if not (table_name == ("", "source") and source(step).paths):  # SQL sees the step's files as `source`.
                yield table_name


def output_paths(step: Options) -> list[str]:
    """List the files that the step writes. One typical file stands for all those of an export."""
    places = references(step, Resource.DESTINATION).values()
    exported = [f"{folder}/latest/rules.csv" for place in places for folder in parse_source(place).paths]
    return [*references(step, Resource.OUTPUT).values(), *exported]


def _lookup_sources(step: Options) -> list[Source]:
    if isinstance(step, SourceOptions) and references(step, Resource.LOOKUP):
        return [lookup.source for lookup in lookups_of(step)]
    return []
