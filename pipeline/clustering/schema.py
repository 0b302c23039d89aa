"""The tables of `cluster`, `cut`, `assign` and `distances`."""

from pipeline.results.schema import Column, Table

LABELS = Table(
    "labels",
    "One row per row that was clustered.",
    ("id",),
    {
        "id": Column("VARCHAR", "The row's id, as text."),
        "cluster": Column("INTEGER", "The cluster's number, from 1."),
        "distance": Column("DOUBLE", "Its Euclidean distance to the centroid, in the scaled space."),
    },
)
ASSIGNMENTS = Table("assignments", "One row per row given to assign.", ("id",), LABELS.columns)
CLUSTERS = Table(
    "clusters",
    "One row per cluster.",
    ("cluster",),
    {
        "cluster": Column("INTEGER", "The cluster's number, from 1."),
        "size": Column("BIGINT", "How many rows it has."),
        "wss": Column("DOUBLE", "The sum of its rows' squared distances to its centroid, in the scaled space."),
        "bss": Column(
            "DOUBLE", "Its size times its centroid's squared distance to the overall mean, in the scaled space."
        ),
        "medoid": Column("VARCHAR", "After kmedoids, the id of the row at its centre."),
    },
)
CENTROIDS = Table(
    "centroids",
    "One row per cluster and feature.",
    ("cluster", "feature"),
    {
        "cluster": Column("INTEGER", "The cluster's number, from 1."),
        "feature": Column("VARCHAR", "The feature."),
        "value": Column(
            "DOUBLE", "The members' mean, in original units. For a category's value, the share that has it."
        ),
        "scaled_value": Column("DOUBLE", "The members' mean, in the scaled space."),
        "contrast": Column(
            "DOUBLE", "How far scaled_value is from the overall mean, in standard deviations of the scaled feature."
        ),
    },
)
SCALING = Table(
    "scaling",
    "One row per feature, in the order of points.features. A scaled value is (x - center) / scale.",
    ("feature",),
    {
        "feature": Column("VARCHAR", "The feature."),
        "method": Column(
            "VARCHAR",
            "zscore, minmax, none, log or root. The last two first replace x by sign(x) ln(1 + |x|), or its root.",
        ),
        "center": Column("DOUBLE", "What is subtracted."),
        "scale": Column("DOUBLE", "What it is then divided by. It is 0 for a constant feature, which scales to 0."),
        "lowest": Column("DOUBLE", "After segment, a lower value counts as this one."),
        "highest": Column("DOUBLE", "And a higher value as this one."),
    },
)
POINTS = Table(
    "points",
    "One row per leaf of the tree; without a tree, per row of a seeded sample of at most 100,000. After segment, "
    "it has at most 2,000,000 values.",
    ("position",),
    {
        "id": Column("VARCHAR", "The row's id, as text."),
        "position": Column(
            "BIGINT", "The row's place among those clustered, from 0, which is its leaf number in merges."
        ),
        "features": Column(
            "DOUBLE[]", "Its features in original units, in the order of scaling. With --precomputed, its distances."
        ),
    },
)
SCORES = Table(
    "scores",
    "One row per number of clusters that was tried.",
    ("k",),
    {
        "k": Column("INTEGER", "The number of clusters."),
        "wss": Column("DOUBLE", "The sum of squares within clusters, in the scaled space."),
        "bss": Column("DOUBLE", "The sum of squares between clusters."),
        "tss": Column("DOUBLE", "The total sum of squares: wss + bss."),
        "within_variation": Column(
            "DOUBLE", "Each cluster's squared distances over all ordered pairs, over its size, summed: 2 x wss."
        ),
        "silhouette": Column(
            "DOUBLE", "From -1 to 1: how much nearer rows are to their own cluster than to the next. Null for k = 1."
        ),
        "is_chosen": Column("BOOLEAN", "Whether labels, clusters and centroids are for this k."),
        "loss": Column("DOUBLE", "After kmedoids, the sum of the rows' distances to their medoids."),
        "stability": Column("DOUBLE", "After segment, the mean stability of the segments."),
    },
)
MERGES = Table(
    "merges",
    "One row per merge of the tree, as in SciPy's linkage matrix. With n rows, step s makes node n + s - 1.",
    ("step",),
    {
        "step": Column("BIGINT", "The merge's place, from 1."),
        "left_node": Column("BIGINT", "The lower-numbered side: a points.position, or an earlier merge's node."),
        "right_node": Column("BIGINT", "The other side."),
        "height": Column("DOUBLE", "The linkage distance between the sides."),
        "size": Column("BIGINT", "How many rows the merged cluster has."),
    },
)
SETTINGS = Table("_clustering", "The settings that cut and assign need. Its columns may change.", ())
DISTANCES = Table(
    "distances",
    "One row per pair of rows, once.",
    ("id_a", "id_b"),
    {
        "id_a": Column("VARCHAR", "The earlier row's id."),
        "id_b": Column("VARCHAR", "The later row's id."),
        "distance": Column("DOUBLE", "Their distance, after scaling."),
    },
)
