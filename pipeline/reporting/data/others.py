"""Reads a few rows on the results of `customers`, `assign` and `distances`, for the terminal and the report alike."""

from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.wording import format_number
from pipeline.statements import sql


def customer_spread(analysis: StoredAnalysis) -> list[tuple[str, ...]]:
    """Give the name, lowest value, median, mean and highest value of recency, frequency and monetary."""
    query = """SELECT feature, min(value), median(value), avg(value), max(value)
        FROM $customers UNPIVOT (value FOR feature IN (recency, frequency, monetary))
        GROUP BY feature ORDER BY list_position(['recency', 'frequency', 'monetary'], feature)"""
    rows = analysis.rows(sql(query, customers=analysis.stored["customers"]))
    return [(feature, *map(format_number, figures)) for feature, *figures in rows]


def assigned_clusters(analysis: StoredAnalysis) -> list[tuple[int, int, float]]:
    """Give each cluster's number, its count of assigned rows and their mean distance, from the largest."""
    query = "SELECT cluster, count(*) AS size, avg(distance) FROM $table GROUP BY cluster ORDER BY size DESC, cluster"
    return analysis.rows(sql(query, table=analysis.stored["assignments"]))


def closest_pairs(analysis: StoredAnalysis, most: int) -> list[tuple[str, ...]]:
    """Give the two ids and the distance of each of the closest pairs of rows."""
    query = "SELECT id_a, id_b, distance FROM $distances ORDER BY distance, id_a, id_b LIMIT $most"
    rows = analysis.rows(sql(query, distances=analysis.stored["distances"], most=most))
    return [(id_a, id_b, format_number(distance)) for id_a, id_b, distance in rows]
