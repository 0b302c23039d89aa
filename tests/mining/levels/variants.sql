-- Level 1: the items that enough baskets hold. An item's id is also that of its itemset.
SELECT item_id AS itemset_id, 0 AS prefix_id, item_id, count, target_count
FROM searched_items
WHERE target_count >= min_count;

-- Level 2, among the 1021 commonest items: join each line of a basket to the commoner ones, and count the pairs.
-- The remainders change no id. They show how few ids there are, so that the counters can be an array.
WITH pairs AS (
    SELECT first_item % 1022 AS first_item, unnest(partners) AS partner, is_target
    FROM tails_1_to_1021
),
frequent AS (
    SELECT
        CAST(first_item AS INTEGER) AS prefix_id,
        CAST(partner % 1022 AS INTEGER) AS item_id,
        count(*) AS count, count(*) FILTER (is_target) AS target_count
    FROM pairs
    WHERE NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = first_item AND commoner_id = partner)
    GROUP BY first_item, partner % 1022
    HAVING target_count >= 10
)
SELECT CAST(3000 + row_number() OVER () AS INTEGER) AS itemset_id, frequent.*
FROM frequent
JOIN searched_items ON searched_items.item_id = frequent.item_id AND frequent.target_count >= min_count;

-- Count each rarer item's partners by bucket. No pair is frequent unless its bucket is (Park, Chen and Yu).
-- The buckets fit in an array, where millions of distinct pairs would need a hash table larger than the cache.
WITH pairs AS (
    SELECT (first_item - 1022) % 1979 AS slot, unnest(partners) AS partner
    FROM tails_1022_to_3000
    WHERE is_target
),
buckets AS (
    SELECT CAST(slot AS INTEGER) + 1022 AS first_item, partner % 62 AS bucket, count(*) + 0 AS most
    FROM pairs
    GROUP BY slot, partner % 62
    HAVING count(*) + 0 >= 10
)
SELECT first_item, bucket
FROM buckets
JOIN searched_items ON item_id = first_item AND most >= min_count;

-- Level 2, for the first items from 1022 to 3000: join each line of a basket to the commoner ones, and count the pairs.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its tables on them.
WITH pairs AS (
    SELECT CAST(first_item AS INTEGER) AS first_item, unnest(partners) AS partner, is_target
    FROM tails_1022_to_3000
    WHERE first_item IN (SELECT first_item FROM promising_buckets WHERE first_item BETWEEN 1022 AND 3000)
),
frequent AS (
    SELECT first_item AS prefix_id, CAST(partner AS INTEGER) AS item_id, count(*) AS count, count(*) FILTER (is_target) AS target_count
    FROM pairs
    WHERE CAST(first_item AS BIGINT) * 62 + partner % 62
        IN (SELECT CAST(first_item AS BIGINT) * 62 + bucket FROM promising_buckets WHERE first_item BETWEEN 1022 AND 3000) AND NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = first_item AND commoner_id = partner)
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
-- A basket with fewer than two partners of an item holds none of its larger itemsets, and needs no bit.
numbered AS (
    SELECT first_item, partners, position AS position
    FROM tails_1_to_2500
    JOIN first_items ON prefix_id = first_item
    WHERE partners[2] <= rarest_partner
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
    SELECT itemset_id, word >> 3 AS block, word & 7 AS slot, bit_or(bit) AS bits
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
