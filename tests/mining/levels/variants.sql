-- Level 1: the items that enough baskets hold. An item's id is also that of its itemset.
SELECT item_id AS itemset_id, 0 AS prefix_id, item_id, count, target_count
FROM searched_items
WHERE target_count >= min_count;

-- Level 2, among the 1021 commonest items: join each basket to itself, and count the pairs.
-- The remainders change no id. They show how few ids there are, so that the counters can be an array.
WITH common AS (
    SELECT list_filter(item_ids, lambda id: id <= 1021) AS item_ids, is_target FROM marked_baskets
),
-- UNNEST is ten times as slow in FROM as in SELECT.
basket_items AS (
    SELECT item_ids, unnest(item_ids) AS first_item, is_target FROM common
),
pairs AS (
    SELECT first_item, unnest(item_ids) AS partner, is_target FROM basket_items
),
frequent AS (
    SELECT
        CAST(CAST(first_item AS UINTEGER) % 1022 AS INTEGER) AS prefix_id,
        CAST(CAST(partner AS UINTEGER) % 1022 AS INTEGER) AS item_id,
        count(*) AS count, count(*) FILTER (is_target) AS target_count
    FROM pairs
    WHERE partner < first_item AND NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = first_item AND commoner_id = partner)
    GROUP BY CAST(first_item AS UINTEGER) % 1022, CAST(partner AS UINTEGER) % 1022
    HAVING target_count >= 10
)
SELECT CAST(3000 + row_number() OVER () AS INTEGER) AS itemset_id, frequent.*
FROM frequent
JOIN searched_items ON searched_items.item_id = frequent.item_id AND frequent.target_count >= min_count;

-- Count each rarer item's partners by bucket. No pair is frequent unless its bucket is (Park, Chen and Yu).
-- The buckets fit in an array, where millions of distinct pairs would need a hash table larger than the cache.
WITH basket_items AS (
    SELECT item_ids, unnest(item_ids) AS first_item, is_target FROM marked_baskets
),
pairs AS (
    SELECT first_item, unnest(item_ids) AS partner
    FROM basket_items
    WHERE first_item BETWEEN 1022 AND 3000 AND is_target
)
SELECT
    -- No two of the items have the same remainder, so it tells which is meant.
    (CAST(pairs.first_item AS UINTEGER) % 1979 + 957) % 1979 + 1022 AS first_item,
    CAST(partner AS UINTEGER) % 62 AS bucket
FROM pairs
WHERE partner < pairs.first_item
GROUP BY CAST(pairs.first_item AS UINTEGER) % 1979, CAST(partner AS UINTEGER) % 62
HAVING count(*) >= 10;

-- The rest of level 2: the pairs in a promising bucket.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its tables on them.
WITH basket_items AS (
    SELECT item_ids, unnest(item_ids) AS first_item, is_target FROM marked_baskets
),
pairs AS (
    SELECT first_item, unnest(item_ids) AS partner, is_target
    FROM basket_items
    WHERE first_item IN (SELECT first_item FROM promising_buckets) AND first_item % 2 = 1
),
frequent AS (
    SELECT first_item AS prefix_id, partner AS item_id, count(*) AS count, count(*) FILTER (is_target) AS target_count
    FROM pairs
    WHERE partner < first_item AND NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = first_item AND commoner_id = partner)
      AND CAST(first_item AS BIGINT) * 62 + partner % 62
          IN (SELECT CAST(first_item AS BIGINT) * 62 + bucket FROM promising_buckets)
    GROUP BY first_item, partner
    HAVING target_count >= 10
)
SELECT CAST(4000 + row_number() OVER () AS INTEGER) AS itemset_id, frequent.*
FROM frequent
JOIN searched_items ON searched_items.item_id = frequent.item_id AND frequent.target_count >= min_count;

-- The baskets that hold each frequent pair, as bits: 64 to a word, and 8 words to a row.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its tables on them.
WITH siblings AS (
    -- The itemsets that share their prefix with another. Only they can join, so only they need bitmaps.
    SELECT itemset_id, prefix_id, item_id
    FROM level_2
    WHERE prefix_id IN (SELECT prefix_id FROM level_2 GROUP BY prefix_id HAVING count(*) > 1)
),
first_items AS (
    SELECT prefix_id, max(item_id) AS rarest_partner FROM siblings GROUP BY prefix_id
),
-- A slice copies its whole list first, so the lists are cut down before there is one for every item.
trimmed AS (
    SELECT list_filter(item_ids, lambda id: id <= 2500) AS item_ids, is_target
    FROM marked_baskets
    WHERE batch = 1
),
basket_items AS (
    SELECT item_ids, unnest(item_ids) AS first_item, is_target FROM trimmed
),
-- A basket with fewer than two partners of an item holds none of its larger itemsets, and needs no bit.
tails AS (
    SELECT first_item, item_ids[1:list_position(item_ids, first_item) - 1] AS partners, is_target
    FROM basket_items
    JOIN first_items ON prefix_id = first_item
    WHERE item_ids[2] <= rarest_partner AND item_ids[2] < first_item
),
numbered AS (
    SELECT first_item, partners, CASE WHEN is_target THEN row_number() OVER (PARTITION BY first_item, is_target) - 1 ELSE -row_number() OVER (PARTITION BY first_item, is_target) END AS position FROM tails
),
pairs AS (
    SELECT
        -- As one number, a pair can be looked up in an array.
        CAST(first_item AS BIGINT) * 2500 AS first_part,
        unnest(partners) AS partner,
        CAST(position >> 6 AS INTEGER) AS word,
        CAST(1 AS UBIGINT) << CAST(position & 63 AS UBIGINT) AS bit
    FROM numbered
),
words AS (
    SELECT itemset_id, (word >> 3) * 2 + 1 AS block, word & 7 AS slot, bit_or(bit) AS bits
    FROM pairs
    JOIN siblings ON first_part + partner = CAST(prefix_id AS BIGINT) * 2500 + item_id
    GROUP BY itemset_id, word
)
SELECT
    prefix_id, words.itemset_id, item_id, block,
    bit_or(CASE WHEN slot = 0 THEN bits ELSE 0 END) AS b0,
    bit_or(CASE WHEN slot = 1 THEN bits ELSE 0 END) AS b1,
    bit_or(CASE WHEN slot = 2 THEN bits ELSE 0 END) AS b2,
    bit_or(CASE WHEN slot = 3 THEN bits ELSE 0 END) AS b3,
    bit_or(CASE WHEN slot = 4 THEN bits ELSE 0 END) AS b4,
    bit_or(CASE WHEN slot = 5 THEN bits ELSE 0 END) AS b5,
    bit_or(CASE WHEN slot = 6 THEN bits ELSE 0 END) AS b6,
    bit_or(CASE WHEN slot = 7 THEN bits ELSE 0 END) AS b7
FROM words
JOIN siblings ON siblings.itemset_id = words.itemset_id
GROUP BY prefix_id, words.itemset_id, item_id, block;

-- Level 3: join the frequent 2-itemsets that share a prefix, count the baskets that hold both,
-- and keep the candidates that have enough.
-- Joins as written: with groups, the planner would build its table on the itemsets, not on the few items.
WITH frequent AS (
    SELECT
        a.itemset_id AS prefix_id,
        b.item_id,
        CAST(sum(
            CAST(bit_count(a.b0 & b.b0) AS INTEGER)
            + bit_count(a.b1 & b.b1)
            + bit_count(a.b2 & b.b2)
            + bit_count(a.b3 & b.b3)
            + bit_count(a.b4 & b.b4)
            + bit_count(a.b5 & b.b5)
            + bit_count(a.b6 & b.b6)
            + bit_count(a.b7 & b.b7)
        ) AS BIGINT) AS count, CAST(sum(CASE WHEN a.block >= 0 THEN CAST(bit_count(a.b0 & b.b0) AS INTEGER)
            + bit_count(a.b1 & b.b1)
            + bit_count(a.b2 & b.b2)
            + bit_count(a.b3 & b.b3)
            + bit_count(a.b4 & b.b4)
            + bit_count(a.b5 & b.b5)
            + bit_count(a.b6 & b.b6)
            + bit_count(a.b7 & b.b7) ELSE 0 END) AS BIGINT) AS target_count
    FROM bitmaps_2 AS a
    JOIN bitmaps_2 AS b ON a.prefix_id = b.prefix_id AND a.block = b.block
    WHERE a.item_id > b.item_id AND a.prefix_id % 2 = 1 AND b.prefix_id % 2 = 1 AND NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = a.item_id AND commoner_id = b.item_id)
    GROUP BY a.itemset_id, b.item_id
    HAVING target_count >= 10
)
SELECT CAST(5000 + row_number() OVER () AS INTEGER) AS itemset_id, frequent.*
FROM frequent
JOIN searched_items ON searched_items.item_id = frequent.item_id AND frequent.target_count >= min_count;

-- The baskets that hold each frequent 3-itemset: those that hold both of its parents.
-- Joins as written: in any other order, every two bitmaps of a prefix would meet before the few that are wanted.
-- Rows in any order: keeping an order would hold finished rows in memory.
WITH siblings AS (
    -- The itemsets that share their prefix with another. Only they can join, so only they need bitmaps.
    SELECT itemset_id, prefix_id, item_id
    FROM level_3
    WHERE prefix_id IN (SELECT prefix_id FROM level_3 GROUP BY prefix_id HAVING count(*) > 1)
)
SELECT
    s.prefix_id, s.itemset_id, s.item_id, a.block,
    a.b0 & b.b0 AS b0,
    a.b1 & b.b1 AS b1,
    a.b2 & b.b2 AS b2,
    a.b3 & b.b3 AS b3,
    a.b4 & b.b4 AS b4,
    a.b5 & b.b5 AS b5,
    a.b6 & b.b6 AS b6,
    a.b7 & b.b7 AS b7
FROM bitmaps_2 AS a
JOIN siblings AS s ON s.prefix_id = a.itemset_id
JOIN bitmaps_2 AS b ON b.prefix_id = a.prefix_id AND b.item_id = s.item_id AND b.block = a.block;
