CREATE OR REPLACE TABLE _work.level_1 AS
SELECT item_id AS itemset_id, 0 AS prefix_id, item_id, count AS count FROM searched_items WHERE count >= min_count;

CREATE OR REPLACE TABLE _work.level_2 AS
SELECT CAST(4 + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (
-- Level 2: one row per frequent pair of the 2 commonest items.
-- The remainders change no id. They show DuckDB how few ids there are, so that its counters can be an array.
WITH candidates AS (
    -- Join each line to the commoner items of its basket.
    SELECT  first_item % 3 AS first_item, unnest(partners) AS partner
    FROM (
-- One row per line whose item is from 1 to 2, with its tail: the items before it in its basket's sorted list.
WITH trimmed AS (
    -- A slice copies its whole list, so the lists are cut down first. Unsigned, so that DuckDB can tell a remainder's range.
    SELECT  CAST(list_filter(item_ids, lambda id: id <= 2) AS UINTEGER[]) AS kept_ids FROM baskets
),
lines AS (
    -- UNNEST is ten times as slow in FROM as in SELECT.
    SELECT *, unnest(kept_ids) AS first_item FROM trimmed
),
placed AS (
    SELECT *, list_position(kept_ids, first_item) AS place FROM lines WHERE first_item >= 1
)
SELECT  first_item, kept_ids[1:place - 1] AS partners
FROM placed
    ) AS tails
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT CAST(first_item AS INTEGER) AS prefix_id, CAST(partner % 3 AS INTEGER) AS item_id, count(*) AS count
FROM candidates
WHERE true
GROUP BY first_item, partner % 3
HAVING count >= 8
);

-- One row per rare item and hash bucket of its partners that could hold a frequent pair. No pair is in more baskets than
-- its bucket is. The buckets fit in an array, where millions of pairs would need a hash table larger than the cache.
CREATE OR REPLACE TABLE _work.frequent_buckets AS
WITH pairs AS (
    SELECT (first_item - 3) % 2 AS slot, unnest(partners) AS partner
    FROM (
-- One row per line whose item is from 3 to 4, with its tail: the items before it in its basket's sorted list.
WITH trimmed AS (
    -- A slice copies its whole list, so the lists are cut down first. Unsigned, so that DuckDB can tell a remainder's range.
    SELECT  CAST(list_filter(item_ids, lambda id: id <= 4) AS UINTEGER[]) AS kept_ids FROM baskets
),
lines AS (
    -- UNNEST is ten times as slow in FROM as in SELECT.
    SELECT *, unnest(kept_ids) AS first_item FROM trimmed
),
placed AS (
    SELECT *, list_position(kept_ids, first_item) AS place FROM lines WHERE first_item >= 3
)
SELECT  first_item, kept_ids[1:place - 1] AS partners
FROM placed
    ) AS tails
    WHERE true
)
-- Each giant basket that was skipped might have added one more.
SELECT CAST(slot AS INTEGER) + 3 AS item_id, partner % 30 AS bucket, count(*) + 0 AS count
FROM pairs
GROUP BY slot, partner % 30
HAVING count(*) + 0 >= 8;

INSERT INTO _work.level_2
SELECT CAST(5 + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (
-- Level 2: one row per frequent pair whose rarer item is from 3 to 4.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH candidates AS (
    -- Join each line to the commoner items of its basket.
    SELECT  CAST(first_item AS INTEGER) AS first_item, unnest(partners) AS partner
    FROM (
-- One row per line whose item is from 3 to 4, with its tail: the items before it in its basket's sorted list.
WITH trimmed AS (
    -- A slice copies its whole list, so the lists are cut down first. Unsigned, so that DuckDB can tell a remainder's range.
    SELECT  CAST(list_filter(item_ids, lambda id: id <= 4) AS UINTEGER[]) AS kept_ids FROM baskets
),
lines AS (
    -- UNNEST is ten times as slow in FROM as in SELECT.
    SELECT *, unnest(kept_ids) AS first_item FROM trimmed
),
placed AS (
    SELECT *, list_position(kept_ids, first_item) AS place FROM lines WHERE first_item >= 3
)
SELECT  first_item, kept_ids[1:place - 1] AS partners
FROM placed
    ) AS tails
    WHERE first_item IN (SELECT item_id FROM frequent_buckets WHERE item_id BETWEEN 3 AND 4)
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT first_item AS prefix_id, CAST(partner AS INTEGER) AS item_id, count(*) AS count
FROM candidates
WHERE CAST(first_item AS BIGINT) * 30 + partner % 30 IN (SELECT CAST(item_id AS BIGINT) * 30 + bucket FROM frequent_buckets WHERE item_id BETWEEN 3 AND 4)
    AND true
GROUP BY first_item, partner
HAVING count >= 8
);

-- One row per frequent pair and block of baskets, with a bit set for each that holds it: 8 words of 64 bits.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
CREATE OR REPLACE TABLE _work.bitmaps_2 AS
WITH siblings AS (
    SELECT itemset_id, prefix_id, item_id FROM level_2
    WHERE prefix_id IN (SELECT prefix_id FROM level_2 GROUP BY prefix_id HAVING count(*) > 1)
),
first_items AS (
    SELECT prefix_id, max(item_id) AS rarest_partner FROM siblings GROUP BY prefix_id
),
-- A basket with fewer than two partners of an item holds none of its larger itemsets, and needs no bit.
numbered AS (
    SELECT first_item, partners, row_number() OVER (PARTITION BY first_item ) - 1 AS position
    FROM (
-- One row per line whose item is from 1 to 4, with its tail: the items before it in its basket's sorted list.
WITH trimmed AS (
    -- A slice copies its whole list, so the lists are cut down first. Unsigned, so that DuckDB can tell a remainder's range.
    SELECT  CAST(list_filter(item_ids, lambda id: id <= 4) AS UINTEGER[]) AS kept_ids FROM baskets
),
lines AS (
    -- UNNEST is ten times as slow in FROM as in SELECT.
    SELECT *, unnest(kept_ids) AS first_item FROM trimmed
),
placed AS (
    SELECT *, list_position(kept_ids, first_item) AS place FROM lines WHERE first_item >= 1
)
SELECT  first_item, kept_ids[1:place - 1] AS partners
FROM placed
    ) AS tails
    JOIN first_items ON prefix_id = first_item
    WHERE partners[2] <= rarest_partner
),
pairs AS (
    SELECT
        -- As one number, a pair can be looked up in an array.
        CAST(first_item AS BIGINT) * 4 AS first_part,
        unnest(partners) AS partner,
        CAST(position >> 6 AS INTEGER) AS word,
        CAST(1 AS UBIGINT) << CAST(position & 63 AS UBIGINT) AS bit
    FROM numbered
    WHERE true
),
words AS (
    SELECT itemset_id, word >> 3 AS block, word & 7 AS slot, bit_or(bit) AS bits
    FROM pairs
    JOIN siblings ON first_part + partner = CAST(prefix_id AS BIGINT) * 4 + item_id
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

CREATE OR REPLACE TABLE _work.level_3 AS
SELECT CAST(10 + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (
-- Level 3: one row per frequent itemset of 3 items, in one batch of the prefixes.
-- Joins as written: with groups, the planner would build its hash table on the itemsets, and not on the few items.
WITH candidates AS (
    -- Join the frequent itemsets that differ only in their last item. There is a row for each block of baskets.
    SELECT
        a.itemset_id AS prefix_id,
        b.item_id,
        a.block,
        CAST(bit_count(a.b0 & b.b0) AS INTEGER)
            + bit_count(a.b1 & b.b1)
            + bit_count(a.b2 & b.b2)
            + bit_count(a.b3 & b.b3)
            + bit_count(a.b4 & b.b4)
            + bit_count(a.b5 & b.b5)
            + bit_count(a.b6 & b.b6)
            + bit_count(a.b7 & b.b7) AS shared_baskets
    FROM bitmaps_2 AS a JOIN bitmaps_2 AS b ON a.prefix_id = b.prefix_id AND a.block = b.block
    WHERE a.item_id > b.item_id
        AND a.prefix_id % 1 = 0 AND b.prefix_id % 1 = 0
        AND true
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT prefix_id, item_id, CAST(sum(shared_baskets) AS BIGINT) AS count
FROM candidates
GROUP BY prefix_id, item_id
HAVING count >= 8
);

-- One row per frequent itemset of 3 items and block of baskets. A basket holds it if it holds both of its parents.
-- Joins as written: in any other order, every two bitmaps of a prefix would meet before the few that are wanted.
-- Rows in any order: keeping an order would hold finished rows in memory.
CREATE OR REPLACE TABLE _work.bitmaps_3 AS
WITH siblings AS (
    SELECT itemset_id, prefix_id, item_id FROM level_3
    WHERE prefix_id IN (SELECT prefix_id FROM level_3 GROUP BY prefix_id HAVING count(*) > 1)
),
shared AS (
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
    JOIN bitmaps_2 AS b ON b.prefix_id = a.prefix_id AND b.item_id = s.item_id AND b.block = a.block
)
SELECT * FROM shared WHERE (b0 | b1 | b2 | b3 | b4 | b5 | b6 | b7) <> 0;

CREATE OR REPLACE TABLE _work.level_4 AS
SELECT CAST(14 + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (
-- Level 4: one row per frequent itemset of 4 items, in one batch of the prefixes.
-- Joins as written: with groups, the planner would build its hash table on the itemsets, and not on the few items.
WITH candidates AS (
    -- Join the frequent itemsets that differ only in their last item. There is a row for each block of baskets.
    SELECT
        a.itemset_id AS prefix_id,
        b.item_id,
        a.block,
        CAST(bit_count(a.b0 & b.b0) AS INTEGER)
            + bit_count(a.b1 & b.b1)
            + bit_count(a.b2 & b.b2)
            + bit_count(a.b3 & b.b3)
            + bit_count(a.b4 & b.b4)
            + bit_count(a.b5 & b.b5)
            + bit_count(a.b6 & b.b6)
            + bit_count(a.b7 & b.b7) AS shared_baskets
    FROM bitmaps_3 AS a JOIN bitmaps_3 AS b ON a.prefix_id = b.prefix_id AND a.block = b.block
    WHERE a.item_id > b.item_id
        AND a.prefix_id % 1 = 0 AND b.prefix_id % 1 = 0
        AND true
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT prefix_id, item_id, CAST(sum(shared_baskets) AS BIGINT) AS count
FROM candidates
GROUP BY prefix_id, item_id
HAVING count >= 8
);
