-- One row per basket of a batch, with its items' numbers in ascending order, each once.
-- Joins as written: the size of a source is often unknown, and its lines must stream past the items' codes.
WITH gathered AS (
    -- A line without an item gives a null, which keeps its basket, and sorts last.
    SELECT basket_key, list_sort(list(item_id)) AS item_ids
    FROM $lines LEFT JOIN $codes USING (spelling)
    WHERE basket_key IS NOT NULL AND $is_in_batch
    GROUP BY basket_key
)
SELECT
    basket_key,
    list_filter(item_ids, lambda id, i: id <> coalesce(item_ids[i + 1], 0)) AS item_ids,
    CAST($batch AS SMALLINT) AS batch
FROM gathered
