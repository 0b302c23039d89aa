-- One row per itemset, subset and sample, with two sums over the units of the product of their counts of the two.
-- `within` takes both counts from this sample. `across` takes one from here and one from any sample, both ways round.
-- Joins as written: each unit's itemsets are few beside all that it could have.
WITH multiplied AS MATERIALIZED (
    SELECT
        whole_id, part_id, whole.sample_id AS whole_sample, part.sample_id AS part_sample,
        -- Below 0, each basket is a unit, and one that holds the itemset holds the subset too.
        sum(CASE WHEN whole.unit < 0 THEN whole.count ELSE whole.count * part.count END) AS product
    FROM $counts AS whole
    JOIN $needed ON whole_id = whole.itemset_id
    JOIN $counts AS part ON part.itemset_id = part_id AND part.unit = whole.unit
    GROUP BY ALL
)
SELECT whole_id, part_id, sample_id, sum(within) AS within, sum(product) AS across
FROM (
    SELECT whole_id, part_id, whole_sample AS sample_id, product, if(whole_sample = part_sample, product, 0) AS within
    FROM multiplied
    UNION ALL
    SELECT whole_id, part_id, part_sample, product, 0 FROM multiplied
)
GROUP BY ALL
