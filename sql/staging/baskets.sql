-- One row per basket, with its items' numbers in ascending order, each once.
WITH codes AS (
    SELECT DISTINCT spelling, item_id FROM spellings JOIN item_names USING (item)
),
gathered AS (
    -- A line without an item gives a null, which keeps its basket.
    SELECT basket_key, list_sort(list(item_id)) AS item_ids
    FROM lines LEFT JOIN codes USING (spelling)
    WHERE basket_key IS NOT NULL AND $is_in_batch
    GROUP BY basket_key
)
SELECT basket_key, list_filter(item_ids, lambda id, i: id > CASE WHEN i > 1 THEN item_ids[i - 1] ELSE 0 END) AS item_ids
FROM gathered
