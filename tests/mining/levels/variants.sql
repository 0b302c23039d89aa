CREATE OR REPLACE TABLE _work.level_1 AS
SELECT item_id AS itemset_id, 0 AS prefix_id, item_id, count AS count, target_count AS target_count FROM searched_items WHERE target_count >= min_count;

CREATE OR REPLACE TABLE _work.level_2 AS
SELECT CAST(11 + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (
SELECT counted.* FROM (
-- Level 2: one row per frequent pair of the 2 commonest items.
-- The remainders change no id. They show DuckDB how few ids there are, so that its counters can be an array.
WITH candidates AS (
    -- Join each line to the commoner items of its basket.
    SELECT is_target, first_item % 3 AS first_item, unnest(partners) AS partner
    FROM tails_1_to_2
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT CAST(first_item AS INTEGER) AS prefix_id, CAST(partner % 3 AS INTEGER) AS item_id, count(*) AS count, count(*) FILTER (is_target) AS target_count
FROM candidates
WHERE NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = first_item AND commoner_id = partner)
GROUP BY first_item, partner % 3
HAVING target_count >= 4
) AS counted
JOIN searched_items AS items ON items.item_id = counted.item_id AND counted.target_count >= min_count
);

CREATE OR REPLACE TABLE _work.frequent_buckets AS
SELECT counted.* FROM (
-- One row per rare item and hash bucket of its partners that could hold a frequent pair. No pair is in more baskets than
-- its bucket is. The buckets fit in an array, where millions of pairs would need a hash table larger than the cache.
WITH pairs AS (
    SELECT (first_item - 3) % 9 AS slot, unnest(partners) AS partner
    FROM tails_3_to_11
    WHERE is_target
)
-- Each giant basket that was skipped might have added one more.
SELECT CAST(slot AS INTEGER) + 3 AS item_id, partner % 30 AS bucket, count(*) + 0 AS target_count
FROM pairs
GROUP BY slot, partner % 30
HAVING count(*) + 0 >= 4
) AS counted
JOIN searched_items AS items ON items.item_id = counted.item_id AND counted.target_count >= min_count;

INSERT INTO _work.level_2
SELECT CAST(12 + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (
SELECT counted.* FROM (
-- Level 2: one row per frequent pair whose rarer item is from 3 to 11.
-- Joins as written: the planner cannot tell that UNNEST gives many rows, and would build its hash tables on them.
WITH candidates AS (
    -- Join each line to the commoner items of its basket.
    SELECT is_target, CAST(first_item AS INTEGER) AS first_item, unnest(partners) AS partner
    FROM tails_3_to_11
    WHERE first_item IN (SELECT item_id FROM frequent_buckets WHERE item_id BETWEEN 3 AND 11)
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT first_item AS prefix_id, CAST(partner AS INTEGER) AS item_id, count(*) AS count, count(*) FILTER (is_target) AS target_count
FROM candidates
WHERE CAST(first_item AS BIGINT) * 30 + partner % 30 IN (SELECT CAST(item_id AS BIGINT) * 30 + bucket FROM frequent_buckets WHERE item_id BETWEEN 3 AND 11)
    AND NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = first_item AND commoner_id = partner)
GROUP BY first_item, partner
HAVING target_count >= 4
) AS counted
JOIN searched_items AS items ON items.item_id = counted.item_id AND counted.target_count >= min_count
);

CREATE OR REPLACE TABLE _work.level_3 AS
SELECT CAST(29 + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (
SELECT counted.* FROM (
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
        AND NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = a.item_id AND commoner_id = b.item_id)
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT prefix_id, item_id, CAST(sum(shared_baskets) AS BIGINT) AS count, CAST(sum(CASE WHEN block >= 0 THEN shared_baskets ELSE 0 END) AS BIGINT) AS target_count
FROM candidates
GROUP BY prefix_id, item_id
HAVING target_count >= 4
) AS counted
JOIN searched_items AS items ON items.item_id = counted.item_id AND counted.target_count >= min_count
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
SELECT CAST(43 + row_number() OVER () AS INTEGER) AS itemset_id, * FROM (
SELECT counted.* FROM (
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
        AND NOT EXISTS (SELECT 1 FROM relatives WHERE rarer_id = a.item_id AND commoner_id = b.item_id)
)
-- Count the baskets that hold each candidate, and prune those that have too few.
SELECT prefix_id, item_id, CAST(sum(shared_baskets) AS BIGINT) AS count, CAST(sum(CASE WHEN block >= 0 THEN shared_baskets ELSE 0 END) AS BIGINT) AS target_count
FROM candidates
GROUP BY prefix_id, item_id
HAVING target_count >= 4
) AS counted
JOIN searched_items AS items ON items.item_id = counted.item_id AND counted.target_count >= min_count
);
