-- One row per line whose item is from $first to $last, with its tail: the items before it in its basket's sorted list.
WITH trimmed AS (
    -- A slice copies its whole list, so the lists are cut down first. Unsigned, so that DuckDB can tell a remainder's range.
    SELECT
        CAST(list_filter(item_ids, lambda id: id <= $last) AS UINTEGER[]) AS kept_ids,
        array_length(item_ids) AS size,
        $is_target AS is_target
    FROM $baskets
),
lines AS (
    -- UNNEST is ten times as slow in FROM as in SELECT.
    SELECT kept_ids, unnest(kept_ids) AS first_item, size, is_target FROM trimmed
)
SELECT first_item, kept_ids[1:list_position(kept_ids, first_item) - 1] AS partners, size, is_target
FROM lines
WHERE first_item >= $first
