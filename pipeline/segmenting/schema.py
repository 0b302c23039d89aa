"""The tables of `segment`."""

from pipeline.results.schema import Column, Table

_CLUSTER = Column("INTEGER", "The segment's number, from 1.")

SEGMENTS = Table(
    "segments",
    "One row per segment of customers.",
    ("cluster",),
    {
        "cluster": _CLUSTER,
        "name": Column("VARCHAR", "Its name: yours, or one that basketry chose."),
        "description": Column("VARCHAR", "What its customers are like, in a sentence."),
        "customers": Column(
            "BIGINT", "How many customers it has. One that has carried over may have none, and then no medians."
        ),
        "share": Column("DOUBLE", "Their share of all customers."),
        "revenue": Column("DOUBLE", "What they have spent, less refunds."),
        "revenue_share": Column("DOUBLE", "Their share of all the money."),
        "stability": Column(
            "DOUBLE", "From 0 to 1: how far resampling finds the same segment. From 0.75, it is stable."
        ),
        "recency": Column("BIGINT", "The median of their days since a purchase."),
        "frequency": Column("BIGINT", "The median of their baskets."),
        "monetary": Column("DOUBLE", "The median of their spending."),
    },
)
MEMBERS = Table(
    "members",
    "One row per customer, with their segment. Give it to --lookup.",
    ("customer",),
    {
        "customer": Column("VARCHAR", "The customer, as text."),
        "cluster": _CLUSTER,
        "segment": Column("VARCHAR", "The segment's name."),
    },
)
PROFILES = Table(
    "profiles",
    "One row per segment and trait: a value of --mix, or of a column of --profile.",
    ("cluster", "attribute", "value"),
    {
        "cluster": _CLUSTER,
        "attribute": Column("VARCHAR", "The column."),
        "value": Column("VARCHAR", "One of its values."),
        "share": Column("DOUBLE", "Of the segment's spending or, for --profile, of its customers who have any value."),
        "overall_share": Column("DOUBLE", "The same, over all segments."),
        "index": Column("DOUBLE", "share over overall_share, where 100 is average."),
        "customers": Column("BIGINT", "The segment's customers who have it."),
    },
)
SETTINGS = Table("_segmenting", "What assign and the next run of segment need. Its columns may change.", ())
SEGMENT_TABLES = (SEGMENTS, MEMBERS, PROFILES, SETTINGS)
