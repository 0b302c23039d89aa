-- One row per $width baskets of a sample, with those of their items that some rule has. For each item, `bits` says which
-- of the baskets hold it.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH numbered AS (
    SELECT side, sample_id, item_ids, CAST(row_number() OVER (PARTITION BY sample_id) AS INTEGER) AS basket
    FROM ($baskets) JOIN $samples USING (side, group_text)
),
members AS (
    SELECT side, sample_id, basket, unnest(item_ids) AS item_id FROM numbered
),
words AS (
    SELECT sample_id, basket // $width AS word, id, bit_or(CAST(1 AS UBIGINT) << CAST(basket % $width AS UBIGINT)) AS bits
    FROM members
    JOIN (SELECT side, item_id, id FROM ($items) JOIN $shared_ids USING (item)) USING (side, item_id)
    GROUP BY sample_id, word, id
)
SELECT sample_id, list(id) AS item_ids, list(bits) AS bits
FROM words
GROUP BY sample_id, word
