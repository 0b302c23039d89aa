-- One row per item and 64 baskets of a sample that hold it. It lists that item, and the commoner ones that share a rule
-- with it as its rarest. For each, `bits` says which of those baskets hold it.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH members AS (
    SELECT side, sample_id, basket, unnest(item_ids) AS item_id
    FROM (SELECT *, row_number() OVER () AS basket FROM ($baskets) JOIN $samples USING (side, group_text))
),
lines AS MATERIALIZED (
    SELECT sample_id, basket, id
    FROM members JOIN (SELECT side, item_id, id FROM ($items) JOIN $shared_ids USING (item)) USING (side, item_id)
),
needed AS MATERIALIZED (
    SELECT DISTINCT item_ids[-1] AS first_item, unnest(item_ids) AS id FROM ($itemsets)
),
numbered AS (
    SELECT sample_id, basket, id AS first_item, row_number() OVER (PARTITION BY sample_id, id) AS position
    FROM lines
    WHERE id IN (SELECT first_item FROM needed)
),
words AS (
    SELECT
        numbered.sample_id, numbered.first_item, position >> 6 AS word, lines.id,
        bit_or(CAST(1 AS UBIGINT) << CAST(position & 63 AS UBIGINT)) AS bits
    FROM numbered
    JOIN lines ON lines.basket = numbered.basket AND lines.id <= numbered.first_item
    JOIN needed ON needed.first_item = numbered.first_item AND needed.id = lines.id
    GROUP BY ALL
)
SELECT sample_id, list(id) AS item_ids, list(bits) AS bits
FROM words
GROUP BY sample_id, first_item, word
