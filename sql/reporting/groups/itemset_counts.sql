-- One row per itemset asked for and group in which a basket holds it: the number of those baskets.
-- An item's baskets are bits, 63 to a word, so an itemset's are the bits that all its items share.
WITH items (group_key, item_id, item) AS (
    SELECT $group, item_id, item FROM $table
),
members AS (
    SELECT itemset, item, count(*) OVER (PARTITION BY itemset) AS length FROM ($members)
),
wanted AS (
    FROM items WHERE item IN (SELECT item FROM members)
),
-- A group's baskets lie side by side, so that they fill few words.
lines AS (
    SELECT position, unnest(item_ids) AS item_id
    FROM (SELECT row_number() OVER (ORDER BY $group) AS position, item_ids FROM $baskets)
),
bitmaps AS (
    SELECT item_id, position // 63 AS word, bit_or(1::BIGINT << (position % 63)) AS bits
    FROM lines
    WHERE item_id IN (SELECT item_id FROM wanted)
    GROUP BY item_id, word
),
shared AS (
    SELECT itemset, group_key, bit_count(bit_and(bits)) AS baskets
    FROM members JOIN wanted USING (item) JOIN bitmaps USING (item_id)
    GROUP BY itemset, group_key, word, length
    HAVING count(*) = length
)
SELECT itemset, group_key, CAST(sum(baskets) AS BIGINT) FROM shared GROUP BY itemset, group_key
