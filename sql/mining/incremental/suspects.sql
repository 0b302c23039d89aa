-- One row per itemset that is not stored, and per prefix on the way to one, with a count of 0 so far.
WITH suspects AS (
    SELECT item_ids FROM $risen ANTI JOIN $stored USING (item_ids)
)
SELECT DISTINCT item_ids[start:] AS item_ids, CAST(0 AS BIGINT) AS count, CAST(0 AS DECIMAL(38, 8)) AS revenue
FROM (SELECT item_ids, unnest(range(1, len(item_ids))) AS start FROM suspects)
