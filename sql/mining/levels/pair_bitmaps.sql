-- One row per frequent pair and block of baskets, with a bit set for each that holds it: 8 words of 64 bits.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH siblings AS (
    $siblings
),
first_items AS (
    SELECT prefix_id, max(item_id) AS rarest_partner FROM siblings GROUP BY prefix_id
),
-- A basket with fewer than two partners of an item holds none of its larger itemsets, and needs no bit.
numbered AS (
    SELECT first_item, partners, $position AS position
    FROM $tails
    JOIN first_items ON prefix_id = first_item
    WHERE partners[2] <= rarest_partner
),
pairs AS (
    SELECT
        -- As one number, a pair can be looked up in an array.
        CAST(first_item AS BIGINT) * $max_item_id AS first_part,
        unnest(partners) AS partner,
        CAST(position >> 6 AS INTEGER) AS word,
        CAST(1 AS UBIGINT) << CAST(position & 63 AS UBIGINT) AS bit
    FROM numbered
    WHERE $is_covered
),
words AS (
    SELECT itemset_id, word >> 3 AS block, word & 7 AS slot, bit_or(bit) AS bits
    FROM pairs
    JOIN siblings ON first_part + partner = CAST(prefix_id AS BIGINT) * $max_item_id + item_id
    GROUP BY itemset_id, word
)
SELECT
    prefix_id, words.itemset_id, item_id, block,
    $words
FROM words
JOIN siblings ON siblings.itemset_id = words.itemset_id
GROUP BY prefix_id, words.itemset_id, item_id, block
