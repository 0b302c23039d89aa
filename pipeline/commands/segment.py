"""The command `segment`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from pipeline.clustering import schema
from pipeline.commands import cut, engines
from pipeline.commands.customers import CustomersOptions, request_of_customers
from pipeline.commands.record import Command
from pipeline.options.fields import COLUMN, SWITCH, TABLE, option, whole
from pipeline.options.rows import K_RANGE, SIZE, K, ks
from pipeline.reporting.terminal import segments
from pipeline.results.runs import Outcome
from pipeline.sales.schema import CUSTOMERS
from pipeline.segmenting.schema import SEGMENT_TABLES
from pipeline.sources.source import Dialect, parse_source

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace
    from pipeline.sales.model import Request


@dataclass(frozen=True)
class SegmentOptions(CustomersOptions):
    """Divide customers into named segments, by their value or by what they buy."""

    command: ClassVar[str] = "segment"
    topic: ClassVar[str] = "Customers"
    example: ClassVar[str] = 'sales.csv --basket basket --customer customer --date date --amount "quantity * price"'

    mix: str | None = option(None, COLUMN, "Segment by shares of spending over this column, such as a department.")
    k: K = option(None, K_RANGE, "The number of segments, or a range to choose from. [default: as stored, or 3..8]")
    min_size: int | str = option("2%", SIZE, "The fewest customers that a segment may have.")
    profile: Any = option(None, TABLE, "A table of customers, such as their ages, to set the segments against.")
    names: Any = option(None, TABLE, "Your own names: a table with the columns cluster and name. Later runs keep them.")
    afresh: bool = option(False, SWITCH, "Find and name new segments, in place of carrying the stored ones over.")
    seed: int = option(0, whole(0), "The seed of the starts and samples.")


def work(workspace: Workspace, options: SegmentOptions) -> Outcome:
    from pipeline.sales import customer_tables
    from pipeline.segmenting.run import SegmentCriteria, segment

    profile, names = (
        None if each is None else parse_source(each, dialect=Dialect(options.encoding))
        for each in (options.profile, options.names)
    )
    with engines.open_engine(workspace, options) as engine:
        request = request_of_customers(workspace, engine, options, options.mix)
        criteria = SegmentCriteria(
            ks=ks(options.k) or None,
            min_size=options.min_size,
            seed=options.seed,
            names=customer_tables.read_names(workspace, names) if names else None,
            traits=customer_tables.read_traits(workspace, profile, request.roles) if profile else None,
            is_afresh=options.afresh,
            lookups=_lookups(request, options),
        )
        return segment(request, criteria)


def _lookups(request: Request, options: SegmentOptions) -> list[str]:
    """Lists the lookup tables that `assign` will need for other lines like these. Frames cannot be stored."""
    from pipeline.sales.loaded import description

    lookups = [each.text for each in request.source.lookups if each.source.frame is None]
    if not options.uses_loaded_sales:
        return lookups
    with request.workspace.reading(options.name) as catalog:
        return [*description.find_sales(request.engine.local, catalog).description.options.get("lookup", ()), *lookups]


COMMAND = Command(
    SegmentOptions,
    work,
    segments.summary,
    writes=(*SEGMENT_TABLES, CUSTOMERS, *cut.COMMAND.writes, schema.POINTS),
    outdates=(schema.MERGES, schema.ASSIGNMENTS),
)
