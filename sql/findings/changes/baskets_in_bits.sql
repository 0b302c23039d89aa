-- One row per item and 64 baskets of a part that hold it. It lists that item, and the commoner ones that share an itemset
-- with it as its rarest. For each, `bits` says which of those baskets hold it.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH lines AS MATERIALIZED (
    SELECT part, basket, unnest(item_ids) AS id FROM (SELECT *, row_number() OVER () AS basket FROM ($baskets))
),
needed AS MATERIALIZED (
    SELECT DISTINCT item_ids[-1] AS first_item, unnest(item_ids) AS id FROM ($itemsets)
),
numbered AS (
    SELECT part, basket, id AS first_item, row_number() OVER (PARTITION BY part, id) AS position
    FROM lines
    WHERE id IN (SELECT first_item FROM needed)
),
words AS (
    SELECT
        numbered.part, numbered.first_item, position >> 6 AS word, lines.id,
        bit_or(CAST(1 AS UBIGINT) << CAST(position & 63 AS UBIGINT)) AS bits
    FROM numbered
    JOIN lines ON lines.basket = numbered.basket AND lines.id <= numbered.first_item
    JOIN needed ON needed.first_item = numbered.first_item AND needed.id = lines.id
    GROUP BY ALL
)
SELECT part, list(id) AS item_ids, list(bits) AS bits
FROM words
GROUP BY part, first_item, word
