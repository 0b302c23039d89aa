-- One row per frequent item, with three columns for each stratum: its count, its share of the baskets, and its size correction.
WITH item_strata AS (
    SELECT item_id, items.count AS total, strata.*, counts.count
    FROM $stratum_counts AS counts
    JOIN $items AS items USING (item_id)
    JOIN $strata AS strata ON strata.group_key = items.group_key AND strata.stratum = counts.stratum
),
-- The variance of basket size as observed, and as unrelated items would give it. Both are times the baskets squared.
variances AS (
    SELECT
        group_key,
        stratum,
        CAST(any_value(size_square_sum * baskets - size_sum * size_sum) AS DOUBLE) AS observed,
        CAST(sum(CAST(count AS HUGEINT) * (baskets - count)) AS DOUBLE) AS unrelated
    FROM item_strata
    GROUP BY group_key, stratum
),
shares AS (
    SELECT
        item_id,
        total,
        stratum,
        count,
        count / baskets AS share,
        CASE
            WHEN unrelated = 0 OR stratum = $any_size THEN 0
            ELSE (observed - unrelated) / unrelated * baskets / unrelated * (baskets - count)
        END AS size_correction
    FROM item_strata
    JOIN variances USING (group_key, stratum)
    WHERE item_id IN (SELECT item_id FROM $level)
),
-- Picking from lists is quicker than an aggregate for each column.
listed AS (
    SELECT
        item_id,
        total,
        list(stratum) AS strata,
        list(CAST(count AS DOUBLE)) AS counts,
        list(share) AS shares,
        list(size_correction) AS size_corrections
    FROM shares
    GROUP BY item_id, total
)
SELECT
    item_id AS itemset_id,
    0 AS prefix_id,
    item_id,
    $columns
    total AS count
FROM listed
