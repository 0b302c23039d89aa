-- One row per sample and value, such as a day. `part` numbers its stratum, which small neighbours share.
WITH counted AS (
    SELECT
        sample_id, $value AS value, count(*) AS baskets, sum(size) AS lines,
        sum(CAST(size AS BIGINT) * size) AS squares, max(size) AS largest
    FROM $baskets
    GROUP BY ALL
),
placed AS (
    SELECT
        *,
        greatest($least_baskets, sum(baskets) OVER (PARTITION BY sample_id) // $most_strata) AS least_size,
        (sum(baskets) OVER (PARTITION BY sample_id ORDER BY $order ROWS UNBOUNDED PRECEDING) - baskets) // least_size AS place
    FROM counted
)
SELECT * EXCLUDE (least_size, place), CAST(dense_rank() OVER (ORDER BY sample_id, place) AS INTEGER) AS part
FROM placed
