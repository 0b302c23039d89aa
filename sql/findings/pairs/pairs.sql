-- One row per pair, with its measures. This is a stored view, so it keeps to SQL that DuckDB 1.0 knows.
WITH counted AS (
    SELECT
        $stored_groups
        least(a.item, b.item) AS item_a,
        greatest(a.item, b.item) AS item_b,
        CASE WHEN a.item < b.item THEN a.label ELSE b.label END AS label_a,
        CASE WHEN a.item < b.item THEN b.label ELSE a.label END AS label_b,
        CAST(_pairs.count AS BIGINT) AS count,
        expected,
        CAST(_pairs.count AS DOUBLE) * a.baskets / (CAST(a.count AS DOUBLE) * b.count) AS lift,
        direction,
        revenue,
        CAST(customers AS BIGINT) AS customers,
        round(CAST(_pairs.dispersion AS DOUBLE), 2) AS rounded,
        -- The count and its mean in independent baskets. A count below the mean is rounded up, so that its tail is finite.
        CASE WHEN _pairs.count < expected THEN ceil(_pairs.count / rounded) ELSE _pairs.count / rounded END AS x,
        expected / rounded AS mean,
        exp(x * ln(mean) - mean - lgamma(x + 1)) AS first_term
    FROM $pairs AS _pairs
    JOIN $items AS a ON a.item_id = _pairs.prefix_id
    JOIN $items AS b ON b.item_id = _pairs.item_id
),
-- The Poisson tail beyond the count, by Horner's rule, with enough terms that the rest is below double precision.
tails AS (
    SELECT
        *,
        CASE WHEN first_term = 0 THEN 0 WHEN count < expected THEN least(x, 25 + 9 * sqrt(x)) ELSE 25 + 9 * sqrt(x) END
            AS terms,
        first_term * list_reduce(
            list_prepend(CAST(1 AS DOUBLE), CAST(range(CAST(terms AS BIGINT) - 1, -1, -1) AS DOUBLE[])),
            lambda total, j: 1 + total * CASE WHEN count < expected THEN (x - j) / mean ELSE mean / (x + 1 + j) END
        ) AS tail
    FROM counted
)
SELECT
    $groups
    item_a,
    item_b,
    label_a,
    label_b,
    count,
    expected,
    lift,
    count / expected AS adjusted_lift,
    least(2 * tail, 1) AS p_value,
    CASE direction WHEN 1 THEN 'together' WHEN -1 THEN 'apart' END AS relation,
    revenue,
    customers,
    CASE WHEN count > expected THEN revenue * (1 - expected / count) ELSE revenue * 0 END AS excess_revenue,
    rounded AS dispersion
FROM tails
